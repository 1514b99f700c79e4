"""An optimisation problem as its author stated it, with a name for every variable and constraint."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

from cvxreg.cvxpy_internals import (
    AddExpression,
    Atom,
    DivExpression,
    MulExpression,
    NegExpression,
    QuadForm,
    multiply,
)
from cvxreg.errors import InputError
from cvxreg.general.definite import is_semidefinite


@dataclass(frozen=True, eq=False)
class Statement:
    sense: int  # 1 to minimise, −1 to maximise
    objective: cp.Expression
    constraints: dict[str, cp.Constraint]  # by multiplier; "#2" for a second constraint that has no name
    variables: dict[str, cp.Variable]
    scope: dict[str, Any] = field(default_factory=dict)  # the locals of the function that stated it

    @classmethod
    def of(cls, stated: Any, scope: dict[str, Any] | None = None, source: str = "A statement") -> Statement:
        """From a Problem, an objective, or an objective and its constraints in a dict or a list."""
        scope = scope or {}
        objective, listed = stated if isinstance(stated, tuple | list) and len(stated) == 2 else (stated, [])
        if isinstance(stated, cp.Problem):
            objective, listed = stated.objective, stated.constraints
        if not isinstance(objective, cp.Minimize | cp.Maximize):
            raise InputError(
                f"{source} must return a cp.Problem, or cp.Minimize(…) or cp.Maximize(…) and a dict of "
                f"constraints; it returned {type(objective).__name__}."
            )
        local_names = {id(value): name for name, value in scope.items()}
        constraints = named_constraints(listed, scope)
        for name, constraint in constraints.items():
            if not isinstance(constraint, cp.Constraint):
                raise InputError(
                    f"{source} gave a {type(constraint).__name__} as its constraint "
                    f"{name.removeprefix('#')}. A constraint must involve a CVXPY variable."
                )
        variables: dict[str, cp.Variable] = {}
        for variable in cp.Problem(objective, list(constraints.values())).variables():
            name = variable.name()
            if name == f"var{variable.id}":
                name = local_names.get(id(variable), f"var{len(variables) + 1}")
            variables[unused(name, variables)] = variable
        return cls(
            1 if isinstance(objective, cp.Minimize) else -1, objective.expr, constraints, variables, scope
        )

    def rewritten(self, rule: Callable[[Any], Any]) -> Statement:
        constraints = {name: rewritten(constraint, rule) for name, constraint in self.constraints.items()}
        return replace(self, objective=rewritten(self.objective, rule), constraints=constraints)

    def terms(self) -> list[cp.Expression]:
        return summands(self.objective)

    def at(self, node: Any, point: Mapping[str, np.ndarray]) -> Any:
        """An expression or a constraint with some variables replaced by values."""
        return substituted(
            node, {self.variables[name].id: cp.Constant(value) for name, value in point.items()}
        )

    def nonconvex(self) -> cp.Expression | cp.Constraint | cp.Variable | None:
        """The first integer variable, term or constraint that stops this being a convex problem."""
        for variable in self.variables.values():
            if variable.attributes["integer"] or variable.attributes["boolean"]:
                return variable
        parts = [(term, cp.Minimize(self.sense * term)) for term in self.terms()]
        for part, whole in [*parts, *((constraint, constraint) for constraint in self.constraints.values())]:
            try:
                if isinstance(part, cp.FiniteSet) or not rewritten(whole, vetted).is_dcp():
                    return part
            except _IndefiniteError:
                return part
        return None


def summands(expression: cp.Expression) -> list[cp.Expression]:
    """The terms of a scalar sum, with signs and constant factors multiplied through."""
    if isinstance(expression, AddExpression):
        return [term for argument in expression.args for term in summands(argument)]
    if isinstance(expression, NegExpression):
        return [-term for term in summands(expression.args[0])]
    if isinstance(expression, multiply | DivExpression):
        left, right = expression.args
        if right.is_constant():
            return [expression.copy([term, right]) for term in summands(left)]
        if left.is_constant() and isinstance(expression, multiply):
            return [left * term for term in summands(right)]
    return [expression]


def children(node: Any) -> list[Any]:
    """A node's arguments. Transforms such as `indicator` hold whole problems, which we do not enter."""
    return node.args if isinstance(node, Atom | cp.Constraint | cp.Minimize) else []


def rewritten(node: Any, rule: Callable[[Any], Any]) -> Any:
    """The tree with `rule` applied from the leaves up. It returns None to keep a node."""
    arguments = [rewritten(argument, rule) for argument in children(node)]
    if any(new is not old for new, old in zip(arguments, children(node), strict=True)):
        node = node.copy(arguments)
    replacement = rule(node)
    return node if replacement is None else replacement


def substituted(node: Any, replacements: Mapping[int, Any]) -> Any:
    """The tree with variables replaced, by their ids."""
    return rewritten(node, lambda leaf: replacements.get(leaf.id) if isinstance(leaf, cp.Variable) else None)


def dense(value: Any) -> np.ndarray:
    return np.asarray(value.toarray() if hasattr(value, "toarray") else value)


class _IndefiniteError(Exception):
    pass


def vetted(node: Any) -> cp.Expression | None:
    """xᵀPx with its sign settled. CVXPY refuses valid kernels for rounding, and `psd_wrap` checks nothing."""
    if (
        type(node) is MulExpression
        and not node.ndim
        and all(x.variables() and x.is_affine() for x in node.args)
    ):
        return _product_of_affine(node)
    if not isinstance(node, QuadForm) or node.is_constant() or not node.args[1].is_constant():
        return None
    x, P = node.args[0], node.args[1].value
    entries = sp.csr_array(P if sp.issparse(P) else np.atleast_2d(P))
    sign = 1 if entries.diagonal().real.sum() >= 0 else -1
    if not is_semidefinite(sign * entries):
        raise _IndefiniteError
    return sign * QuadForm(x, cp.psd_wrap(cp.Constant(sign * P)))


def factored(node: Any) -> cp.Expression | None:
    """A vetted xᵀPx as ‖Lᵀx‖², which every solver takes however singular P is."""
    if not isinstance(node, QuadForm) or node.is_constant() or not node.args[1].is_constant():
        return None
    P = dense(node.args[1].value)
    values, vectors = np.linalg.eigh((P + P.conj().T) / 2)
    kept = values >= np.finfo(float).eps * values[-1]
    factor = vectors[:, kept] * np.sqrt(values[kept])
    return cp.sum_squares(factor.conj().T @ cp.vec(node.args[0], order="F"))


def _product_of_affine(node: MulExpression) -> cp.Expression:
    """`a.T @ K @ a` and its like, which CVXPY does not take for a quadratic form."""
    variables = node.variables()
    zeros = {x.id: cp.Variable(x.shape, value=np.zeros(x.shape)) for x in variables}

    def affine(side: cp.Expression) -> tuple[np.ndarray, np.ndarray]:
        at_zero = substituted(cp.vec(side, order="F"), zeros)
        slopes = {x.id: dense(slope) for x, slope in at_zero.grad.items()}
        rows = [slopes.get(x.id, np.zeros((x.size, side.size))).reshape(x.size, -1) for x in zeros.values()]
        return np.vstack(rows), dense(at_zero.value)

    (A, a), (B, b) = map(affine, node.args)
    z = cp.hstack([cp.vec(x, order="F") for x in variables])
    return vetted(QuadForm(z, cp.Constant((A @ B.T + B @ A.T) / 2))) + (A @ b + B @ a) @ z + a @ b


def named_constraints(listed: Any, scope: dict[str, Any]) -> dict[str, Any]:
    """Each under its key, its label or its local name, and otherwise its position."""
    local_names = {id(value): name for name, value in scope.items()}
    constraints: dict[str, Any] = {}
    for key, constraint in _flattened(listed):
        label = getattr(constraint, "label", None) if isinstance(constraint, cp.Constraint) else None
        name = key or label or local_names.get(id(constraint)) or f"#{len(constraints) + 1}"
        constraints[unused(name, constraints)] = constraint
    return constraints


def _flattened(listed: Any, name: str | None = None) -> Iterator[tuple[str | None, Any]]:
    if isinstance(listed, Mapping):
        for key, entry in listed.items():
            yield from _flattened(entry, str(key))
    elif isinstance(listed, list | tuple):
        for entry in listed:
            yield from _flattened(entry, name)
    elif listed is not None:
        yield name, listed


def unused(name: str, taken: Mapping[str, Any]) -> str:
    candidates = (name if count == 1 else f"{name}_{count}" for count in range(1, len(taken) + 2))
    return next(candidate for candidate in candidates if candidate not in taken)
