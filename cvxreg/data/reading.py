"""The one way in for files. The format is told from the content, whatever the extension."""

import re
from dataclasses import fields
from typing import Any

import pandas as pd

from cvxreg.data import sources
from cvxreg.data.delimited import read_delimited
from cvxreg.data.frames import to_frame
from cvxreg.data.libsvm import is_libsvm, read_libsvm
from cvxreg.data.options import ReadOptions
from cvxreg.data.table import RawTable
from cvxreg.data.typed import read_typed
from cvxreg.errors import InputError, unknown
from cvxreg.files import StrPath
from cvxreg.progress import announce

_SIGNATURES = {
    "excel": rb"PK\x03\x04|\xd0\xcf\x11\xe0",
    "parquet": rb"PAR1\x15",
    "stata": rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01",
    # The rest are only named.
    "compressed": rb"\x1f\x8b|BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd",
    "a MATLAB file": rb"MATLAB \d\.\d MAT-file",
    "an HDF5 or NetCDF file": rb"\x89HDF|CDF[\x01\x02\x05]",
    "a NumPy array": rb"\x93NUMPY",
    "a Python pickle": rb"\x80[\x02-\x05]",
    "an Arrow or Feather file": rb"ARROW1\0",
    "an R data file": rb"RD[AX][23]\n|X\n\0\0\0",
    "an SPSS file": rb"\$FL[23]@",
    "a SAS file": rb"\0{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}",
    "an SQLite database": rb"SQLite format 3\0",
    "a PDF": rb"%PDF-\d",
}
_ARFF = re.compile(rb"(?:\s|%[^\n]*\n)*+@relation\s", re.IGNORECASE)


def read(path: StrPath, options: ReadOptions, like: RawTable | None = None) -> RawTable:
    """The file as a table. `like` is a table that it goes with, as its target or as new rows."""
    source = "standard input" if str(path) == "-" else str(path)
    announce(f"Reading {source}")
    data = sources.content(path)
    kind = options.format or next((kind for kind, mark in _SIGNATURES.items() if re.match(mark, data)), None)
    if kind in ("parquet", "stata"):
        return read_typed(data[:], kind.title(), source, options)
    if kind == "excel":
        from cvxreg.data.workbooks import read_workbook

        return read_workbook(data[:], source, options)
    if kind == "compressed":
        raise InputError(f"{source} is compressed. Unpack it first, or pipe it in and give - as the file.")
    if kind and not options.format:
        raise InputError(f"{source} is {kind}, which cvxreg does not read. Save the table as CSV or Parquet.")
    notes: list[str] = []
    data = sources.text(data, source, options.encoding, notes)
    if kind == "arff" or (kind is None and _ARFF.match(data)):
        table = read_typed(data[:], "ARFF", source, options)
    elif kind == "libsvm" or (kind is None and is_libsvm(data)):
        table = read_libsvm(data[:], source, options, like.names if like and like.libsvm else None)
    else:
        table = read_delimited(data, RawTable(source, marks=like.marks if like else frozenset()), options)
    table.notes[:0] = notes
    return table


def read_table(path: StrPath, **options: Any) -> pd.DataFrame:
    """Read a table from a file as people save it.

    The format, encoding, separator, decimal mark and header are worked out from the content. Where a cell is
    stray or ambiguous, the error names it and the option that settles it.

    Parameters
    ----------
    path : path-like
        Delimited text, LIBSVM, ARFF, Excel, Parquet or Stata. "-" is standard input.
    **options : dict
        In place of what is worked out: `format`, `sep`, `decimal`, `thousands`, `encoding`, `sheet`,
        `header`, `skip`, `skip_footer`, `comment` and `join`. `missing` and `not_missing` list cell values;
        `exclude` lists columns to drop, and `categorical` those to keep as text.

    Returns
    -------
    pandas.DataFrame
        What was assumed or left out is in its `attrs["notes"]`.

    Examples
    --------
    >>> import cvxreg
    >>> from pathlib import Path
    >>> _ = Path("rooms.csv").write_text("Survey of rooms\\narea;rent\\n12,5;410\\n20,25;655\\n")
    >>> cvxreg.read_table("rooms.csv")["area"].tolist()
    [12.5, 20.25]
    """
    known = [field.name for field in fields(ReadOptions)]
    for name in options.keys() - known:
        raise unknown("option", name, known)
    settings = ReadOptions(**options)
    return to_frame(read(path, settings), settings)
