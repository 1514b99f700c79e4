"""Fitting and scoring candidates on one fold: the unit of work that goes to a core or a machine."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from cvxreg import fitting
from cvxreg.data.dataset import Dataset
from cvxreg.data.preprocessing import Transform
from cvxreg.errors import CvxregError
from cvxreg.proof.answer import Point, Predictor
from cvxreg.proof.plain import plain_certificate
from cvxreg.scores import RMSE, Criterion, scores
from cvxreg.solvers.attempts import Solve
from cvxreg.solvers.backends import Run
from cvxreg.studies.planning import Candidate
from cvxreg.studies.splits import Fold
from cvxreg.studies.store import Record

SCORES = ("rmse", "mae", "r2")
_PREDICTIONS_AT_ONCE = 2**22  # 32 MB, however long the path


@dataclass(frozen=True, eq=False)
class Task:
    """One candidate, or several that differ only along their model's path."""

    candidates: Sequence[Candidate]
    fold: Fold
    after: Record | None = None  # the run before it in a chain


def training(data: Dataset, candidate: Candidate, fold: Fold) -> tuple[Dataset, Transform]:
    """The fold's training rows, preprocessed with what they alone show."""
    if len(fold.test) or candidate.size:
        data = data.take(fold.train(len(data.y), candidate.size))
    return fitting.preprocessed(candidate.model, data, candidate.standardize, candidate.polynomial)


def _held_out(
    predictors: list[Predictor], X: Any, y: np.ndarray, weights: np.ndarray, criterion: Criterion
) -> list[dict[str, float]]:
    found: list[dict[str, float]] = []
    step = max(1, _PREDICTIONS_AT_ONCE // len(y))
    for batch in (predictors[k : k + step] for k in range(0, len(predictors), step)):
        if all(predictor.coef is not None for predictor in batch):
            predicted = np.array([predictor.coef for predictor in batch]) @ X.T
            predicted += np.array([[predictor.intercept] for predictor in batch])
        else:
            predicted = np.array([predictor(X) for predictor in batch])
        measured = scores(y, predicted, weights)
        columns = {name: measured[name].tolist() for name in SCORES}
        if criterion != RMSE:
            columns["loss"] = criterion.loss(y - predicted, weights).tolist()
        found += [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    return found


def _record(solve: Solve, **columns: Any) -> Record:
    row = {
        "solved_by": solve.solver,
        "solved_form": solve.form,
        **solve.summary(),
        "seconds": solve.seconds,
        **columns,
    }
    row["note"] = "" if solve.ok else solve.verdict
    if solve.answer is None:
        return Record(row)
    predictor = solve.answer.predictor
    row["intercept"] = predictor.intercept
    if solve.ok and not solve.answer.certificate.proven:
        row["only_checked"] = True
    if not row["test_rows"]:  # a fit to every row may be saved as the study's best
        row["certificate"] = plain_certificate(solve.answer.certificate)
    if predictor.precise:
        row["precise"] = True
    if predictor.epsilon is not None and predictor.support is not None:
        row["support_vectors"] = len(predictor.support)
    return Record(row, predictor.coef, None if predictor.support is None else solve.answer.multipliers)


def failed(task: Task, cause: str) -> list[Record]:
    return [
        _record(Solve(candidate.settings.solver, candidate.settings.form, Run("failed"), problem=cause))
        for candidate in task.candidates
    ]


def perform(data: Dataset, task: Task, parallel: bool) -> list[Record]:
    """A record for each candidate. A failure becomes its record."""
    first, test = task.candidates[0], task.fold.test
    try:
        train, transform = training(data, first, task.fold)
        if len(task.candidates) > 1:
            space = first.model.space(train)
            solves = fitting.solve_path([one.model.problem(space) for one in task.candidates], first.settings)
        else:
            last = task.after if task.after and task.after.row["certified"] else None
            start = Point(last.coef, last.multipliers, last.row["intercept"]) if last else None
            solves = [fitting.solve(first.model.bind(train), first.settings, start)]
        predictors = [solve.answer.predictor for solve in solves if solve.answer]
        scored = iter(
            _held_out(
                predictors, transform(data.X[test]), data.y[test], data.weights[test], first.model.criterion
            )
            if len(test)
            else ()
        )
    except Exception as error:  # one failed run must not lose the rest
        return failed(
            task, str(error) if isinstance(error, CvxregError) else f"{type(error).__name__}: {error}"
        )
    shared = {"train_rows": len(train.y), "test_rows": len(test), "parallel": parallel}
    return [_record(solve, **shared, **(next(scored, {}) if solve.answer else {})) for solve in solves]
