"""What `check_kkt` and `solve` cost, against CVXPY's own solve with Clarabel. Lower is better."""

import sys
import warnings

import cvxpy as cp
import numpy as np
from common import linear, table, timed
from scipy import sparse

import cvxreg


def problems(size, seed):
    """Each makes a new problem, so that no solve finds it compiled already."""
    rng = np.random.default_rng(seed)
    n, p, k = 30 * size, 2 * size + 2, size // 2 + 3
    X, y = linear(n, p, seed)
    F, mean = rng.normal(size=(6 * p, p)), rng.uniform(0, 0.1, 6 * p)
    covariance = F @ F.T / p / 25 + np.eye(6 * p) / 100
    A = sparse.random_array((n // 3, n), density=min(8 / n * 3, 0.5), rng=rng, format="csr")
    limits, costs, signal = A @ rng.uniform(size=n), rng.uniform(size=n), np.cumsum(rng.normal(size=10 * n))
    S = np.cov(rng.normal(size=(k, k)))

    def on(shape, state, **attributes):
        def make():
            objective, *constraints = state(cp.Variable(shape, **attributes))
            return cp.Problem(cp.Minimize(objective), constraints)

        return make

    def groups(w):
        return cp.sum(cp.norm(cp.reshape(w, (2, p // 2), order="F"), axis=0))

    return {
        "non-negative least squares": on(p, lambda w: [cp.sum_squares(X @ w - y)], nonneg=True),
        "lasso": on(p, lambda w: [cp.sum_squares(X @ w - y) + n / 10 * cp.norm1(w)]),
        "median regression": on(p, lambda w: [cp.norm1(X @ w - y)]),
        "Huber regression": on(p, lambda w: [cp.sum(cp.huber(X @ w - y, 0.5))]),
        "SVR primal": lambda: cvxreg.SVR("linear").primal(X, y),
        "SVR dual": lambda: cvxreg.SVR().dual(X[: n // 4], y[: n // 4]),
        "portfolio": on(
            6 * p, lambda x: [cp.quad_form(x, covariance, True) - mean @ x, cp.sum(x) == 1, x >= 0]
        ),
        "sparse LP": on(n, lambda x: [costs @ x, A @ x == limits], nonneg=True),
        "isotonic regression": on(10 * n, lambda x: [cp.sum_squares(x - signal), cp.diff(x) >= 0]),
        "total variation": on(10 * n, lambda x: [cp.sum_squares(x - signal) + 5 * cp.tv(x)]),
        "logistic regression": on(
            p, lambda w: [cp.sum(cp.logistic(cp.multiply(-np.sign(y), X @ w))) + cp.norm1(w)]
        ),
        "maximum entropy": on(n, lambda x: [-cp.sum(cp.entr(x)), A @ x == limits]),
        "norm ball": on(p, lambda w: [cp.norm(X @ w - y), cp.norm(w) <= 0.3]),
        "group lasso": on(p, lambda w: [cp.sum_squares(X @ w - y) + n / 3 * groups(w)]),
        "semidefinite program": on((k, k), lambda Z: [cp.trace(-S @ Z), cp.diag(Z) == 1], PSD=True),
        "log-determinant": on(
            (k // 2, k // 2),
            lambda Z: [cp.trace(Z) + cp.norm1(Z - S[: k // 2, : k // 2]) - cp.log_det(Z)],
            symmetric=True,
        ),
    }


def solved(make):
    (problem := make()).solve("CLARABEL")
    return problem


def case(make):
    seconds, problem = timed(lambda: solved(make), 3, 1)
    checking, certificate = timed(lambda: cvxreg.check_kkt(problem), 3, 1)
    solving, ours = timed(lambda: cvxreg.solve(make()), 3, 1)
    return {
        "Clarabel, ms": round(1e3 * seconds),
        "check_kkt ÷ that": checking / seconds,
        "its answer accepted": "yes" if certificate.ok else "no",
        "solve ÷ that": solving / seconds if ours.ok else "not accepted",
    }


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    size, seed = map(int, sys.argv[1:] or (70, 1))
    table([{"problem": name, **case(make)} for name, make in problems(size, seed).items()])
