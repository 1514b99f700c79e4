"""Ridge regression. λ is scikit-learn's `alpha`, and the intercept is not penalised.

`s` holds sample weights. `squared_norm` lets a rescaled problem restate the penalty in its own units.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from cvxreg.data.dataset import Dataset
from cvxreg.models.base import Derivation, Stated, parameter, require
from cvxreg.models.least_squares import LeastSquares
from cvxreg.models.moments import Moments
from cvxreg.models.squares import Squares


def primal(
    X: Any, y: Any, lam: float, *, s: Any = None, intercept: bool = True, squared_norm: Any = None
) -> Stated:
    import cvxpy as cp

    n, p = X.shape
    w, r = cp.Variable(p, name="w"), cp.Variable(n, name="r")
    fitted = X @ w + cp.Variable(name="b") if intercept else X @ w
    loss = cp.sum_squares(r if s is None else cp.multiply(np.sqrt(s), r))
    penalty = (squared_norm or cp.sum_squares)(w)
    return cp.Minimize(loss / 2 + lam * penalty / 2), {"u": y - fitted == r}


def dual(
    X: Any, y: Any, lam: float, *, s: Any = None, intercept: bool = True, squared_norm: Any = None
) -> Stated:
    import cvxpy as cp

    u = cp.Variable(len(y), name="u")
    conjugate = cp.sum_squares(u if s is None else u / np.sqrt(s))
    penalty = squared_norm(u) if squared_norm else cp.sum_squares(X.T @ u)
    return cp.Maximize(y @ u - conjugate / 2 - penalty / (2 * lam)), {
        "b": cp.sum(u) == 0
    } if intercept else {}


@dataclass(frozen=True)
class Ridge(LeastSquares):
    name = "ridge"
    title = "Ridge regression"
    path = "alpha"
    derivation = Derivation(primal, dual, {"r": lambda u: u, "w": lambda X, u, lam: X.T @ u / lam})

    alpha: float = parameter(1.0, "The penalty λ.")

    def __post_init__(self) -> None:
        super().__post_init__()
        require("alpha", self.alpha, 0)

    def bind(self, data: Dataset) -> Squares:
        derivation = self.derivation if self.alpha > 0 else LeastSquares.derivation
        return Squares(Moments(data, bool(self.fit_intercept)), self.alpha, derivation)

    def statements(self) -> dict[str, Any]:
        return super().statements() if self.alpha > 0 else LeastSquares(self.fit_intercept).statements()
