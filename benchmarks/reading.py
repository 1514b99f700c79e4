"""Time the reader against pandas.read_csv, which is told the dialect that the reader has to find.

    python benchmarks/reading.py [--rows 1000000] [--repeats 5]

Each size is measured in a fresh process, so that its peak memory is its own (on Linux and macOS).
"""

import argparse
import multiprocessing
import resource
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from common import table, timed

from cvxreg.data.design import load
from cvxreg.data.reading import read_table

# The decimals kept, whether there are text and gaps, and the dialect.
CASES = {
    "17 digits": (None, False, {}),
    "4 decimals": (4, False, {}),
    "text and gaps": (4, True, {}),
    "semicolons, decimal commas, CRLF": (4, False, {"sep": ";", "decimal": ",", "lineterminator": "\r\n"}),
    "spaces": (4, False, {"sep": " "}),
}

# What is put after every tenth row of the "4 decimals" table, and what at its end.
CLUTTER = {
    "comments": ("# block 12, checked\n", ""),
    "blank rows": ("\n", ""),
    "rows of commas": (",,,,,,,,,\n", ""),
    "a footer": ("", "\nSource: the county, 2016\n"),
    "all three": ("\n# block 12, checked\n", "\nSource: the county, 2016\n"),
}


def clutter(plain, path, between, footer):
    with plain.open() as rows, path.open("w") as file:
        for number, row in enumerate(rows, 1):
            file.write(row if number % 10 else row + between)
        file.write(footer)


def write(path, rows, decimals, mixed, dialect):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(100 * random.normal(size=(rows, 10)), columns=[*"abcdefghi", "y"])
    if decimals is not None:
        frame = frame.round(decimals)
    if mixed:
        frame["a"] = random.choice(["north", "south", "Salem, Oregon"], rows)
        frame["b"] = random.integers(0, 10_000, rows)
        frame["c"] = frame["c"].mask(random.random(rows) < 0.02)
    frame.to_csv(path, index=False, **dialect)


def run(reader, path, dialect, repeats):
    """The best time, and the growth of peak memory in MB."""
    told = {name: value for name, value in dialect.items() if name != "lineterminator"}
    call = {
        "pandas": lambda: pd.read_csv(path, **told),
        "read_table": lambda: read_table(path),
        "load": lambda: load(path, "y"),
    }[reader]
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    call()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before
    return timed(call, repeats, budget=20)[0], peak / (1e6 if sys.platform == "darwin" else 1e3)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=5)
    arguments = parser.parse_args()
    results, cluttered = [], []
    context = multiprocessing.get_context("spawn")
    with tempfile.TemporaryDirectory() as folder, context.Pool(1, maxtasksperchild=1) as pool:
        path = Path(folder, "table.csv")
        for name, (decimals, mixed, dialect) in CASES.items():
            for rows in (arguments.rows // 10, arguments.rows):
                pool.apply(write, (path, rows, decimals, mixed, dialect))
                (theirs, their_peak), (ours, our_peak), (whole, _) = (
                    pool.apply(run, (reader, path, dialect, arguments.repeats))
                    for reader in ("pandas", "read_table", "load")
                )
                results.append(
                    {
                        "file, 10 columns": name,
                        "rows": rows,
                        "MB": round(path.stat().st_size / 1e6),
                        "pandas, s": theirs,
                        "read_table, s": ours,
                        "ratio": ours / theirs,
                        "load, s": whole,
                        "pandas, peak MB": round(their_peak),
                        "read_table, peak MB": round(our_peak),
                    }
                )
        plain = Path(folder, "plain.csv")
        pool.apply(write, (plain, arguments.rows, *CASES["4 decimals"]))
        for name, additions in CLUTTER.items():
            clutter(plain, path, *additions)
            (before, _), (after, _) = (
                pool.apply(run, ("read_table", file, {}, arguments.repeats)) for file in (plain, path)
            )
            cluttered.append(
                {"with": name, "plain, s": before, "read_table, s": after, "ratio": after / before}
            )
    table(results)
    table(cluttered)


if __name__ == "__main__":
    main()
