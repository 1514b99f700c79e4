"""New rows, made into X as the fitted table was."""

from __future__ import annotations

from dataclasses import dataclass, fields
from typing import Any

import numpy as np
import pandas as pd

from cvxreg.data.features import Coded, Features, gaps, labels, numbers, sample_weights
from cvxreg.data.frames import from_frame
from cvxreg.data.options import ReadOptions
from cvxreg.data.reading import read
from cvxreg.data.table import Column, RawTable, counted, listing, quoted
from cvxreg.errors import InputError
from cvxreg.files import StrPath

# The options that say how values are spelled, which a second file shares, unlike its layout.
CELL_OPTIONS = ("decimal", "thousands", "encoding", "missing", "not_missing")


def cell_options(options: ReadOptions) -> ReadOptions:
    return ReadOptions(**{name: getattr(options, name) for name in CELL_OPTIONS})


@dataclass(frozen=True)
class HeaderRow:
    """What is kept of the fitted `RawTable`, to read another like it."""

    names: list[str]
    headed: bool
    libsvm: bool
    marks: frozenset[str]
    blank_columns: tuple[int, ...]

    @classmethod
    def of(cls, table: RawTable) -> HeaderRow:
        return cls(**{item.name: getattr(table, item.name) for item in fields(cls)})

    @property
    def table(self) -> RawTable:
        return RawTable("the fitted table", columns=[], lines=np.empty(0, int), **vars(self))


@dataclass(frozen=True)
class Encoding:
    features: Features
    heading: HeaderRow
    target: str
    weights: str | None
    identifiers: list[str]
    options: ReadOptions

    def plain(self) -> dict[str, Any]:
        """In JSON's types."""
        return vars(self) | {
            "features": vars(self.features) | {"levels": list(self.features.levels.items())},
            "heading": vars(self.heading) | {"marks": sorted(self.heading.marks)},
            "options": {name: getattr(self.options, name) for name in CELL_OPTIONS},
        }

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> Encoding:
        features, heading = plain["features"], plain["heading"]
        sets = {"marks": frozenset(heading["marks"]), "blank_columns": tuple(heading["blank_columns"])}
        parts: dict[str, Any] = {
            "features": Features(**features | {"levels": dict(features["levels"])}),
            "heading": HeaderRow(**heading | sets),
            "options": ReadOptions(**plain["options"]),
        }
        return cls(**plain | parts)

    def read(self, new: StrPath | pd.DataFrame, options: ReadOptions | None = None) -> NewRows:
        options = options or self.options
        if isinstance(new, pd.DataFrame):
            table = from_frame(new, options)
        else:
            table = read(new, options, self.heading.table)
        return NewRows(self, table, self._places(table))

    def _places(self, table: RawTable) -> dict[str, int]:
        """Where a new table has each feature, and whichever it has of the other columns that we know."""
        wanted, fitted = self.features.columns, self.heading
        if table.headed:
            found = {name: table.named(name) for name in wanted}
            absent = [name for name, position in found.items() if position is None]
            if not absent:
                for name in filter(None, (self.target, self.weights, *self.identifiers)):
                    if (position := table.named(name)) not in found.values():
                        found[name] = position
                return {name: position for name, position in found.items() if position is not None}
            if fitted.headed or table.libsvm:
                raise InputError(
                    f"{table.source} lacks {listing(absent)}. Its columns are {listing(table.names)}."
                )
        used = set(wanted)
        layouts = [
            fitted.names,
            [name for name in fitted.names if name != self.target],
            [name for name in fitted.names if name not in (self.target, self.weights)],
            [name for name in fitted.names if name in used],
        ]
        for names in layouts:
            # An empty column was dropped, so those after it may have moved.
            steady = table.blank_columns in ((), fitted.blank_columns) or names is fitted.names
            if len(names) == len(table.names) and used <= set(names) and steady:
                return {name: position for position, name in enumerate(names)}
        raise InputError(
            f"{table.source} has {counted(len(table.names), 'filled column')} and no names to match them by. "
            f"Give it a header, or these columns in this order: {listing(layouts[-1])}."
        )


def _as_written(column: Column) -> Any:
    if column.original is not None:
        return column.original
    if column.text is not None:
        return column.text
    assert column.numbers is not None
    present = column.numbers[~column.missing]
    whole = (present == np.round(present)).all() and (np.abs(present) < 2**53).all()
    return pd.array(column.numbers, "Int64") if whole else column.numbers


class NewRows:
    """A table to predict: which of its rows can be, and why the others cannot."""

    def __init__(self, encoding: Encoding, table: RawTable, places: dict[str, int]) -> None:
        self.encoding, self.table, self.places = encoding, table, places
        features = encoding.features
        names = {places[name]: name for name in features.columns}
        positions = [places[name] for name in features.columns]
        found = gaps(table, positions, {places[name] for name in features.levels})
        self.gaps = {names[position]: rows for position, rows in found.items()}
        self.coded = Coded(features, table, positions)
        self.unseen: dict[str, np.ndarray] = {}
        for name in features.levels:
            if (rows := (self.coded.columns[name] < 0) & ~table.column(places[name]).missing).any():
                self.unseen[name] = rows
        self.usable = np.ones(len(table.lines), bool)
        for rows in (*self.gaps.values(), *self.unseen.values()):
            self.usable &= ~rows

    def labels(self, name: str) -> pd.Categorical:
        return labels(self.table.column(self.places[name]))

    def faults(self) -> list[tuple[str, np.ndarray]]:
        """Each reason why rows cannot be predicted, with a mask of them."""
        found = [(f"{quoted(name)} is missing", rows) for name, rows in self.gaps.items()]
        for name, rows in self.unseen.items():
            levels = listing(self.labels(name)[rows].unique(), 3)
            found.append((f"{quoted(name)} has a category that the fit never saw ({levels})", rows))
        return found

    def identifiers(self) -> dict[str, Any]:
        """The columns that name the rows: those that did so in the fitted table, and any that do here."""
        encoding, table = self.encoding, self.table
        known = {self.places[name] for name in encoding.identifiers if name in self.places}
        others = set(self.places.values()) - known
        return {
            name: _as_written(column)
            for position, (name, column) in enumerate(zip(table.names, table.columns, strict=False))
            if position in known or (position not in others and column.kind == "row names")
        }

    def answers(self) -> tuple[np.ndarray, np.ndarray] | None:
        """The target and the weights, if the table has the target. A row that lacks either has weight 0."""
        target, weights = self.encoding.target, self.encoding.weights
        if target not in self.places or target in self.encoding.features.columns:
            return None
        y = numbers(self.table, self.places[target], "the target")
        w = np.ones(len(y))
        if weights is not None and weights in self.places:
            w = sample_weights(self.table, self.places[weights])
        return y, np.where(np.isnan(y) | np.isnan(w), 0.0, w)
