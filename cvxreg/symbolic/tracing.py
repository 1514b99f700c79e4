"""A value that records arithmetic in place of doing it.

It holds no numbers, so whatever is computed from it is a formula for all data and sizes. Code that needs a
number, to branch on or to count with, raises `UnreadableError`.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from fractions import Fraction
from numbers import Integral, Real
from typing import Any, NoReturn

import numpy as np

from cvxreg.symbolic import terms
from cvxreg.symbolic.shapes import Key, Shape, ShapeError, Size, Span, UnreadableError, parsed, shifted
from cvxreg.symbolic.terms import Term

_LARGEST_DENOMINATOR = 10_000  # of a fraction that a float is taken to stand for, if it is its nearest float


def term_of(value: Any) -> Term:
    if isinstance(value, Traced):
        return value.term
    if isinstance(value, Term):
        return value
    if isinstance(value, Real):
        if not math.isfinite(value):
            return terms.INFINITY if float(value) > 0 else terms.neg(terms.INFINITY)
        near = Fraction(float(value)).limit_denominator(_LARGEST_DENOMINATOR)
        return terms.number(near if float(near) == value else Fraction(repr(float(value))))
    if isinstance(value, np.ndarray | list | tuple):
        array = np.asarray(value, dtype=object)
        if array.size and array.ndim <= 2 and all(isinstance(entry, Real) for entry in array.flat):
            if len(set(array.flat)) == 1:
                return terms.broadcast(term_of(array.flat[0]), array.shape)
            return Term("array", data=tuple(map(float, array.flat)), shape=array.shape)
    raise UnreadableError(f"a {type(value).__name__} inside a formula")


def size_of(value: Any) -> Size:
    """The size that a number, a length, or a length plus a number stands for."""
    term = term_of(value)
    parts = term.args if term.op == "add" else (term,)
    names = [part.data for part in parts if part.op == "size"]
    offsets = [part.data for part in parts if part.op == "number" and part.data.denominator == 1]
    if len(names) > 1 or len(names) + len(offsets) < len(parts):
        raise UnreadableError("a size that is not a length of the data plus a number")
    return shifted(names[0] if names else 0, int(sum(offsets)))


def shape_of(value: Any) -> Shape:
    sizes = value if isinstance(value, tuple | list) else [value]
    if len(sizes) > 2:
        raise UnreadableError("an array of more than two axes")
    return tuple(map(size_of, sizes))


def length(size: Size) -> Traced | int:
    return size if isinstance(size, int) else Traced(terms.count(size))


def counter(size: Size) -> Traced:
    """The index of a loop over an axis. The loop's body runs once, for all the indices."""
    return Traced(Term("counter", data=size))


def star(left: Term, right: Term) -> Term:
    """`*`, which CVXPY takes for `@` between arrays."""
    if left.ndim and right.ndim and (left.variables or right.variables):
        raise ShapeError(left.symbols | right.symbols)
    return terms.mul(left, right)


def product(left: Term, right: Term) -> Term:
    """`@`, with xᵀx and xᵀPx recognised."""
    scale, rest = terms.scaled(whole := terms.matmul(left, right))
    if rest.op == "matmul" and not rest.ndim and all(side.variables for side in rest.args):
        for x, other in (rest.args, rest.args[::-1]):
            if x == other:
                return terms.mul(scale, terms.reduction("sum_squares", x))
            if other.op == "matmul" and other.args[1] == x:
                matrix = other.args[0] if x is rest.args[0] else terms.transpose(other.args[0])
                return terms.mul(scale, terms.reduction("quad_form", x, matrix))
    return whole


def raised(base: Term, exponent: Term) -> Term:
    if exponent.op != "number":
        raise UnreadableError("a power whose exponent is not a number")
    if exponent == terms.TWO and base.op == "norm" and base.args[1] == terms.TWO and not base.ndim:
        return terms.reduction("sum_squares", base.args[0])
    return terms.power(base, exponent.data)


def _operator(build: Callable[[Term, Term], Term], reflected: bool = False) -> Callable[..., Traced]:
    def apply(self: Traced, other: Any) -> Traced:
        operands = (self.term, term_of(other))
        return Traced(build(*(operands[::-1] if reflected else operands)))

    return apply


def _comparison(sign: str) -> Callable[[Term, Term], Term]:
    def build(left: Term, right: Term) -> Term:
        if not (left.variables or right.variables):
            raise UnreadableError("a comparison of data")
        return terms.relation(left, sign, right)

    return build


def _key(key: Any, size: Size) -> Key:
    if isinstance(key, Integral):
        return int(key)
    if isinstance(key, slice) and key.step in (None, 1):
        start, stop = (_position(end, size) for end in (key.start, key.stop))
        return Span(start or 0, stop)
    positions = np.asarray(key) if isinstance(key, list | range | np.ndarray) else np.empty(0)
    if positions.ndim != 1 or positions.dtype.kind != "i" or not positions.size or positions.min() < 0:
        raise UnreadableError("an index that is not a number, a plain slice or a list of positions")
    if (np.diff(positions) == 1).all():
        return Span(int(positions[0]), int(positions[-1]) + 1)
    return ",".join(map(str, positions))


def _position(end: Any, size: Size) -> int | None:
    """The end of a slice, with `n - 1` as −1."""
    if end is None or isinstance(position := size_of(end), int):
        return end and int(end)
    (name, offset), (axis_name, axis_offset) = parsed(position), parsed(size)
    if name != axis_name or offset > axis_offset:
        raise UnreadableError("a slice that ends at another axis's length")
    return offset - axis_offset or None


class Traced:
    __array_ufunc__ = None  # so that NumPy leaves `array + traced` to us
    __hash__ = None  # type: ignore[assignment]

    def __init__(self, term: Term) -> None:
        self.term = term

    __add__, __radd__ = _operator(terms.add), _operator(terms.add, True)
    __sub__, __rsub__ = _operator(terms.sub), _operator(terms.sub, True)
    __mul__, __rmul__ = _operator(star), _operator(star, True)
    __truediv__, __rtruediv__ = _operator(terms.div), _operator(terms.div, True)
    __matmul__, __rmatmul__ = _operator(product), _operator(product, True)
    __pow__, __rpow__ = _operator(raised), _operator(raised, True)
    __le__, __ge__ = _operator(_comparison("≤")), _operator(_comparison("≥"))
    __eq__ = _operator(_comparison("="))  # type: ignore[assignment]
    __rshift__ = __rlshift__ = _operator(_comparison("⪰"))
    __lshift__ = __rrshift__ = _operator(_comparison("⪯"))
    dot = __matmul__

    def _needs_a_number(self, *_: Any, **__: Any) -> NoReturn:
        raise UnreadableError("a test on, or a conversion of, the value of data or of a size")

    __bool__ = __float__ = __int__ = __index__ = __len__ = __array__ = __round__ = _needs_a_number
    __lt__ = __gt__ = __ne__ = __floordiv__ = __mod__ = __setitem__ = _needs_a_number  # type: ignore[assignment]

    def _in_place(self, *_: Any) -> Any:
        if self.term.ndim and not self.term.variables:  # other names for the array would change too
            raise UnreadableError("an array that is changed in place")
        return NotImplemented

    __iadd__ = __isub__ = __imul__ = __itruediv__ = __ipow__ = __imatmul__ = _in_place

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        raise UnreadableError(f"the attribute .{name}")

    def __neg__(self) -> Traced:
        return Traced(terms.neg(self.term))

    def __pos__(self) -> Traced:
        return self

    def __abs__(self) -> Traced:
        return Traced(terms.entrywise("abs", self.term))

    def __iter__(self) -> Iterator[Traced]:
        size = self.first_size()
        return (self[row] for row in (range(size) if isinstance(size, int) else [counter(size)]))

    def __getitem__(self, keys: Any) -> Traced:
        keys = keys if isinstance(keys, tuple) else (keys,)
        if sum(isinstance(key, list | range | np.ndarray) for key in keys) > 1:
            raise UnreadableError("lists of positions on two axes")
        term, axis = self.term, 0
        for key in keys:
            if key is None:
                term = terms.reshape(
                    term, shape_of([*map(length, (*term.shape[:axis], 1, *term.shape[axis:]))])
                )
            elif axis >= term.ndim:
                raise ShapeError(term.symbols)
            elif isinstance(key, Traced) and key.term.op == "counter":
                if key.term.data != term.shape[axis]:
                    raise ShapeError(term.symbols, (key.term.data, term.shape[axis]))
                rows = terms.transpose(term) if axis else term
                term = Term("row", (rows,), shape=rows.shape[1:])
            elif (known := _key(key, term.shape[axis])) != Span(0, None):
                term = terms.index(term, known, axis)
            if not isinstance(key, Integral | Traced):
                axis += 1
        return Traced(term)

    def first_size(self) -> Size:
        if not self.term.ndim:
            raise ShapeError(self.term.symbols)
        return self.term.shape[0]

    @property
    def shape(self) -> tuple[Traced | int, ...]:
        return tuple(map(length, self.term.shape))

    @property
    def ndim(self) -> int:
        return self.term.ndim

    @property
    def size(self) -> Traced:
        return Traced(terms.count(*self.term.shape))

    @property
    def T(self) -> Traced:
        return Traced(terms.transpose(self.term))

    def sum(self, axis: int | None = None) -> Traced:
        return Traced(terms.total(self.term, axis_of(self.term, axis)))

    def mean(self, axis: int | None = None) -> Traced:
        sizes = self.term.shape if axis is None else [self.term.shape[axis]]
        return self.sum(axis) / terms.count(*sizes)

    def reshape(self, *sizes: Any, order: str | None = None) -> Traced:
        wanted = shape_of(sizes[0] if len(sizes) == 1 else sizes)
        long = [size for size in self.term.shape if size != 1]
        shape = tuple(long[0] if size == -1 and len(long) == 1 else size for size in wanted)
        if [size for size in shape if size != 1] != long:
            if not long:
                raise ShapeError(self.term.symbols)
            numbers = [size for size in wanted if isinstance(size, int) and size > 0]
            if len(numbers) < 2 or self.term.ndim > 1 or order not in ("C", "F"):
                raise UnreadableError("a reshape whose sizes are not numbers, or whose order is not given")
            if long != [math.prod(numbers)]:
                raise ShapeError(self.term.symbols, (long[0], math.prod(numbers)))
            return Traced(terms.regrouped(self.term, wanted, order))
        return Traced(terms.reshape(self.term, shape))

    def flatten(self, order: str | None = None) -> Traced:
        return self.reshape(-1)

    ravel = flatten

    def copy(self) -> Traced:
        return self


def axis_of(term: Term, axis: int | None) -> int | None:
    if axis is None:
        return None
    if not -term.ndim <= axis < term.ndim:
        raise ShapeError(term.symbols)
    return axis % term.ndim
