"""Delimited text. The separator is the one that makes a sample of it most regular and numeric."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

import numpy as np
import pyarrow as pa

from cvxreg.data.body import to_table
from cvxreg.data.layout import ALIGNED, SAMPLE_ROWS, Row, is_comment, locate, usual_width
from cvxreg.data.numerals import is_number
from cvxreg.data.options import SEPARATORS, ReadOptions
from cvxreg.data.sources import HEAD, Bytes, line_feeds, lines
from cvxreg.data.splitting import check_quotes, regular_text, split
from cvxreg.data.table import Table, check_width
from cvxreg.errors import InputError

_MOST_SAMPLE_LINES = 20_000  # with blank lines and comments
_NONE = "\x1f"  # splits nothing: a single column
_NAMES = {**{sep: f"{name}s" for name, sep in SEPARATORS.items()}, ALIGNED: "runs of spaces"}


def _offset(data: Bytes, count: int) -> int:
    """Where the text starts after this many lines."""
    return sum(map(len, islice(lines(data), min(count, len(data)))))


def _sample(data: Bytes, source: str) -> bytes:
    rows = used = end = 0
    for line in islice(lines(data), _MOST_SAMPLE_LINES):
        end += len(line)
        if len(line) > HEAD:
            check_width(
                1 + (max(map(line.count, (b",", b";", b"\t", b"|"))) or len(line.split()) - 1), source
            )
        if line.strip() and not line.startswith(b"# "):
            rows, used = rows + 1, used + len(line)
        if rows >= SAMPLE_ROWS or (rows > 10 and used > HEAD):
            break
    return line_feeds(data[:end])


def _rows(sample: bytes, sep: str, options: ReadOptions) -> Iterator[Row]:
    text, delimiter = regular_text(sample, sep)
    raw, read = sample.decode().split("\n"), 0
    reader = csv.reader(io.StringIO(text.decode()), delimiter=delimiter)
    for cells in reader:
        if cells:
            line, source = (options.skip or 0) + read + 1, "\n".join(raw[read : reader.line_num])
            yield Row(line, [cell.strip() for cell in cells], source, options.missing)
        read = reader.line_num


def _is_fused(cell: str) -> bool:
    """Whether a piece of text is several cells that another separator would part."""
    parts = re.split(r"[;\t|,]", cell)
    if len(parts) > 1:
        return any(is_number(part.strip()) for part in parts)
    return all(map(is_number, cell.split()))


def _fused(row: Row) -> int:
    words = (cell for cell, letter in zip(row.cells, row.shape, strict=True) if letter == "t")
    return sum(_is_fused(cell) for cell in words if f'"{cell}"' not in row.raw)


def _numeric_share(row: Row) -> float:
    return (row.shape.count("n") - _fused(row)) / max(1, len(row.cells) - row.shape.count("-"))


def _merit(rows: list[Row], sep: str) -> float:
    """How regular and numeric the rows are when split this way. Minus infinity if they are not split."""
    width = usual_width(rows) if rows else 0
    if not rows or (width == 1) != (sep == _NONE):
        return -np.inf
    first = next((at for at, row in enumerate(rows) if len(row.cells) == width and "n" in row.shape), 0)
    regular = [row for row in rows[first:] if len(row.cells) == width]
    score = float(np.mean([_numeric_share(row) for row in regular[-40:]]))
    steady = len(regular) / len(rows[first:])
    # Words above the numbers that split into as many names are a header, and strong evidence.
    above = rows[first - 1] if first else None
    headed = (
        above is not None and len(above.cells) == width and not (sep == _NONE and " " in above.raw.strip())
    )
    if sep == _NONE:
        return score + steady + 0.1 * headed - 0.01 if score > 0.5 else -1
    return score + steady + 0.5 * headed


def _splits_cleanly(rows: list[Row], sep: str) -> bool:
    width = usual_width(rows)
    regular = [row for row in rows if len(row.cells) == width]
    most = len(regular) >= 0.9 * sum(sep in row.raw for row in rows) and 2 * len(regular) > len(rows)
    return width > 1 and most and not _fused(regular[len(regular) // 2])


def _separate(sample: bytes, options: ReadOptions, decimal_commas: bool) -> tuple[str, list[Row]]:
    """The separator and the sample's rows. A tie goes to the character that is rarer inside cells."""
    if options.sep is not None:
        return options.sep, list(_rows(sample, options.sep, options))
    candidates = [sep for sep in ("\t", ";", "|", ",", " ", ALIGNED) if sep.encode() in sample]
    parsed = {}
    for sep in dict.fromkeys(candidates + [" "] * (b"\t" in sample) + [_NONE]):
        with suppress(csv.Error):  # the wrong separator leaves a wide row as one overlong cell
            parsed[sep] = list(_rows(sample, sep, options))
    if not parsed:
        raise csv.Error("a cell is too long")
    data = {sep: [r for r in rows if r.filled and not is_comment(r, options)] for sep, rows in parsed.items()}
    # Where the comma is known to be decimal, 1,5 is one number.
    merits = {
        sep: round(_merit(rows, sep), 6) + 0.02 * (decimal_commas and sep == _NONE)
        for sep, rows in data.items()
    }
    best = max(merits, key=merits.__getitem__)
    # Spaces also part "Route 66" and "1 234", so they give way to a real separator that leaves whole cells.
    if best in (" ", ALIGNED):
        best = next((sep for sep in "\t;|" if data.get(sep) and _splits_cleanly(data[sep], sep)), best)
    return best, parsed[best]


def read_delimited(data: Bytes, source: str, options: ReadOptions, marks: frozenset[str]) -> Table:
    """`data` is UTF-8, and `marks` holds any decimal marks known from a file that this one goes with."""
    if options.skip:
        data = data[_offset(data, options.skip) :]
    if options.skip_footer:
        kept = data[:].rstrip().rsplit(b"\n", min(options.skip_footer, len(data)))
        data = kept[0] + b"\n" if len(kept) > options.skip_footer else b""
    try:
        sep, rows = _separate(_sample(data, source), options, options.decimal == "," or marks == {","})
        for row in rows:
            if "\n" in row.raw:  # an open quote in a title or a comment would hide rows of data
                record, delimiter = regular_text(row.raw.encode(), sep)
                check_quotes(record, delimiter, len(row.cells), f"{source}, line {row.line}")
        layout = locate(rows, options, sep, f"{source}, line")
        offset = _offset(data, layout.start - 1 - (options.skip or 0))
        head = [row for row in rows if row.line >= layout.start]
        grid = split(data, offset, sep, layout, head, options, source)
    except (csv.Error, pa.ArrowInvalid) as error:
        raise InputError(
            f'{source} cannot be split into cells; look for a " that is not closed ({error}).'
        ) from None
    if options.sep is None and sep not in (",", _NONE):
        layout.notes.insert(0, f"Columns are separated by {_NAMES[sep]} (--sep).")
    return to_table(grid, layout, Table(source, [], [], grid.lines, marks=marks), options, sep)
