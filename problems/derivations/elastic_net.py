"""The elastic net, and its dual.

The minimum in w of λ₁|w| + ½λ₂w² − vw is −max(|v| − λ₁, 0)² / 2λ₂, at the soft threshold of v over λ₂.
"""

import cvxpy as cp
import numpy as np


def primal(X, y, lam1, lam2):
    n, p = X.shape
    w, b, r = cp.Variable(p, name="w"), cp.Variable(name="b"), cp.Variable(n, name="r")
    penalty = lam1 * cp.norm1(w) + lam2 / 2 * cp.sum_squares(w)
    return cp.Minimize(cp.sum_squares(r) / 2 + penalty), {"u": y - X @ w - b == r}


def dual(X, y, lam1, lam2):
    u = cp.Variable(len(y), name="u")
    excess = cp.pos(cp.abs(X.T @ u) - lam1)
    objective = y @ u - cp.sum_squares(u) / 2 - cp.sum_squares(excess) / (2 * lam2)
    return cp.Maximize(objective), {"b": cp.sum(u) == 0}


relations = {
    "r": lambda u: u,
    "w": lambda X, u, lam1, lam2: np.sign(X.T @ u) * np.maximum(np.abs(X.T @ u) - lam1, 0) / lam2,
}
