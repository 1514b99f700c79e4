"""Quantile, Huber and kernel ridge regression against their peers. Set RSCRIPT to an R that has quantreg."""

import os
import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path

import numpy as np
from common import geometric_mean, linear, problem, process, table, timed
from sklearn import kernel_ridge, linear_model

import cvxreg

PFN = """
a <- commandArgs(TRUE)
d <- matrix(readBin(a[1], "double", file.size(a[1]) / 8), as.integer(a[2]))
X <- cbind(1, d[, -1]); y <- d[, 1]
one <- function() {
  started <- Sys.time()
  suppressWarnings(quantreg::rq.fit(X, y, as.numeric(a[3]), method = "pfn"))
  as.numeric(Sys.time() - started, units = "secs")
}
cat(min(replicate(7, one())))
"""


def ours(model, X, y, repeats=9):
    seconds, fitted = timed(partial(model.fit, X, y), repeats)
    assert fitted.certificate_.ok
    return seconds


def pfn(X, y, tau):
    with tempfile.TemporaryDirectory() as folder:
        np.column_stack([y, X]).T.tofile(data := Path(folder, "data"))
        (script := Path(folder, "pfn.R")).write_text(PFN)
        return float(process(os.environ.get("RSCRIPT", "Rscript"), script, data, len(y), tau))


def quantile():
    from statsmodels.api import QuantReg, add_constant

    for n, p, tau in (
        (5000, 10, 0.5),
        (8000, 6, 0.9),
        (30_000, 20, 0.25),
        (200_000, 8, 0.5),
        (200_000, 30, 0.95),
        (1_000_000, 10, 0.5),
    ):
        X, y = linear(n, p, seed=n + p)
        seconds = ours(cvxreg.QuantileRegressor(tau, alpha=0), X, y)
        row = {
            "rows × features": f"{n:,} × {p}",
            "τ": tau,
            "ours, ms": 1e3 * seconds,
            "× pfn": pfn(X, y, tau) / seconds,
        }
        row["× statsmodels"] = timed(partial(QuantReg(y, add_constant(X)).fit, tau), 3, 1)[0] / seconds
        if n <= 8000:  # it takes minutes beyond
            peers = (
                linear_model.QuantileRegressor(quantile=tau, alpha=0, solver=name)
                for name in ("highs", "highs-ipm")
            )
            row["× scikit-learn"] = min(timed(partial(peer.fit, X, y), 1)[0] for peer in peers) / seconds
        yield row


def huber():
    for n, p in ((20_000, 10), (50_000, 50), (300_000, 20), (1_000_000, 10)):
        X, y = linear(n, p, seed=n + p)
        theirs, peer = timed(partial(linear_model.HuberRegressor().fit, X, y), 3)
        seconds = ours(cvxreg.Huber(delta=peer.epsilon * peer.scale_), X, y)
        yield {
            "rows × features": f"{n:,} × {p}",
            "ours, ms": 1e3 * seconds,
            "× HuberRegressor": theirs / seconds,
        }


def kernel():
    script = (
        "import resource, cvxreg, common, time; X, y = common.problem('friedman-100000'); t = time.time()\n"
    )
    script += "assert cvxreg.KernelRidge(kernel='rbf').fit(X, y).certificate_.ok\n"
    script += "print(time.time() - t, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)"
    seconds, peak = map(float, process(sys.executable, "-c", script, cwd=Path(__file__).parent).split())
    for name, alpha in (
        ("cpusmall", 1.0),
        ("power plant", 0.1),
        ("friedman-8000", 1.0),
        ("friedman-8000", 0.01),
        ("friedman-14000", 0.1),
    ):
        X, y = problem(name)
        own = ours(cvxreg.KernelRidge(alpha, "rbf"), X, y, 3)
        theirs = timed(partial(kernel_ridge.KernelRidge(alpha, kernel="rbf").fit, X, y), 1)[0]
        yield {
            "data": name,
            "rows": f"{len(y):,}",
            "alpha": alpha,
            "ours, s": own,
            "× scikit-learn": theirs / own,
        }
    yield {
        "data": "friedman-100000",
        "rows": "100,000",
        "alpha": 1.0,
        "ours, s": seconds,
        "whole process, MB": round(peak),
    }


def main(names):
    warnings.simplefilter("ignore")
    for work in (
        kernel,
        quantile,
        huber,
    ):  # memory is measured first, since a child's peak starts from its parent's
        if work.__name__ in names or not names:
            rows = list(work())
            ratios = dict.fromkeys(column for row in rows for column in row if column.startswith("×"))
            means = {
                column: geometric_mean(row[column] for row in rows if column in row) for column in ratios
            }
            table([*rows, {next(iter(rows[0])): "**geometric mean**", **means}])


if __name__ == "__main__":
    main(sys.argv[1:])
