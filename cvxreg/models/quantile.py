"""Quantile regression: minimise Σs·ρ(r) / n + λ‖w‖₁, with ρ(r) = max(τr, (τ − 1)r) and n = Σs."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from cvxreg.data.dataset import Dataset
from cvxreg.errors import InputError
from cvxreg.models.base import Derivation, Ladder, Model, multiplier, parameter, require, residual, weights
from cvxreg.models.lasso import LIGHT, SUBGRADIENT, count, too_penalised, within
from cvxreg.proof.losses import Pinball
from cvxreg.proof.penalties import Penalty
from cvxreg.proof.problem import Problem, Stated
from cvxreg.proof.spaces import Space
from cvxreg.scores import Criterion


def primal(X: Any, y: Any, tau: float, lam: float, *, s: Any = None, intercept: bool = True) -> Stated:
    import cvxpy as cp

    w, r, constraints = residual(X, y, intercept)
    rho = cp.maximum(tau * r, (tau - 1) * r)
    return cp.Minimize((cp.sum(rho) if s is None else s @ rho) / count(y, s) + lam * cp.norm1(w)), constraints


def dual(X: Any, y: Any, tau: float, lam: float, *, s: Any = None, intercept: bool = True) -> Stated:
    import cvxpy as cp

    u, balance = multiplier(y, intercept)
    share = (1 if s is None else s) / count(y, s)
    box = {"r_plus": u <= tau * share, "r_minus": u >= (tau - 1) * share}
    return cp.Maximize(y @ u), box | within(X.T @ u, lam) | balance


@dataclass(frozen=True)
class Quantile(Model):
    name = "quantile"
    with_units = ("alpha",)
    defaults_standardize = False  # with no penalty, it would change nothing
    title = "Quantile regression"
    derivation = Derivation(primal, dual, {}, {"tau": (0, 1)})

    quantile: float = parameter(0.5, "The share τ of rows that should lie below the fit.")
    alpha: float = parameter(1.0, "The size of the penalty.")
    fit_intercept: bool = parameter(True, "Fit an intercept b.", bool)

    def __post_init__(self) -> None:
        super().__post_init__()
        require("alpha", self.alpha, 0)
        require("quantile", self.quantile, 0, 1, open=True)
        if self.quantile == 1:
            raise InputError("quantile must be below 1: every fit above all the rows would be optimal.")

    def problem(self, space: Space) -> Problem:
        n = space.data.total_weight
        return Problem(self, space, Pinball.of(self.quantile), Penalty(l1=n * float(self.alpha)), unit=1 / n)

    def defaults(self, data: Dataset, given: Collection[str]) -> dict[str, Any]:
        return {"alpha": 0.0}

    def ladders(self, data: Dataset) -> dict[str, Ladder]:
        return {"alpha": Ladder(LIGHT * data.x_scale, 3.0, -8, 4, reach=2)}

    @property
    def criterion(self) -> Criterion:
        return Criterion("pinball loss", f"the target's {self.quantile:g} quantile", self.quantile)

    def out_of_scale(self, data: Dataset, flat: bool) -> str:
        return too_penalised(self.alpha, flat)

    def formulas(self) -> dict[str, str]:
        return {
            "primal feasibility: r": "r = y − Xw − b",
            "dual feasibility: u": "τ − 1 ≤ nu / s ≤ τ",
            "stationarity: w": SUBGRADIENT,
            "stationarity: b": "Σu = 0",
            "complementary slackness: u": "ur = s·ρ(r) / n",
        }

    def arguments(self, data: Dataset) -> dict[str, Any]:
        return weights(data) | {"tau": self.quantile, "lam": self.alpha}
