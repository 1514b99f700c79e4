"""Affine expressions as sparse matrices, with a bound on what forming them has rounded."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
import scipy.sparse as sp

from cvxreg.general.definite import EPS
from cvxreg.general.statement import dense

# These atoms only move entries about, so their values at the entries' own numbers show where each one goes.
_MOVING = {
    *("index", "special_index", "reshape", "transpose", "Promote", "broadcast_to"),
    *("Hstack", "Vstack", "Concatenate", "upper_tri", "diag_mat", "diag_vec"),
}


@dataclass(frozen=True, eq=False)
class Affine:
    """M(1, z), with a row for each entry in column-major order. `error` bounds M's own; None if it is exact."""

    M: sp.csr_array
    error: sp.csr_array | None = None

    @classmethod
    def constant(cls, value: Any, width: int) -> Affine:
        values = flat(value) * 1.0
        return cls(selection(np.where(values != 0, 0, -1), width, values))

    @property
    def size(self) -> int:
        return self.M.shape[0]

    @property
    def is_complex(self) -> bool:
        return np.iscomplexobj(self.M)

    def at(self, z: np.ndarray) -> np.ndarray:
        """z starts with the 1."""
        return self.M @ z

    def part(self, which: str) -> Affine:
        """The "real" or "imag" one."""
        return Affine(sp.csr_array(getattr(self.M, which), copy=True), self.error)

    def __neg__(self) -> Affine:
        return Affine(-self.M, self.error)

    def __add__(self, other: Affine) -> Affine:
        total, errors = self.M + other.M, [self.error, other.error]
        if total.nnz != self.M.nnz + other.M.nnz:  # some entries met
            errors.append(EPS * abs(total))
        return Affine(total, _sum(errors))

    def __sub__(self, other: Affine) -> Affine:
        return self + -other

    def take(self, rows: np.ndarray) -> Affine:
        """These rows; −1 gives one of zeros."""
        if len(rows) == self.size and (rows == np.arange(self.size)).all():
            return self
        chosen = selection(rows, self.size)
        return Affine(chosen @ self.M, None if self.error is None else chosen @ self.error)

    def broadcast(self, shape: tuple[int, ...], to: tuple[int, ...]) -> Affine:
        return self if shape == to else self.take(flat(np.broadcast_to(numbered(shape), to)))

    def times(self, C: sp.csr_array) -> Affine:
        """C @ self."""
        M, product = self.M, C @ self.M
        errors = [None if self.error is None else abs(C) @ self.error]
        terms = int(np.diff(C.indptr).max(initial=0))
        nothing_met = terms <= 1 or np.bincount(M.indices).max(initial=0) <= 1
        if not (nothing_met and (_are_units(M.data) or _are_units(C.data))):
            errors.append((terms + 2) * EPS * (abs(C) @ abs(M)))
        return Affine(product, _sum(errors))

    def scaled(self, factors: np.ndarray) -> Affine:
        return self.times(selection(np.where(factors != 0, np.arange(self.size), -1), self.size, factors))


def _are_units(values: np.ndarray) -> bool:
    return bool(((values == 1) | (values == -1)).all())


def _sum(errors: Sequence[Any]) -> Any:
    present = [error for error in errors if error is not None]
    return reduce(lambda total, error: total + error, present) if present else None


def flat(value: Any) -> np.ndarray:
    return dense(value).ravel(order="F")


def numbered(shape: tuple[int, ...]) -> np.ndarray:
    """Each entry's row."""
    return np.arange(int(np.prod(shape))).reshape(shape, order="F")


def selection(columns: np.ndarray, width: int, values: np.ndarray | None = None) -> sp.csr_array:
    """A matrix with one entry to a row, in these columns; none where the column is −1."""
    kept = columns >= 0
    data = np.ones(np.count_nonzero(kept)) if values is None else values[kept]
    starts = np.concatenate([[0], np.cumsum(kept)])
    return sp.csr_array((data, columns[kept], starts), shape=(len(columns), width))


def stacked(parts: Sequence[Affine]) -> Affine:
    if len(parts) == 1:
        return parts[0]
    M = sp.vstack([part.M for part in parts], format="csr")
    if all(part.error is None for part in parts):
        return Affine(M)
    errors = [sp.csr_array(part.M.shape) if part.error is None else part.error for part in parts]
    return Affine(M, sp.vstack(errors, format="csr"))


def reduced_to(node: Any) -> np.ndarray:
    """For an atom that works along an axis: the entry of its value to which each of its argument's goes."""
    shape = node.args[0].shape
    kept = np.zeros(shape, bool).sum(axis=node.axis, keepdims=True).shape
    return flat(np.broadcast_to(numbered(kept), shape))


def summed(x: Affine, into: np.ndarray, size: int) -> Affine:
    return x.times(selection(into, size).T.tocsr())


def applied(node: Any, read: Any) -> Affine:
    """An affine atom of its arguments. `read` gives an argument's `Affine`."""
    kind, args = type(node).__name__, node.args
    if kind == "AddExpression":
        return _sum([read(arg).broadcast(arg.shape, node.shape) for arg in args])
    if kind == "NegExpression":
        return -read(args[0])
    if kind.endswith("_wrap"):
        return read(args[0])
    if kind in _MOVING:
        ends = np.cumsum([arg.size for arg in args])
        numbers = [1.0 + end - arg.size + numbered(arg.shape) for arg, end in zip(args, ends, strict=True)]
        return stacked([read(arg) for arg in args]).take(flat(node.numeric(numbers)).astype(int) - 1)
    if kind == "Sum":
        return summed(read(args[0]), reduced_to(node), node.size)
    if kind == "Trace" and args[0].ndim == 2:
        diagonal = numbered(args[0].shape).diagonal()
        return summed(read(args[0]).take(diagonal), np.zeros(len(diagonal), int), 1)
    if kind in ("real", "imag"):
        return read(args[0]).part(kind)
    if kind == "conj":
        return Affine((x := read(args[0])).M.conj(), x.error)
    varying = next(k for k, arg in enumerate(args) if not arg.is_constant())
    x, shape = read(args[varying]), args[varying].shape
    if kind in ("multiply", "DivExpression"):
        factors = flat(np.broadcast_to(dense(args[1 - varying].value), node.shape)) * 1.0
        x = x.broadcast(shape, node.shape).scaled(factors if kind == "multiply" else 1 / factors)
        return x if kind == "multiply" else Affine(x.M, _sum([x.error, EPS * abs(x.M)]))
    if kind == "MulExpression" and all(arg.ndim in (1, 2) for arg in args):
        return x.times(_product(args[1 - varying].value, shape, on_the_left=varying == 1))
    return _by_columns(node, varying, x)


def _product(value: Any, shape: tuple[int, ...], on_the_left: bool) -> sp.csr_array:
    """What a constant factor does to the entries of the other one, which has this shape."""
    value = value if on_the_left else value.T
    C = sp.csr_array(value.reshape(1, -1) if value.ndim == 1 else value) * 1.0
    if len(shape) == 1:
        return C
    factors = (sp.eye_array(shape[1]), C) if on_the_left else (C, sp.eye_array(shape[0]))
    return sp.csr_array(sp.kron(*factors, format="csr"))


def _by_columns(node: Any, varying: int, x: Affine) -> Affine:
    """Any other, such as a convolution, from its value at each unit vector."""
    values, shape = (
        [dense(arg.value) if arg.is_constant() else None for arg in node.args],
        node.args[varying].shape,
    )

    def at(entry: int) -> np.ndarray:
        values[varying] = (numbered(shape) == entry) * 1.0
        return flat(node.numeric(values))

    origin = at(-1)
    C = sp.vstack([sp.csr_array((at(entry) - origin)[None]) for entry in range(x.size)]).T.tocsr()
    return x.times(C) + Affine.constant(origin, x.M.shape[1])
