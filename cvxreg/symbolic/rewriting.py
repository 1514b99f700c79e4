"""Changes to a program that keep its optimal value, for all data and sizes.

Each rule returns None where it does not apply.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations

from cvxreg.symbolic import terms
from cvxreg.symbolic.linear import balanced, split, summands, tidied
from cvxreg.symbolic.normal import Algebra
from cvxreg.symbolic.notation import MINUS
from cvxreg.symbolic.polynomials import times
from cvxreg.symbolic.programs import Constraint, Program
from cvxreg.symbolic.terms import HALF, ONE, ZERO, Term, add, div, entrywise, mul, neg, relation, scaled, sub


def replaced(program: Program, values: dict[Term, Term], dropped: list[Constraint]) -> Program:
    """The program without some constraints, and with formulas in place of some variables."""
    names = {x.data for x in values}
    origin = next((constraint.origin for constraint in dropped if constraint.origin), "")
    constraints = []
    for old in program.constraints:
        if old in dropped:
            continue
        if names & old.relation.variables:
            new = balanced(terms.substituted(old.excess, values), old.kind)
            old = Constraint(new, origin=old.origin or origin)
        constraints.append(old)
    objective = terms.substituted(program.objective, values)
    return Program(program.sense, tidied(objective), tuple(constraints))


def solved(program: Program, x: Term, algebra: Algebra) -> tuple[Term, Constraint] | None:
    """The formula for `x` that an equality gives, and that equality."""
    for constraint in program.constraints:
        parts = split(constraint.excess, x) if constraint.kind == "=" else None
        if parts and constraint.relation.shape == x.shape and algebra.is_invertible(parts[0]):
            value = tidied(terms.broadcast(div(neg(parts[1]), parts[0]), x.shape))
            if not x.symmetric or algebra.is_symmetric(value):
                return value, constraint
    return None


def bounds(program: Program, x: Term, algebra: Algebra, side: int) -> dict[Constraint, Term]:
    """The constraints that bound each entry of `x` from below (side 1) or above (−1), with their bounds."""
    found = {}
    for constraint in program.constraints:
        parts = split(constraint.excess, x) if constraint.kind == "≤" else None
        fits = constraint.relation.shape == x.shape or not x.ndim
        if (
            parts
            and fits
            and algebra.is_invertible(parts[0])
            and algebra.is_nonnegative(mul(terms.number(-side), parts[0]))
        ):
            found[constraint] = tidied(div(neg(parts[1]), parts[0]))
    return found


def _nonnegative_variables(program: Program, algebra: Algebra, apart_from: Term) -> list[str]:
    others = [x for x in program.variables.values() if x != apart_from]
    return [x.data for x in others if ZERO in bounds(program, x, algebra, 1).values()]


def at_bound(
    program: Program, x: Term, algebra: Algebra, side: int = 1
) -> tuple[Term, list[Constraint]] | None:
    """The value of `x`, and its bounds, if nothing is lost by moving it as far as those bounds allow."""
    if x.symmetric or not (limits := bounds(program, x, algebra, side)):
        return None
    given = _nonnegative_variables(program, algebra, x)
    nonnegative = side > 0 and any(algebra.is_nonnegative(limit, given) for limit in limits.values())
    others = [constraint for constraint in program.constraints if constraint not in limits]
    for formula, kind in [(program.cost, "≤"), *((c.excess, c.kind) for c in others)]:
        moving = {m: c for m, c in algebra.normal(formula).items() if x.data in algebra.variables([m])}
        for monomial in moving:
            own = [factor for factor in monomial if x.data in algebra.traits[factor[0]].variables]
            plain = all(name.startswith("variable") and exponent > 0 for name, _, exponent in own)
            if kind != "≤" or not plain or (sum(exponent for _, _, exponent in own) != 1 and not nonnegative):
                return None
        # With x taken as positive, a linear term has the sign of its coefficient.
        if not algebra.nonnegative(times(moving, side), [*given, x.data]):
            return None
    ends = [tidied(mul(terms.number(side), limit)) for limit in limits.values()]
    if ZERO in ends and any(algebra.is_nonnegative(end, given) for end in ends if end != ZERO):
        ends = [end for end in ends if end != ZERO]
    ends = [terms.reduction("max", end) if end.ndim > x.ndim else end for end in ends]
    value = ends[0] if len(ends) == 1 else entrywise("maximum", *ends)
    return terms.broadcast(mul(terms.number(side), value), x.shape), list(limits)


def merged(program: Program, first: Term, second: Term, algebra: Algebra) -> Program | None:
    """Two variables that are not negative as their difference, if lowering both together loses nothing."""
    signs = [c for x in (first, second) for c, end in bounds(program, x, algebra, 1).items() if end == ZERO]
    if first.shape != second.shape or len({c.relation.variables for c in signs}) < 2:
        return None
    a = terms.variable(first.data + MINUS + second.data, first.shape)
    shared = terms.variable(f"min({a.data})", a.shape)
    size = entrywise("abs", a)
    values = {first: add(mul(HALF, add(size, a)), shared), second: add(mul(HALF, sub(size, a)), shared)}
    new = replaced(program, values, signs)
    new = replace(new, constraints=(*new.constraints, Constraint(relation(shared, "≥", ZERO))))
    lowest = at_bound(new, shared, algebra)
    if not lowest or terms.unspread(lowest[0]) != ZERO:
        return None
    return replaced(new, {shared: lowest[0]}, lowest[1])


def projected(program: Program, x: Term, algebra: Algebra) -> Program | None:
    """The least of ‖cx + d‖² over a box is the squared distance from −d to the box."""
    holders = [part for part in summands(program.cost) if x.data in part.variables]
    weight, squares = scaled(holders[0]) if len(holders) == 1 else (ZERO, ZERO)
    if squares.op != "sum_squares" or squares.args[0].shape != x.shape or not algebra.is_nonnegative(weight):
        return None
    lower, upper = (bounds(program, x, algebra, side) for side in (1, -1))
    mentions = [c for c in program.constraints if x.data in c.relation.variables]
    parts = split(squares.args[0], x)
    if not parts or not algebra.is_invertible(parts[0]) or len(mentions) != len(lower) + len(upper):
        return None
    if x.symmetric or max(len(lower), len(upper)) != 1:
        return None
    best = div(neg(parts[1]), parts[0])
    gaps = [*(sub(low, best) for low in lower.values()), *(sub(best, high) for high in upper.values())]
    if len(gaps) == 2 and not algebra.is_nonnegative(neg(add(*gaps))):  # the box may be empty
        return None
    gap = gaps[0] if len(gaps) == 1 else add(mul(HALF, add(*gaps)), entrywise("abs", mul(HALF, sub(*gaps))))
    return replaced(program, {x: add(best, entrywise("pos", tidied(gap)))}, mentions)


def normalised(program: Program, x: Term, algebra: Algebra) -> Program | None:
    """The least of kx + c·Σexp(z − hx) over a free scalar x is at x = log(chΣexp(z)/k)/h."""
    if x.ndim or any(x.data in constraint.relation.variables for constraint in program.constraints):
        return None
    parts = summands(program.cost)
    curved = [part for part in parts if x.data in part.variables and not split(part, x)]
    c, rest = scaled(curved[0]) if len(curved) == 1 else (ZERO, ZERO)
    if rest.op != "sum" or rest.args[0].op != "exp":
        return None
    linear = split(add(*(part for part in parts if part is not curved[0])), x)
    exponent = split(rest.args[0].args[0], x)
    if not (linear and exponent) or exponent[0].ndim:
        return None
    k, h, z = linear[0], neg(exponent[0]), terms.broadcast(exponent[1], rest.args[0].shape)
    if not all(algebra.is_invertible(f) for f in (k, h, c)) or not algebra.is_nonnegative(div(mul(c, h), k)):
        return None
    if not algebra.is_nonnegative(c):
        return None
    level = add(*(part for part in summands(z) if not part.ndim))  # which comes out of the logarithm
    spread = terms.reduction("log_sum_exp", terms.broadcast(tidied(sub(z, level)), z.shape))
    cost = add(linear[1], mul(div(k, h), add(spread, level, entrywise("log", div(mul(c, h), k)), ONE)))
    return replace(program, objective=tidied(mul(terms.number(program.sense), cost)))


def relaxed(program: Program, x: Term, algebra: Algebra) -> Program | None:
    """Σx = c as Σx ≤ c, if `x` is free to rise: it costs nothing, and has only lower bounds besides."""
    lower = bounds(program, x, algebra, 1)
    others = [c for c in program.constraints if x.data in c.relation.variables and c not in lower]
    if x.data in program.objective.variables or not x.ndim or [c.kind for c in others] != ["="]:
        return None
    spent, budget = others[0].relation.args
    if spent != terms.total(x) or budget.variables or budget.ndim:
        return None
    loose = replace(others[0], relation=relation(spent, "≤", budget))
    return replace(program, constraints=tuple(loose if c is others[0] else c for c in program.constraints))


def rewrites(program: Program, algebra: Algebra) -> Iterator[Program]:
    """The program after one rule, in each way that there is."""
    variables = list(program.variables.values())
    for x in variables:
        if found := solved(program, x, algebra):
            yield replaced(program, {x: found[0]}, [found[1]])
        elif moved := at_bound(program, x, algebra, 1) or at_bound(program, x, algebra, -1):
            yield replaced(program, {x: moved[0]}, moved[1])
        elif (
            new := projected(program, x, algebra)
            or normalised(program, x, algebra)
            or relaxed(program, x, algebra)
        ):
            yield new
    for first, second in combinations(variables, 2):
        if new := merged(program, first, second, algebra):
            yield new


def pruned(program: Program, algebra: Algebra) -> Program:
    """Without the constraints that always hold, or that another one implies."""
    kept = list(program.constraints)
    for constraint in reversed(program.constraints):
        others = [other for other in kept if other is not constraint]
        if _always_holds(constraint, algebra) or any(_implies(o, constraint, algebra) for o in others):
            kept = others
    return replace(program, constraints=tuple(kept))


def _always_holds(constraint: Constraint, algebra: Algebra) -> bool:
    slack = tidied(neg(constraint.excess))
    return algebra.is_nonnegative(slack) if constraint.kind == "≤" else not algebra.normal(slack)


def _implies(strong: Constraint, weak: Constraint, algebra: Algebra) -> bool:
    alike = strong.kind == weak.kind == "≤" and weak.relation.shape in ((), strong.relation.shape)
    if not alike or not weak.relation.variables <= strong.relation.variables:
        return False
    first, second = (algebra.by_core(algebra.normal(c.excess)) for c in (strong, weak))
    core = next((core for core in second if core in first and algebra.variables([core])), None)
    ratio = None if core is None else algebra.ratio(second[core], first[core])
    scale = algebra.scalar(ratio) if ratio and algebra.nonnegative(ratio) else None
    return scale is not None and algebra.is_nonnegative(tidied(sub(mul(scale, strong.excess), weak.excess)))
