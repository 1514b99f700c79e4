"""Huber regression: minimise Σs·h(r) + ½λ‖w‖², with h(r) = ½r² for |r| ≤ δ and δ(|r| − ½δ) beyond."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

from cvxreg.data.dataset import Dataset, typical_spread
from cvxreg.models.base import Derivation, Ladder, Model, multiplier, parameter, require, residual, weights
from cvxreg.models.least_squares import FORMULAS, conjugate_squares
from cvxreg.proof import losses
from cvxreg.proof.curvature import can_factor, least_squares
from cvxreg.proof.moments import Moments
from cvxreg.proof.penalties import Penalty
from cvxreg.proof.problem import Problem, Stated
from cvxreg.proof.spaces import Space
from cvxreg.scores import MAE, Criterion

_EFFICIENT = 1.345  # standard deviations of normal noise: Huber's δ for 95% of least squares' efficiency
_EXACT = 1e-9  # of the target's spread; residuals under this are rounding, and say nothing of the noise


def primal(X: Any, y: Any, delta: float, lam: float, *, s: Any = None, intercept: bool = True) -> Stated:
    import cvxpy as cp

    w, r, constraints = residual(X, y, intercept)
    twice = cp.huber(r, delta)  # CVXPY's is 2h
    return cp.Minimize(
        (cp.sum(twice) if s is None else s @ twice) / 2 + lam * cp.sum_squares(w) / 2
    ), constraints


def _box(u: Any, delta: float, s: Any) -> dict[str, Any]:
    limit = delta if s is None else delta * s
    return {"above": u <= limit, "below": -u <= limit}


def dual(X: Any, y: Any, delta: float, lam: float, *, s: Any = None, intercept: bool = True) -> Stated:
    import cvxpy as cp

    u, balance = multiplier(y, intercept)
    gain = y @ u - conjugate_squares(u, s) / 2 - cp.sum_squares(X.T @ u) / (2 * lam)
    return cp.Maximize(gain), _box(u, delta, s) | balance


def unpenalised_dual(
    X: Any, y: Any, delta: float, lam: float, *, s: Any = None, intercept: bool = True
) -> Stated:
    import cvxpy as cp

    u, balance = multiplier(y, intercept)
    return cp.Maximize(y @ u - conjugate_squares(u, s) / 2), {"w": X.T @ u == 0} | _box(u, delta, s) | balance


@dataclass(frozen=True)
class Huber(Model):
    name = "huber"
    with_units = ("delta",)
    defaults_standardize = False  # with no penalty, it would change nothing
    title = "Huber regression"
    derivation = Derivation(primal, dual, {"w": lambda X, u, lam: X.T @ u / lam})

    delta: float = parameter(1.0, "The residual δ, in the target's units, beyond which the loss is linear.")
    alpha: float = parameter(0.0, "The size of the penalty.")
    fit_intercept: bool = parameter(True, "Fit an intercept b.", bool)

    def __post_init__(self) -> None:
        super().__post_init__()
        require("delta", self.delta, 0, open=True)
        require("alpha", self.alpha, 0)

    def problem(self, space: Space) -> Problem:
        return Problem(self, space, losses.HuberLoss.of(self.delta), Penalty(l2=float(self.alpha)))

    def defaults(self, data: Dataset, given: Collection[str]) -> dict[str, Any]:
        """δ is a size of residual, which is far under the target's spread where the features explain it."""
        noise, moments = data.y_scale, Moments(data, self.intercept)
        if data.shape[0] > 2 * data.shape[1] and can_factor(moments):
            left = typical_spread(data.y - data.X @ least_squares(moments, 0.0))
            if _EXACT * noise < left < noise:
                noise = left
        return {"delta": _EFFICIENT * noise}

    def ladders(self, data: Dataset) -> dict[str, Ladder]:
        penalty = Ladder(data.total_weight * data.x_scale**2 / 100, 4.0, -8, 8, reach=3)
        return {"alpha": penalty, "delta": Ladder(self.delta, 2.0, -6, 4)}

    @property
    def criterion(self) -> Criterion:
        return MAE  # the RMSE would be decided by the rows that this loss is meant to discount

    def formulas(self) -> dict[str, str]:
        return FORMULAS | {
            "dual feasibility: u": "|u| ≤ sδ",
            "stationarity: r": "u = s·h′(r)",
            "stationarity: w": "λw = Xᵀu",
        }

    def statements(self) -> dict[str, Callable[..., Stated]]:
        return self._switched(primal, dual if self.alpha else unpenalised_dual)

    def arguments(self, data: Dataset) -> dict[str, Any]:
        return weights(data) | {"delta": self.delta, "lam": self.alpha}
