"""SVR's intercept averaged over all the support vectors. Only those below C lie on the tube's edge."""

import numpy as np

primal = "svr"


def intercept(X, y, epsilon, w, alpha, alpha_star):
    a = alpha - alpha_star
    return np.mean((y - X @ w - epsilon * np.sign(a))[a != 0])


relations = {"b": intercept}
