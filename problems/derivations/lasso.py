"""The lasso in scikit-learn's scaling, and its dual.

λ‖w‖₁ − uᵀXw has a minimum in w only if ‖Xᵀu‖∞ ≤ λ. Stationarity in r gives r = nu.
"""

import cvxpy as cp


def primal(X, y, lam):
    n, p = X.shape
    w, b, r = cp.Variable(p, name="w"), cp.Variable(name="b"), cp.Variable(n, name="r")
    return cp.Minimize(cp.sum_squares(r) / (2 * n) + lam * cp.norm1(w)), {"u": y - X @ w - b == r}


def dual(X, y, lam):
    n = len(y)
    u = cp.Variable(n, name="u")
    return cp.Maximize(y @ u - n / 2 * cp.sum_squares(u)), [cp.norm_inf(X.T @ u) <= lam, cp.sum(u) == 0]


relations = {"r": lambda u: len(u) * u}
