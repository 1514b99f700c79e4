"""Huber regression: minimise Σs·h(r) + ½λ‖w‖², with h(r) = ½r² for |r| ≤ δ and δ(|r| − ½δ) beyond."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from cvxreg.data.dataset import Dataset
from cvxreg.models.base import Derivation, Model, multiplier, parameter, require, residual, weights
from cvxreg.models.least_squares import FORMULAS, conjugate_squares
from cvxreg.proof import losses
from cvxreg.proof.penalties import Penalty
from cvxreg.proof.problem import Problem, Stated
from cvxreg.proof.spaces import Space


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
        return Problem(self, space, losses.Huber.of(self.delta), Penalty(l2=float(self.alpha)))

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
