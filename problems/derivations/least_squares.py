"""Least squares with an intercept, and its dual.

With L = ½‖r‖² + uᵀ(y − Xw − b − r), stationarity gives r = u, Xᵀu = 0 and Σu = 0.
"""

import cvxpy as cp


def primal(X, y):
    n, p = X.shape
    w, b, r = cp.Variable(p, name="w"), cp.Variable(name="b"), cp.Variable(n, name="r")
    return cp.Minimize(cp.sum_squares(r) / 2), {"u": y - X @ w - b == r}


def dual(X, y):
    u = cp.Variable(len(y), name="u")
    return cp.Maximize(y @ u - cp.sum_squares(u) / 2), {"w": X.T @ u == 0, "b": cp.sum(u) == 0}


# On the right, w and b are the multipliers of the dual's constraints of those names.
relations = {"r": lambda u: u, "w": lambda w: w, "b": lambda b: b}
