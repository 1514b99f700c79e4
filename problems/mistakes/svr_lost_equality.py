"""The SVR dual without Σ(α − α*) = 0. Symmetric data hides the mistake."""

import cvxpy as cp

primal = "svr"


def dual(X, y, C, epsilon):
    alpha, alpha_star = cp.Variable(len(y), name="alpha"), cp.Variable(len(y), name="alpha_star")
    a = alpha - alpha_star
    objective = -cp.sum_squares(X.T @ a) / 2 - epsilon * cp.sum(alpha + alpha_star) + y @ a
    return cp.Maximize(objective), [alpha >= 0, alpha <= C, alpha_star >= 0, alpha_star <= C]
