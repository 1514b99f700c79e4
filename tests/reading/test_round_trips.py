"""Random tables in random dialects come back equal or are refused; damaged files never crash the reader."""

import csv
import io
import math
from contextlib import suppress
from dataclasses import dataclass
from random import Random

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
# Numbers that look like something else: years, counters, a date, a count of thousands, the ends of the range.
WHOLE = [0, 0, 1, 1, 2, 3, 10, 100, 200, 850, 999, 1000, 1900, 1950, 2000, 2024, 2099, 12_500, 20_240_131]
REAL = [0.0, -0.0, 0.5, 1.0, 1.5, 1.234, 12.5, 1e-5, 1e16, 1e22, 2.0**53, 5e-324, 1.7976931348623157e308]
CELLS = [
    lambda random: random.randint(-5, 20),
    lambda random: random.randint(0, 5_000_000),
    lambda random: random.choice(WHOLE),
    lambda random: random.choice(REAL) * random.choice([1, -1]),
    lambda random: math.ldexp(random.uniform(-1, 1), random.randint(-1000, 1000) // random.choice([1, 40])),
    lambda random: random.randint(-999_999, 9_999_999) // 10 ** random.randint(0, 5) / 100,
    lambda random: random.randint(1000, 99_999) / 1000,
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

    def flags(self):
        told = {name: getattr(self, name) for name in ("sep", "decimal", "thousands", "header")}
        return {**told, "skip": self.above.count("\n"), "skip_footer": len(self.below.rstrip().splitlines())}

    def write(self, table):
        text = io.StringIO()
        writer = csv.writer(text, delimiter=self.sep, quoting=self.quoting, lineterminator="\n")
        writer.writerows([list(table)] * self.header)
        for row in zip(*table.values(), strict=True):
            writer.writerow(map(self.cell, row))
            text.write("\n" * self.blank_rows)
        return (self.above + text.getvalue() + self.below).replace("\n", self.ending).encode(self.encoding)


def random_table(random):
    rows, names = random.randint(2, 8), random.sample(NAMES, random.randint(2, 5))

    def column(cell):
        values = [cell(random) for _ in range(rows)]
        return random.choices(values[:2], k=rows) if random.random() < 0.2 else values

    kinds = [*CELLS, *[lambda random: random.choice(WORDS)] * 2]
    table = {name: column(random.choice(kinds)) for name in names}
    table[names[-1]] = column(random.choice(CELLS))
    for name in names[:-1]:
        if random.random() < 0.5:
            table[name][random.choice([0, random.randrange(rows)])] = None
    return table


def random_dialect(random):
    def pick(*choices):
        return random.choice(choices)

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


def tables():
    return st.randoms(use_true_random=True).map(random_table)


def dialects():
    return st.randoms(use_true_random=True).map(random_dialect)


def assert_same(frame, table, header=True):
    assert list(frame.columns) == (list(table) if header else [f"x{k + 1}" for k in range(len(table))])
    found = [[None if pd.isna(value) else value for value in frame[name]] for name in frame]
    assert found == list(table.values())


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("random") / "table.txt"


def test_equal_or_seldom_refused_and_never_different(path):
    """Seeded by hand: Hypothesis mixes in constants from whichever modules are loaded, so its cases vary."""
    read = []
    for random in map(Random, range(1000)):
        table, dialect = random_table(random), random_dialect(random)
        path.write_bytes(dialect.write(table))
        try:
            frame = read_table(path)
        except InputError:
            read.append(False)
            frame = read_table(path, **dialect.flags())  # a refusal is a question that has an answer
        else:
            read.append(True)
        assert_same(frame, table, dialect.header)
    assert np.mean(read) > 0.9


def test_a_plain_csv_is_never_refused(path):
    for table in map(random_table, map(Random, range(200))):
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


@pytest.mark.parametrize("kind", ["parquet", "excel", "stata"])
def test_damaged_binary_files(path, kind):
    pytest.importorskip("openpyxl")
    buffer, random = io.BytesIO(), np.random.default_rng(0)
    getattr(pd.DataFrame({"y": [1.5, 2.5, 4], "t": ["a", "b", "a"]}), f"to_{kind}")(buffer)
    for _ in range(60):
        data = np.frombuffer(buffer.getvalue(), np.uint8).copy()
        data[random.integers(len(data), size=2)] = random.integers(256, size=2)
        path.write_bytes(data.tobytes())
        survive(path, ReadOptions())
