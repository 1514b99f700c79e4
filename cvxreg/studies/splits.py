"""Which rows are held out: at random, by whole groups, or in order."""

from __future__ import annotations

import hashlib
import math
from dataclasses import dataclass

import numpy as np

from cvxreg.errors import InputError
from cvxreg.studies.schema import Split

FOLDS = 5
OUTER = 0.2  # the share that is kept from a search, to score its winner


@dataclass(frozen=True, eq=False)
class Fold:
    """Positions in the data. The fold of every row has no test rows."""

    name: str
    key: str
    test: np.ndarray
    seed: int
    among: np.ndarray | None = None  # the rows to train on, where those are not all the others

    def train(self, n: int, size: int = 0) -> np.ndarray:
        rows = np.delete(np.arange(n), self.test) if self.among is None else self.among
        return rows if not size else np.sort(np.random.default_rng(self.seed).permutation(rows)[:size])


def whole(seed: int = 0) -> Fold:
    return Fold("all", f"every row {seed}", np.empty(0, int), seed)


def _held_out_units(split: Split, count: int) -> list[np.ndarray]:
    """Of `count` rows or groups, as scikit-learn's KFold, train_test_split or TimeSeriesSplit has them."""
    shuffled = split.shuffle and not split.ordered
    order = np.random.RandomState(split.seed).permutation(count) if shuffled else np.arange(count)
    if split.holdout is not None:
        size = math.ceil(split.holdout * count)
        return [order[:size] if shuffled else order[-size:]] if size < count else []
    most = count - 1 if split.ordered else count  # the earliest are never held out
    folds = min(FOLDS, most) if split.folds is None else split.folds
    if count < 2 or folds > most:
        return []
    if split.ordered:
        return np.split(order[-folds * (count // (folds + 1)) :], folds)
    return np.array_split(order, folds)


def folds(split: Split, n: int, groups: np.ndarray | None = None) -> list[Fold]:
    """The folds to score on."""
    if split.folds == 0 or (n == 1 and split.folds is None and split.holdout is None):
        return []
    units = np.arange(n) if groups is None else np.unique(groups, return_inverse=True)[1]
    count = int(units.max()) + 1
    if not (held := _held_out_units(split, count)):
        raise InputError(
            f"split: {count} {'rows' if groups is None else 'groups'} are too few for this split."
        )
    kind: tuple = (split.holdout or len(held), split.shuffle, split.seed)
    if split.ordered:
        kind += ("ordered",)
    if groups is not None:
        kind += (hashlib.sha256(units.astype("<i8").tobytes()).hexdigest(),)
    found = []
    for k, chosen in enumerate(held):
        test = np.sort(chosen) if groups is None else np.flatnonzero(np.isin(units, chosen))
        among = np.arange(test[0]) if split.ordered else None
        found.append(Fold(str(k + 1), f"{k} of {kind}", test, split.seed, among))
    return found


def holdout(split: Split, n: int, groups: np.ndarray | None) -> Fold:
    """One fold, of the same kind as the split's own."""
    return folds(split.model_copy(update={"folds": None, "holdout": OUTER}), n, groups)[0]


def nested(split: Split, n: int, groups: np.ndarray | None) -> tuple[Fold, Fold]:
    """An outer fold, and an inner one that never sees its test rows."""
    outer = holdout(split, n, groups)
    rows = outer.train(n)
    part = holdout(split, len(rows), None if groups is None else groups[rows])
    inner = Fold("inner", f"inside {outer.key}", rows[part.test], split.seed, rows[part.train(len(rows))])
    return outer, inner


def described(split: Split, count: int) -> str:
    """For a split that made `count` folds."""
    if not count:
        return "none"
    kind = f"{split.holdout:.0%} held out" if split.holdout else f"{count}-fold cross-validation"
    return f"{kind}, {manner(split)}"


def manner(split: Split) -> str:
    if split.ordered:
        return "training only on rows that come earlier in the file"
    order = f"shuffled with seed {split.seed}" if split.shuffle else "in the file's order"
    return order if split.group is None else f"by whole groups of {split.group!r}, {order}"
