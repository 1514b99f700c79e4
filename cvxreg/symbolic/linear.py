"""Linear algebra on formulas: adjoints, solving for a variable, and collecting like terms."""

from __future__ import annotations

from collections.abc import Iterator

from cvxreg.symbolic import terms
from cvxreg.symbolic.library import outer
from cvxreg.symbolic.normal import Algebra
from cvxreg.symbolic.shapes import Shape
from cvxreg.symbolic.terms import (
    ONE,
    ZERO,
    Term,
    add,
    broadcast,
    factors,
    matmul,
    mul,
    neg,
    scaled,
    signed,
    total,
    transpose,
    unspread,
)

_EVEN = ("abs", "norm", "sum_squares", "quad_over_lin", "quad_form", "normNuc", "sigma_max")


def summands(term: Term) -> list[Term]:
    """The terms of a sum, with numbers, and the scalars that multiply variables, taken inside brackets."""
    term = unspread(term)
    if term.op == "add":
        return [part for argument in term.args for part in summands(argument)]
    scale, rest = scaled(term)
    if rest.op == "add":
        return [mul(scale, part) for part in summands(rest)]
    if term.op == "mul" and len(term.args) == 2 and (term.args[0].op, term.args[1].op) == ("number", "add"):
        return [mul(term.args[0], part) for part in summands(term.args[1])]
    return [] if term == ZERO else [term]


def inner(left: Term, right: Term) -> Term:
    """The inner product of two arrays of one shape."""
    (first, left), (second, right) = scaled(left), scaled(right)
    if not (unspread(left).ndim and unspread(right).ndim):
        product = total(mul(left, right))
    elif left.ndim == 1:
        product = matmul(left, right)
    elif "identity" in (left.op, right.op):
        product = terms.trace(right if left.op == "identity" else left)
    else:
        product = total(mul(left, right))
    return mul(first, second, product)


def _reduced(weight: Term, shape: Shape) -> Term:
    """The adjoint of broadcasting from `shape`."""
    if weight.shape == shape:
        return weight
    scale, rest = scaled(weight)
    first, others = factors(rest)[0], mul(*factors(rest)[1:])
    if all(size == 1 for size in shape):
        paired = first.shape == others.shape == weight.shape
        return broadcast(mul(scale, inner(first, others)) if paired else total(weight), shape)
    axis = 0 if len(shape) < weight.ndim or shape[0] == 1 else 1
    if axis == 0 and first.shape == weight.shape and others.shape == (weight.shape[0], 1):
        return terms.reshape(
            mul(scale, matmul(transpose(first), terms.reshape(others, others.shape[:1]))), shape
        )
    return terms.reshape(total(weight, axis), shape)


def _outer(left: Term, right: Term) -> Term:
    return outer(left, right) if left.ndim == 1 else matmul(left, transpose(right))


def pairings(weight: Term, term: Term) -> Iterator[tuple[Term, Term]]:
    """⟨weight, term⟩ as a sum of such products, each with data, a variable or an atom on the right."""
    holders = [argument for argument in term.args if argument.variables]
    if not holders:
        yield weight, term
    elif term.op in ("add", "broadcast"):
        for argument in term.args:
            yield from pairings(_reduced(weight, argument.shape), argument)
    elif len(holders) == 1 and (adjoint := _adjoint(weight, term, holders[0])):
        yield from pairings(adjoint, holders[0])
    else:
        yield weight, term


def _adjoint(weight: Term, term: Term, x: Term) -> Term | None:
    """The weight on `x` that equals `weight` on a term that is linear in it."""
    others = [argument for argument in term.args if argument is not x]
    match term.op:
        case "mul":
            return _reduced(mul(*others, weight), x.shape)
        case "matmul" if not term.ndim:
            return mul(weight, others[0])
        case "matmul" if x is term.args[1]:
            return matmul(transpose(others[0]), weight)
        case "matmul":
            return _outer(weight, others[0])
        case "transpose":
            return transpose(weight)
        case "sum":
            return terms.along(weight, term.axis, x.shape)
        case "reshape":
            return terms.reshape(weight, x.shape)
        case "regroup":
            return terms.regrouped(weight, x.shape, term.data)
        case "diag" | "diagonal":
            return terms.diag(weight)
        case "trace":
            return mul(weight, terms.identity(x.shape[0]))
        case "index":
            rows = terms.index(terms.identity(x.shape[term.axis or 0]), term.data)
            if term.ndim == x.ndim:
                return matmul(weight, rows) if term.axis else matmul(transpose(rows), weight)
            if x.ndim == 1:
                return mul(weight, rows)
            return outer(weight, rows) if term.axis else outer(rows, weight)
    return None


def split(term: Term, x: Term) -> tuple[Term, Term] | None:
    """The data c and the rest d, free of x, for which the term is c∘x + d."""
    coefficients, rest = [], []
    for part in summands(term):
        holders = [factor for factor in factors(part) if factor.variables]
        if x.data not in part.variables:
            rest.append(part)
        elif holders == [x]:
            coefficients.append(mul(*(factor for factor in factors(part) if factor != x)))
        else:
            return None
    coefficient = tidied(add(*coefficients))
    return None if unspread(coefficient) == ZERO else (coefficient, add(*rest))


def tidied(term: Term) -> Term:
    """Like terms collected, and no minus sign inside an even function."""
    return terms.mapped(term, _tidied_node)


def _tidied_node(term: Term) -> Term:
    if term.op == "add" or (term.op == "mul" and term.args[0].op == "number" and term.args[-1].op == "add"):
        return broadcast(_collected(summands(term)), term.shape)
    if term.op in ("sum", "matmul") and term.args[-1].op == "add" and _is_negative(term.args[-1]):
        flipped = _tidied_node(neg(term.args[-1]))
        return neg(total(flipped, term.axis) if term.op == "sum" else matmul(term.args[0], flipped))
    if term.op in _EVEN:
        x = _tidied_node(neg(term.args[0])) if _is_negative(term.args[0]) else term.args[0]
        scale, x = scaled(x) if term.op in ("sum_squares", "quad_form") and x.variables else (ONE, x)
        return mul(scale, scale, Term(term.op, (x, *term.args[1:]), shape=term.shape, axis=term.axis))
    return term


def _is_negative(term: Term) -> bool:
    parts = summands(term)
    return bool(parts) and all(signed(part)[0] < 0 for part in parts)


def _collected(parts: list[Term]) -> Term:
    coefficients: dict[Term, list[Term]] = {}
    for scale, rest in map(scaled, parts):
        coefficients.setdefault(rest, []).append(scale)
    # Σα − Σα* as Σ(α − α*), and Xᵀα − Xᵀα* as Xᵀ(α − α*).
    groups: dict[object, list[tuple[Term, Term]]] = {}
    for rest, scales in coefficients.items():
        if (scale := _sum_of_scalars(scales)) != ZERO:
            linear = (
                rest.op in ("sum", "matmul")
                and rest.args[-1].variables
                and not mul(*rest.args[:-1]).variables
            )
            key = (rest.args[:-1], rest.args[-1].shape, rest.axis, signed(scale)[1]) if linear else rest
            groups.setdefault(key, []).append((scale, rest))
    merged = []
    for (scale, rest), *others in groups.values():
        if others:
            inside = [rest.args[-1], *(r.args[-1] if s == scale else neg(r.args[-1]) for s, r in others)]
            argument = broadcast(_collected(summands(add(*inside))), rest.args[-1].shape)
            rest = total(argument, rest.axis) if rest.op == "sum" else matmul(rest.args[0], argument)
        merged.append(mul(scale, rest))
    first = next((part for part in merged if signed(part)[0] > 0), None)
    return add(first, *(part for part in merged if part is not first)) if first else add(*merged)


def _sum_of_scalars(scalars: list[Term]) -> Term:
    if len(scalars) == 1:
        return scalars[0]
    algebra = Algebra()
    return algebra.scalar(algebra.normal(add(*scalars))) or add(*scalars)


def balanced(excess: Term, kind: str) -> Term:
    """`excess` ≤, = or ⪯ 0 as a textbook would arrange it: variables on the left, with a plus sign."""
    parts = summands(tidied(excess))
    unknown = [part for part in parts if part.variables]
    if kind == "⪯" or (unknown and _is_negative(add(*unknown))):
        parts, kind = [neg(part) for part in parts], {"≤": "≥", "⪯": "⪰", "=": "="}[kind]
    left = [part for part in parts if part.variables or kind == "⪰"]
    if kind == "≤" and left == parts:
        left = [part for part in parts if signed(part)[0] > 0]
    right = [neg(part) for part in parts if part not in left]
    sides = [tidied(add(*left)), tidied(add(*right))]
    if terms.joint_shape(*sides) != excess.shape and kind == "⪰":
        sides[0] = broadcast(sides[0], excess.shape)
    return terms.relation(sides[0], kind, sides[1])
