"""Kernel functions: blocks k(X, Z), and products k(X, Z)a that never hold the whole block."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations_with_replacement
from typing import Any

import numpy as np
from scipy import sparse

from cvxreg.errors import InputError
from cvxreg.kernels import loops
from cvxreg.numerics import csr
from cvxreg.numerics.arithmetic import EPS, UNIT, Matrix, residuals
from cvxreg.numerics.jit import frozen
from cvxreg.numerics.linalg import in_bands, row_gram, shifted
from cvxreg.numerics.threads import over_slices, rows_per_slice

_ROWS = 1024  # of a block that is held at once
_NARROW = 88  # features; past this, a matrix product beats direct differences


def squared_norms(X: Matrix) -> np.ndarray:
    return csr.squared_norms(X) if sparse.issparse(X) else np.einsum("ij,ij->i", X, X)


def _tile(Z: Matrix) -> int:
    """How many rows of Z a product takes at once. A sparse tile is costly to set up, and a dense one free."""
    return 2048 if sparse.issparse(Z) else 256


def _additions(Z: Matrix) -> float:
    """The most that one term of a product goes through: in its tile, and then among the tiles."""
    return min(Z.shape[0], _tile(Z)) + Z.shape[0] / _tile(Z)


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


class OfInnerProducts(Kernel):
    """A kernel whose costly part is XZᵀ."""

    @abstractmethod
    def finisher(self, Z: Matrix) -> Callable[[np.ndarray, Matrix], np.ndarray]:
        """From XZᵀ, which it overwrites, and X to k(X, Z)."""

    def _against(self, Z: Matrix) -> Callable[[Matrix], np.ndarray]:
        finish = self.finisher(Z)
        times = csr.multiplier(Z) if sparse.issparse(Z) else lambda X: X @ Z.T
        return lambda X: finish(times(X), X)

    def block(self, X: Matrix, Z: Matrix) -> np.ndarray:
        if X is Z and not sparse.issparse(X):
            return self.finisher(Z)(row_gram(X), X)
        return in_bands(self._against(Z), sparse.csr_array(X) if sparse.issparse(Z) else X, Z.shape[0])

    def product(self, X: Matrix, Z: Matrix, a: np.ndarray) -> np.ndarray:
        width, out = _tile(Z), np.zeros(X.shape[0])
        if X is Z and len(a) <= _ROWS and X.shape[1] > _NARROW:  # a symmetric block is half the work
            K = self.block(X, X)
            return np.asarray(sum(K[:, j : j + width] @ a[j : j + width] for j in range(0, len(a), width)))
        tiles = [(self._against(Z[j : j + width]), a[j : j + width]) for j in range(0, len(a), width)]

        def share(part: slice) -> None:
            rows = X[part]
            for block, weights in tiles:
                out[part] += block(rows) @ weights.astype(rows.dtype)

        over_slices(share, len(out), 512 if X.shape[1] <= _NARROW else 128)
        return out


class Formula(Kernel):
    """A kernel that we compute ourselves, so that its rounding can be bounded."""

    @abstractmethod
    def diagonal(self, X: Matrix) -> np.ndarray: ...

    @abstractmethod
    def product(self, X: Matrix, Z: Matrix, a: np.ndarray) -> np.ndarray:
        """k(X, Z)a, as fast as it can be had, for a solver."""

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

    def is_costly(self, X: Matrix) -> bool:
        """Whether an entry takes far longer to compute than to fetch from memory."""
        return sparse.issparse(X) or X.shape[1] > _NARROW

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
class Polynomial(OfInnerProducts, Formula):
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

    def finisher(self, Z: Matrix) -> Callable[[np.ndarray, Matrix], np.ndarray]:
        return lambda products, X: self._raise(products)

    def diagonal(self, X: Matrix) -> np.ndarray:
        return self._raise(squared_norms(X))

    def product(self, X: Matrix, Z: Matrix, a: np.ndarray) -> np.ndarray:
        if self.degree == 1:
            return self.gamma * (X @ (Z.T @ a)) + self.coef0 * a.sum()
        return super().product(X, Z, a)

    def feature_count(self, p: int) -> int:
        """Of `features`."""
        return math.comb(p + self.degree, p) - 1 if self.coef0 else math.comb(p + self.degree - 1, p - 1)

    def features(self, X: np.ndarray) -> np.ndarray:
        """Φ with ΦΦᵀ = K less a constant, for coef0 ≥ 0: the terms of the multinomial theorem."""
        columns, roots = [], math.sqrt(self.gamma) * X.T
        for power in range(1 if self.coef0 else self.degree, self.degree + 1):
            share = math.perm(self.degree, power) * self.coef0 ** (self.degree - power)
            for factors in combinations_with_replacement(range(len(roots)), power):
                repeats = math.prod(map(math.factorial, Counter(factors).values()))
                columns.append(math.sqrt(share / repeats) * roots[list(factors)].prod(axis=0))
        return np.column_stack(columns)

    def _magnitudes(self, X: Matrix, Z: Matrix, a: np.ndarray) -> np.ndarray:
        """A bound on Σⱼ|aⱼ|(γ|x|ᵀ|zⱼ| + |coef0|)^degree, by Cauchy–Schwarz and Minkowski."""
        d = max(self.degree, 1)
        reach = (np.abs(a) @ squared_norms(Z) ** (self.degree / 2)) ** (1 / d)
        constant = (abs(self.coef0) if self.degree else 1.0) * np.abs(a).sum() ** (1 / d)
        return (self.gamma * np.sqrt(squared_norms(X)) * reach + constant) ** d

    def bounded_product(self, X: Matrix, Z: Matrix, a: np.ndarray) -> np.ndarray:
        roundings = self.degree * (_width(X) + 4) + _additions(Z) + 2
        f = super().product(X, Z, a)
        return np.column_stack([f, np.zeros_like(f), UNIT * roundings * self._magnitudes(X, Z, a)])

    def precise_product(self, X: np.ndarray, Z: np.ndarray, a: np.ndarray) -> np.ndarray:
        out = _precisely(X, Z, a, float(self.gamma), float(self.coef0), int(self.degree))
        out[:, 2] = (EPS * (len(a) + self.degree * (X.shape[1] + 4))) ** 2 * self._magnitudes(X, Z, a)
        return out


_CONSTANTS = {np.dtype(dtype): loops.exp2_constants(dtype) for dtype in (np.float32, np.float64)}


def _base_two(gamma: float, dtype: np.dtype) -> tuple[Any, Any]:
    """The rate for which exp(−γx) = 2^(rate·x), and the constants of that power."""
    return dtype.type(-gamma / math.log(2)), _CONSTANTS[dtype]


@dataclass(frozen=True)
class RBF(Formula):
    """exp(−γ‖x − z‖²)."""

    gamma: float

    @staticmethod
    def _direct(X: Matrix, Z: Matrix) -> bool:
        return X.shape[1] <= _NARROW and not sparse.issparse(X) and not sparse.issparse(Z)

    def _arguments(self, X: np.ndarray) -> tuple[Any, ...]:
        shape = (4 + X.shape[1] + -X.shape[1] % 4, loops.TILE)
        spare = np.zeros(shape[0] * shape[1] + 16, X.dtype)
        start = -spare.ctypes.data % 64 // X.itemsize  # a load that straddles cache lines costs double
        return *_base_two(self.gamma, X.dtype), spare[start : start + shape[0] * shape[1]].reshape(shape)

    @staticmethod
    def _padded(Z: np.ndarray) -> np.ndarray:
        padded = np.zeros((len(Z) + len(Z) % 2, Z.shape[1] + -Z.shape[1] % 4), Z.dtype)
        padded[: len(Z), : Z.shape[1]] = Z
        return padded

    @staticmethod
    def _shifted(X: Matrix, Z: Matrix) -> tuple[Matrix, Matrix]:
        """Both moved to the origin, where ‖x‖² + ‖z‖² − 2xᵀz cancels least."""
        if sparse.issparse(Z):  # only the columns that are mostly offset, which are half full already
            centre, squares = (
                np.bincount(Z.indices, v, Z.shape[1]) / Z.shape[0] for v in (Z.data, Z.data**2)
            )
            centre = centre * (2 * centre**2 > squares)
        else:
            centre = Z.mean(axis=0)
            if 4 * (centre @ centre) < np.vdot(Z, Z) / len(Z):  # it is near enough, which spares two copies
                return X, Z
        moved = shifted(X, centre)
        return moved, moved if Z is X else shifted(Z, centre)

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
        error += UNIT * total * (_additions(Z) + 12)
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
class _Expanded(OfInnerProducts):
    """The RBF kernel through ‖x‖² + ‖z‖² − 2xᵀz, for wide or sparse rows."""

    gamma: float

    def finisher(self, Z: Matrix) -> Callable[[np.ndarray, Matrix], np.ndarray]:
        norms = squared_norms(Z)

        def finish(products: np.ndarray, X: Matrix) -> np.ndarray:
            rate, constants = _base_two(self.gamma, products.dtype)
            loops.rbf_of_products(products, squared_norms(X), norms, rate, constants)
            return products

        return finish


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
