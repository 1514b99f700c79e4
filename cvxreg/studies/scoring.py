"""Scores on rows that a model was not fitted to."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from cvxreg.data.dataset import Dataset
from cvxreg.data.encoding import NewRows
from cvxreg.data.table import counted, quoted
from cvxreg.errors import InputError
from cvxreg.scores import Criterion, scores, variance
from cvxreg.studies.planning import Candidate
from cvxreg.studies.splits import Fold
from cvxreg.studies.store import Record
from cvxreg.trained import TrainedModel


@dataclass(frozen=True, eq=False)
class Pool:
    """The held-out rows of several folds, as one set. A mean of each fold's RMSE would be too low."""

    data: Dataset
    folds: Sequence[Fold]

    @cached_property
    def _shares(self) -> list[float]:
        weights = np.array([self.data.weights[fold.test].sum() for fold in self.folds])
        return (weights / weights.sum()).tolist()

    @cached_property
    def _held(self) -> tuple[np.ndarray, np.ndarray]:
        rows = np.concatenate([fold.test for fold in self.folds])
        return self.data.y[rows], self.data.weights[rows]

    @cached_property
    def _variance(self) -> float:
        return variance(*self._held)

    def scores(self, candidate: Candidate, records: dict[Any, Record]) -> dict[str, float]:
        """NaN if any fold has no answer. `loss` is the mean loss of the model's own criterion."""
        rows = [records[candidate, fold].row for fold in self.folds]

        def pooled(name: str, power: int = 1) -> float:
            return sum(
                share * row.get(name, math.nan) ** power
                for share, row in zip(self._shares, rows, strict=True)
            )

        squared = pooled("rmse", 2)
        loss = pooled("loss") if "loss" in rows[0] else squared
        return {
            "rmse": math.sqrt(squared),
            "mae": pooled("mae"),
            "r2": 1 - squared / self._variance,
            "loss": loss,
        }

    def left(self, candidate: Candidate, records: dict[Any, Record]) -> float:
        """As `HeldOut.left`."""
        return self.scores(candidate, records)["loss"] / candidate.model.criterion.constant_loss(*self._held)

    def certified(
        self, candidates: Sequence[Candidate], records: dict[Any, Record]
    ) -> dict[Candidate, dict[str, float]]:
        """The scores of each candidate that is certified on every fold."""
        return {
            candidate: self.scores(candidate, records)
            for candidate in candidates
            if self.folds and all(records[candidate, fold].row["certified"] for fold in self.folds)
        }


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Predictions for rows that had no part in fitting a model, nor in choosing it."""

    source: str  # which rows, to follow their count in a sentence
    y: np.ndarray
    predicted: np.ndarray
    weights: np.ndarray
    notes: tuple[str, ...] = ()

    @cached_property
    def scores(self) -> dict[str, float]:
        measured = scores(self.y, self.predicted, self.weights)
        return {name: float(measured[name]) for name in ("rmse", "mae", "r2")}

    def left(self, criterion: Criterion) -> float:
        """The share of the best constant's loss that the model leaves: 1 − R², for the RMSE."""
        loss = float(criterion.loss(self.y - self.predicted, self.weights))
        return loss / criterion.constant_loss(self.y, self.weights)

    @property
    def rows(self) -> str:
        return f"{counted(len(self.y), 'row')} {self.source}"

    def to_dict(self) -> dict[str, Any]:
        return self.scores | {"rows": len(self.y), "source": self.source, "notes": list(self.notes)}


def require_target(rows: NewRows) -> NewRows:
    """So that a test file that cannot be scored is refused before any solve."""
    source, answers = rows.table.source, rows.answers()
    if answers is None:
        raise InputError(f"{source} has no column {quoted(rows.encoding.target)}, so it cannot be scored.")
    if not (rows.usable & (answers[1] > 0)).any():
        reasons = "".join(f"{reason}; " for reason, _ in rows.faults())
        raise InputError(
            f"No row of {source} can be scored: {reasons}a row needs its features and its target."
        )
    return rows


def tested(model: TrainedModel, rows: NewRows) -> HeldOut:
    """On a test file."""
    predictions, source = model.predictions(rows), rows.table.source
    if predictions.scored is None:
        raise InputError(f"No row of {source} can be scored. {predictions.summary}")
    notes = list(rows.table.notes)
    if predictions.blank:
        notes.append(predictions.summary)
    if unscored := len(predictions.values) - predictions.blank - len(predictions.scored[0]):
        notes.append(f"Left out {counted(unscored, 'row')} with no target, or no weight.")
    return HeldOut(f"of {source}", *predictions.scored, tuple(f"In {source}: {note}" for note in notes))
