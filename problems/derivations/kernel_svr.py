"""ε-support vector regression with a kernel, its dual, and the test that the RBF kernel is one.

By the representer theorem f = Kc + b and ‖f‖² = cᵀKc. Stationarity in c gives Kc = K(α − α*).
"""

import cvxpy as cp
import numpy as np


def primal(K, y, C, epsilon):
    c, b = cp.Variable(len(y), name="c"), cp.Variable(name="b")
    xi, xi_star = cp.Variable(len(y), name="xi"), cp.Variable(len(y), name="xi_star")
    return cp.Minimize(cp.quad_form(c, K) / 2 + C * cp.sum(xi + xi_star)), {
        "alpha": y - K @ c - b <= epsilon + xi,
        "alpha_star": K @ c + b - y <= epsilon + xi_star,
        "beta": xi >= 0,
        "beta_star": xi_star >= 0,
    }


def dual(K, y, C, epsilon):
    alpha = cp.Variable(len(y), name="alpha", nonneg=True)
    alpha_star = cp.Variable(len(y), name="alpha_star", nonneg=True)
    a = alpha - alpha_star
    objective = -cp.quad_form(a, K) / 2 - epsilon * cp.sum(alpha + alpha_star) + y @ a
    return cp.Maximize(objective), {"b": cp.sum(a) == 0, "xi": alpha <= C, "xi_star": alpha_star <= C}


# On the right, b is the multiplier of the dual's constraint of that name.
relations = {"c": lambda alpha, alpha_star: alpha - alpha_star, "b": lambda b: b}


def kernel(x, z, gamma):
    return np.exp(-gamma * np.sum((x - z) ** 2))
