"""ν-SVR whose loss is a mean, with the budget Cnν of the other scaling in place of Cν. ν = 1 hides it."""

import cvxpy as cp

parameters = {"nu": (0, 1)}


def primal(X, y, C, nu):
    n, p = X.shape
    w, b, epsilon = cp.Variable(p, name="w"), cp.Variable(name="b"), cp.Variable(name="epsilon")
    xi, xi_star = cp.Variable(n, name="xi"), cp.Variable(n, name="xi_star")
    return cp.Minimize(cp.sum_squares(w) / 2 + C * (nu * epsilon + cp.sum(xi + xi_star) / n)), {
        "alpha": y - X @ w - b <= epsilon + xi,
        "alpha_star": X @ w + b - y <= epsilon + xi_star,
        "beta": xi >= 0,
        "beta_star": xi_star >= 0,
        "eta": epsilon >= 0,
    }


def dual(X, y, C, nu):
    n = len(y)
    alpha, alpha_star = cp.Variable(n, name="alpha"), cp.Variable(n, name="alpha_star")
    a = alpha - alpha_star
    box = [alpha >= 0, alpha <= C / n, alpha_star >= 0, alpha_star <= C / n]
    spent = cp.sum(alpha + alpha_star)
    return cp.Maximize(y @ a - cp.sum_squares(X.T @ a) / 2), [cp.sum(a) == 0, spent <= C * n * nu, *box]
