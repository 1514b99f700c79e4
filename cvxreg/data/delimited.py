"""Splitting delimited text into cells. The separator is the one that makes a sample most numeric."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from cvxreg.data.body import Grid, to_table
from cvxreg.data.layout import ALIGNED, SAMPLE_ROWS, Row, is_comment, locate, usual_width
from cvxreg.data.numerals import is_number
from cvxreg.data.options import SEPARATORS, ReadOptions
from cvxreg.data.table import Table, check_width
from cvxreg.errors import InputError
from cvxreg.limits import require_memory

_SAMPLE_BYTES = 2**17
_BLOCK = 2**24  # bytes parsed at a time, and so the longest row
_NONE = "\x1f"  # splits nothing: a single column
_NAMES = {**{sep: f"{name}s" for name, sep in SEPARATORS.items()}, ALIGNED: "runs of spaces"}


def _offset(data: bytes, lines: int) -> int:
    """Where the text starts after this many lines."""
    stream = io.BytesIO(data)
    for _ in islice(stream, min(lines, len(data))):
        pass
    return stream.tell()


def _sample(data: bytes) -> bytes:
    stream, rows, used = io.BytesIO(data), 0, 0
    for line in stream:
        if line.strip() and not line.startswith(b"# "):
            rows, used = rows + 1, used + len(line)
        if rows >= SAMPLE_ROWS or (rows > 10 and used > _SAMPLE_BYTES):
            break
    return data[: stream.tell()]


def _regular(data: bytes, sep: str) -> tuple[bytes, str]:
    """The text with one character between cells and no padding before a quote, and that character."""
    if sep == ALIGNED:
        return re.sub(rb"[ \t]{2,}", b"\t", re.sub(rb"(?m)^[ \t]+", b"", data)), "\t"
    if sep == " ":
        text = np.frombuffer(b"\n" + data.replace(b"\t", b" "), np.uint8)
        keep = (text[1:] != ord(" ")) | ((text[:-1] != ord(" ")) & (text[:-1] != ord("\n")))
        return text[1:][keep].tobytes().replace(b" \n", b"\n"), sep
    mark = sep.encode()
    if b'"' in data and mark + b' "' in data[:_SAMPLE_BYTES] and mark + b'"' not in data:
        return re.sub(re.escape(mark) + b' +"(?!")', lambda _: mark + b'"', data), sep
    return data, sep


def _rows(sample: bytes, sep: str, options: ReadOptions) -> Iterator[Row]:
    text, delimiter = _regular(sample, sep)
    raw, read = sample.decode().split("\n"), 0
    reader = csv.reader(io.StringIO(text.decode()), delimiter=delimiter)
    for cells in reader:
        if cells:
            line, lines = (options.skip or 0) + read + 1, "\n".join(raw[read : reader.line_num])
            yield Row(line, [cell.strip() for cell in cells], lines, options.missing)
        read = reader.line_num


def _is_fused(cell: str) -> bool:
    """Whether a piece of text is several cells that another separator would part."""
    parts = re.split(r"[;\t|,]", cell)
    if len(parts) > 1:
        return any(is_number(part.strip()) for part in parts)
    return all(map(is_number, cell.split()))


def _merit(rows: list[Row], sep: str) -> float:
    """How regular and numeric the rows are when split this way. Minus infinity if they are not split."""
    width = usual_width(rows) if rows else 0
    regular = [row for row in rows if len(row.cells) == width]
    if not rows or (width == 1) != (sep == _NONE):
        return -np.inf
    score = 0.0
    for row in regular[-40:]:
        words = (cell for cell, letter in zip(row.cells, row.shape, strict=True) if letter == "t")
        fused = sum(_is_fused(cell) for cell in words if f'"{cell}"' not in row.raw)
        score += (row.shape.count("n") - fused) / max(1, width - row.shape.count("-")) / len(regular[-40:])
    first = next((at for at, row in enumerate(rows) if len(row.cells) == width and "n" in row.shape), 0)
    steady = sum(len(row.cells) == width for row in rows[first:]) / len(rows[first:])
    # Words above the numbers that split into as many names are a header, and strong evidence.
    above = rows[first - 1] if first else None
    headed = (
        above is not None and len(above.cells) == width and not (sep == _NONE and " " in above.raw.strip())
    )
    if sep == _NONE:
        return score + steady + 0.1 * headed - 0.01 if score > 0.5 else -1
    return score + steady + 0.5 * headed


def _separate(sample: bytes, options: ReadOptions) -> tuple[str, list[Row]]:
    """The separator and the sample's rows. A tie goes to the character that is rarer inside cells."""
    if options.sep is not None:
        return options.sep, list(_rows(sample, options.sep, options))
    candidates = [sep for sep in ("\t", ";", "|", ",") if sep.encode() in sample]
    candidates += [" "] * (b" " in sample or b"\t" in sample) + [ALIGNED] * (b"  " in sample)
    if options.decimal == "," and b'"' not in sample:
        candidates = [sep for sep in candidates if sep != ","] + [_NONE] + [","] * ("," in candidates)
    split = {sep: list(_rows(sample, sep, options)) for sep in dict.fromkeys([*candidates, _NONE])}
    data = {sep: [r for r in rows if r.filled and not is_comment(r, options)] for sep, rows in split.items()}
    merits = {
        sep: round(_merit(rows, sep), 6) + 0.02 * (sep == _NONE and options.decimal == ",")
        for sep, rows in data.items()
    }
    best = max(merits, key=merits.__getitem__)
    # Spaces also part "Route 66" and "1 234", so they give way to a real separator that leaves whole cells.
    for sep in candidates if best in (" ", ALIGNED) else ():
        if sep in "\t;|" and merits[sep] > -np.inf:
            width = usual_width(data[sep])
            regular = [row for row in data[sep] if len(row.cells) == width]
            last = regular[len(regular) // 2]
            fused = any(
                kind == "t" and _is_fused(cell) for cell, kind in zip(last.cells, last.shape, strict=True)
            )
            if (
                len(regular) >= 0.9 * sum(sep in row.raw for row in data[sep]) > len(data[sep]) / 2
                and not fused
            ):
                return sep, split[sep]
    return best, split[best]


def _check_quotes(data: bytes, grid: Grid, spans: np.ndarray, start: int, sep: str, source: str) -> None:
    """A quote that is never closed swallows the rows under it, and a CSV parser says nothing."""
    lines = data.split(b"\n")
    for row in np.flatnonzero(spans > 1):
        first = grid.lines[row] - start
        record = [line.decode() + "\n" for line in lines[first : first + spans[row]]]
        try:
            next(csv.reader(record, delimiter=sep, strict=True))
            sound = len(grid.cells) == 1 or not all(line.count(sep) == len(grid.cells) - 1 for line in record)
        except csv.Error:
            sound = False
        if not sound:
            raise InputError(
                f'{source}, line {grid.lines[row]}: a " is opened and not closed. Remove or close it.'
            )


def _grid(data: bytes, sep: str, width: int, start: int, source: str) -> Grid:
    """Every row from line `start`, which is where `data` begins."""
    total = data.count(b"\n")
    require_memory(2 * len(data) + 20 * total * width, f"Reading {source}", "Use fewer rows or columns.")
    ragged: dict[int, str] = {}

    def set_aside(row: arrow_csv.InvalidRow) -> str:
        ragged[row.number - 1] = row.text
        return "skip"

    names = [str(position) for position in range(width)]
    cells = arrow_csv.read_csv(
        pa.BufferReader(data),
        arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=_BLOCK),  # rows keep numbers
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
    if count != total or b'"' in data[data.rfind(b"\n", 0, -1) + 1 :]:
        spans = (
            1 + sum(np.asarray(pc.count_substring(column, "\n")) for column in cells) + np.zeros(count, int)
        )
        spans[list(ragged)] = [1 + text.count("\n") for text in ragged.values()]
        grid.lines = start + np.cumsum(spans) - spans
        grid.ragged = {int(grid.lines[row]): fields for row, fields in odd.items()}
        _check_quotes(data, grid, spans, start, sep, source)
    return grid


def read_delimited(data: bytes, source: str, options: ReadOptions, marks: frozenset[str]) -> Table:
    """`data` is UTF-8, and each of its lines ends in a line feed."""
    data = data[_offset(data, options.skip or 0) :]
    if options.skip_footer:
        kept = data.rstrip().rsplit(b"\n", min(options.skip_footer, len(data)))
        data = kept[0] + b"\n" if len(kept) > options.skip_footer else b""
    sample = _sample(data)
    if len(sample) > _SAMPLE_BYTES:
        longest = max(sample.split(b"\n"), key=len)
        check_width(1 + max(longest.count(sep) for sep in (b",", b";", b"\t")), source)
    try:
        sep, rows = _separate(sample, options)
        layout = locate(rows, options, sep, f"{source}, line")
        body, delimiter = _regular(data[_offset(data, layout.start - 1 - (options.skip or 0)) :], sep)
        del data
        grid = _grid(body or b"\n", delimiter, layout.width, layout.start, source)
    except (csv.Error, pa.ArrowInvalid) as error:
        raise InputError(
            f'{source} cannot be split into cells; look for a " that is not closed ({error}).'
        ) from None
    del body
    if options.sep is None and sep not in (",", _NONE):
        layout.notes.insert(0, f"Columns are separated by {_NAMES[sep]} (--sep).")
    return to_table(grid, layout, Table(source, [], [], grid.lines, marks=marks), options, sep)
