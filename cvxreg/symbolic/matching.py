"""The renaming of variables under which a claimed dual comes nearest to the true one."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import islice, permutations, product

from cvxreg.symbolic import terms
from cvxreg.symbolic.differences import Difference, differences
from cvxreg.symbolic.forms import forms, standard
from cvxreg.symbolic.linear import balanced, summands, tidied
from cvxreg.symbolic.normal import Algebra
from cvxreg.symbolic.notation import MINUS
from cvxreg.symbolic.polynomials import Monomials, times
from cvxreg.symbolic.programs import Constraint, Program
from cvxreg.symbolic.rewriting import replaced
from cvxreg.symbolic.terms import MINUS_ONE, ONE, Term, mul

_MOST_ORDERS = 24
_MOST_SIGNS = 8
_MOST_FACTORS = 4
_MOST_RENAMINGS = 200  # in all; a count, so that the result does not depend on the machine
# In slips: when two readings explain a dual, the one that takes it more nearly as written wins.
_COST_OF_RENAMING = 0.3
_COST_OF_REWRITING = 0.45
_COST_OF_AN_UNUSUAL_FORM = 0.1 * _COST_OF_REWRITING  # only enough to break a tie
_COST_OF_REPLACING = 1.2  # a term by one that is not a multiple of it


@dataclass(frozen=True, eq=False)
class Match:
    claimed: Program
    true: Program  # in the claimed dual's variables
    renaming: dict[Term, tuple[Term, Term]]  # each true variable is a factor times a claimed one
    differences: list[Difference]
    cost: float

    @property
    def meanings(self) -> dict[str, Term]:
        """Each claimed variable as a formula in the primal's multipliers."""
        found = {}
        for x, (factor, claimed) in self.renaming.items():
            first, *others = (terms.variable(name, x.shape) for name in x.data.split(MINUS))
            value = terms.add(first, *map(terms.neg, others))
            found[claimed.data] = tidied(mul(factor, value) if factor.ndim else terms.div(value, factor))
        return found


def nearest(claimed: Program, true: Sequence[Program], algebra: Algebra) -> Match | None:
    """The best match among the forms of both. `true` lists ways to write the dual, the usual one first."""
    best = None
    for match in islice(_matches(claimed, true, algebra), _MOST_RENAMINGS):
        if not match.differences:
            return match
        if best is None or match.cost < best.cost:
            best = match
    return best


def as_written(claimed: Program, true: Program, algebra: Algebra) -> Match | None:
    """The match in which each variable is the multiplier of its name, if there is one."""
    if claimed.variables != true.variables:
        return None
    return next(_renamings(standard(claimed, algebra), standard(true, algebra), algebra, 0, plain=True))


def _matches(claimed: Program, true: Sequence[Program], algebra: Algebra) -> Iterator[Match]:
    yield from _renamings(standard(claimed, algebra), standard(true[0], algebra), algebra, 0, plain=True)
    ours, theirs = forms(true, algebra), forms([claimed], algebra)
    ours += _shifted(ours[0], algebra)
    pairs = sorted(product(enumerate(theirs), enumerate(ours)), key=lambda pair: pair[0][0] + pair[1][0])
    for plain in (True, False):
        for (_, one), (position, other) in pairs:
            cost = _COST_OF_REWRITING * (len(claimed.variables) - len(one.variables))
            if position:
                cost += _COST_OF_AN_UNUSUAL_FORM
            yield from _renamings(one, other, algebra, cost, plain)


def _shifted(program: Program, algebra: Algebra) -> list[Program]:
    """The program in y − u for u, with each array of data y that has the shape of a variable u."""
    data = dict.fromkeys(term for term in program.walk() if term.op == "symbol" and term.ndim)
    return [
        standard(replaced(program, {u: terms.sub(y, replace(u, data=y.data + MINUS + u.data))}, []), algebra)
        for u, y in product(program.variables.values(), data)
        if u.shape == y.shape and (not u.symmetric or algebra.is_symmetric(y))
    ]


def _renamings(
    claimed: Program, true: Program, algebra: Algebra, cost: float, plain: bool
) -> Iterator[Match]:
    """If `plain`, those that change only names and signs. Otherwise those with factors, one at a time."""
    ours, theirs = list(true.variables.values()), list(claimed.variables.values())
    # A claimed dual may have lost a variable. It is then compared as though it had it, and left it unused.
    lost = [x for x in ours if x.data not in claimed.variables]
    if len(ours) == len(theirs) + len(lost):
        theirs += lost
    if len(ours) != len(theirs):
        return
    orders = (
        order
        for order in islice(permutations(theirs), _MOST_ORDERS**2)
        if all((x.shape, x.symmetric) == (y.shape, y.symmetric) for x, y in zip(ours, order, strict=True))
    )
    nearest_first = sorted(orders, key=lambda order: sum(x != y for x, y in zip(ours, order, strict=True)))
    for order in nearest_first[:_MOST_ORDERS]:

        def tried(factors: Sequence[Term], order: Sequence[Term] = order) -> Match:
            return _match(
                claimed, true, dict(zip(ours, zip(factors, order, strict=True), strict=True)), algebra, cost
            )

        if plain:
            signs = sorted(product((ONE, MINUS_ONE), repeat=len(ours)), key=lambda s: s.count(MINUS_ONE))
            yield from map(tried, signs[:_MOST_SIGNS])
            continue
        best = tried([ONE] * len(ours))
        for factor in _factors(best, algebra):
            fits = [position for position, x in enumerate(ours) if factor.shape in ((), x.shape)]
            choices = [[position] for position in fits]
            if len(fits) > 1:
                choices.insert(0, fits)  # all of them at once, then each alone
            for changed in choices:
                current = [own for own, _ in best.renaming.values()]
                match = tried([factor if k in changed else own for k, own in enumerate(current)])
                yield match
                best = min(best, match, key=lambda match: match.cost)


def _match(
    claimed: Program, true: Program, renaming: dict[Term, tuple[Term, Term]], algebra: Algebra, cost: float
) -> Match:
    renamed = true.substituted({x: mul(factor, y) for x, (factor, y) in renaming.items()})
    if any(factor != ONE for factor, _ in renaming.values()):
        renamed = renamed.mapped(_arranged)
    found = differences(claimed, renamed, algebra)
    names = claimed.variables
    changes = sum((factor != ONE) + 2 * (x != y and x.data in names) for x, (factor, y) in renaming.items())
    slips = sum(map(_slips, found))
    return Match(claimed, renamed, renaming, found, cost + slips + _COST_OF_RENAMING * changes)


def _slips(difference: Difference) -> float:
    if difference.factor or not (difference.written and difference.right):
        return 1
    return _COST_OF_REPLACING * max(len(difference.written), len(summands(difference.right)))


def _arranged(formula: Term) -> Term:
    if formula.op != "relation":
        return tidied(formula)
    return balanced(Constraint(formula).excess, Constraint(formula).kind)


def _factors(match: Match, algebra: Algebra) -> list[Term]:
    """The factors that would make some term, or some bound, agree. None is ever zero."""
    theirs, ours = (algebra.by_core(algebra.normal(side.cost)) for side in (match.claimed, match.true))
    ratios: list[Monomials | None] = []
    for core in (core for core in theirs if core in ours and algebra.variables([core])):
        if ratio := algebra.ratio(theirs[core], ours[core]):
            degree = sum(exponent for name, _, exponent in core if algebra.traits[name].variables)
            squared = degree == 2 and algebra.nonnegative(ratio)
            ratios.append(algebra.power(ratio, Fraction(1, 2)) if squared else ratio)
    for pair in product(match.claimed.constraints, match.true.constraints):
        one, other = (algebra.by_core(algebra.normal(constraint.excess)) for constraint in pair)
        if one.keys() == other.keys() and len(one) == 2:
            term, bound = sorted(one, key=lambda core: not algebra.variables([core]))
            ratios.append(
                algebra.ratio(
                    algebra.product(one[term], other[bound]), algebra.product(other[term], one[bound])
                )
            )
    positive = [ratio if algebra.nonnegative(ratio) else times(ratio, -1) for ratio in ratios if ratio]
    scalars = [factor for factor in dict.fromkeys(map(algebra.scalar, positive)) if factor not in (None, ONE)]
    labels = {term for term in match.true.walk() if term.op == "symbol" and term.data in algebra.facts.labels}
    factors = [factor for factor in scalars[:_MOST_FACTORS] if factor]
    factors += [mul(label, factor) for label in sorted(labels, key=str) for factor in [ONE, *factors]]
    return [signed for factor in factors for signed in (factor, terms.neg(factor))]
