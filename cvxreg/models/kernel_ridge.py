"""Kernel ridge regression: ridge in a kernel's feature space. With an intercept it is LS-SVM.

The predictor is f(x) = Σaᵢk(xᵢ, x) + b, with a = u / λ.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

from cvxreg.data.dataset import Dataset
from cvxreg.errors import InputError
from cvxreg.models import ridge
from cvxreg.models.base import Ladder, multiplier, parameter, require
from cvxreg.models.kernel_model import KernelModel
from cvxreg.models.least_squares import conjugate_squares
from cvxreg.models.ridge import Ridge
from cvxreg.proof.losses import Square
from cvxreg.proof.penalties import Penalty
from cvxreg.proof.problem import Problem, Stated
from cvxreg.proof.spaces import Space


def kernel_dual(K: Any, y: Any, lam: float, *, s: Any = None, intercept: bool = True) -> Stated:
    import cvxpy as cp

    u, balance = multiplier(y, intercept)
    return cp.Maximize(
        y @ u - conjugate_squares(u, s) / 2 - cp.quad_form(u, cp.psd_wrap(K)) / (2 * lam)
    ), balance


@dataclass(frozen=True)
class KernelRidge(KernelModel):
    name = "kernel-ridge"
    title = "Kernel ridge regression"
    with_units = ("alpha", "gamma")
    derivation = Ridge.derivation
    predictor = "f(x) = Σuᵢk(xᵢ, x) / λ + b"

    kernel: Any = parameter("linear", "linear, poly, rbf or precomputed.", str)
    gamma: Any = parameter("auto", "The RBF and polynomial kernels' γ: a number, scale or auto.", str)
    coef0: float = parameter(1.0, "The polynomial kernel's constant term.")
    alpha: float = parameter(1.0, "The size of the penalty.")
    fit_intercept: bool = parameter(False, "Fit an intercept b.", bool)

    def __post_init__(self) -> None:
        super().__post_init__()
        require("alpha", self.alpha, 0)
        if not self.alpha and self.kernel != "linear":
            raise InputError(
                "With a kernel, alpha must be above 0: without a penalty the dual gives no bound. "
                "To interpolate, use a small one, such as 1e-8."
            )

    @property
    def _linear(self) -> Ridge:
        return Ridge(self.fit_intercept, self.alpha)

    def problem(self, space: Space) -> Problem:
        if self.kernel == "linear":
            return self._linear.problem(space)
        # Divided by λ, the penalty is ½‖w‖², as a kernel's space has it.
        return Problem(
            self, space, Square(), Penalty(l2=1.0), C=1 / float(self.alpha), unit=float(self.alpha)
        )

    def defaults(self, data: Dataset, given: Collection[str]) -> dict[str, Any]:
        # Without an intercept, the fit would depend on where the target's scale has its zero.
        return {"alpha": 1 / 3, "fit_intercept": True} | super().defaults(data, given)

    def ladders(self, data: Dataset) -> dict[str, Ladder]:
        if self.kernel == "linear":
            return self._linear.ladders(data)
        return super().ladders(data) | {"alpha": Ladder(self.alpha, 4.0, -10, 10)}

    def leave_one_out(self, data: Dataset) -> Callable[[Any], Any] | None:
        return self._linear.leave_one_out(data) if self.kernel == "linear" else None

    def formulas(self) -> dict[str, str]:
        return self._linear.formulas() | {"stationarity: w": "λw = Lᵀu"}

    def statements(self) -> dict[str, Callable[..., Stated]]:
        return (
            self._linear.statements()
            if self.kernel == "linear"
            else self._switched(ridge.primal, kernel_dual)
        )

    def arguments(self, data: Dataset) -> dict[str, Any]:
        return self._linear.arguments(data)
