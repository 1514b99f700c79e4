"""What the checks of single steps share: comparing two arrays, and concluding from the trials."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from cvxreg.derivations import factors, meanings
from cvxreg.derivations.calling import Function
from cvxreg.derivations.declarations import in_words
from cvxreg.derivations.exporting import Reproduction
from cvxreg.derivations.instances import Instance, Instances, Source, arguments_of
from cvxreg.derivations.outcome import Counterexample, Finding, Outcome, unrefuted
from cvxreg.derivations.reading import checked_formula, listing
from cvxreg.derivations.setting import defaults
from cvxreg.derivations.shrinking import shrink
from cvxreg.derivations.solving import largest
from cvxreg.derivations.trials import Tester, Trial, graded, search
from cvxreg.symbolic.terms import Term

_AGREES, _FAILS = 1e-7, 1e-5

# From the failures, a summary and the causes.
Explain = Callable[[list[Trial]], tuple[str, Iterable[Finding]]]


def step_source(
    functions: Sequence[Function],
    shapes: Mapping[str, Any] | None,
    parameters: Mapping[str, Any] | None,
    instances: Instances,
) -> Source:
    shapes, parameters = shapes or {}, parameters or {}
    names = arguments_of(*functions, also={*shapes, *parameters})
    return Source(names, parameters, shapes, instances)


def described(outcome: Outcome, source: Source, lines: Mapping[str, Function]) -> Outcome:
    """The outcome with its step, whose `lines` have titles, and with what each name was taken to be."""
    first = next(source.draw(0, 1), None)
    arguments = first.arguments if first else {}
    if source.instances is None:
        shapes = {name: source.shape(name) for name in source.names}
        names = {name: in_words(shape, source.allowed(name)) for name, shape in shapes.items()}
    else:
        shapes = {
            name: np.shape(value)
            for name, value in arguments.items()
            if isinstance(value, float | np.ndarray)
        }
        names = dict.fromkeys(arguments, "as in your instances")

    def formulas() -> dict[str, Term | str]:
        return {
            title: checked_formula(line, shapes, arguments) or listing(line) for title, line in lines.items()
        }

    return replace(outcome, formulas=formulas, names=names | defaults(lines.values(), names))


def compared(
    instance: Instance, claim: str, expected: np.ndarray, found: np.ndarray, noise: float = 0.0
) -> Trial:
    """Two results of arithmetic. A difference within `noise`, the error of computing them, agrees."""
    trial = Trial(instance, "skipped", claim, expected, found, remark="a formula is not finite there")
    if not (np.isfinite(expected).all() and np.isfinite(found).all()):
        return trial
    if (
        expected.squeeze().shape != found.squeeze().shape
        and (found.ndim or found)
        and (expected.ndim or expected)
    ):
        return replace(trial, status="fails", error=math.inf, remark="shape")
    if found.size == expected.size:
        found = found.reshape(expected.shape)
    size = max(largest(expected), largest(found), noise / _AGREES)
    error = largest(expected - found) / size if size else 0.0
    return replace(trial, status=graded(error, _AGREES, _FAILS), found=found, error=error, remark="")


def concluded(
    subject: str,
    claim: str,
    judge: Tester,
    source: Source,
    seed: int,
    explain: Explain,
    sides: tuple[str, str],
    recipe: Reproduction,
    more_meanings: Iterable[meanings.OtherMeaning] = (),
) -> Outcome:
    trials = search(judge, source, seed)
    failed = [trial for trial in trials if trial.status == "fails"]
    if not failed:
        return replace(unrefuted(subject, claim, trials), sides=sides)
    if summary := meanings.holding([*more_meanings, *meanings.narrower(source, failed)], judge, source, seed):
        return Outcome(subject, "inconclusive", summary, trials=tuple(trials), sides=sides)
    # "line 9" comes before "line 10".
    first = min((trial.claim for trial in failed), key=lambda text: (len(text), text))
    failures = [trial for trial in failed if trial.claim == first]
    summary, findings = explain(failures)
    trial = failures[0] if isinstance(source.instances, Sequence) else shrink(failures[0], judge, source)
    example = Counterexample.at(trial, source, dict(zip(sides, (trial.expected, trial.found), strict=True)))
    return Outcome(
        subject, "refuted", summary, tuple(findings), (), tuple(trials), example, sides, recipe=recipe
    )


def mismatch(failures: Sequence[Trial], found: str, expected: str) -> Finding | None:
    """A wrong shape, or one factor between the two sides."""
    first = failures[0]
    if first.remark == "shape":
        shapes = f"{np.shape(first.found)}, and {expected} has shape {np.shape(first.expected)}"
        return Finding("shape", f"{found} has shape {shapes}.")
    if not (factor := factors.between([(trial.instance, trial.expected, trial.found) for trial in failures])):
        return None
    if factor == factors.OPPOSITE:
        return Finding("sign", f"{found} has the opposite sign to {expected}.")
    cause = f" This is {factor.convention}." if factor.convention else ""
    return Finding("factor", f"{found} is always {expected} times a factor of {factor}.{cause}")
