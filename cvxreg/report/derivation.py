"""A handout that derives a dual, step by step."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from cvxreg.derivations.deriving import Derived
from cvxreg.report.document import Block, Document, Exports, Facts, Heading, Paragraph
from cvxreg.report.formulas import maths, shown_as_block
from cvxreg.symbolic import terms
from cvxreg.symbolic.lagrange import Step
from cvxreg.symbolic.linear import balanced, inner, summands, tidied
from cvxreg.symbolic.programs import Constraint
from cvxreg.symbolic.terms import ZERO, Term, relation
from cvxreg.symbolic.textbook import Working

Line = tuple[Term | None, Term]


def document(derived: Derived) -> Document:
    working = derived.working
    blocks: list[Block] = [
        Heading("The primal"),
        shown_as_block(derived.setting.programs["primal"]),
        Facts(derived.names),
    ]
    blocks += [*lagrangian(working, 1), *_substitution(working)]
    blocks += [Heading("The dual"), shown_as_block(derived.program), Paragraph(derived.assumptions)]
    blocks += _listed("The primal's solution follows from the dual's:", _unlabelled(derived.equations))
    if working.multipliers:
        blocks.append(
            Paragraph("A variable of the primal beside a constraint is, up to sign, its multiplier.")
        )
    blocks += _optimality(working)
    return Document("Deriving the dual", blocks, Exports(json=derived.to_dict(), article=True))


def lagrangian(working: Working, level: int) -> Iterator[Block]:
    """The Lagrangian, and stationarity in each variable."""
    whole = working.lagrangian
    yield Heading("The Lagrangian", level)
    if any(not constraint.name for constraint, _ in whole.constraints):
        added = ", and the argument of an atom a variable of its own" if whole.auxiliary else ""
        yield Paragraph(f"Give each constraint a multiplier{added}:")
        yield shown_as_block(whole.restated)
    if whole.primal.sense < 0:
        yield Paragraph("The primal is a maximisation, so its objective is negated.")
    yield maths(lambda page: page.equation("L", whole.formula))
    yield Heading("Stationarity", level)
    lines = [(step.variable, condition) for step in whole.steps for condition in _stationarity(step)]
    yield from _listed("For each variable, L has a minimum only where:", lines)


def _stationarity(step: Step) -> list[Term]:
    conditions = [balanced(c.excess, c.kind) for c in map(Constraint, step.conjugate.domain)]
    if step.conjugate.argument is not None:
        conditions.append(relation(step.variable, "=", tidied(step.conjugate.argument)))
    return conditions or [_subgradient(step)]


def _subgradient(step: Step) -> Term:
    return Term("relation", (tidied(terms.neg(step.slope)), Term("call", (step.curved,), "∂")), "∈")


def _substitution(working: Working) -> Iterator[Block]:
    yield Heading("Substitution")
    minima: list[Line] = []
    for step in (step for step in working.lagrangian.steps if step.curved != ZERO):
        least = Term("call", (terms.add(step.curved, inner(step.slope, step.variable)),), "min")
        minima.append((step.variable, relation(least, "=", tidied(terms.neg(step.conjugate.value)))))
    yield from _listed(
        "The terms in each variable then have these minima, and the linear ones vanish:", minima
    )
    yield Paragraph("With the terms that hold no variable of the primal, they give the dual function:")
    dual = working.lagrangian.dual()
    yield maths(lambda page: page.equation("g", tidied(terms.neg(dual.cost))))
    values = [relation(x, "=", value) for x, value in working.eliminated.items()]
    yield from _listed(
        "These multipliers follow from the others, and leave only their bounds:", _unlabelled(values)
    )


def _optimality(working: Working) -> Iterator[Block]:
    whole, restated = working.lagrangian, working.lagrangian.restated
    yield Heading("The KKT conditions")
    stationary: list[Line] = []
    for step in whole.steps:
        by_formula = step.curved == ZERO or step.conjugate.argument is not None
        stationary += [
            (step.variable, c) for c in (_stationarity(step) if by_formula else [_subgradient(step)])
        ]
    slack = []
    for constraint, (_, multiplier) in zip(restated.constraints, whole.constraints, strict=True):
        room = tidied(terms.add(*summands(terms.neg(constraint.excess))))
        if constraint.kind != "=":
            paired = inner(multiplier, room) if constraint.kind == "⪯" else terms.mul(multiplier, room)
            slack.append(relation(paired, "=", ZERO))
    yield from _listed("Stationarity:", stationary)
    yield from _listed("Primal feasibility:", _unlabelled([c.relation for c in restated.constraints]))
    yield from _listed("Dual feasibility:", _unlabelled([sign.relation for sign in whole.signs]))
    yield from _listed("Complementary slackness:", _unlabelled(slack))


def _unlabelled(formulas: Sequence[Term]) -> list[Line]:
    return [(None, formula) for formula in formulas]


def _listed(introduction: str, lines: Sequence[Line]) -> Iterator[Block]:
    if lines:
        yield Paragraph(introduction)
        yield maths(lambda page: page.labelled(lines))
