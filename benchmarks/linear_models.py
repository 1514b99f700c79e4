"""Linear SVR, least squares and ridge against their peers, and peak memory."""

import sys
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import sklearnex.linear_model
from common import geometric_mean, linear, problem, process, table, timed
from rehline import plqERM_Ridge
from sklearn import linear_model, svm

import cvxreg


def fit_time(model, X, y, repeats=5):
    return timed(partial(model.fit, X, y), repeats)[0]


def linear_svr(name, C):
    X, y = problem(name)
    ours, padded = cvxreg.SVR("linear", C), np.column_stack([X, np.ones(len(y))])
    seconds = fit_time(ours, X, y, 15)

    def gap(w, b):
        upper = w @ w / 2 + C * np.maximum(np.abs(y - X @ w - b) - 0.1, 0).sum()
        return f"{1 - ours.certificate_.dual / upper:.0e}"

    liblinear = svm.LinearSVR(C=C, epsilon=0.1, max_iter=10_000, random_state=0)
    rehline = plqERM_Ridge(loss={"name": "svr", "epsilon": 0.1}, C=C, max_iter=10_000)
    times = fit_time(liblinear, X, y, 3), fit_time(rehline, padded, y, 3)
    return {
        "data": name,
        "C": C,
        "ours, ms": 1e3 * seconds,
        "our gap": f"{ours.certificate_.gap:.0e}",
        "LinearSVR gap": gap(liblinear.coef_, liblinear.intercept_[0]),
        "ReHLine gap": gap(rehline.coef_[:-1], rehline.coef_[-1]),
        "× the faster peer": min(times) / seconds,
    }


def squares():
    X, y = linear(1_000_000, 50)
    for name, ours in (("LinearRegression", cvxreg.LeastSquares()), ("Ridge", cvxreg.Ridge())):
        seconds = fit_time(ours, X, y)
        peers = {"× scikit-learn": linear_model, "× intelex": sklearnex.linear_model}
        yield {"1,000,000 × 50": name, "ours, ms": 1e3 * seconds} | {
            label: fit_time(getattr(module, name)(), X, y) / seconds for label, module in peers.items()
        }


def memory():
    script = """
import resource, cvxreg, common
X, y = common.{data}
model = cvxreg.{model}
model.fit(X[:3000], y[:3000])
before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
model.fit(X, y)
print(X.nbytes, before * 1024, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024)
"""
    cases = [("SVR()", "problem('friedman-100000')")]
    cases += [
        (model, f"linear(1_000_000, {p})") for model in ("LeastSquares()", "SVR('linear')") for p in (50, 10)
    ]
    for model, data in cases:
        size, before, peak = map(
            int,
            process(
                sys.executable, "-c", script.format(model=model, data=data), cwd=Path(__file__).parent
            ).split(),
        )
        yield {
            "model": model,
            "data": data,
            "whole process, MB": round(peak / 1e6),
            "the fit, × the size of X": (peak - before) / size,
        }


def main():
    table(list(memory()))  # first, since a child's peak starts from its parent's
    with warnings.catch_warnings(
        action="ignore"
    ):  # the peers' warnings of non-convergence show as their gaps
        rows = [linear_svr(name, C) for name in ("California", "friedman-100000") for C in (0.1, 1, 10, 100)]
    table(
        [
            *rows,
            {
                "data": "**geometric mean**",
                "× the faster peer": geometric_mean(row["× the faster peer"] for row in rows),
            },
        ]
    )
    table(list(squares()))


if __name__ == "__main__":
    main()
