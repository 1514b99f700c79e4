"""Least squares: minimise ½Σs·r², for sample weights s."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from cvxreg.data.dataset import Dataset
from cvxreg.models.base import Derivation, Model, multiplier, parameter, residual, weights
from cvxreg.proof.losses import Square
from cvxreg.proof.penalties import Penalty
from cvxreg.proof.problem import Problem, Stated
from cvxreg.proof.spaces import Space

FORMULAS = {
    "primal feasibility: r": "r = y − Xw − b",
    "primal feasibility: w": "w ≥ 0",
    "stationarity: r": "u = s·r",
    "stationarity: b": "Σu = 0",
}


def squares(r: Any, s: Any) -> Any:
    """Σs·r²."""
    import cvxpy as cp

    return cp.sum_squares(r if s is None else cp.multiply(np.sqrt(s), r))


def conjugate_squares(u: Any, s: Any) -> Any:
    """Σu²/s."""
    return squares(u, None if s is None else 1 / s)


def primal(X: Any, y: Any, *, s: Any = None, intercept: bool = True, positive: bool = False) -> Stated:
    import cvxpy as cp

    _, r, constraints = residual(X, y, intercept, positive)
    return cp.Minimize(squares(r, s) / 2), constraints


def dual(X: Any, y: Any, *, s: Any = None, intercept: bool = True, positive: bool = False) -> Stated:
    import cvxpy as cp

    u, balance = multiplier(y, intercept)
    orthogonal = X.T @ u <= 0 if positive else X.T @ u == 0
    return cp.Maximize(y @ u - conjugate_squares(u, s) / 2), {"w": orthogonal, **balance}


@dataclass(frozen=True)
class LeastSquares(Model):
    name = "least-squares"
    title = "Least squares"
    derivation = Derivation(primal, dual, {"r": lambda u: u})

    fit_intercept: bool = parameter(True, "Fit an intercept b.", bool)
    positive: bool = parameter(False, "Keep every coefficient at or above zero.", bool)

    def problem(self, space: Space) -> Problem:
        return Problem(self, space, Square(), Penalty(positive=bool(self.positive)))

    def formulas(self) -> dict[str, str]:
        return FORMULAS | {"stationarity: w": "Xᵀu ≤ 0, and = 0 where w > 0" if self.positive else "Xᵀu = 0"}

    def arguments(self, data: Dataset) -> dict[str, Any]:
        return weights(data)
