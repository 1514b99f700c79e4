"""The interval for SVR's intercept, with −ε on both sides of the tube."""

import numpy as np

primal = "svr"


def intercept(X, y, C, epsilon, w, alpha, alpha_star):
    edge = y - X @ w - epsilon
    return np.max(edge[(alpha < C) | (alpha_star > 0)]), np.min(edge[(alpha > 0) | (alpha_star < C)])


relations = {"b": intercept}
