"""How a claimed dual differs from the true one, once both are in the same variables."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from cvxreg.symbolic import terms
from cvxreg.symbolic.forms import fingerprint
from cvxreg.symbolic.linear import inner, summands, tidied
from cvxreg.symbolic.normal import Algebra
from cvxreg.symbolic.polynomials import Monomials, minus, plus, times
from cvxreg.symbolic.programs import Constraint, Program
from cvxreg.symbolic.terms import ONE, Term, add, mul


@dataclass(frozen=True)
class Difference:
    place: str  # "objective" for the whole of it, "term" or "constraint"
    written: tuple[Term, ...] = ()  # empty if something is missing
    right: Term | None = None  # None if what is written should not be there
    factor: Term | None = None  # by which the term, or the constraint's bound, must be multiplied
    origin: str = ""  # the primal variable that gives the constraint


def differences(claimed: Program, true: Program, algebra: Algebra) -> list[Difference]:
    """None at all if the two are the same problem."""
    return [*_of_constraints(claimed, true, algebra), *_of_objective(claimed, true, algebra)]


def _of_constraints(claimed: Program, true: Program, algebra: Algebra) -> Iterator[Difference]:
    theirs, ours = ({fingerprint(c, algebra): c for c in side.constraints} for side in (claimed, true))
    extra = [constraint for key, constraint in theirs.items() if key not in ours]
    missing = [constraint for key, constraint in ours.items() if key not in theirs]
    found = []
    # First those that differ only in their bound, then in their direction too, then in anything.
    for likeness in (_same_side, _same_terms, _same_variables):
        for right in list(missing):
            if wrong := next((c for c in extra if likeness(c, right, algebra)), None):
                extra.remove(wrong)
                missing.remove(right)
                factor = _bound_factor(wrong, right, algebra)
                found.append(Difference("constraint", (wrong.shown,), right.shown, factor, right.origin))
    for right in missing:
        whole = all(c in missing for c in true.constraints if c.shown == right.shown)
        found.append(
            Difference("constraint", (), right.shown if whole else right.relation, origin=right.origin)
        )
    found += [Difference("constraint", (wrong.shown,)) for wrong in extra]
    yield from dict.fromkeys(found)


def _parts(constraint: Constraint, algebra: Algebra) -> tuple[Monomials, Monomials]:
    return _separated(algebra.normal(constraint.excess), algebra)


def _separated(polynomial: Monomials, algebra: Algebra) -> tuple[Monomials, Monomials]:
    """The part with variables, and the part without."""
    varying = {monomial: c for monomial, c in polynomial.items() if algebra.variables([monomial])}
    return varying, minus(polynomial, varying)


def _same_terms(first: Constraint, second: Constraint, algebra: Algebra) -> Monomials | None:
    if first.relation.variables != second.relation.variables:
        return None
    return algebra.ratio(_parts(first, algebra)[0], _parts(second, algebra)[0])


def _same_side(first: Constraint, second: Constraint, algebra: Algebra) -> bool:
    ratio = _same_terms(first, second, algebra)
    return bool(ratio and first.kind == second.kind and (first.kind == "=" or algebra.nonnegative(ratio)))


def _same_variables(first: Constraint, second: Constraint, algebra: Algebra) -> bool:
    same = first.kind == second.kind and first.relation.shape == second.relation.shape
    return same and first.relation.variables == second.relation.variables


def _bound_factor(wrong: Constraint, right: Constraint, algebra: Algebra) -> Term | None:
    # A bound on a 2-norm is compared as its square, whose factor is not the one to write.
    squared = any(part.op == "norm" and part.args[1] == terms.TWO for part in wrong.shown.walk())
    if squared or not _same_side(wrong, right, algebra):
        return None
    bound = algebra.product(_parts(right, algebra)[1], _same_terms(wrong, right, algebra) or {})
    ratio = algebra.ratio(bound, _parts(wrong, algebra)[1])
    return algebra.scalar(ratio) if ratio else None


def _of_objective(claimed: Program, true: Program, algebra: Algebra) -> Iterator[Difference]:
    right = tidied(mul(terms.number(claimed.sense), true.cost))
    error = algebra.normal(terms.sub(claimed.objective, right))
    if not error or not _modulo_equalities(error, true, algebra):
        return
    theirs, ours = (_separated(algebra.normal(side), algebra) for side in (claimed.objective, right))
    ratio = algebra.ratio(ours[0], theirs[0])
    if ratio and algebra.nonnegative(ratio) and (factor := algebra.scalar(ratio)):
        stated = [part for part in summands(claimed.objective) if not part.variables]
        shifted = minus(ours[1], algebra.product(ratio, theirs[1]))
        if not (shifted and stated):  # a constant that is written, and wrong, is a term like any other
            constant = tidied(terms.sub(_at_zero(right), mul(factor, _at_zero(claimed.objective))))
            yield Difference("objective", (claimed.objective,), constant if shifted else None, factor)
            return
    unexplained = []
    # A square shares monomials with other terms, so the longest terms are tried first.
    for part in sorted(summands(claimed.objective), key=lambda part: -len(algebra.normal(part))):
        own = algebra.normal(part)
        if not (share := _on_cores(error, own, algebra)):
            continue
        mended = minus(own, share)
        factor = algebra.scalar(ratio) if (ratio := algebra.ratio(mended, own)) else None
        if factor:
            error = minus(error, share)
            yield Difference("term", (part,), mul(factor, part), factor)
        else:
            unexplained.append(part)
    if not error:
        return
    wrong = [part for part in unexplained if _on_cores(error, algebra.normal(part), algebra)]
    wanted = minus(algebra.normal(add(*wrong)), error)
    needed = [part for part in summands(right) if _on_cores(wanted, algebra.normal(part), algebra)]
    if algebra.normal(add(*needed)) == wanted:
        yield Difference("term", tuple(wrong), add(*needed) if needed else None)
    else:
        yield Difference("term", tuple(summands(claimed.objective)), right)


def _at_zero(objective: Term) -> Term:
    """The objective where every variable is zero."""

    def rule(term: Term) -> Term:
        vanishes = term.op in ("sum_squares", "norm", "abs", "pos", "quad_form", "matmul", "huber", "entr")
        if term.op == "variable" or (vanishes and terms.unspread(term.args[0]) == terms.ZERO):
            return terms.broadcast(terms.ZERO, term.shape)
        return term

    return terms.mapped(objective, rule)


def _on_cores(polynomial: Monomials, other: Monomials, algebra: Algebra) -> Monomials:
    """The monomials that `other` has too, but for their coefficients."""
    cores = algebra.by_core(other)
    return {m: c for m, c in polynomial.items() if next(iter(algebra.by_core({m: c}))) in cores}


def _modulo_equalities(error: Monomials, program: Program, algebra: Algebra) -> Monomials:
    """What is left when multiples of the equalities, which are zero where they hold, are taken away."""
    leaves = dict.fromkeys(term for term in program.walk() if term.op in ("symbol", "variable") and term.ndim)
    for equality in (constraint.excess for constraint in program.constraints if constraint.kind == "="):
        weights = [terms.broadcast(ONE, equality.shape), equality]
        for weight in [*weights, *(leaf for leaf in leaves if leaf.shape == equality.shape)]:
            zero = algebra.normal(inner(weight, equality))
            have, cores = algebra.by_core(error), algebra.by_core(zero)
            core = next((core for core in cores if core in have and algebra.variables([core])), None)
            if core is not None and (ratio := algebra.ratio(have[core], cores[core])):
                rest = plus(error, times(algebra.product(ratio, zero), -1))
                error = min(error, rest, key=lambda left: len(_separated(left, algebra)[0]))
    return error
