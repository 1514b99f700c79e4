"""Every solver on the awkward cases of ../shared/cases/hard.json, judged in 200-digit arithmetic."""

import json
import sys
import time
from collections import Counter

import numpy as np
from common import SHARED, table
from exact import Exact, faults

import cvxreg
from cvxreg import fitting
from cvxreg.data.dataset import dataset
from cvxreg.solvers.attempts import Settings

SOLVERS = ("auto", "native", "CLARABEL", "SCS", "OSQP", "ECOS")


def outcomes(solver, every=1):
    """For each case: the case, the solve, and whether the answer is right."""
    suite = json.loads((SHARED / "cases" / "hard.json").read_text())
    for case in suite["cases"][::every]:
        X, y = (suite["datasets"][case["data"]][part] for part in "Xy")
        parameters = dict(case["params"])
        form = parameters.pop("form")
        estimator = getattr(cvxreg, case["model"])(**parameters)
        settings = Settings(solver, "auto" if solver in ("auto", "native") else form)
        solve = fitting.solve(estimator.specification()[0].bind(dataset(np.array(X), y)), settings)
        value = Exact(estimator, X, y).objective(solve.answer.predictor) if solve.answer else np.inf
        yield case, solve, abs(float(value) - case["optimum"]) <= 1e-6 * case["scale"]


def further_models(X, y):
    """The models that the cases do not name, with parameters from mild to extreme for this data."""
    spread, gamma = y.std() or 1.0, 1 / X.var(axis=0).sum()
    largest = np.abs((X - X.mean(axis=0)).T @ (y - y.mean())).max() / len(y) or 1.0
    return {
        "lasso": [cvxreg.Lasso(share * largest) for share in (0, 1e-6, 1e-2, 1.01)],
        "elastic net": [cvxreg.ElasticNet(share * largest) for share in (1e-6, 1e-2, 3)],
        "quantile": [cvxreg.QuantileRegressor(tau, alpha) for tau in (0.01, 0.5) for alpha in (0, 0.05)],
        "Huber": [cvxreg.Huber(share * spread, alpha) for share in (1e-3, 0.1) for alpha in (0, 1)],
        "kernel ridge": [
            cvxreg.KernelRidge(alpha, "rbf", alpha == 1, gamma=gamma) for alpha in (1e-6, 1, 1e4)
        ],
        "w ≥ 0": [
            cvxreg.LeastSquares(positive=True),
            cvxreg.Ridge(positive=True),
            cvxreg.Lasso(largest / 100, positive=True),
        ],
    }


def further(solvers):
    """A row for each of those, over every data set of the cases."""
    rows = {}
    for part in json.loads((SHARED / "cases" / "hard.json").read_text())["datasets"].values():
        X, y = np.array(part["X"]), np.array(part["y"])
        for name, estimators in further_models(X, y).items():
            row = rows.setdefault(name, Counter(dict.fromkeys(["cases", *solvers, "false claims"], 0)))
            for estimator in estimators:
                exact = Exact(estimator, X, y)
                optimum, row["cases"] = exact.optimum(), row["cases"] + 1
                for solver in solvers:
                    solve = fitting.solve(estimator.specification()[0].bind(dataset(X, y)), Settings(solver))
                    row[solver] += solve.ok
                    row["false claims"] += bool(solve.answer and faults(exact, optimum, solve.answer, X))
    return [{"certified": name, **row} for name, row in rows.items()]


def main(solvers):
    rows = []
    for solver in solvers:
        started, found = time.perf_counter(), list(outcomes(solver))
        for case, solve, right in found:
            if not (solve.ok and right):
                print(
                    solver,
                    case["data"],
                    *case["params"].values(),
                    f"right={right}",
                    solve.verdict,
                    file=sys.stderr,
                )
        rows.append(
            {
                "solver": solver,
                "certified and right": sum(solve.ok and right for _, solve, right in found),
                "false certificates": sum(solve.ok and not right for _, solve, right in found),
                "at the first attempt": sum(solve.ok and solve.attempts == 1 for _, solve, _ in found),
            }
        )
        print(f"{solver}: {time.perf_counter() - started:.0f} s", file=sys.stderr)
    table(rows)
    table(further(solvers))


if __name__ == "__main__":
    main(sys.argv[1:] or SOLVERS)
