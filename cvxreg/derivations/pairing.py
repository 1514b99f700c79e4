"""From what a user passes to a check of statements, to the setting in which it runs."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import cvxpy as cp

from cvxreg.derivations.aliases import aliases
from cvxreg.derivations.calling import Function, build, defaulted, required, signature
from cvxreg.derivations.duals.claims import Builder
from cvxreg.derivations.instances import DATA, Instance, Instances, Source, arguments_of
from cvxreg.derivations.outcome import Outcome
from cvxreg.derivations.reading import as_function
from cvxreg.derivations.setting import Setting
from cvxreg.errors import InputError, unknown
from cvxreg.general.outline import outline
from cvxreg.models import MODELS
from cvxreg.symbolic.linear import summands
from cvxreg.symbolic.notation import plain
from cvxreg.symbolic.programs import Program
from cvxreg.symbolic.terms import ZERO


def unless_guessed(outcome: Outcome, source: Source, guesses: list[str], side: str) -> Outcome:
    """A refutation cannot rest on our guess at which parameter is which."""
    notes = [
        f"Your {alias} was given the value of the primal's {name}." for alias, name in source.aliases.items()
    ]
    if guesses and outcome.verdict == "refuted":
        summary = (
            f"the {side} takes {', '.join(guesses)}, which the primal does not, so the two may not be "
            f"about the same problem. Give each parameter one name in both. As they stand, {outcome.summary}"
        )
        outcome = replace(outcome, verdict="inconclusive", summary=summary, counterexample=None)
    return replace(outcome, notes=(*outcome.notes, *notes))


def model_derivation(name: str) -> Any:
    if (key := name.lower().replace("_", "-")) not in MODELS:
        raise unknown("model", name, MODELS)
    return MODELS[key].derivation


def checked_parameters(parameters: Any) -> dict[str, Any]:
    if not isinstance(parameters or {}, Mapping):
        raise InputError(
            "parameters must be a dict from an argument's name to its set, such as {'nu': (0, 1)}."
        )
    return dict(parameters or {})


def builder(function: Function) -> Builder:
    return cache(lambda instance: build(function, instance.arguments))


def paired_source(
    primal: Function,
    other: Function | None,
    parameters: Mapping[str, Any],
    shapes: Mapping[str, Any] | None,
    instances: Instances,
    more: Sequence[Function] = (),
    supplied: Collection[str] = (),
) -> tuple[Source, list[str]]:
    """The arguments of two statements, and those of the second that have no clear partner in the first."""
    other, shapes = other or primal, {} if shapes is None else shapes
    if not isinstance(shapes, Mapping):
        raise InputError("shapes must be a dict from an argument's name to its shape, such as {'s': 'n'}.")
    names = arguments_of(*dict.fromkeys([primal, other]), also=[*parameters, *shapes])
    first, second = (
        [name for name in signature(one) if name in names and name not in supplied] for one in (primal, other)
    )
    twins: dict[str, str] = {}
    guesses: list[str] = []
    if instances is None and other is not primal:
        optional = [
            [name for name in defaulted(one) if name not in (*names, *supplied)] for one in (primal, other)
        ]
        twins, guesses = aliases(first, second, *optional)
    data = [name for function in more for name in required(function) if name in DATA]
    names = tuple(dict.fromkeys(n for n in (*first, *second, *twins.values(), *data) if n not in twins))
    parameters, shapes = (
        {twins.get(k, k): value for k, value in given.items()} for given in (parameters, shapes)
    )
    for name in (name for name in shapes if name not in names):
        raise unknown("argument in shapes", name, names)
    source = Source(names, parameters, shapes, instances, twins)
    return source, guesses


def not_convex(side: str, instance: Instance, statement_of: Builder, setting: Setting) -> str:
    """Which part of a statement is at fault, and what to do about it."""
    statement = statement_of(instance)
    part = statement.nonconvex()
    if isinstance(part, cp.Variable):
        fault = f"the variable {outline(statement, part)} is an integer"
    elif isinstance(part, cp.Constraint):
        fault = (
            f"the constraint {_culprit(side, instance, setting) or outline(statement, part)} does not define "
            "a convex set by its rules. Check the constraint's direction"
        )
    else:
        fault = (
            f"the term {_culprit(side, instance, setting) or outline(statement, part)} is not "
            f"{'convex' if statement.sense > 0 else 'concave'} by its rules. Check the term's sign, and "
            "write a product of variables with cp.sum_squares or cp.quad_form"
        )
    return f"CVXPY cannot see that the {side} is a convex problem: {fault}."


def _culprit(side: str, instance: Instance, setting: Setting) -> str | None:
    """The first part that is not convex by itself, in symbols."""
    if not (program := setting.programs.get(side)):
        return None
    parts = {term: Program(program.sense, term) for term in summands(program.objective)}
    parts |= {c.relation: Program(1, ZERO, (c,)) for c in program.constraints}
    for formula, part in parts.items():
        if build(as_function(part, setting.shapes), instance.arguments).nonconvex() is not None:
            return plain(formula)
    return None
