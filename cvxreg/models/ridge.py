"""Ridge regression: minimise ½Σs·r² + ½λ‖w‖². λ is scikit-learn's `alpha`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from cvxreg.data.dataset import Dataset
from cvxreg.models.base import Derivation, Model, multiplier, parameter, require, residual, weights
from cvxreg.models.least_squares import FORMULAS, LeastSquares, conjugate_squares, squares
from cvxreg.proof.losses import Square
from cvxreg.proof.penalties import Penalty
from cvxreg.proof.problem import Problem, Stated
from cvxreg.proof.spaces import Space


def primal(
    X: Any, y: Any, lam: float, *, s: Any = None, intercept: bool = True, positive: bool = False
) -> Stated:
    import cvxpy as cp

    w, r, constraints = residual(X, y, intercept, positive)
    return cp.Minimize(squares(r, s) / 2 + lam * cp.sum_squares(w) / 2), constraints


def dual(
    X: Any, y: Any, lam: float, *, s: Any = None, intercept: bool = True, positive: bool = False
) -> Stated:
    import cvxpy as cp

    u, balance = multiplier(y, intercept)
    v = cp.pos(X.T @ u) if positive else X.T @ u
    return cp.Maximize(y @ u - conjugate_squares(u, s) / 2 - cp.sum_squares(v) / (2 * lam)), balance


@dataclass(frozen=True)
class Ridge(Model):
    name = "ridge"
    title = "Ridge regression"
    path = "alpha"
    derivation = Derivation(primal, dual, {"r": lambda u: u, "w": lambda X, u, lam: X.T @ u / lam})

    fit_intercept: bool = parameter(True, "Fit an intercept b.", bool)
    alpha: float = parameter(1.0, "The size of the penalty.")
    positive: bool = parameter(False, "Keep every coefficient at or above zero.", bool)

    def __post_init__(self) -> None:
        super().__post_init__()
        require("alpha", self.alpha, 0)

    def problem(self, space: Space) -> Problem:
        return Problem(self, space, Square(), Penalty(l2=float(self.alpha), positive=bool(self.positive)))

    def formulas(self) -> dict[str, str]:
        if not self.alpha:
            return LeastSquares(self.fit_intercept, self.positive).formulas()
        return FORMULAS | {"stationarity: w": "λw = max(Xᵀu, 0)" if self.positive else "λw = Xᵀu"}

    def statements(self) -> dict[str, Callable[..., Stated]]:
        return (
            super().statements()
            if self.alpha
            else LeastSquares(self.fit_intercept, self.positive).statements()
        )

    def arguments(self, data: Dataset) -> dict[str, Any]:
        return weights(data) | ({"lam": self.alpha} if self.alpha else {})
