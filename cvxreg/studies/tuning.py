"""Choosing a model's parameters by cross-validation.

Each parameter has a ladder of values, from its model's file. The search scores the rungs on each side of the
best point so far, and moves, until that point is enclosed: so the range grows wherever the best is on its
edge. A grid would spend most of its time in its worst corner, where C is large.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
import pandas as pd

from cvxreg import fitting
from cvxreg.data.dataset import Dataset
from cvxreg.errors import InputError, NotCertifiedError
from cvxreg.models.base import Ladder, Model
from cvxreg.models.defaults import shown
from cvxreg.progress import announce, listening
from cvxreg.studies import splits, store
from cvxreg.studies.planning import Candidate
from cvxreg.studies.scheduling import Scheduler
from cvxreg.studies.schema import Split
from cvxreg.studies.scoring import Pool

Rungs = tuple[int, ...]  # a point of the search: its place on each ladder
Scorer = Callable[[list[Model]], list[float]]  # held-out mean losses; infinite where a fit is not proven

_SEARCH_TOL = 1e-2  # a gap that moves a held-out score far less than one rung does
_ENOUGH_ROWS = 2000  # held out; further folds would cost as much again, and hardly change the choice
_WORTHWHILE = 3e-4  # of a constant's loss, so a gain in R²: a smaller one is not worth more fits


@dataclass(frozen=True, eq=False)
class Search:
    """What was tried, and what won."""

    model: Model
    names: list[str]  # the parameters that were tuned
    tried: pd.DataFrame  # a column for each of them, and `error`
    method: str
    fits: int
    limits: list[str]  # the parameters whose best value is the last of its ladder

    @property
    def error(self) -> float:
        """The winner's. It was chosen for being low, so it flatters."""
        return float(self.tried.error.min())

    @property
    def summary(self) -> str:
        chosen = ", ".join(shown(name, getattr(self.model, name)) for name in self.names)
        text = (
            f"Tuning chose {chosen}, of {len(self.tried)} tried by {self.method}. Its "
            f"{self.model.criterion.name} of {self.error:.6g} there is optimistic, since it was selected on "
            "those rows."
        )
        if self.limits:
            text += f" The search for {' and '.join(self.limits)} stopped at the limit of its range."
        return text

    def to_dict(self) -> dict[str, object]:
        return {
            "chosen": {name: getattr(self.model, name) for name in self.names},
            "method": self.method,
            "criterion": self.model.criterion.name,
            "selection_error": self.error,
            "fits": self.fits,
            "at_limit": self.limits,
            "tried": self.tried.to_dict("records"),
        }


def _moved(point: Rungs, axis: int, by: int) -> Rungs:
    return (*point[:axis], point[axis] + by, *point[axis + 1 :])


class _Climb:
    def __init__(self, model: Model, ladders: dict[str, Ladder], score: Scorer, worthwhile: float) -> None:
        self.model, self.ladders, self.score, self.worthwhile = model, ladders, score, worthwhile
        self.losses: dict[Rungs, float] = {}
        self.centre: Rungs = (0,) * len(ladders)

    def values(self, point: Rungs) -> dict[str, float]:
        return {name: ladder.value(k) for (name, ladder), k in zip(self.ladders.items(), point, strict=True)}

    def at(self, point: Rungs) -> Model:
        return replace(self.model, **self.values(point))

    @property
    def best(self) -> Rungs:
        return min(self.losses, key=self.losses.__getitem__)

    def visit(self, points: Sequence[Rungs]) -> bool:
        """Score those that are new, and say whether the centre moved."""
        ladders = self.ladders.values()
        new = [
            point
            for point in dict.fromkeys([self.centre, *points])
            if point not in self.losses
            if all(ladder.lowest <= k <= ladder.highest for ladder, k in zip(ladders, point, strict=True))
        ]
        if new:
            self.losses.update(zip(new, self.score([self.at(point) for point in new]), strict=True))
        if not self.losses[self.best] < self.losses[self.centre] - self.worthwhile:
            return False
        self.centre = self.best
        return True

    def _along(self, axis: int, reach: int) -> list[Rungs]:
        return [_moved(self.centre, axis, by) for by in range(-reach, reach + 1)]

    def _diagonals(self) -> Iterator[Rungs]:
        """For each two parameters, the corner between their better sides: valleys often run that way."""

        def side(axis: int) -> int:
            return min((-1, 1), key=lambda by: self.losses.get(_moved(self.centre, axis, by), math.inf))

        for first, second in combinations(range(len(self.ladders)), 2):
            yield _moved(_moved(self.centre, first, side(first)), second, side(second))

    def run(self) -> None:
        moved = True
        while moved:
            moved = False
            for axis, ladder in enumerate(self.ladders.values()):
                while self.visit(self._along(axis, ladder.reach)):
                    moved = True
            moved = moved or self.visit(list(self._diagonals()))


class _Folds:
    """Scores from a study's runs, so each starts from the next smaller C, and a path is solved at once."""

    def __init__(self, base: Candidate, runner: Scheduler, folds: list[splits.Fold]) -> None:
        self.base, self.runner, self.pool = base, runner, Pool(runner.data, folds)
        self.chained: list[Candidate] = []

    def __call__(self, models: list[Model]) -> list[float]:
        new = [replace(self.base, model=model) for model in models]
        announce(f"Tuning: {len(self.runner.records):,} fits done; trying {models[-1].label}")
        with listening(None):  # a count of runs would have a total that keeps growing
            self.runner.run([*self.chained, *new], list(self.pool.folds))
        if self.base.model.chain:
            self.chained += new
        found = self.pool.certified(new, self.runner.records)
        return [found[candidate]["loss"] if candidate in found else math.inf for candidate in new]


def ladders_of(base: Candidate, prepared: Dataset, fixed: Sequence[str]) -> dict[str, Ladder]:
    model = base.model
    if model.pairwise:
        raise InputError("A precomputed kernel cannot be split into folds. Name the kernel instead.")
    if not (every := model.ladders(prepared)):
        raise InputError(
            f"{model.name} has no parameter to tune. Leave out --tune, or choose another --model."
        )
    if not (ladders := {name: ladder for name, ladder in every.items() if name not in fixed}):
        raise InputError(
            f"--tune chooses {' and '.join(every)}, and you gave a value for each. Leave one out."
        )
    return ladders


def _sufficient(folds: list[splits.Fold]) -> list[splits.Fold]:
    """The last few, which in an ordered split have the most rows to train on."""
    held = np.cumsum([len(fold.test) for fold in reversed(folds)])
    return folds[-int(np.searchsorted(held, _ENOUGH_ROWS) + 1) :]


def tune(
    base: Candidate, data: Dataset, groups: np.ndarray | None, split: Split, fixed: Sequence[str]
) -> Search:
    """The best of the models that differ from `base` in parameters that are not `fixed`."""
    model, criterion = base.model, base.model.criterion
    prepared = fitting.preprocessed(model, data, base.standardize, base.polynomial)[0]
    ladders = ladders_of(base, prepared, fixed)
    if len(data.y) < 3:
        raise InputError(f"{len(data.y)} rows are too few to tune on.")
    on_path = fitting.on_one_path(model, base.settings)
    # A path is cheap enough to be followed for any gain.
    worthwhile = (
        0.0 if on_path else _WORTHWHILE * np.nan_to_num(criterion.constant_loss(data.y, data.weights))
    )
    with store.opened(None) as kept:
        runner = Scheduler(data, kept, None, False)
        score: Scorer
        if groups is None and not split.ordered and (formula := model.leave_one_out(prepared)):
            method = "exact leave-one-out"

            def score(models: list[Model]) -> list[float]:
                return [float(criterion.loss(formula(one), data.weights)) for one in models]

        else:
            folds = splits.folds(split, len(data.y), groups)
            method = splits.described(split, len(folds))
            if not on_path:
                base = replace(base, settings=replace(base.settings, tol=max(base.settings.tol, _SEARCH_TOL)))
                if groups is None and len(used := _sufficient(folds)) < len(folds):
                    method, folds = f"{len(used)} of the folds of {method}", used
            score = _Folds(base, runner, folds)
        climb = _Climb(model, ladders, score, worthwhile)
        climb.run()
    if not math.isfinite(climb.losses[climb.best]):
        cause = next((record.row["note"] for record in runner.records.values() if record.row["note"]), "")
        raise NotCertifiedError(f"Tuning found no parameters that could be proven on every fold. {cause}")
    tried = pd.DataFrame(
        climb.values(point) | {"error": criterion.error(loss)} for point, loss in sorted(climb.losses.items())
    )
    limits = [
        name
        for (name, ladder), k in zip(ladders.items(), climb.best, strict=True)
        if k in (ladder.lowest, ladder.highest)
    ]
    return Search(climb.at(climb.best), list(ladders), tried, method, len(runner.records), limits)
