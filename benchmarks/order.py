"""Reversing the solvers' order must change no reported time by more than its spread.

Each order runs in a new process, so that its first solver meets every import. `repeats=0` shows what a
single run would have reported.
"""

import io
import sys

import pandas as pd
from common import linear, process, table

import cvxreg

SOLVERS = ["native", "OSQP", "ECOS", "SCS", "CLARABEL", "LIBSVM"]
CASES = {
    "ridge, 50 × 3": lambda: (cvxreg.Ridge(), *linear(50, 3)),
    "lasso, 2,000 × 20": lambda: (cvxreg.Lasso(0.05), *linear(2000, 20)),
    "RBF SVR, 150 × 4": lambda: (cvxreg.SVR(), *linear(150, 4)),
}


def one_order(case, order, repeats):
    solvers = SOLVERS if order == "forward" else SOLVERS[::-1]
    result = cvxreg.compare(*CASES[case](), solvers, repeats=None if repeats == "default" else int(repeats))
    print(result.ran[["solver", "form", "seconds", "spread"]].to_csv(index=False))


def in_a_process(case, order, repeats):
    table = pd.read_csv(io.StringIO(process(sys.executable, __file__, case, order, repeats)))
    return table.set_index(["solver", "form"])


def both_orders(case, repeats, turns=1):
    """The orders take turns, and the median turn counts, because a machine's own speed drifts."""
    runs = [[in_a_process(case, order, repeats) for order in ("forward", "reversed")] for _ in range(turns)]
    return [pd.concat(order).groupby(["solver", "form"]).median() for order in zip(*runs, strict=True)]


def worst_ratio(forward, backward):
    ratios = forward.seconds / backward.seconds
    return max(ratios.max(), 1 / ratios.min())


def main():
    rows, beyond = [], []
    for case in CASES:
        forward, backward = both_orders(case, "default", 3)
        change, spread = (
            (forward.seconds - backward.seconds).abs(),
            forward.spread.combine(backward.spread, max),
        )
        rows.append(
            {
                "problem": case,
                "times within their spread": f"{(change <= spread).sum()} of {len(change)}",
                "worst ratio between the orders": worst_ratio(forward, backward),
                "the same, of single runs": worst_ratio(*both_orders(case, 0)),
            }
        )
        beyond += [
            {
                "beyond its spread": f"{case}: {', '.join(key)}",
                "change, ms": 1e3 * change[key],
                "spread, ms": 1e3 * spread[key],
            }
            for key in change.index[~(change <= spread)]
        ]
    table(rows)
    if beyond:
        table(beyond)


if __name__ == "__main__":
    if sys.argv[1:]:
        one_order(*sys.argv[1:])
    else:
        main()
