"""ε-support vector regression: minimise ½‖w‖² + CΣmax(|r| − ε, 0).

r = y − f(x) − b and a = α − α*. With sample weights, C is the vector s·C.
"""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

import numpy as np

from cvxreg.certificate import Condition
from cvxreg.data.dataset import Dataset
from cvxreg.models.base import Derivation, Ladder, parameter, require
from cvxreg.models.kernel_model import KernelModel
from cvxreg.proof.answer import Side
from cvxreg.proof.conditions import OwnPoint
from cvxreg.proof.losses import Tube
from cvxreg.proof.penalties import Penalty
from cvxreg.proof.problem import Problem, Stated
from cvxreg.proof.spaces import Space


def primal(X: Any, y: Any, C: Any, epsilon: Any) -> Stated:
    import cvxpy as cp

    n, p = X.shape
    w, b = cp.Variable(p, name="w"), cp.Variable(name="b")
    xi, xi_star = cp.Variable(n, name="xi"), cp.Variable(n, name="xi_star")
    residual = y - (X @ w + b)
    loss = C * cp.sum(xi + xi_star) if np.isscalar(C) or not C.shape else C @ (xi + xi_star)
    return cp.Minimize(cp.sum_squares(w) / 2 + loss), {
        "alpha": residual <= epsilon + xi,
        "alpha_star": -residual <= epsilon + xi_star,
        "beta": xi >= 0,
        "beta_star": xi_star >= 0,
    }


def multipliers(y: Any, C: Any) -> tuple[Any, Any, dict[str, Any]]:
    """α − α* and α + α*, with the constraints of the dual."""
    import cvxpy as cp

    alpha, alpha_star = cp.Variable(len(y), name="alpha"), cp.Variable(len(y), name="alpha_star")
    a = alpha - alpha_star
    constraints = {
        "b": cp.sum(a) == 0,
        "xi": alpha <= C,
        "xi_star": alpha_star <= C,
        "t": alpha >= 0,  # t = ε + ξ − r is the room left in the tube
        "t_star": alpha_star >= 0,
    }
    return a, alpha + alpha_star, constraints


def dual(X: Any, y: Any, C: Any, epsilon: float) -> Stated:
    import cvxpy as cp

    a, both, constraints = multipliers(y, C)
    return cp.Maximize(-cp.sum_squares(X.T @ a) / 2 - epsilon * cp.sum(both) + y @ a), constraints


def kernel_dual(K: Any, y: Any, C: Any, epsilon: float) -> Stated:
    import cvxpy as cp

    a, both, constraints = multipliers(y, C)
    return cp.Maximize(-cp.quad_form(a, cp.psd_wrap(K)) / 2 - epsilon * cp.sum(both) + y @ a), constraints


def tube_conditions(own: OwnPoint, epsilon: float) -> list[Condition]:
    """Every KKT condition on the rows."""
    r, C, rows, sides = own.r, own.problem.c, own.problem.data.rows, own.point.sides
    if sides is None:  # a row with a = 0 inside the tube, or a = ±C beyond it, meets them all exactly
        a = own.u
        open_rows = np.flatnonzero(a != np.copysign(C, r) * (np.abs(r) > epsilon))
        r, C, rows, a = r[open_rows], C[open_rows], rows[open_rows], a[open_rows]
        sides = Side(np.maximum(a, 0)), Side(np.maximum(-a, 0))
    # Each array has a row for the side above, and one for the starred side below.
    Y, outside = own.residual + np.abs(r), np.array([r, -r]) - epsilon
    alpha = np.array([side.alpha for side in sides])
    xi = np.maximum(outside, 0) if sides[0].xi is None else np.array([side.xi for side in sides])
    beta = C - alpha if sides[0].beta is None else np.array([side.beta for side in sides])
    room, A = xi - outside, np.maximum(np.minimum(own.multiplier, C), alpha)
    table = (
        ("primal feasibility: tube", "r ≤ ε + ξ", "−r ≤ ε + ξ*", -room, Y),
        ("primal feasibility: xi", "ξ ≥ 0", "ξ* ≥ 0", -xi, Y),
        ("dual feasibility: alpha", "α ≥ 0", "α* ≥ 0", -alpha, A),
        ("dual feasibility: beta", "β ≥ 0", "β* ≥ 0", -beta, C),
        ("stationarity: xi", "α + β = C", "α* + β* = C", np.abs(C - alpha - beta), C),
        (
            "complementary slackness: alpha",
            "α(ε + ξ − r) = 0",
            "α*(ε + ξ* + r) = 0",
            np.abs(alpha * room),
            A * Y,
        ),
        ("complementary slackness: beta", "βξ = 0", "β*ξ* = 0", np.abs(beta * xi), C * Y),
    )
    labels = [
        label for name, above, below, _, _ in table for label in ((name, above), (name + "_star", below))
    ]
    violations, sizes = np.empty((2, len(labels) + 1, len(r)))
    for k, (*_, violation, size) in enumerate(table):
        violations[2 * k : 2 * k + 2], sizes[2 * k : 2 * k + 2] = violation, size
    if epsilon > 0:
        labels.append(("complementary slackness: both sides", "αα* = 0"))
        violations[-1], sizes[-1] = epsilon * alpha.min(axis=0), A[1] * Y
    return Condition.measure_each(labels, violations[: len(labels)], sizes[: len(labels)], rows)


@dataclass(frozen=True)
class SupportVectorModel(KernelModel):
    chain = "C"
    has_support_vectors = True
    predictor = "f(x) = Σ(αᵢ − αᵢ*)k(xᵢ, x) + b"

    C: float = parameter(1.0, "The price of each unit of error outside the tube.")

    def __post_init__(self) -> None:
        super().__post_init__()
        require("C", self.C, 0, open=True)

    def defaults(self, data: Dataset, given: Collection[str]) -> dict[str, Any]:
        return {"C": 3 * data.y_scale} | super().defaults(data, given)

    def ladders(self, data: Dataset) -> dict[str, Ladder]:
        if self.kernel == "linear":  # a large C is as good as any larger, so a step from there shows nothing
            return {"C": Ladder(self.C / 27, 3.0, -8, 9, reach=3)}
        return super().ladders(data) | {"C": Ladder(self.C, 3.0, -8, 6)}

    def out_of_scale(self, data: Dataset, flat: bool) -> str:
        cause = super().out_of_scale(data, flat)
        if flat and not cause and data.y_scale > self.C * 10:
            return f"C = {self.C:.4g} is small beside the target's spread of {data.y_scale:.4g}"
        return cause

    def formulas(self) -> dict[str, str]:
        features = "X" if self.kernel == "linear" else "L"
        return {"stationarity: w": f"w = {features}ᵀ(α − α*)", "stationarity: b": "Σ(α − α*) = 0"}

    def arguments(self, data: Dataset) -> dict[str, Any]:
        return {"C": self.C * data.weights if data.weighted else float(self.C)}


@dataclass(frozen=True)
class SVR(SupportVectorModel):
    name = "svr"
    with_units = ("C", "epsilon", "gamma")
    title = "ε-support vector regression"
    derivation = Derivation(primal, dual, {"w": lambda X, alpha, alpha_star: X.T @ (alpha - alpha_star)})

    epsilon: float = parameter(0.1, "The half-width ε of the tube inside which errors are free.")

    def __post_init__(self) -> None:
        super().__post_init__()
        require("epsilon", self.epsilon, 0)

    def problem(self, space: Space) -> Problem:
        return Problem(self, space, Tube(epsilon=float(self.epsilon)), Penalty(l2=1.0), float(self.C))

    def defaults(self, data: Dataset, given: Collection[str]) -> dict[str, Any]:
        return super().defaults(data, given) | {"epsilon": 0.1 * data.y_scale}

    def ladders(self, data: Dataset) -> dict[str, Ladder]:
        # The tube limits the accuracy only once the errors are about as small as it is.
        tube = Ladder(self.epsilon, 3.0, -6, 2, matters_under=(1.5 * self.epsilon) ** 2)
        return super().ladders(data) | {"epsilon": tube}

    def out_of_scale(self, data: Dataset, flat: bool) -> str:
        if flat and self.epsilon > data.y_scale:
            return f"ε = {self.epsilon:.4g} exceeds the target's spread of {data.y_scale:.4g}"
        return super().out_of_scale(data, flat)

    def conditions(self, own: OwnPoint) -> list[Condition]:
        return tube_conditions(own, self.epsilon)

    def statements(self) -> dict[str, Callable[..., Stated]]:
        return {"primal": primal, "dual": dual if self.kernel == "linear" else kernel_dual}

    def arguments(self, data: Dataset) -> dict[str, Any]:
        return super().arguments(data) | {"epsilon": self.epsilon}
