"""A table between the file and X: typed columns, each row's line, and what was assumed."""

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd

from cvxreg.errors import InputError, TooLargeError, unknown

MOST_COLUMNS = 100_000

Kind = Literal["numbers", "categories", "free text", "dates", "row names", "nothing"]


@dataclass
class Column:
    """Its `problem` stops only the work that uses it."""

    kind: Kind
    numbers: np.ndarray | None = None  # float64, NaN where missing
    text: pd.Categorical | None = None
    problem: str | None = None
    whole: bool = False  # written as integers
    original: Any = None  # a typed source's own values, such as timestamps

    @property
    def missing(self) -> np.ndarray:
        return np.asarray(pd.isna(self.numbers if self.text is None else self.text))


@dataclass
class RawTable:
    source: str  # how messages name it
    names: list[str] = field(default_factory=list)
    columns: list[Column] = field(default_factory=list)
    lines: np.ndarray = field(default_factory=lambda: np.zeros(0, int))
    notes: list[str] = field(default_factory=list)
    unit: str = "line"  # what `lines` counts
    headed: bool = True
    libsvm: bool = False
    matrix: Any = None  # sparse columns as CSR; they follow `columns`, which for LIBSVM is only the label
    marks: frozenset[str] = frozenset()  # the decimal marks that its numbers prove
    blank_rows: tuple[int, ...] = ()  # for each blank row inside the table, the rows above it
    empty_rows: tuple[int, ...] = ()  # likewise for rows of empty cells, anywhere; a blank line has no cells
    blank_columns: tuple[int, ...] = ()  # likewise, the columns to its left

    def error(self, line: int, message: str) -> InputError:
        return InputError(f"{self.source}, {self.unit} {line}: {message}.")

    def where(self, row: int) -> str:
        return f"{self.source}, {self.unit} {self.lines[row]}"

    def column(self, position: int) -> Column:
        if position < len(self.columns):
            return self.columns[position]
        return Column("numbers", self.matrix[:, [position - len(self.columns)]].toarray().ravel())

    @cached_property
    def _exact(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self.names)}

    def named(self, name: object) -> int | None:
        """The position of the column of this name; failing that, of the name in another case or spacing."""
        if (position := self._exact.get(str(name))) is not None:
            return position
        wanted = _loosely(str(name))
        found = [position for position, other in enumerate(self.names) if _loosely(other) == wanted]
        if len(found) > 1:
            choices = listing(self.names[position] for position in found)
            raise InputError(
                f"In {self.source}, {name!r} could be any of {choices}. Give its exact spelling."
            )
        return found[0] if found else None

    def find(self, name: object) -> int:
        """The position of a column given by name or by its position from 1."""
        if (position := self.named(name)) is not None:
            return position
        text = str(name).strip()
        if text.isdecimal() and len(text) < 10 and 1 <= int(text) <= len(self.names):
            return int(text) - 1
        error = unknown("column", name, self.names[:1000])
        raise InputError(f"{self.source}: {error}" + ("" if self.headed else " It has no header row."))


def tidy(name: str) -> str:
    """Without padding, line breaks or invisible marks."""
    return " ".join(name.replace("\ufeff", "").replace("\u200b", "").split())


def _loosely(name: str) -> str:
    return unicodedata.normalize("NFKC", tidy(name)).casefold().lstrip("# ")


def quoted(text: object) -> str:
    text = str(text)
    return repr(text if len(text) <= 60 else text[:57] + "…")


def listing(items: Iterable[object], most: int = 8, quote: bool = True) -> str:
    items = items if isinstance(items, np.ndarray) else list(items)
    shown = ", ".join(map(quoted if quote else str, items[:most]))
    return shown if len(items) <= most else f"{shown} and {len(items) - most:,} more"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def check_width(count: int, source: str) -> None:
    if count > MOST_COLUMNS:
        raise TooLargeError(
            f"{source} has {count:,} columns, and the limit for a table is {MOST_COLUMNS:,}. "
            "Wider data can be fitted from a LIBSVM file, which stays sparse."
        )


def distinct_names(names: Sequence[str], notes: list[str]) -> list[str]:
    """A nameless column is named for its position; a repeated name gets .1, .2 and so on, as in pandas."""
    taken, result, renamed = set(names), [], []
    repeats: dict[str, int] = {}
    for position, given in enumerate(names):
        name = base = given or f"x{position + 1}"
        if given in repeats or not given:
            while name in taken:
                repeats[base] = repeats.get(base, 0) + 1
                name = f"{base}.{repeats[base]}"
            taken.add(name)
            if given:
                renamed.append(name)
        repeats.setdefault(name, 0)
        result.append(name)
    if renamed:
        notes.append(f"Columns that repeat a name were renamed {listing(renamed)}.")
    return result
