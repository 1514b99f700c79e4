"""ε-support vector regression: the primal, the dual, the KKT conditions and the bounds.

r = y − f(x) − b and a = α − α*. With sample weights, C is the vector s·C. `squared_norm` restates ‖w‖²: in
the primal as a function of w, for scaled columns; in the dual as a function of a, for a kernel.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from cvxreg.certificate import Condition
from cvxreg.data.dataset import Dataset
from cvxreg.models.base import Derivation, Point, Stated, parameter, require
from cvxreg.models.kernel_model import KernelModel
from cvxreg.models.tube import Sizes, Tube


def primal(X: Any, y: Any, C: Any, epsilon: Any, *, squared_norm: Any = None) -> Stated:
    import cvxpy as cp

    n, p = X.shape
    w, b = cp.Variable(p, name="w"), cp.Variable(name="b")
    xi, xi_star = cp.Variable(n, name="xi"), cp.Variable(n, name="xi_star")
    residual = y - (X @ w + b)
    loss = C * cp.sum(xi + xi_star) if np.isscalar(C) or not C.shape else C @ (xi + xi_star)
    return cp.Minimize((squared_norm or cp.sum_squares)(w) / 2 + loss), {
        "alpha": residual <= epsilon + xi,
        "alpha_star": -residual <= epsilon + xi_star,
        "beta": xi >= 0,
        "beta_star": xi_star >= 0,
    }


def dual(X: Any, y: Any, C: Any, epsilon: float, *, squared_norm: Any = None) -> Stated:
    import cvxpy as cp

    alpha, alpha_star = cp.Variable(len(y), name="alpha"), cp.Variable(len(y), name="alpha_star")
    a = alpha - alpha_star
    aKa = squared_norm(a) if squared_norm else cp.sum_squares(X.T @ a)
    return cp.Maximize(-aKa / 2 - epsilon * cp.sum(alpha + alpha_star) + y @ a), {
        "b": cp.sum(a) == 0,
        "xi": alpha <= C,
        "xi_star": alpha_star <= C,
        "t": alpha >= 0,  # t = ε + ξ − r is the room left in the tube
        "t_star": alpha_star >= 0,
    }


def _row_conditions(tube: Tube, point: Point, r: np.ndarray, sizes: Sizes, part: slice) -> list[Condition]:
    epsilon, C, Y, rows = point["epsilon"], tube.C[part], sizes.residual[part], tube.data.rows[part]
    typical, found = np.minimum(sizes.multiplier, C), []
    for star, m, signed, text, sign in (("", "", r[part], "r", "−"), ("_star", "*", -r[part], "−r", "+")):
        alpha = point["alpha" + star][part]
        xi = point["xi" + star][part] if "xi" + star in point else np.maximum(signed - epsilon, 0)
        beta = point["beta" + star][part] if "beta" + star in point else C - alpha
        room, A = xi - (signed - epsilon), np.maximum(typical, alpha)
        table = (
            ("primal feasibility: tube", f"{text} ≤ ε + ξ{m}", -room, Y),
            ("primal feasibility: xi", f"ξ{m} ≥ 0", -xi, Y),
            ("dual feasibility: alpha", f"α{m} ≥ 0", -alpha, A),
            ("dual feasibility: beta", f"β{m} ≥ 0", -beta, C),
            ("stationarity: xi", f"α{m} + β{m} = C", np.abs(C - alpha - beta), C),
            ("complementary slackness: alpha", f"α{m}(ε + ξ{m} {sign} r) = 0", np.abs(alpha * room), A * Y),
            ("complementary slackness: beta", f"β{m}ξ{m} = 0", np.abs(beta * xi), C * Y),
        )
        found += [
            Condition.measure(name + star, formula, off, size, rows) for name, formula, off, size in table
        ]
    if epsilon > 0:
        both = epsilon * np.minimum(alpha, point["alpha"][part])
        found.append(Condition.measure("complementary slackness: both sides", "αα* = 0", both, A * Y, rows))
    return found


def conditions(tube: Tube, point: Point, r: np.ndarray, sizes: Sizes) -> list[Condition]:
    """Every KKT condition but stationarity in w. Rows go in slices that fit the cache."""
    slices = (slice(start, start + 8192) for start in range(0, len(r), 8192))
    by_slice = [_row_conditions(tube, point, r, sizes, part) for part in slices]
    alpha, alpha_star = point["alpha"], point["alpha_star"]
    total = np.abs(alpha).sum() + np.abs(alpha_star).sum() + sizes.multiplier
    return [
        *(max(same, key=lambda check: check.residual) for same in zip(*by_slice, strict=True)),
        Condition.measure("stationarity: b", "Σ(α − α*) = 0", abs((alpha - alpha_star).sum()), total),
    ]


class EpsilonTube(Tube):
    def arguments(self, sigma: float, A: float, margin: float) -> dict[str, Any]:
        return {"epsilon": (self.epsilon - margin) / sigma}

    def place(self, r: np.ndarray) -> tuple[float, float, float]:
        # The loss is the weighted distance from b to the 2n points r ± ε, less a constant.
        edges = np.concatenate([r - self.epsilon, r + self.epsilon])
        return *self.quantile(edges, 0.5), self.epsilon

    def conditions(self, point: Point, r: np.ndarray, sizes: Sizes) -> list[Condition]:
        return conditions(self, point, r, sizes)


@dataclass(frozen=True)
class SVR(KernelModel):
    name = "svr"
    title = "ε-support vector regression"
    derivation = Derivation(primal, dual, {"w": lambda X, alpha, alpha_star: X.T @ (alpha - alpha_star)})

    epsilon: float = parameter(0.1, "The half-width ε of the tube inside which errors are free.")

    def __post_init__(self) -> None:
        super().__post_init__()
        require("epsilon", self.epsilon, 0)

    def bind(self, data: Dataset) -> EpsilonTube:
        return EpsilonTube(self, data, self.epsilon)
