"""Delimited text. The separator is the one that makes a sample of it most regular and numeric."""

import csv
import re
from collections import Counter
from contextlib import suppress
from itertools import compress, islice

import numpy as np
import pyarrow as pa

from cvxreg.data.body import fill_table
from cvxreg.data.layout import ALIGNED, SAMPLE_ROWS, Row, is_comment, locate, usual_width
from cvxreg.data.numerals import is_number
from cvxreg.data.options import SEPARATORS, ReadOptions
from cvxreg.data.records import Records, check_quotes, parse_rows
from cvxreg.data.sifting import sift
from cvxreg.data.sources import HEAD, Bytes, lines
from cvxreg.data.splitting import split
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
    return data[:end]


def _is_fused(cell: str) -> bool:
    """Whether a piece of text is several cells that another separator would part."""
    parts = re.split(r"[;\t|,]", cell)
    if len(parts) > 1:
        return any(is_number(part.strip()) for part in parts)
    return all(map(is_number, cell.split()))


def _fused(row: Row) -> int:
    words = (cell for cell, letter in zip(row.cells, row.shape, strict=True) if letter == "t")
    return sum(_is_fused(cell) for cell in words if f'"{cell}"' not in row.raw)


def _is_misquoted(row: Row, sep: str) -> bool:
    """Whether text follows a closing quote, as it does under the wrong separator."""
    return sep.strip() != "" and re.match(rf'"(?:[^"]|"")*+" *[^ {re.escape(sep)}]', row.raw) is not None


def _merit(rows: list[Row], sep: str) -> float:
    """How regular and numeric the rows are when split this way. Minus infinity if they are not split."""
    width = usual_width(rows) if rows else 0
    if not rows or (width == 1) != (sep == _NONE):
        return -np.inf
    numeric = [len(row.cells) == width and "n" in row.shape for row in rows]
    shapes = Counter(row.shape for row in compress(rows[::-1], numeric[::-1]))
    first = [row.shape for row in rows].index(max(shapes, key=shapes.__getitem__)) if shapes else 0
    while first and numeric[first - 1]:
        first -= 1
    regular = list(compress(rows, numeric))[-len(rows[first:]) :] or [
        r for r in rows if len(r.cells) == width
    ]
    faults = np.array([_fused(row) + _is_misquoted(row, sep) for row in regular[-40:]])
    numbers, gaps = (np.array([row.shape.count(letter) for row in regular[-40:]]) for letter in "n-")
    score = float(np.mean((numbers - faults) / np.maximum(1, width - gaps)))
    steady = len(regular) / len(rows[first:]) + 2 * len(regular) / len(rows)
    # Words above the numbers that split into as many names are a header, and strong evidence.
    headed = first > 0 and len(rows[first - 1].cells) == width and faults.mean() < 0.5
    if sep == _NONE:
        return score + steady - 0.01 if score > 0.5 else -1
    return score + steady + 0.5 * headed


def _numeric_rows(rows: list[Row]) -> list[Row]:
    width = usual_width(rows) if rows else 0
    return [row for row in rows if len(row.cells) == width and "n" in row.shape]


def _check_commas(data: dict[str, list[Row]], source: str) -> None:
    """A comma between digits may part two columns, or be a decimal mark. Often only a header tells."""
    rows = _numeric_rows(data.get(",", []))
    if not rows or len(rows[0].cells) == 1 or 2 * len(rows) < len(_numeric_rows(data.get(" ", []))):
        return
    if any(_fused(row) or ", " in row.raw or "," not in row.raw for row in rows):
        return
    if not all(is_number(word) for row in rows for word in row.raw.split() if "," in word):
        return
    above = [row for row in data[","] if row.line < rows[0].line][-1:]
    if above and len(above[0].cells) == len(rows[0].cells):
        return
    # Two bare columns of integers are too common to question, unless one name stands over them.
    if " " in rows[-1].raw.strip() or (above and above[0].shape == "t" and len(rows) + 1 == len(data[","])):
        raise InputError(
            f"{source}, line {rows[-1].line}: {rows[-1]} is ambiguous. Pass --sep comma if the comma parts "
            "columns, or --decimal comma if it is a decimal mark."
        )


def _splits_cleanly(rows: list[Row], sep: str, by_spaces: list[Row]) -> bool:
    regular = _numeric_rows(rows)
    if not regular or len(regular[0].cells) == 1 or _fused(regular[len(regular) // 2]):
        return False
    return len(regular) >= max(0.9 * sum(sep in row.raw for row in by_spaces), len(by_spaces) / 2)


def _separate(
    sample: bytes, options: ReadOptions, decimal_commas: bool, source: str
) -> tuple[str, list[Row]]:
    """The separator and the sample's rows. A tie goes to the character that is rarer inside cells."""
    start = (options.skip or 0) + 1
    if options.sep is not None:
        return options.sep, list(parse_rows(sample, options.sep, start, options))
    candidates = [sep for sep in ("\t", ";", "|", ",", " ", ALIGNED) if sep.encode() in sample]
    parsed = {}
    for sep in dict.fromkeys(candidates + [" "] * (b"\t" in sample) + [_NONE]):
        with suppress(csv.Error):  # the wrong separator leaves a wide row as one overlong cell
            parsed[sep] = list(parse_rows(sample, sep, start, options))
    if not parsed:
        raise csv.Error("a cell is too long")
    data = {sep: [r for r in rows if r.filled and not is_comment(r, options)] for sep, rows in parsed.items()}
    # Where the comma is known to be decimal, 1,5 is one number.
    merits = {
        sep: round(_merit(rows, sep), 6) + 0.02 * (decimal_commas and sep in (" ", _NONE))
        for sep, rows in data.items()
    }
    best = max(merits, key=merits.__getitem__)
    # Spaces also part "Route 66" and "1 234", so they give way to a real separator that leaves whole cells.
    if best in (" ", ALIGNED):
        best = next(
            (sep for sep in "\t;|" if _splits_cleanly(data.get(sep, []), sep, _numeric_rows(data[best]))),
            best,
        )
    if best in (",", " ", _NONE) and not decimal_commas and merits[best] - merits.get(",", -np.inf) < 1:
        _check_commas(data, source)
    return best, parsed[best]


def read_delimited(data: Bytes, table: Table, options: ReadOptions) -> Table:
    """Fill in an empty table from UTF-8. Its `marks` are those of any file that this one goes with."""
    source = table.source
    if options.skip:
        data = data[_offset(data, options.skip) :]
    if options.skip_footer:
        kept = data[:].rstrip().rsplit(b"\n", min(options.skip_footer, len(data)))
        data = kept[0] + b"\n" if len(kept) > options.skip_footer else b""
    try:
        decimal_commas = options.decimal == "," or table.marks == {","}
        sep, head = _separate(_sample(data, source), options, decimal_commas, source)
        if options.sep is None and sep not in (",", _NONE):
            table.notes.append(f"Columns are separated by {_NAMES[sep]} (--sep).")
        for row in head:
            if "\n" in row.raw:  # an open quote in a title or a comment would hide rows of data
                check_quotes(row, sep, table)
        layout = locate(head, options, sep, table)
        offset = _offset(data, layout.start - 1 - (options.skip or 0))
        records = Records(data, offset, sep, layout, table, options)
        keep, total = sift(records, layout, table)
        cells = split(records, keep, head, layout, table)
    except (csv.Error, pa.ArrowInvalid) as error:
        raise InputError(
            f'{source} cannot be split into cells; look for a " that is not closed ({error}).'
        ) from None
    fill_table(table, cells, layout, total, options, sep)
    return table
