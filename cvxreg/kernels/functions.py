"""Kernel functions: blocks k(X, Z), and products k(X, Z)a that never hold the whole block."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from cvxreg.errors import InputError
from cvxreg.kernels import loops
from cvxreg.numerics.arithmetic import EPS, UNIT, Matrix, frozen, residuals
from cvxreg.numerics.linalg import shifted
from cvxreg.threads import over_slices, rows_per_slice

_COLUMNS = 256  # of a tile that BLAS computes
_ROWS = 1024  # of a block that is held at once
_NARROW = 88  # features; past this, a matrix product beats direct differences


def squared_norms(X: Matrix) -> np.ndarray:
    return (
        np.asarray(X.multiply(X).sum(axis=1)).ravel() if sparse.issparse(X) else np.einsum("ij,ij->i", X, X)
    )


def inner_products(X: Matrix, Z: Matrix) -> np.ndarray:
    product = X @ Z.T
    return product.toarray() if sparse.issparse(product) else np.ascontiguousarray(product)


def _width(X: Matrix) -> int:
    """The most terms in one inner product."""
    return int(np.diff(X.indptr).max(initial=0)) if sparse.issparse(X) else X.shape[1]


class Kernel(ABC):
    @abstractmethod
    def block(self, X: Matrix, Z: Matrix) -> np.ndarray:
        """k(xᵢ, zⱼ), with a row for each x."""

    def evaluate(self, X: Matrix, Z: Matrix, a: np.ndarray, precise: bool = False) -> np.ndarray:
        """k(X, Z)a as three columns: hi, lo, and a bound on the error of hi + lo, in any batch of rows."""
        out = np.zeros((X.shape[0], 3))
        # In this thread alone, since the user's function may not be safe in others.
        for start in range(0, len(out) if len(a) else 0, _ROWS):
            K = self.block(X[start : start + _ROWS], Z)
            out[start : start + _ROWS] = residuals(K, -a, np.zeros(len(K)), 0.0).T
        return out

    def product(self, X: Matrix, Z: Matrix, a: np.ndarray) -> np.ndarray:
        """k(X, Z)a, as fast as it can be had, for a solver."""
        tiles = [(Z[j : j + _COLUMNS], a[j : j + _COLUMNS]) for j in range(0, len(a), _COLUMNS)]
        out = np.zeros(X.shape[0])

        def rows(part: slice) -> None:
            block = X[part]
            for anchors, weights in tiles:
                out[part] += self.block(block, anchors) @ weights.astype(block.dtype)

        over_slices(rows, len(out), 2048 if sparse.issparse(X) else 512)
        return out


class Formula(Kernel):
    """A kernel that we compute ourselves, so that its rounding can be bounded."""

    @abstractmethod
    def diagonal(self, X: Matrix) -> np.ndarray: ...

    def evaluate(self, X: Matrix, Z: Matrix, a: np.ndarray, precise: bool = False) -> np.ndarray:
        if not len(a):
            return np.zeros((X.shape[0], 3))
        # Z's form decides the arithmetic, so that X gets the same answer whether it is dense or sparse.
        product = self.precise_product if precise else self.bounded_product
        if sparse.issparse(Z) and not precise:
            return product(sparse.csr_array(X), Z, a)
        Z = Z.toarray() if sparse.issparse(Z) else Z
        if not sparse.issparse(X):
            return product(X, Z, a)
        step = rows_per_slice(X.shape[1], 2**22)
        return np.vstack([product(X[i : i + step].toarray(), Z, a) for i in range(0, X.shape[0] or 1, step)])

    @abstractmethod
    def bounded_product(self, X: Matrix, Z: Matrix, a: np.ndarray) -> np.ndarray:
        """`evaluate`, for X and Z of one form."""

    @abstractmethod
    def precise_product(self, X: np.ndarray, Z: np.ndarray, a: np.ndarray) -> np.ndarray:
        """The same in twice the working precision, some hundred times slower."""

    def single(self, X: Matrix, centre: np.ndarray) -> Matrix | None:
        """X in float32 for a rough search, where that is accurate enough."""
        return None


def _precisely(X: np.ndarray, Z: np.ndarray, a: np.ndarray, *parameters: float) -> np.ndarray:
    out = np.zeros((len(X), 3))
    over_slices(
        lambda part: loops.precise_product(frozen(X[part]), Z, a, *parameters, out[part]),
        len(X),
        max(1, 2**17 // max(1, len(a))),
    )
    return out


@dataclass(frozen=True)
class Polynomial(Formula):
    """(γ xᵀz + coef0)^degree. The defaults give the linear kernel."""

    gamma: float = 1.0
    degree: int = 1
    coef0: float = 0.0

    def _raise(self, products: np.ndarray) -> np.ndarray:
        if self.degree == 0:
            return np.ones_like(products)
        products *= self.gamma
        products += self.coef0
        power = products if self.degree == 1 else products * products
        for _ in range(self.degree - 2):  # far faster than np.power
            power *= products
        return power

    def block(self, X: Matrix, Z: Matrix) -> np.ndarray:
        return self._raise(inner_products(X, Z))

    def diagonal(self, X: Matrix) -> np.ndarray:
        return self._raise(squared_norms(X))

    def product(self, X: Matrix, Z: Matrix, a: np.ndarray) -> np.ndarray:
        if self.degree == 1:
            return self.gamma * (X @ (Z.T @ a)) + self.coef0 * a.sum()
        return super().product(X, Z, a)

    def _magnitudes(self, X: Matrix, Z: Matrix, a: np.ndarray) -> np.ndarray:
        """A bound on Σⱼ|aⱼ|(γ|x|ᵀ|zⱼ| + |coef0|)^degree, by Cauchy–Schwarz and Minkowski."""
        d = max(self.degree, 1)
        reach = (np.abs(a) @ squared_norms(Z) ** (self.degree / 2)) ** (1 / d)
        constant = (abs(self.coef0) if self.degree else 1.0) * np.abs(a).sum() ** (1 / d)
        return (self.gamma * np.sqrt(squared_norms(X)) * reach + constant) ** d

    def bounded_product(self, X: Matrix, Z: Matrix, a: np.ndarray) -> np.ndarray:
        roundings = self.degree * (_width(X) + 4) + min(len(a), _COLUMNS) + len(a) / _COLUMNS + 2
        f = super().product(X, Z, a)
        return np.column_stack([f, np.zeros_like(f), UNIT * roundings * self._magnitudes(X, Z, a)])

    def precise_product(self, X: np.ndarray, Z: np.ndarray, a: np.ndarray) -> np.ndarray:
        out = _precisely(X, Z, a, float(self.gamma), float(self.coef0), int(self.degree))
        out[:, 2] = (EPS * (len(a) + self.degree * (X.shape[1] + 4))) ** 2 * self._magnitudes(X, Z, a)
        return out


_CONSTANTS = {np.dtype(dtype): loops.exp2_constants(dtype) for dtype in (np.float32, np.float64)}


@dataclass(frozen=True)
class RBF(Formula):
    """exp(−γ‖x − z‖²)."""

    gamma: float

    @staticmethod
    def _direct(X: Matrix, Z: Matrix) -> bool:
        return X.shape[1] <= _NARROW and not sparse.issparse(X) and not sparse.issparse(Z)

    def _arguments(self, X: np.ndarray) -> tuple[Any, ...]:
        rate = X.dtype.type(-self.gamma / math.log(2))
        shape = (4 + X.shape[1] + -X.shape[1] % 4, loops.TILE)
        spare = np.zeros(shape[0] * shape[1] + 16, X.dtype)
        start = -spare.ctypes.data % 64 // X.itemsize  # a load that straddles cache lines costs double
        return rate, _CONSTANTS[X.dtype], spare[start : start + shape[0] * shape[1]].reshape(shape)

    @staticmethod
    def _padded(Z: np.ndarray) -> np.ndarray:
        padded = np.zeros((len(Z) + len(Z) % 2, Z.shape[1] + -Z.shape[1] % 4), Z.dtype)
        padded[: len(Z), : Z.shape[1]] = Z
        return padded

    @staticmethod
    def _shifted(X: Matrix, Z: Matrix) -> tuple[Matrix, Matrix]:
        """Both moved to the origin, where ‖x‖² + ‖z‖² − 2xᵀz cancels least."""
        centre = np.asarray(Z.mean(axis=0)).ravel()
        if sparse.issparse(Z):  # only the columns that are mostly offset, which are half full already
            centre = centre * (2 * centre**2 > np.bincount(Z.indices, Z.data**2, Z.shape[1]) / Z.shape[0])
        return shifted(X, centre), shifted(Z, centre)

    def block(self, X: Matrix, Z: Matrix) -> np.ndarray:
        if self._direct(X, Z):
            out, rows = np.empty((len(X), len(Z)), X.dtype), self._padded(X)
            over_slices(
                lambda part: loops.rbf_block(frozen(Z), rows[part.start :], *self._arguments(Z), out[part]),
                len(X),
                2 * max(32, 2**18 // max(1, len(Z))),
            )
            return out
        return _Expanded(self.gamma).block(*self._shifted(X, Z))

    def diagonal(self, X: Matrix) -> np.ndarray:
        return np.ones(X.shape[0])

    def _sums(self, X: np.ndarray, Z: np.ndarray, a: np.ndarray) -> np.ndarray:
        Z, a = self._padded(Z), np.append(a, 0).astype(X.dtype)

        def share(part: slice) -> np.ndarray:
            out = np.zeros((3, part.stop - part.start))
            loops.rbf_product(frozen(X[part]), Z, a, *self._arguments(X), out)
            return out

        return np.hstack(
            over_slices(share, len(X), loops.TILE * max(1, 2**11 // len(a))) or [np.zeros((3, 0))]
        ).T

    def product(self, X: Matrix, Z: Matrix, a: np.ndarray) -> np.ndarray:
        if self._direct(X, Z):
            sums = self._sums(X, Z, a)
            return sums[:, 0] + sums[:, 1]
        return _Expanded(self.gamma).product(*self._shifted(X, Z), a) if len(a) else np.zeros(X.shape[0])

    def bounded_product(self, X: Matrix, Z: Matrix, a: np.ndarray) -> np.ndarray:
        total = np.abs(a).sum()
        if self._direct(X, Z):
            out = self._sums(X, Z, a)
            # An entry is off by its exponent t times a few roundings, and by Jensen's inequality
            # Σ|a|·k·t ≤ size·ln(Σ|a| / size).
            size = np.maximum(out[:, 2], 2.0**-400 * total)
            exponent = np.log(np.maximum(total / size, 1.0))
            out[:, 2] = UNIT * size * (min(len(a), loops.CHUNK) / 2 + 12 + (X.shape[1] + 8) * exponent)
            return out
        X, Z = self._shifted(X, Z)
        f = _Expanded(self.gamma).product(X, Z, a)
        drift = 2 * self.gamma * UNIT * (max(_width(X), _width(Z)) + 8)  # of the exponent, per ‖x‖² + ‖z‖²
        error = drift * (total * squared_norms(X) + np.abs(a) @ squared_norms(Z))
        error += UNIT * total * (min(len(a), _COLUMNS) + len(a) / _COLUMNS + 4)
        return np.column_stack([f, np.zeros_like(f), error])

    def precise_product(self, X: np.ndarray, Z: np.ndarray, a: np.ndarray) -> np.ndarray:
        out = _precisely(X, Z, a, float(self.gamma), 0.0, -1)
        out[:, 2] = (1e-25 + (EPS * (len(a) + X.shape[1])) ** 2) * np.abs(a).sum()
        return out

    def single(self, X: Matrix, centre: np.ndarray) -> Matrix | None:
        if sparse.issparse(X) or not 1e-20 < self.gamma < 1e20:
            return None
        X = X - centre
        # Tiny distances leave K within float32's rounding of a constant; huge ones blur near neighbours.
        return X.astype(np.float32) if 1e-2 < self.gamma * squared_norms(X).mean() < 1e3 else None


@dataclass(frozen=True)
class _Expanded(Kernel):
    """The RBF kernel through ‖x‖² + ‖z‖² − 2xᵀz, for wide or sparse rows."""

    gamma: float

    def block(self, X: Matrix, Z: Matrix) -> np.ndarray:
        exponent = inner_products(X, Z * (2 * self.gamma))
        exponent -= self.gamma * squared_norms(X)[:, None]
        exponent -= self.gamma * squared_norms(Z)
        return np.exp(np.minimum(exponent, 0, out=exponent), out=exponent)


@dataclass(frozen=True)
class Custom(Kernel):
    """The user's function from two tables of rows to their kernel matrix."""

    function: Callable[[Any, Any], Any]

    def block(self, X: Matrix, Z: Matrix) -> np.ndarray:
        K = self.function(X, Z)
        K = K.toarray() if sparse.issparse(K) else np.asarray(K)
        if K.shape != (X.shape[0], Z.shape[0]):
            raise InputError(
                f"kernel(X, Z) must return a matrix of shape {(X.shape[0], Z.shape[0])}, not {K.shape}."
            )
        if not np.isfinite(K).all():
            raise InputError("The kernel function returned NaN or infinity.")
        return np.ascontiguousarray(K, dtype=float)


@dataclass(frozen=True)
class Precomputed(Kernel):
    """Each row of X already holds its kernel values, so Z is a list of its columns."""

    def block(self, X: Matrix, Z: np.ndarray) -> np.ndarray:
        return X[:, Z].toarray() if sparse.issparse(X) else np.ascontiguousarray(X[:, Z])
