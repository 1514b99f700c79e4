"""Files as they were found in public repositories."""

import numpy as np
import pandas as pd
import pytest

from cvxreg.data.design import load
from cvxreg.data.options import ReadOptions
from cvxreg.data.reading import read_table
from cvxreg.errors import InputError

KNOWN = [
    ("Advertising.csv", "Sales", [], 200, [2.938889369, 0.04576464546, 0.1885300169, -0.001037493042]),
    ("Auto.csv", "mpg", ["horsepower"], 392, [39.93586102, -0.1578447334]),
    ("freight_gbk.csv", "货运量", ["GDP"], 9, [-67960.31671, 2.966586877]),
    ("AirQualityUCI.csv", "C6H6(GT)", ["T", "RH"], 9357, [-14.3092595, 0.6759706517, 0.2422439838]),
    ("Consumo_cerveja.csv", "Temperatura Maxima (C)", ["Final de Semana"], 365, [26.7210728, -0.3845343354]),
    ("gdp_per_capita.csv", "2015", ["Estimates Start After"], 187, [2086.616145, 5.334776072]),
]


@pytest.mark.parametrize(("name", "target", "features", "rows", "coefficients"), KNOWN)
def test_known_coefficients(shared, name, target, features, rows, coefficients):
    fitted = load(shared / "data/wild" / name, target, features)
    assert len(fitted.y) == rows
    found = np.linalg.lstsq(np.column_stack([np.ones(rows), fitted.X]), fitted.y)[0]
    np.testing.assert_allclose(found, coefficients, rtol=1e-8)


def test_litres_with_a_point_for_thousands(shared):
    path, litres = shared / "data/wild/Consumo_cerveja.csv", "Consumo de cerveja (litros)"
    with pytest.raises(InputError, match=r"'25\.461'.*ambiguous.*--thousands point"):
        load(path, litres)
    assert load(path, litres, options=ReadOptions(thousands="point")).y[0] == 25461


def test_two_blocks_and_a_lost_comma(shared):
    path = shared / "data/wild/algerian_forest_fires.csv"
    with pytest.raises(InputError, match=r"line 126.*--skip-footer 124.*--skip 126.*--join"):
        load(path, "FWI")
    assert len(load(path, "FWI", options=ReadOptions(skip_footer=124)).y) == 122
    with pytest.raises(InputError, match=r"line 171: '14\.6 9'"):
        load(path, "FWI", options=ReadOptions(join=True))
    assert load(path, "Temperature", ["RH"], options=ReadOptions(join=True)).X.shape == (244, 1)


@pytest.mark.parametrize(
    "name", ["Filip", "Longley", "NoInt1", "NoInt2", "Norris", "Wampler1", "Wampler3", "Wampler5"]
)
def test_nist(shared, name):
    path = shared / f"data/nist/{name}.dat"
    fitted = load(path, "y")
    np.testing.assert_array_equal(np.column_stack([fitted.y, fitted.X]), np.loadtxt(path, skiprows=60))
    assert fitted.lines[0] == 61


@pytest.mark.parametrize("exercise", ["ex2", "ex3"])
def test_stanford(shared, exercise):
    x, y = (shared / f"data/stanford/{exercise}{part}.dat" for part in "xy")
    fitted = load(x, target_file=y)
    np.testing.assert_array_equal(fitted.X, np.loadtxt(x, ndmin=2))
    np.testing.assert_array_equal(fitted.y, np.loadtxt(y))


@pytest.mark.parametrize(
    ("name", "sep"),
    [
        ("california_housing.csv", ","),
        ("concrete.csv", ";"),
        ("winequality-red.csv", ";"),
        ("airfoil_self_noise.dat", "\t"),
    ],
)
def test_clean_files_equal_pandas_when_it_is_told_the_separator(shared, name, sep):
    path = shared / "data/real" / name
    expected = pd.read_csv(path, sep=sep, engine="python")
    pd.testing.assert_frame_equal(read_table(path), expected, check_exact=True)


def test_workbook(shared):
    pytest.importorskip("openpyxl")
    path = shared / "data/real/ccpp_Folds5x2_pp.xlsx"
    pd.testing.assert_frame_equal(read_table(path), pd.read_excel(path, engine="openpyxl"), check_exact=True)


@pytest.mark.parametrize("name", ["abalone_scale", "cpusmall"])
def test_libsvm(shared, name):
    from sklearn.datasets import load_svmlight_file

    path = shared / f"data/real/{name}.libsvm"
    (X, y), fitted = load_svmlight_file(path), load(path)
    np.testing.assert_array_equal(fitted.X, X.toarray())
    np.testing.assert_array_equal(fitted.y, y)
