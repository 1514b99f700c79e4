"""Gradient descent that updates θ in place, one entry after another."""

import numpy as np

shapes = {"theta": "p"}


def function(X, y, theta):
    return np.mean((X @ theta - y) ** 2) / 2


def update(X, y, theta, rate):
    for j in range(len(theta)):
        theta[j] -= rate * np.mean((X @ theta - y) * X[:, j])
    return theta
