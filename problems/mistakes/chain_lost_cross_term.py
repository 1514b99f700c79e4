"""‖y − Xθ‖² expanded with one of its two cross terms lost."""

import numpy as np

shapes = {"theta": "p"}

chain = [
    lambda X, y, theta: np.sum((y - X @ theta) ** 2),
    lambda X, y, theta: (y - X @ theta) @ (y - X @ theta),
    lambda X, y, theta: y @ y - theta @ X.T @ y + theta @ X.T @ X @ theta,
    lambda X, y, theta: y @ y + theta @ X.T @ (X @ theta - y),
]
