"""What a study found."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from html import escape
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cvxreg.data.dataset import Dataset
from cvxreg.data.encoding import NewRows
from cvxreg.proof.moments import Moments
from cvxreg.saving import Reportable
from cvxreg.solvers.gradient_descent import Descent, descend
from cvxreg.studies.cautions import cautions
from cvxreg.studies.inputs import Inputs
from cvxreg.studies.planning import Candidate
from cvxreg.studies.refits import Refit
from cvxreg.studies.runs import SCORES, training
from cvxreg.studies.schema import FORMAT, Study
from cvxreg.studies.scoring import HeldOut, Pool, tested
from cvxreg.studies.splits import Fold
from cvxreg.studies.store import Record
from cvxreg.trained import Predictions, TrainedModel

_SHARES_OF_LIMIT = (0.01, 0.1, 0.5, 0.9, 1.02)  # the learning rates to show, of which the last diverges
_RESULTS = (
    *("train_rows", "test_rows", *SCORES, "certified", "status", "primal", "dual", "gap", "kkt_residual"),
    *("solved_by", "solved_form", "iterations", "seconds", "parallel", "support_vectors", "note"),
)


@dataclass(frozen=True, eq=False, repr=False)
class StudyResult(Reportable):
    """What a study found on one data set.

    Attributes
    ----------
    ok : bool
        Every run is certified.
    verdict : str
        The best model, with an honest score for it.
    table : pandas.DataFrame
        A row for each run: a candidate on a fold.
    summary : pandas.DataFrame
        A row for each candidate, with its folds pooled, and the best first.
    coefficients, predictions : pandas.DataFrame
        Of the fits to every row.
    best : object or None
        The certified candidate of lowest held-out RMSE. Its `label` names it.
    model : TrainedModel or None
        Its fit to every row, which takes raw columns.
    folder : pathlib.Path or None
        Where the outputs are.
    """

    report = "study"

    study: Study
    inputs: Inputs
    candidates: list[Candidate]
    folds: list[Fold]
    whole: Fold
    records: dict[tuple[Candidate, Fold], Record]
    outer: HeldOut | None  # the score of choosing among the models, where there is no test file
    reused: int  # runs that came from disk
    folder: Path | None  # where the outputs are
    prefix: str  # that their names start with

    @property
    def data(self) -> Dataset:
        return self.inputs.data

    @cached_property
    def _pool(self) -> Pool:
        return Pool(self.data, self.folds)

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
        """A row for each candidate, with the errors of all its folds pooled, and the best first."""
        table = self.table
        means = (
            (table[table.fold != self.whole.name] if self.folds else table)
            .groupby("candidate")
            .agg(
                rmse_sd=("rmse", "std"),
                certified=("certified", "all"),
                gap=("gap", "max"),
                seconds=("seconds", "mean"),
            )
        )
        pooled = pd.DataFrame(
            [
                self._pool.scores(candidate, self.records) if self.folds else {}
                for candidate in self.candidates
            ],
            columns=list(SCORES),
            dtype=float,
        )
        return self._settings.join(
            [pooled[["rmse"]], means[["rmse_sd"]], pooled[["mae", "r2"]], means.drop(columns="rmse_sd")]
        ).sort_values(["certified", "rmse"], ascending=[False, True], kind="stable")

    @cached_property
    def best(self) -> Candidate | None:
        """The certified candidate of lowest held-out RMSE. None without a split."""
        scores = self._pool.certified(self.candidates, self.records)
        return min(scores, key=lambda candidate: scores[candidate]["rmse"], default=None)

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
                found[candidate.label] = Refit.of(candidate, record, *prepared[kind])
        return list(found.values())

    @cached_property
    def descents(self) -> list[Descent]:
        """Gradient descent on least squares at each learning rate, if the study asks for that."""
        asked = self.study.gradient_descent
        if not ({"cost-surface", "learning-rates"} & set(self.study.output.figures) or asked.learning_rates):
            return []
        run = partial(descend, Moments(self.data, True), 0.0, standardize=asked.standardize)
        rates = asked.learning_rates or run(iterations=0).limit * np.array(_SHARES_OF_LIMIT)
        return [run(float(rate), asked.iterations) for rate in rates]

    @cached_property
    def _winner(self) -> Refit | None:
        """The best model's fit to every row; without a split, the only model's."""
        labels = {self.best.label} if self.best else {candidate.label for candidate in self.candidates}
        return next((fit for fit in self.refits if labels == {fit.candidate.label}), None)

    @cached_property
    def _tests(self) -> dict[Refit, HeldOut]:
        if self.inputs.test is None:
            return {}
        return {fit: tested(fit.trained(self.inputs.encoding), self.inputs.test) for fit in self.refits}

    @cached_property
    def test(self) -> pd.DataFrame:
        """Each model's scores on the test file, from its fit to every row."""
        rows = [{"model": fit.candidate.label, **found.scores} for fit, found in self._tests.items()]
        return pd.DataFrame(rows, columns=["model", *SCORES])

    @property
    def held_out(self) -> HeldOut | None:
        """A score for the winner, on rows that had no part in choosing it."""
        return self._tests[self._winner] if self._winner and self._tests else self.outer

    @cached_property
    def model(self) -> TrainedModel | None:
        """The best model, fitted to every row. It takes raw columns, and can be saved."""
        if (fit := self._winner) is None:
            return None
        model, left = fit.candidate.model, None
        if self._tests:
            left = self._tests[fit].left(model.criterion)
        elif self.best is not None:
            left = self._pool.left(self.best, self.records)
        found = cautions(model, fit.train, fit.predictor, fit.predictor(fit.train.X), left)
        return replace(fit.trained(self.inputs.encoding), cautions=found)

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
    def _predicted(self) -> dict[Refit, Predictions]:
        if not isinstance(points := self.inputs.points, NewRows):
            return {}
        return {fit: fit.trained(self.inputs.encoding).predictions(points) for fit in self.refits}

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """Each model's prediction at each point, counted from 1. The notes explain any that is missing."""
        if self.inputs.points is None or not self.refits:
            return pd.DataFrame(columns=["model", "point", "prediction"])
        frames = []
        for fit in self.refits:
            predicted = self._predicted[fit].values if self._predicted else fit(self.inputs.points)
            frames.append(
                pd.DataFrame(
                    {
                        "model": fit.candidate.label,
                        "point": np.arange(len(predicted)) + 1,
                        "prediction": predicted,
                    }
                )
            )
        return pd.concat(frames, ignore_index=True)

    @property
    def ok(self) -> bool:
        return all(record.row["certified"] for record in self.records.values())

    @property
    def proven(self) -> bool:
        """Whether all that was accepted is proven too. A model of the user's own may be only checked."""
        return not any(record.row.get("only_checked") for record in self.records.values())

    @property
    def verdict(self) -> str:
        passed, runs = sum(record.row["certified"] for record in self.records.values()), len(self.records)
        standing = "proven optimal" if self.proven else "checked and accepted"
        proof = (
            f"All {runs:,} fits are {standing}."
            if self.ok
            else f"{passed:,} of {runs:,} fits are {standing}."
        )
        return " ".join([*self._findings(), proof, *(self.model.cautions if self.model else ())])

    def _findings(self) -> Iterator[str]:
        chosen = len({candidate.label for candidate in self.candidates}) > 1
        if self.best is not None:
            error = self._pool.scores(self.best, self.records)["rmse"]
            if chosen:
                yield (
                    f"The best model is {self.best.label}. Its RMSE of {error:,.6g} is optimistic, since it "
                    "was selected on those rows."
                )
            else:
                yield f"The held-out RMSE of {self.best.label} is {error:,.6g}."
        elif chosen and not self.folds:
            yield "There is no split, so no model is named best."
        if self.held_out is not None:
            yield f"On {self.held_out.rows}, the RMSE is {self.held_out.scores['rmse']:,.6g}."
        elif chosen and self.best is not None:
            yield "For an honest figure, name a test file."

    @property
    def notes(self) -> list[str]:
        found = [*self.data.notes, *(note for test in self._tests.values() for note in test.notes)]
        found += [predictions.summary for predictions in self._predicted.values() if predictions.blank]
        return list(dict.fromkeys(found))

    def to_dict(self) -> dict[str, Any]:
        tables = ("table", "summary", "coefficients", "predictions", "test")
        return {
            "format": FORMAT,
            "ok": self.ok,
            "verdict": self.verdict,
            "best": self.best.columns if self.best else None,
            "rows": self.data.shape[0],
            "notes": self.notes,
            "held_out": self.held_out.to_dict() if self.held_out else None,
            "cautions": list(self.model.cautions) if self.model else [],
            **{name: getattr(self, name).to_dict("records") for name in tables},
        }

    def brief(self) -> pd.DataFrame:
        """The summary's columns that say something in this study."""
        summary = self.summary
        varied = [
            name for name in ("size", "solver", "form") if name in summary and summary[name].nunique() > 1
        ]
        scored = ["rmse", "mae", "r2"] if self.folds else []
        if len(self.folds) > 1:
            scored.insert(1, "rmse_sd")
        return summary[["model", *varied, *scored, "certified", "gap", "seconds"]]

    def __repr__(self) -> str:
        table = self.brief().head(15).to_string(index=False, na_rep="-", float_format="{:.4g}".format)
        if len(self.test) > 1:
            scores = self.test.head(15).to_string(index=False, na_rep="-", float_format="{:.4g}".format)
            table += f"\n\nOn {self.inputs.source.test}:\n{scores}"
        return f"{table}\n\n{self.verdict}"

    def _repr_html_(self) -> str:
        table = self.brief().head(15).to_html(index=False, na_rep="–", float_format="{:.4g}".format)
        return f"<p><strong>{escape(self.verdict)}</strong></p>{table}"
