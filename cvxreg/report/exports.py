"""Values as text: CSV that no spreadsheet runs, and a table's cells."""

import re
from collections.abc import Sequence
from dataclasses import replace
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

from cvxreg.errors import InputError, unknown
from cvxreg.report.blocks import Format, Table
from cvxreg.report.digits import paddings

# A spreadsheet runs what starts with one of these signs, unless it is simply a number.
_FORMULA = re.compile(r"(?![+-]\d*\.?\d+(?:[eE][+-]?\d+)?\Z)(?:[\t\r]|\s*[=+@-])")


def _is_missing(value: Any) -> bool:
    return pd.api.types.is_scalar(value) and bool(pd.isna(value))


def _defused(value: Any) -> Any:
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


def to_csv(frame: pd.DataFrame) -> str:
    """The frame at full precision, without its index. Text that could act as a formula gets a leading '."""
    safe = frame.copy(deep=False)
    for position, dtype in enumerate(frame.dtypes):
        if not pd.api.types.is_numeric_dtype(dtype):
            safe.isetitem(position, frame.iloc[:, position].astype(object).map(_defused))
    # With this ending a lone carriage return in a cell is quoted too, and cannot start a row.
    return safe.rename(columns=_defused).to_csv(index=False, lineterminator="\r\n")


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def _with_signs(number: str) -> str:
    return number.replace("inf", "∞").replace("-", "−")


def display(value: Any, style: Format | None = None) -> str:
    """A value as a reader should see it."""
    if _is_missing(value):
        return "–"
    if callable(style):
        return _with_signs(style(value))
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if not _is_number(value):
        return str(value)
    if style is None:
        style = "d" if isinstance(value, Integral) else ".6g"
    if style.endswith("d") and not isinstance(value, Integral):  # a gap turns a column of counts to floats
        style = f"{style[:-1]}.0f"
    return _with_signs(format(value, style))


def chosen(table: Table, names: Sequence[str]) -> Table:
    """With these columns, in this order. Letter case does not matter."""
    spare = pd.DataFrame() if table.spare is None else table.spare
    columns = dict(spare.items()) | dict(table.frame.items())
    headings = {str(name): name for name in columns}
    headings |= {alias: name for alias, name in table.aliases.items() if name in columns}
    known = {name.casefold(): heading for name, heading in headings.items()}
    if isinstance(names, str) or not len(names):
        raise InputError(f"columns must be a list of names, from: {', '.join(headings)}.")
    for name in names:
        if str(name).casefold() not in known:
            raise unknown("column", name, list(headings))
    picked = [headings.get(name) or known[str(name).casefold()] for name in names]
    return replace(table, frame=pd.DataFrame({name: columns[name] for name in picked}))


def columns(table: Table, rows: int | None = None, most: int | None = None) -> list[dict[str, Any]]:
    """For the first `most` columns: the name, `rows` cells as text, their paddings, and the failed rows."""
    described = []
    for name, column in table.frame.iloc[:rows, :most].items():
        values = column.tolist()
        present = [value for value in values if not _is_missing(value)]
        flags = list(table.failed.get(name, ()))[: len(values)]
        cells = [display(value, table.formats.get(name)) for value in values]
        numeric = bool(present) and all(map(_is_number, present))
        described.append(
            {
                "name": str(name),
                "cells": cells,
                "numeric": numeric,
                "paddings": paddings(cells) if numeric else [""] * len(cells),
                "failed": [row for row, flag in enumerate(flags) if not _is_missing(flag) and flag],
            }
        )
    return described
