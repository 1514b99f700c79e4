"""Calling a user's plain functions: arguments filled by name, errors shown at the user's own line."""

import inspect
import linecache
import os
import sys
import sysconfig
import traceback
from collections.abc import Callable, Mapping
from pathlib import Path
from types import FrameType
from typing import Any

import numpy as np

from cvxreg.errors import InputError
from cvxreg.general.statement import Statement
from cvxreg.solvers.silence import no_warnings

Function = Callable[..., Any]
Arguments = dict[str, Any]

_FOLDERS = (Path(__file__).parents[1], *map(sysconfig.get_path, ("stdlib", "purelib", "platlib")))
_LIBRARIES = (*(f"{folder}{os.sep}" for folder in _FOLDERS), "<frozen")


class UserCodeError(InputError):
    """An exception in the user's code, told by their file and line and none of our frames."""

    def __init__(self, error: BaseException) -> None:
        self.original = error
        # Factoring a matrix is fair where it is regular, and some instances are singular on purpose.
        self.singular = isinstance(error, np.linalg.LinAlgError)
        frames = traceback.extract_tb(error.__traceback__)
        places = [(frame.filename, frame.lineno) for frame in frames if is_users(frame.filename)]
        message = str(error)
        if isinstance(error, SyntaxError) and error.filename:
            places, message = [(error.filename, error.lineno)], error.msg
        lines = [f"{type(error).__name__}: {message}"]
        if places:
            file, number = places[-1]
            source = linecache.getline(file, number or 0).strip()
            lines[:0] = [f"{file}, line {number}:", *([f"    {source}"] if source else [])]
        super().__init__("\n".join(lines))


def is_users(file: str) -> bool:
    return not file.startswith(_LIBRARIES)


def title(function: Function) -> str:
    return getattr(function, "__name__", type(function).__name__)


def signature(function: Function) -> dict[str, Any]:
    """Each argument that we may fill, with its default. Keyword-only ones with defaults are left alone."""
    if not callable(function):
        raise InputError(
            f"Expected a function whose arguments are filled by name, not a {type(function).__name__}. "
            "It is called again for each instance."
        )
    return {
        name: argument.default
        for name, argument in inspect.signature(function).parameters.items()
        if argument.kind is argument.POSITIONAL_OR_KEYWORD
        or (argument.kind is argument.KEYWORD_ONLY and argument.default is argument.empty)
    }


def required(function: Function) -> list[str]:
    return [name for name, default in signature(function).items() if default is inspect.Parameter.empty]


def defaulted(function: Function) -> list[str]:
    """The arguments whose defaults are numbers."""
    return [name for name, default in signature(function).items() if type(default) in (int, float)]


def call(function: Function, values: Mapping[str, Any], *positional: Any) -> Any:
    names = list(signature(function))[len(positional) :]
    if missing := [name for name in required(function) if name in names and name not in values]:
        raise InputError(
            f"{title(function)}() takes {missing[0]!r}, which nothing supplies. "
            f"The names available are: {', '.join(values)}."
        )
    # Copies, because an update written in place must not change the instance.
    passed = {name: _copy(values[name]) for name in names if name in values}
    with no_warnings(), np.errstate(all="ignore"):
        try:
            return function(*map(_copy, positional), **passed)
        except Exception as error:
            raise UserCodeError(error) from None


def call_with_locals(function: Function, values: Mapping[str, Any]) -> tuple[Any, Arguments]:
    """The result, and the local variables of the user's code, which name what it left unnamed."""
    frames: list[FrameType] = []

    def catch_frame(frame: FrameType, event: str, argument: Any) -> None:
        ours = frame.f_globals.get("__package__") == "cvxreg.symbolic"  # a dataclass's methods have no file
        if event == "call" and not ours and is_users(frame.f_code.co_filename):
            frames.append(frame)

    # Whichever hook is free: debuggers take one, and profilers the other.
    install: Any
    install, before = (sys.settrace, sys.gettrace()) if sys.getprofile() else (sys.setprofile, None)
    install(catch_frame)
    try:
        result = call(function, values)
    finally:
        install(before)
    # Inner calls come first, so that the outermost name for a thing is the last word.
    return result, {name: value for frame in reversed(frames) for name, value in frame.f_locals.items()}


def build(function: Function, arguments: Mapping[str, Any]) -> Statement:
    return Statement.of(*call_with_locals(function, arguments), source=f"{title(function)}()")


def numbers(result: Any, source: str) -> np.ndarray:
    """What a user's formula returned, as floats. It may be written with CVXPY's atoms."""
    result = getattr(result, "value", result)
    try:
        if result is None:
            raise TypeError
        return np.asarray(result.toarray() if hasattr(result, "toarray") else result, dtype=float)
    except (TypeError, ValueError):
        raise InputError(f"{source} must return numbers, not {type(result).__name__}.") from None


def _copy(value: Any) -> Any:
    return value.copy() if isinstance(value, np.ndarray) else value
