"""Validated X, y and weights: the only shape in which data reaches a model."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from cvxreg.errors import InputError
from cvxreg.numerics.arithmetic import exact_sum
from cvxreg.numerics.jit import compiled, compressed, frozen
from cvxreg.numerics.threads import over_slices, rows_per_slice

SMALL = 2**20  # entries; a sparse matrix up to this size is faster dense
FLAT = 1e-15  # a column whose spread is under this share of its mean is constant but for rounding
LARGEST = 1e100  # products of larger numbers overflow, and those of smaller than 1 / LARGEST vanish
_LISTED = 20  # names in a message
_SAMPLED = 255  # rows that a robust spread is taken from
_GOLDEN = (5**0.5 - 1) / 2  # its multiples fall evenly, and in step with no pattern that data has
_MAD_TO_SD = 1.4826  # for normal noise


def median(values: np.ndarray, share: float = 0.5) -> Any:
    """Along the last axis. Always one of the values, so that it never lies between two distant groups."""
    ordered = values.copy()
    ordered.sort()
    return ordered[..., int(share * (values.shape[-1] - 1))]


def robust_spread(
    values: np.ndarray, counted: np.ndarray | None, rounding: float
) -> list[tuple[float, bool]]:
    """For each row of values: a spread from the counted ones' median deviation, and whether most are tied.

    If they are, to within `rounding`, a low quantile of the others is taken, or 0 if there are none.
    """
    deviations = np.abs(values - median(values)[:, None])
    deviations = deviations if counted is None else deviations[:, counted]
    middles = median(deviations).tolist() if deviations.size else [0.0] * len(values)

    def of_others(row: np.ndarray) -> float:
        return float(median(row[row > rounding], 0.1)) if (row > rounding).any() else 0.0

    return [
        (_MAD_TO_SD * middle, False) if middle > rounding else (of_others(row), True)
        for middle, row in zip(middles, deviations, strict=True)
    ]


def typical_spread(values: np.ndarray) -> float:
    """1.4826 × the median absolute deviation; where most values are tied, the standard deviation."""
    middle = np.median(values)
    deviation = np.median(np.abs(values - middle))
    return float(_MAD_TO_SD * deviation if deviation > FLAT * abs(middle) else np.std(values - middle))


@compiled
def _dense_deviations(X: Any, s: Any, centre: Any, sums: Any) -> None:
    first, second = sums[0], sums[1]
    for i in range(len(X)):
        for j in range(len(centre)):
            deviation = X[i, j] - centre[j]
            first[j] += s[i] * deviation
            second[j] += s[i] * deviation * deviation


@compiled
def _sparse_deviations(values: Any, columns: Any, starts: Any, s: Any, centre: Any, sums: Any) -> None:
    """Over the stored entries, with their total weight last."""
    for i in range(len(s)):
        for k in range(starts[i], starts[i + 1]):
            j = columns[k]
            deviation = values[k] - centre[j]
            sums[j, 0] += s[i] * deviation
            sums[j, 1] += s[i] * deviation * deviation
            sums[j, 2] += s[i]


@dataclass(frozen=True, eq=False)
class Dataset:
    """The rows of positive weight. Build one with `dataset`."""

    X: Any  # C-ordered float64, or CSR
    y: np.ndarray
    weights: np.ndarray
    rows: np.ndarray  # each row's position in the user's data
    given: int  # how many rows that had
    centre: np.ndarray  # the columns' weighted means
    names: Sequence[str] | None = None
    target: str = "y"
    notes: tuple[str, ...] = ()  # what was assumed or left out on the way here

    @property
    def shape(self) -> tuple[int, int]:
        return self.X.shape

    @property
    def is_sparse(self) -> bool:
        return sparse.issparse(self.X)

    @property
    def entries(self) -> int:
        return self.X.nnz if self.is_sparse else self.X.size

    @cached_property
    def feature_names(self) -> list[str]:
        return list(self.names) if self.names is not None else [f"x{j + 1}" for j in range(self.shape[1])]

    def listed(self, columns: np.ndarray) -> str:
        """These columns' names, for a message."""
        names = ", ".join(self.feature_names[j] for j in np.sort(columns)[:_LISTED])
        return f"{names}, …" if len(columns) > _LISTED else names

    @cached_property
    def weighted(self) -> bool:
        return bool((self.weights != 1).any())

    @cached_property
    def total_weight(self) -> float:
        return exact_sum(self.weights) if self.weighted else float(len(self.weights))

    @cached_property
    def y_mean(self) -> float:
        """Exact for constant y."""
        return float(self.y[0] + (self.weights * (self.y - self.y[0])).sum() / self.total_weight)

    @cached_property
    def y_spread(self) -> float:
        """The population standard deviation of y."""
        return float(np.sqrt((self.weights * (self.y - self.y_mean) ** 2).sum() / self.total_weight))

    @cached_property
    def sample(self) -> np.ndarray:
        """A few rows from all over the data, for figures that need not be exact."""
        n = len(self.y)
        return np.arange(n) if n <= _SAMPLED else (np.arange(_SAMPLED) * _GOLDEN % 1 * n).astype(int)

    @cached_property
    def y_median(self) -> float:
        return float(median(self.y[self.sample]))

    @cached_property
    def y_range(self) -> tuple[float, float]:
        return float(self.y.min()), float(self.y.max())

    @cached_property
    def y_size(self) -> float:
        """A typical |y|, zeros aside."""
        sizes = np.abs(self.y[self.sample])
        if not sizes.all():
            sizes = sizes[sizes > 0] if sizes.any() else np.abs(self.y[self.y != 0])
        return float(median(sizes)) if len(sizes) else 0.0

    @cached_property
    def _y_spread(self) -> tuple[float, bool]:
        rounding = FLAT * abs(self.y_median)
        spread, tied = robust_spread(self.y[None, self.sample], None, rounding)[0]
        return robust_spread(self.y[None], None, rounding)[0] if tied else (spread, False)

    @property
    def y_robust_spread(self) -> float:
        return self._y_spread[0]

    @property
    def y_tied(self) -> bool:
        """Whether most rows have one value of y."""
        return self._y_spread[1]

    @cached_property
    def y_scale(self) -> float:
        """The robust spread s of every y, from which defaults are taken. It is 1 for a constant."""
        return typical_spread(self.y) or 1.0

    @cached_property
    def x_variance(self) -> float:
        """The sum of the columns' variances: their number, once they are standardised."""
        return float(self.spread @ self.spread) or 1.0

    @property
    def x_scale(self) -> float:
        """A typical column's standard deviation."""
        return (self.x_variance / self.shape[1]) ** 0.5

    def take(self, rows: np.ndarray) -> Dataset:
        return dataset(self.X[rows], self.y[rows], self.weights[rows], names=self.names, target=self.target)

    @cached_property
    def deviations(self) -> np.ndarray:
        """For each column, Σs(x − centre) and Σs(x − centre)²."""
        X, centre = self.X, frozen(self.centre)
        if self.is_sparse:
            sums = np.zeros((X.shape[1], 3))
            _sparse_deviations(*compressed(X), self.weights, centre, sums)
            absent = np.maximum(self.total_weight - sums[:, 2], 0)
            return np.array([sums[:, 0] - absent * centre, sums[:, 1] + absent * centre**2])

        def share(part: slice) -> np.ndarray:
            sums = np.zeros((2, len(centre)))
            _dense_deviations(frozen(X[part]), self.weights[part], centre, sums)
            return sums

        return np.sum(over_slices(share, len(self.y), max(64, rows_per_slice(len(centre)))), axis=0)

    @cached_property
    def spread(self) -> np.ndarray:
        """Each column's population standard deviation."""
        return np.sqrt(self.deviations[1] / self.total_weight)

    def root_mean_square(self, centred: bool) -> np.ndarray:
        """Of each column, about its mean or about zero."""
        return self.spread if centred else np.hypot(self.spread, self.centre)

    @cached_property
    def offsets(self) -> np.ndarray:
        """The part of `centre` that can be taken out of X: in sparse X, from columns that are nearly full."""
        return self.centre * (np.abs(self.centre) > 3 * self.spread) if self.is_sparse else self.centre

    def dense(self, rows: Any = slice(None)) -> np.ndarray:
        return self.X[rows].toarray() if self.is_sparse else self.X[rows]

    @cached_property
    def digest(self) -> str:
        """SHA-256 of the shape and of X, y and the weights as little-endian float64."""
        sha = hashlib.sha256(repr(self.shape).encode())
        parts = (self.X.data, self.X.indices, self.X.indptr) if self.is_sparse else (self.X,)
        for part in (*parts, self.y, self.weights):
            sha.update(np.ascontiguousarray(part, dtype="<f8").data)
        return sha.hexdigest()


def _numbers(values: Any, name: str) -> np.ndarray:
    if np.ma.is_masked(values):
        raise InputError(f"{name} has masked entries. Remove those rows, or fill them in.")
    try:
        array = np.asarray(values)
        if array.dtype.kind in "cmM":
            raise ValueError(f"its type is {array.dtype}")
        if array.dtype.kind in "fiub":
            return array
        if hasattr(values, "to_numpy") and hasattr(values, "isna"):  # pandas' NA is not a float
            return values.to_numpy(dtype=float, na_value=np.nan)
        return array.astype(float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold real numbers only: {error}") from None


def as_matrix(X: Any, in_order: bool = True) -> Any:
    """X as C-ordered float64, or as CSR where it is both sparse and large.

    With `in_order`, each sparse row has its columns ascending and none twice.
    """
    if sparse.issparse(X):
        _numbers(np.empty(0, X.dtype), "X")
        if X.ndim == 2 and X.shape[0] * X.shape[1] > SMALL:
            X = sparse.csr_array(X, dtype=float)
            if in_order and not X.has_canonical_format:
                X = X.copy()
                X.sum_duplicates()
            return X
        X = X.toarray()
    X = _numbers(X, "X")
    if X.ndim != 2:
        raise InputError(
            f"X must have rows and columns, but its shape is {X.shape}. For one feature, use "
            f"X.reshape(-1, 1)."
        )
    if X.dtype == float and X.flags.c_contiguous and X.flags.aligned:
        return X
    copy = np.empty(X.shape)  # slice by slice, a transposing copy stays in the cache
    over_slices(lambda part: np.copyto(copy[part], X[part]), len(X), rows_per_slice(X.shape[1], 2**16))
    return copy


def _refuse(value: float, name: str, where: str) -> InputError:
    if np.isfinite(value):
        what = f"{value:g}, too large to square,"
    else:
        what = "NaN" if np.isnan(value) else "infinity"
    return InputError(f"{name} contains {what} in {where}. Remove that row, or correct the value.")


def require_finite(X: Any, names: Sequence[str] | None = None) -> None:
    values = X.data if sparse.issparse(X) else X.ravel()
    if values.size and not (values.min() > -LARGEST and values.max() < LARGEST):
        first = int(np.argmin(np.abs(values) < LARGEST))
        if sparse.issparse(X):
            row, column = int(np.searchsorted(X.indptr, first, side="right")) - 1, X.indices[first]
        else:
            row, column = divmod(first, X.shape[1])
        label = column if names is None else repr(names[column])
        raise _refuse(values[first], "X", f"row {row}, column {label}")


def _require_visible(X: Any, columns: np.ndarray, describe: Callable[[int], str]) -> None:
    """A column whose squares vanish would pass for a constant."""
    sizes = abs(X[:, columns]).max(axis=0)
    sizes = sizes.toarray().ravel() if sparse.issparse(sizes) else sizes
    for k in np.flatnonzero((sizes > 0) & ((sizes < 1 / LARGEST) | (sizes >= LARGEST))):
        raise InputError(
            f"{describe(int(columns[k]))} is of size {sizes[k]:g}, too extreme to square. Change its units."
        )


def _vector(values: Any, name: str, n: int) -> np.ndarray:
    vector = _numbers(values, name)
    if vector.ndim == 2 and vector.shape[1] == 1:  # left as a column, it would broadcast silently
        vector = vector[:, 0]
    if vector.ndim != 1:
        raise InputError(f"{name} must be one number for each row, but its shape is {vector.shape}.")
    if len(vector) != n:
        raise InputError(f"X has {n} rows but {name} has {len(vector)}: their lengths must match.")
    vector = np.array(vector, dtype=float)
    if not (largest := np.abs(vector).max()) < LARGEST:
        usable = np.abs(vector) < LARGEST
        raise _refuse(vector[usable.argmin()], name, f"row {usable.argmin()}")
    if largest < 1 / LARGEST:
        _require_visible(vector[:, None], np.zeros(1, int), lambda _: name)
    return vector


def dataset(
    X: Any,
    y: Any,
    sample_weight: Any = None,
    *,
    names: Sequence[str] | None = None,
    target: str | None = None,
    notes: Sequence[str] = (),
) -> Dataset:
    """Check the user's data, and name what is wrong with it. Rows and columns count from 0."""
    if names is None and hasattr(X, "columns"):
        names = [str(column) for column in X.columns]
    target = target or str(getattr(y, "name", None) or "y")
    X = as_matrix(X)
    n, p = X.shape
    if n == 0:
        raise InputError(f"X has no rows (shape={X.shape}).")
    if p == 0:
        raise InputError(f"X has 0 feature(s) (shape={X.shape}) while a minimum of 1 is required.")
    y = _vector(y, "y", n)
    if sample_weight is None:
        weights = np.ones(n)
    else:
        weights = _vector(
            [sample_weight] * n if np.isscalar(sample_weight) else sample_weight, "sample_weight", n
        )
        if weights.min() < 0:
            raise InputError(f"sample_weight is negative in row {weights.argmin()}: {weights.min():g}.")
        if weights.max() == 0:
            raise InputError("Every sample_weight is zero: at least one weight must be above zero.")

    def sums(part: slice) -> np.ndarray:
        with np.errstate(all="ignore"):
            return weights[part] @ X[part]

    # One pass gives the means and shows whether anything is amiss.
    total = weights @ X if sparse.issparse(X) else sum(over_slices(sums, n, rows_per_slice(p)))
    centre = np.asarray(total) / weights.sum()
    rows = np.arange(n) if weights.all() else np.flatnonzero(weights)
    if len(rows) < n or not (np.abs(centre) < LARGEST / n).all():
        require_finite(X, names)
    if (faint := np.abs(centre) < 1 / LARGEST).any():
        _require_visible(
            X, np.flatnonzero(faint), lambda j: f"Column {j if names is None else names[j]!r} of X"
        )
    if len(rows) < n:
        X, y, weights = X[rows], y[rows], weights[rows]
    return Dataset(X, y, weights, rows, n, centre, names, target, tuple(notes))


def retargeted(data: Dataset, y: Any) -> Dataset:
    """The same rows with another of the user's targets."""
    return replace(data, y=_vector(y, "y", data.given)[data.rows])


def from_design(design: Any, notes: Sequence[str] = ()) -> Dataset:
    """The rows that `cvxreg.data.design` took from a table."""
    named = {"names": design.feature_names, "target": design.target_name}
    return dataset(design.X, design.y, design.weights, **named, notes=[*notes, *design.notes])
