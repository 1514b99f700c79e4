"""The one way in for files. The format is told from the content, whatever the extension."""

import math
import re
import sys
from dataclasses import fields
from pathlib import Path
from typing import Any

import pandas as pd
from charset_normalizer import from_bytes

from cvxreg.data.delimited import read_delimited
from cvxreg.data.frames import read_parquet, to_frame
from cvxreg.data.libsvm import is_libsvm, read_libsvm
from cvxreg.data.options import ReadOptions
from cvxreg.data.table import Table
from cvxreg.errors import InputError, unknown
from cvxreg.files import StrPath
from cvxreg.limits import require_memory
from cvxreg.progress import announce

_SIGNATURES = {b"PK\x03\x04": "excel", b"\xd0\xcf\x11\xe0": "excel", b"PAR1\x15": "parquet"}
_COMPRESSED = (b"\x1f\x8b", b"BZh91AY", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd")
# Left to choose among every encoding, the detector garbles many mostly numeric files.
_ENCODINGS = ["utf_8", "utf_16", "gb18030", "cp1252"]


def _bytes(path: StrPath) -> bytes:
    try:
        if str(path) == "-":
            return sys.stdin.buffer.read()
        file = Path(path).expanduser()
        require_memory(5 * file.stat().st_size, f"Reading {path}", "Use fewer rows or columns.")
        return file.read_bytes()
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}.") from None


def _utf8(raw: bytes, source: str, encoding: str | None, notes: list[str]) -> bytes:
    """The text as UTF-8, with each line ending in a line feed."""
    if raw.startswith(_COMPRESSED):
        raise InputError(f"{source} is compressed. Unpack it first, or pipe it in and give - as the file.")
    if encoding is not None:
        try:
            data = raw.decode(encoding).encode()
        except (LookupError, ValueError) as error:
            raise InputError(f"{source} cannot be read with --encoding {encoding}: {error}.") from None
    elif raw.isascii() and b"\0" not in raw:  # nothing to decode
        data = raw
    else:
        # Bytes that are valid UTF-8 are UTF-8, however odd the detector finds a minus sign among digits.
        matches = from_bytes(raw, cp_isolation=_ENCODINGS, threshold=math.inf, preemptive_behaviour=False)
        match = max(matches, key=lambda match: match.encoding == "utf_8", default=None)
        if match is None:
            raise InputError(f"{source} is not text in UTF-8, UTF-16, GBK or Windows-1252. Pass --encoding.")
        data = raw if match.encoding == "utf_8" else str(match).encode()
        notes += [f"The text's encoding is {match.encoding} (--encoding)."] * (match.encoding != "utf_8")
    if b"\0" in data:
        raise InputError(f"{source} is not a table: it holds binary data. If it is text, pass --encoding.")
    data = data.removeprefix("\ufeff".encode())
    if re.search(rb"\r[^\n]", data[: 2**17]):  # CR LF can stay, which saves a copy
        data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return data if data.endswith(b"\n") else data + b"\n"


def read(path: StrPath, options: ReadOptions, like: Table | None = None) -> Table:
    """The file as a table. `like` is the table of a fit, when this one holds new rows for it."""
    source = "standard input" if str(path) == "-" else str(path)
    announce(f"Reading {source}")
    data = _bytes(path)
    kind = options.format or next(
        (kind for start, kind in _SIGNATURES.items() if data.startswith(start)), None
    )
    if kind == "parquet":
        return read_parquet(data, source, options)
    if kind == "excel":
        from cvxreg.data.workbooks import read_workbook

        return read_workbook(data, source, options)
    notes: list[str] = []
    data = _utf8(data, source, options.encoding, notes)
    if kind == "libsvm" or (kind is None and is_libsvm(data)):
        table = read_libsvm(data, source, like.names if like and like.libsvm else None)
    else:
        table = read_delimited(data, source, options, like.marks if like else frozenset())
    table.notes[:0] = notes
    return table


def read_table(path: StrPath, **options: Any) -> pd.DataFrame:
    """A DataFrame from a file as people save it; "-" is standard input.

    `options` are the fields of `ReadOptions`. What was assumed or left out is in `attrs["notes"]`. A stray
    or ambiguous cell in any column is an error; `exclude` drops a column and `categorical` keeps its text.
    """
    known = [field.name for field in fields(ReadOptions)]
    for name in options.keys() - known:
        raise unknown("option", name, known)
    settings = ReadOptions(**options)
    return to_frame(read(path, settings), settings)
