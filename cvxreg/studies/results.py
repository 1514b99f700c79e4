"""What a study found."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from html import escape
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cvxreg.data.dataset import Dataset
from cvxreg.data.design import lined_up
from cvxreg.data.preprocessing import Transform
from cvxreg.proof.answer import Point, Predictor
from cvxreg.saving import Reportable
from cvxreg.studies.planning import Candidate, Fold
from cvxreg.studies.runs import SCORES, training
from cvxreg.studies.schema import FORMAT, Study
from cvxreg.studies.store import Record

_RESULTS = (
    *("train_rows", "test_rows", *SCORES, "certified", "status", "primal", "dual", "gap", "kkt_residual"),
    *("solved_by", "solved_form", "iterations", "seconds", "parallel", "support_vectors", "note"),
)


@dataclass(frozen=True, eq=False)
class Refit:
    """A candidate fitted to every row."""

    candidate: Candidate
    predictor: Predictor
    transform: Transform
    names: list[str]

    def __call__(self, X: Any) -> np.ndarray:
        return self.predictor(self.transform(X))


def held_out_errors(
    candidates: list[Candidate], folds: list[Fold], records: dict[Any, Record]
) -> dict[Candidate, float]:
    """Each candidate's mean held-out RMSE, if every one of its folds is certified."""
    rows = {candidate: [records[candidate, fold].row for fold in folds] for candidate in candidates}
    return {
        candidate: sum(row["rmse"] for row in found) / len(found)
        for candidate, found in rows.items()
        if found and all(row["certified"] for row in found)
    }


@dataclass(frozen=True, eq=False, repr=False)
class StudyResult(Reportable):
    report = "study"

    study: Study
    data: Dataset
    candidates: list[Candidate]
    folds: list[Fold]
    whole: Fold
    records: dict[tuple[Candidate, Fold], Record]
    points: Any  # X to predict at, or None
    complete: np.ndarray  # which of the rows to predict have every feature
    reused: int  # runs that came from disk
    folder: Path | None  # where the outputs are

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row for each run: a candidate on a fold. Scores are on its held-out rows."""
        folds = [*self.folds, self.whole]
        runs = [
            (k, fold)
            for k, candidate in enumerate(self.candidates)
            for fold in folds
            if (candidate, fold) in self.records
        ]
        results = pd.DataFrame(
            [self.records[self.candidates[k], fold].row for k, fold in runs], columns=list(_RESULTS)
        )
        results.insert(0, "fold", [fold.name for _, fold in runs])
        numbers = [k for k, _ in runs]
        settings = self._settings.iloc[numbers].reset_index(drop=True)
        return pd.concat([settings, results], axis=1).assign(candidate=numbers)

    @cached_property
    def _settings(self) -> pd.DataFrame:
        frame = pd.DataFrame([candidate.columns for candidate in self.candidates])
        return frame[[*frame.columns.drop(["solver", "form"]), "solver", "form"]]

    @cached_property
    def summary(self) -> pd.DataFrame:
        """A row for each candidate, averaged over the folds, with the best first."""
        table = self.table
        means = (
            (table[table.fold != self.whole.name] if self.folds else table)
            .groupby("candidate")
            .agg(
                rmse=("rmse", "mean"),
                rmse_sd=("rmse", "std"),
                mae=("mae", "mean"),
                r2=("r2", "mean"),
                certified=("certified", "all"),
                gap=("gap", "max"),
                seconds=("seconds", "mean"),
            )
        )
        return self._settings.join(means).sort_values(
            ["certified", "rmse"], ascending=[False, True], kind="stable"
        )

    @cached_property
    def best(self) -> Candidate | None:
        """The certified candidate of lowest held-out RMSE. None without a split."""
        errors = held_out_errors(self.candidates, self.folds, self.records)
        return min(errors, key=errors.__getitem__, default=None)

    @cached_property
    def refits(self) -> list[Refit]:
        """Each model's certified fit to every row, once, whatever the number of solvers."""
        found, prepared = {}, {}
        for candidate in sorted(self.candidates, key=lambda candidate: -(candidate.size or 0)):
            record = self.records.get((candidate, self.whole))
            if record and record.row["certified"] and candidate.label not in found:
                kind = (
                    candidate.standardize,
                    candidate.polynomial,
                    candidate.size,
                    candidate.columns.get("fit_intercept"),
                )
                if kind not in prepared:
                    prepared[kind] = training(self.data, candidate, self.whole)
                train, transform = prepared[kind]
                space, u = candidate.model.space(train), record.multipliers
                predictor = space.predictor(
                    space.weights(Point(record.coef, u)), None, record.row["intercept"]
                )
                predictor = replace(predictor, precise=record.row.get("precise", False))
                found[candidate.label] = Refit(candidate, predictor, transform, train.feature_names)
        return list(found.values())

    @cached_property
    def coefficients(self) -> pd.DataFrame:
        """Of each linear model's fit to every row, in the data's own units."""
        rows = [
            (fit.candidate.label, *term)
            for fit in self.refits
            for term in fit.transform.terms(fit.predictor.coef, fit.predictor.intercept, fit.names)
        ]
        return pd.DataFrame(rows, columns=["model", "term", "coefficient"])

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """Each model's prediction at each point, counted from 1. An incomplete point has none."""
        frames = []
        for fit in self.refits if self.points is not None else ():
            predicted = lined_up(fit(self.points), self.complete)
            frames.append(
                pd.DataFrame(
                    {
                        "model": fit.candidate.label,
                        "point": np.arange(len(predicted)) + 1,
                        "prediction": predicted,
                    }
                )
            )
        return (
            pd.concat(frames, ignore_index=True)
            if frames
            else pd.DataFrame(columns=["model", "point", "prediction"])
        )

    @property
    def ok(self) -> bool:
        return all(record.row["certified"] for record in self.records.values())

    @property
    def verdict(self) -> str:
        proven, runs = sum(record.row["certified"] for record in self.records.values()), len(self.records)
        proof = (
            f"All {runs:,} fits are proven optimal."
            if self.ok
            else f"{proven:,} of {runs:,} fits are proven optimal."
        )
        if self.best is None:
            return proof + " No rows were held out, so no model is named best." * (not self.folds)
        error = held_out_errors([self.best], self.folds, self.records)[self.best]
        return f"The best model is {self.best.label}, with a held-out RMSE of {error:,.6g}. {proof}"

    def to_dict(self) -> dict[str, Any]:
        tables = ("table", "summary", "coefficients", "predictions")
        return {
            "format": FORMAT,
            "ok": self.ok,
            "verdict": self.verdict,
            "best": self.best.columns if self.best else None,
            "rows": self.data.shape[0],
            "notes": list(self.data.notes),
            **{name: getattr(self, name).to_dict("records") for name in tables},
        }

    def brief(self) -> pd.DataFrame:
        """The summary's columns that say something in this study."""
        summary = self.summary
        varied = [
            name for name in ("size", "solver", "form") if name in summary and summary[name].nunique() > 1
        ]
        scored = ["rmse", *["rmse_sd"] * (len(self.folds) > 1), "mae", "r2"] if self.folds else []
        return summary[["model", *varied, *scored, "certified", "gap", "seconds"]]

    def __repr__(self) -> str:
        table = self.brief().head(15).to_string(index=False, na_rep="-", float_format="{:.4g}".format)
        return f"{table}\n\n{self.verdict}"

    def _repr_html_(self) -> str:
        table = self.brief().head(15).to_html(index=False, na_rep="–", float_format="{:.4g}".format)
        return f"<p><strong>{escape(self.verdict)}</strong></p>{table}"
