"""`verify`: is this the dual of that primal?"""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

from cvxreg.derivations.calling import Function, UserCodeError, defaulted, required, signature
from cvxreg.derivations.duals import matching
from cvxreg.derivations.duals.claims import Builder, Claim, NotConvexError
from cvxreg.derivations.duals.verdicts import SUBJECT, refuted, unless_rescaled, upheld
from cvxreg.derivations.exporting import Recipe
from cvxreg.derivations.instances import KERNELS, Instance, Instances, Source, arguments_of
from cvxreg.derivations.outcome import Outcome
from cvxreg.derivations.statements import build
from cvxreg.derivations.symbols.notation import plain
from cvxreg.derivations.symbols.reading import Formulas, Reader
from cvxreg.derivations.trials import search
from cvxreg.errors import InputError, unknown
from cvxreg.models import MODELS


def verify(
    primal: Function | str,
    dual: Function | None = None,
    relations: Mapping[str, Function] | None = None,
    parameters: Mapping[str, Any] | None = None,
    *,
    instances: Instances = None,
    seed: int = 0,
    shrink: bool = True,
) -> Outcome:
    """Test a claimed dual, and claimed relations between variables, on many seeded instances.

    `primal` and `dual` state problems in CVXPY, from arguments filled by name. `primal` may instead name one
    of our models, whose relations then apply to dual variables of the same names. A relation gives a variable
    from the data and the other variables and multipliers. `parameters` gives open ranges for scalars that are
    not simply positive. `instances` replaces the generated data: a function from a random generator to the
    arguments, or a list of them. Without a `dual`, only the relations are tested.
    """
    if not isinstance(relations or {}, Mapping):
        raise InputError("relations must be a dict from a variable's name to a function that gives it.")
    recipe = Recipe(
        "verify", {"primal": primal, "dual": dual, "relations": relations, "parameters": parameters}
    )
    relations, parameters = dict(relations or {}), dict(parameters or {})
    ours: Mapping[str, Function] = {}
    if isinstance(primal, str):
        derivation = model_derivation(primal)
        primal, dual = derivation.primal, dual or derivation.dual
        parameters = {**derivation.parameters, **parameters}
        # A relation of the user's own for one of our variables means that their conventions are not ours.
        ours = {} if {*relations} & {*derivation.relations} else derivation.relations
    if dual is None and not relations:
        raise InputError("There is nothing to verify: give a dual, or relations, or both.")
    functions = {"primal": primal, **({"dual": dual} if dual else {})}
    source, guesses = paired_source(primal, dual, parameters, instances, list(relations.values()))
    builders = {side: builder(function) for side, function in functions.items()}
    readers = cache(lambda: {side: Reader.of(function, source) for side, function in functions.items()})
    borrowed = _applicable(ours, builders["primal"], builders["dual"], source) if ours else {}
    claim = Claim(builders["primal"], builders.get("dual"), {**borrowed, **relations})

    def formulas() -> dict[str, Formulas]:
        return {side: reader.formulas() for side, reader in readers().items()}

    try:
        trials = search(claim.judge, source, seed)
    except NotConvexError as error:
        side = next(side for side in builders if builders[side] is error.builder)
        return replace(not_convex(SUBJECT, side, functions[side], error.instance, source), formulas=formulas)
    if any(trial.status == "fails" for trial in trials):
        outcome = refuted(claim, trials, source, readers(), seed, shrink)
        outcome = unless_rescaled(outcome, borrowed)
    else:
        outcome = upheld(claim, trials, unmatched=len(borrowed) < len(ours))
    outcome = unless_guessed(outcome, source, guesses, "dual")
    return replace(outcome, subject=SUBJECT if dual else "The relations", formulas=formulas, recipe=recipe)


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


def builder(function: Function) -> Builder:
    return cache(lambda instance: build(function, instance.arguments))


def paired_source(
    primal: Function,
    other: Function | None,
    parameters: Mapping[str, Any],
    instances: Instances,
    more: Sequence[Function] = (),
    supplied: Collection[str] = (),
) -> tuple[Source, list[str]]:
    """The arguments of two statements, and those of the second that have no clear partner in the first."""
    other = other or primal
    names = (
        arguments_of(primal, other, also=parameters)
        if other is not primal
        else arguments_of(primal, also=parameters)
    )
    first, second = (
        [name for name in signature(one) if name in names and name not in supplied] for one in (primal, other)
    )
    aliases: dict[str, str] = {}
    guesses: list[str] = []
    if instances is None:
        optional = [
            [name for name in defaulted(one) if name not in (*names, *supplied)] for one in (primal, other)
        ]
        aliases, guesses = matching.aliases(first, second, *optional)
    names = (*first, *second, *aliases.values())
    data = [name for function in more for name in required(function) if name in ("X", "y", "K")]
    # A statement in X has a linear kernel, whatever the other calls it.
    free = "K" in first and "K" in second and "X" not in first
    source = Source(
        tuple(dict.fromkeys(name for name in (*names, *data) if name not in aliases)),
        {aliases.get(name, name): allowed for name, allowed in parameters.items()},
        instances=instances,
        kernels=tuple(KERNELS) if free else ("linear",),
        aliases=aliases,
    )
    return source, guesses


def not_convex(subject: str, side: str, function: Function, instance: Instance, source: Source) -> Outcome:
    reader = Reader.of(function, source)
    if reader.statement.nonconvex() is None:  # it depends on the data
        reader = Reader.of(function, replace(source, instances=[instance.arguments]))
    part = reader.statement.nonconvex()
    kind = (
        "variable"
        if type(part).__name__ == "Variable"
        else "term"
        if hasattr(part, "curvature")
        else "constraint"
    )
    advice = {
        "variable": "is an integer",
        "term": f"is not {'convex' if reader.statement.sense > 0 else 'concave'} by its rules. Check "
        "the term's sign, and write a product of variables with cp.sum_squares or cp.quad_form",
        "constraint": "does not define a convex set by its rules. Check the constraint's direction",
    }[kind]
    culprit = plain(reader.read(part))
    summary = f"CVXPY cannot see that the {side} is a convex problem: the {kind} {culprit} {advice}."
    return Outcome(subject, "inconclusive", summary)


def _applicable(
    ours: Mapping[str, Function], primal: Builder, dual: Builder, source: Source
) -> dict[str, Function]:
    """Those of our relations whose inputs the user's dual has, under the same names."""
    for instance in source.draw(0, 7):
        try:
            variables = dual(instance).variables
        except UserCodeError as error:
            if error.singular:
                continue
            raise
        sizes = {name: constraint.size for name, constraint in primal(instance).constraints.items()}
        names = {*instance.arguments, *(name for name, v in variables.items() if v.size == sizes.get(name))}
        return {name: function for name, function in ours.items() if {*required(function)} <= names}
    return {}
