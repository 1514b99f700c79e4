import numpy as np
import pandas as pd
import pytest

from cvxreg.data.design import design, load
from cvxreg.data.options import ReadOptions
from cvxreg.errors import InputError

HOUSES = """id,name,sold,size,area,w,price
1,Ash,2024-01-15,10,south,1,100
2,Birch,2024-02-03,20,north,2,200
3,Cedar,2024-02-28,NA,west,1,300

4,Dune,2024-03-11,40,east,1,400
5,Elm,2024-04-09,50,north,3,
6,Fir,2024-05-21,60,south,1,600
"""


@pytest.fixture
def houses(write):
    return load(write(HOUSES), "PRICE", weights="w")


def test_default_features(houses):
    assert houses.feature_names == ["size", "area=north", "area=south"]
    assert houses.X.tolist() == [[10, 0, 1], [20, 1, 0], [40, 0, 0], [60, 0, 1]]
    assert houses.X.flags.c_contiguous
    assert (houses.y.tolist(), houses.weights.tolist()) == ([100, 200, 400, 600], [1, 2, 1, 1])
    assert (houses.target_name, houses.lines.tolist()) == ("price", [2, 3, 6, 8])
    for said in ("'id'", "'name'", "'sold'", "2 of 6 rows", "'east' as the baseline"):
        assert said in " ".join(houses.notes)


def test_a_frame_gives_the_same(write, houses):
    frame = pd.read_csv(write(HOUSES), parse_dates=["sold"])
    np.testing.assert_array_equal(design(frame, "price", weights="w").X, houses.X)
    assert houses.encode(frame.drop(index=2))[0].shape == (5, 3)


def test_columns_by_position_and_forced_categories(write):
    fitted = load(write("g,y\n10,1\n2,2\n10,3\n"), 2, ["1"], options=ReadOptions(categorical=("g",)))
    assert (fitted.feature_names, fitted.X.tolist()) == (["g=10"], [[1], [0], [1]])
    assert fitted.encode(write("g\n2.0\n10\n", "new"))[0].tolist() == [[0], [1]]


@pytest.mark.parametrize(
    "spelling",
    ["%Y-%m-%d", "%d/%m/%Y", "%d.%m.%y", "%b %d %Y", "%d-%b-%y", "%Y%m%d", "%Y-%m-%dT%H:%M:%SZ", "%B %Y"],
)
def test_dates_are_never_features(write, spelling):
    days = pd.to_datetime(["2024-01-15", "2024-02-03"] * 3).strftime(spelling)
    content = "when,x,y\n" + "".join(f"{day},{row},1\n" for row, day in enumerate(days))
    assert load(write(content), "y").feature_names == ["x"]


@pytest.mark.parametrize("variant", ["NORTH", " north ", "north.", "ｎorth"])
def test_a_level_typed_another_way(write, variant):
    fitted = load(write(f"t,y\nnorth,1\neast,2\n{variant},3\nnorth,4\n"), "y")
    assert (fitted.feature_names, fitted.X.ravel().tolist()) == (["t=north"], [1, 0, 1, 1])


def test_short_codes_that_differ_in_case_need_a_decision(write):
    path = write("t,y\nAA,1\nAa,2\nAA,3\naa,4\n")
    with pytest.raises(InputError, match="--categorical 't'"):
        load(path, "y")
    assert load(path, "y", options=ReadOptions(categorical=("t",))).feature_names == ["t=Aa", "t=aa"]


def test_a_problem_stops_only_the_fit_that_uses_it(write):
    path = write("a,b,y\n1,1,2\n2,oops,4\n3,3,6\n")
    assert load(path, "y", ["a"]).X.tolist() == [[1], [2], [3]]
    assert load(path, "y", options=ReadOptions(exclude=("b",))).feature_names == ["a"]
    with pytest.raises(InputError, match="line 3: 'oops'"):
        load(path, "y")


def test_a_lost_separator_spoils_the_columns_after_it(write):
    with pytest.raises(InputError, match=r"line 3.*separator"):
        load(write("a,b,c,y,d\n1,2,3,4,5\n1,2 3,4,5,\n2,3,4,5,6\n"), "y", ["a"])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "--target"),
        ({"target": "prize"}, "Did you mean 'price'"),
        ({"target": "area"}, "line 2.*'area' must hold numbers"),
        ({"target": "price", "features": ["price"]}, "cannot be a feature"),
        ({"target": "price", "features": ["sold"]}, "holds dates"),
    ],
)
def test_bad_choices(write, arguments, message):
    with pytest.raises(InputError, match=message):
        load(write(HOUSES), **arguments)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("x,w,y\n1,1,2\ninf,1,3\n", "line 3.*infinite"),
        ("x,w,y\n1,1,2\n2,-1,3\n", "line 3.*negative"),
        ("x,w,y\n1,1,\n,1,3\n", "No row"),
        ("w,y\n1,2\n", "no column to use"),
    ],
)
def test_bad_values(write, content, message):
    with pytest.raises(InputError, match=message):
        load(write(content), "y", weights="w")


def test_a_target_file(write):
    features = write("1 2\n3 4\n5 6\n")
    fitted = load(features, target_file=write("7\nNA\n9\n", "y"))
    assert (fitted.X.tolist(), fitted.y.tolist(), fitted.target_name) == ([[1, 2], [5, 6]], [7, 9], "y")
    with pytest.raises(InputError, match=r"3 rows but .* has 2"):
        load(features, target_file=write("7\n\n9\n", "y"))
    with pytest.raises(InputError, match="blank rows in different places"):
        load(write("1,2\n,\n3,4\n5,6\n"), target_file=write("7\n8\n\n9\n", "y"))


def test_new_rows_are_matched_by_name(write, houses):
    X, complete = houses.encode(write("AREA;other;size\nsouth;x;1,5\nnorth;y;\neast;z;3\n", "new"))
    assert (X.tolist(), complete.tolist()) == ([[1.5, 0, 1], [3, 0, 0]], [True, False, True])


def test_a_new_row_with_no_values_keeps_its_place(write):
    fitted = load(write("name,a,b,y\nAl,1,2,3\nBo,4,5,6\nCy,7,8,8\n"), "y")
    assert fitted.encode(write("name,a,b\nDi,,\nEd,1,2\nFay,,\n", "new"))[1].tolist() == [False, True, False]


def test_new_rows_are_matched_by_position(write):
    fitted = load(write("9,1,2\n8,3,4\n"), 1)
    for content in ("5,6\n", "0,5,6\n"):
        assert fitted.encode(write(content, "new"))[0].tolist() == [[5, 6]]
    with pytest.raises(InputError, match="Give it a header"):
        fitted.encode(write("0,,6\n", "new"))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("size,area\n1,north\n2,west\n", "line 3: 'west' in column 'area'"),
        ("size\n1\n", "lacks 'area'"),
        ("size,area\n1,north\nbig,north\n", "line 3: 'big'"),
    ],
)
def test_bad_new_rows(write, houses, content, message):
    with pytest.raises(InputError, match=message):
        houses.encode(write(content, "new"))


def test_new_rows_are_read_in_the_light_of_the_fitted_file(write):
    fitted = load(write("x;y\n1.200,5;1\n900,5;2\n"), "y")
    with pytest.raises(InputError, match="ambiguous"):
        fitted.encode(write("x\n1.250\n", "new"))
    assert fitted.encode(write("1,5\n", "new"))[0].tolist() == [[1.5]]


def test_identifiers_are_left_out_and_measurements_kept(write):
    content = "customer_id,No,NO,group_id,y\n907,1,12,4,1\n311,2,7,4,2\n502,3,30,5,3\n"
    assert load(write(content), "y").feature_names == ["NO", "group_id"]
