"""∂J/∂θ₁ for a straight line, printed with θ₀Σx² in place of θ₁Σx²."""

import numpy as np

shapes = {"x": "n", "theta0": (), "theta1": ()}
wrt = "theta1"


def function(x, y, theta0, theta1):
    return np.sum((theta0 + theta1 * x - y) ** 2) / 2


def derivative(x, y, theta0):
    return theta0 * np.sum(x) + theta0 * np.sum(x**2) - x @ y
