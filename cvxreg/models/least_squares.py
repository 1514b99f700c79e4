"""Least squares. `s` holds sample weights."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from cvxreg.data.dataset import Dataset
from cvxreg.errors import InputError
from cvxreg.models.base import Derivation, Model, Stated, parameter
from cvxreg.models.moments import Moments
from cvxreg.models.squares import Squares


def primal(X: Any, y: Any, *, s: Any = None, intercept: bool = True) -> Stated:
    import cvxpy as cp

    n, p = X.shape
    w, r = cp.Variable(p, name="w"), cp.Variable(n, name="r")
    fitted = X @ w + cp.Variable(name="b") if intercept else X @ w
    loss = cp.sum_squares(r if s is None else cp.multiply(np.sqrt(s), r))
    return cp.Minimize(loss / 2), {"u": y - fitted == r}


def dual(X: Any, y: Any, *, s: Any = None, intercept: bool = True) -> Stated:
    import cvxpy as cp

    u = cp.Variable(len(y), name="u")
    conjugate = cp.sum_squares(u if s is None else u / np.sqrt(s))
    balance = {"b": cp.sum(u) == 0} if intercept else {}
    return cp.Maximize(y @ u - conjugate / 2), {"w": X.T @ u == 0, **balance}


@dataclass(frozen=True)
class LeastSquares(Model):
    name = "least-squares"
    title = "Least squares"
    derivation = Derivation(primal, dual, {"r": lambda u: u})

    fit_intercept: bool = parameter(True, "Fit an intercept b.", bool)

    def __post_init__(self) -> None:
        if not isinstance(self.fit_intercept, bool | np.bool_):
            raise InputError(f"fit_intercept must be True or False, not {self.fit_intercept!r}.")

    def bind(self, data: Dataset) -> Squares:
        return Squares(Moments(data, bool(self.fit_intercept)), 0.0, self.derivation)

    def statements(self) -> dict[str, Any]:
        return {
            form: partial(write, intercept=self.fit_intercept) for form, write in super().statements().items()
        }
