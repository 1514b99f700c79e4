"""From the gradient of ‖y − Xθ‖² to the normal equation, line by line, and a step of gradient descent."""

import numpy as np

shapes = {"theta": "p"}


def function(X, y, theta):
    return np.sum((y - X @ theta) ** 2)


def gradient(X, y, theta):
    return 2 * X.T @ X @ theta - 2 * X.T @ y


steps = {
    "expand the square": {
        "chain": [
            function,
            lambda X, y, theta: (y - X @ theta) @ (y - X @ theta),
            lambda X, y, theta: y @ y - y @ X @ theta - theta @ X.T @ y + theta @ X.T @ X @ theta,
            lambda X, y, theta: y @ y - 2 * theta @ X.T @ y + theta @ X.T @ X @ theta,
        ]
    },
    "differentiate": {"derivative": gradient},
    "set the gradient to zero": {
        "assumptions": [gradient],
        "chain": [
            lambda X, theta: X.T @ X @ theta,
            lambda X, y, theta: gradient(X, y, theta) / 2 + X.T @ y,
            lambda X, y: X.T @ y,
        ],
    },
    "descend": {"update": lambda X, y, theta, rate: theta - rate * gradient(X, y, theta)},
}
