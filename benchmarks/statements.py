"""A certified solve against the bare textbook statement, under the same solver and tolerances."""

import warnings
from functools import partial

import cvxpy as cp
from common import problem, table, timed
from sklearn.metrics.pairwise import rbf_kernel

import cvxreg
from cvxreg.solvers.backends import backend


def textbook(kind, X, y):
    n, p = X.shape
    w, b = cp.Variable(p), cp.Variable()
    if kind == "ridge":
        return cp.Problem(cp.Minimize(cp.sum_squares(y - X @ w - b) / 2 + cp.sum_squares(w) / 2))
    if kind == "linear SVR":
        xi, xi_star, r = cp.Variable(n), cp.Variable(n), y - X @ w - b
        loss = cp.sum_squares(w) / 2 + cp.sum(xi + xi_star)
        return cp.Problem(cp.Minimize(loss), [r <= 0.1 + xi, -r <= 0.1 + xi_star, xi >= 0, xi_star >= 0])
    alpha, alpha_star = cp.Variable(n), cp.Variable(n)
    a, K = alpha - alpha_star, rbf_kernel(X, gamma=1 / p)
    gain = -cp.quad_form(a, cp.psd_wrap(K)) / 2 - 0.1 * cp.sum(alpha + alpha_star) + y @ a
    return cp.Problem(
        cp.Maximize(gain), [cp.sum(a) == 0, alpha >= 0, alpha_star >= 0, alpha <= 1, alpha_star <= 1]
    )


CASES = [
    ("ridge", "abalone", None, cvxreg.Ridge(form="primal")),
    ("linear SVR", "airfoil", None, cvxreg.SVR("linear", form="primal")),
    ("RBF SVR", "concrete", 1000, cvxreg.SVR(form="dual")),
    ("RBF SVR", "abalone", 1200, cvxreg.SVR(form="dual")),
]


def ratio(kind, model, solver, X, y):
    options = backend(solver).options(1e-9)
    with warnings.catch_warnings(action="ignore"):
        plain, _ = timed(lambda: textbook(kind, X, y).solve(solver, **options), 5, 3)
    ours, fitted = timed(partial(model.set_params(solver=solver).fit, X, y), 5, 3)
    assert fitted.certificate_.ok
    return ours / plain


def main():
    rows = []
    for kind, name, n, model in CASES:
        X, y = (part[:n] for part in problem(name))
        ratios = {solver: ratio(kind, model, solver, X, y) for solver in ("OSQP", "ECOS", "SCS", "CLARABEL")}
        rows.append({"our time ÷ the statement's": f"{kind}, {name}, {len(y):,} rows", **ratios})
    table(rows)


if __name__ == "__main__":
    main()
