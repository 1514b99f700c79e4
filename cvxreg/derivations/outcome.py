"""What a check concludes, told as a note to the derivation's author."""

from __future__ import annotations

import re
import textwrap
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np

from cvxreg.derivations.calling import Arguments
from cvxreg.derivations.exporting import Reproduction
from cvxreg.derivations.instances import Source
from cvxreg.derivations.trials import ENOUGH_JUDGED, Trial
from cvxreg.errors import InputError
from cvxreg.files import StrPath, check_destination, write_atomically
from cvxreg.saving import Reportable
from cvxreg.symbolic.programs import Program
from cvxreg.symbolic.terms import Term
from cvxreg.symbolic.textbook import Working
from cvxreg.symbolic.typesetting import plain_program
from cvxreg.text import jsonable

VerdictWord = Literal["holds", "refuted", "inconclusive"]
_SHOWN = 12  # entries of an array
DUAL = "The dual"  # the subject of a check of one


@dataclass(frozen=True)
class Finding:
    kind: str  # such as "lost constraint", "factor" or "convention"
    text: str


@dataclass(frozen=True, eq=False)
class Counterexample:
    arguments: Arguments
    results: dict[str, Any]  # the two sides that should have been equal
    solvers: tuple[str, ...] = ()

    @classmethod
    def at(cls, trial: Trial, source: Source, results: dict[str, Any]) -> Counterexample:
        arguments = trial.instance.arguments
        if source.instances is None:  # X is generated even where only its kernel matrix is asked for
            arguments = {
                name: value for name, value in arguments.items() if name in (*source.names, *source.aliases)
            }
        return cls(arguments, {name: denoised(value) for name, value in results.items()}, trial.solvers)

    @property
    def rows(self) -> int:
        return max((len(value) for value in self.arguments.values() if np.ndim(value)), default=0)

    def __str__(self) -> str:
        lines = [f"{name} = {shown(value)}" for name, value in self.arguments.items()]
        lines += [f"{name}: {shown(value)}" for name, value in self.results.items()]
        return "\n".join(
            [*lines, *([f"(found by {' and '.join(self.solvers)} alike)"] if self.solvers else [])]
        )


class _Result(Reportable):
    report = "verification"
    verdict: VerdictWord

    @property
    def ok(self) -> bool:
        return self.verdict == "holds"

    def to_test(self) -> str:
        """The source of a pytest file that fails on the counterexample for as long as the mistake stands."""
        raise NotImplementedError

    def save_test(self, path: StrPath) -> Path:
        """Write `to_test` to a .py file."""
        source = self.to_test()
        return write_atomically(check_destination(path, self._inputs(), (".py",)), source.encode())

    def _inputs(self) -> list[StrPath]:
        return []


@dataclass(frozen=True, eq=False, repr=False)
class Outcome(_Result):
    """What a check of a derivation concludes. Print it for the whole account.

    Attributes
    ----------
    verdict : {"holds", "refuted", "inconclusive"}
        "holds" means on every instance that could be judged, unless it is `proven` too.
    ok : bool
        Whether it holds.
    proven : bool
        The dual is the Lagrange dual for all data and sizes. Relations are only checked.
    summary : str
        The reason for the verdict.
    findings : tuple
        The causes of a refutation, each with a `kind` and a `text`.
    counterexample : object or None
        Its `arguments` and `results`.
    names : dict
        What each argument was taken to be.
    notes : tuple of str
        Such as names that were matched, or instances that were skipped.
    """

    subject: str
    verdict: VerdictWord
    summary: str
    findings: tuple[Finding, ...] = ()
    notes: tuple[str, ...] = ()
    trials: tuple[Trial, ...] = ()
    counterexample: Counterexample | None = None
    sides: tuple[str, str] = ("expected", "found")
    listing: str = ""  # the user's own lines
    # What was checked, by title: in symbols, or as source where it has no formula.
    formulas: Callable[[], Mapping[str, Program | Term | str]] = dict
    recipe: Reproduction | None = None
    proven: bool = False  # of a dual alone: relations are only checked
    names: Mapping[str, str] = field(default_factory=dict)  # what each argument was taken to be
    corrected: Program | None = None  # the right dual, in the user's variables
    working: Working | None = None  # how our own dual follows from the primal

    @property
    def heading(self) -> str:
        return "Proven" if self.ok and self.proven else self.verdict.capitalize()

    @property
    def instances(self) -> int:
        """How many instances gave a clear answer."""
        return sum(trial.status in ("agrees", "fails") for trial in self.trials)

    def to_test(self) -> str:
        if not (self.counterexample and self.recipe):
            raise InputError(f"There is no counterexample to export: the verdict is {self.verdict!r}.")
        return self.recipe.test(self.counterexample.arguments, self.summary)

    def _inputs(self) -> list[StrPath]:
        return self.recipe.files() if self.recipe else []

    def evidence(self) -> list[dict[str, Any]]:
        """A row for each instance tried."""
        return [
            {
                "instance": number,
                "data": trial.instance.family,
                "parameters": trial.instance.scalars,
                "compared": trial.claim,
                "expected": _listed(trial.expected),
                "found": _listed(trial.found),
                "error": _listed(trial.error),
                "result": trial.status,
            }
            for number, trial in enumerate(self.trials, 1)
        ]

    def to_dict(self) -> dict[str, Any]:
        example = self.counterexample
        return {
            "subject": self.subject,
            "verdict": self.verdict,
            "proven": self.proven,
            "summary": self.summary,
            "names": dict(self.names),
            "corrected": self.corrected and plain_program(self.corrected),
            "instances": self.instances,
            "findings": [vars(finding) for finding in self.findings],
            "notes": list(self.notes),
            "counterexample": example
            and {
                "arguments": {name: _listed(value) for name, value in example.arguments.items()},
                "results": {name: _listed(value) for name, value in example.results.items()},
                "solvers": list(example.solvers),
            },
            "evidence": self.evidence(),
        }

    def __repr__(self) -> str:
        parts = [_filled(f"{self.heading}: {self.summary}")]
        parts += [textwrap.indent(self.listing, "  ")] if self.listing and not self.ok else []
        parts += [_filled(finding.text, "- ") for finding in self.findings]
        if self.corrected:
            parts.append("The corrected dual:\n" + textwrap.indent(plain_program(self.corrected), "  "))
        if self.counterexample:
            parts.append("Counterexample:\n" + textwrap.indent(str(self.counterexample), "  "))
        parts += [_filled(f"Note: {note}") for note in self.notes]
        return "\n".join([*parts, *([_filled(taken_to_be(self.names))] if self.names else [])])


@dataclass(frozen=True, eq=False, repr=False)
class FileOutcome(_Result):
    """Every check of one derivation file.

    Attributes
    ----------
    outcomes : dict
        Each `Outcome`, by its title.
    verdict : {"holds", "refuted", "inconclusive"}
        The worst of theirs.
    ok : bool
        Whether they all hold.
    proven : bool
        The file has a dual, and each that it has is proven.
    """

    path: Path
    description: str
    outcomes: dict[str, Outcome] = field(default_factory=dict)

    @property
    def worst(self) -> Outcome:
        return min(
            self.outcomes.values(), key=lambda one: ("refuted", "inconclusive", "holds").index(one.verdict)
        )

    @property
    def verdict(self) -> VerdictWord:  # type: ignore[override]
        return self.worst.verdict

    @property
    def proven(self) -> bool:
        """Whether the file has a dual, and each that it has is proven."""
        duals = [outcome for outcome in self.outcomes.values() if outcome.subject == DUAL]
        return bool(duals) and all(outcome.proven for outcome in duals)

    @property
    def counterexample(self) -> Counterexample | None:
        return self.worst.counterexample

    def to_test(self) -> str:
        return self.worst.to_test()

    def _inputs(self) -> list[StrPath]:
        return [self.path]

    def to_dict(self) -> dict[str, Any]:
        checks = [{"title": title, **outcome.to_dict()} for title, outcome in self.outcomes.items()]
        return {"file": str(self.path), "verdict": self.verdict, "proven": self.proven, "checks": checks}

    def __repr__(self) -> str:
        if len(self.outcomes) == 1:
            return repr(self.worst)
        return "\n\n".join(f"[{title}]\n{outcome!r}" for title, outcome in self.outcomes.items())


def unrefuted(subject: str, claim: str, trials: Sequence[Trial]) -> Outcome:
    """The outcome of trials of which none failed. `claim` is a clause: "the two optima agree"."""
    agreed = [trial for trial in trials if trial.status == "agrees"]
    suspects = [trial for trial in trials if trial.status == "suspect"]
    reasons = Counter(trial.remark for trial in trials if trial.status == "skipped")
    notes = tuple(
        f"Skipped {count} of {len(trials)} instances: {reason}." for reason, count in reasons.items()
    )
    outcome = Outcome(subject, "inconclusive", "", notes=notes, trials=tuple(trials))
    if suspects:
        worst = max(suspects, key=lambda trial: trial.error)
        summary = (
            f"on {len(suspects)} of {len(trials)} instances the two sides differ, by up to "
            f"{worst.error:.1e} of their size, but "
            f"{worst.remark or 'that is too little to call a mistake'}. Look for a rounded "
            "constant, a jitter added to a matrix, or badly scaled data."
        )
    elif len(agreed) < min(max(len(trials), 1) / 3, ENOUGH_JUDGED):
        summary = f"only {len(agreed)} of {len(trials)} instances could be judged, which is too few."
    elif 4 * sum(trial.telling for trial in agreed) < len(agreed):
        summary = (
            "both sides are too near zero on most instances for their agreement to mean anything. "
            "Give instances whose values are of ordinary size."
        )
    else:
        instances = "instance" if len(agreed) == 1 else "instances"
        summary = f"on {len(agreed)} {instances}, {claim}. This is evidence, not proof."
        return replace(outcome, verdict="holds", summary=summary)
    return replace(outcome, summary=summary)


def taken_to_be(names: Mapping[str, str]) -> str:
    alike: dict[str, list[str]] = {}
    for name, meaning in names.items():
        alike.setdefault(meaning, []).append(name)
    return "Names: " + "; ".join(f"{', '.join(group)}: {meaning}" for meaning, group in alike.items()) + "."


def shown(value: Any) -> str:
    """Numbers to six figures."""
    array = np.asarray(value)
    if array.dtype.kind not in "fi":
        return str(value)
    if array.ndim:
        entries = [shown(entry) for entry in array[:_SHOWN]]
        if len(array) > _SHOWN:
            entries.append("…")
        return "[" + (",\n     " if array.ndim > 1 and array.size > 9 else ", ").join(entries) + "]"
    return f"{float(array):.6g}"


def denoised(value: Any) -> Any:
    return np.round(value, 7) + 0.0


def _listed(value: Any) -> Any:
    """An infinite optimum is a finding, so it must not pass for a missing one."""
    return jsonable(value, spell_infinity=True)


def _filled(text: str, bullet: str = "") -> str:
    """Wrapped, but never inside a formula: a line may break only before a word."""
    glued = re.sub(r" (?![A-Za-z]{2})", "\0", text)
    lines = textwrap.fill(
        glued,
        100,
        initial_indent=bullet,
        subsequent_indent="  ",
        break_on_hyphens=False,
        break_long_words=False,
    )
    return lines.replace("\0", " ")
