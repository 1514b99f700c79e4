"""Names for the numbers inside a statement.

CVXPY keeps only the value of `C / n` or `X.T`. So the statement is built once from arrays that log their
own arithmetic, and each constant in it is looked up by value.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from fractions import Fraction
from typing import Any

import numpy as np

from cvxreg.derivations.symbols import terms
from cvxreg.derivations.symbols.terms import Term

_ARITHMETIC: dict[str, Callable[..., Term]] = {
    "add": lambda a, b: terms.add([a, b]),
    "subtract": lambda a, b: terms.add([a, terms.negative(b)]),
    "multiply": terms.entrywise,
    "divide": lambda a, b: terms.product([a], [b]),
    "reciprocal": lambda a: terms.product([], [a]),
    "negative": terms.negative,
    "matmul": terms.matmul,
    "power": lambda a, b: terms.apply("power", a, b),
    "square": lambda a: terms.apply("power", a, terms.TWO),
    "sqrt": lambda a: terms.apply("sqrt", a),
    "absolute": lambda a: terms.apply("abs", a),
    "log": lambda a: terms.apply("call", a, text="log"),
    "exp": lambda a: terms.apply("call", a, text="exp"),
    "add.reduce": terms.total,
    "inv": lambda a: terms.apply("power", a, terms.negative(terms.ONE)),
}


class Constants:
    """The arguments of one call, and everything computed from them."""

    def __init__(self, arguments: Mapping[str, Any], sizes: Mapping[str, int]) -> None:
        self.given = {name: np.asarray(value) for name, value in arguments.items() if _is_real(value)}
        self.sizes = sizes  # distinct primes, so that they can be told inside a fraction
        self.locals: dict[str, np.ndarray] = {}
        self.log: list[tuple[np.ndarray, str, list[np.ndarray]]] = []
        logged = _logging_array(self.log)
        self.traced = {**arguments, **{name: value.view(logged) for name, value in self.given.items()}}

    def learn(self, scope: Mapping[str, Any]) -> None:
        self.locals.update(
            {name: np.asarray(value) for name, value in reversed([*scope.items()]) if _is_real(value)}
        )

    def name(self, value: np.ndarray) -> Term:
        if term := self.known(value):
            return term
        if value.size <= 4 and value.ndim == 1:
            return Term("stack", tuple(terms.number(float(entry)) for entry in value), ndim=1)
        if value.size == 1:
            return terms.number(float(value.real.item()))
        self.locals[name := f"{'M' if value.ndim > 1 else 'v'}_{len(self.locals) + 1}"] = value
        return Term("symbol", text=name, ndim=value.ndim)

    def known(self, value: np.ndarray, before: int | None = None) -> Term | None:
        """The formula for a value, from the first `before` steps of the log."""
        if term := _named(value, self.given):
            return term
        if value.ndim == 0 and (term := self._fraction(value, largest=12)):
            return term
        for step, (result, operation, operands) in enumerate(self.log[:before]):
            turned = value.ndim == 2 and not _same(value, result)
            if _same(value.T if turned else value, result):
                parts = [self.known(operand, step) for operand in operands]
                if all(parts):
                    term = _ARITHMETIC[operation](*parts)
                    return terms.transpose(term) if turned else term
        return self._pattern(value, before) or _named(value, self.locals)

    def _pattern(self, value: np.ndarray, before: int | None) -> Term | None:
        if value.ndim == 0:
            return self._fraction(value, largest=1000)
        first = np.asarray(value.flat[0])
        if (value == first).all():
            unit = "ones"
        elif value.ndim == 2 and np.array_equal(value, first * np.eye(len(value))):
            unit = "identity"
        else:
            return None
        factor = self.known(first, before) or terms.number(float(first.real))
        return factor if factor == terms.ZERO else terms.product([factor, Term(unit, ndim=value.ndim)])

    def _fraction(self, value: np.ndarray, largest: int) -> Term | None:
        """A ratio of small whole numbers, with the numbers of rows and features named."""
        if np.iscomplexobj(value) or not np.isfinite(value):
            return None
        ratio = Fraction(float(value)).limit_denominator(10_000)
        if not _same(np.asarray(float(ratio)), value):
            return None
        above, below = [], []
        for name, size in self.sizes.items():
            while ratio and ratio.numerator % size == 0:
                ratio /= size
                above.append(Term("symbol", text=name))
            while ratio.denominator % size == 0:
                ratio *= size
                below.append(Term("symbol", text=name))
        if max(abs(ratio.numerator), ratio.denominator) > largest:
            return None
        return terms.product(
            [terms.number(float(ratio) if ratio.denominator % 5 == 0 else ratio), *above], below
        )


def _logging_array(log: list[tuple[np.ndarray, str, list[np.ndarray]]]) -> type[np.ndarray]:
    def record(result: Any, operation: str, operands: list[Any]) -> Any:
        if not _is_real(result):
            return result
        if operation in _ARITHMETIC and not (operation == "add.reduce" and np.ndim(result)):
            log.append((np.array(result), operation, [np.array(operand) for operand in operands]))
        return np.asarray(result).view(Logged)

    class Logged(np.ndarray):
        def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
            operands = [np.asarray(entry) if isinstance(entry, Logged) else entry for entry in inputs]
            options.pop("out", None)  # `K += …` rebinds the name instead
            operation = ufunc.__name__ if method == "__call__" else f"{ufunc.__name__}.{method}"
            return record(getattr(ufunc, method)(*operands, **options), operation, operands)

        def __array_function__(self, function: Any, types: Any, inputs: Any, options: Any) -> Any:
            result = super().__array_function__(function, types, inputs, options)
            return record(result, "inv", list(inputs)) if function is np.linalg.inv else result

    return Logged


def _is_real(value: Any) -> bool:
    return isinstance(value, float) or (isinstance(value, np.ndarray) and value.dtype.kind == "f")


def _same(first: np.ndarray, second: np.ndarray) -> bool:
    return first.shape == second.shape and bool((abs(first - second) <= 1e-12 * abs(second)).all())


def _named(value: np.ndarray, table: Mapping[str, np.ndarray]) -> Term | None:
    for name, known in table.items():
        symbol = Term("symbol", text=name, ndim=known.ndim)
        if _same(value, known):
            return symbol
        if _same(value.T, known):
            return terms.transpose(symbol)
    return None
