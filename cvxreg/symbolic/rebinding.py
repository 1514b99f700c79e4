"""A copy of a function in which CVXPY, NumPy, `len`, `range` and `sum` work on traced values.

The function itself, and every module, is left as it is: only the copy's globals differ.
"""

from __future__ import annotations

import builtins
from collections.abc import Callable, Iterator
from functools import partial
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

from cvxreg.symbolic import library
from cvxreg.symbolic.loops import in_loop
from cvxreg.symbolic.shapes import UnreadableError
from cvxreg.symbolic.terms import Term
from cvxreg.symbolic.tracing import Traced, counter, length, size_of

_TABLES = {"cvxpy": library.CVXPY, "numpy": library.NUMPY, "math": library.NUMPY}
_KEPT_EXACT = ("eye", "identity", "sqrt", "log", "exp")  # √2 stays a formula, and is not rounded


def rebound(value: Any) -> Any:
    """What the copy sees in place of `value`."""
    if isinstance(value, ModuleType):
        return _Module(value)
    if isinstance(value, partial):
        return partial(rebound(value.func), *value.args, **value.keywords)
    if not callable(value):
        return value
    package = (getattr(value, "__module__", None) or "").split(".")[0]
    if package in _TABLES:
        return _translated(value, package, getattr(value, "__name__", ""))
    if isinstance(value, FunctionType):  # copied when called, since functions may refer to each other
        return _Deferred(value)
    return value


class _Module:
    def __init__(self, module: ModuleType) -> None:
        self._module = module

    def __getattr__(self, name: str) -> Any:
        value, package = getattr(self._module, name), self._module.__name__.split(".")[0]
        return _translated(value, package, name) if package in _TABLES and callable(value) else rebound(value)


class _Deferred:
    def __init__(self, function: FunctionType) -> None:
        self.__wrapped__, self.__name__ = function, function.__name__

    def __call__(self, *positional: Any, **named: Any) -> Any:
        function = self.__wrapped__
        used = {*names_in(function.__code__), "__name__", "__package__"} & {*function.__globals__}
        scope = {name: rebound(function.__globals__[name]) for name in used}
        cells = tuple(CellType(rebound(cell.cell_contents)) for cell in function.__closure__ or ())
        copy = FunctionType(function.__code__, {**scope, "__builtins__": _BUILTINS}, None, None, cells)
        copy.__defaults__ = tuple(map(rebound, function.__defaults__ or ()))
        copy.__kwdefaults__ = {
            name: rebound(value) for name, value in (function.__kwdefaults__ or {}).items()
        }
        return copy(*positional, **named)


def names_in(code: CodeType) -> Iterator[str]:
    """The global names and attributes that some code uses."""
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from names_in(constant)


def _translated(function: Callable[..., Any], package: str, name: str) -> Callable[..., Any]:
    def apply(*positional: Any, **named: Any) -> Any:
        exact = name in _KEPT_EXACT and all(isinstance(value, int | float) for value in positional)
        if package != "cvxpy" and not exact and not _holds_traced([*positional, *named.values()]):
            return function(*positional, **named)
        if name not in _TABLES[package]:
            raise UnreadableError(f"{package}.{name}")
        try:
            result = _TABLES[package][name](*positional, **named)
        except (TypeError, KeyError):
            raise UnreadableError(f"{package}.{name} with these arguments") from None
        return Traced(result) if isinstance(result, Term) else result

    return apply


def _holds_traced(value: Any) -> bool:
    return isinstance(value, Traced) or (isinstance(value, list | tuple) and any(map(_holds_traced, value)))


def _len(value: Any) -> Any:
    if isinstance(value, Traced):
        return length(value.first_size())
    if isinstance(value, list | tuple) and any(isinstance(v, Traced) and in_loop(v.term) for v in value):
        raise UnreadableError("the length of a list that a loop over rows has made")
    return len(value)


def _range(*ends: Any) -> Any:
    if len(ends) == 1 and isinstance(size := size_of(ends[0]), str):
        return [counter(size)]
    return range(*ends)


def _sum(values: Any, start: Any = 0) -> Any:
    parts = [start, *values]
    return Traced(library.total(parts)) if _holds_traced(parts) else sum(parts[1:], start)


def _isinstance(value: Any, kinds: Any) -> bool:
    if isinstance(value, Traced):
        raise UnreadableError("a test of the type of data")
    return isinstance(value, kinds)


_BUILTINS = {
    **vars(builtins),
    "len": _len,
    "range": _range,
    "sum": _sum,
    "isinstance": _isinstance,
    "float": lambda value: value if isinstance(value, Traced) else float(value),
    "__import__": lambda *options: _Module(__import__(*options)),
}
