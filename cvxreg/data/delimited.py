"""Delimited text to a table, step by step, with the checks that need whole columns."""

import csv
from itertools import islice

import numpy as np
import pyarrow as pa

from cvxreg.data.columns import fill_columns
from cvxreg.data.layout import FILLER, SAMPLE_ROWS, Layout, Row, locate
from cvxreg.data.numerals import Content, matching, read_any
from cvxreg.data.options import ReadOptions
from cvxreg.data.records import Records, check_quotes
from cvxreg.data.separators import separate
from cvxreg.data.sifting import may_be_footer, sift
from cvxreg.data.sources import HEAD, Bytes, lines
from cvxreg.data.splitting import split
from cvxreg.data.table import Column, RawTable, check_width, counted, distinct_names
from cvxreg.errors import InputError

_MOST_SAMPLE_LINES = 20_000  # with blank lines and comments
_ROUNDING = 1e-4  # of a total that was written with fewer digits than it has


def _sample(data: Bytes, skip: int, source: str) -> bytes:
    sample, rows, used = [], 0, 0
    for line in islice(lines(data), skip, skip + _MOST_SAMPLE_LINES):
        sample.append(line)
        if len(line) > HEAD:
            check_width(1 + (max(map(line.count, b",;\t|")) or len(line.split()) - 1), source)
        if line.strip() and not line.startswith(b"# "):
            rows, used = rows + 1, used + len(line)
        if rows >= SAMPLE_ROWS or (rows > 10 and used > HEAD):
            break
    return b"".join(sample)


def _is_empty(cells: Content) -> bool:
    return not isinstance(cells, tuple) and all(matching(part, FILLER).all() for part in (cells[:50], cells))


def _check_total(table: RawTable, total: Row | None, used: list[int]) -> None:
    """A row left out for its label has to add up. One that adds up unlabelled would pass for an outlier."""
    for at, column in zip(used, table.columns, strict=True):
        if total and total.shape[at : at + 1] == "n":
            written = [read_any(pa.array([total.cells[at]]), ReadOptions(decimal=m)).values for m in ".,"]
            true = np.nan if column.numbers is None else np.nansum(column.numbers)
            if not np.isclose(written, true, rtol=_ROUNDING).any():
                raise may_be_footer(table, total.line, f"{total} may be a total, but does not add up")
    numbers = [column.numbers for column in table.columns if column.kind == "numbers"]
    filled = [v for v in numbers if v is not None and np.isfinite(v[-1]) and v[-1] != 0]
    sums = (np.count_nonzero(v) > 5 and abs(np.nansum(v[:-1]) / v[-1] - 1) < 1e-6 for v in filled)
    if len(filled) > 1 and all(sums):
        raise may_be_footer(table, table.lines[-1], "this row is the sum of those above it")


def _fill(table: RawTable, cells: list[Content], layout: Layout, options: ReadOptions, sep: str) -> list[int]:
    """Name and type the columns that are not empty, and return their positions."""
    given = layout.names or [""] * layout.width
    used = [at for at in range(layout.width) if given[at] or not _is_empty(cells[at])] or [0]
    table.blank_columns = tuple(np.searchsorted(used, sorted({*range(used[-1])} - {*used})).tolist())
    if len(used) < layout.width:
        table.notes.append(f"Skipped {counted(layout.width - len(used), 'empty column')}.")
    table.headed = layout.names is not None
    nameless_first = table.headed and not given[used[0]] and len(used) > 1
    table.names = distinct_names([given[at] for at in used], table.notes)
    table.columns = [Column("nothing")] * len(used)
    fill_columns(table, dict(enumerate(cells[at] for at in used)), options, sep, nameless_first)
    if nameless_first and table.columns[0].kind == "row names" and "row" not in table.names:
        table.names[0] = "row"
    return used


def read_delimited(data: Bytes, table: RawTable, options: ReadOptions) -> RawTable:
    """Fill in an empty table from UTF-8. Its `marks` are those of any file that this one goes with."""
    if options.skip_footer:
        kept = data[:].rstrip().rsplit(b"\n", min(options.skip_footer, len(data)))
        data = kept[0] + b"\n" if len(kept) > options.skip_footer else b""
    try:
        sep, head = separate(_sample(data, min(options.skip or 0, len(data)), table.source), table, options)
        for row in head:
            if "\n" in row.raw:  # an open quote in a title or a comment would hide rows of data
                check_quotes(row, sep, table)
        layout = locate(head, options, sep, table)
        records = Records(data, sep, layout.start, table, options)
        keep, total = sift(records, layout, table)
        cells = split(records, keep, head, layout, table)
    except (csv.Error, pa.ArrowInvalid) as error:
        raise InputError(
            f'{table.source} cannot be split into cells; look for a " that is not closed ({error}).'
        ) from None
    used = _fill(table, cells, layout, options, sep)
    if options.skip_footer is None:
        with np.errstate(all="ignore"):
            _check_total(table, total, used)
    return table
