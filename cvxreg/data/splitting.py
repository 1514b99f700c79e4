"""The records of data as columns of cells, through Arrow's CSV parser."""

import csv
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from cvxreg.data.layout import SAMPLE_ROWS, Layout, Row
from cvxreg.data.numerals import LOSSY, MISSING, Content, floats, gap_marks, matching, read_plain
from cvxreg.data.records import Records, regular_text
from cvxreg.data.sources import SMALLER, for_arrow, in_parallel
from cvxreg.data.table import RawTable, counted
from cvxreg.numerics.limits import require_memory

_LONGEST_ROW = 2**24  # bytes


def _padded(row: Row, layout: Layout, table: RawTable) -> list[str]:
    """A row of another length has lost or gained a cell, unless it only lacks or adds remarks at its end."""
    cells, last = row.cells, max(layout.numeric, default=layout.width)
    extra = "".join(cells[layout.width :]).strip(" \t,;")
    if extra[:1] not in ("", "#") or (len(cells) < layout.width and row.shape[last : last + 1] in ("", "t")):
        raise table.error(
            row.line,
            f"{row} has {counted(len(cells), 'field')}, but the table has {counted(layout.width, 'column')}. "
            "Write a missing value as NA, and quote a cell that holds the separator (--sep sets it). Lines "
            "that are not data take --skip, --skip-footer or --comment",
        )
    return cells + [""] * (layout.width - len(cells))


def _carefully(data: bytes, records: Records, layout: Layout, table: RawTable) -> list[Content]:
    """Every cell as text, and on one thread, as only then does Arrow know the number of a ragged row."""
    data, sep = regular_text(data, records.sep)
    ragged: list[int] = []

    def set_aside(row: arrow_csv.InvalidRow) -> str:
        ragged.append(row.number - 1)
        return "skip"

    types = {str(at): pa.large_string() for at in range(layout.width)}
    columns = arrow_csv.read_csv(
        for_arrow(data),
        arrow_csv.ReadOptions(column_names=list(types), use_threads=False, block_size=_LONGEST_ROW),
        arrow_csv.ParseOptions(
            delimiter=sep, newlines_in_values=records.quoted, invalid_row_handler=set_aside
        ),
        arrow_csv.ConvertOptions(column_types=types, check_utf8=False),
    ).columns
    if len(columns[0]) + len(ragged) != len(table.lines):
        raise csv.Error("a cell runs over several rows")
    if ragged:
        rows = map(records.row, np.searchsorted(records.lines, table.lines[ragged]))
        odd = [_padded(row, layout, table) for row in rows]
        order = np.argsort(np.argsort(np.isin(np.arange(len(table.lines)), ragged), kind="stable"))
        for at, column in enumerate(columns):
            extra = pa.array([cells[at] for cells in odd], column.type)
            columns[at] = pa.chunked_array([*column.chunks, extra]).take(order)
    return columns


def _quickly(data: pa.Buffer, records: Records, head: list[Row], layout: Layout, count: int) -> list[Content]:
    """On every core, with plain numbers parsed at once. Empty if any cell needs a closer look."""
    sep, options, plain = records.sep, records.options, {}
    only_points = sep == "," and not records.quoted
    for at in layout.numeric:
        cells = pa.array([row.cells[at] for row in head if row.shape[at : at + 1] in ("n", "t")], pa.string())
        if matching(cells, LOSSY).any():  # perhaps identifiers, which keep their text
            continue
        # A later 1.234 must not be taken for a fraction unless the column's mark is beyond doubt.
        if len(cells) and (numbers := read_plain(cells, options)) and (numbers.proven or only_points):
            plain[at] = cells, numbers
    decimal = next((numbers.decimal for _, numbers in plain.values()), ".")
    plain = {at: found for at, found in plain.items() if found[1].decimal == decimal}
    types = {str(at): pa.float64() if at in plain else pa.large_string() for at in range(layout.width)}
    gaps = [gap for gap in gap_marks(MISSING, options) if gap or sep != " "]  # two spaces make no cell
    try:
        columns = arrow_csv.read_csv(
            pa.BufferReader(data),
            arrow_csv.ReadOptions(column_names=list(types), block_size=max(2**20, 2**12 * len(types))),
            arrow_csv.ParseOptions(delimiter=sep),
            arrow_csv.ConvertOptions(column_types=types, null_values=gaps, decimal_point=decimal),
        ).columns
        empty = (pc.index(column, "").as_py() >= 0 for at, column in enumerate(columns) if at not in plain)
        if len(columns[0]) != count or (sep == " " and any(empty)):
            return []
        parsed = in_parallel(floats, [columns[at] for at in plain], count)
        for at, values in zip(plain, parsed, strict=True):
            columns[at] = plain[at][0], replace(plain[at][1], values=values)
    except pa.ArrowInvalid:
        return []
    return columns


def split(
    records: Records, keep: np.ndarray, head: list[Row], layout: Layout, table: RawTable
) -> list[Content]:
    """The columns of the records in the mask. `head` holds the file's first rows."""
    count, size = len(table.lines), int(np.diff(records.bounds)[keep].sum())
    what = f"A table of {count:,} rows and {layout.width:,} columns"
    require_memory(2 * size + 20 * count * layout.width, what, SMALLER)
    data = records.text.filter(keep).buffers()[2][:size]  # a copy that Arrow owns, as `for_arrow` explains
    first = set(table.lines[:SAMPLE_ROWS].tolist())
    head = [row for row in head if row.line in first]
    sample = "\n".join(row.raw for row in head).encode()
    regular = not records.wrapped and regular_text(sample, records.sep) == (sample, records.sep)
    columns = _quickly(data, records, head, layout, count) if regular else []
    return columns or _carefully(data.to_pybytes(), records, layout, table)
