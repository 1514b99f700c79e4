"""The compiled inner loops of the kernels.

The RBF loops take differences directly, so that offsets cost no accuracy, and evaluate the exponential
inline, so that the compiler can vectorise it. Z comes padded to an even number of rows, and to features in
fours.
"""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba.extending import intrinsic

from cvxreg.numerics.arithmetic import Pair, add, add_product, fma, multiply, two_sum
from cvxreg.numerics.jit import compiled, compiler, inlined

TILE = 256  # rows that stay in the first-level cache
CHUNK = 64  # terms added plainly before a compensated addition

_vectorised = compiler({"nnan", "ninf"})


def exp2_constants(dtype: Any) -> tuple[Any, ...]:
    """The lowest exponent, the number whose addition rounds to an integer, then 2ˣ's series, descending."""
    degree, lowest = (5, -60) if dtype == np.float32 else (11, -500)
    series = np.array([math.log(2) ** k / math.factorial(k) for k in range(degree + 4)])
    for k in range(degree + 3, degree, -1):  # Chebyshev's economisation on ±½ folds in three more terms
        chebyshev = np.polynomial.chebyshev.cheb2poly([0] * k + [1]) * 2.0 ** np.arange(k + 1)
        series = (series - chebyshev * (series[k] / chebyshev[k]))[:k]
    return tuple(map(np.dtype(dtype).type, [lowest, 1.5 * 2 ** np.finfo(dtype).nmant, *series[::-1]]))


@intrinsic
def _mad(context: Any, a: Any, b: Any, c: Any) -> Any:
    """a·b + c, fused only where the processor can. `fma` would be a library call on any other."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.fadd(
            builder.fmul(*arguments[:2], flags=["contract"]), arguments[2], flags=["contract"]
        )

    return a(a, a, a), generate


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
    square, odd, even = fraction * fraction, constants[2], constants[3]
    for k in range(4, len(constants), 2):  # two short chains run faster than Horner's one
        odd, even = _mad(odd, square, constants[k]), _mad(even, square, constants[k + 1])
    return _times_power(_mad(odd, fraction, even), rounded)


@inlined
def _four_squares(x: Any, z: Any, total: Any) -> Any:
    d0, d1, d2, d3 = x[0] - z[0], x[1] - z[1], x[2] - z[2], x[3] - z[3]
    return _mad(d3, d3, _mad(d2, d2, _mad(d1, d1, _mad(d0, d0, total))))


@inlined
def _squares(work: Any, Z: Any, j: int) -> None:
    """work[0] and work[1] become the squared distances from the tile, work[4:], to Z[j] and Z[j + 1]."""
    for d in range(0, Z.shape[1], 4):
        first = (Z[j, d], Z[j, d + 1], Z[j, d + 2], Z[j, d + 3])
        second = (Z[j + 1, d], Z[j + 1, d + 1], Z[j + 1, d + 2], Z[j + 1, d + 3])
        for i in range(TILE):
            x = (work[d + 4, i], work[d + 5, i], work[d + 6, i], work[d + 7, i])
            work[0, i] = _four_squares(x, first, work[0, i] if d else np.float32(0))
            work[1, i] = _four_squares(x, second, work[1, i] if d else np.float32(0))


@inlined
def _load(work: Any, X: Any, start: int) -> int:
    count = min(TILE, len(X) - start)
    for i in range(count):
        for d in range(X.shape[1]):
            work[d + 4, i] = X[start + i, d]
    return count


@_vectorised
def rbf_product(X: Any, Z: Any, a: Any, rate: Any, constants: Any, work: Any, out: Any) -> None:
    """Add Σⱼ aⱼ 2^(rate·‖x − zⱼ‖²) to out[0] + out[1], and put the sum of magnitudes in out[2]."""
    for start in range(0, len(X), TILE):
        count = _load(work, X, start)
        for first in range(0, len(Z), CHUNK):
            for j in range(first, min(first + CHUNK, len(Z)), 2):
                _squares(work, Z, j)
                a0, a1 = a[j], a[j + 1]
                for i in range(TILE):
                    k0, k1 = _exp2(rate * work[0, i], constants), _exp2(rate * work[1, i], constants)
                    work[2, i] += _mad(k1, a1, k0 * a0)
                    work[3, i] = _mad(k1, abs(a1), _mad(k0, abs(a0), work[3, i]))
            for i in range(count):
                out[0, start + i], error = two_sum(out[0, start + i], np.float64(work[2, i]))
                out[1, start + i] += error
                work[2, i] = 0
        for i in range(count):
            out[2, start + i], work[3, i] = work[3, i], 0


@_vectorised
def rbf_block(X: Any, Z: Any, rate: Any, constants: Any, work: Any, out: Any) -> None:
    """out[j, i] = 2^(rate·‖xᵢ − zⱼ‖²)."""
    for start in range(0, len(X), TILE):
        count = _load(work, X, start)
        for j in range(len(out)):
            if j % 2 == 0:
                _squares(work, Z, j)
            row, squares = out[j, start : start + count], work[j % 2]
            for i in range(count):
                row[i] = _exp2(rate * squares[i], constants)


@_vectorised
def rbf_of_products(products: Any, own: Any, others: Any, rate: Any, constants: Any) -> None:
    """Each xᵢᵀzⱼ becomes 2^(rate·‖xᵢ − zⱼ‖²), given the squared norms of the x and of the z."""
    for i in range(len(own)):
        row = products[i]
        for j in range(len(others)):
            row[j] = _exp2(rate * max((own[i] + others[j]) - (row[j] + row[j]), np.float32(0)), constants)


@compiled
def add_rows(K: Any, rows: Any, a: Any, out: Any) -> None:
    """Add aᵀK[rows] to `out`, without a copy of those rows."""
    for k in range(len(rows)):
        row = K[rows[k]]
        for j in range(len(out)):
            out[j] += a[k] * row[j]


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
