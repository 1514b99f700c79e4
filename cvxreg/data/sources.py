"""A file's bytes, and its text as UTF-8."""

import math
import mmap
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from charset_normalizer import from_bytes

from cvxreg.errors import InputError
from cvxreg.files import StrPath
from cvxreg.numerics.limits import require_memory
from cvxreg.numerics.threads import cores

Bytes = bytes | mmap.mmap  # a slice of either is bytes

HEAD = 2**17  # the bytes from which a file's habits are judged
SMALLER = "Use fewer rows or columns."

_PIECE = 2**20  # bytes searched at once, which stay in the cache
_SHORT = 2**15  # elements of an array: on fewer, starting a thread costs more than the work
_MAPPED = 2**25  # from this size on, copying a file would take a good part of the time to parse it
# Left to choose among every encoding, the detector garbles many mostly numeric files.
_ENCODINGS = ["utf_8", "utf_16", "gb18030", "cp1252"]


def content(path: StrPath) -> Bytes:
    try:
        if str(path) == "-":
            return sys.stdin.buffer.read()
        with Path(path).expanduser().open("rb") as file:
            size = Path(file.name).stat().st_size
            require_memory(3 * size, f"Reading {path}", SMALLER)
            return file.read() if size < _MAPPED else mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    except InputError:
        raise
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}.") from None


def for_arrow(data: bytes) -> pa.BufferReader:
    """A copy for Arrow to read, in memory that Arrow owns.

    Its threads let go of their input only after a read has returned. To let go of Python's memory they need
    the interpreter, and if that is already shutting down the process aborts.
    """
    copy = pa.allocate_buffer(len(data))
    memoryview(copy).cast("B")[:] = data
    return pa.BufferReader(copy)


def lines(data: Bytes) -> Iterator[bytes]:
    """Each line with its line feed, lazily."""
    return (line[0] for line in re.finditer(rb".*\n", data))


def in_parallel(work: Callable[[Any], Any], items: Iterable[Any], size: int) -> list[Any]:
    if size <= _SHORT:
        return list(map(work, items))
    with ThreadPoolExecutor(min(pa.cpu_count(), cores())) as pool:
        return list(pool.map(work, items))


def positions(text: np.ndarray, character: str) -> np.ndarray:
    starts, byte = range(0, len(text) + 1, _PIECE), ord(character)
    found = in_parallel(lambda at: at + np.flatnonzero(text[at : at + _PIECE] == byte), starts, len(text))
    return np.concatenate(found)


def line_feeds(data: bytes) -> bytes:
    return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")


def _decoded(raw: Bytes, source: str, encoding: str | None, notes: list[str]) -> Bytes:
    if encoding is not None:
        try:
            return raw[:].decode(encoding).encode()
        except (LookupError, ValueError) as error:
            raise InputError(f"{source} cannot be read with --encoding {encoding}: {error}.") from None
    if np.frombuffer(raw, np.int8).min(initial=1) > 0:  # ASCII: nothing to decode
        return raw
    matches = from_bytes(raw[:], cp_isolation=_ENCODINGS, threshold=math.inf, preemptive_behaviour=False)
    # Bytes that are valid UTF-8 are UTF-8, however odd the detector finds a minus sign among digits.
    match = max(matches, key=lambda match: match.encoding == "utf_8", default=None)
    if match is None:
        raise InputError(f"{source} is not text in UTF-8, UTF-16, GBK or Windows-1252. Pass --encoding.")
    if match.encoding == "utf_8":
        return raw
    notes.append(f"The text's encoding is {match.encoding} (--encoding).")
    return str(match).encode()


def text(raw: Bytes, source: str, encoding: str | None, notes: list[str]) -> Bytes:
    """UTF-8 whose every line ends in a line feed. CR LF may stay, which saves a copy."""
    data = _decoded(raw, source, encoding, notes)
    if data.find(b"\0") >= 0:
        raise InputError(f"{source} is not a table: it holds binary data. If it is text, pass --encoding.")
    if data[:3] == "\ufeff".encode():
        data = data[3:]
    if data[-1:] != b"\n":
        data = data[:] + b"\n"
    view = np.frombuffer(data, np.uint8)
    if data.find(b"\r") >= 0 and (view[positions(view, "\r") + 1] != ord("\n")).any():
        return line_feeds(data[:])
    return data
