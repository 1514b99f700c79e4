"""What the benchmarks share: data, a stopwatch and a table printer."""

import subprocess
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


def table(rows):
    """Print dicts as a Markdown table."""
    columns = list(dict.fromkeys(name for row in rows for name in row))
    print("\n| " + " | ".join(columns) + " |\n|" + "---|" * len(columns))
    for row in rows:
        cells = (row.get(name, "") for name in columns)
        print(
            "| "
            + " | ".join(f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in cells)
            + " |"
        )
    print(flush=True)


def problem(name):
    """Standardised X and y: a table of ../shared/data/real, or "friedman-ROWS"."""
    from sklearn.datasets import make_friedman1

    from cvxreg.data.design import load

    if name.startswith("friedman"):
        X, y = make_friedman1(int(name.split("-")[1]), 10, noise=1.0, random_state=1)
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


def process(*command, cwd=None):
    """Run a whole process, and return what it printed."""
    return subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True, check=True).stdout
