"""ν-support vector regression: ε becomes a variable, priced at Cnν. The scaling is scikit-learn's.

ν is then an upper bound on the share of rows outside the tube, and a lower bound on the share of support
vectors. With sample weights, C is the vector s·C and Cn is its sum.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from cvxreg.arithmetic import SUM_ERROR
from cvxreg.certificate import Condition
from cvxreg.data.dataset import Dataset
from cvxreg.models import svr
from cvxreg.models.base import Derivation, Point, Stated, parameter, require
from cvxreg.models.kernel_model import KernelModel
from cvxreg.models.tube import Sizes, Tube


def primal(
    X: Any, y: Any, C: Any, nu: float, *, squared_norm: Any = None, price: float | None = None
) -> Stated:
    import cvxpy as cp

    epsilon = cp.Variable(name="epsilon")
    objective, constraints = svr.primal(X, y, C, epsilon, squared_norm=squared_norm)
    price = C * len(y) * nu if price is None else price
    return cp.Minimize(objective.expr + price * epsilon), constraints | {"eta": epsilon >= 0}


def dual(
    X: Any, y: Any, C: Any, nu: float, *, squared_norm: Any = None, price: float | None = None
) -> Stated:
    import cvxpy as cp

    alpha, alpha_star = cp.Variable(len(y), name="alpha"), cp.Variable(len(y), name="alpha_star")
    a = alpha - alpha_star
    aKa = squared_norm(a) if squared_norm else cp.sum_squares(X.T @ a)
    return cp.Maximize(-aKa / 2 + y @ a), {
        "b": cp.sum(a) == 0,
        "epsilon": cp.sum(alpha + alpha_star) <= (C * len(y) * nu if price is None else price),
        "xi": alpha <= C,
        "xi_star": alpha_star <= C,
        "t": alpha >= 0,
        "t_star": alpha_star >= 0,
    }


class NuTube(Tube):
    def __init__(self, model: NuSVR, data: Dataset) -> None:
        super().__init__(model, data, epsilon=0.0)
        self.nu, self.price = model.nu, model.nu * self.C.sum()

    def at(self, epsilon: float) -> svr.EpsilonTube:
        """The ε-SVR that this problem is once its ε is fixed."""
        return svr.EpsilonTube(self.model, self.data, epsilon, self.space)

    def arguments(self, sigma: float, A: float, margin: float) -> dict[str, Any]:
        return {"nu": self.nu, "price": self.price / A}

    def place(self, r: np.ndarray) -> tuple[float, float, float]:
        # Each edge of the best tube leaves a share ν/2 of the rows beyond it.
        bottom, top = self.quantile(r, self.nu / 2), self.quantile(r, 1 - self.nu / 2)
        return (bottom[0] + top[0]) / 2, (bottom[1] + top[1]) / 2, max(sum(top) - sum(bottom), 0) / 4

    def repair(self, a: np.ndarray) -> np.ndarray:
        a = super().repair(a)
        spent = np.abs(a).sum() * (1 + 2 * SUM_ERROR)
        return a * (self.price / spent) if spent > self.price else a

    def conditions(self, point: Point, r: np.ndarray, sizes: Sizes) -> list[Condition]:
        epsilon, Y = point["epsilon"], sizes.residual.mean()
        left = self.price - (point["alpha"] + point["alpha_star"]).sum()  # the multiplier η of ε ≥ 0
        return [
            *svr.conditions(self, point, r, sizes),
            Condition.measure("primal feasibility: epsilon", "ε ≥ 0", -epsilon, Y),
            Condition.measure("dual feasibility: budget", "Σ(α + α*) ≤ Cnν", -left, self.price),
            Condition.measure(
                "complementary slackness: epsilon",
                "ε(Cnν − Σ(α + α*)) = 0",
                abs(epsilon * left),
                self.price * Y,
            ),
        ]


@dataclass(frozen=True)
class NuSVR(KernelModel):
    name = "nu-svr"
    title = "ν-support vector regression"
    derivation = Derivation(primal, dual, svr.SVR.derivation.relations, {"nu": (0, 1)})

    nu: float = parameter(0.5, "The share ν of rows that may lie outside the tube.")

    def __post_init__(self) -> None:
        super().__post_init__()
        require("nu", self.nu, 0, 1, open=True)

    def bind(self, data: Dataset) -> NuTube:
        return NuTube(self, data)
