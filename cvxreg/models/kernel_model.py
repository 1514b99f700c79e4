"""The parameters that models with a kernel share."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from cvxreg.data.dataset import Dataset
from cvxreg.errors import InputError, unknown
from cvxreg.kernels.functions import RBF
from cvxreg.models.base import Ladder, Model, parameter, require
from cvxreg.proof.spaces import Space, resolved_gamma, space

KERNELS = ("linear", "poly", "rbf", "precomputed")
_FAINT = 0.01  # a kernel that reaches other rows by less than this, or varies by less, carries nothing


@dataclass(frozen=True)
class KernelModel(Model):
    predictor: ClassVar[str]  # its formula

    kernel: Any = parameter("rbf", "linear, poly, rbf or precomputed.", str)
    gamma: Any = parameter("scale", "The RBF and polynomial kernels' γ: a number, scale or auto.", str)
    degree: int = parameter(3, "The polynomial kernel's degree.", int)
    coef0: float = parameter(0.0, "The polynomial kernel's constant term.")

    def __post_init__(self) -> None:
        super().__post_init__()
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
        require("degree", self.degree, 0, 100, whole=True)
        require("coef0", self.coef0, -math.inf)

    def parameters(self) -> dict[str, Any]:
        used = {"rbf": {"gamma"}, "poly": {"gamma", "degree", "coef0"}}.get(str(self.kernel), set())
        idle = {"gamma", "degree", "coef0"} - used
        return {name: value for name, value in super().parameters().items() if name not in idle}

    def space(self, data: Dataset) -> Space:
        return space(data, self.intercept, self.kernel, self.gamma, self.degree, self.coef0)

    def defaults(self, data: Dataset, given: Collection[str]) -> dict[str, Any]:
        # Two typical rows then have an RBF kernel of 1/e. For standardised features, γ = 1/(2p).
        return {"gamma": 1 / (2 * data.x_variance)} if "gamma" in self.parameters() else {}

    def ladders(self, data: Dataset) -> dict[str, Ladder]:
        # In a polynomial kernel with no constant, γ only rescales the penalty.
        if self.kernel == "rbf" or (self.kernel == "poly" and self.coef0):
            # A wide RBF kernel sees fine detail as noise, and no small step from there shows otherwise.
            return {
                "gamma": Ladder(1 / data.x_variance, 2.5, -6, 8, probes=(3,) if self.kernel == "rbf" else ())
            }
        return {}

    @property
    def search_tol(self) -> float:
        # A kernel's gap is mostly in the last few rows' multipliers, long after its predictions have settled.
        return super().search_tol if self.kernel == "linear" else 0.1

    def out_of_scale(self, data: Dataset, flat: bool) -> str:
        if self.kernel != "rbf":
            return ""
        gamma = resolved_gamma(data, self.gamma)
        usual = f"about {1 / (2 * data.x_variance):.2g} suits these features"
        others = RBF(gamma).product(data.X[data.sample], data.X, np.ones(len(data.y))) - 1
        if np.median(others) < _FAINT:
            return f"γ = {gamma:.4g} is so large that no row reaches another; {usual}"
        if flat and 2 * gamma * data.x_variance < _FAINT:
            return f"γ = {gamma:.4g} is so small that all rows look alike; {usual}"
        return ""

    def remark(self) -> str:
        remark = f"The predictor is {self.predictor}."
        if self.kernel == "linear":
            return remark
        return f"{remark} In the primal, X stands for a factor of the kernel matrix: XXᵀ = K."

    @property
    def pairwise(self) -> bool:
        return self.kernel == "precomputed"
