"""The functions and commands other than the estimators, each beside a peer or a baseline."""

import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from common import linear, process, table, timed

import cvxreg

ROOT = Path(__file__).parents[1]
SHAPES = {"small": (150, 4), "medium": (6000, 25), "large": (300_000, 30), "wide": (300, 6000)}
SCRIPT = (
    "import pandas, sklearn.linear_model as lm\nt = "
    "pandas.read_csv('{}')\nprint(lm.LinearRegression().fit(t.drop(columns='y'), t.y).coef_)"
)


def descent(X, y):
    def loop():
        Z = np.column_stack([np.ones(len(y)), (X - X.mean(axis=0)) / X.std(axis=0)])
        theta = np.zeros(Z.shape[1])
        for _ in range(200):
            theta = theta - 0.01 * Z.T @ (Z @ theta - y) / len(y)

    return partial(cvxreg.gradient_descent, X, y, 0.01, 200), loop


def reading(X, y):
    return partial(cvxreg.read_table, file := written(X, y)), partial(pd.read_csv, file)


def written(X, y):
    file = Path(FOLDER.name, f"{X.shape[0]}x{X.shape[1]}.csv")
    if not file.exists():
        pd.DataFrame(X).add_prefix("x").assign(y=y).to_csv(file, index=False, float_format="%.6g")
    return file


def command(*arguments):
    return partial(process, sys.executable, "-m", "cvxreg", *arguments, cwd=FOLDER.name)


def cli_fit(X, y):
    file = written(X, y)
    return command("fit", file, "--target", "y"), partial(process, sys.executable, "-c", SCRIPT.format(file))


def kkt(X, y):
    problem = cvxreg.SVR("linear").primal(X, y)
    problem.solve("CLARABEL")
    return partial(cvxreg.check_kkt, problem), lambda: cvxreg.SVR("linear").primal(X, y).solve("CLARABEL")


def comparing(X, y):
    model = cvxreg.Ridge()
    return partial(cvxreg.compare, model, X, y, "SCS"), lambda: [
        state(X, y).solve("SCS", eps=1e-9) for state in (model.primal, model.dual)
    ]


FOLDER = tempfile.TemporaryDirectory()
MODEST = {"small": (150, 4), "medium": (1500, 10), "large": (10_000, 10), "wide": (60, 1000)}
CALLS = [
    ("gradient_descent", "a NumPy loop", descent, SHAPES),
    ("read_table", "pandas.read_csv", reading, SHAPES),
    ("check_kkt", "solving it with Clarabel", kkt, MODEST),
    ("compare", "the two bare solves", comparing, MODEST),
    ("cvxreg fit", "a pandas and scikit-learn script", cli_fit, SHAPES),
]


def cell(make, shape):
    ours, theirs = (timed(work, 9, 1.5)[0] for work in make(*linear(*shape, seed=7)))
    return f"{theirs / ours:.2g}× ({1e3 * ours:,.{int(ours < 0.01)}f} ms)"


def whole_commands():
    python = timed(partial(process, sys.executable, "-c", "import cvxpy, pandas, matplotlib.figure"))[0]
    small = written(*linear(*SHAPES["small"], seed=7))
    for label, work in {
        "import cvxreg": partial(process, sys.executable, "-c", "import cvxreg"),
        "cvxreg --help": command("--help"),
        "cvxreg compare, SVR, to PDF": command(
            "compare", small, "--target", "y", "--model", "svr", "--out", "r.pdf"
        ),
        "cvxreg verify": command("verify", ROOT / "problems/derivations/svr.py"),
        "cvxreg run": command("run", ROOT / "problems/studies/houses.toml", "--out", "study"),
        "cvxreg demo": command("demo"),
    }.items():
        seconds = timed(work, 1 if "run" in label else 3)[0]
        yield {
            "whole process": label,
            "seconds": seconds,
            "÷ importing CVXPY, pandas and matplotlib": seconds / python,
        }


def reports():
    models = [cvxreg.LeastSquares(), cvxreg.Ridge(), cvxreg.SVR("linear")]
    for shape, solvers in (((150, 4), None), ((1_000_000, 4), "native")):
        result = cvxreg.compare(models, *linear(*shape), solvers)
        times = {
            suffix: timed(partial(result.save, Path(FOLDER.name, f"report.{suffix}")), 2)[0]
            for suffix in ("pdf", "png", "html")
        }
        yield {"report of three models, seconds": f"{shape[0]:,} rows", **times}


def main(only=""):
    with warnings.catch_warnings(action="ignore"):
        rows = [
            {"call": name, "against": peer, **{size: cell(make, shape) for size, shape in shapes.items()}}
            for name, peer, make, shapes in CALLS
            if only in name + peer
        ]
    table(rows)
    if not only:
        table(list(whole_commands()))
        table(list(reports()))


if __name__ == "__main__":
    main(*sys.argv[1:])
