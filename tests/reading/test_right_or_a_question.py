"""Where a row or a name could mean two things, the file settles it or the reader asks."""

import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cvxreg.data import splitting
from cvxreg.data.design import load
from cvxreg.data.reading import read_table
from cvxreg.errors import InputError

GAUGE = " 2001   1    2001.000   40.00\n 2001   4    2001.250   40.50\n"
MONTHS, YEARS = "a,1.5,3\nb,2.5,5\nc,0.5,1\n", "d,12.5,7\ne,9.5,2\n"


@pytest.mark.parametrize(
    "content",
    [
        "#            decimal   water\n#               date   level (cm)\n" + GAUGE,
        "#            date   water level (cm)\n" + GAUGE,
        "             date   water level (cm)\n" + GAUGE,
        "# date level (cm)\n2001 1 2001.0 40.0\n2001 4 2001.25 40.5\n",
        "# decimal water\n# date water level (cm)\n2001 1 2001.0 40.0\n2001 4 2001.25 40.5\n",
    ],
)
def test_words_that_only_happen_to_number_the_columns(write, content):
    with pytest.raises(InputError, match=r"do not stand over.*--header or --no-header"):
        read_table(write(content))
    assert read_table(write(content), header=True).shape == (2, 4)


def test_a_comment_whose_words_stand_over_the_columns_names_them(write):
    frame = read_table(
        write("# Gauge readings\n#year month      date   level\n".replace("#y", "# y") + GAUGE)
    )
    assert frame["level"].tolist() == [40, 40.5]


@pytest.mark.parametrize("sep", [",", ";", " "])
@pytest.mark.parametrize(
    "between", ["\nAnnual\nt,x,y\n", "Annual,,\nt,x,y\n", "# Annual\nt,x,y\n", ",,\nAnnual,,\n", "\nAnnual\n"]
)
def test_two_titled_tables_need_a_flag(write, sep, between):
    path = write(f"Monthly\n\nt,x,y\n{MONTHS}{between}{YEARS}".replace(",", sep))
    with pytest.raises(InputError, match=r"Annual.*another table.*--join") as refusal:
        read_table(path)
    footer, skip = map(int, re.findall(r"--skip\S* (\d+)", str(refusal.value)))
    assert read_table(path, skip_footer=footer).iloc[:, 2].tolist() == [3, 5, 1]
    assert read_table(path, skip=skip).iloc[:, 2].tolist() == [7, 2]
    assert read_table(path, join=True)["y"].tolist() == [3, 5, 1, 7, 2]


def test_a_narrower_table_above_is_no_title(write):
    path = write("A\na,b\n1,2\n3,4\n\nB\nt,x,y\n" + "1,2,3.5\n" * 3)
    with pytest.raises(InputError, match=r"line 3.*another table.*--skip 6"):
        read_table(path)
    assert list(read_table(path, skip=6)) == ["t", "x", "y"]


def test_a_repeated_header_of_years_is_no_row(write):
    assert len(read_table(write(f"land,2015,2016\n{MONTHS}land,2015,2016\n{YEARS}"), header=True)) == 5


@pytest.mark.parametrize("label", ["sum", "Total"])
def test_a_total_is_left_out_only_if_it_adds_up(write, label):
    assert len(read_table(write(f"t,x,y\n{MONTHS}{label},4.5,9\n"))) == 3
    path = write(f"t,x,y\n{MONTHS}{label},4.5,8\n")
    with pytest.raises(InputError, match=r"line 5.*does not add up.*--skip-footer"):
        read_table(path)
    assert len(read_table(path, skip_footer=0)) == 4


@pytest.mark.parametrize(
    ("row", "options"), [("% fat,1.5,2", {"comment": "none"}), ("note: late,1.5,2", {"skip_footer": 0})]
)
def test_a_whole_row_is_not_dropped_for_how_it_starts(write, row, options):
    path = write(f"t,x,y\n{MONTHS}{row}\n")
    with pytest.raises(InputError, match="line 5.*--" + next(iter(options)).replace("_", "-")):
        read_table(path)
    assert len(read_table(path, **options)) == 4


def test_a_footer_longer_than_the_table_is_a_question(write):
    with pytest.raises(InputError, match=r"line 3.*outnumber"):
        read_table(write("a 1\nb 2\n" + "x,y,z\n" * 4), sep=" ")


@pytest.mark.parametrize(
    "body", ['"1900","NA","2024"\n"3","4","5"\n', '"5"" nail" "1900"\n"bolt" "7"\n', "north 1,5\nsouth 2,5\n"]
)
def test_a_title_does_not_vouch_for_the_row_under_it(write, body):
    with pytest.raises(InputError, match=r"--no-header|--decimal comma"):
        read_table(write("Results of the survey, second wave\n\n" + body))


@pytest.mark.parametrize(
    ("name", "values", "used"),
    [
        ("visitors_per_day", [21000, 45000, 59000, 30000], True),
        ("sales_to_date", [21000, 45000, 59000, 30000], True),
        ("Date", [45000, 45001, 45002, 45003], False),
        ("id", [7, 7, 7, 8], False),
        ("ID", ["a", "a", "b", "b"], False),
        ("customer_id", [7, 7, 8, 9], False),
    ],
)
def test_what_a_name_says_of_a_column(write, name, values, used):
    path = write(pd.DataFrame({name: values, "x": [1, 5, 2, 4], "y": 1}).to_csv(index=False))
    fitted = load(path, "y")
    assert fitted.feature_names == ([name, "x"] if used else ["x"])
    assert used or f"Left out '{name}'" in " ".join(fitted.notes)


@settings(max_examples=100)
@given(
    st.sampled_from(
        ["0x1F", "0X1p3", "nan(1)", "+nan", "-nan", "1_0", "+5", " 5", "1e3", "1d3", "inf", "", "."]
    ),
    st.sampled_from(",; "),
    st.sampled_from(["7", "7.25"]),
)
def test_a_cell_reads_the_same_wherever_it_stands(tmp_path_factory, cell, sep, usual):
    path, found = tmp_path_factory.mktemp("cell") / "table.txt", []
    for at in (20, 400):
        cells = [cell if row == at else usual for row in range(410)]
        path.write_text("a b c\n".replace(" ", sep) + "".join(f"1.5{sep}{each}{sep}2\n" for each in cells))
        try:
            found.append(read_table(path)["b"][at])
        except InputError:
            found.append("refused")
    np.testing.assert_equal(*found)


@pytest.mark.parametrize("extra", ["# a, b\n", "\n", ",,\n", " \r\n", "t,x,y\n"])
def test_what_is_skipped_does_not_slow_the_parse(write, monkeypatch, extra):
    monkeypatch.delattr(splitting, "_carefully")
    fitted = load(write(f"t,x,y\n{MONTHS}{extra}{YEARS}\nSource: me\n"), "y")
    assert (fitted.y.tolist(), fitted.lines.tolist()) == ([3, 5, 1, 7, 2], [2, 3, 4, 6, 7])


def test_a_wrapped_cell_may_hold_what_looks_like_a_comment(write):
    assert read_table(write('t,n\n"a\n\n# b",1\nc,2\n'))["t"].tolist() == ["a\n\n# b", "c"]
