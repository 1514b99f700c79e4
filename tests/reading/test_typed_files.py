"""Parquet, Stata and ARFF keep their names and types; other binary formats are named."""

import io
import pickle
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

from cvxreg.data.design import design, load
from cvxreg.data.options import ReadOptions
from cvxreg.data.reading import read_table
from cvxreg.errors import InputError

ARFF = """% Houses
@RELATION houses

@attribute area {north, 'New York', café}
@attribute 'living space' integer
@attribute sold date "yyyy-MM-dd"
@attribute note string
@attribute\tprice\tnumeric

@data
north,2.5,2024-01-15,'a, b',1.234
% checked
'New York',?,2024-02-03,c,850
café,7,2024-02-04,d,12.5
"""


@pytest.mark.parametrize("options", [{}, {"decimal": ","}, {"thousands": "."}])
def test_no_option_changes_a_typed_number(write, options):
    frame = pd.DataFrame({"d": [Decimal("12.500"), None, Decimal("1.234"), Decimal("850.000")]})
    found = read_table(write(frame.to_parquet()), **options)["d"]
    np.testing.assert_equal(found.to_numpy(), [12.5, np.nan, 1.234, 850])
    mixed = pd.DataFrame({"x": [1.234, "n/a", 850], "y": [1, 2, 3]})
    assert design(mixed, "y", options=ReadOptions(**options)).X.tolist() == [[1.234], [850]]


def test_binary_and_nested_columns_stop_nothing(write):
    blobs = {"blob": [b"\xff\x00", b"\xfe", b"\x80"], "list": [[1], [2, 3], []]}
    fitted = load(write(pd.DataFrame({**blobs, "x": [1, 5, 2], "y": 1}).to_parquet()), "y")
    assert fitted.feature_names == ["x"]
    assert "'blob', 'list'" in fitted.notes[0]


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_arff(write, ending):
    path = write(ARFF.replace("\n", ending))
    assert list(read_table(path)) == ["area", "living space", "sold", "note", "price"]
    fitted = load(path, "price")
    assert fitted.feature_names == ["area=north", "living space"]
    assert (fitted.X.tolist(), fitted.y.tolist()) == ([[1, 2.5], [0, 7]], [1.234, 12.5])


def test_arff_with_sparse_rows_and_numbered_classes(write):
    path = write("@relation r\n@attribute x real\n@attribute c {0,1,2}\n@data\n{0 1.5}\n{1 2}\n")
    assert load(path, "c").y.tolist() == [0, 2]
    assert load(path, "x").feature_names == ["c=2"]


@pytest.mark.parametrize(
    "row", ["north,2,5,2024-01-15,a,1", "west,2,2024-01-15,a,1", "north,2%,2024-01-15,a,1"]
)
def test_a_bad_arff_row_is_named(write, row):
    with pytest.raises(InputError, match=r"as ARFF.*line 15"):
        read_table(write(f"{ARFF}{row}\n"))


@pytest.mark.parametrize("version", [114, 118])
def test_stata(tmp_path, version):
    frame = pd.DataFrame({"area": [1, 2, 1], "age": [30, 99, 41], "x": [0.1, None, 2.5], "y": [1.0, 2, 3]})
    labels = {"area": {1: "north", 2: "south"}, "age": {99: "refused"}}
    frame.to_stata(path := tmp_path / "a.bin", write_index=False, version=version, value_labels=labels)
    with pytest.raises(InputError, match="row 2: 'refused' in column 'age'"):
        read_table(path)
    found = read_table(path, missing="refused")
    assert found["area"].tolist() == ["north", "south", "north"]
    np.testing.assert_equal(found[["age", "x"]].to_numpy(), [[30, 0.1], [np.nan, np.nan], [41, 2.5]])


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("MATLAB", lambda file: savemat(file, {"X": np.eye(2)})),
        ("NumPy", lambda file: np.save(file, np.eye(2))),
        ("pickle", lambda file: pickle.dump([1], file)),
        ("Feather", pd.DataFrame({"x": [1]}).to_feather),
        ("compressed", lambda file: pd.DataFrame({"x": [1]}).to_csv(file, compression="gzip")),
    ],
)
def test_a_format_that_is_not_read_is_named(write, name, save):
    save(file := io.BytesIO())
    with pytest.raises(InputError, match=f"table.csv is [a-zA-Z ]*{name}"):
        read_table(write(file.getvalue()))
