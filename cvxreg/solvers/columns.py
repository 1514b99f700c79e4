"""The columns of a working set, kept in the form that is fastest to sweep."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from scipy import sparse

from cvxreg.numerics.jit import compiled, frozen
from cvxreg.numerics.limits import require_memory
from cvxreg.numerics.linalg import gram
from cvxreg.numerics.threads import over_slices, rows_per_slice
from cvxreg.proof.moments import Moments
from cvxreg.solvers.sweeps import DenseSweeps, GramSweeps, SparseSweeps, Sweeps

_CHEAP_GRAM = 200  # new columns whose products with the rest cost no more than a few rounds of sweeps


class Columns(ABC):
    """They are those of √S(X − centre)."""

    def __init__(self, moments: Moments) -> None:
        self.moments, self.root = moments, np.sqrt(moments.data.weights)
        self.y = self.root * (moments.data.y - moments.level)
        self.held = np.empty(0, int)

    @abstractmethod
    def hold(self, columns: np.ndarray) -> Sweeps:
        """Sweeps on `held`, which becomes these columns, in any order and perhaps with a few more."""

    @abstractmethod
    def gradient(self, w: np.ndarray) -> tuple[np.ndarray, float]:
        """Xᵀu for every column, and the loss. Only the held columns may have a coefficient."""


@compiled
def _gather(X: Any, centre: Any, root: Any, start: int, stop: int, columns: Any, places: Any, A: Any) -> None:
    """These rows of the columns, into Aᵀ[:, places]."""
    for first in range(start, stop, 16):  # so that what is read and what is written both stay in the cache
        for k, j in enumerate(columns):
            for i in range(first, min(first + 16, stop)):
                A[places[k], i] = (X[i, j] - centre[j]) * root[i]


class Dense(Columns):
    """A has a row for each held column. Their Gram matrix is kept too, and is `current` in some of them."""

    def __init__(self, moments: Moments) -> None:
        super().__init__(moments)
        self.A = self.room = np.empty((0, moments.n))
        self.G, self.current = np.empty((0, 0)), np.empty(0, bool)

    def hold(self, columns: np.ndarray) -> Sweeps:
        data, n = self.moments.data, len(self.y)
        new = np.setdiff1d(columns, self.held, assume_unique=True)
        # New columns take the places of those that leave. Any left over stay, until they are many.
        places = np.flatnonzero(~np.isin(self.held, columns, assume_unique=True))
        if len(places) - len(new) > len(columns) / 4:
            kept = np.delete(np.arange(len(self.held)), places[len(new) :])
            known = kept[kept < len(self.G)]
            self.room[: len(kept)], self.G = self.room[kept], self.G[known].take(known, axis=1)
            self.held, self.current = self.held[kept], self.current[kept]
        places, before = places[: len(new)], len(self.held)
        count = before + len(new) - len(places)
        places = np.append(places, np.arange(before, count))
        if count > len(self.room):
            require_memory(24 * count * (count + n), f"A working set of {count:,} columns", "Raise alpha.")
            self.room, old = np.empty((min(3 * count, data.shape[1]), n)), self.room
            self.room[:before] = old[:before]
        self.A, self.held, self.current = (
            self.room[:count],
            np.resize(self.held, count),
            np.resize(self.current, count),
        )
        self.held[places], self.current[places] = new, False
        source = frozen(data.X), self.moments.centre, self.root
        step = max(64, 2**16 // max(len(new), 1))
        over_slices(lambda part: _gather(*source, part.start, part.stop, new, places, self.A), n, step)
        if np.count_nonzero(~self.current) <= _CHEAP_GRAM:
            return self._gram()
        return DenseSweeps(self.A, self.y, self.moments.norms[self.held] ** 2, self._gram)

    def _gram(self) -> GramSweeps:
        stale, count = np.flatnonzero(~self.current), len(self.A)
        if 2 * len(stale) > count:
            self.G = gram(self.A.T)
        elif len(stale):
            if count > len(self.G):
                self.G = np.pad(self.G, (0, count - len(self.G)))
            B = self.A[stale]
            step = max(64, 10**7 // B.size, -(-count // 2))
            cross = np.vstack(over_slices(lambda part: self.A[part] @ B.T, count, step))
            self.G[:, stale], self.G[stale] = cross, cross.T
        self.current[:] = True
        return GramSweeps(self.G, self.A @ self.y, float(self.y @ self.y / 2))

    def gradient(self, w: np.ndarray) -> tuple[np.ndarray, float]:
        r, X = self.y - w[self.held] @ self.A, self.moments.data.X
        u = r * self.root
        v = sum(over_slices(lambda part: u[part] @ X[part], len(u), rows_per_slice(len(w))))
        return v - u.sum() * self.moments.centre, float(r @ r / 2)


class Sparse(Columns):
    """They stay sparse, and so are not centred: the intercept's share is carried along."""

    def __init__(self, moments: Moments) -> None:
        super().__init__(moments)
        data, length = moments.data, np.sqrt(moments.data.total_weight)
        self.X = (
            sparse.diags_array(self.root) @ moments.shifted if data.weighted else moments.shifted
        ).tocsc()
        self.ones, self.means = (
            self.root / length * moments.intercept,
            (moments.centre - moments.offsets) * length,
        )
        self.A = self.X[:, :0]

    def hold(self, columns: np.ndarray) -> Sweeps:
        self.held, self.A = columns, self.X[:, columns]
        return SparseSweeps(self.A, self.y, self.moments.norms[columns] ** 2, self.ones, self.means[columns])

    def gradient(self, w: np.ndarray) -> tuple[np.ndarray, float]:
        r = self.y - self.A @ w[self.held]
        r -= (r @ self.ones) * self.ones
        return r @ self.X, float(r @ r / 2)
