"""The SVR dual with the sign of yᵀ(α − α*) flipped. The optimal value is right; the claim for w is not."""

import cvxpy as cp

primal = "svr"


def dual(X, y, C, epsilon):
    alpha, alpha_star = cp.Variable(len(y), name="alpha"), cp.Variable(len(y), name="alpha_star")
    a = alpha - alpha_star
    objective = -cp.sum_squares(X.T @ a) / 2 - epsilon * cp.sum(alpha + alpha_star) - y @ a
    return cp.Maximize(objective), [cp.sum(a) == 0, alpha >= 0, alpha <= C, alpha_star >= 0, alpha_star <= C]


relations = {"w": lambda X, alpha, alpha_star: X.T @ (alpha - alpha_star)}
