"""The Lagrangian in symbols, and what its stationarity in each variable demands of the multipliers."""

from __future__ import annotations

from collections.abc import Collection

from cvxreg.derivations.symbols.reading import Formulas
from cvxreg.derivations.symbols.terms import (
    IDENTITY,
    ONE,
    TWO,
    ZERO,
    Term,
    add,
    apply,
    entrywise,
    expanded,
    matmul,
    negative,
    opened,
    product,
    relation,
    signed,
    total,
    transpose,
)

_DUAL_NORMS = {"1": "∞", "∞": "1", "2": "2"}


class _NoFormulaError(Exception):
    pass


def multiplier(name: str, ndim: int = 0) -> Term:
    return Term("variable", text=name.replace("#", "mu_"), ndim=ndim)


def lagrangian(primal: Formulas) -> Term:
    """f + Σλᵀ(left − right) for `left ≤ right` and `left = right`. From a maximum they subtract."""
    parts = [primal.objective]
    for name, constraint in primal.constraints.items():
        left, right = constraint.args
        excess = left if constraint.text == "∈" else opened(add([left, negative(right)]))
        sign, excess = signed(excess)
        sign *= primal.sense * (1 if constraint.text in "≤=" else -1)
        weight = multiplier(name, excess.ndim)
        paired = (
            matmul(weight, excess)
            if excess.ndim < 2
            else Term("call", (matmul(transpose(weight), excess),), "tr")
        )
        parts.append(paired if sign > 0 else negative(paired))
    return add(parts)


def condition(primal: Formulas, name: str, eliminated: Collection[str] = ()) -> Term | None:
    """Stationarity in one variable, or None if it has no short formula.

    A multiplier in `eliminated` that stands alone and has a sign turns the equation into an inequality.
    """
    variable = primal.variables[name]
    summands = expanded(lagrangian(primal) if primal.sense > 0 else negative(lagrangian(primal)))
    norms = [(term, found) for term in summands if (found := _weighted_norm(term, variable))]
    try:
        smooth = [term for term in summands if term not in [norm for norm, _ in norms]]
        parts = _collected([part for term in smooth for part in _gradient(term, name, ONE)])
    except _NoFormulaError:
        return None
    bounds = [bound for bound in primal.domains if name in bound.variables]
    if norms:
        weight, order = norms[0][1]
        simple = len(norms) == 1 and not bounds and not add(parts).variables & {*primal.variables}
        return relation(Term("norm", (signed(add(parts))[1],), order), "≤", weight) if simple else None
    signed_away = [
        negative(multiplier(key, variable.ndim)) for key in eliminated if primal.constraints[key].text in "≤≥"
    ]
    kept = [part for part in parts if part not in signed_away]
    if not kept or bounds not in ([], [relation(variable, "≥", ZERO)]):
        return None
    gains = add(part for part in kept if part.op != "neg")
    losses = add(part.args[0] for part in kept if part.op == "neg")
    if bounds or kept != parts:
        return relation(gains, "≥", losses) if gains.variables else relation(losses, "≤", gains)
    return relation(gains, "=", losses) if gains.variables else relation(losses, "=", gains)


def is_intercept(primal: Formulas, name: str) -> bool:
    """Whether a variable is a scalar that is added to every prediction and has no linear cost."""
    variable = primal.variables[name]
    if variable.ndim or any(
        term.variables == {name} and not _curved(term) for term in expanded(primal.objective)
    ):
        return False
    for formula in (primal.objective, *primal.constraints.values()):
        for term in formula.walk():
            sizes = [signed(part)[1] for part in expanded(term)]
            if variable in sizes and any(
                size.op == "matmul" and size.ndim and size.variables for size in sizes
            ):
                return True
    return False


def _curved(term: Term) -> bool:
    return any(part.op in ("power", "abs", "norm") for part in term.walk())


def _weighted_norm(term: Term, variable: Term) -> tuple[Term, str] | None:
    """For c‖v‖, the weight c and the dual norm's subscript."""
    *weights, last = term.args if term.op == "mul" else (term,)
    if last.op == "norm" and last.args == (variable,) and last.text in _DUAL_NORMS and variable.ndim == 1:
        return product(weights), _DUAL_NORMS[last.text]
    return None


def _gradient(term: Term, name: str, weight: Term) -> list[Term]:
    """The summands of the gradient of ⟨weight, term⟩, by the chain rule from the top down."""
    if name not in term.variables:
        return []
    op, args = term.op, term.args
    if op == "variable":
        return expanded(weight)
    if op == "neg":
        return _gradient(args[0], name, negative(weight))
    if op == "add":  # a scalar added to a vector counts once for each entry
        return [
            part
            for arg in args
            for part in _gradient(arg, name, weight if arg.ndim else _summed(weight, term))
        ]
    if op == "sum":
        return _gradient(args[0], name, weight)
    if op == "power" and args[1] == TWO and args[0].op == "norm" and args[0].text in ("", "2", "F"):
        inner = args[0].args[0]
        return _gradient(inner, name, product([TWO, weight, inner]))
    if op == "matmul" and args[1].op == "matmul" and args[1].args[1] == args[0] and _is_data(args[1].args[0]):
        return _gradient(args[0], name, product([TWO, weight, args[1]]))
    holders = [arg for arg in args if name in arg.variables]
    others = [arg for arg in args if name not in arg.variables]
    if len(holders) == 1 and op == "mul":
        scaled = product([*others, weight])
        return _gradient(holders[0], name, scaled if holders[0].ndim else _summed(scaled, term))
    if len(holders) == 1 and op == "hadamard":
        return _gradient(holders[0], name, entrywise(others[0], weight))
    if op == "transpose":
        return _gradient(args[0], name, transpose(weight))
    if op == "call" and term.text == "tr":
        return _gradient(args[0], name, product([weight, IDENTITY]))
    if len(holders) == 1 and op == "matmul":
        other = others[0]
        if not term.ndim:
            return _gradient(holders[0], name, product([weight, other]))
        if weight.ndim and other.ndim == 2:
            pair = (transpose(other), weight) if other is args[0] else (weight, transpose(other))
            return _gradient(holders[0], name, matmul(*pair))
    raise _NoFormulaError


def _is_data(matrix: Term) -> bool:
    """Whether a quadratic form's matrix is plain data. CVXPY accepts only a symmetric one."""
    return matrix.op == "symbol" and matrix.ndim == 2


def _summed(weight: Term, within: Term) -> Term:
    if within.ndim and not weight.ndim:
        raise _NoFormulaError  # the count of entries has no name
    return total(weight)


def _collected(parts: list[Term]) -> list[Term]:
    """Σα − Σα* as Σ(α − α*), and Xᵀα − Xᵀα* as Xᵀ(α − α*)."""
    groups: dict[object, list[tuple[int, Term]]] = {}
    for position, part in enumerate(parts):
        sign, size = signed(part)
        groups.setdefault((size.op, size.args[:-1]) if size.op in ("sum", "matmul") else position, []).append(
            (sign, size)
        )
    collected = []
    for (first, size), *rest in groups.values():
        if rest:
            inner = add(
                [size.args[-1], *(t.args[-1] if sign == first else negative(t.args[-1]) for sign, t in rest)]
            )
            size = Term(size.op, (*size.args[:-1], inner), ndim=size.ndim)
        collected.append(size if first > 0 else apply("neg", size))
    return collected
