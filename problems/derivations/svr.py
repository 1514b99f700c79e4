"""ε-support vector regression: the dual, the formulas for w and b, and the same problem without slacks.

Stationarity gives w = Xᵀ(α − α*), Σ(α − α*) = 0, α + β = C and α* + β* = C.
"""

import cvxpy as cp
import numpy as np


def primal(X, y, C, epsilon):
    n, p = X.shape
    w, b = cp.Variable(p, name="w"), cp.Variable(name="b")
    xi, xi_star = cp.Variable(n, name="xi"), cp.Variable(n, name="xi_star")
    return cp.Minimize(cp.sum_squares(w) / 2 + C * cp.sum(xi + xi_star)), {
        "alpha": y - X @ w - b <= epsilon + xi,
        "alpha_star": X @ w + b - y <= epsilon + xi_star,
        "beta": xi >= 0,
        "beta_star": xi_star >= 0,
    }


def dual(X, y, C, epsilon):
    alpha, alpha_star = cp.Variable(len(y), name="alpha"), cp.Variable(len(y), name="alpha_star")
    a = alpha - alpha_star
    objective = -cp.sum_squares(X.T @ a) / 2 - epsilon * cp.sum(alpha + alpha_star) + y @ a
    return cp.Maximize(objective), [cp.sum(a) == 0, alpha >= 0, alpha <= C, alpha_star >= 0, alpha_star <= C]


def intercept(X, y, C, epsilon, w, alpha, alpha_star):
    """The interval of optimal b, from complementary slackness. It is a point if any multiplier is free."""
    above, below = y - X @ w - epsilon, y - X @ w + epsilon
    lower = np.concatenate([above[alpha < C], below[alpha_star > 0]])
    upper = np.concatenate([above[alpha > 0], below[alpha_star < C]])
    return lower.max(), upper.min()


relations = {"w": lambda X, alpha, alpha_star: X.T @ (alpha - alpha_star), "b": intercept}


def equivalent(X, y, C_prime, epsilon):
    """The hinge in place of the slacks, and the weight moved from the loss to the penalty."""
    w, b = cp.Variable(X.shape[1], name="w"), cp.Variable(name="b")
    return cp.Minimize(C_prime / 2 * cp.sum_squares(w) + cp.sum(cp.pos(cp.abs(y - X @ w - b) - epsilon)))


conversions = {"C_prime": lambda C: 1 / C}
