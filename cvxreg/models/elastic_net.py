"""The elastic net: minimise Σs·r² / 2n + λ‖w‖₁ + ½μ‖w‖², with n = Σs.

As in scikit-learn, λ = alpha·l1_ratio and μ = alpha·(1 − l1_ratio).
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

from cvxreg.data.dataset import Dataset
from cvxreg.models.base import Derivation, multiplier, parameter, require, residual, weights
from cvxreg.models.lasso import LIGHT, Lasso, count, within
from cvxreg.models.least_squares import conjugate_squares, squares
from cvxreg.proof.losses import Square
from cvxreg.proof.penalties import Penalty
from cvxreg.proof.problem import Problem, Stated
from cvxreg.proof.spaces import Space


def primal(
    X: Any, y: Any, lam: float, mu: float, *, s: Any = None, intercept: bool = True, positive: bool = False
) -> Stated:
    import cvxpy as cp

    w, r, constraints = residual(X, y, intercept, positive)
    penalty = lam * cp.norm1(w) + mu * cp.sum_squares(w) / 2
    return cp.Minimize(squares(r, s) / (2 * count(y, s)) + penalty), constraints


def dual(
    X: Any, y: Any, lam: float, mu: float, *, s: Any = None, intercept: bool = True, positive: bool = False
) -> Stated:
    import cvxpy as cp

    u, balance = multiplier(y, intercept)
    v = cp.Variable(X.shape[1], name="v")  # the part of Xᵀu beyond λ
    gain = y @ u - count(y, s) * conjugate_squares(u, s) / 2 - cp.sum_squares(v) / (2 * mu)
    return cp.Maximize(gain), within(X.T @ u - v, lam, positive) | balance


@dataclass(frozen=True)
class ElasticNet(Lasso):
    name = "elastic-net"
    title = "Elastic net"
    derivation = Derivation(primal, dual, Lasso.derivation.relations)

    l1_ratio: float = parameter(0.5, "The share of the penalty that is on ‖w‖₁.")

    def __post_init__(self) -> None:
        super().__post_init__()
        require("l1_ratio", self.l1_ratio, 0, 1)

    @property
    def lam(self) -> float:
        return float(self.alpha) * float(self.l1_ratio)

    @property
    def mu(self) -> float:
        return float(self.alpha) * (1 - float(self.l1_ratio))

    def problem(self, space: Space) -> Problem:
        n = space.data.total_weight
        return Problem(
            self, space, Square(), Penalty(n * self.lam, n * self.mu, bool(self.positive)), unit=1 / n
        )

    def defaults(self, data: Dataset, given: Collection[str]) -> dict[str, Any]:
        """λ has the target's units and μ has not, so `l1_ratio` carries units too."""
        lam, mu = super().defaults(data, given)["alpha"], LIGHT * data.x_scale**2
        if "l1_ratio" in given:  # the largest alpha at which both parts are light
            return {"alpha": 1 / max(self.l1_ratio / lam, (1 - self.l1_ratio) / mu)}
        if "alpha" in given:
            return {}
        return {"alpha": (lam + mu) / 2, "l1_ratio": lam / (lam + mu)}

    def formulas(self) -> dict[str, str]:
        return super().formulas() | {"stationarity: w": "Xᵀu − μw ∈ λ∂‖w‖₁"}

    def statements(self) -> dict[str, Callable[..., Stated]]:
        return (
            super().statements()
            if self.mu
            else Lasso(self.lam, self.fit_intercept, self.positive).statements()
        )

    def arguments(self, data: Dataset) -> dict[str, Any]:
        return weights(data) | {"lam": self.lam} | ({"mu": self.mu} if self.mu else {})
