"""Kernel ridge regression with an intercept, also called LS-SVR, and its dual.

By the representer theorem f = Kc + b and ‖f‖² = cᵀKc. Stationarity gives Kc = Kα, Ce = α and Σα = 0.
"""

import cvxpy as cp
import numpy as np


def primal(K, y, C):
    c, b, e = cp.Variable(len(y), name="c"), cp.Variable(name="b"), cp.Variable(len(y), name="e")
    return cp.Minimize(cp.quad_form(c, K) / 2 + C / 2 * cp.sum_squares(e)), {"alpha": y - K @ c - b == e}


def dual(K, y, C):
    alpha = cp.Variable(len(y), name="alpha")
    objective = y @ alpha - cp.quad_form(alpha, K) / 2 - cp.sum_squares(alpha) / (2 * C)
    return cp.Maximize(objective), {"b": cp.sum(alpha) == 0}


relations = {
    "c": lambda alpha: alpha,  # one optimum among many, where K is singular
    "e": lambda alpha, C: alpha / C,
    "b": lambda K, y, C, alpha: np.mean(y - K @ alpha - alpha / C),
}
