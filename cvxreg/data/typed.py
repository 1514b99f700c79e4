"""Formats that state their columns' names and types. A library reads each into a DataFrame."""

import io
import re
from contextlib import suppress

import pandas as pd

from cvxreg.data.frames import from_frame
from cvxreg.data.options import ReadOptions
from cvxreg.data.sources import SMALLER, for_arrow
from cvxreg.data.table import RawTable, check_width
from cvxreg.errors import InputError
from cvxreg.numerics.limits import require_memory


def _parquet(data: bytes, source: str) -> pd.DataFrame:
    from pyarrow import parquet

    file = parquet.ParquetFile(for_arrow(data))
    check_width(file.metadata.num_columns, source)
    require_memory(24 * file.metadata.num_rows * file.metadata.num_columns, f"Reading {source}", SMALLER)
    content = file.read()
    content.validate(full=True)
    return content.to_pandas(use_threads=False)  # keeps Python's objects off Arrow's threads


def _stata(data: bytes, source: str) -> pd.DataFrame:
    require_memory(24 * len(data), f"Reading {source}", SMALLER)
    frame = pd.read_stata(io.BytesIO(data))
    # Where only some values have a label, as 99 has "refused", they are words among numbers.
    labelled = frame.select_dtypes("category")
    return frame.astype({name: object for name in labelled if labelled[name].cat.categories.dtype == object})


def _arff(data: bytes, source: str) -> pd.DataFrame:
    # SciPy's reader drops a row's extra values in silence, and refuses strings, accents and sparse rows.
    from sklearn.externals import _arff

    require_memory(60 * data.count(b"\n") * data.lower().count(b"@attribute"), f"Reading {source}", SMALLER)
    declared = r"""(?im)^(\s*@attribute\s+(?:'[^']*'|"[^"]*"|\S+)\s+)"""
    # This one knows no dates, and would cut 2.5 to 2 in a column of integers.
    text = re.sub(declared + r"date\b.*", r"\1string", re.sub(declared + "integer", r"\1real", data.decode()))
    content = _arff.loads(text.replace("\t", " "))
    frame = pd.DataFrame(content["data"], columns=[name for name, _ in content["attributes"]])
    for name in (name for name, kind in content["attributes"] if isinstance(kind, list)):
        with suppress(ValueError):  # numbered classes may also be the target
            frame[name] = pd.to_numeric(frame[name])
        frame[name] = frame[name].astype("category")
    return frame


def read_typed(data: bytes, kind: str, source: str, options: ReadOptions) -> RawTable:
    try:
        frame = {"Parquet": _parquet, "Stata": _stata, "ARFF": _arff}[kind](data, source)
    except InputError:
        raise
    except Exception as error:  # a damaged file fails in many ways
        raise InputError(f"{source} cannot be read as {kind}: {error}") from None
    frame.attrs = {}
    if named := [name for name in frame.index.names if name is not None and name not in frame.columns]:
        frame = frame.reset_index(named)
    table = from_frame(frame, options, source)
    for column in table.columns[: len(named)]:
        column.kind = "row names"
    return table
