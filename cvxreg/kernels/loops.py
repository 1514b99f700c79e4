"""The compiled inner loops of the kernels.

The RBF loops take differences directly, so that offsets cost no accuracy, and evaluate the exponential
inline, so that the compiler can vectorise it. Rows come transposed, with features padded to fours.
"""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit
from numba.extending import intrinsic

from cvxreg.arithmetic import Pair, add, add_product, compiled, fma, inlined, multiply, two_sum

TILE = 256  # rows that stay in the first-level cache
CHUNK = 32  # terms added plainly before a compensated addition

_vectorised = njit(cache=True, nogil=True, error_model="numpy", fastmath={"nnan", "ninf"})


def exp2_constants(dtype: Any) -> tuple[Any, ...]:
    """The lowest exponent, the number whose addition rounds to an integer, then 2ˣ's series, highest first."""
    degree, lowest = (6, -60) if dtype == np.float32 else (13, -500)
    series = [math.log(2) ** k / math.factorial(k) for k in range(degree, -1, -1)]
    return tuple(map(np.dtype(dtype).type, [lowest, 1.5 * 2 ** np.finfo(dtype).nmant, *series]))


@intrinsic
def _times_power(context: Any, value: Any, rounded: Any) -> Any:
    """value·2ᵏ, where the integer k sits in the low bits of `rounded`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        integer = ir.IntType(value.bitwidth)
        bits, k = (builder.bitcast(argument, integer) for argument in arguments)
        exponent = builder.shl(k, integer(23 if value.bitwidth == 32 else 52))
        return builder.bitcast(builder.add(bits, exponent), arguments[0].type)

    return value(value, value), generate


@inlined
def _exp2(x: Any, constants: Any) -> Any:
    x = x if x > constants[0] else constants[0]
    rounded = x + constants[1]
    fraction = x - (rounded - constants[1])
    value = constants[2]
    for k in range(3, len(constants)):
        value = fma(value, fraction, constants[k])
    return _times_power(value, rounded)


@inlined
def _four_squares(tile: Any, d: int, i: int, z: Any, total: Any) -> Any:
    d0, d1, d2, d3 = tile[d, i] - z[0], tile[d + 1, i] - z[1], tile[d + 2, i] - z[2], tile[d + 3, i] - z[3]
    return fma(d3, d3, fma(d2, d2, fma(d1, d1, fma(d0, d0, total))))


@inlined
def _leading_squares(tile: Any, Z: Any, j: int, squares: Any) -> Any:
    """Squared distances to Z[j] over all but the last four features, which are returned."""
    last = Z.shape[1] - 4
    for d in range(0, last, 4):
        z = (Z[j, d], Z[j, d + 1], Z[j, d + 2], Z[j, d + 3])
        if d == 0:
            for i in range(TILE):
                squares[i] = _four_squares(tile, d, i, z, np.float32(0))
        else:
            for i in range(TILE):
                squares[i] = _four_squares(tile, d, i, z, squares[i])
    return Z[j, last], Z[j, last + 1], Z[j, last + 2], Z[j, last + 3]


@inlined
def _load(tile: Any, X: Any, start: int) -> int:
    count = min(TILE, len(X) - start)
    for i in range(count):
        for d in range(X.shape[1]):
            tile[d, i] = X[start + i, d]
    return count


@_vectorised
def rbf_product(X: Any, Z: Any, a: Any, rate: Any, constants: Any, work: Any, out: Any) -> None:
    """Add Σⱼ aⱼ 2^(rate·‖x − zⱼ‖²) to out[:, 0] + out[:, 1], and the sum of magnitudes to out[:, 2]."""
    tile, squares, sums, sizes = work[3:], work[0], work[1], work[2]
    last = Z.shape[1] - 4
    for start in range(0, len(X), TILE):
        count = _load(tile, X, start)
        for first in range(0, len(Z), CHUNK):
            for j in range(first, min(first + CHUNK, len(Z))):
                z, weight = _leading_squares(tile, Z, j, squares), a[j]
                for i in range(TILE):
                    k = _exp2(rate * _four_squares(tile, last, i, z, squares[i]), constants)
                    sums[i] = fma(k, weight, sums[i])
                    sizes[i] = fma(k, abs(weight), sizes[i])
            for i in range(count):
                out[start + i, 0], error = two_sum(out[start + i, 0], np.float64(sums[i]))
                out[start + i, 1] += error
                sums[i] = 0
        for i in range(TILE):
            if i < count:
                out[start + i, 2] = sizes[i]
            sizes[i] = 0


@_vectorised
def rbf_block(X: Any, Z: Any, rate: Any, constants: Any, work: Any, out: Any) -> None:
    """out[j, i] = 2^(rate·‖xᵢ − zⱼ‖²)."""
    tile, squares = work[3:], work[0]
    last = Z.shape[1] - 4
    for start in range(0, len(X), TILE):
        count = _load(tile, X, start)
        for j in range(len(Z)):
            z, row = _leading_squares(tile, Z, j, squares), out[j, start : start + count]
            for i in range(count):
                row[i] = _exp2(rate * _four_squares(tile, last, i, z, squares[i]), constants)


# exp's series to the tenth power, times 10! so that every coefficient is a float exactly.
_SERIES = tuple(float(math.factorial(10) // math.factorial(k)) for k in range(9, -1, -1))


@inlined
def _exp(x: Pair) -> Pair:
    """eˣ for x ≤ 0, to 1e-25: the series at x / 2ˢ, squared s times."""
    if x[0] < -600:
        return 0.0, 0.0
    halvings = 0
    while x[0] < -(2.0**-8):
        x, halvings = (x[0] / 2, x[1] / 2), halvings + 1
    value = (1.0, 0.0)
    for coefficient in _SERIES:
        value = add(multiply(value, x), coefficient)
    inverse = 1 / _SERIES[-1]
    value = multiply(value, (inverse, fma(-inverse, _SERIES[-1], 1.0) * inverse))
    for _ in range(halvings):
        value = multiply(value, value)
    return value


@compiled
def precise_product(X: Any, Z: Any, a: Any, gamma: float, coef0: float, degree: int, out: Any) -> None:
    """Σⱼ aⱼk(x, zⱼ) in twice the working precision: polynomial, or RBF for a negative degree."""
    for i in range(len(X)):
        for j in range(len(Z)):
            hi, lo = 0.0, 0.0
            if degree < 0:
                for d in range(X.shape[1]):
                    step, small = two_sum(X[i, d], -Z[j, d])
                    hi, lo = add_product(hi, lo + 2 * step * small, step, step)
                k = _exp(multiply((hi, lo), (-gamma, 0.0)))
            else:
                for d in range(X.shape[1]):
                    hi, lo = add_product(hi, lo, X[i, d], Z[j, d])
                base, k = add(multiply(two_sum(hi, lo), (gamma, 0.0)), coef0), (1.0, 0.0)
                for _ in range(degree):
                    k = multiply(k, base)
            out[i, 0], out[i, 1] = add_product(out[i, 0], out[i, 1] + k[1] * a[j], k[0], a[j])
