"""Random tables in random dialects come back equal or are refused; damaged files never crash the reader."""

import csv
import io
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cvxreg.data.design import load
from cvxreg.data.options import ReadOptions
from cvxreg.data.reading import read_table
from cvxreg.errors import InputError

NAMES = ["size", "price", "Rooms", "living area", "a,b", "rate; net", 'say "x"', "y", "température", "CO2"]
WORDS = ["north", "New York", "Smith, J", "a;b", '5" nail', "Route 66", "x|y", "café", "two\nlines"]
CELLS = [
    st.integers(-5, 20),
    st.integers(0, 5_000_000),
    st.floats(allow_nan=False, allow_infinity=False),
    st.integers(-999_999, 9_999_999).map(lambda n: n / 100),
    st.integers(1000, 99_999).map(lambda n: n / 1000),
]


@dataclass
class Dialect:
    sep: str = ","
    decimal: str = "."
    thousands: str = ""
    quoting: int = csv.QUOTE_MINIMAL
    ending: str = "\n"
    encoding: str = "utf-8"
    gap: str = "NA"
    header: bool = True
    above: str = ""
    below: str = ""
    blank_rows: bool = False

    def cell(self, value):
        if value is None or isinstance(value, str):
            return value or self.gap
        return f"{value:,}".translate({ord(","): self.thousands, ord("."): self.decimal})

    def write(self, table):
        text = io.StringIO()
        writer = csv.writer(text, delimiter=self.sep, quoting=self.quoting, lineterminator="\n")
        writer.writerows([list(table)] * self.header)
        for row in zip(*table.values(), strict=True):
            writer.writerow(map(self.cell, row))
            text.write("\n" * self.blank_rows)
        return (self.above + text.getvalue() + self.below).replace("\n", self.ending).encode(self.encoding)


@st.composite
def tables(draw):
    rows = draw(st.integers(2, 8))
    names = draw(st.lists(st.sampled_from(NAMES), min_size=2, max_size=5, unique=True))

    def column(cells):
        return draw(st.lists(cells, min_size=rows, max_size=rows))

    table = {name: column(draw(st.sampled_from([*CELLS, st.sampled_from(WORDS)]))) for name in names}
    table[names[-1]] = column(draw(st.sampled_from(CELLS)))
    for name in names[:-1]:
        if draw(st.booleans()):
            table[name][draw(st.integers(0, rows - 1))] = None
    return table


@st.composite
def dialects(draw):
    def pick(*choices):
        return draw(st.sampled_from(choices))

    sep, decimal = pick(*",;\t| "), pick(*".,")
    # Where 1.234 is all there is to go by, outside a semicolon file, it is taken for a fraction.
    thousands = pick("", " ", "'", "," if decimal == "." else "." * (sep == ";"))
    return Dialect(
        sep,
        decimal,
        thousands,
        pick(csv.QUOTE_MINIMAL, csv.QUOTE_ALL),
        pick("\n", "\r\n", "\r"),
        pick("utf-8", "utf-8-sig", "utf-16"),
        pick("NA", "?", "n/a", "NaN" if sep == " " else ""),
        pick(True, True, False),
        pick(
            "",
            "Survey\n",
            "Table 1\n",
            "Results of the survey, second wave\n\n",
            "# made by hand in the spring of 2024\n",
        ),
        pick("", "\n\n", "\nSource: the survey office\n", "Page 1 of 1\n"),
        pick(False, True),
    )


def assert_same(frame, table, header=True):
    # Without a header, a title of as many words as there are columns may pass for one.
    assert not header or list(frame.columns) == list(table)
    found = [[None if pd.isna(value) else value for value in frame[name]] for name in frame]
    assert found == list(table.values())


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("random") / "table.txt"


def test_equal_or_seldom_refused_and_never_different(path):
    read = []

    @settings(max_examples=300)
    @given(tables(), dialects())
    def round_trip(table, dialect):
        path.write_bytes(dialect.write(table))
        try:
            frame = read_table(path)
        except InputError:
            read.append(False)
        else:
            read.append(True)
            assert_same(frame, table, dialect.header)

    round_trip()
    assert np.mean(read) > 0.9


@settings(max_examples=150)
@given(tables())
def test_a_plain_csv_is_never_refused(path, table):
    path.write_bytes(Dialect().write(table))
    assert_same(read_table(path), table)


@given(st.lists(st.from_regex(r"-?[0-9]{1,25}\.[0-9]{4,25}(e-?[0-9]{1,2})?", fullmatch=True), min_size=1))
def test_numbers_are_correctly_rounded(path, cells):
    for text in ("\n".join(cells), "\n".join(cells).replace(".", ",")):
        path.write_text(f"x\n{text}\n")
        assert read_table(path, decimal="." if "." in text else ",")["x"].tolist() == [*map(float, cells)]


def survive(path, options):
    """Any outcome will do but an error that is not ours, or a design that is not usable."""
    with suppress(InputError):
        read_table(path, **vars(options))
    with suppress(InputError):
        fitted = load(path, 1, options=options)
        assert fitted.X.shape == (len(fitted.y), len(fitted.feature_names))
        assert np.isfinite(fitted.y).all()
        assert fitted.encode(path, options)[1].sum() >= len(fitted.y)


PIECES = [
    *',;\t |"\n\n\n\r#%$.-:()',
    "1",
    "0",
    "2.5",
    "1,234",
    "e999",
    "NA",
    "nan",
    "inf",
    "a",
    "1:2",
    "²",
    "٣",
    "Total",
]
OPTIONS = st.builds(
    ReadOptions,
    format=st.sampled_from([None, None, None, "libsvm"]),
    sep=st.sampled_from([None, None, None, ",", " "]),
    decimal=st.sampled_from([None, None, ","]),
    header=st.sampled_from([None, None, True, False]),
    skip=st.sampled_from([None, None, 0, 2]),
    skip_footer=st.sampled_from([None, None, 1]),
    missing=st.sampled_from([(), ("1",), ("5%",)]),
    categorical=st.sampled_from([(), (), ("2",)]),
)


@settings(max_examples=300)
@given(st.lists(st.sampled_from(PIECES), max_size=40).map("".join), OPTIONS)
def test_random_text(path, text, options):
    path.write_bytes(text.encode())
    survive(path, options)


@settings(max_examples=150)
@given(
    tables(),
    dialects(),
    OPTIONS,
    st.lists(st.tuples(st.integers(0, 300), st.sampled_from(PIECES)), max_size=3),
)
def test_damaged_text(path, table, dialect, options, edits):
    data = dialect.write(table)
    for at, piece in edits:
        data = data[: at % len(data)] + piece.encode() + data[at % len(data) + 1 :]
    path.write_bytes(data)
    survive(path, options)


@pytest.mark.parametrize("kind", ["parquet", "excel"])
def test_damaged_binary_files(path, kind):
    pytest.importorskip("openpyxl")
    buffer, random = io.BytesIO(), np.random.default_rng(0)
    getattr(pd.DataFrame({"y": [1.5, 2.5, 4], "t": ["a", "b", "a"]}), f"to_{kind}")(buffer, index=False)
    for _ in range(60):
        data = np.frombuffer(buffer.getvalue(), np.uint8).copy()
        data[random.integers(len(data), size=2)] = random.integers(256, size=2)
        path.write_bytes(data.tobytes())
        survive(path, ReadOptions())
