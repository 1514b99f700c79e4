"""Products of CSR matrices that SciPy makes in several passes, or on one thread."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from cvxreg.numerics.jit import compiled, compressed, frozen, summed
from cvxreg.numerics.threads import over_slices

_ENTRIES_PER_SLICE = 2**17  # fewer are done sooner than a thread wakes
_MOST_SLICES = 8  # each may hold a whole vector of its own
_FILLED = 0.1  # a column with this share of nonzeros is multiplied faster as a dense one


def rows_per_share(X: Any) -> int:
    """For `over_slices`, so that every slice is worth a thread."""
    worthwhile = X.nnz // (_ENTRIES_PER_SLICE + X.shape[1])
    return -(-X.shape[0] // min(max(2 * (worthwhile // 2), 1), _MOST_SLICES))


def rows_of(X: Any, part: slice) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """`compressed(X[part])`, without a copy."""
    values, columns, starts = compressed(X)
    return values, columns, starts[part.start : part.stop + 1]


@summed
def _squared_norms(values: Any, columns: Any, starts: Any, out: Any) -> None:
    for i in range(len(out)):
        total = 0.0
        for k in range(starts[i], starts[i + 1]):
            total += values[k] * values[k]
        out[i] = total


def squared_norms(X: Any) -> np.ndarray:
    """Of the rows."""
    _squared_norms(*compressed(X), out := np.empty(X.shape[0]))
    return out


@compiled
def _normal_product(values: Any, columns: Any, starts: Any, d: Any, v: Any, b: float, out: Any) -> None:
    for i in range(len(d)):
        if d[i] != 0:
            u = b
            for k in range(starts[i], starts[i + 1]):
                u += values[k] * v[columns[k]]
            u *= d[i]
            for k in range(starts[i], starts[i + 1]):
                out[columns[k]] += u * values[k]
            out[-1] += u


def normal_product(X: Any, d: np.ndarray, v: np.ndarray, b: float) -> np.ndarray:
    """Xᵀu and then Σu, for u = d·(Xv + b), in one pass over X."""

    def share(part: slice) -> np.ndarray:
        _normal_product(*rows_of(X, part), d[part], v, float(b), out := np.zeros(len(v) + 1))
        return out

    return np.asarray(sum(over_slices(share, len(d), rows_per_share(X))))


@compiled
def _gram(values: Any, columns: Any, starts: Any, d: Any, p: int, G: Any) -> None:
    for i in range(len(d)):
        for k in range(starts[i], starts[i + 1]):
            row, weighted = G[columns[k]], d[i] * values[k]
            for m in range(k, starts[i + 1]):
                row[columns[m]] += weighted * values[m]
    for first in range(0, p, 32):  # mirrored in bands that stay in the cache
        for j in range(first, p):
            for k in range(first, min(first + 32, j)):
                G[j, k] = G[k, j]


def gram(X: Any, d: np.ndarray, spare: int = 0) -> np.ndarray:
    """XᵀDX as a dense matrix, with `spare` more rows and columns of zeros."""
    X, p = X if X.has_sorted_indices else X.sorted_indices(), X.shape[1]
    _gram(*compressed(X), frozen(d), p, G := np.zeros((p + spare, p + spare)))
    return G


@compiled
def _split_products(X: Any, Z: Any, places: Any, common: Any, out: Any) -> None:
    """Copy X's columns that have a place into `common`, and add the products over the others to `out`."""
    (values, columns, starts), (others, rows, first) = X, Z
    for i in range(len(out)):
        row = out[i]
        for k in range(starts[i], starts[i + 1]):
            j, value = np.int64(columns[k]), values[k]
            if places[j] >= 0:
                common[i, places[j]] = value
            else:
                for m in range(first[j], first[j + 1]):
                    row[rows[m]] += value * others[m]


def multiplier(Z: Any) -> Callable[[Any], np.ndarray]:
    """X ↦ XZᵀ as a dense matrix. The common words of a text, which are most of the work, go through BLAS."""
    Z = sparse.csc_array(Z)
    full = np.flatnonzero(np.diff(Z.indptr) > _FILLED * Z.shape[0])
    filled, places = Z[:, full].toarray().T, np.full(Z.shape[1], -1, np.int32)
    places[full] = np.arange(len(full))

    def times(X: Any) -> np.ndarray:
        common, out = np.zeros((X.shape[0], len(full))), np.zeros((X.shape[0], Z.shape[0]))
        _split_products(compressed(X), compressed(Z), places, common, out)
        return np.add(out, common @ filled, out=out) if len(full) else out

    return times
