"""The elastic net's dual with the square missing from its penalty term."""

import cvxpy as cp


def primal(X, y, lam1, lam2):
    n, p = X.shape
    w, b, r = cp.Variable(p, name="w"), cp.Variable(name="b"), cp.Variable(n, name="r")
    penalty = lam1 * cp.norm1(w) + lam2 / 2 * cp.sum_squares(w)
    return cp.Minimize(cp.sum_squares(r) / 2 + penalty), {"u": y - X @ w - b == r}


def dual(X, y, lam1, lam2):
    u = cp.Variable(len(y), name="u")
    excess = cp.pos(cp.abs(X.T @ u) - lam1)
    objective = y @ u - cp.sum_squares(u) / 2 - cp.sum(excess) / (2 * lam2)
    return cp.Maximize(objective), {"b": cp.sum(u) == 0}
