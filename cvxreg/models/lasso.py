"""The lasso: minimise Σs·r² / 2n + λ‖w‖₁, with n = Σs. λ is scikit-learn's `alpha`."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from cvxreg.data.dataset import Dataset
from cvxreg.models.base import (
    Derivation,
    Ladder,
    Model,
    multiplier,
    parameter,
    path_ladder,
    require,
    residual,
    weights,
)
from cvxreg.models.least_squares import FORMULAS, conjugate_squares, squares
from cvxreg.proof.losses import Square
from cvxreg.proof.penalties import Penalty
from cvxreg.proof.problem import Problem, Stated
from cvxreg.proof.spaces import Space

SUBGRADIENT = "Xᵀu ∈ λ∂‖w‖₁"
LIGHT = 0.01  # the default penalty drops a feature whose correlation with the residuals is about this


def count(y: Any, s: Any) -> Any:
    """n, in which a weight counts as that many rows."""
    return len(y) if s is None else s.sum()


def within(v: Any, lam: float, positive: bool = False) -> dict[str, Any]:
    """‖v‖∞ ≤ λ. The multipliers are the positive and negative parts of w."""
    return {"w_plus": v <= lam} if positive else {"w_plus": v <= lam, "w_minus": -v <= lam}


def too_penalised(alpha: float, flat: bool) -> str:
    return f"alpha = {alpha:.4g} holds the coefficients at or near zero" if flat and alpha else ""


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
    objective = cp.Maximize(y @ u - count(y, s) * conjugate_squares(u, s) / 2)
    return objective, within(X.T @ u, lam, positive) | balance


@dataclass(frozen=True)
class Lasso(Model):
    name = "lasso"
    title = "Lasso"
    path = "alpha"
    with_units = ("alpha",)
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

    def defaults(self, data: Dataset, given: Collection[str]) -> dict[str, Any]:
        return {"alpha": LIGHT * data.y_scale * data.x_scale}

    def ladders(self, data: Dataset) -> dict[str, Ladder]:
        return {"alpha": path_ladder(self.alpha)}

    def out_of_scale(self, data: Dataset, flat: bool) -> str:
        return too_penalised(self.alpha, flat)

    def formulas(self) -> dict[str, str]:
        return FORMULAS | {"stationarity: r": "u = s·r / n", "stationarity: w": SUBGRADIENT}

    def arguments(self, data: Dataset) -> dict[str, Any]:
        return weights(data) | {"lam": self.alpha}
