"""The table of conjugates.

For an atom f with the weight w, each entry gives the largest value of ⟨v, x⟩ − ⟨w, f(x)⟩ over x, which is
w·f*(v/w), the perspective of the conjugate. A concave atom's entry is that of −f.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction

from cvxreg.symbolic import terms
from cvxreg.symbolic.linear import inner
from cvxreg.symbolic.shapes import UnreadableError
from cvxreg.symbolic.terms import (
    INFINITY,
    ONE,
    TWO,
    ZERO,
    Term,
    add,
    div,
    entrywise,
    mul,
    neg,
    number,
    power,
    reduction,
    relation,
    sub,
    total,
    unspread,
)

FOUR = number(4)


@dataclass(frozen=True)
class Conjugate:
    value: Term = ZERO
    domain: tuple[Term, ...] = ()  # where the value is finite
    argument: Term | None = None  # the x that attains it, where a formula gives it


@dataclass(frozen=True)
class Atom:
    conjugate: Callable[[Term, Term, Term], Conjugate]  # from the atom, v and w
    curvature: int = 1  # −1 if it is concave
    increasing: bool = False  # otherwise it is known to increase only where its argument is not negative
    symmetric: bool = False  # whether it takes only a symmetric matrix
    # From v, w and t, the constraint that the perspective is at most t, where CVXPY has no atom for it.
    epigraph: Callable[[Term, Term, Term], Term] | None = None


def _constant(weight: Term, atom: Term) -> Term:
    if weight.variables:
        raise UnreadableError(f"a constraint on {atom.op}, whose perspective CVXPY cannot state")
    return weight


def _squares(atom: Term, v: Term, w: Term) -> Conjugate:
    w = unspread(w)
    if w.ndim:
        value = total(div(power(v, 2), mul(FOUR, _constant(w, atom))))
    elif w.variables:
        return Conjugate(div(reduction("quad_over_lin", v, w), FOUR))
    else:
        value = div(reduction("sum_squares", v), mul(FOUR, w))
    return Conjugate(value, argument=div(v, mul(TWO, w)))


def _power(atom: Term, v: Term, w: Term) -> Conjugate:
    p: Fraction = atom.data
    if p == 2:
        return _squares(atom, v, w)
    if p < 1:
        raise UnreadableError(f"the power {p}")
    size = entrywise("abs" if terms.is_power_of_two(p) else "pos", v)  # CVXPY's other powers take x ≥ 0
    ratio = div(size, mul(number(p), _constant(w, atom)))
    return Conjugate(inner(mul(number(p - 1), w), power(ratio, p / (p - 1))))


def _norm(atom: Term, v: Term, w: Term) -> Conjugate:
    p = atom.args[1]
    q = {ONE: INFINITY, INFINITY: ONE}.get(p) or div(p, sub(p, ONE))
    return Conjugate(domain=(relation(reduction("norm", v, q, axis=atom.axis), "≤", w),))


def _matrix_norm(dual: str) -> Atom:
    return Atom(lambda atom, v, w: Conjugate(domain=(relation(reduction(dual, v), "≤", w),)))


def _absolute(atom: Term, v: Term, w: Term) -> Conjugate:
    return Conjugate(domain=(relation(entrywise("abs", v), "≤", w),))


def _positive_part(atom: Term, v: Term, w: Term) -> Conjugate:
    return Conjugate(domain=(relation(v, "≥", ZERO), relation(v, "≤", w)))


def _largest(atom: Term, v: Term, w: Term) -> Conjugate:
    return Conjugate(domain=(relation(v, "≥", ZERO), relation(total(v, atom.axis), "=", w)))


def _huber(atom: Term, v: Term, w: Term) -> Conjugate:
    """CVXPY's is x² up to M, and 2M|x| − M² beyond."""
    bound = relation(entrywise("abs", v), "≤", mul(TWO, atom.args[1], w))
    return Conjugate(_squares(atom, v, w).value, (bound,))


def _relative_entropy(v: Term, w: Term) -> Term:
    """Σ v log(v/w)."""
    return total(neg(entrywise("entr", v)) if unspread(w) == ONE else entrywise("rel_entr", v, w))


def _logistic(atom: Term, v: Term, w: Term) -> Conjugate:
    value = add(_relative_entropy(v, w), _relative_entropy(sub(w, v), w))
    return Conjugate(value, _positive_part(atom, v, w).domain)


def _log_sum_exp(atom: Term, v: Term, w: Term) -> Conjugate:
    return Conjugate(_relative_entropy(v, terms.along(w, atom.axis, v.shape)), _largest(atom, v, w).domain)


def _exponential(atom: Term, v: Term, w: Term) -> Conjugate:
    return Conjugate(sub(_relative_entropy(v, w), total(v)), (relation(v, "≥", ZERO),))


def _logarithm(atom: Term, v: Term, w: Term) -> Conjugate:
    domain = (relation(v, "≤", ZERO),)
    if w.variables:
        return Conjugate(sub(total(entrywise("rel_entr", w, neg(v))), total(w)), domain)
    return Conjugate(neg(add(inner(w, entrywise("log", div(neg(v), w))), total(w))), domain)


def _entropy(atom: Term, v: Term, w: Term) -> Conjugate:
    x = entrywise("exp", sub(div(v, w), ONE))
    return Conjugate(inner(w, x), argument=x)


def _entropy_epigraph(v: Term, w: Term, t: Term) -> Term:
    """w·exp(v/w − 1) ≤ t."""
    return relation(entrywise("rel_entr", w, t), "≤", sub(w, v))


def _largest_eigenvalue(atom: Term, v: Term, w: Term) -> Conjugate:
    return Conjugate(domain=(relation(v, "⪰", ZERO), relation(terms.trace(v), "=", w)))


def _log_determinant(atom: Term, v: Term, w: Term) -> Conjugate:
    logarithm = Term("log_det", (div(neg(v), _constant(w, atom)),))
    return Conjugate(neg(mul(w, add(logarithm, terms.count(v.shape[0])))))


def _quadratic_form(atom: Term, v: Term, w: Term) -> Conjugate:
    """For an invertible matrix and a constant weight. `lagrange` has the form with no inverse."""
    P = atom.args[1]
    inverse = P.args[0] if P.op == "inv" else Term("inv", (P,), shape=P.shape)
    value = div(reduction("quad_form", v, inverse), mul(FOUR, w))
    return Conjugate(value, argument=div(terms.matmul(inverse, v), mul(TWO, w)))


ATOMS = {
    "sum_squares": Atom(_squares),
    "power": Atom(_power),
    "quad_form": Atom(_quadratic_form),
    "norm": Atom(_norm),
    "abs": Atom(_absolute),
    "pos": Atom(_positive_part, increasing=True),
    "max": Atom(_largest, increasing=True),
    "huber": Atom(_huber),
    "logistic": Atom(_logistic, increasing=True),
    "log_sum_exp": Atom(_log_sum_exp, increasing=True),
    "exp": Atom(_exponential, increasing=True),
    "log": Atom(_logarithm, curvature=-1, increasing=True),
    "entr": Atom(_entropy, curvature=-1, epigraph=_entropy_epigraph),
    "normNuc": _matrix_norm("sigma_max"),
    "sigma_max": _matrix_norm("normNuc"),
    "lambda_max": Atom(_largest_eigenvalue, symmetric=True),
    "log_det": Atom(_log_determinant, curvature=-1, symmetric=True),
}
