"""From the Lagrange dual to the one that a textbook prints, with the relations that recover the primal."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, replace

from cvxreg.symbolic import rewriting, terms
from cvxreg.symbolic.forms import domain, fingerprint
from cvxreg.symbolic.lagrange import Lagrangian
from cvxreg.symbolic.linear import tidied
from cvxreg.symbolic.normal import Algebra
from cvxreg.symbolic.programs import Program
from cvxreg.symbolic.terms import ZERO, Term

_PIECEWISE_LINEAR = ("abs", "pos", "maximum", "max")


@dataclass(frozen=True, eq=False)
class Working:
    lagrangian: Lagrangian
    dual: Program
    eliminated: dict[Term, Term]  # each multiplier that the dual does without, and its value
    relations: dict[str, Term]  # for the primal's variables, in the dual's
    # The variables that are, with this sign, multipliers of the dual's constraints.
    multipliers: dict[str, int]

    @property
    def strong_duality(self) -> str:
        """A condition under which the two optimal values are equal."""
        primal = self.lagrangian.primal
        parts = [part for c in primal.constraints for part in c.relation.walk() if part.variables]
        polyhedral = all(c.kind != "⪯" for c in primal.constraints) and all(map(_is_polyhedral, parts))
        if not polyhedral or domain(primal):
            condition = (
                "Strong duality holds under Slater's condition: some point inside the objective's domain "
                "meets the affine constraints, and the others strictly."
            )
        elif primal.constraints:
            condition = (
                "Strong duality holds whenever the primal is feasible, as its constraints are polyhedral."
            )
        else:
            condition = "Strong duality always holds, as the primal has no constraints."
        return condition


def _is_polyhedral(term: Term) -> bool:
    if term.op == "norm":
        return term.args[1] in (terms.ONE, terms.INFINITY)
    return term.op in (*terms.LINEAR, *_PIECEWISE_LINEAR, "variable", "relation")


def derived(primal: Program, algebra: Algebra, reserved: Collection[str] = ()) -> Working:
    # x ≥ 0 beside the entropy of x needs no multiplier: the conjugate has it already.
    implied = {fingerprint(c, algebra) for c in domain(Program(primal.sense, primal.objective))}
    needed = tuple(c for c in primal.constraints if not implied or fingerprint(c, algebra) not in implied)
    lagrangian = Lagrangian(replace(primal, constraints=needed), algebra, reserved)
    dual = rewriting.pruned(lagrangian.dual(), algebra)
    eliminated: dict[Term, Term] = {}
    while step := _next_elimination(dual, lagrangian):
        x, value, dual = step
        eliminated = {old: tidied(terms.substituted(v, {x: value})) for old, v in eliminated.items()}
        eliminated[x] = value
    relations = {x: tidied(terms.substituted(v, eliminated)) for x, v in lagrangian.recovered().items()}
    relations = {x: value for x, value in relations.items() if value.variables <= {*dual.variables}}
    dual, multipliers = _named(dual, lagrangian, eliminated)
    return Working(lagrangian, dual, eliminated, relations, multipliers)


def _next_elimination(dual: Program, lagrangian: Lagrangian) -> tuple[Term, Term, Program] | None:
    """A multiplier that is only a slack, or that belongs to none of the author's constraints."""
    algebra, variables = lagrangian.algebra, dual.variables
    if len(variables) <= 1:
        return None
    added = [variables[name] for name in reversed(lagrangian.auxiliary) if name in variables]
    slacks = [x for x in reversed(variables.values()) if _is_slack(dual, x, lagrangian)]
    unnamed = [x for constraint, x in lagrangian.constraints if not constraint.name and x.data in variables]
    for x in [*slacks, *added]:
        if found := rewriting.solved(dual, x, algebra):
            return x, found[0], rewriting.pruned(rewriting.replaced(dual, {x: found[0]}, [found[1]]), algebra)
    for x in [*added, *unnamed]:
        moved = rewriting.at_bound(dual, x, algebra)
        if moved and all(part.op != "maximum" for part in moved[0].walk()):
            return x, moved[0], rewriting.pruned(rewriting.replaced(dual, {x: moved[0]}, moved[1]), algebra)
    return None


def _is_slack(dual: Program, x: Term, lagrangian: Lagrangian) -> bool:
    kinds = sorted(c.kind for c in dual.constraints if x.data in c.relation.variables)
    signed = any(x.data in sign.relation.variables for sign in lagrangian.signs)
    return signed and x.data not in dual.objective.variables and kinds in (["=", "≤"], ["=", "⪯"])


def _named(
    dual: Program, lagrangian: Lagrangian, eliminated: dict[Term, Term]
) -> tuple[Program, dict[str, int]]:
    """A constraint on a primal variable's coefficient has that variable for its multiplier."""
    algebra, constraints, signs = lagrangian.algebra, list(dual.constraints), {}
    for step in lagrangian.steps:
        own = [position for position, c in enumerate(constraints) if c.origin == step.name]
        if step.curved != ZERO or step.name not in lagrangian.primal.variables or len(own) != 1:
            continue
        if step.name in lagrangian.settled:
            continue
        constraint = constraints[own[0]]
        # The multiplier of x ≥ 0 is left out of the coefficient of x, which then has a sign.
        bound = {m: ZERO for c, m in lagrangian.constraints if c.excess == terms.neg(step.variable)}
        slope = terms.substituted(terms.substituted(step.slope, bound), eliminated)
        for sign in (1, -1) if constraint.kind == "=" else (1,):
            same = constraint.relation.shape == step.variable.shape and step.variable.op == "variable"
            if same and algebra.equal(constraint.excess, terms.mul(terms.number(-sign), slope)):
                constraints[own[0]], signs[step.name] = replace(constraint, name=step.name), sign
    return replace(dual, constraints=tuple(constraints)), signs
