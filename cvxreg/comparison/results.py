"""What a comparison found: each solve, and how far the answers are from each other."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from html import escape
from typing import Any

import numpy as np
import pandas as pd

from cvxreg.data.dataset import Dataset
from cvxreg.data.preprocessing import Transform
from cvxreg.models.base import Model
from cvxreg.proof.answer import Answer
from cvxreg.saving import Reportable
from cvxreg.scores import scores
from cvxreg.solvers.attempts import Settings, Solve

SKIPPED = "skipped"
MEASURES = ("objective", "weights", "predictions")


@dataclass(frozen=True, eq=False)
class Entry:
    """One model's solves."""

    label: str
    model: Model
    settings: Settings
    data: Dataset
    transform: Transform
    solves: list[Solve]
    closed_form: Solve | None
    _fitted: dict[Solve, np.ndarray] = field(default_factory=dict)

    @cached_property
    def best(self) -> Solve | None:
        """The lowest upper bound, among the certified answers if there are any."""
        proofs = {solve: solve.answer.certificate for solve in self.solves if solve.answer}
        proofs = {solve: proof for solve, proof in proofs.items() if proof.ok} or proofs
        lowest = min((proof.primal for proof in proofs.values()), default=0.0)
        # The objective is flat at the optimum, so within its rounding the KKT residual tells more.
        tied = [solve for solve, proof in proofs.items() if not proof.primal > lowest + 1e-12 * proof.scale]
        return min(tied, key=lambda solve: proofs[solve].worst.residual, default=None)

    def fitted(self, solve: Solve) -> np.ndarray:
        assert solve.answer is not None
        if solve not in self._fitted:
            self._fitted[solve] = solve.answer.fitted(self.data.X, self.data.y)
        return self._fitted[solve]

    def distances(
        self, one: Solve | None, other: Solve | None, stated: bool = False
    ) -> tuple[float, float, float]:
        """Relative distances in objective, w and predictions. `stated`: the two problems' own objectives.

        Only what is unique is compared: b comes from one rule, and w stands for the multipliers.
        """
        if one is None or other is None or one.answer is None or other.answer is None:
            return math.nan, math.nan, math.nan
        first, second, data = one.answer, other.answer, self.data
        apart = (
            one.objective - other.objective
            if stated
            else first.certificate.primal - second.certificate.primal
        )
        unit = data.y_robust_spread or abs(data.y_mean) or 1.0
        f, g = self.fitted(one) - first.predictor.intercept, self.fitted(other) - second.predictor.intercept
        if first.predictor.coef is not None and second.predictor.coef is not None:
            u, v = first.predictor.coef, second.predictor.coef
            squares, least = ((u - v) @ (u - v), u @ u, v @ v), unit / (np.linalg.norm(data.spread) or 1)
        else:  # ‖w‖² = aᵀKa, and Ka is the fit without b
            a, c = _multipliers(first), _multipliers(second)
            squares, least = ((a - c) @ (f - g), a @ f, c @ g), unit
        lengths = np.sqrt(np.abs(squares))
        return (
            abs(apart) / (min(first.certificate.scale, second.certificate.scale) or 1),
            float(lengths[0] / max(lengths[1], lengths[2], 1e-3 * least)),  # the floor is for w = 0
            float(np.abs(self.fitted(one) - self.fitted(other)).max() / unit),
        )

    def rows(self) -> Iterator[dict[str, Any]]:
        for solve in self.solves:
            twin = next(
                (other for other in self.solves if other.solver == solve.solver and other is not solve), None
            )
            against = {
                "primal_dual": self.distances(solve, twin, stated=True),
                "best": self.distances(solve, self.best),
                "closed_form": self.distances(solve, self.closed_form),
            }
            yield {
                "model": self.label,
                "form": solve.form,
                "solver": solve.solver,
                **solve.summary(),
                "worst_condition": solve.answer.certificate.worst.name if solve.answer else "",
                "attempts": solve.attempts,
                "compile_time": solve.run.compile_time,
                "solve_time": solve.run.solve_time,
                "certify_time": solve.certify_time,
                "objective": solve.objective,
                **{
                    f"{name}_{measure}": found[k]
                    for name, found in against.items()
                    for k, measure in enumerate(MEASURES)
                },
                "settings": ", ".join(
                    f"{name}={value:.3g}" if isinstance(value, float) else f"{name}={value}"
                    for name, value in solve.run.settings.items()
                ),
                "note": "" if solve.ok else solve.verdict,
            }


def _multipliers(answer: Answer) -> np.ndarray:
    assert answer.multipliers is not None
    return answer.multipliers


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Reportable):
    report = "comparison"

    data: Dataset
    entries: list[Entry]
    title: str = "Solver comparison"

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row for each model, form and solver."""
        return pd.DataFrame([row for entry in self.entries for row in entry.rows()]).astype(
            {"iterations": "Int64"}
        )

    @cached_property
    def conditions(self) -> pd.DataFrame:
        """A row for each KKT condition of each answer."""
        return pd.DataFrame(
            {"model": entry.label, "form": solve.form, "solver": solve.solver, **row}
            for entry in self.entries
            for solve in entry.solves
            if solve.answer
            for row in solve.answer.certificate.to_dict()["conditions"]
        )

    @cached_property
    def coefficients(self) -> pd.DataFrame:
        """Each linear model's best answer, in the data's own units."""
        rows = [
            (entry.label, *term)
            for entry in self.entries
            if entry.best and (answer := entry.best.answer)
            for term in entry.transform.terms(
                answer.predictor.coef, answer.predictor.intercept, entry.data.feature_names
            )
        ]
        return pd.DataFrame(rows, columns=["model", "term", "coefficient"])

    @cached_property
    def quality(self) -> pd.DataFrame:
        """How each model's best answer fits the rows that it was fitted to."""
        data = self.data
        return pd.DataFrame(
            {"model": entry.label}
            | {
                name: float(value)
                for name, value in scores(data.y, entry.fitted(entry.best), data.weights).items()
            }
            for entry in self.entries
            if entry.best
        )

    @property
    def ok(self) -> bool:
        """Every solve that ran is certified, and every model has one."""
        ran = self.table[self.table.status != SKIPPED]
        return bool(ran.certified.all()) and ran.model.nunique() == len(self.entries)

    @property
    def verdict(self) -> str:
        ran = self.table[self.table.status != SKIPPED]
        failed, skipped = ran[~ran.certified], len(self.table) - len(ran)
        if ran.empty:
            return "No solver could run."
        if failed.empty:
            sentence = "The answer is" if len(ran) == 1 else f"All {len(ran)} answers are"
            sentence += f" proven optimal. The largest relative gap is {ran.gap.max():.1e}."
        else:
            names = ", ".join(dict.fromkeys(failed.solver))
            sentence = (
                f"{len(ran) - len(failed)} of {len(ran)} answers are proven optimal; {names} fell short."
            )
            if claimed := int((failed.status == "optimal").sum()):
                sentence += f" In {claimed} of those the solver said “optimal”."
        return sentence + f" {skipped} {'solve was' if skipped == 1 else 'solves were'} skipped." * bool(
            skipped
        )

    def to_dict(self) -> dict[str, Any]:
        tables = ("table", "conditions", "coefficients", "quality")
        return {
            "ok": self.ok,
            "verdict": self.verdict,
            "rows": self.data.shape[0],
            "notes": list(self.data.notes),
            **{name: getattr(self, name).to_dict("records") for name in tables},
        }

    def _brief(self) -> pd.DataFrame:
        brief = self.table[
            ["model", "form", "solver", "status", "certified", "primal", "gap", "kkt_residual"]
        ]
        return brief.assign(seconds=self.table.compile_time + self.table.solve_time)

    def __repr__(self) -> str:
        formats = {"primal": "{:.10g}", "gap": "{:.1e}", "kkt_residual": "{:.1e}", "seconds": "{:.3f}"}
        parts = []
        for label, rows in self._brief().groupby("model", sort=False):
            text = rows.drop(columns="model").to_string(
                index=False, na_rep="-", formatters={name: form.format for name, form in formats.items()}
            )
            notes = [
                f"{row.solver}, {row.form}: {row.note}"
                for row in self.table.loc[rows.index].itertuples()
                if row.note
            ]
            parts.append("\n".join([str(label), text, *notes]))
        return "\n\n".join([*parts, self.verdict])

    def _repr_html_(self) -> str:
        table = self._brief().to_html(index=False, na_rep="–", float_format="{:.4g}".format)
        return f"<p><strong>{escape(self.verdict)}</strong></p>{table}"
