"""The kernel matrix of the training rows: computed on demand, or stored and tested."""

from __future__ import annotations

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from scipy.linalg import eigh, lapack

from cvxreg.arithmetic import EPS, Matrix, residuals
from cvxreg.errors import InputError, TooLargeError
from cvxreg.kernels.functions import Formula
from cvxreg.limits import require_memory

TESTED_ROWS = 20_000  # the most rows of a kernel that has to be factored to be trusted
_PRECISE_ENTRIES = 10**8  # the most that are worth evaluating in twice the precision
ALL = slice(None)


class Gram(ABC):
    largest: float  # no entry is larger in magnitude
    deficit = 0.0  # how far the centred matrix's eigenvalues reach below zero

    @abstractmethod
    def block(self, rows: Any = ALL) -> np.ndarray:
        """K[rows, rows], as a new array."""

    @abstractmethod
    def product(self, rows: Any, columns: np.ndarray, a: np.ndarray) -> np.ndarray:
        """K[rows, columns]a."""

    @abstractmethod
    def evaluate(self, a: np.ndarray, precise: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Ka as hi, lo, and a bound on the error of hi + lo."""

    def rough(self) -> Gram:
        """A faster, less accurate copy to search with, or this one."""
        return self

    def convex(self) -> np.ndarray:
        """K itself, or its centred form where only that is positive semidefinite."""
        return self.block()


class ComputedGram(Gram):
    """No n-by-n matrix is held."""

    def __init__(self, kernel: Formula, X: Matrix, centre: np.ndarray) -> None:
        self.kernel, self.X, self.centre = kernel, X, centre
        with np.errstate(over="ignore"):
            self.largest = float(np.abs(kernel.diagonal(X)).max())
        if not self.largest < 1e200:
            raise InputError("The kernel overflows on this data. Standardise X, or lower gamma or degree.")

    def _rows(self, rows: Any) -> Matrix:
        return self.X[rows] if rows is ALL or sparse.issparse(self.X) else self.X.take(rows, axis=0)

    def block(self, rows: Any = ALL) -> np.ndarray:
        X = self._rows(rows)
        return self.kernel.block(X, X)

    def product(self, rows: Any, columns: np.ndarray, a: np.ndarray) -> np.ndarray:
        return self.kernel.product(self._rows(rows), self._rows(columns), a)

    def evaluate(self, a: np.ndarray, precise: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        support = np.flatnonzero(a != 0)
        if len(support) == 0:
            out = np.zeros((len(a), 3))
        elif precise and not sparse.issparse(self.X) and len(a) * len(support) <= _PRECISE_ENTRIES:
            out = self.kernel.precise_product(self.X, self._rows(support), a[support])
        else:
            out = self.kernel.bounded_product(self.X, self._rows(support), a[support])
        return out[:, 0], out[:, 1], out[:, 2]

    @cached_property
    def whole(self) -> Gram:
        """Stored, for a search on few rows."""
        return StoredGram(self.block())

    def rough(self) -> Gram:
        return self._rough

    @cached_property
    def _rough(self) -> Gram:
        single = self.kernel.single(self.X, self.centre)
        return self if single is None else ComputedGram(self.kernel, single, self.centre)


def require_testable(n: int) -> None:
    remedy = "Use fewer rows, or the linear, RBF or polynomial kernel with coef0 ≥ 0."
    if n > TESTED_ROWS:
        raise TooLargeError(
            f"This kernel must be factored to show that it is positive semidefinite, which is limited to "
            f"{TESTED_ROWS:,} rows; there are {n:,}. {remedy}"
        )
    require_memory(24 * n**2, f"Testing a kernel matrix of {n:,} rows", remedy)


def centred(K: np.ndarray) -> np.ndarray:
    """K with its row and column means taken out, which leaves aᵀKa unchanged where Σa = 0."""
    means = K.mean(axis=0)
    K = K - means
    K -= (means - means.mean())[:, None]
    return K


def factor(K: np.ndarray) -> np.ndarray:
    """L with LLᵀ = K to rounding and as few columns as its rank, by Cholesky with pivoting."""
    L, pivots, rank, _ = lapack.dpstrf(K, lower=True, tol=4 * EPS * max(K.diagonal().max(), 0.0))
    return np.tril(L[:, :rank])[np.argsort(pivots)] if rank else np.zeros((len(K), 1))


def _factors(K: np.ndarray, shift: float) -> bool:
    """Whether K + shift·I has a Cholesky factor. K is overwritten."""
    K.flat[:: len(K) + 1] += shift
    return lapack.dpotrf(K.T, overwrite_a=True, clean=False)[1] == 0


def deficit(K: np.ndarray) -> float:
    """How far the centred K is from positive semidefinite: 0 within float64's rounding.

    Beyond float32's rounding K is indefinite, and no lower bound exists.
    """
    size = len(K) * max(np.abs(K.diagonal()).max(), np.abs(K[0]).max()) or 1e-300
    if _factors(centred(K), 8 * EPS * size):
        return 0.0
    lowest = float(eigh(centred(K), eigvals_only=True, subset_by_index=(0, 0), overwrite_a=True)[0])
    if lowest < -float(np.finfo(np.float32).eps) * size:
        raise InputError(
            f"The kernel is indefinite: its centred matrix has the eigenvalue {lowest:.3g}, so it is not "
            "positive semidefinite, the problem is not convex and no bound can be proven."
        )
    return max(-lowest, 0.0)


class StoredGram(Gram):
    """A matrix whose entries are taken as exact."""

    def __init__(self, K: np.ndarray) -> None:
        self.K, self.largest = K, float(max(K.max(), -K.min()))

    def block(self, rows: Any = ALL) -> np.ndarray:
        return self.K.copy() if rows is ALL else self.K.take(rows[:, None] * len(self.K) + rows)

    def product(self, rows: Any, columns: np.ndarray, a: np.ndarray) -> np.ndarray:
        return (a @ self.K[columns])[rows]

    def evaluate(self, a: np.ndarray, precise: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        hi, lo, error = residuals(self.K, -a, np.zeros(len(a)), 0.0)
        return hi, lo, error

    @cached_property
    def _definite(self) -> bool:
        return _factors(self.block(), 8 * EPS * np.abs(self.K.diagonal()).sum())

    def convex(self) -> np.ndarray:
        return self.block() if self._definite else centred(self.K)


def tested(K: np.ndarray) -> StoredGram:
    """K, once it is shown to be symmetric and positive semidefinite when centred."""
    gram, lopsided = StoredGram(K), np.abs(K - K.T).max()
    if lopsided > 1e-5 * gram.largest:
        raise InputError(f"The kernel matrix is not symmetric: K and Kᵀ differ by up to {lopsided:.3g}.")
    gram.deficit = deficit(K) + (lopsided * np.sqrt(len(K)) if lopsided > 64 * EPS * gram.largest else 0.0)
    return gram


class TestedGram(ComputedGram):
    """A formula that is not positive semidefinite for every X, but is for this one."""

    def __init__(self, kernel: Formula, X: Matrix, centre: np.ndarray) -> None:
        super().__init__(kernel, X, centre)
        self._stored = tested(self.block())
        self.deficit, self.largest = self._stored.deficit, self._stored.largest

    def convex(self) -> np.ndarray:
        return self._stored.convex()
