"""RBF SVR against scikit-learn and scikit-learn-intelex. Our times include the certificate."""

from functools import partial
from pathlib import Path

import numpy as np
from common import geometric_mean, problem, table, timed
from matplotlib.figure import Figure
from sklearn.svm import SVR
from sklearnex.svm import SVR as IntelSVR

import cvxreg
from cvxreg.report import plotting
from cvxreg.saving import PAGE_WIDTH

CASES = [
    (name, C)
    for name in ("abalone", "cpusmall", "power plant", "California", "friedman-5000")
    for C in (0.1, 1, 10, 100)
]
CASES += [("friedman-100000", 0.1), ("friedman-100000", 1)]
# Real data that the solver's constants were not chosen on.
HELD_BACK = [
    (name, C) for name in ("air, CO(GT)", "air, NOx(GT)", "air, NO2(GT)", "airfoil") for C in (1, 10, 100)
]
PEERS = {"intelex": IntelSVR, "scikit-learn": SVR}


def certified_time(model, X, y):
    seconds, fitted = timed(partial(model.fit, X, y), 3)
    assert fitted.certificate_.ok
    return seconds


def case(name, C):
    X, y = problem(name)
    parameters = {"C": C, "gamma": 1 / X.shape[1]}
    ours = cvxreg.SVR(**parameters)
    row = {
        "data": name,
        "rows": f"{len(y):,}",
        "C": C,
        "ours at 1e-6, s": (default := certified_time(ours, X, y)),
    }
    row["free"] = int((np.abs(ours.dual_coef_) < C * (1 - 1e-9)).sum())
    row["passes"] = default / timed(partial(ours.predict, X), 3)[0]  # of the kernel, as the proof needs one
    for label, kind in PEERS.items():
        if label == "scikit-learn" and len(y) > 50_000:  # a quarter of an hour a fit
            continue
        # A large cache helps on some problems and costs on others, so the peer gets the better of two.
        runs = [timed(partial(kind(cache_size=size, **parameters).fit, X, y), 3, 1) for size in (200, 2000)]
        seconds, peer = min(runs, key=lambda run: run[0])
        gap = cvxreg.certify(peer, X, y).gap
        row |= {
            f"{label} gap": f"{gap:.0e}",
            f"× {label}": seconds / certified_time(cvxreg.SVR(tol=gap, **parameters), X, y),
        }
        if label == "intelex":
            row["× intelex, ours at 1e-6"] = seconds / default
            row["× intelex, predict"] = (
                timed(partial(peer.predict, X[:4000]))[0] / timed(partial(ours.predict, X[:4000]))[0]
            )
    return row


def plot(rows):
    figure = Figure(figsize=(PAGE_WIDTH, 4.6))
    axes = figure.subplots()
    series = {
        "× scikit-learn": "scikit-learn, same gap",
        "× intelex": "intelex, same gap",
        "× intelex, ours at 1e-6": "intelex, ours at 1e-6",
    }
    for (column, label), marker in zip(series.items(), "os^", strict=True):
        axes.plot([row.get(column, np.nan) for row in rows], range(len(rows)), marker, label=label)
    axes.axvline(1, color="black", lw=0.8)
    axes.set(xscale="log", xlabel="times faster than the peer", ylim=(len(rows) - 0.5, -0.5))
    axes.set_xticks(ticks := [1, 2, 5, 10, 20, 50], map(str, ticks))
    axes.set_yticks(range(len(rows)), [f"{row['data']}, C = {row['C']}" for row in rows])
    axes.grid()
    figure.legend(loc="outside upper center", ncols=3)
    return figure


def measured(cases):
    rows = [case(*arguments) for arguments in cases]
    ratios = [column for column in rows[0] if column.startswith("×")]
    summary = [
        {"data": label, **{column: pick(row[column] for row in rows if column in row) for column in ratios}}
        for label, pick in (("**geometric mean**", geometric_mean), ("**least**", min))
    ]
    table(rows + summary)
    return rows


def main():
    rows = measured(CASES)
    measured(HELD_BACK)
    plotting.draw(partial(plot, rows), PAGE_WIDTH).savefig(
        Path(__file__).parents[1] / "docs/figures/speed.png", dpi=110
    )

    X, y = (part[:1500] for part in problem("abalone"))
    general = min(
        timed(partial(cvxreg.SVR(solver=name, form="dual").fit, X, y), 1)[0]
        for name in ("CLARABEL", "SCS", "OSQP")
    )
    table(
        [
            {
                "work": "RBF, 1,500 rows",
                "× the best solver through CVXPY": general / certified_time(cvxreg.SVR(), X, y),
            }
        ]
    )


if __name__ == "__main__":
    main()
