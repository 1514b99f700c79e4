"""The body of a delimited file as a grid of cells, through Arrow's CSV parser."""

import csv
import io
import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from cvxreg.data import numerals
from cvxreg.data.body import Grid
from cvxreg.data.layout import ALIGNED, Layout, Row
from cvxreg.data.options import ReadOptions
from cvxreg.data.sources import HEAD, SMALLER, Bytes, for_arrow, line_feeds
from cvxreg.errors import InputError
from cvxreg.limits import require_memory

_LONGEST_ROW = 2**24  # bytes


def regular_text(data: bytes, sep: str) -> tuple[bytes, str]:
    """The text with one character between cells and no padding before a quote, and that character."""
    if sep == ALIGNED:
        return re.sub(rb"[ \t]{2,}", b"\t", re.sub(rb"(?m)^[ \t]+", b"", data)), "\t"
    if sep == " ":
        text = np.frombuffer(b"\n" + data.replace(b"\t", b" "), np.uint8)
        keep = (text[1:] != ord(" ")) | ((text[:-1] != ord(" ")) & (text[:-1] != ord("\n")))
        return text[1:][keep].tobytes().replace(b" \n", b"\n"), sep
    mark = sep.encode()
    if b'"' in data and mark + b' "' in data[:HEAD] and mark + b'"' not in data:
        return re.sub(re.escape(mark) + b' +"(?!")', lambda _: mark + b'"', data), sep
    return data, sep


def _count_lines(data: bytes | memoryview) -> int:
    text, step = np.frombuffer(data, np.uint8), 2**18  # several times quicker than bytes.count
    return sum(int(np.count_nonzero(text[at : at + step] == ord("\n"))) for at in range(0, len(text), step))


def check_quotes(record: bytes, sep: str, width: int, place: str) -> None:
    """A quote that is never closed swallows the rows under it, and a CSV parser says nothing."""
    lines = [f"{line}\n" for line in record.decode().split("\n")]
    try:
        cells = next(csv.reader(lines, delimiter=sep, strict=True, skipinitialspace=True))
        wrapped = "".join(cell for cell in cells if "\n" in cell)
        # Two ditto marks pair up legally, around lines that are whole rows themselves.
        sound = not (
            0 < width - 1 <= wrapped.count(sep) and all(line.count(sep) == width - 1 for line in lines)
        )
    except csv.Error:
        sound = False
    if not sound:
        raise InputError(f'{place}: a " is opened and not closed. Remove or close it.')


def _text_grid(data: bytes, sep: str, width: int, start: int, source: str) -> Grid:
    """Every row from line `start`, which is where `data` begins, with every cell as text."""
    total = _count_lines(data)
    require_memory(2 * len(data) + 20 * total * width, f"Reading {source}", SMALLER)
    ragged: dict[int, str] = {}

    def set_aside(row: arrow_csv.InvalidRow) -> str:
        ragged[row.number - 1] = row.text
        return "skip"

    names = [str(position) for position in range(width)]
    cells = arrow_csv.read_csv(
        for_arrow(data),
        # Only on one thread does Arrow know the number of a ragged row.
        arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=_LONGEST_ROW),
        arrow_csv.ParseOptions(
            delimiter=sep,
            newlines_in_values=b'"' in data,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        ),
        arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string()), check_utf8=False),
    ).columns
    count = len(cells[0]) + len(ragged)
    odd = {row: next(csv.reader(io.StringIO(text), delimiter=sep), []) for row, text in ragged.items()}
    if odd:
        inserted = np.zeros(count, bool)
        inserted[list(odd)] = True
        order = np.argsort(np.argsort(inserted, kind="stable"))
        for at, column in enumerate(cells):
            extra = pa.array([row[at] if at < len(row) else "" for row in odd.values()], column.type)
            cells[at] = pa.chunked_array([*column.chunks, extra]).take(order)
    grid = Grid(cells, start + np.arange(count), {start + row: fields for row, fields in odd.items()})
    if count != total:
        spans = (
            1 + sum(np.asarray(pc.count_substring(column, "\n")) for column in cells) + np.zeros(count, int)
        )
        spans[list(ragged)] = [1 + text.count("\n") for text in ragged.values()]
        grid.lines = start + np.cumsum(spans) - spans
        grid.ragged = {int(grid.lines[row]): fields for row, fields in odd.items()}
        lines = data.split(b"\n")
        for line, span in zip(grid.lines[spans > 1], spans[spans > 1], strict=True):
            check_quotes(
                b"\n".join(lines[line - start : line - start + span]), sep, width, f"{source}, line {line}"
            )
    return grid


def _plain_columns(
    head: list[Row], layout: Layout, options: ReadOptions
) -> dict[int, tuple[numerals.Cells, numerals.Numbers]]:
    """The columns whose first cells are all plain numbers: those cells, and what they show."""
    found = {}
    for at in layout.numeric:
        cells = pa.array([row.cells[at] for row in head if row.shape[at : at + 1] in ("n", "t")], pa.string())
        if len(cells) and (numbers := numerals.read_plain(cells, options)):
            found[at] = cells, numbers
    return found


def _number_grid(
    data: Bytes, offset: int, sep: str, layout: Layout, head: list[Row], options: ReadOptions
) -> Grid | None:
    """The quick way: numbers parsed at once, on every core. None if any row needs a closer look."""
    plain = _plain_columns(head, layout, options)
    decimal = next((numbers.decimal for _, numbers in plain.values() if numbers.proven), ".")
    only_points = sep == "," and data.find(b'"', offset) < 0
    types = dict.fromkeys(range(layout.width), pa.large_string())
    for at, (cells, numbers) in list(plain.items()):
        # A later 1.234 must not be taken for a fraction unless the column's mark is beyond doubt.
        if numbers.decimal == decimal and (numbers.proven or (only_points and decimal == ".")):
            types[at] = pa.float64()
        elif numerals.matching(cells, r"^-?\d{1,15}$").all():
            types[at] = pa.int64()
        else:
            del plain[at]
    if not plain:
        return None
    end = len(data) - len(tail := data[-4096:]) + len(tail.rstrip(b"\r\n"))
    body = memoryview(data)[offset:end]
    total = _count_lines(body) + 1
    require_memory(
        20 * total * layout.width, f"A table of {total:,} rows and {layout.width:,} columns", SMALLER
    )
    try:
        cells = arrow_csv.read_csv(
            for_arrow(body),
            arrow_csv.ReadOptions(
                column_names=list(map(str, types)), block_size=max(2**20, 2**12 * len(types))
            ),
            arrow_csv.ParseOptions(delimiter=sep, ignore_empty_lines=False),
            arrow_csv.ConvertOptions(
                column_types={str(at): kind for at, kind in types.items()},
                null_values=numerals.gap_marks(numerals.MISSING, options),
                decimal_point=decimal,
                check_utf8=False,
            ),
        ).columns
    except pa.ArrowInvalid:
        return None
    grid = Grid(cells, np.arange(layout.start, layout.start + total))
    fullest = sorted(plain, key=lambda at: cells[at].null_count)
    if len(cells[0]) != total or (
        cells[fullest[0]].null_count
        and grid.where_all(lambda _, part: np.asarray(part.is_null()), fullest).size
    ):
        return None  # a cell spans lines, or a row may be blank
    grid.parsed = plain
    return grid


def split(
    data: Bytes, offset: int, sep: str, layout: Layout, head: list[Row], options: ReadOptions, source: str
) -> Grid:
    """The rows from byte `offset` on. `head` holds the first of them."""
    sample = "\n".join(row.raw for row in head).encode()
    if regular_text(sample, sep) == (sample, sep) and (
        grid := _number_grid(data, offset, sep, layout, head, options)
    ):
        return grid
    body, sep = regular_text(line_feeds(data[offset:]), sep)
    return _text_grid(body or b"\n", sep, layout.width, layout.start, source)
