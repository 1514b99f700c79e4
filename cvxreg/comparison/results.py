"""What a comparison of models found: how far the answers are from each other, and the best fits."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, cast

import numpy as np
import pandas as pd

from cvxreg.comparison.table import Compared
from cvxreg.comparison.timing import TimedSolve
from cvxreg.data.dataset import Dataset
from cvxreg.data.preprocessing import Transform
from cvxreg.models.base import Model
from cvxreg.proof.answer import Answer
from cvxreg.scores import scores
from cvxreg.solvers.attempts import Solve

MEASURES = ("objective", "weights", "predictions")


@dataclass(frozen=True, eq=False)
class Entry:
    """One model's solves."""

    label: str
    model: Model
    data: Dataset
    transform: Transform
    trials: list[TimedSolve]
    closed_form: Solve | None
    _fitted: dict[Solve, np.ndarray] = field(default_factory=dict)

    @property
    def solves(self) -> list[Solve]:
        return [cast(Solve, trial.outcome) for trial in self.trials]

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
            if stated and one and other and one.certificate and other.certificate:
                scale = (one.certificate if one.answer else other.certificate).scale
                return abs(one.objective - other.objective) / scale, math.nan, math.nan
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

    def measures(self, trial: TimedSolve) -> dict[str, Any]:
        """A solve's own objective, and its distances from the other form's, the best and the closed form."""
        solve, other_form = cast(Solve, trial.outcome), None
        for other, its_solve in zip(self.trials, self.solves, strict=True):
            if other is not trial and replace(other.settings, form=trial.settings.form) == trial.settings:
                other_form = its_solve
        against = {
            "primal_dual": self.distances(solve, other_form, stated=True),
            "best": self.distances(solve, self.best),
            "closed_form": self.distances(solve, self.closed_form),
        }
        return {"objective": solve.objective} | {
            f"{name}_{measure}": found[k]
            for name, found in against.items()
            for k, measure in enumerate(MEASURES)
        }


def _multipliers(answer: Answer) -> np.ndarray:
    assert answer.multipliers is not None
    return answer.multipliers


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Compared):
    """Models on one data set. The table has a row for each model, form, solver and tol."""

    report = "comparison"
    subject = "model"

    data: Dataset
    entries: list[Entry]
    trials: list[TimedSolve]
    title: str = "Solver comparison"

    def _keys(self, trial: TimedSolve) -> dict[str, Any]:
        return {"form": trial.settings.form, "solver": trial.settings.solver}

    def _measures(self, trial: TimedSolve) -> dict[str, Any]:
        return next(entry for entry in self.entries if entry.label == trial.label).measures(trial)

    def _standing(self, passed: pd.DataFrame) -> str:
        return "proven optimal" if self.proven else "checked and accepted"

    @property
    def proven(self) -> bool:
        """Whether all that was accepted is proven too. A model of the user's own may be only checked."""
        certificates = filter(None, (trial.outcome.certificate for trial in self.trials))
        return all(certificate.proven for certificate in certificates if certificate.ok)

    def _findings(self, passed: pd.DataFrame, failed: pd.DataFrame) -> list[str]:
        return [f"The largest relative gap is {passed.gap.max():.1e}."] if failed.empty else []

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

    def to_dict(self) -> dict[str, Any]:
        fits = {name: getattr(self, name).to_dict("records") for name in ("coefficients", "quality")}
        return super().to_dict() | {"rows": self.data.shape[0], "notes": list(self.data.notes), **fits}
