"""Choosing a model's parameters by cross-validation."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from cvxreg import fitting
from cvxreg.data.dataset import Dataset
from cvxreg.errors import InputError, NotCertifiedError
from cvxreg.models.base import Ladder, Model
from cvxreg.models.defaults import shown
from cvxreg.progress import announce, listening
from cvxreg.studies import splits, store
from cvxreg.studies.climbing import Climb, Scorer
from cvxreg.studies.planning import Candidate
from cvxreg.studies.scheduling import Scheduler
from cvxreg.studies.schema import Split
from cvxreg.studies.scoring import Pool

_ENOUGH_ROWS = 1500  # held out; further folds would cost as much again, and hardly change the choice
_HEAT_ROWS = 300  # held out; enough to show a candidate that is far behind
_BEHIND = 1.08  # times the leader's loss on those rows; chance seldom makes so great a difference
_GAIN = 1e-3  # of a constant's loss, as R² measures it: a smaller gain is not worth more fits


@dataclass(frozen=True, eq=False)
class Search:
    """What was tried, and what won."""

    model: Model
    names: list[str]  # the parameters that were tuned
    tried: pd.DataFrame  # a column for each of them, `error`, and whether that is `estimated`
    method: str
    rows: int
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
            f"Tuning on {self.rows:,} rows chose {chosen}, of {len(self.tried)} tried by {self.method}. "
            f"Its {self.model.criterion.name} of {self.error:.6g} there is optimistic, since it was "
            "selected on those rows."
        )
        if self.limits:
            text += f" The search for {' and '.join(self.limits)} stopped at the limit of its range."
        return text

    def to_dict(self) -> dict[str, object]:
        return {
            "chosen": {name: getattr(self.model, name) for name in self.names},
            "method": self.method,
            "rows": self.rows,
            "criterion": self.model.criterion.name,
            "selection_error": self.error,
            "fits": self.fits,
            "at_limit": self.limits,
            "tried": self.tried.to_dict("records"),
        }


def _sufficient(folds: list[splits.Fold], rows: int) -> list[splits.Fold]:
    """Enough to hold that many rows out: the last, which in an ordered split have the most to train on."""
    held = np.cumsum([len(fold.test) for fold in reversed(folds)])
    return folds[-int(np.searchsorted(held, rows) + 1) :]


class _Race:
    """Scores from a study's runs, so each starts from the next smaller C, and a path is solved at once.

    Candidates first run a heat on a few folds. One that is well behind the leader there goes no further, and
    its loss is estimated from how far behind it was.
    """

    def __init__(
        self, base: Candidate, runner: Scheduler, heat: list[splits.Fold], folds: list[splits.Fold]
    ) -> None:
        self.base, self.runner = base, runner
        self.heat, self.final = Pool(runner.data, heat), Pool(runner.data, folds)
        self.losses: dict[Pool, dict[Candidate, float]] = {self.heat: {}, self.final: {}}
        self.dropped: set[Model] = set()

    def _run(self, pool: Pool, new: list[Candidate]) -> dict[Candidate, float]:
        """The losses so far of all that are proven on these folds."""
        losses = self.losses[pool]
        with listening(None):  # a count of runs would have a total that keeps growing
            self.runner.run([*losses, *new] if self.base.model.chain else new, list(pool.folds))
        for candidate, scores in pool.certified(new, self.runner.records).items():
            losses[candidate] = scores["loss"]
        return losses

    def __call__(self, models: list[Model]) -> list[float]:
        announce(f"Tuning: {len(self.runner.records):,} fits done; trying {models[-1].label}")
        new = [replace(self.base, model=model) for model in models]
        early, full, estimates = self._run(self.heat, new), self.losses[self.final], {}
        if full and len(self.heat.folds) < len(self.final.folds):
            leader = min(full, key=full.__getitem__)
            for candidate in new:
                if early.get(candidate, 0.0) > _BEHIND * early[leader] > 0:
                    estimates[candidate] = full[leader] * early[candidate] / early[leader]
                    self.dropped.add(candidate.model)
        self._run(self.final, [one for one in new if one in early and one not in estimates])
        return [full.get(candidate, estimates.get(candidate, math.inf)) for candidate in new]


def _ladders(base: Candidate, prepared: Dataset, fixed: Sequence[str]) -> dict[str, Ladder]:
    model = base.model
    if not (every := model.ladders(prepared)):
        raise InputError(
            f"{model.name} has no parameter to tune. Leave out --tune, or choose another --model."
        )
    if not (ladders := {name: ladder for name, ladder in every.items() if name not in fixed}):
        raise InputError(
            f"--tune chooses {' and '.join(every)}, and you gave a value for each. Leave one out."
        )
    return ladders


def _race(base: Candidate, runner: Scheduler, groups: np.ndarray | None, split: Split) -> tuple[_Race, str]:
    """With a description of its folds. A path costs little more than one fit, so it needs no economy."""
    folds = splits.folds(split, len(runner.data.y), groups)
    method = splits.described(split, len(folds))
    if fitting.on_one_path(base.model, base.settings):
        return _Race(base, runner, folds, folds), method
    base = replace(base, settings=replace(base.settings, tol=max(base.settings.tol, base.model.search_tol)))
    if groups is not None:  # many rows may be few groups, which say little
        return _Race(base, runner, folds, folds), method
    if len(used := _sufficient(folds, _ENOUGH_ROWS)) < len(folds):
        method = f"{len(used)} of the folds of {method}"
    return _Race(base, runner, _sufficient(used, _HEAT_ROWS), used), method


def tune(
    base: Candidate, data: Dataset, groups: np.ndarray | None, split: Split, fixed: Sequence[str]
) -> Search:
    """The best of the models that differ from `base` in parameters that are not `fixed`."""
    model, criterion = base.model, base.model.criterion
    prepared = fitting.preprocessed(model, data, base.standardize, base.polynomial)[0]
    ladders = _ladders(base, prepared, fixed)
    with store.opened(None) as kept:
        runner = Scheduler(data, kept, None, False)
        score: Scorer
        worthwhile = 0.0  # a formula or a path is cheap enough to be followed for any gain
        if groups is None and not split.ordered and (formula := model.leave_one_out(prepared)):
            method, dropped = "exact leave-one-out", set[Model]()

            def score(models: list[Model]) -> list[float]:
                return [float(criterion.loss(formula(one), data.weights)) for one in models]

        else:
            race, method = _race(base, runner, groups, split)
            score, dropped = race, race.dropped
            if not fitting.on_one_path(model, base.settings):
                worthwhile = _GAIN * np.nan_to_num(criterion.constant_loss(data.y, data.weights))
        climb = Climb(model, ladders, score, worthwhile)
        climb.run()
    if not math.isfinite(climb.losses[climb.best]):
        cause = next((record.row["note"] for record in runner.records.values() if record.row["note"]), "")
        raise NotCertifiedError(f"Tuning found no parameters that could be proven on every fold. {cause}")
    tried = pd.DataFrame(
        climb.values(point) | {"error": criterion.error(loss), "estimated": climb.at(point) in dropped}
        for point, loss in sorted(climb.losses.items())
    )
    names = [name for name in ladders if tried[name].nunique() > 1]
    limits = [
        name
        for (name, ladder), k in zip(ladders.items(), climb.best, strict=True)
        if k in (ladder.lowest, ladder.highest)
    ]
    tried = tried[[*names, "error", "estimated"]]
    return Search(climb.at(climb.best), names, tried, method, len(data.y), len(runner.records), limits)
