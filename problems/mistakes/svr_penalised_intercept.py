"""The dual of an SVR that treats b as one more weight, as LIBLINEAR does: K + 1, and no equality."""

import cvxpy as cp

primal = "svr"


def dual(K, y, C, epsilon):
    a = cp.Variable(len(y), name="a")  # α − α*
    return cp.Maximize(y @ a - cp.quad_form(a, K + 1) / 2 - epsilon * cp.norm1(a)), [cp.abs(a) <= C]
