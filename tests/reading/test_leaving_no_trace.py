"""Reading a file leaves nothing behind that could harm the process."""

import sys
import warnings

import pandas as pd
import pyarrow as pa
import pytest

from cvxreg.data.reading import read_table

FRAME = pd.DataFrame({"x": [1.5, 2.5], "y": [3, 4]})


@pytest.mark.parametrize(
    "content",
    [FRAME.to_csv(index=False), FRAME.to_csv(index=False, sep=" ").replace(" ", "  "), FRAME.to_parquet()],
    ids=["numbers", "text", "parquet"],
)
def test_arrow_reads_only_its_own_memory(write, monkeypatch, content):
    """A thread of Arrow's that still holds Python's memory at exit aborts the process."""
    inputs, reader = [], pa.BufferReader
    monkeypatch.setattr(pa, "BufferReader", lambda data: inputs.append(data) or reader(data))
    assert read_table(write(content))["x"].tolist() == [1.5, 2.5]
    assert inputs
    for data in inputs:  # a view of a file's bytes would be read-only
        assert isinstance(data, pa.Buffer)
        assert (data.parent or data).is_mutable


def test_a_workbook_is_read_without_a_warning_and_without_touching_the_filters(tmp_path, monkeypatch):
    pytest.importorskip("openpyxl")
    FRAME.to_excel(tmp_path / "book.xlsx", index=False)
    catch, callers = warnings.catch_warnings, []

    def recorded(**arguments):
        callers.append(sys._getframe(1).f_globals["__name__"])
        return catch(**arguments)

    with catch(action="error"), monkeypatch.context() as patch:
        patch.setattr(warnings, "catch_warnings", recorded)
        assert read_table(tmp_path / "book.xlsx")["x"].tolist() == [1.5, 2.5]
    assert not [caller for caller in callers if caller.startswith("cvxreg")]
