"""Support vector regression with squared slacks, and its dual.

Stationarity gives Cξ = α, so the slacks need no sign and the multipliers no upper bound.
"""

import cvxpy as cp


def primal(X, y, C, epsilon):
    n, p = X.shape
    w, b = cp.Variable(p, name="w"), cp.Variable(name="b")
    xi, xi_star = cp.Variable(n, name="xi"), cp.Variable(n, name="xi_star")
    loss = cp.sum_squares(xi) + cp.sum_squares(xi_star)
    return cp.Minimize(cp.sum_squares(w) / 2 + C / 2 * loss), {
        "alpha": y - X @ w - b <= epsilon + xi,
        "alpha_star": X @ w + b - y <= epsilon + xi_star,
    }


def dual(X, y, C, epsilon):
    alpha, alpha_star = cp.Variable(len(y), name="alpha"), cp.Variable(len(y), name="alpha_star")
    a = alpha - alpha_star
    conjugate = (cp.sum_squares(alpha) + cp.sum_squares(alpha_star)) / (2 * C)
    objective = y @ a - cp.sum_squares(X.T @ a) / 2 - epsilon * cp.sum(alpha + alpha_star) - conjugate
    return cp.Maximize(objective), [cp.sum(a) == 0, alpha >= 0, alpha_star >= 0]


relations = {"w": lambda X, alpha, alpha_star: X.T @ (alpha - alpha_star), "xi": lambda alpha, C: alpha / C}
