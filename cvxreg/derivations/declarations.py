"""What a user may declare about an argument: its shape, and the set that it lies in."""

from __future__ import annotations

import math
from collections.abc import Callable
from numbers import Integral, Real
from typing import Any

import numpy as np

from cvxreg.errors import InputError
from cvxreg.symbolic.shapes import Shape, shifted

POSITIVE, ANY = (0, math.inf), (-math.inf, math.inf)
LABELS = {-1, 1}
_ROUNDING = 1e-10  # of an eigenvalue, relative to the largest


def _least_eigenvalue(matrix: np.ndarray) -> float:
    if not _is_symmetric(matrix):
        return -math.inf
    values = np.linalg.eigvalsh(matrix)
    return float(values[0] / (abs(values).max() or 1))


def _is_symmetric(matrix: np.ndarray) -> bool:
    return matrix.shape == matrix.T.shape and np.allclose(matrix, matrix.T, rtol=_ROUNDING, atol=0)


# Each set of matrices, in words and as a test. Of those that are symmetric, the smallest comes first.
MATRICES: dict[str, tuple[str, Callable[[np.ndarray], bool]]] = {
    "pd": ("positive definite", lambda M: _least_eigenvalue(M) > _ROUNDING),
    "psd": ("positive semidefinite", lambda M: _least_eigenvalue(M) > -_ROUNDING),
    "symmetric": ("symmetric", _is_symmetric),
    "full-rank": ("with independent columns", lambda M: np.linalg.matrix_rank(M) == M.shape[1]),
    "full-row-rank": ("with independent rows", lambda M: np.linalg.matrix_rank(M) == M.shape[0]),
    "linear": ("equal to XXᵀ", lambda M: True),
}
SYMMETRIC = ("pd", "psd", "symmetric", "linear")


def checked_shape(name: str, shape: Any) -> Shape:
    axes = shape if isinstance(shape, tuple | list) else [shape]
    try:
        if not all(isinstance(axis, str) or (isinstance(axis, Integral) and int(axis) > 0) for axis in axes):
            raise ValueError(shape)
        return tuple(shifted(axis if isinstance(axis, str) else int(axis), 0) for axis in axes)
    except ValueError:
        raise InputError(
            f"shapes[{name!r}] must be a size such as 'n', 'p+1' or 3, a tuple of these, or () for a scalar; "
            f"got {shape!r}."
        ) from None


def check_set(name: str, allowed: Any) -> None:
    if isinstance(allowed, str):
        valid = allowed in MATRICES and (allowed != "linear" or name == "K")
    elif isinstance(allowed, tuple | list):
        valid = (
            len(allowed) == 2 and all(isinstance(end, Real) for end in allowed) and allowed[0] < allowed[1]
        )
    else:
        valid = isinstance(allowed, set | range) and len(allowed) > 0
    if not valid:
        raise InputError(
            f"parameters[{name!r}] must be an open range such as (0, 1), a set of choices such as {{2, 3}}, "
            f"or for a matrix one of {', '.join(map(repr, MATRICES))} (the last only for K); got {allowed!r}."
        )


def contains(allowed: Any, value: Any) -> bool:
    array = np.asarray(value)
    if isinstance(allowed, str):
        return array.ndim == 2 and bool(MATRICES[allowed][1](array))
    if isinstance(allowed, set | range):
        return bool(np.isin(array, list(allowed)).all())
    return bool(((allowed[0] < array) & (array < allowed[1])).all())


def in_words(shape: Shape, allowed: Any) -> str:
    """Such as "a vector of length n, positive"."""
    kind = (
        f"a vector of length {shape[0]}" if len(shape) == 1 else f"an array of {' × '.join(map(str, shape))}"
    )
    kind = kind.replace("an array", "a matrix") if len(shape) == 2 else kind if shape else "a number"
    if isinstance(allowed, str):
        return f"{kind}, {MATRICES[allowed][0]}"
    if isinstance(allowed, set | range):
        return f"{kind}, from {{{', '.join(map(str, sorted(allowed)))}}}"
    usual = {POSITIVE: f"{kind}, positive", ANY: kind if shape else f"{kind} of either sign"}
    return usual.get(tuple(allowed), f"{kind}, between {allowed[0]:g} and {allowed[1]:g}")


def as_source(allowed: Any) -> str:
    """A set or a shape as the user would type it."""
    if isinstance(allowed, set):
        return f"{{{', '.join(map(repr, sorted(allowed)))}}}"
    return repr(allowed).replace("'", '"').replace("inf", "np.inf")
