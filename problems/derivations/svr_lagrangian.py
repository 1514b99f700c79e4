"""From the Lagrangian of ε-support vector regression to its dual, line by line."""

import numpy as np

shapes = {
    "w": "p",
    "b": (),
    **dict.fromkeys(["xi", "xi_star", "alpha", "alpha_star", "beta", "beta_star"], "n"),
}

# Stationarity in w, b, ξ and ξ*, each as the two sides of an equation.
assumptions = [
    lambda X, w, alpha, alpha_star: (w, X.T @ (alpha - alpha_star)),
    lambda alpha, alpha_star: (np.sum(alpha - alpha_star), 0),
    lambda C, alpha, beta: (alpha + beta, C),
    lambda C, alpha_star, beta_star: (alpha_star + beta_star, C),
]


def lagrangian(X, y, C, epsilon, w, b, xi, xi_star, alpha, alpha_star, beta, beta_star):
    return (
        w @ w / 2
        + C * np.sum(xi + xi_star)
        + alpha @ (y - X @ w - b - epsilon - xi)
        + alpha_star @ (X @ w + b - y - epsilon - xi_star)
        - beta @ xi
        - beta_star @ xi_star
    )


def collected(X, y, C, epsilon, w, b, xi, xi_star, alpha, alpha_star, beta, beta_star):
    return (
        w @ w / 2
        + (y - X @ w) @ (alpha - alpha_star)
        - b * np.sum(alpha - alpha_star)
        + xi @ (C - alpha - beta)
        + xi_star @ (C - alpha_star - beta_star)
        - epsilon * np.sum(alpha + alpha_star)
    )


def without_b_and_slacks(X, y, epsilon, w, alpha, alpha_star):
    return w @ w / 2 + (y - X @ w) @ (alpha - alpha_star) - epsilon * np.sum(alpha + alpha_star)


def with_w_substituted(y, epsilon, w, alpha, alpha_star):
    return w @ w / 2 - w @ w + y @ (alpha - alpha_star) - epsilon * np.sum(alpha + alpha_star)


def dual_objective(K, y, epsilon, alpha, alpha_star):
    a = alpha - alpha_star
    return -a @ K @ a / 2 + y @ a - epsilon * np.sum(alpha + alpha_star)


chain = [lagrangian, collected, without_b_and_slacks, with_w_substituted, dual_objective]
