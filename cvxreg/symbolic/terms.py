"""Formulas as small trees. They keep their author's order, and every one knows its shape."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import Any

from cvxreg.symbolic.shapes import Key, Shape, ShapeError, Size, common, parsed, selected


@dataclass(frozen=True)
class Term:
    op: str  # "variable", "symbol" (data), "size", "number", or an operation on `args`
    args: tuple[Term, ...] = ()
    data: Any = None  # a leaf's name or value, an exponent, an index's key, a relation's sign
    shape: Shape = ()
    axis: int | None = None
    symmetric: bool = False  # of a matrix variable

    def walk(self) -> Iterator[Term]:
        yield self
        for argument in self.args:
            yield from argument.walk()

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @cached_property
    def variables(self) -> frozenset[str]:
        return self._names("variable", "variables")

    @cached_property
    def symbols(self) -> frozenset[str]:
        return self._names("symbol", "symbols")

    def _names(self, op: str, attribute: str) -> frozenset[str]:
        if self.op == op:
            return frozenset([self.data])
        return frozenset().union(*(getattr(argument, attribute) for argument in self.args))

    @cached_property
    def _hash(self) -> int:
        return hash((self.op, self.args, self.data))

    def __hash__(self) -> int:
        return self._hash


def number(value: Fraction | int) -> Term:
    return Term("number", data=Fraction(value))


ZERO, ONE, TWO, MINUS_ONE = map(number, (0, 1, 2, -1))
HALF = number(Fraction(1, 2))
INFINITY = Term("infinity")


def variable(name: Any, shape: Shape = (), symmetric: bool = False) -> Term:
    return Term("variable", data=name, shape=shape, symmetric=symmetric)


def symbol(name: str, shape: Shape = ()) -> Term:
    return Term("symbol", data=name, shape=shape)


def count(*sizes: Size) -> Term:
    """The product of some sizes."""
    return mul(
        *(add(Term("size", data=name) if name else ZERO, number(by)) for name, by in map(parsed, sizes))
    )


def identity(size: Size) -> Term:
    return Term("identity", shape=(size, size))


def joint_shape(*terms: Term) -> Shape:
    names = frozenset().union(*(term.symbols for term in terms))
    shape: Shape = ()
    for term in terms:
        shape = common(shape, term.shape, names)
    return shape


def broadcast(term: Term, shape: Shape) -> Term:
    return term if term.shape == shape else Term("broadcast", (unspread(term),), shape=shape)


def unspread(term: Term) -> Term:
    """What a broadcast repeats."""
    return term.args[0] if term.op == "broadcast" else term


def add(*terms: Term) -> Term:
    parts = [part for term in map(unspread, terms) for part in (term.args if term.op == "add" else [term])]
    parts = [part for part in parts if part != ZERO]
    if len(numbers := [part.data for part in parts if part.op == "number"]) > 1:
        parts = [part for part in parts if part.op != "number"]
        if sum(numbers):
            parts.append(number(sum(numbers)))
    return broadcast(_joined("add", parts, ZERO), joint_shape(*terms))


def mul(*terms: Term) -> Term:
    """The entrywise product: a number, then scalar data, then the rest."""
    ratio, exponents, unknowns = Fraction(1), dict[Term, Fraction](), []
    for factor in (part for term in map(unspread, terms) for part in factors(term)):
        if factor.op == "number":
            ratio *= factor.data
        elif factor.variables:
            unknowns.append(factor)
        else:
            base, exponent = (factor.args[0], factor.data) if factor.op == "power" else (factor, Fraction(1))
            exponents[base] = exponents.get(base, 0) + exponent
    data = [power(base, exponent) for base, exponent in exponents.items() if exponent]
    parts = [number(ratio), *sorted(data, key=lambda term: term.ndim > 0), *unknowns] if ratio else [ZERO]
    parts = [part for part in parts if part != ONE]
    return broadcast(_joined("mul", parts, ONE), joint_shape(*terms))


def _joined(op: str, parts: list[Term], empty: Term) -> Term:
    if len(parts) > 1:
        return Term(op, tuple(parts), shape=joint_shape(*parts))
    return parts[0] if parts else empty


def factors(term: Term) -> tuple[Term, ...]:
    return term.args if term.op == "mul" else (term,)


def scaled(term: Term, variables: bool = False) -> tuple[Term, Term]:
    """The scalar data that multiply a term, or with `variables` all the scalars, and what is left."""
    parts = factors(unspread(term))
    scalars = [part for part in parts if not part.ndim and (variables or not part.variables)]
    return mul(*scalars), broadcast(mul(*(part for part in parts if part not in scalars)), term.shape)


def signed(term: Term) -> tuple[int, Term]:
    """The sign that is written before a term, and the term without it."""
    first = factors(unspread(term))[0]
    return (-1, neg(term)) if first.op == "number" and first.data < 0 else (1, term)


def neg(term: Term) -> Term:
    return mul(MINUS_ONE, term)


def sub(left: Term, right: Term) -> Term:
    return add(left, neg(right))


def div(above: Term, below: Term) -> Term:
    return mul(above, power(below, -1))


def power(base: Term, exponent: Fraction | int) -> Term:
    exponent = Fraction(exponent)
    if exponent == 1:
        return base
    if base.op == "broadcast":
        return broadcast(power(base.args[0], exponent), base.shape)
    if exponent.denominator == 1 and not base.variables:
        if base.op == "number":
            return number(base.data**exponent)
        if base.op == "mul":
            return mul(*(power(factor, exponent) for factor in base.args))
        if base.op == "power":
            return power(base.args[0], base.data * exponent)
    return Term("power", (base,), exponent, base.shape)


def is_power_of_two(exponent: Fraction) -> bool:
    """CVXPY defines these powers on all numbers, and the others only on those that are not negative."""
    return exponent.denominator == 1 and exponent > 0 and exponent.numerator.bit_count() == 1


def transpose(term: Term) -> Term:
    if term.ndim < 2 or term.symmetric or term.op in ("identity", "diag"):
        return term
    scale, rest = scaled(term)
    turned = rest.args[0] if rest.op == "transpose" else Term("transpose", (rest,), shape=rest.shape[::-1])
    return mul(scale, turned)


def matmul(left: Term, right: Term) -> Term:
    """NumPy's `@`. Vectors are columns on the page, so a vector times a matrix is turned round."""
    if not (left.ndim and right.ndim):
        raise ShapeError((right if left.ndim else left).symbols)
    if left.shape[-1] != right.shape[0]:
        raise ShapeError(left.symbols | right.symbols, (left.shape[-1], right.shape[0]))
    if (left.ndim, right.ndim) == (1, 2):
        return matmul(transpose(right), left)
    (first, left), (second, right) = scaled(left, variables=True), scaled(right, variables=True)
    if left.ndim == right.ndim == 2 and left.shape[1] == 1 and ONE in (unspread(left), unspread(right)):
        product = mul(left, right)
    elif "identity" in (left.op, right.op):
        product = right if left.op == "identity" else left
    elif left.ndim == 1 and ONE in (unspread(left), unspread(right)):
        product = total(right if unspread(left) == ONE else left)
    else:
        product = Term("matmul", (left, right), shape=left.shape[:-1] + right.shape[1:])
    return mul(first, second, product)


def without(shape: Shape, axis: int | None) -> Shape:
    """The shape that a reduction leaves."""
    return () if axis is None else shape[:axis] + shape[axis + 1 :]


def total(term: Term, axis: int | None = None) -> Term:
    if not term.ndim:
        return term
    axis = axis if term.ndim > 1 else None
    scale, rest = scaled(term)
    shape, inner = without(term.shape, axis), unspread(rest)
    if not inner.ndim:
        return broadcast(
            mul(scale, count(*(term.shape if axis is None else [term.shape[axis]])), inner), shape
        )
    if inner.op == "reshape" and inner.args[0].ndim == 1 and axis == 0 and inner.shape[1] == 1:
        return broadcast(mul(scale, total(inner.args[0])), shape)  # each column is that one vector
    return mul(scale, Term("sum", (rest,), shape=shape, axis=axis))


def reshape(term: Term, shape: Shape) -> Term:
    """The same entries, with axes of length 1 added or removed."""
    scale, rest = scaled(term)
    inner = rest.args[0] if rest.op == "reshape" else rest
    if not unspread(inner).ndim:
        return broadcast(mul(scale, unspread(inner)), shape)
    return mul(scale, inner if inner.shape == shape else Term("reshape", (inner,), shape=shape))


def regrouped(term: Term, shape: Shape, order: str) -> Term:
    """A vector as a matrix or the reverse, of known sizes, filled by rows ("C") or by columns ("F")."""
    return Term("regroup", (term,), order, shape)


def along(term: Term, axis: int | None, shape: Shape) -> Term:
    """The result of a reduction along `axis`, repeated to the `shape` that was reduced."""
    if axis == 1 and term.ndim:
        term = reshape(term, (*term.shape, 1))
    return broadcast(term, shape)


def diag(term: Term) -> Term:
    """A vector's diagonal matrix, or a matrix's diagonal."""
    scale, rest = scaled(term)
    if term.ndim == 1:
        if not unspread(rest).ndim:
            return mul(unspread(term), identity(term.shape[0]))
        return mul(scale, Term("diag", (rest,), shape=term.shape * 2))
    return mul(scale, Term("diagonal", (rest,), shape=(side(term),)))


def trace(term: Term) -> Term:
    side(term)
    scale, rest = scaled(term)
    return mul(scale, Term("trace", (rest,)))


def side(matrix: Term) -> Size:
    """The size of a square matrix."""
    if matrix.ndim != 2:
        raise ShapeError(matrix.symbols)
    if matrix.shape[0] != matrix.shape[1]:
        raise ShapeError(matrix.symbols, (matrix.shape[0], matrix.shape[1]))
    return matrix.shape[0]


def index(term: Term, key: Key, axis: int = 0) -> Term:
    if axis >= term.ndim:
        raise ShapeError(term.symbols)
    kept = () if isinstance(key, int) else (selected(term.shape[axis], key),)
    shape = term.shape[:axis] + kept + term.shape[axis + 1 :]
    scale, rest = scaled(term)
    if not unspread(rest).ndim:
        return broadcast(unspread(term), shape)
    return mul(scale, Term("index", (rest,), key, shape, axis))


def entrywise(name: str, *args: Term) -> Term:
    """An atom that acts on each entry."""
    inner = tuple(map(unspread, args))
    return broadcast(Term(name, inner, shape=joint_shape(*inner)), joint_shape(*args))


def reduction(name: str, argument: Term, *more: Term, axis: int | None = None) -> Term:
    """An atom that gives one number, or one for each row or column."""
    axis = axis if argument.ndim > 1 else None
    return Term(name, (argument, *more), shape=without(argument.shape, axis), axis=axis)


def relation(left: Term, sign: str, right: Term) -> Term:
    return Term("relation", (left, right), sign, joint_shape(left, right))


_BUILDERS: dict[str, Callable[..., Term]] = {
    "add": lambda _, *args: add(*args),
    "mul": lambda _, *args: mul(*args),
    "matmul": lambda _, *args: matmul(*args),
    "transpose": lambda _, inner: transpose(inner),
    "trace": lambda _, inner: trace(inner),
    "diag": lambda _, inner: diag(inner),
    "diagonal": lambda _, inner: diag(inner),
    "power": lambda old, inner: power(inner, old.data),
    "sum": lambda old, inner: total(inner, old.axis),
    "broadcast": lambda old, inner: broadcast(inner, old.shape),
    "reshape": lambda old, inner: reshape(inner, old.shape),
    "regroup": lambda old, inner: regrouped(inner, old.shape, old.data),
    "index": lambda old, inner: index(inner, old.data, old.axis),
}
LINEAR = tuple(op for op in _BUILDERS if op != "power")


def _rebuilt(term: Term, args: tuple[Term, ...]) -> Term:
    if args == term.args:
        return term
    return _BUILDERS[term.op](term, *args) if term.op in _BUILDERS else replace(term, args=args)


def mapped(term: Term, rule: Callable[[Term], Term]) -> Term:
    """The tree with `rule` applied from the leaves up. It must keep each shape."""
    return rule(_rebuilt(term, tuple(mapped(argument, rule) for argument in term.args)))


def substituted(term: Term, replacements: Mapping[Term, Term]) -> Term:
    """From the top down, so that what is put in is not replaced in its turn."""
    if term in replacements:
        return broadcast(replacements[term], term.shape)
    return _rebuilt(term, tuple(substituted(argument, replacements) for argument in term.args))
