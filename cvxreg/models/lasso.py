"""The lasso: minimise Σs·r² / 2n + λ‖w‖₁, with n = Σs. λ is scikit-learn's `alpha`."""

from dataclasses import dataclass
from typing import Any

from cvxreg.data.dataset import Dataset
from cvxreg.models.base import Derivation, Model, multiplier, parameter, require, residual, weights
from cvxreg.models.least_squares import FORMULAS, conjugate_squares, squares
from cvxreg.proof.losses import Square
from cvxreg.proof.penalties import Penalty
from cvxreg.proof.problem import Problem, Stated
from cvxreg.proof.spaces import Space

SUBGRADIENT = "Xᵀu ∈ λ∂‖w‖₁"


def count(y: Any, s: Any) -> Any:
    """n, in which a weight counts as that many rows."""
    return len(y) if s is None else s.sum()


def within(v: Any, lam: float, positive: bool = False) -> dict[str, Any]:
    """‖v‖∞ ≤ λ. The multipliers are the positive and negative parts of w."""
    return {"w_plus": v <= lam} if positive else {"w_plus": v <= lam, "w_minus": -v <= lam}


def primal(
    X: Any, y: Any, lam: float, *, s: Any = None, intercept: bool = True, positive: bool = False
) -> Stated:
    import cvxpy as cp

    w, r, constraints = residual(X, y, intercept, positive)
    return cp.Minimize(squares(r, s) / (2 * count(y, s)) + lam * cp.norm1(w)), constraints


def dual(
    X: Any, y: Any, lam: float, *, s: Any = None, intercept: bool = True, positive: bool = False
) -> Stated:
    import cvxpy as cp

    u, balance = multiplier(y, intercept)
    return cp.Maximize(y @ u - count(y, s) * conjugate_squares(u, s) / 2), within(
        X.T @ u, lam, positive
    ) | balance


@dataclass(frozen=True)
class Lasso(Model):
    name = "lasso"
    title = "Lasso"
    path = "alpha"
    derivation = Derivation(primal, dual, {"r": lambda y, u: len(y) * u})

    alpha: float = parameter(1.0, "The size of the penalty.")
    fit_intercept: bool = parameter(True, "Fit an intercept b.", bool)
    positive: bool = parameter(False, "Keep every coefficient at or above zero.", bool)

    def __post_init__(self) -> None:
        super().__post_init__()
        require("alpha", self.alpha, 0)

    def problem(self, space: Space) -> Problem:
        n = space.data.total_weight
        return Problem(
            self, space, Square(), Penalty(n * float(self.alpha), 0.0, bool(self.positive)), unit=1 / n
        )

    def formulas(self) -> dict[str, str]:
        return FORMULAS | {"stationarity: r": "u = s·r / n", "stationarity: w": SUBGRADIENT}

    def arguments(self, data: Dataset) -> dict[str, Any]:
        return weights(data) | {"lam": self.alpha}
