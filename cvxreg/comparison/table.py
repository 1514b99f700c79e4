"""What every comparison has: a row for each solve, its conditions, and a verdict on them all."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from functools import cached_property
from html import escape
from typing import Any, ClassVar

import pandas as pd

from cvxreg.comparison.planning import SKIPPED
from cvxreg.comparison.timing import TimedSolve, seconds
from cvxreg.saving import Reportable
from cvxreg.solvers.backends import BACKENDS


def _settings(trial: TimedSolve) -> str:
    used = trial.outcome.run.settings
    if backend := BACKENDS.get(trial.settings.solver):
        used = backend.changed(used)
    return ", ".join(
        f"{name}={value:.3g}" if isinstance(value, float) else f"{name}={value}"
        for name, value in used.items()
    )


class Compared(Reportable, ABC):
    """What a comparison of solvers found.

    Attributes
    ----------
    ok : bool
        Every solve that ran passed its check.
    verdict : str
        The same in a few sentences.
    table : pandas.DataFrame
        A row for each solve: the solver's claim, our verdict, the bounds, the times and the settings.
    conditions : pandas.DataFrame
        A row for each KKT condition of each answer.
    coefficients, quality : pandas.DataFrame
        For estimators: each one's best answer, and how it fits the rows.
    best : dict
        For problems: each one's most accurate accepted answer, with its `values` and `certificate`.
    """

    subject: ClassVar[str]  # the column that says what was solved
    verdicts: ClassVar[dict[str, str]] = {"certified": "certified"}  # these columns, as they are printed

    title: str
    trials: list[TimedSolve]

    @abstractmethod
    def _keys(self, trial: TimedSolve) -> dict[str, Any]:
        """What tells a row from the others of its subject, but for tol."""

    @abstractmethod
    def _measures(self, trial: TimedSolve) -> dict[str, Any]:
        """The columns that only this kind of comparison has."""

    @abstractmethod
    def _standing(self, passed: pd.DataFrame) -> str:
        """What can be said of all these answers: "proven optimal", or less."""

    def _named(self, trial: TimedSolve) -> dict[str, Any]:
        return {self.subject: trial.label, **self._keys(trial), "tol": trial.settings.tol}

    def _row(self, trial: TimedSolve) -> dict[str, Any]:
        outcome = trial.outcome
        return {
            **self._named(trial),
            **outcome.summary(),
            "worst_condition": outcome.certificate.worst.name if outcome.certificate else "",
            "attempts": outcome.attempts,
            "seconds": seconds(outcome) if trial.times else math.nan,
            "spread": trial.spread,
            "runs": len(trial.times),
            "compile_time": outcome.run.compile_time,
            "solve_time": outcome.run.solve_time,
            "certify_time": outcome.certify_time,
            **self._measures(trial),
            "settings": _settings(trial),
            "note": "" if outcome.ok else outcome.verdict,
        }

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row for each solve."""
        return pd.DataFrame(map(self._row, self.trials)).astype({"iterations": "Int64"})

    @cached_property
    def conditions(self) -> pd.DataFrame:
        """A row for each KKT condition of each answer."""
        return pd.DataFrame(
            self._named(trial) | row
            for trial in self.trials
            if trial.outcome.certificate
            for row in trial.outcome.certificate.to_dict()["conditions"]
        )

    @property
    def ran(self) -> pd.DataFrame:
        """The rows that were not skipped."""
        return self.table[self.table.status != SKIPPED]

    @property
    def judged(self) -> pd.DataFrame:
        """The rows that should have an optimum to show."""
        return self.ran

    @cached_property
    def keys(self) -> list[str]:
        """The columns that tell the rows of one subject apart."""
        keys = [key for key in ("solver", "form") if key in self.table]
        return [*keys, "tol"] if self.table.groupby(self.subject).tol.nunique().max() > 1 else keys

    def names(self, rows: pd.DataFrame) -> list[str]:
        """Each row as a reader would call it."""
        return [
            ", ".join(f"tol {value:g}" if key == "tol" else value for key, value in row.items())
            for row in rows[self.keys].to_dict("records")
        ]

    def notes(self, rows: pd.DataFrame) -> list[str]:
        """Why each of these rows failed or was skipped."""
        return [
            f"{name} (skipped): {note}" if status == SKIPPED else f"{name}: {note}"
            for name, status, note in zip(self.names(rows), rows.status, rows.note, strict=True)
            if note
        ]

    @property
    def ok(self) -> bool:
        """Every solve that ran passed its check, and every subject has one."""
        ran = self.ran
        return bool(ran.certified.all()) and ran[self.subject].nunique() == self.table[self.subject].nunique()

    @property
    def verdict(self) -> str:
        ran, judged = self.ran, self.judged
        if ran.empty:
            return "No solver could run."
        passed, failed = judged[judged.certified], judged[~judged.certified]
        sentences = []
        if len(passed) and failed.empty:
            answers = "The answer is" if len(passed) == 1 else f"All {len(passed)} answers are"
            sentences.append(f"{answers} {self._standing(passed)}.")
        elif len(failed):
            share, names = f"{len(passed)} of {len(judged)}", ", ".join(failed.solver.unique())
            sentences.append(f"{share} answers are {self._standing(passed)}; {names} fell short.")
            if claimed := int((failed.status == "optimal").sum()):
                sentences.append(f"In {claimed} of those the solver said “optimal”.")
        sentences += self._findings(passed, failed)
        if skipped := len(self.table) - len(ran):
            sentences.append(f"{skipped} {'solve was' if skipped == 1 else 'solves were'} skipped.")
        if unsolved := sorted(set(self.table[self.subject]) - set(ran[self.subject])):
            sentences.append(f"No solver could run on {', '.join(unsolved)}.")
        return " ".join(sentences)

    @abstractmethod
    def _findings(self, passed: pd.DataFrame, failed: pd.DataFrame) -> list[str]:
        """Further sentences of the verdict."""

    def to_dict(self) -> dict[str, Any]:
        tables = {name: getattr(self, name).to_dict("records") for name in ("table", "conditions")}
        return {"ok": self.ok, "verdict": self.verdict, **tables}

    def _brief(self) -> pd.DataFrame:
        measures = ["status", *self.verdicts, "primal", "gap", "kkt_residual", "seconds", "spread"]
        return self.table[[self.subject, *self.keys, *measures]].rename(columns=self.verdicts)

    def __repr__(self) -> str:
        formats = {"tol": "{:g}", "primal": "{:.10g}", "gap": "{:.1e}", "kkt_residual": "{:.1e}"}
        formats |= {"seconds": "{:.4f}", "spread": "{:.4f}"}
        parts = []
        for label, rows in self._brief().groupby(self.subject, sort=False):
            text = rows.drop(columns=self.subject).to_string(
                index=False, na_rep="-", formatters={name: form.format for name, form in formats.items()}
            )
            parts.append("\n".join([str(label), text, *self.notes(self.table.loc[rows.index])]))
        return "\n\n".join([*parts, self.verdict])

    def _repr_html_(self) -> str:
        table = self._brief().to_html(index=False, na_rep="–", float_format="{:.4g}".format)
        return f"<p><strong>{escape(self.verdict)}</strong></p>{table}"
