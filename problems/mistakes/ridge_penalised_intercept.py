"""The normal equation of ridge regression with λI over θ₀ too."""

import numpy as np

primal = "ridge"


def theta(X, y, lam):
    Z = np.column_stack([np.ones(len(y)), X])
    return np.linalg.solve(Z.T @ Z + lam * np.eye(Z.shape[1]), Z.T @ y)


relations = {"b": lambda X, y, lam: theta(X, y, lam)[0], "w": lambda X, y, lam: theta(X, y, lam)[1:]}
