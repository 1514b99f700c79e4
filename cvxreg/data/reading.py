"""The one way in for files. The format is told from the content, whatever the extension."""

from dataclasses import fields
from typing import Any

import pandas as pd

from cvxreg.data import sources
from cvxreg.data.delimited import read_delimited
from cvxreg.data.frames import read_parquet, to_frame
from cvxreg.data.libsvm import is_libsvm, read_libsvm
from cvxreg.data.options import ReadOptions
from cvxreg.data.table import Table
from cvxreg.errors import unknown
from cvxreg.files import StrPath
from cvxreg.progress import announce

_SIGNATURES = {b"PK\x03\x04": "excel", b"\xd0\xcf\x11\xe0": "excel", b"PAR1\x15": "parquet"}


def read(path: StrPath, options: ReadOptions, like: Table | None = None) -> Table:
    """The file as a table. `like` is a table that it goes with, as its target or as new rows."""
    source = "standard input" if str(path) == "-" else str(path)
    announce(f"Reading {source}")
    data = sources.content(path)
    kind = options.format or next(
        (kind for mark, kind in _SIGNATURES.items() if data[: len(mark)] == mark), None
    )
    if kind == "parquet":
        return read_parquet(data[:], source, options)
    if kind == "excel":
        from cvxreg.data.workbooks import read_workbook

        return read_workbook(data[:], source, options)
    notes: list[str] = []
    data = sources.text(data, source, options.encoding, notes)
    if kind == "libsvm" or (kind is None and is_libsvm(data)):
        table = read_libsvm(data[:], source, options, like.names if like and like.libsvm else None)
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
