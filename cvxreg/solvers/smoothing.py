"""Newton's method on a bounded loss whose kinks are spread over a width that narrows as it goes.

It shows which rows will end near a kink. Huber's loss is already smooth, and is solved outright.
"""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property, partial
from itertools import islice
from typing import Any

import numpy as np
from scipy import sparse

from cvxreg.data.dataset import FLAT
from cvxreg.numerics import csr
from cvxreg.numerics.arithmetic import Matrix
from cvxreg.numerics.jit import frozen, summed
from cvxreg.numerics.krylov import LinearMap, conjugate_gradients
from cvxreg.numerics.linalg import cholesky_solve, shifted
from cvxreg.numerics.threads import over_slices, rows_per_slice
from cvxreg.proof.problem import Problem
from cvxreg.proof.spaces import LinearSpace
from cvxreg.solvers.attempts import Judge
from cvxreg.solvers.interior_point import Boxes, penalised_factor
from cvxreg.solvers.sparse_squares import FEWEST_PASSES, passes_per_factorisation

_FEW = 64  # rows that show a column's usual size
_SPARSE = 8  # entries for each nonzero, from which a sparse Gram matrix is the quicker
_MANY_COLUMNS = 100
_THINNING = 16
_SAMPLED_STEPS = 12  # of Huber's, after which the Hessian takes every row
_ROUGH = 0.05  # the relative residual of a Newton step that is solved by iterating
_MOST_PASSES = 1000  # of one such step
_CONVERGED = 1e-18  # Newton's decrement, as a share of the loss


def smallest(values: np.ndarray, count: int) -> np.ndarray:
    """The places of the count + 1 smallest values, with the largest of them last."""
    if len(values) > 20 * count:  # a sample gives a cut-off, which spares ordering the rest
        sample = values[::_THINNING]
        rank = min(2 * count // _THINNING + 10, len(sample) - 1)
        places = np.flatnonzero(values <= np.partition(sample, rank)[rank])
        if len(places) > count:
            return places[np.argpartition(values[places], count)[: count + 1]]
    return np.argpartition(values, count)[: count + 1]


class Augmented:
    """Z = [X − shift, 1] with its targets and boxes, without a copy of X where its offsets are harmless.

    An l1 penalty is the absolute loss on one more row for each coefficient, so those rows come last.
    """

    def __init__(self, problem: Problem) -> None:
        data, space, l1 = problem.data, problem.space, problem.penalty.l1
        assert isinstance(space, LinearSpace)
        self.X, self.outlying, self.passes = data.X, np.empty(0, int), passes_per_factorisation(data)
        self.n, self.one, self.unit = len(data.y), float(problem.intercept), problem.y_unit
        spread, self.shift = space.spread, problem.moments.offsets
        # A code for "missing" swamps a column's mean and its standard deviation.
        if not data.is_sparse:
            sample = np.sort(self.X[data.sample[:: max(1, len(data.sample) // _FEW)]], axis=0)
            low, middle, high = sample[np.arange(1, 4) * len(sample) // 4]
            swamped = (spread > 1e3 * (high - low)) & (high > low)
            spread, self.shift = (
                np.where(swamped, high - low, spread),
                np.where(swamped, middle * self.one, self.shift),
            )
            if swamped.any():  # rows with such a code outweigh all the others, so none may be left out
                far = np.abs(self.X[:, swamped] - middle[swamped]) > 1e3 * spread[swamped]
                self.outlying = np.flatnonzero(far.any(axis=1))
        self.offset = self.shift  # the part of the shift that X still holds
        if data.is_sparse or (np.abs(self.shift) > 1e3 * spread).any():
            self.X, self.offset = shifted(self.X, self.shift), np.zeros_like(self.shift)
        self.step = self.n if data.is_sparse else rows_per_slice(len(spread), 2**18)
        self.y, self.boxes = data.y - problem.level, Boxes.of(problem)
        self.penalty = np.append(np.full(len(spread), problem.penalty.l2), 1 - self.one)
        sizes = np.maximum(np.where(spread > FLAT * np.abs(self.shift), spread, 1.0), l1 / problem.c.sum())
        self.sizes = sizes if l1 else sizes[:0]  # of the penalty's rows, so that they are in y's units
        self.stiffness = (
            problem.c.mean() * (problem.loss.high - problem.loss.low) / 2 * np.append(sizes**2, 1)
        )
        if l1:
            self.y = np.append(self.y, np.zeros(len(sizes)))
            self.boxes = replace(self.boxes, C=np.hstack([self.boxes.C, np.tile(l1 / sizes, (2, 1))]))

    def rows(self, chosen: np.ndarray) -> Matrix:
        """Any of the penalty's must come last."""
        own, extra = chosen[chosen < self.n], chosen[chosen >= self.n] - self.n
        X, p = self.X[own], self.X.shape[1]
        if sparse.issparse(X):
            diagonal = sparse.csr_array(
                (self.sizes[extra], (np.arange(len(extra)), extra)), (len(extra), p + 1)
            )
            Z = sparse.vstack([sparse.hstack([X, np.full((len(own), 1), self.one)]), diagonal], format="csr")
            return Z.toarray() if Z.shape[0] * Z.shape[1] < _SPARSE * Z.nnz else Z
        Z = np.zeros((len(chosen), p + 1))
        np.subtract(X, self.offset, out=Z[: len(own), :-1])
        Z[: len(own), -1] = self.one
        Z[len(own) + np.arange(len(extra)), extra] = self.sizes[extra]
        return sparse.csr_array(Z) if p > _MANY_COLUMNS and Z.size > _SPARSE * np.count_nonzero(Z) else Z

    def _part(self, part: slice) -> Matrix:
        return self.X if part.stop - part.start == self.n else self.X[part]

    def times(self, theta: np.ndarray) -> np.ndarray:
        product, constant = np.empty(len(self.y)), self.one * theta[-1] - self.offset @ theta[:-1]
        over_slices(
            lambda part: np.add(self._part(part) @ theta[:-1], constant, out=product[part]), self.n, self.step
        )
        product[self.n :] = self.sizes * theta[: len(self.sizes)]
        return product

    def correlations(self, a: np.ndarray) -> np.ndarray:
        """Zᵀa."""
        total = a[: self.n].sum()
        product = (
            sum(over_slices(lambda part: a[part] @ self._part(part), self.n, self.step)) - total * self.offset
        )
        product[: len(self.sizes)] += self.sizes * a[self.n :]
        return np.append(product, total * self.one)

    @cached_property
    def _squares(self) -> Matrix:
        return self.X.power(2)

    def rough_inverse(self, d: np.ndarray, diagonal: np.ndarray) -> LinearMap:
        """Of ZᵀDZ + diag(diagonal) for sparse X, by conjugate gradients."""
        jacobi = np.append(d @ self._squares, d.sum() * self.one) + diagonal

        def product(theta: np.ndarray) -> np.ndarray:
            correlation = csr.normal_product(self.X, d, theta[:-1], self.one * theta[-1])
            correlation[-1] *= self.one
            return correlation + diagonal * theta

        def inverse(right: np.ndarray) -> np.ndarray:
            enough = _ROUGH**2 * (right @ (right / jacobi))
            for step, r in islice(conjugate_gradients(product, lambda r: r / jacobi, right), _MOST_PASSES):
                if r @ (r / jacobi) <= enough:
                    return step
            return step

        return inverse


@summed
def _smoothed(
    r: Any, change: Any, length: float, above: Any, below: Any, epsilon: float, width: float, a: Any
) -> tuple[float, float]:
    """The multipliers at r − length·change when each kink is spread over ±width.

    Returns aᵀchange, and how fast that falls with the length.
    """
    gain, curvature, slope = 0.0, 0.0, 0.5 / width
    for i in range(len(r)):
        moved = r[i] - length * change[i]
        upper, lower = (
            min(max((moved - epsilon) * slope, -0.5), 0.5),
            min(max((moved + epsilon) * slope, -0.5), 0.5),
        )
        a[i] = (above[i] - below[i]) / 2 + above[i] * upper + below[i] * lower
        gain += a[i] * change[i]
        curvature += change[i] ** 2 * (above[i] * (abs(upper) < 0.5) + below[i] * (abs(lower) < 0.5))
    return gain, curvature * slope


class Smoothed:
    """The current θ and its residuals."""

    def __init__(self, Z: Augmented, theta: np.ndarray) -> None:
        self.Z, self.theta, self.r, self.a = Z, theta, Z.y - Z.times(theta), np.empty(len(Z.y))
        self.above, self.below = map(frozen, Z.boxes.C)

    def multipliers(self, change: np.ndarray, length: float, width: float) -> tuple[float, float]:
        return _smoothed(
            self.r, change, length, self.above, self.below, float(self.Z.boxes.epsilon), width, self.a
        )

    def inverse(self, width: float, band: np.ndarray, stride: int, damping: float) -> LinearMap:
        """Of the Hessian of these rows, each standing for `stride` of them."""
        Z, r, epsilon = self.Z, self.r, self.Z.boxes.epsilon
        if len(Z.outlying):
            band = np.setdiff1d(band, Z.outlying)
        curvature = self.above[band] * (np.abs(r[band] - epsilon) <= width)
        curvature += self.below[band] * (np.abs(r[band] + epsilon) <= width)
        curvature *= stride / (2 * width)
        if len(Z.outlying) or len(Z.sizes):  # these count once each, by the parabola that touches their loss
            others = np.append(Z.outlying, Z.n + np.flatnonzero(np.abs(r[Z.n :]) < width))
            touching = (self.above[others] + self.below[others]) / (2 * np.maximum(np.abs(r[others]), width))
            band, curvature = np.append(band, others), np.append(curvature, touching)
        # The damping is for columns that these rows miss.
        diagonal = Z.penalty + damping * Z.stiffness / width
        if Z.passes >= FEWEST_PASSES and not len(Z.sizes):
            return Z.rough_inverse(np.bincount(band, curvature, Z.n), diagonal)
        return partial(cholesky_solve, penalised_factor(Z.rows(band), curvature, diagonal))

    def step(self, width: float, inverse: LinearMap) -> tuple[np.ndarray, float]:
        """Newton's. Returns the change in the residuals, and the decrement."""
        Z = self.Z
        self.multipliers(self.r, 0.0, width)
        descent = self.descent = Z.correlations(self.a) - Z.penalty * self.theta
        step = inverse(descent)
        change, decrement = Z.times(step), float(descent @ step)
        change *= (length := self._line_search(change, step, width, decrement / 5))
        self.theta = self.theta + length * step
        self.r -= change
        return change, decrement

    def _line_search(self, change: np.ndarray, step: np.ndarray, width: float, enough: float) -> float:
        """A safeguarded Newton search along θ + length·step, until the slope is under `enough`."""
        length, low, high, bent = 1.0, 0.0, np.inf, self.Z.penalty * step
        for _ in range(20):
            gain, curvature = self.multipliers(change, length, width)
            slope = gain - bent @ (self.theta + length * step)
            if abs(slope) <= enough:
                break
            low, high = (length, high) if slope > 0 else (low, length)
            bend = curvature + bent @ step
            length = length + slope / bend if bend > 0 else np.inf
            if not low < length < min(high, 4 * low + 4):
                length = (low + high) / 2 if high < np.inf else 4 * low
        return length

    def narrow(self, judge: Judge, keep: int, least: float) -> bool:
        """Until the smoothing spans about `keep` rows. True if it came down to the width `least` first."""
        n, epsilon = self.Z.n, self.Z.boxes.epsilon
        span = max(n // 16, keep) if self.theta.any() else n // 2
        for _ in range(60):
            if not judge.proceed():
                break
            stride = max(1, span // (2 * keep))  # a sample of the rows in the band gives curvature enough
            distance = np.abs(np.abs(self.r[:n:stride]) - epsilon)
            band = smallest(distance, span // stride)
            if (width := max(distance[band[-1]] * (1 + 1e-9), 1e-9 * self.Z.unit)) <= least:
                return True
            change, _ = self.step(float(width), self.inverse(float(width), band * stride, stride, 1e-4))
            if change @ change < n * width**2 / 4:
                if span <= keep:
                    break
                span = max(span // 5, keep)
        return False

    def converge(self, judge: Judge, delta: float, keep: int) -> None:
        """On Huber's loss itself."""
        last, settled = np.inf, False
        for count in range(4 * _SAMPLED_STEPS):
            if not judge.proceed():
                return
            if not settled:
                inside = np.flatnonzero(np.abs(self.r) < delta)
                stride = max(1, len(inside) // (10 * keep)) if count < _SAMPLED_STEPS else 1
                inverse = self.inverse(delta, inside[::stride], stride, 1e-4 if stride > 1 else 1e-12)
            change, decrement = self.step(delta, inverse)
            # Once few rows cross the bend, a new sample would give no better a Hessian.
            settled = (
                stride > 1 and count + 1 < _SAMPLED_STEPS and change @ change < len(change) * delta**2 / 25
            )
            loss = self.a @ self.r
            if decrement <= _CONVERGED * loss or last <= decrement < 1e-12 * loss:
                break
            # Each step shrinks the gradient g several times over, and an l2 penalty's bracket is g²/2·l2.
            l2, enough = self.Z.penalty[0], judge.settings.tol * loss
            inexact = stride > 1 or self.Z.passes >= FEWEST_PASSES
            if (
                inexact
                and decrement <= 1e-5 * enough
                and (not l2 or self.descent @ self.descent <= l2 * enough)
            ):
                break
            last = decrement
        self.multipliers(self.r, 0.0, delta)
