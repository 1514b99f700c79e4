"""Making sure that a statement's w and b mean what `predict` takes them to mean: Xw + b."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from cvxreg.errors import InputError
from cvxreg.general.affine import flat
from cvxreg.general.statement import Statement, children
from cvxreg.solvers.silence import no_warnings

_RULE = "A model predicts Xw + b, so it needs a variable w with an entry for each feature, and may have b"


def check_predictor(statement: Statement, state: Callable[[Any], Statement], X: Any) -> None:
    """`state` makes the statement for another X.

    A shift of X's columns is undone by whichever variable is the intercept. If that is anything but +b, the
    predictions would be wrong without a word.
    """
    variables, p = statement.variables, X.shape[1]
    if "w" not in variables or variables["w"].size != p:
        found = ", ".join(f"{name} of size {x.size}" for name, x in variables.items())
        raise InputError(f"{_RULE}. There are {p} features, and it has {found}.")
    if "b" in variables and variables["b"].size != 1:
        raise InputError(f"{_RULE}, which must be one number.")
    if X.shape[0] * p > 10 * getattr(X, "nnz", X.size) + 10**6:
        return  # a shift would fill in a large sparse X
    rng, X = np.random.default_rng(0), X.toarray() if hasattr(X, "toarray") else X
    sizes = np.abs(X).max(axis=0) + ~X.any(axis=0)
    shift = sizes * rng.uniform(0.5, 1, p)
    point = {name: rng.uniform(0.5, 1, x.shape) for name, x in variables.items()}
    point["w"] = point["w"] / (p * sizes).reshape(point["w"].shape)
    here, drift = _values(statement, point), shift @ flat(point["w"])

    def same(other: Statement, **changes: np.ndarray) -> bool:
        there = _values(other, point | changes)
        return there.shape == here.shape and bool(
            (np.abs(there - here) <= 1e-13 * (np.abs(here) + 1e3)).all()
        )

    def undone(name: str, sign: int) -> bool:
        return same(moved, **{name: point[name] - sign * drift})

    moved = state(X + shift)
    if same(moved) or same(state(2 * X)):
        raise InputError(
            f"{_RULE}. This one scales or centres X itself, so its w is not for X as given. Put a "
            "StandardScaler before it in a pipeline, or pass --standardize."
        )
    scalars = [name for name, x in variables.items() if x.size == 1 and name != "w"]
    if "b" in variables and undone("b", 1):
        return
    for name, sign in ((name, sign) for name in scalars for sign in (1, -1)):
        if undone(name, sign):
            written = f"Xw {'+' if sign > 0 else '−'} {name}"
            raise InputError(f"{_RULE}. This one fits {written}. Write the intercept as + b.")


def _values(statement: Statement, point: dict[str, np.ndarray]) -> np.ndarray:
    """Of each constraint's rows and each atom's arguments, where no error in X can cancel another."""

    def affine(node: Any) -> list[Any]:
        return [node] if node.is_affine() else [part for child in children(node) for part in affine(child)]

    parts = affine(statement.objective)
    for constraint in statement.constraints.values():
        for side in [constraint.expr] if len(constraint.dual_variables) == 1 else constraint.args:
            parts += affine(side)
    with no_warnings(), np.errstate(all="ignore"):
        return np.concatenate([flat(statement.at(part, point).value) for part in parts])
