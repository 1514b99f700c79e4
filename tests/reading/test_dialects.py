"""One table as people save it: the same result, or a message that names the cause and the flag."""

import io
import sys

import numpy as np
import pytest

from cvxreg.data.reading import read_table
from cvxreg.errors import InputError

CLEAN = "size,rate,price\n2104,0.5,399.9\n1600,1.25,329.9\n850,-2.5,1369.25\n"
NAMES = ["size", "rate", "price"]
VALUES = [[2104, 0.5, 399.9], [1600, 1.25, 329.9], [850, -2.5, 1369.25]]
HEADER, BODY = CLEAN.split("\n", 1)
GERMAN = CLEAN.replace(",", ";").replace(".", ",")

SAME = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", " "),
    "pipes": CLEAN.replace(",", "|"),
    "comma and space": CLEAN.replace(",", ", "),
    "aligned": " size   rate    price\n 2104   0.5\t399.9 \n 1600   1.25   329.9\n  850  -2.5   1369.25",
    "uneven tabs": "size\trate\tprice\n2104\t0.5\t\t399.9\n1600\t1.25\t329.9\n850\t\t-2.5\t1369.25\n",
    "markdown": "|size|rate|price|\n|---|---|---|\n|2104|0.5|399.9|\n|1600|1.25|329.9|\n|850|-2.5|1369.25|\n",
    "decimal commas": GERMAN,
    "decimal commas and spaces": GERMAN.replace(";", " "),
    "quoted decimal commas": HEADER + '\n2104,"0,5","399,9"\n1600,"1,25","329,9"\n850,"-2,5","1369,25"\n',
    "padded quotes": '"size", "rate", "price"\n2104, "0,5", 399.9\n1600, "1,25", 329.9\n850, "-2,5", 1369.25',
    "thousands commas": HEADER + '\n"2,104",0.5,399.9\n"1,600",1.25,329.9\n850,-2.5,"1,369.25"\n',
    "thousands points": GERMAN.replace("2104", "2.104").replace("1600", "1.600").replace("1369", "1.369"),
    "thousands spaces": GERMAN.replace("2104", "2 104").replace("1369", "1\u202f369"),
    "thousands spaces and tabs": GERMAN.replace("2104", "2 104").replace("1600", "1 600").replace(";", "\t"),
    "apostrophes": CLEAN.replace("2104", "2'104"),
    "currency": CLEAN.replace("399.9", "$399.90").replace("329.9", "$329.90").replace("1369", "$1369"),
    "percent": HEADER + "\n2104,50%,399.9\n1600,125%,329.9\n850,-250%,1369.25\n",
    "minus sign": CLEAN.replace("-", "−"),
    "accountants": CLEAN.replace("-2.5", "(2.5)"),
    "kept as text": CLEAN.replace("2104", "'2104").replace("1600", '="1600"'),
    "fortran": CLEAN.replace("399.9", "3.999D+02"),
    "windows": CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "doubled carriage return": CLEAN.replace("\n", "\r\r\n"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "title": "House prices\n\n" + CLEAN,
    "padded title": "House prices,,\nRows,3,\n,,\n" + CLEAN,
    "title with commas": "Houses, Portland, Oregon\n" + CLEAN,
    "title of as many words": "Portland house prices\n" + CLEAN.replace(",", " "),
    "separator hint": "sep=;\n" + GERMAN,
    "units": HEADER + "\nft2,%,USD\n" + BODY,
    "comments": "# made, by hand\n" + CLEAN.replace("\n1600", "\n# checked\n#999,9,9\n1600") + "# end\n",
    "commented header": "# " + CLEAN.replace(",", " "),
    "commented comma header": "# " + CLEAN,
    "footer": CLEAN + "\nSource: the county, 2016\n",
    "row count": CLEAN.replace(",", " ") + "(3 rows)\n",
    "total": CLEAN + "Total,-0.75,2099.05\n",
    "blank rows": "\n\n" + CLEAN.replace("\n", "\n,,\n \n"),
    "empty columns": "".join(f",{line.replace(',', ',,', 1)},,\n" for line in CLEAN.splitlines()),
    "trailing separators": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "trailing separator in the header": HEADER + ",\n" + BODY,
    "joined files": CLEAN.replace("\n850", f"\n\n{HEADER}\n850"),
    "padded names": " size , rate\u00a0,price \n" + BODY,
    "wrapped name": '"size\n",rate,price\n' + BODY,
    "R csv": '"",' + HEADER + "\n" + "".join(f'"{n}",{row}\n' for n, row in enumerate(BODY.split(), 1)),
    "R table": '"size" "rate" "price"\n"a b" 2104 0.5 399.9\n"c" 1600 1.25 329.9\n"d" 850 -2.5 1369.25\n',
    "R unquoted": "size rate price\n1 2104 0.5 399.9\n2 1600 1.25 329.9\n4 850 -2.5 1369.25\n",
}


@pytest.mark.parametrize("content", SAME.values(), ids=SAME)
def test_reads_as_the_clean_file(write, content):
    frame = read_table(write(content))
    assert list(frame.columns) == NAMES
    assert frame.to_numpy().tolist() == VALUES


HEADERLESS = {
    "commas": BODY,
    "decimal commas": GERMAN.split("\n", 1)[1],
    "decimal commas and spaces": GERMAN.split("\n", 1)[1].replace(";", " "),
    "title": "Houses\n" + BODY,
    "caption and page number": "Table 1\n" + BODY.replace(",", " ") + "Page 1 of 1\n",
    "comment": "# houses sold\n" + BODY,
}


@pytest.mark.parametrize("content", HEADERLESS.values(), ids=HEADERLESS)
def test_a_first_row_of_numbers_is_data(write, content):
    frame = read_table(write(content))
    assert list(frame.columns) == ["x1", "x2", "x3"]
    assert frame.to_numpy().tolist() == VALUES


PLAIN = {
    "three decimals": ("a,b\n1.234,5.678\n12.500,850\n", {"a": [1.234, 12.5], "b": [5.678, 850]}),
    "three decimals and tabs": ("a\tb\n1.234\t5\n2.500\t6\n", {"a": [1.234, 2.5], "b": [5, 6]}),
    "small integers": ("0,1\n1,3\n2,5\n", {"x1": [0, 1, 2], "x2": [1, 3, 5]}),
    "one row": ("a,b\n1,2\n", {"a": [1], "b": [2]}),
    "one column": ("house price\n1.5\n2\n", {"house price": [1.5, 2]}),
    "one column of decimal commas": ("y\n1,5\n2\n3,25\n", {"y": [1.5, 2, 3.25]}),
    "years as names": (
        "land,2015,2016\nA,1.5,2\nB,3,4\n",
        {"land": ["A", "B"], "2015": [1.5, 3], "2016": [2, 4]},
    ),
    "years as data": ("2015,1.5\n2016,2.5\n", {"x1": [2015, 2016], "x2": [1.5, 2.5]}),
    "numbers in names": (
        "road\tkm\nRoute 66\t5\nRoute 9\t7\n",
        {"road": ["Route 66", "Route 9"], "km": [5, 7]},
    ),
    "aligned words": (
        "city name   n\nNew York    5\nRome        7\n",
        {"city name": ["New York", "Rome"], "n": [5, 7]},
    ),
    "colours": ("c,n\n#ff0000,1\nred,2\n#00ff00,3\n", {"c": ["#ff0000", "red", "#00ff00"], "n": [1, 2, 3]}),
    "hash as a name": ("#,n\n1,5\n2,7\n", {"#": [1, 2], "n": [5, 7]}),
    "hash in a name": ("# of rooms,n\n1,5\n2,7\n3,8\n", {"# of rooms": [1, 2, 3], "n": [5, 7, 8]}),
    "percent in a name": ("% fat,n\n1,5\n2,7\n", {"% fat": [1, 2], "n": [5, 7]}),
    "repeated names": ("a,a,a.1\n1,2,3\n", {"a": [1], "a.2": [2], "a.1": [3]}),
    "line break in a cell": ('t,n\n"a\nb, c",1\nd,2\n', {"t": ["a\nb, c", "d"], "n": [1, 2]}),
    "inches": ('t,n\n5" pipe,1\nbolt,2\n', {"t": ['5" pipe', "bolt"], "n": [1, 2]}),
    "none as a level": ("t,n\nNone,1\nBrick,2\n", {"t": ["None", "Brick"], "n": [1, 2]}),
    "total as a level": (
        "t,n\nTotal,1\nMale,2\nTotal,3\n",
        {"t": ["Total", "Male", "Total"], "n": [1, 2, 3]},
    ),
    "a name like a summary": ("t,n\nAnn,1\nBob,2\nMax,7\n", {"t": ["Ann", "Bob", "Max"], "n": [1, 2, 7]}),
    "remarks left off": ("m,n,why\n1,1\n2,2,late\n", {"m": [1, 2], "n": [1, 2], "why": [None, "late"]}),
    "only words": ("s,t\na,b\nc,d\n", {"s": ["a", "c"], "t": ["b", "d"]}),
    "a page number": ("a x 1.5\nb y 2\nPage 1 of 1\n", {"x1": ["a", "b"], "x2": ["x", "y"], "x3": [1.5, 2]}),
    "times of day": ("5 10:30\n6 11:45\n", {"x1": [5, 6], "x2": ["10:30", "11:45"]}),
}


@pytest.mark.parametrize(("content", "expected"), PLAIN.values(), ids=PLAIN)
def test_ordinary_files_are_not_second_guessed(write, content, expected):
    assert read_table(write(content)).astype(object).replace({np.nan: None}).to_dict("list") == expected


REFUSED = {
    "stray": (CLEAN.replace("1.25", "1.2S"), r"line 3: '1\.2S' in column 'rate'"),
    "stray in the first row": (CLEAN.replace("0.5", "low"), "line 2: 'low'"),
    "stray in the last row": ("y\n1\n2\nabc\n", "line 4: 'abc'"),
    "stray in the only numbers": ("name,y\nfoo,abc\nbar,2\nbaz,3\n", "line 2: 'abc'"),
    "stray after a wrapped cell": ('t,n\n"a\nb",1\nc,2\nd,x\n', "line 5: 'x'"),
    "many of one stray": ("a,b\n1,1\n2,2\n" + "3,unknown\n" * 5, "line 4: 'unknown'.*--missing"),
    "spreadsheet error": (CLEAN.replace("1600", "#DIV/0!"), "line 3: '#DIV/0!'"),
    "a dash": (CLEAN.replace("1.25", "-"), "--missing '-'"),
    "one decimal comma": ("a;b\n1.5;1\n2,5;2\n3.5;3\n", "line 3: '2,5'"),
    "one decimal comma, three places": ("a;b\n1.5;1\n2,125;2\n3.5;3\n", "line 3: '2,125'"),
    "comma or thousands": ("a;b\n1,234;1\n2,345;2\n", "'1,234'.*ambiguous.*--thousands"),
    "point or thousands": ("a;b\n2.104;3\n1.600;2\n", r"'2\.104'.*ambiguous.*--thousands"),
    "points beside decimal commas": ('a,b\n"1,5",25.461\n"2,5",28.900\n', r"'25\.461'.*decimal commas"),
    "unquoted decimal commas": ("x,y\n1,5,2,5\n3,5,4,5\n", "line 1.*2 fields.*have 4"),
    "one unquoted decimal comma": ("x,y\n1,2,5\n2,4,5\n3,1,5\n", "line 1.*2 fields.*have 3"),
    "comma in a name": ("size, m2,price\n1,2\n3,4\n", "line 1.*3 fields.*have 2"),
    "long row": (CLEAN.replace("1600", "1,600"), "line 3.*4 fields"),
    "long first row": (CLEAN.replace("2104", "2,104"), "line 2.*4 fields"),
    "short row": (CLEAN.replace("1600,", ""), "line 3.*2 fields"),
    "cut off": (CLEAN + "900,1", "line 5.*2 fields"),
    "open quote": ('t,n\n"a,1\nb,2\n"c",3\nd,4\n', "line 2.*not closed"),
    "open quote at the end": ('n,t\n1,a\n2,"b\n3,c\n', "line 3.*not closed"),
    "ditto marks": ('t,n\na,1\n",2\n",3\nb,4\n', "line 3.*not closed"),
    "header or data": ("1.5,abc\n2.5,3\n3.5,4\n", "line 1.*--header or --no-header"),
    "numbered columns": ("0,1,2\n1.5,2.5,3.5\n4.5,5.5,6.5\n", "--header or --no-header"),
    "unlabelled total": ("a,b\n" + "1,2\n3,5\n" * 3 + "12,21\n", "line 8.*sum.*--skip-footer"),
    "average": ("t,n\na,1\nb,3\nMean,2\nMax,3\n", "line 4.*summary.*--skip-footer"),
    "decimal commas after names": ("name,price\nfoo,1,5\nbar,2,5\n", "line 1.*2 fields.*have 3"),
    "open quote in a comment": ('# the "raw data\n1 2\n3 4\n# "more"\n5 6\n', "line 1.*not closed"),
    "numbered columns after a name": ("name,1,2,3\na,5,9,2\nb,4,4,1\n", "--header or --no-header"),
    "run together": ("a,b\n14,1\n15 900,2\n12,3\n", "line 3: '15 900'"),
    "one column or two": ("y\n1,5\n2,7\n", "--sep comma.*--decimal comma"),
    "comma or space": ("Route 66,5\nRoute 9,7\n", "--sep comma.*--decimal comma"),
    "thousands beside decimal commas": ("a;b\n2,104;0,5\n916;1,5\n", "'2,104'.*ambiguous"),
    "units in cells": ("w,n\n5 kg,1\n6 kg,2\n7 kg,3\n", "'5 kg'"),
    "empty": ("", "no data"),
    "header alone": ("a,b\n", "no rows"),
    "binary": (bytes(range(256)) * 9, "--encoding"),
}


@pytest.mark.parametrize(("content", "message"), REFUSED.values(), ids=REFUSED)
def test_refusal_names_the_cause(write, content, message):
    with pytest.raises(InputError, match=message):
        read_table(write(content))


FLAGS = [
    ("a;b\n1,234;1\n", {"decimal": "comma"}, {"a": [1.234], "b": [1]}),
    ("a;b\n1,234;1\n", {"thousands": "comma"}, {"a": [1234], "b": [1]}),
    ("a;b\n1.234;1,5\n", {"thousands": "point"}, {"a": [1234], "b": [1.5]}),
    ("a;b\n1.234;1,5\n", {"thousands": "none"}, {"a": [1.234], "b": [1.5]}),
    ("1,5\n2,5\n", {"decimal": ","}, {"x1": [1.5, 2.5]}),
    ("a:b\n1:2\n", {"sep": ":"}, {"a": [1], "b": [2]}),
    ("1,2\n3,4\n", {"header": True}, {"1": [3], "2": [4]}),
    ("a,1\nb,2\n", {"header": False}, {"x1": ["a", "b"], "x2": [1, 2]}),
    ("some long title\n1 2\n3 4\n", {"header": False}, {"x1": [1, 3], "x2": [2, 4]}),
    ("9,9\na,b\n1,2\n8,8\n\n", {"skip": 1, "skip_footer": 1}, {"a": [1], "b": [2]}),
    ("t,n\na,1\nTotal,1\n", {"skip_footer": 0}, {"t": ["a", "Total"], "n": [1, 1]}),
    ("a,b\n1,2\n!3,4\n", {"comment": "!"}, {"a": [1], "b": [2]}),
    ("t,n\nNA,1\nEU,2\n", {"not_missing": ["NA"]}, {"t": ["NA", "EU"], "n": [1, 2]}),
    ("t,n\n2,1\n4+,2\n", {"categorical": ["T"]}, {"t": ["2", "4+"], "n": [1, 2]}),
    ("t,n\n2,1\n4+,2\n", {"exclude": ["t"]}, {"n": [1, 2]}),
    ("цена,n\n1,2\n".encode("cp1251"), {"encoding": "cp1251"}, {"цена": [1], "n": [2]}),
]


@pytest.mark.parametrize(("content", "options", "expected"), FLAGS)
def test_each_assumption_has_a_flag(write, content, options, expected):
    assert read_table(write(content), **options).to_dict("list") == expected


@pytest.mark.parametrize(
    "options", [{"sepp": ","}, {"sep": "ab"}, {"decimal": "x"}, {"skip": -1}, {"encoding": "klingon"}]
)
def test_bad_options_are_named(write, options):
    with pytest.raises(InputError, match=next(iter(options))):
        read_table(write(CLEAN), **options)


@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        ("货运量", "gbk"),
        ("température", "cp1252"),
        ("Größe (m²)", "utf-8"),
        ("α", "utf-8"),
        ("价格", "utf-16"),
    ],
)
def test_encodings(write, name, encoding):
    assert read_table(write(CLEAN.replace("size", name).encode(encoding))).columns[0] == name


def test_missing_values(write):
    content = "a;b\nNA;1\nn/a;2\n?;3\n;4\n-200,0;5\n1,5;6\n"
    np.testing.assert_equal(
        read_table(write(content), missing=["-200"])["a"].to_numpy(), [np.nan] * 5 + [1.5]
    )


def test_what_was_skipped_is_said(write):
    notes = " ".join(read_table(write("Houses\n" + GERMAN + "Source: me\n")).attrs["notes"])
    for said in ("semicolons", "'Houses'", "line 6", "decimal mark"):
        assert said in notes


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(GERMAN.encode())))
    assert read_table("-").to_numpy().tolist() == VALUES


def test_a_fault_far_below_the_sample_is_found(write):
    with pytest.raises(InputError, match="line 5002: '1,5'"):
        read_table(write("a;b\n" + "1.5;2\n" * 5000 + "1,5;2\n" + "2.5;1\n"))


def test_a_file_that_cannot_be_opened(tmp_path):
    for path in (tmp_path / "absent.csv", tmp_path):
        with pytest.raises(InputError, match="Cannot read"):
            read_table(path)
