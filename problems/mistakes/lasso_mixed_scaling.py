"""A lasso whose loss is a mean, with the dual of one whose loss is a sum."""

import cvxpy as cp


def primal(X, y, lam):
    n, p = X.shape
    w, b, r = cp.Variable(p, name="w"), cp.Variable(name="b"), cp.Variable(n, name="r")
    return cp.Minimize(cp.sum_squares(r) / (2 * n) + lam * cp.norm1(w)), {"u": y - X @ w - b == r}


def dual(X, y, lam):
    u = cp.Variable(len(y), name="u")
    return cp.Maximize(y @ u - cp.sum_squares(u) / 2), [cp.norm_inf(X.T @ u) <= lam, cp.sum(u) == 0]
