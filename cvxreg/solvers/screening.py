"""Linear SVR in time linear in the rows.

Only about p + 1 rows end on the tube's edge. A few Newton steps on a smoothed loss show which rows might,
and the interior-point method then solves for those alone, with every other multiplier held at 0 or ±C.
Rows that turn out to be on the wrong side are added, until there are none.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy import sparse

from cvxreg.arithmetic import Matrix, summed
from cvxreg.kernels.functions import Polynomial, inner_products
from cvxreg.kernels.gram import ComputedGram
from cvxreg.linalg import cholesky_solve, gram
from cvxreg.models.base import Point
from cvxreg.models.tube import Tube
from cvxreg.progress import announce
from cvxreg.solvers.attempts import Judge
from cvxreg.solvers.coordinate_descent import coordinate_descent
from cvxreg.solvers.decomposition import decompose
from cvxreg.solvers.interior_point import (
    ALPHA,
    LinearSystem,
    by_rows,
    interior_point,
    multipliers,
    penalised_factor,
    settle,
)
from cvxreg.threads import over_slices, rows_per_slice

_FACTORED = 3000  # the largest Newton system, in rows or in features


@summed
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
        self.y = data.y - data.y_mean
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


def _line_search(
    tube: Tube,
    r: np.ndarray,
    change: np.ndarray,
    w: np.ndarray,
    step: np.ndarray,
    width: float,
    enough: float,
) -> float:
    """A safeguarded Newton search along w + length·step, until the slope is under `enough`."""
    length, low, high, a = 1.0, 0.0, np.inf, np.empty(len(r))
    for _ in range(20):
        gain, curvature = _smoothed(r, change, length, tube.C, tube.epsilon, width, a)
        slope = gain - step @ (w + length * step)
        if abs(slope) <= enough:
            break
        low, high = (length, high) if slope > 0 else (low, length)
        length += slope / (curvature + step @ step + 1e-300)
        if not low < length < min(high, 4 * low + 4):
            length = (low + high) / 2 if high < np.inf else 4 * low
    return length


def _approach(judge: Judge, tube: Tube, Z: Design, theta: np.ndarray, keep: int) -> np.ndarray:
    """Newton's method on the smoothed loss, narrowing the smoothing until it spans about `keep` rows."""
    n, C, epsilon = len(Z.y), tube.C, tube.epsilon
    penalised = np.append(np.ones(len(theta) - 1), 0)
    damping = 1e-4 * C.mean() * np.append(tube.data.spread**2, 1)  # for columns that the sample misses
    r, a, span = Z.y - Z.times(theta), np.empty(n), max(n // 16, keep) if theta.any() else n // 2
    for _ in range(60):
        if not judge.proceed():
            break
        stride = max(1, span // (2 * keep))  # a sample of the rows in the band gives curvature enough
        distance = np.abs(np.abs(r[::stride]) - epsilon)
        band = np.argpartition(distance, span // stride)[: span // stride + 1]
        width = max(distance[band[-1]], 1e-9 * tube.y_unit)
        band *= stride
        _smoothed(r, r, 0.0, C, epsilon, width, a)
        curvature = C[band] * (1.0 + (np.abs(r[band]) + epsilon < width)) * (stride / (2 * width))
        descent = Z.pull(a) - penalised * theta
        step = cholesky_solve(penalised_factor(Z.rows(band), curvature, penalised + damping / width), descent)
        change = Z.times(step)
        change *= (length := _line_search(tube, r, change, theta[:-1], step[:-1], width, descent @ step / 5))
        theta, r = theta + length * step, r - change
        if change @ change < n * width**2 / 4:
            if span <= keep:
                break
            span = max(span // 5, keep)
    return theta


def _exactly(
    judge: Judge, tube: Tube, Z: Design, theta: np.ndarray, epsilon: float, keep: int
) -> tuple[np.ndarray, np.ndarray]:
    """θ and a, from the rows nearest the tube's edge at this θ and any others that prove to matter."""
    n, C = len(Z.y), tube.C
    r, doubtful = Z.y - Z.times(theta), np.zeros(n, bool)
    while True:
        outside = np.abs(r) - epsilon
        a, width, rows = np.copysign(C, r) * (outside > 0), tube.y_unit, np.arange(n)
        if n > 4 * keep:
            nearest = np.argpartition(np.abs(outside, out=outside), keep)[: keep + 1]
            doubtful[nearest], width = True, max(outside[nearest[-1]], 1e-6 * width)
            rows = np.flatnonzero(doubtful)
        a[rows] = 0
        pull = Z.pull(a)
        if abs(pull[-1]) > 0.9 * C[rows].sum():  # these rows could not balance the rest
            keep *= 2
            continue
        announce(f"native: interior point on {len(rows):,} of {n:,} rows")
        system = LinearSystem(Z.rows(rows), Z.y[rows], theta, pull)
        state = interior_point(system, C[rows], epsilon, width, judge.proceed)
        a[rows] = settle(state[0, ALPHA] - state[1, ALPHA], state, C[rows], tube.y_unit)
        moved = Z.y - Z.times(system.theta)
        wrong = np.where(a == 0, np.abs(moved) - epsilon, epsilon - np.sign(a) * moved) > 1e-12 * tube.y_unit
        wrong[rows] = False
        if wrong.sum() <= keep:
            theta, r, doubtful = system.theta, moved, doubtful | wrong
        else:  # the guess was too far off for this solution to mean much
            keep *= 2
        if not wrong.any() or judge.exhausted:
            return theta, a


def _tall(judge: Judge, tube: Tube) -> None:
    (n, p), Z, epsilon = tube.data.shape, Design(tube), tube.epsilon
    keep, theta = 100 + 10 * p, np.zeros(p + 1)
    if judge.start and (w := judge.start.get("w")) is not None and len(w) == p:
        theta = np.append(w, judge.start["b"] + Z.shift @ w - tube.data.y_mean)
    if n > 4 * keep:
        theta = _approach(judge, tube, Z, theta, keep)
    for _ in range(2):
        theta, a = _exactly(judge, tube, Z, theta, epsilon, keep)
        solve = judge.propose({"w": theta[:-1].copy(), **multipliers(a)})
        if solve.ok or judge.exhausted:
            return
        epsilon, keep = epsilon - tube.margin(solve.answer), 4 * keep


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
    if min(n, p) > _FACTORED and data.is_sparse:
        coordinate_descent(judge, tube)
    elif min(n, p) > _FACTORED:
        X = data.X - data.centre

        def complete(a: np.ndarray) -> Point:
            return {"w": a @ X, **multipliers(a)}

        decompose(judge, tube, ComputedGram(Polynomial(), X, data.centre), complete)
    elif p >= n:
        _wide(judge, tube)
        if not judge.solves[-1].ok and not judge.exhausted and p <= _FACTORED:
            _tall(judge, tube)  # XXᵀ loses small columns beside large ones, and XᵀX does not
    else:
        _tall(judge, tube)
