"""Delimited text as records: a line each, or several where a quoted cell holds a line break."""

import csv
import io
import re
from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from cvxreg.data.layout import ALIGNED, Row
from cvxreg.data.options import ReadOptions
from cvxreg.data.sources import HEAD, SMALLER, Bytes, line_feeds, positions
from cvxreg.data.table import RawTable
from cvxreg.numerics.limits import require_memory


def regular_text(data: bytes, sep: str) -> tuple[bytes, str]:
    """The text with one character between cells and no padding before a quote, and that character."""
    data, mark = line_feeds(data), sep.encode()
    if sep == ALIGNED:
        return re.sub(rb"[ \t]{2,}", b"\t", re.sub(rb"(?m)^[ \t]+", b"", data)), "\t"
    if sep == " ":
        text = np.frombuffer(b"\n" + data.replace(b"\t", b" "), np.uint8)
        keep = (text[1:] != ord(" ")) | ((text[:-1] != ord(" ")) & (text[:-1] != ord("\n")))
        return text[1:][keep].tobytes().replace(b" \n", b"\n"), sep
    if b'"' in data and mark + b' "' in data[:HEAD] and mark + b'"' not in data:
        return re.sub(re.escape(mark) + b' +"(?!")', lambda _: mark + b'"', data), sep
    return data, sep


def parse_rows(data: bytes, sep: str, start: int, options: ReadOptions) -> Iterator[Row]:
    """The records of a short text that begins on line `start`."""
    text, delimiter = regular_text(data, sep)
    raw, read = line_feeds(data).decode().split("\n"), 0
    reader = csv.reader(io.StringIO(text.decode()), delimiter=delimiter)
    for cells in reader:
        source = "\n".join(raw[read : reader.line_num])
        yield Row(start + read, [cell.strip() for cell in cells], source, options.missing)
        read = reader.line_num


def check_quotes(row: Row, sep: str, table: RawTable) -> None:
    """A quote that is never closed swallows the rows under it, and a CSV parser says nothing."""
    text, sep = regular_text(row.raw.encode(), sep)
    lines = [f"{line}\n" for line in text.decode().split("\n")]
    try:
        cells = next(csv.reader(lines, delimiter=sep, strict=True, skipinitialspace=True))
        wrapped = "".join(cell for cell in cells if "\n" in cell)
        # Two ditto marks pair up legally, around lines that are whole rows themselves.
        sound = not 0 < lines[0].count(sep) <= wrapped.count(sep) or any(
            line.count(sep) != lines[0].count(sep) or len(cells) > line.count(sep) + 1 for line in lines
        )
    except csv.Error:
        sound = False
    if not sound:
        raise table.error(row.line, 'a " is opened and not closed. Remove or close it')


class Records:
    """A table's text from line `start` on, which is not copied. `text` has each record's."""

    def __init__(self, data: Bytes, sep: str, start: int, table: RawTable, options: ReadOptions) -> None:
        self.sep, self.options, self.bytes = sep, options, np.frombuffer(data, np.uint8)
        bounds = np.append(0, positions(self.bytes, "\n") + 1)[start - 1 :]
        require_memory(60 * len(bounds), f"Reading {table.source}", SMALLER)
        self._cut(bounds, start + np.arange(len(bounds) - 1))
        self.quoted = data.find(b'"', bounds[0]) >= 0
        if self.quoted:
            starts = self._starts(table)
            self._cut(self.bounds[np.append(starts, True)], self.lines[starts])
        self.wrapped = len(self.lines) < len(bounds) - 1

    def _cut(self, bounds: np.ndarray, lines: np.ndarray) -> None:
        self.bounds, self.lines = bounds, lines
        self.text = pa.LargeStringArray.from_buffers(len(lines), *map(pa.py_buffer, (bounds, self.bytes)))

    def _starts(self, table: RawTable) -> np.ndarray:
        """Which lines begin a record. One with an odd number of quotes may run on into the next."""
        starts = np.ones(len(self.lines), bool)
        odd = np.bitwise_xor.reduceat((self.bytes == ord('"')).view(np.uint8), self.bounds[:-1])
        delimiter = regular_text(b"", self.sep)[1]
        for at in np.flatnonzero(odd).tolist():
            if starts[at]:
                onward = (regular_text(self._span(k), self.sep)[0].decode() for k in range(at, len(starts)))
                reader = csv.reader(onward, delimiter=delimiter)
                next(reader)
                if reader.line_num > 1:
                    check_quotes(self.row(at, reader.line_num), self.sep, table)
                    starts[at + 1 : at + reader.line_num] = False
        return starts

    def _span(self, at: int, count: int = 1) -> bytes:
        return self.bytes[self.bounds[at] : self.bounds[at + count]].tobytes()

    def row(self, at: int, count: int = 1) -> Row:
        return next(parse_rows(self._span(at, count), self.sep, int(self.lines[at]), self.options))
