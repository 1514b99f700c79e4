"""Every solver on the awkward cases of ../shared/cases/hard.json, judged in 60-digit arithmetic."""

import json
import sys
import time

import mpmath
import numpy as np
from common import SHARED, table

from cvxreg import fitting, models
from cvxreg.data.dataset import dataset
from cvxreg.solvers.attempts import Settings

TARGETS = {"auto": 171, "native": None, "CLARABEL": 165, "SCS": 155, "OSQP": 145, "ECOS": 145}


def objective(model, X, y, predictor):
    """The primal objective of a predictor, by code that shares nothing with the certificate."""
    with mpmath.workdps(60):
        X, y = [[mpmath.mpf(v) for v in row] for row in X], [mpmath.mpf(v) for v in y]
        if predictor.coef is not None:
            w = predictor.coef.tolist()
            f, norm = [mpmath.fdot(row, w) for row in X], mpmath.fdot(w, w)
        else:

            def k(u, v):
                if model.kernel == "poly":
                    return (model.gamma * mpmath.fdot(u, v) + model.coef0) ** model.degree
                return mpmath.exp(-model.gamma * sum((p - q) ** 2 for p, q in zip(u, v, strict=True)))

            terms = list(zip(predictor.dual_coef.tolist(), predictor.support.tolist(), strict=True))
            f = [sum(a * k(X[j], row) for a, j in terms) for row in X]
            norm = sum(a * f[j] for a, j in terms)
        r = [target - value - predictor.intercept for target, value in zip(y, f, strict=True)]
        if model.name == "svr":
            return norm / 2 + model.C * sum(max(abs(v) - model.epsilon, 0) for v in r)
        return (mpmath.fdot(r, r) + getattr(model, "alpha", 0) * norm) / 2


def outcomes(solver, every=1):
    """For each case: the case, the solve, and whether the answer is right."""
    suite = json.loads((SHARED / "cases" / "hard.json").read_text())
    for case in suite["cases"][::every]:
        X, y = (suite["datasets"][case["data"]][part] for part in "Xy")
        parameters = dict(case["params"])
        form = parameters.pop("form")
        model = getattr(models, case["model"])(**parameters)
        settings = Settings(solver, "auto" if solver in ("auto", "native") else form)
        solve = fitting.solve(model.bind(dataset(np.array(X), y)), settings)
        value = objective(model, X, y, solve.answer.predictor) if solve.answer else mpmath.inf
        yield case, solve, abs(value - case["optimum"]) <= 1e-6 * case["scale"]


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
                "target": TARGETS.get(solver) or "",
                "false certificates": sum(solve.ok and not right for _, solve, right in found),
                "at the first attempt": sum(solve.ok and solve.attempts == 1 for _, solve, _ in found),
            }
        )
        print(f"{solver}: {time.perf_counter() - started:.0f} s", file=sys.stderr)
    table(rows)


if __name__ == "__main__":
    main(sys.argv[1:] or TARGETS)
