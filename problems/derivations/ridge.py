"""Ridge regression, whose intercept is not penalised, and its dual.

With L = ½‖r‖² + ½λ‖w‖² + uᵀ(y − Xw − b − r), stationarity gives r = u, λw = Xᵀu and Σu = 0.
"""

import cvxpy as cp
import numpy as np


def primal(X, y, lam):
    n, p = X.shape
    w, b, r = cp.Variable(p, name="w"), cp.Variable(name="b"), cp.Variable(n, name="r")
    return cp.Minimize(cp.sum_squares(r) / 2 + lam / 2 * cp.sum_squares(w)), {"u": y - X @ w - b == r}


def dual(X, y, lam):
    u = cp.Variable(len(y), name="u")
    objective = y @ u - cp.sum_squares(u) / 2 - cp.sum_squares(X.T @ u) / (2 * lam)
    return cp.Maximize(objective), {"b": cp.sum(u) == 0}


relations = {
    "r": lambda u: u,
    "w": lambda X, u, lam: X.T @ u / lam,
    "b": lambda X, y, w: np.mean(y - X @ w),
}
