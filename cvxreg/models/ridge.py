"""Ridge regression: minimise ½Σs·r² + ½λ‖w‖². λ is scikit-learn's `alpha`."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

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
from cvxreg.models.least_squares import FORMULAS, LeastSquares, conjugate_squares, squares
from cvxreg.numerics.arithmetic import EPS
from cvxreg.numerics.limits import require_memory
from cvxreg.proof.losses import Square
from cvxreg.proof.moments import Moments
from cvxreg.proof.penalties import Penalty
from cvxreg.proof.problem import Problem, Stated
from cvxreg.proof.spaces import Space


def primal(
    X: Any, y: Any, lam: float, *, s: Any = None, intercept: bool = True, positive: bool = False
) -> Stated:
    import cvxpy as cp

    w, r, constraints = residual(X, y, intercept, positive)
    return cp.Minimize(squares(r, s) / 2 + lam * cp.sum_squares(w) / 2), constraints


def dual(
    X: Any, y: Any, lam: float, *, s: Any = None, intercept: bool = True, positive: bool = False
) -> Stated:
    import cvxpy as cp

    u, balance = multiplier(y, intercept)
    v = cp.pos(X.T @ u) if positive else X.T @ u
    return cp.Maximize(y @ u - conjugate_squares(u, s) / 2 - cp.sum_squares(v) / (2 * lam)), balance


@dataclass(frozen=True)
class Ridge(Model):
    name = "ridge"
    title = "Ridge regression"
    path = "alpha"
    derivation = Derivation(primal, dual, {"r": lambda u: u, "w": lambda X, u, lam: X.T @ u / lam})

    fit_intercept: bool = parameter(True, "Fit an intercept b.", bool)
    alpha: float = parameter(1.0, "The size of the penalty.")
    positive: bool = parameter(False, "Keep every coefficient at or above zero.", bool)

    def __post_init__(self) -> None:
        super().__post_init__()
        require("alpha", self.alpha, 0)

    def problem(self, space: Space) -> Problem:
        return Problem(self, space, Square(), Penalty(l2=float(self.alpha), positive=bool(self.positive)))

    def ladders(self, data: Dataset) -> dict[str, Ladder]:
        # At the start, an uncorrelated column's coefficient shrinks by a hundredth.
        return {"alpha": path_ladder(data.total_weight * data.x_scale**2 / 100)}

    def leave_one_out(self, data: Dataset) -> Callable[[Any], np.ndarray] | None:
        """rᵢ / (1 − hᵢᵢ), for the hat matrix H = U·d²/(d² + λ)·Uᵀ of √S(X − centre) = U·d·Vᵀ."""
        if self.positive or data.is_sparse:
            return None
        require_memory(32 * data.entries, "Leave-one-out", "Use fewer rows.")
        moments, root = Moments(data, self.intercept), np.sqrt(data.weights)
        U, d, _ = np.linalg.svd(moments.centred, full_matrices=False)
        rank = min(int((d > EPS * max(data.shape) * d[0]).sum()), len(root) - self.intercept)
        U, d, y = U[:, :rank], d[:rank], root * (data.y - moments.level)
        along, leverages = y @ U, np.square(U)
        # What no λ can fit is kept apart, so that a small λ's part is not lost in 1 − h.
        r, room = np.zeros((2, len(y)))
        if rank < len(y) - self.intercept:
            r = y - U @ along
            room = np.maximum(
                1 - self.intercept * data.weights / data.total_weight - leverages.sum(axis=1), 0
            )

        def residuals(model: Ridge) -> np.ndarray:
            shrunk = model.alpha / (d**2 + model.alpha)
            return (r + U @ (shrunk * along)) / (room + leverages @ shrunk) / root

        return residuals

    def formulas(self) -> dict[str, str]:
        if not self.alpha:
            return LeastSquares(self.fit_intercept, self.positive).formulas()
        return FORMULAS | {"stationarity: w": "λw = max(Xᵀu, 0)" if self.positive else "λw = Xᵀu"}

    def statements(self) -> dict[str, Callable[..., Stated]]:
        return (
            super().statements()
            if self.alpha
            else LeastSquares(self.fit_intercept, self.positive).statements()
        )

    def arguments(self, data: Dataset) -> dict[str, Any]:
        return weights(data) | ({"lam": self.alpha} if self.alpha else {})
