"""The parameters that support vector regressions share."""

import inspect
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from cvxreg.errors import InputError, unknown
from cvxreg.models.base import Model, Stated, parameter, require

KERNELS = ("linear", "poly", "rbf", "precomputed")


def _through_kernel(dual: Callable[..., Stated]) -> Callable[..., Stated]:
    """The same dual, with K in the place of X."""
    import cvxpy as cp

    def statement(K: Any, **arguments: Any) -> Stated:
        return dual(None, **arguments, squared_norm=lambda a: cp.quad_form(a, cp.psd_wrap(K)))

    first, *rest = inspect.signature(dual).parameters.values()
    # type: ignore[attr-defined]
    signature = inspect.Signature([first.replace(name="K"), *rest])
    statement.__signature__ = signature  # type: ignore[attr-defined]
    return statement


@dataclass(frozen=True)
class KernelModel(Model):
    chain = "C"

    kernel: Any = parameter("rbf", "linear, poly, rbf or precomputed.", str)
    C: float = parameter(1.0, "The price of each unit of error outside the tube.")
    gamma: Any = parameter("scale", "The RBF and polynomial kernels' γ: a number, scale or auto.", str)
    degree: int = parameter(3, "The polynomial kernel's degree.", int)
    coef0: float = parameter(0.0, "The polynomial kernel's constant term.")

    def __post_init__(self) -> None:
        if not callable(self.kernel):
            spelt = str(self.kernel).lower().replace("polynomial", "poly")
            if spelt == "sigmoid":
                raise InputError(
                    "The sigmoid kernel is indefinite, so no bound can be proven. Use rbf or poly."
                )
            if spelt not in KERNELS:
                raise unknown("kernel", self.kernel, KERNELS)
            object.__setattr__(self, "kernel", spelt)
        if not isinstance(self.gamma, str):
            require("gamma", self.gamma, 0)
        elif self.gamma not in ("scale", "auto"):
            raise InputError(f"gamma must be a number, 'scale' or 'auto', not {self.gamma!r}.")
        require("C", self.C, 0, open=True)
        require("degree", self.degree, 0, 100, whole=True)
        require("coef0", self.coef0, -math.inf)

    def parameters(self) -> dict[str, Any]:
        used = {"rbf": {"gamma"}, "poly": {"gamma", "degree", "coef0"}}.get(str(self.kernel), set())
        idle = {"gamma", "degree", "coef0"} - used
        return {name: value for name, value in super().parameters().items() if name not in idle}

    def statements(self) -> dict[str, Callable[..., Stated]]:
        if self.kernel == "linear":
            return super().statements()
        return super().statements() | {"dual": _through_kernel(self.derivation.dual)}

    def remark(self) -> str:
        kernel = (
            ""
            if self.kernel == "linear"
            else " In the primal, X stands for a factor of the kernel matrix: XXᵀ = K."
        )
        return f"The predictor is f(x) = Σ(αᵢ − αᵢ*)k(xᵢ, x) + b.{kernel}"

    @property
    def pairwise(self) -> bool:
        return self.kernel == "precomputed"
