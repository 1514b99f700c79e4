"""Whether two primals are the same problem: the optima of each must be optima of the other."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from cvxreg.derivations import factors, meanings
from cvxreg.derivations.calling import Function, build, call, numbers
from cvxreg.derivations.docstrings import documented
from cvxreg.derivations.duals.claims import VARIABLES, Builder, Claim, NotConvexError, compare_values
from cvxreg.derivations.duals.conventions import Variants
from cvxreg.derivations.duals.proof import Proof
from cvxreg.derivations.exporting import Reproduction
from cvxreg.derivations.instances import Instance, Instances
from cvxreg.derivations.outcome import Finding, Outcome
from cvxreg.derivations.pairing import (
    checked_parameters,
    model_derivation,
    not_convex,
    paired_source,
    unless_guessed,
)
from cvxreg.derivations.setting import Setting, written
from cvxreg.derivations.solving import FIRST, distance_from_optimal
from cvxreg.derivations.steps.common import concluded
from cvxreg.derivations.trials import Trial, confirmed, graded
from cvxreg.errors import InputError
from cvxreg.symbolic.notation import symbol

_SUBJECT = "The equivalence"


@documented
def verify_equivalence(
    primal: Function | str,
    equivalent: Function,
    conversions: Mapping[str, Function] | None = None,
    parameters: Mapping[str, Any] | None = None,
    *,
    shapes: Mapping[str, Any] | None = None,
    instances: Instances = None,
    seed: int = 0,
) -> Outcome:
    """Test that two problems have the same optima in the variables that they name alike.

    The optimal values may differ. Problems with no variable in common are compared by value.

    Parameters
    ----------
    primal : callable or str
        A function that states a problem in CVXPY, or the name of one of our models.
    equivalent : callable
        The other statement.
    conversions : dict, optional
        For some parameters of `equivalent`, a function that gives each from those of `primal`.
    $parameters
    $shapes
    $instances
    $seed

    Returns
    -------
    $outcome

    Examples
    --------
    >>> import cvxpy as cp
    >>> import cvxreg
    >>> def with_C(X, y, C):
    ...     w, b = cp.Variable(X.shape[1]), cp.Variable()
    ...     return cp.Minimize(C * cp.sum_squares(y - X @ w - b) + cp.sum_squares(w))
    >>> cvxreg.verify_equivalence("ridge", with_C, {"C": lambda lam: 1 / lam}).verdict
    'holds'
    """
    inputs = {
        "primal": primal,
        "equivalent": equivalent,
        "conversions": conversions,
        "parameters": parameters,
        "shapes": shapes,
    }
    converted, parameters = dict(conversions or {}), checked_parameters(parameters)
    if isinstance(primal, str):
        derivation = model_derivation(primal)
        primal, parameters = derivation.primal, {**derivation.parameters, **parameters}
    source, guesses = paired_source(primal, equivalent, parameters, shapes, instances, supplied=converted)
    statements = {"primal": primal, **({} if converted else {"second problem": equivalent})}
    setting = Setting(statements, source, seed)
    source = setting.source
    first: Builder = cache(lambda instance: build(primal, instance.arguments))

    @cache
    def second(instance: Instance) -> Any:
        values = instance.arguments
        changed = {
            name: numbers(call(rule, values), f"The conversion of {name}")[()]
            for name, rule in converted.items()
        }
        return build(equivalent, {**values, **changed})

    claim = Claim(first, second)
    shared: set[str] = set()

    def read(claim: Claim, instance: Instance, solver: str = FIRST) -> Trial:
        one, other = claim.pair(instance, solver)
        names = [
            name for name in one.variables if name in other.variables and not re.fullmatch(r"var\d+", name)
        ]
        if not (names and one.solved and other.solved):
            return compare_values(instance, one, other, one.statement.sense * other.statement.sense)
        if clash := [name for name in names if one.variables[name].shape != other.variables[name].shape]:
            raise InputError(
                f"The two problems each have a variable {clash[0]!r}, of different shapes. Rename one."
            )
        shared.update(names)
        points = [{name: solution.variables[name] for name in names} for solution in (one, other)]
        error = float(
            np.max(
                [
                    distance_from_optimal(one, points[1], solver),
                    distance_from_optimal(other, points[0], solver),
                ]
            )
        )
        expected, found = (np.concatenate([value.ravel() for value in point.values()]) for point in points)
        telling = bool(abs(expected).max() > 1e-4)
        return Trial(
            instance,
            graded(error, *VARIABLES),
            "optimum",
            expected,
            found,
            error,
            "a solver broke down",
            (),
            telling,
        )

    def explain(failures: list[Trial]) -> tuple[str, list[Finding]]:
        def with_primal(other: Builder, instance: Instance) -> Trial:
            return read(replace(claim, primal=other), instance)

        variants = Variants(first, [failure.instance for failure in failures], Proof.of(setting).intercepts)
        variant = variants.fitting(with_primal)
        names = ", ".join(map(symbol, sorted(shared)))
        summary = f"the two problems have different {f'optima in {names}' if names else 'optimal values'}."
        return summary, [variant.finding("The second problem is equivalent to")] if variant else []

    def judge(instance: Instance) -> Trial:
        return confirmed(lambda at, solver: read(claim, at, solver), instance)

    def formulas() -> dict[str, Any]:
        second = setting.programs.get("second problem") or written(equivalent, source.shapes)
        return {"The first problem": setting.formulas()["primal"], "The second problem": second}

    sides, recipe = ("first optimum", "second optimum"), Reproduction("verify_equivalence", inputs)
    try:
        outcome = concluded(
            _SUBJECT, "the two problems have the same optima", judge, source, seed, explain, sides, recipe
        )
    except NotConvexError as error:
        side = "primal" if error.builder is first else "second problem"
        return Outcome(_SUBJECT, "inconclusive", not_convex(side, error.instance, error.builder, setting))
    if outcome.ok and (summary := meanings.failing(meanings.wider(setting), judge, source, seed)):
        outcome = replace(outcome, verdict="inconclusive", summary=summary)
    if outcome.ok:
        pairs: list[Any] = [
            (t.instance, *(s.value for s in claim.pair(t.instance, t.solvers[0])))
            for t in outcome.trials
            if t.status == "agrees"
        ]
        outcome = replace(outcome, notes=(*outcome.notes, _compared_in(shared, pairs)))
    return replace(
        unless_guessed(outcome, source, guesses, "second problem"), formulas=formulas, names=setting.names
    )


def _compared_in(shared: set[str], pairs: list[Any]) -> str:
    """A note of what was compared, and of how the two optimal values on each instance are related."""
    if not shared:
        return "No variable is shared, so only the values were compared."
    factor = factors.between(pairs)
    if factor == factors.UNIT:
        values = "are equal"
    elif factor:
        values = f"differ by a factor of {factor}"
    else:
        values = "differ"
    return f"Compared in {', '.join(map(symbol, sorted(shared)))}. The optimal values {values}."
