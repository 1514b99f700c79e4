"""The kernel matrix of the training rows: computed on demand, or stored and tested."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from cvxreg.errors import InputError, TooLargeError
from cvxreg.kernels import loops
from cvxreg.kernels.functions import Formula
from cvxreg.numerics.arithmetic import EPS, Matrix, residuals
from cvxreg.numerics.jit import frozen
from cvxreg.numerics.limits import available_memory, require_memory
from cvxreg.numerics.linalg import factor_in_place, pivoted_cholesky

TESTED_ROWS = 20_000  # the most rows of a kernel that has to be factored to be trusted
_STORED_ROWS = 8000  # the most whose matrix a search keeps: 0.5 GB
_PRECISE_ENTRIES = 10**8  # the most that are worth evaluating in twice the precision
_PRECISE_TERMS = 10**10  # likewise, times the features of sparse rows, which are filled in
ALL = slice(None)


class Gram(ABC):
    largest: float  # no entry is larger in magnitude
    deficit = 0.0  # how far the centred matrix's eigenvalues reach below zero

    @abstractmethod
    def block(self, rows: Any = ALL) -> np.ndarray:
        """K[rows, rows], as a new array."""

    @abstractmethod
    def diagonal(self) -> np.ndarray: ...

    @abstractmethod
    def columns(self, rows: slice, columns: np.ndarray) -> np.ndarray:
        """K[rows, columns]."""

    @abstractmethod
    def product(self, rows: Any, columns: Any, a: np.ndarray) -> np.ndarray:
        """K[rows, columns]a."""

    @abstractmethod
    def evaluate(self, a: np.ndarray, precise: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Ka as hi, lo, and a bound on the error of hi + lo, which also holds for the kernel's `evaluate`."""

    def can_refine(self, a: np.ndarray) -> bool:
        """Whether a precise evaluation is more accurate, and affordable."""
        return False

    def for_search(self, few: int) -> Gram:
        """A stored copy if there are `few` rows, or the entries are costly and fit in memory; or this one."""
        return self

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

    def diagonal(self) -> np.ndarray:
        return np.abs(self.kernel.diagonal(self.X))

    def columns(self, rows: slice, columns: np.ndarray) -> np.ndarray:
        return self.kernel.block(self.X[rows], self._rows(columns))

    def product(self, rows: Any, columns: Any, a: np.ndarray) -> np.ndarray:
        return self.kernel.product(self._rows(rows), self._rows(columns), a)

    def evaluate(self, a: np.ndarray, precise: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        support = np.flatnonzero(a != 0)
        anchors = self.X if len(support) == len(a) else self._rows(support)
        out = self.kernel.evaluate(self.X, anchors, a[support], precise)
        return out[:, 0], out[:, 1], out[:, 2]

    def can_refine(self, a: np.ndarray) -> bool:
        entries = len(a) * int(np.count_nonzero(a))
        return entries <= _PRECISE_ENTRIES and entries * self.X.shape[1] <= _PRECISE_TERMS

    def for_search(self, few: int) -> Gram:
        n = self.X.shape[0]
        if n <= few or (
            n <= _STORED_ROWS and self.kernel.is_costly(self.X) and 32 * n**2 < available_memory()
        ):
            return self._whole
        return self

    @cached_property
    def _whole(self) -> Gram:
        return StoredGram(self.block(), self.largest)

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
    L = pivoted_cholesky(K, 4 * EPS * max(K.diagonal().max(), 0.0))
    return L if L.size else np.zeros((len(K), 1))


def _factors(K: np.ndarray, shift: float) -> bool:
    """Whether K + shift·I has a Cholesky factor. K is overwritten."""
    K.flat[:: len(K) + 1] += shift
    return factor_in_place(K)


def deficit(K: np.ndarray, intercept: bool) -> float:
    """How far K is from positive semidefinite, to within a factor of 2; or 0 within float64's rounding.

    An intercept lets K be centred first. Beyond float32's rounding K is indefinite, and no bound exists.
    """
    fresh = centred if intercept else np.copy
    size = len(K) * max(np.abs(K.diagonal()).max(), np.abs(K[0]).max()) or 1e-300
    low, high = 8 * EPS * size, float(np.finfo(np.float32).eps) * size
    if _factors(fresh(K), low):
        return 0.0
    if not _factors(fresh(K), high):
        raise InputError(
            f"The kernel is indefinite: its matrix has an eigenvalue below {-high:.1g}, so it is not "
            "positive semidefinite, the problem is not convex and no bound can be proven."
        )
    while high > 2 * low:
        middle = math.sqrt(low) * math.sqrt(high)
        low, high = (low, middle) if _factors(fresh(K), middle) else (middle, high)
    return high


class StoredGram(Gram):
    """A matrix whose entries define the problem."""

    lopsided = 0.0  # the most that K differs from its transpose; the problem is that of their mean

    def __init__(self, K: np.ndarray, largest: float | None = None) -> None:
        self.K, self.largest = K, float(max(K.max(), -K.min())) if largest is None else largest

    def block(self, rows: Any = ALL) -> np.ndarray:
        return self.K.copy() if rows is ALL else self.K.take(rows[:, None] * len(self.K) + rows)

    def diagonal(self) -> np.ndarray:
        return np.abs(self.K.diagonal())

    def columns(self, rows: slice, columns: np.ndarray) -> np.ndarray:
        return self.K[rows, columns]

    def product(self, rows: Any, columns: Any, a: np.ndarray) -> np.ndarray:
        if columns is ALL:
            return (a @ self.K)[rows]
        loops.add_rows(frozen(self.K), columns, a, out := np.zeros(len(self.K)))
        return out[rows]

    def evaluate(self, a: np.ndarray, precise: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        hi, lo, error = residuals(self.K, -a, np.zeros(len(a)), 0.0)
        return hi, lo, error + self.lopsided * np.abs(a).sum()

    @cached_property
    def _definite(self) -> bool:
        return _factors(self.block(), 8 * EPS * np.abs(self.K.diagonal()).sum())

    def convex(self) -> np.ndarray:
        return self.block() if self._definite else centred(self.K)


def tested(K: np.ndarray, intercept: bool) -> StoredGram:
    """K, once it is shown to be symmetric and positive semidefinite."""
    gram, lopsided = StoredGram(K), np.abs(K - K.T).max()
    if lopsided > 1e-5 * gram.largest:
        raise InputError(f"The kernel matrix is not symmetric: K and Kᵀ differ by up to {lopsided:.3g}.")
    gram.lopsided = float(lopsided)
    gram.deficit = deficit(K, intercept) + (
        lopsided * np.sqrt(len(K)) if lopsided > 64 * EPS * gram.largest else 0.0
    )
    return gram


class TestedGram(ComputedGram):
    """A formula that is not positive semidefinite for every X, but is for this one."""

    def __init__(self, kernel: Formula, X: Matrix, centre: np.ndarray, intercept: bool) -> None:
        super().__init__(kernel, X, centre)
        self._stored = tested(self.block(), intercept)
        self.deficit, self.largest = self._stored.deficit, self._stored.largest

    def convex(self) -> np.ndarray:
        return self._stored.convex()
