"""The records of data as columns of cells, through Arrow's CSV parser."""

import csv
import io
from dataclasses import replace

import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv

from cvxreg.data import numerals
from cvxreg.data.layout import SAMPLE_ROWS, Layout, Row
from cvxreg.data.numerals import MISSING, Cells, Content, is_number
from cvxreg.data.options import ReadOptions
from cvxreg.data.records import Records, regular_text
from cvxreg.data.sources import SMALLER, for_arrow
from cvxreg.data.table import Table, counted
from cvxreg.errors import InputError
from cvxreg.limits import require_memory

_LONGEST_ROW = 2**24  # bytes


def _check_length(row: Row, sep: str, layout: Layout, table: Table) -> None:
    """A row of another length has lost or gained a cell, and nothing says where."""
    cells, last = row.cells, max(layout.numeric, default=layout.width)
    if len(cells) > layout.width:
        sound = "".join(cells[layout.width :]).strip(" \t,;")[:1] in ("", "#")
    else:  # only remarks after the last number may be left off
        sound = len(cells) > last and (is_number(cell := cells[last].strip()) or cell in MISSING)
    if not sound:
        raise InputError(
            f"{table.at(row.line)}: {row} has {counted(len(cells), 'field')}, but the table has "
            f"{counted(layout.width, 'column')}. Write a missing value as "
            f"{'NA' if sep == ' ' else 'an empty field'}, and quote a cell that holds the separator (--sep "
            "sets it). Lines that are not data take --skip, --skip-footer or --comment."
        )


def _as_text(data: bytes, sep: str, layout: Layout, table: Table) -> list[Cells]:
    require_memory(2 * len(data), f"Reading {table.source}", SMALLER)
    ragged: dict[int, str] = {}

    def set_aside(row: arrow_csv.InvalidRow) -> str:
        ragged[row.number - 1] = row.text
        return "skip"

    names = [str(position) for position in range(layout.width)]
    cells = arrow_csv.read_csv(
        for_arrow(data),
        # Only on one thread does Arrow know the number of a ragged row.
        arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=_LONGEST_ROW),
        arrow_csv.ParseOptions(delimiter=sep, newlines_in_values=b'"' in data, invalid_row_handler=set_aside),
        arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string()), check_utf8=False),
    ).columns
    if len(cells[0]) + len(ragged) != len(table.lines):
        raise csv.Error("a cell runs over several rows")
    if ragged:
        odd = [next(csv.reader(io.StringIO(text), delimiter=sep)) for text in ragged.values()]
        for at, row in zip(ragged, odd, strict=True):
            _check_length(Row(table.lines[at], row), sep, layout, table)
        order = np.argsort(np.argsort(np.isin(np.arange(len(table.lines)), list(ragged)), kind="stable"))
        for at, column in enumerate(cells):
            extra = pa.array([row[at] if at < len(row) else "" for row in odd], column.type)
            cells[at] = pa.chunked_array([*column.chunks, extra]).take(order)
    return cells


def _with_numbers(
    data: pa.Buffer, sep: str, quoted: bool, head: list[Row], layout: Layout, options: ReadOptions
) -> list[Content] | None:
    """The quick way: numbers parsed at once, on every core. None if any cell needs a closer look."""
    plain = {}
    for at in layout.numeric:
        cells = pa.array([row.cells[at] for row in head if row.shape[at : at + 1] in ("n", "t")], pa.string())
        if len(cells) and (numbers := numerals.read_plain(cells, options)):
            plain[at] = cells, numbers
    decimal = next((numbers.decimal for _, numbers in plain.values() if numbers.proven), ".")
    only_points = sep == "," and not quoted and decimal == "."
    types = dict.fromkeys(range(layout.width), pa.large_string())
    for at, (cells, numbers) in list(plain.items()):
        # A later 1.234 must not be taken for a fraction unless the column's mark is beyond doubt.
        if numbers.decimal == decimal and (numbers.proven or only_points):
            types[at] = pa.float64()
        elif numerals.matching(cells, r"^-?\d{1,15}$").all():
            types[at] = pa.int64()
        else:
            del plain[at]
    if not plain:
        return None
    try:
        columns = arrow_csv.read_csv(
            pa.BufferReader(data),
            arrow_csv.ReadOptions(
                column_names=list(map(str, types)), block_size=max(2**20, 2**12 * len(types))
            ),
            arrow_csv.ParseOptions(delimiter=sep),
            arrow_csv.ConvertOptions(
                column_types={str(at): kind for at, kind in types.items()},
                # Between two spaces there is no cell, not even an empty one.
                null_values=[gap for gap in numerals.gap_marks(MISSING, options) if gap or sep != " "],
                decimal_point=decimal,
                check_utf8=False,
            ),
        ).columns
    except pa.ArrowInvalid:
        return None
    if pa.int64() in types.values() and numerals.has_hexadecimal(data):
        return None
    for at, (cells, numbers) in plain.items():
        if (values := numerals.floats(columns[at])) is None:
            return None
        columns[at] = cells, replace(numbers, values=values)
    return columns


def split(records: Records, keep: np.ndarray, head: list[Row], layout: Layout, table: Table) -> list[Content]:
    """The columns of the records in the mask. `head` holds the file's first rows."""
    count, sep = len(table.lines), records.sep
    what = f"A table of {count:,} rows and {layout.width:,} columns"
    require_memory(20 * count * layout.width, what, SMALLER)
    text = records.text.filter(keep)  # a copy that Arrow owns, as `for_arrow` explains
    data = text.buffers()[2][: np.diff(records.bounds)[keep].sum()]
    first = set(table.lines[:SAMPLE_ROWS].tolist())
    head = [row for row in head if row.line in first]
    sample = "\n".join(row.raw for row in head).encode()
    if not records.wrapped and regular_text(sample, sep) == (sample, sep):
        columns = _with_numbers(data, sep, records.quoted, head, layout, records.options)
        if columns and len(columns[0][1].values if isinstance(columns[0], tuple) else columns[0]) == count:
            return columns
    return list(_as_text(*regular_text(data.to_pybytes(), sep), layout, table))
