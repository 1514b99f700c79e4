import datetime
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from cvxreg.data import sources
from cvxreg.data.dataset import from_design
from cvxreg.data.design import design, load
from cvxreg.data.options import ReadOptions
from cvxreg.data.reading import read_table
from cvxreg.errors import InputError, TooLargeError
from cvxreg.numerics import limits

WIDE = "".join(f"{row} {row + 1}:2 {20_000 - row}:0.5\n" for row in range(50))


@pytest.fixture
def workbook(tmp_path):
    def save(**sheets):
        book = pytest.importorskip("openpyxl").Workbook()
        book.remove(book.active)
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            for row in rows:
                sheet.append(row)
        book.save(tmp_path / "book.xlsx")
        return tmp_path / "book.xlsx"

    return save


def test_a_sheet_with_a_title_and_a_margin(workbook):
    day = datetime.date(2024, 1, 2)
    rows = [["Sales"], [], [None, "day", "x", "y"], [None, day, 1.234, 2], [], [None, day, "2.5", 0.1 + 0.7]]
    fitted = load(workbook(data=rows), "y")
    assert fitted.X.tolist() == [[1.234], [2.5]]
    assert fitted.y.tolist() == [2, 0.1 + 0.7]
    assert fitted.lines.tolist() == [4, 6]


@pytest.mark.parametrize("options", [{}, {"decimal": ","}, {"thousands": "."}])
def test_no_option_changes_a_sheets_own_numbers(workbook, options):
    path = workbook(data=[["a", "b"], [1.234, "1,5"], [850, "2,5"], [12.5, "3"]])
    assert read_table(path, **options).to_dict("list") == {"a": [1.234, 850, 12.5], "b": [1.5, 2.5, 3]}


def test_choosing_the_sheet(workbook):
    path = workbook(cover=[["Read me"]], first=[["a"], [1], [2]], second=[["a"], [3], [4]])
    frame = read_table(path)
    assert frame["a"].tolist() == [1, 2]
    assert "'second'" in frame.attrs["notes"][0]
    assert read_table(path, sheet="SECOND")["a"].tolist() == read_table(path, sheet=3)["a"].tolist() == [3, 4]
    with pytest.raises(InputError, match="Did you mean 'second'"):
        read_table(path, sheet="secnd")


def test_a_far_off_cell_is_refused(tmp_path):
    book = pytest.importorskip("openpyxl").Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save(tmp_path / "far.xlsx")
    with pytest.raises(TooLargeError, match="far from the table"):
        read_table(tmp_path / "far.xlsx")


def test_a_far_off_colour_is_not(tmp_path):
    openpyxl = pytest.importorskip("openpyxl")
    book = openpyxl.Workbook()
    book.active["A1"], book.active["A2"] = "x", 1.5
    book.active["XFD1048576"].fill = openpyxl.styles.PatternFill("solid", fgColor="FFFF00")
    book.save(tmp_path / "far.xlsx")
    assert read_table(tmp_path / "far.xlsx").to_dict("list") == {"x": [1.5]}


def test_parquet(tmp_path):
    frame = pd.DataFrame(
        {"x": [0.1, 0.2, None], "t": ["b", "a", "a"], "day": pd.date_range("2024", periods=3), "y": [1, 2, 3]}
    )
    frame.to_parquet(tmp_path / "data.bin")
    pd.testing.assert_frame_equal(read_table(tmp_path / "data.bin"), frame)
    assert load(tmp_path / "data.bin", "y").X.tolist() == [[0.1, 1], [0.2, 0]]


def test_small_libsvm_is_an_array(write):
    fitted = load(write("# houses\n1.5 qid:1 3:2 1:0.1 # one\n\n-2\n+3 2:1e3\n"))
    assert fitted.X.tolist() == [[0.1, 0, 2], [0, 0, 0], [0, 1000, 0]]
    assert (fitted.y.tolist(), fitted.lines.tolist(), fitted.target_name) == ([1.5, -2, 3], [2, 4, 5], "y")
    assert fitted.encode(write("0 2:5\n", "new"))[0].tolist() == [[0, 5, 0]]
    with pytest.raises(InputError, match="line 1: '4:5'"):
        fitted.encode(write("0 4:5\n", "new"))


def test_libsvm_counted_from_zero_keeps_its_columns_for_new_rows(write):
    fitted = load(write("1 0:7 1:2\n2 1:3\n"))
    assert fitted.feature_names == ["x0", "x1"]
    assert fitted.encode(write("0 1:5\n", "new"))[0].tolist() == [[0, 5]]


def test_large_libsvm_stays_sparse(write):
    path = write(WIDE)
    fitted = load(path)
    assert sparse.issparse(fitted.X)
    assert (fitted.X.format, fitted.X.shape, fitted.X.nnz) == ("csr", (50, 20_000), 100)
    assert (fitted.X[3, 3], fitted.X[3, 19_996]) == (2, 0.5)
    assert (fitted.encode(path)[0] != fitted.X).nnz == 0
    np.testing.assert_array_equal(load(path, features=["x2"]).X.ravel(), 2 * (np.arange(50) == 1))


def test_a_wide_libsvm_file_reaches_the_solvers_sparse(write):
    path = write("".join(f"{row} {row + 1}:2 30000:1\n" for row in range(50)))
    assert from_design(load(path)).is_sparse


def test_a_sparse_frame_stays_sparse(write):
    path = write("".join(f"{row} {row % 600 + 1}:2\n" for row in range(600)))
    frame = read_table(path)
    assert frame["x2"].tolist()[:3] == [0, 2, 0]
    X = design(frame, "y").X
    assert sparse.issparse(X)
    assert (X != load(path).X).nnz == 0


@pytest.mark.parametrize(
    ("line", "error", "message"),
    [
        ("1 99999999999999999999:1", TooLargeError, "line 3.*limit of 10,000,000"),
        ("1 2:1 2:3", InputError, "line 3.*repeats"),
        ("1 2:x", InputError, "line 3: '2:x'"),
        ("1,2 2:1", InputError, "line 3.*label"),
    ],
)
def test_bad_libsvm(write, line, error, message):
    with pytest.raises(error, match=message):
        load(write(f"1 1:1 2:1\n2 1:2\n{line}\n"))


def test_too_many_columns(write):
    with pytest.raises(TooLargeError, match="limit for a table"):
        read_table(write(("1," * 100_000 + "1\n") * 2))


def test_short_rows_cannot_multiply_memory(write, monkeypatch):
    monkeypatch.setattr(limits, "available_memory", lambda: 1e8)
    with pytest.raises(TooLargeError, match="GB"):
        read_table(write(("1.5," * 999 + "2\n") * 300 + "1\n" * 100_000))


def test_a_text_file_loads_no_heavy_library(write):
    code = "import sys, cvxreg.data.design as d; d.load(sys.argv[1], 'b'); print(*sys.modules)"
    run = subprocess.run([sys.executable, "-c", code, write("a,b\n1,2\n")], capture_output=True, check=True)
    heavy = {"scipy", "sklearn", "cvxpy", "numba", "matplotlib", "python_calamine"}
    assert not heavy & set(run.stdout.decode().split())


def test_libsvm_with_a_declared_gap(write):
    fitted = load(write("1 1:5 2:-9\n-9 1:6 2:1\n3 1:7 2:2\n"), options=ReadOptions(missing=("-9",)))
    assert (fitted.X.tolist(), fitted.lines.tolist()) == ([[7, 2]], [3])


def test_rows_wider_than_the_sample(write):
    values = np.random.default_rng(0).normal(size=(3, 7_000))
    path = write("".join(",".join(map(repr, row)) + "\n" for row in values.tolist()))
    np.testing.assert_array_equal(load(path, 1).X, values[:, 1:])


@pytest.mark.parametrize("content", ["a,b\r\n1,2\r\n", "é;b\n1;2\nSource: me", "1 1:2\n"])
def test_a_large_file_is_mapped_and_reads_the_same(write, monkeypatch, content):
    monkeypatch.setattr(sources, "_MAPPED", 1)
    assert read_table(write(content)).to_numpy().tolist() == [[1, 2]]
