"""The standard form of a program, and the other forms that the rules of `rewriting` reach from it."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import replace
from itertools import islice, permutations

from cvxreg.symbolic import terms
from cvxreg.symbolic.linear import balanced, summands
from cvxreg.symbolic.normal import Algebra
from cvxreg.symbolic.polynomials import free_indices, frozen, times
from cvxreg.symbolic.programs import Constraint, Program
from cvxreg.symbolic.rewriting import pruned, rewrites
from cvxreg.symbolic.terms import INFINITY, TWO, ZERO, Term, add, mul, neg, power, relation, sub

_MOST_FORMS = 24


def domain(program: Program) -> list[Constraint]:
    """The constraints that CVXPY's atoms impose on their arguments."""
    found = []
    for term in program.walk():
        if term.op in ("entr", "rel_entr", "log") or (
            term.op == "power" and not terms.is_power_of_two(term.data)
        ):
            found += [relation(x, "≥", ZERO) for x in term.args]
        elif term.op == "quad_over_lin":
            found.append(relation(term.args[1], "≥", ZERO))
        elif term.op == "log_det":
            found.append(relation(term.args[0], "⪰", ZERO))
        elif term.op == "lambda_max":
            found.append(relation(term.args[0], "=", terms.transpose(term.args[0])))
    return [Constraint(condition) for condition in found if condition.variables]


def standard(program: Program, algebra: Algebra) -> Program:
    """With no constraint that others imply, and |x| ≤ t and its like as their cases."""
    cases = [case for c in pruned(program, algebra).constraints for case in _cases(c, algebra)]
    return pruned(replace(program, constraints=tuple(cases)), algebra)


def _cases(constraint: Constraint, algebra: Algebra) -> Iterator[Constraint]:
    parts = summands(constraint.excess) if constraint.kind == "≤" else []
    for position, part in enumerate(parts):
        scale, atom = terms.scaled(part)
        rest = add(*parts[:position], *parts[position + 1 :])
        if (
            atom.variables
            and algebra.is_nonnegative(scale)
            and (cases := _cases_of(scale, atom, rest, algebra))
        ):
            for excess in cases:
                case = replace(constraint, relation=balanced(excess, "≤"), written=constraint.shown)
                yield from _cases(case, algebra)
            return
    yield constraint


def _cases_of(scale: Term, atom: Term, rest: Term, algebra: Algebra) -> list[Term]:
    """What must each be at most zero for scale·atom + rest to be."""
    x, order = (*atom.args, ZERO, ZERO)[:2]
    if atom.op in ("abs", "pos", "maximum"):
        cases = {"abs": (x, neg(x)), "pos": (x, ZERO), "maximum": atom.args}[atom.op]
        return [add(mul(scale, case), rest) for case in cases]
    if (atom.op == "max" or (atom.op == "norm" and order == INFINITY)) and rest.shape in ((), atom.shape):
        entries = x if atom.op == "max" else terms.entrywise("abs", x)
        return [add(mul(scale, entries), terms.along(rest, atom.axis, x.shape))]
    if atom.op == "norm" and order == TWO and not rest.variables and algebra.is_nonnegative(neg(rest)):
        return [sub(mul(scale, scale, terms.total(power(x, 2), atom.axis)), power(rest, 2))]
    return []


def fingerprint(constraint: Constraint, algebra: Algebra) -> Hashable:
    """Equal for constraints that differ only by a positive factor, or by the order of their axes."""
    excess, kind = constraint.excess, constraint.kind
    if kind == "⪯":  # CVXPY constrains the symmetric part
        whole = algebra.normal(add(excess, terms.transpose(excess)))
        scale, rest = algebra.primitive(whole)
        return kind, excess.shape, frozen(whole if free_indices(scale) else rest)
    entry = algebra.normal(excess)
    options = []
    for order in permutations(free_indices(entry)):
        rest = algebra.primitive(algebra.renamed(entry, {index[0]: k for k, index in enumerate(order)}))[1]
        options += [frozen(times(rest, sign)) for sign in ((1, -1) if kind == "=" else (1,))]
    return kind, min(options)


def forms(starts: Iterable[Program], algebra: Algebra) -> list[Program]:
    """Programs with the same optimal value as the `starts`, the nearest to the first of them first."""
    return list(islice(_reachable(starts, algebra), _MOST_FORMS))


def _reachable(starts: Iterable[Program], algebra: Algebra) -> Iterator[Program]:
    seen = set()
    for start in starts:
        queue = [replace(start, constraints=(*start.constraints, *domain(start)))]
        for program in queue:
            form = standard(program, algebra)
            key = (
                frozen(algebra.normal(form.cost)),
                frozenset(fingerprint(c, algebra) for c in form.constraints),
            )
            if key not in seen:
                seen.add(key)
                yield form
                queue += rewrites(form, algebra)
