"""Correct digits on NIST's least-squares sets, in the worst coefficient."""

import re

import numpy as np
from common import SHARED, table
from sklearn.linear_model import LinearRegression

import cvxreg

NIST = ("Norris", "NoInt1", "NoInt2", "Longley", "Wampler1", "Wampler3", "Wampler5", "Filip")


def correct_digits(name, estimator=cvxreg.LeastSquares):
    path = SHARED / "data" / "nist" / f"{name}.dat"
    certified = {
        int(k): float(value) for k, value in re.findall(r"^\s+B(\d+)\s+(\S+)", path.read_text(), re.M)
    }
    rows = np.loadtxt(path, skiprows=60)
    y, X = rows[:, 0], rows[:, 1:]
    if X.shape[1] == 1:
        X = X ** np.arange(1, max(certified) + 1)
    model = estimator(fit_intercept=0 in certified).fit(X, y)
    found = [model.intercept_, *model.coef_]
    return float(-np.log10(max(1e-15, *(abs(found[k] / value - 1) for k, value in certified.items()))))


def main():
    table(
        [
            {
                "set": name,
                "cvxreg": correct_digits(name),
                "LinearRegression": correct_digits(name, LinearRegression),
            }
            for name in NIST
        ]
    )


if __name__ == "__main__":
    main()
