"""Products in twice the working precision, the same on every platform.

A number is a pair (hi, lo) of floats whose exact sum it is. The error-free transformations are those of
Knuth and of Ogita, Rump and Oishi.
"""

from typing import Any

import numpy as np
from numba.extending import intrinsic
from scipy import sparse

from cvxreg.numerics.csr import rows_of, rows_per_share
from cvxreg.numerics.jit import compiled, frozen, has_fma, inlined, summed
from cvxreg.numerics.threads import over_slices, rows_per_slice

EPS = float(np.finfo(float).eps)
UNIT = EPS / 2  # the relative error of one rounding

Pair = tuple[float, float]
Matrix = Any  # a C-ordered float64 array, or CSR


def sum_error(terms: Any) -> Any:
    """Of a sum in any order, relative to its terms' magnitudes, with a few roundings inside each term."""
    return (terms + 8) * UNIT * (1 + 1e-3)


@intrinsic
def _fused(context: Any, a: Any, b: Any, c: Any) -> Any:
    return a(a, a, a), lambda context, builder, signature, arguments: builder.fma(*arguments)


@inlined
def _halves(x: float) -> Pair:
    """Veltkamp's split into two floats of 26 bits, whose products are exact."""
    stretched = x * (2.0**27 + 1)
    hi = stretched - (stretched - x)
    return hi, x - hi


@inlined
def _unfused(a: float, b: float, c: float) -> float:
    product, (a_hi, a_lo), (b_hi, b_lo) = a * b, _halves(a), _halves(b)
    return (product + c) + (((a_hi * b_hi - product) + a_hi * b_lo + a_lo * b_hi) + a_lo * b_lo)


# a·b + c, with one rounding wherever fl(a·b) + c is exact. Without the instruction, a library's `fma` would
# be a slow call, so Dekker's product takes its place.
fma = _fused if has_fma() else _unfused


@inlined
def two_sum(a: float, b: float) -> Pair:
    total = a + b
    share = total - a
    return total, (a - (total - share)) + (b - share)


@inlined
def add_product(hi: float, lo: float, a: float, b: float) -> Pair:
    """(hi, lo) + a·b."""
    product = a * b
    hi, error = two_sum(hi, product)
    return hi, lo + (error + fma(a, b, -product))


@inlined
def multiply(a: Pair, b: Pair) -> Pair:
    product = a[0] * b[0]
    return two_sum(product, fma(a[0], b[0], -product) + (a[0] * b[1] + a[1] * b[0]))


@inlined
def add(a: Pair, b: float) -> Pair:
    hi, error = two_sum(a[0], b)
    return two_sum(hi, error + a[1])


@inlined
def _extract(x: float, w: float, pivot: float) -> Pair:
    """x·w as a multiple of the pivot's last place, and the rest.

    The first parts add exactly, in any order.
    """
    coarse = fma(x, w, pivot) - pivot
    return coarse, fma(x, w, -coarse)


@inlined
def _store(out: Any, i: int, y: float, b: float, coarse: float, fine: float, size: float, terms: int) -> None:
    out[0, i], out[1, i] = add(add(two_sum(y, -b), -coarse), -fine)
    out[2, i] = 2 * ((terms + 2) * EPS) ** 2 * (size + abs(y - b))


@summed
def _dense_residuals(X: Any, w: Any, y: Any, b: float, out: Any, start: int) -> None:
    for i in range(X.shape[0]):
        size, coarse, fine = 0.0, 0.0, 0.0
        for j in range(X.shape[1]):
            size += abs(X[i, j] * w[j])
        for j in range(X.shape[1]):
            first, second = _extract(X[i, j], w[j], 4 * size)
            coarse, fine = coarse + first, fine + second
        _store(out, start + i, y[i], b, coarse, fine, size, X.shape[1])


@summed
def _sparse_residuals(X: Any, w: Any, y: Any, b: float, out: Any, start: int) -> None:
    values, columns, starts = X
    for i in range(len(y)):
        size, coarse, fine = 0.0, 0.0, 0.0
        for k in range(starts[i], starts[i + 1]):
            size += abs(values[k] * w[columns[k]])
        for k in range(starts[i], starts[i + 1]):
            first, second = _extract(values[k], w[columns[k]], 4 * size)
            coarse, fine = coarse + first, fine + second
        _store(out, start + i, y[i], b, coarse, fine, size, np.int64(starts[i + 1] - starts[i]))


def residuals(X: Matrix, w: np.ndarray, y: np.ndarray, b: float) -> np.ndarray:
    """y − Xw − b as three rows: hi, lo, and a bound on the error of hi + lo."""
    out = np.empty((3, len(y)))
    w, y, b = np.array(w, dtype=float), frozen(y), float(b)
    if sparse.issparse(X):
        over_slices(
            lambda part: _sparse_residuals(rows_of(X, part), w, y[part], b, out, part.start),
            len(y),
            rows_per_share(X),
        )
    else:
        X = frozen(X)
        over_slices(
            lambda part: _dense_residuals(X[part], w, y[part], b, out, part.start),
            len(y),
            rows_per_slice(len(w)),
        )
    return out


def affine(X: Matrix, w: Any, b: float) -> np.ndarray:
    """Xw + b, rounded once. Each row's value depends on that row alone."""
    rows = X if sparse.issparse(X) else np.ascontiguousarray(X)
    return 0.0 - residuals(rows, w, np.zeros(X.shape[0]), b)[0]


@inlined
def _centre(out: Any, centre: Any, hi: float, lo: float) -> None:
    """Turn Xᵀu into (X − centre)ᵀu and append Σu = (hi, lo)."""
    for j in range(len(centre)):
        out[0, j], out[1, j] = add_product(out[0, j], out[1, j] - centre[j] * lo, -centre[j], hi)
    out[0, -1], out[1, -1] = hi, lo


@compiled
def _dense_correlations(X: Any, s: Any, hi: Any, lo: Any, centre: Any, out: Any) -> None:
    total, tail = 0.0, 0.0
    upper, lower = out[0], out[1]
    for i in range(X.shape[0]):
        u, small = multiply((s[i], 0.0), (hi[i], lo[i]))
        total, tail = add_product(total, tail + small, u, 1.0)
        for j in range(X.shape[1]):
            upper[j], lower[j] = add_product(upper[j], lower[j] + X[i, j] * small, X[i, j], u)
    _centre(out, centre, total, tail)


@compiled
def _sparse_correlations(
    values: Any, columns: Any, starts: Any, s: Any, hi: Any, lo: Any, centre: Any, out: Any
) -> None:
    total, tail = 0.0, 0.0
    for i in range(len(s)):
        u, small = multiply((s[i], 0.0), (hi[i], lo[i]))
        if u == 0:
            continue
        total, tail = add_product(total, tail + small, u, 1.0)
        for k in range(starts[i], starts[i + 1]):
            j = columns[k]
            out[0, j], out[1, j] = add_product(out[0, j], out[1, j] + values[k] * small, values[k], u)
    _centre(out, centre, total, tail)


def correlations(
    X: Matrix, centre: np.ndarray, hi: np.ndarray, lo: np.ndarray | None = None, s: np.ndarray | None = None
) -> np.ndarray:
    """(X − centre)ᵀu, then Σu, for u = s·(hi + lo).

    Beyond its final rounding, each entry is within (n·EPS)² of the sum of its terms' magnitudes.
    """
    n, p = X.shape
    hi, lo, s = map(frozen, (hi, np.zeros(n) if lo is None else lo, np.ones(n) if s is None else s))

    def share(part: slice) -> np.ndarray:
        out = np.zeros((2, p + 1))
        if sparse.issparse(X):
            _sparse_correlations(*rows_of(X, part), s[part], hi[part], lo[part], centre, out)
        else:
            _dense_correlations(frozen(X[part]), s[part], hi[part], lo[part], centre, out)
        return out

    shares = over_slices(share, n, rows_per_share(X) if sparse.issparse(X) else max(256, rows_per_slice(p)))
    if len(shares) == 1:
        return shares[0].sum(axis=0)
    return correlations(np.vstack(shares), np.zeros(p + 1), np.ones(2 * len(shares)))[:-1]


@compiled
def _total(values: Any) -> float:
    hi, lo = 0.0, 0.0
    for value in values:
        hi, error = two_sum(hi, value)
        lo += error
    return hi + lo


def exact_sum(values: np.ndarray) -> float:
    """As accurate as `correlations`."""
    return float(_total(frozen(np.ascontiguousarray(values))))
