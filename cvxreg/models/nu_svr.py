"""ν-support vector regression: ε becomes a variable, priced at Cnν. The scaling is scikit-learn's.

ν is then an upper bound on the share of rows outside the tube, and a lower bound on the share of support
vectors. With sample weights, C is the vector s·C and Cn is its sum.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from cvxreg.certificate import Condition
from cvxreg.data.dataset import Dataset
from cvxreg.models import svr
from cvxreg.models.base import Derivation, parameter, require
from cvxreg.proof.conditions import OwnPoint
from cvxreg.proof.losses import NuTube
from cvxreg.proof.penalties import Penalty
from cvxreg.proof.problem import Problem, Stated
from cvxreg.proof.spaces import Space


def _budget(y: Any, C: Any, nu: float) -> Any:
    return C * len(y) * nu if np.isscalar(C) or not C.shape else C.sum() * nu


def primal(X: Any, y: Any, C: Any, nu: float) -> Stated:
    import cvxpy as cp

    epsilon = cp.Variable(name="epsilon")
    objective, constraints = svr.primal(X, y, C, epsilon)
    return cp.Minimize(objective.expr + _budget(y, C, nu) * epsilon), constraints | {"eta": epsilon >= 0}


def dual(X: Any, y: Any, C: Any, nu: float) -> Stated:
    import cvxpy as cp

    a, both, constraints = svr.multipliers(y, C)
    return cp.Maximize(-cp.sum_squares(X.T @ a) / 2 + y @ a), constraints | {
        "epsilon": cp.sum(both) <= _budget(y, C, nu)
    }


def kernel_dual(K: Any, y: Any, C: Any, nu: float) -> Stated:
    import cvxpy as cp

    a, both, constraints = svr.multipliers(y, C)
    gain = -cp.quad_form(a, cp.psd_wrap(K)) / 2 + y @ a
    return cp.Maximize(gain), constraints | {"epsilon": cp.sum(both) <= _budget(y, C, nu)}


@dataclass(frozen=True)
class NuSVR(svr.SupportVectorModel):
    name = "nu-svr"
    with_units = ("C", "gamma")
    title = "ν-support vector regression"
    derivation = Derivation(primal, dual, svr.SVR.derivation.relations, {"nu": (0, 1)})

    nu: float = parameter(0.5, "The share ν of rows that may lie outside the tube.")

    def __post_init__(self) -> None:
        super().__post_init__()
        require("nu", self.nu, 0, 1, open=True)

    def problem(self, space: Space) -> Problem:
        return Problem(self, space, NuTube(nu=float(self.nu)), Penalty(l2=1.0), float(self.C))

    def conditions(self, own: OwnPoint) -> list[Condition]:
        point, budget, Y = own.point, self.nu * own.problem.c.sum(), own.residual
        epsilon = own.problem.loss.epsilon if point.epsilon is None else point.epsilon
        spent = np.abs(own.u) if point.sides is None else point.sides[0].alpha + point.sides[1].alpha
        left = budget - spent.sum()  # the multiplier η of ε ≥ 0
        return [
            *svr.tube_conditions(own, epsilon),
            Condition.measure("primal feasibility: epsilon", "ε ≥ 0", -epsilon, Y),
            Condition.measure("dual feasibility: budget", "Σ(α + α*) ≤ Cnν", -left, budget),
            Condition.measure(
                "complementary slackness: epsilon", "ε(Cnν − Σ(α + α*)) = 0", abs(epsilon * left), budget * Y
            ),
        ]

    def statements(self) -> dict[str, Callable[..., Stated]]:
        return {"primal": primal, "dual": dual if self.kernel == "linear" else kernel_dual}

    def arguments(self, data: Dataset) -> dict[str, Any]:
        return super().arguments(data) | {"nu": self.nu}
