"""The RBF kernel written as k(x·z) in place of k(x, z)."""

import numpy as np


def kernel(x, z, gamma):
    return np.exp(-gamma * (x @ z) ** 2)
