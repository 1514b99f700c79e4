"""Linear SVR in time linear in the rows.

Only about p + 1 rows end on the tube's edge. A few Newton steps on a smoothed loss show which rows might,
and the interior-point method then solves for those alone, with every other multiplier held at 0 or ±C.
Rows that turn out to be on the wrong side are added, until there are none.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numba import njit
from scipy import sparse

from cvxreg.arithmetic import Matrix, frozen
from cvxreg.kernels.functions import Polynomial, inner_products
from cvxreg.kernels.gram import ComputedGram
from cvxreg.linalg import cholesky_solve, gram
from cvxreg.models.base import Point
from cvxreg.models.tube import Tube
from cvxreg.progress import announce
from cvxreg.solvers.attempts import Judge
from cvxreg.solvers.decomposition import decompose
from cvxreg.solvers.interior_point import (
    LinearSystem,
    by_rows,
    interior_point,
    multipliers,
    penalised_factor,
    settle,
)
from cvxreg.threads import over_slices, rows_per_slice

_FACTORED = 3000  # the largest Newton system, in rows or in features
_summed = njit(
    cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "contract", "nnan", "ninf", "nsz"}
)


@_summed
def _smoothed(
    r: Any, change: Any, length: float, C: Any, epsilon: float, width: float, a: Any
) -> tuple[float, float]:
    """The multipliers at r − length·change when each kink is spread over ±width.

    Returns aᵀchange, and how fast that falls with the length.
    """
    gain, curvature, slope = 0.0, 0.0, 0.5 / width
    for i in range(len(r)):
        moved = r[i] - length * change[i]
        upper, lower = 0.5 + (moved - epsilon) * slope, 0.5 - (moved + epsilon) * slope
        a[i] = C[i] * (min(max(upper, 0.0), 1.0) - min(max(lower, 0.0), 1.0))
        gain += a[i] * change[i]
        curvature += C[i] * change[i] ** 2 * (((upper > 0) & (upper < 1)) + ((lower > 0) & (lower < 1)))
    return gain, curvature * slope


class Design:
    """Z = [X − shift, 1], without a copy of X where its offsets are harmless."""

    def __init__(self, tube: Tube) -> None:
        data = tube.data
        self.X, self.shift = data.X, np.zeros_like(data.centre) if data.is_sparse else data.centre
        self.offset = self.shift  # the part of the shift that X still holds
        if (np.abs(self.shift) > 1e3 * data.spread).any():
            self.X, self.offset = data.X - self.shift, np.zeros_like(self.shift)
        self.step = len(data.y) if data.is_sparse else rows_per_slice(data.shape[1], 2**20)

    def rows(self, chosen: Any) -> Matrix:
        X = self.X[chosen]
        if sparse.issparse(X):
            Z = sparse.hstack([X, np.ones((X.shape[0], 1))], format="csr")
            return Z.toarray() if Z.shape[0] * Z.shape[1] < 20 * Z.nnz else Z
        Z = np.ones((len(X), X.shape[1] + 1))
        np.subtract(X, self.offset, out=Z[:, :-1])
        return Z

    def _part(self, part: slice) -> Matrix:
        return self.X if part.stop - part.start == self.X.shape[0] else self.X[part]

    def times(self, theta: np.ndarray) -> np.ndarray:
        parts = over_slices(lambda part: self._part(part) @ theta[:-1], self.X.shape[0], self.step)
        product = parts[0] if len(parts) == 1 else np.concatenate(parts)
        product += theta[-1] - self.offset @ theta[:-1]
        return product

    def pull(self, a: np.ndarray) -> np.ndarray:
        """Zᵀa."""
        total = a.sum()
        product = sum(over_slices(lambda part: a[part] @ self._part(part), len(a), self.step))
        return np.append(product - total * self.offset, total)


def _approach(judge: Judge, tube: Tube, Z: Design, y: np.ndarray, theta: np.ndarray, keep: int) -> np.ndarray:
    """Newton's method on the smoothed loss, narrowing the smoothing until it spans about `keep` rows."""
    n, C, epsilon = len(y), tube.C, tube.epsilon
    penalised = np.append(np.ones(len(theta) - 1), 0)
    r, a, span = y - Z.times(theta), np.empty(n), max(n // 16, keep) if theta.any() else n // 2
    for _ in range(60):
        if not judge.proceed():
            break
        distance = np.abs(np.abs(r) - epsilon)
        stride = max(1, span // (2 * keep))  # a sample of the rows in the band gives curvature enough
        sample = distance[::stride]
        band = np.argpartition(sample, span // stride)[: span // stride + 1]
        width = max(sample[band[-1]], 1e-9 * tube.y_unit)
        band *= stride
        _smoothed(r, r, 0.0, C, epsilon, width, a)
        kinks = 1.0 + (np.abs(r[band]) + epsilon < width)
        L = penalised_factor(
            Z.rows(band), C[band] * kinks * (stride / (2 * width)), penalised + ridge(tube, width)
        )
        descent = Z.pull(a) - penalised * theta
        step = cholesky_solve(L, descent)
        change, length, (low, high) = Z.times(step), 1.0, (0.0, np.inf)
        for _ in range(20):  # a safeguarded Newton search along the step
            gain, curvature = _smoothed(r, change, length, C, epsilon, width, a)
            slope = gain - step[:-1] @ (theta[:-1] + length * step[:-1])
            if abs(slope) <= 0.2 * (descent @ step):
                break
            low, high = (length, high) if slope > 0 else (low, length)
            length += slope / (curvature + step[:-1] @ step[:-1] + 1e-300)
            if not low < length < min(high, 4 * low + 4):
                length = (low + high) / 2 if high < np.inf else 4 * low
        theta += length * step
        r -= length * change
        shift = length * np.sqrt(change @ change / n) / width
        STATS["newton"] = STATS.get("newton", 0) + 1
        if shift < 0.5:
            if span <= keep:
                break
            span = max(span // SH, keep)
    return theta


STATS = {}
import os

SH = int(os.environ.get("SH", 5))


def ridge(tube, width):
    return 1e-4 * np.append(tube.data.spread**2, 1) * tube.C[0] / width


def _tall(judge: Judge, tube: Tube) -> None:
    data, C, epsilon = tube.data, tube.C, tube.epsilon
    (n, p), y, Z = data.shape, data.y - data.y_mean, Design(tube)
    keep, theta = 100 + int(os.environ.get("KP", 10)) * p, np.zeros(p + 1)
    if judge.start and np.shape(w := judge.start.get("w")) == (p,):
        theta = np.append(w, judge.start["b"] + Z.shift @ w - data.y_mean)
    if n > 4 * keep:
        theta = _approach(judge, tube, Z, y, theta, keep)
    r, doubtful = y - Z.times(theta), np.zeros(n, bool)
    for attempt in range(3):
        while True:
            outside = np.abs(r) - epsilon
            a, width = np.copysign(C, r) * (outside > 0), tube.y_unit
            if n > 4 * keep:
                np.abs(outside, out=outside)
                nearest = np.argpartition(outside, keep)[: keep + 1]
                doubtful[nearest], width = True, max(outside[nearest[-1]], 1e-6 * width)
            rows = np.flatnonzero(doubtful) if n > 4 * keep else np.arange(n)
            a[rows] = 0
            pull = Z.pull(a)
            if len(rows) < n and abs(pull[-1]) > 0.9 * C[rows].sum():  # these rows could not balance the rest
                keep *= 2
                continue
            announce(f"native: interior point on {len(rows):,} of {n:,} rows")
            system = LinearSystem(Z.rows(rows), y[rows], theta, pull)
            state = interior_point(system, C[rows], epsilon, width, judge.proceed)
            STATS.setdefault("ipm", []).append(len(rows))
            a[rows] = settle(state[0, 0] - state[1, 0], state, C[rows], tube.y_unit)
            moved = y - Z.times(system.theta)
            wrong = (
                np.where(a == 0, np.abs(moved) - epsilon, epsilon - np.sign(a) * moved) > 1e-12 * tube.y_unit
            )
            wrong[rows] = False
            if wrong.sum() <= keep:  # otherwise the guess was too far off, and this solution means little
                theta, r = system.theta, moved
                doubtful |= wrong
            else:
                keep *= 2
            if not wrong.any() or judge.exhausted:
                break
        solve = judge.propose({"w": theta[:-1].copy(), **multipliers(a)})
        if solve.ok or judge.exhausted:
            return
        epsilon, keep = tube.epsilon - tube.margin(solve.answer) / 10**attempt, 4 * keep


def _wide(judge: Judge, tube: Tube) -> None:
    """More features than rows: Newton's system is smaller in the rows."""
    data = tube.data
    X = data.X if data.is_sparse else data.X - data.centre
    K, epsilon = inner_products(X, X) if data.is_sparse else gram(X.T), tube.epsilon
    for _ in range(2):
        raw, a = by_rows(K, data.y - data.y_mean, tube.C, epsilon, tube.y_unit, judge.proceed)
        solve = judge.propose({"w": raw @ X, **multipliers(a)})
        if solve.ok or judge.exhausted:
            return
        epsilon -= tube.margin(solve.answer)


def solve_linear(judge: Judge, tube: Tube) -> None:
    data = tube.data
    n, p = data.shape
    if min(n, p) > _FACTORED:
        X = data.X if data.is_sparse else frozen(data.X - data.centre)

        def complete(a: np.ndarray) -> Point:
            return {"w": a @ X, **multipliers(a)}

        decompose(judge, tube, ComputedGram(Polynomial(), X, data.centre), complete)
    elif p >= n:
        _wide(judge, tube)
    else:
        _tall(judge, tube)
