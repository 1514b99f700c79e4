"""Coordinate descent for the squared loss and a kinked penalty, through a Gram matrix or on the columns."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from cvxreg.numerics.jit import compressed, inlined, summed
from cvxreg.proof.penalties import Penalty

BLAS_GAIN = 12  # how much faster a factorisation does its arithmetic than a sweep
_SCATTERED = 10  # how much more a sparse entry costs than a dense one


@inlined
def _shrunk(z: float, curvature: float, penalty: Any) -> float:
    l1, l2, positive = penalty
    size = max((z if positive else abs(z)) - l1, 0.0)
    return np.copysign(size / (curvature + l2), z) if size > 0 and curvature > 0 else 0.0


@summed
def _gram_sweep(G: Any, penalty: Any, w: Any, v: Any) -> None:
    for j in range(len(w)):
        new = _shrunk(v[j] + G[j, j] * w[j], G[j, j], penalty)
        if new != w[j]:
            change, w[j] = new - w[j], new
            for i in range(len(w)):
                v[i] -= change * G[j, i]


@summed
def _dense_sweep(A: Any, squares: Any, penalty: Any, w: Any, r: Any) -> None:
    for j in range(len(w)):
        v = 0.0
        for i in range(len(r)):
            v += A[j, i] * r[i]
        new = _shrunk(v + squares[j] * w[j], squares[j], penalty)
        if new != w[j]:
            change, w[j] = new - w[j], new
            for i in range(len(r)):
                r[i] -= change * A[j, i]


@summed
def _sparse_sweep(
    values: Any, rows: Any, starts: Any, means: Any, squares: Any, penalty: Any, w: Any, r: Any
) -> None:
    for j in range(len(w)):
        v = -means[j] * r[-1]
        for k in range(starts[j], starts[j + 1]):
            v += values[k] * r[rows[k]]
        new = _shrunk(v + squares[j] * w[j], squares[j], penalty)
        if new != w[j]:
            change, w[j] = new - w[j], new
            for k in range(starts[j], starts[j + 1]):
                r[rows[k]] -= change * values[k]
            r[-1] -= change * means[j]


def _numbers(penalty: Penalty) -> tuple[float, float, bool]:
    return float(penalty.l1), float(penalty.l2), bool(penalty.positive)


class Sweeps(ABC):
    """On some columns. The state is whatever a sweep keeps up to date: an affine function of w."""

    @property
    @abstractmethod
    def cost(self) -> float:
        """Of a sweep, in multiplications."""

    def hessian_cost(self, count: int) -> float:
        return 0.0

    @abstractmethod
    def state(self, w: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def sweep(self, penalty: Penalty, w: np.ndarray, state: np.ndarray) -> None:
        """In place."""

    @abstractmethod
    def loss(self, w: np.ndarray, state: np.ndarray) -> float: ...

    @abstractmethod
    def correlation(self, state: np.ndarray) -> np.ndarray:
        """Xᵀu."""

    @abstractmethod
    def hessian(self, support: np.ndarray) -> np.ndarray:
        """As a new array."""


@dataclass(frozen=True, eq=False)
class GramSweeps(Sweeps):
    """The state is Xᵀu. It is q at w = origin, where the loss is `start`."""

    G: np.ndarray
    q: np.ndarray
    start: float
    origin: np.ndarray | float = 0.0

    @property
    def cost(self) -> float:
        return self.G.size

    def state(self, w: np.ndarray) -> np.ndarray:
        return self.q - self.G @ (w - self.origin)

    def sweep(self, penalty: Penalty, w: np.ndarray, state: np.ndarray) -> None:
        _gram_sweep(self.G, _numbers(penalty), w, state)

    def loss(self, w: np.ndarray, state: np.ndarray) -> float:
        return float(max(self.start - (w - self.origin) @ (self.q + state) / 2, 0.0))

    def correlation(self, state: np.ndarray) -> np.ndarray:
        return state

    def hessian(self, support: np.ndarray) -> np.ndarray:
        return self.G[support].take(support, axis=1)


@dataclass(frozen=True, eq=False)
class DenseSweeps(Sweeps):
    """A has a row for each centred column, and the state is the residuals."""

    A: np.ndarray
    y: np.ndarray
    squares: np.ndarray
    gram: Callable[[], GramSweeps]  # which is costly the first time

    @property
    def cost(self) -> float:
        return 1.5 * self.A.size

    def hessian_cost(self, count: int) -> float:
        return len(self.A) * self.A.size / (2 * BLAS_GAIN)

    def state(self, w: np.ndarray) -> np.ndarray:
        return self.y - w @ self.A

    def sweep(self, penalty: Penalty, w: np.ndarray, state: np.ndarray) -> None:
        _dense_sweep(self.A, self.squares, _numbers(penalty), w, state)

    def loss(self, w: np.ndarray, state: np.ndarray) -> float:
        return float(state @ state / 2)

    def correlation(self, state: np.ndarray) -> np.ndarray:
        return self.A @ state

    def hessian(self, support: np.ndarray) -> np.ndarray:
        return self.gram().hessian(support)


@dataclass(frozen=True, eq=False)
class SparseSweeps(Sweeps):
    """A is not centred, so the state is the residuals and then their product with `ones`, of length 1."""

    A: Any
    y: np.ndarray
    squares: np.ndarray
    ones: np.ndarray
    means: np.ndarray  # each column's product with `ones`

    @property
    def cost(self) -> float:
        return _SCATTERED * self.A.nnz

    def state(self, w: np.ndarray) -> np.ndarray:
        r = self.y - self.A @ w
        return np.append(r, r @ self.ones)

    def sweep(self, penalty: Penalty, w: np.ndarray, state: np.ndarray) -> None:
        _sparse_sweep(*compressed(self.A), self.means, self.squares, _numbers(penalty), w, state)

    def loss(self, w: np.ndarray, state: np.ndarray) -> float:
        return float(max(state[:-1] @ state[:-1] - state[-1] ** 2, 0.0) / 2)

    def correlation(self, state: np.ndarray) -> np.ndarray:
        return state[:-1] @ self.A - self.means * state[-1]

    def hessian(self, support: np.ndarray) -> np.ndarray:
        A, means = self.A[:, support], self.means[support]
        return (A.T @ A).toarray() - np.outer(means, means)
