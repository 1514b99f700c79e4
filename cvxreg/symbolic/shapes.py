"""Shapes whose sizes may be names: 3, "n" or "p+1"."""

from __future__ import annotations

import re
from collections.abc import Collection
from itertools import zip_longest
from typing import NamedTuple

Size = int | str
Shape = tuple[Size, ...]


class UnreadableError(BaseException):
    """Code that has no formula for all data and sizes. The user's `except Exception` must not catch it."""


class ShapeError(Exception):
    """Operands that do not fit. `sizes` would have to be equal, or one of `names` have more axes."""

    def __init__(self, names: Collection[str], sizes: tuple[Size, Size] | None = None) -> None:
        super().__init__(f"the shapes of {', '.join(sorted(names)) or 'two operands'} do not fit")
        self.names, self.sizes = names, sizes


class Span(NamedTuple):
    """The slice start:stop."""

    start: int
    stop: int | None


Key = int | Span | str  # a str lists positions: "0,2,5"


def parsed(size: Size) -> tuple[str, int]:
    """The name and the offset: "p+1" is ("p", 1), and 3 is ("", 3)."""
    if isinstance(size, int):
        return "", size
    if not (match := re.fullmatch(r"([^\W\d]\w*)([+-]\d+)?", size.replace(" ", ""))):
        raise ValueError(size)
    return match[1], int(match[2] or 0)


def shifted(size: Size, by: int) -> Size:
    name, offset = parsed(size)
    if not name:
        return offset + by
    return f"{name}{offset + by:+d}" if offset + by else name


def common(first: Shape, second: Shape, names: Collection[str]) -> Shape:
    """The shape to which NumPy would broadcast both."""
    sizes = []
    for one, other in zip_longest(reversed(first), reversed(second), fillvalue=1):
        if 1 not in (one, other) and one != other:
            raise ShapeError(names, (one, other))
        sizes.append(other if one == 1 else one)
    return tuple(reversed(sizes))


def selected(size: Size, key: Span | str) -> Size:
    """How many entries of an axis a key selects."""
    if isinstance(key, str):
        return len(key.split(","))
    if isinstance(size, int):
        return len(range(size)[key.start : key.stop])
    stop = shifted(size, key.stop or 0) if key.stop is None or key.stop < 0 else key.stop
    if key.start >= 0:
        return shifted(stop, -key.start)
    if isinstance(stop, int):
        raise UnreadableError("a slice that counts its start from the end and its stop from the start")
    return (key.stop or 0) - key.start


def written(key: Key) -> str:
    """A key as Python writes it."""
    if isinstance(key, Span):
        return f"{key.start or ''}:{'' if key.stop is None else key.stop}"
    return f"[{key}]" if isinstance(key, str) else str(key)
