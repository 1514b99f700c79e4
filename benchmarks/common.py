"""What the benchmarks share: data, a stopwatch and a table printer."""

import subprocess
import sys
import time
from pathlib import Path

import numpy as np

SHARED = Path(__file__).resolve().parents[2] / "shared"
TABLES = {
    "abalone": ("abalone_scale.libsvm", None),
    "cpusmall": ("cpusmall.libsvm", None),
    "power plant": ("ccpp_Folds5x2_pp.xlsx", "EP"),
    "California": ("california_housing.csv", "median_house_value"),
    "concrete": ("concrete.csv", 9),
    "airfoil": ("airfoil_self_noise.dat", "TARGET"),
    "wine": ("winequality-red.csv", "quality"),
}


def timed(work, repeats=5, budget=2.0):
    """The best of up to `repeats` runs, fewer once `budget` seconds are spent; and the last result."""
    times = []
    while len(times) < repeats and sum(times) < budget:
        time.sleep(0.15 * (not times or min(times) > 0.02))  # lets the last run's spinning threads go idle
        started = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - started)
    return min(times), result


def geometric_mean(values):
    return float(np.exp(np.mean(np.log(list(values)))))


def shown(cell):
    """A number to three digits, with no exponent where it is large."""
    if not isinstance(cell, float):
        return str(cell)
    return f"{float(f'{cell:.3g}'):,.0f}" if abs(cell) >= 100 else f"{cell:.3g}"


def table(rows):
    """Print dicts as a Markdown table. Each row also goes to standard error as soon as it is known."""
    rows, pending = [], rows
    for row in pending:
        print(*map(shown, row.values()), sep=" | ", file=sys.stderr, flush=True)
        rows.append(row)
    columns = list(dict.fromkeys(name for row in rows for name in row))
    print("\n| " + " | ".join(columns) + " |\n|" + "---|" * len(columns))
    for row in rows:
        print("| " + " | ".join(shown(row.get(name, "")) for name in columns) + " |")
    print(flush=True)


def problem(name):
    """Standardised X and y: one of TABLES, "friedman-ROWS", or "air, TARGET" from the air quality sensors."""
    from sklearn.datasets import make_friedman1

    from cvxreg.data.design import load
    from cvxreg.data.options import ReadOptions

    if name.startswith("friedman"):
        X, y = make_friedman1(int(name.split("-")[1]), 10, noise=1.0, random_state=1)
    elif name.startswith("air, "):
        sensors = [
            "PT08.S1(CO)",
            "PT08.S2(NMHC)",
            "PT08.S3(NOx)",
            "PT08.S4(NO2)",
            "PT08.S5(O3)",
            "T",
            "RH",
            "AH",
        ]
        file, options = SHARED / "data/wild/AirQualityUCI.csv", ReadOptions(missing=("-200",))
        table = load(file, name.removeprefix("air, "), sensors, options=options)
        X, y = table.X, table.y
    else:
        file, target = TABLES[name]
        table = load(SHARED / "data" / "real" / file, target)
        numeric = [not column.startswith("ocean") for column in table.feature_names]
        X, y = table.X[:, numeric], table.y
    return np.ascontiguousarray((X - X.mean(axis=0)) / X.std(axis=0)), (y - y.mean()) / y.std()


def linear(n, p, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, p))
    return X, X @ rng.normal(size=p) / np.sqrt(p) + 0.5 * rng.standard_t(5, size=n)


def text(n, p, seed=0, words=60):
    """tf-idf rows of documents whose words follow Zipf's law, and a target that a tenth of the words move."""
    from scipy import sparse
    from sklearn.feature_extraction.text import TfidfTransformer

    rng = np.random.default_rng(seed)
    lengths, frequency = 5 + rng.geometric(1 / words, n), 1 / (np.arange(p) + 3)
    used = rng.permutation(p)[rng.choice(p, lengths.sum(), p=frequency / frequency.sum())]
    counts = sparse.csr_matrix((np.ones(len(used)), (np.repeat(np.arange(n), lengths), used)), (n, p))
    X = TfidfTransformer().fit_transform(counts)
    X.sort_indices()
    signal = X @ (rng.normal(size=p) * (rng.random(p) < 0.1))
    return X, signal / signal.std() + 0.5 * rng.normal(size=n)


def process(*command, cwd=None):
    """Run a whole process, and return what it printed."""
    return subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True, check=True).stdout
