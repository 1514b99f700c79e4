"""What a solver proposes, and what the user gets."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from cvxreg.certificate import Certificate
from cvxreg.kernels.functions import Kernel
from cvxreg.numerics.arithmetic import Matrix, affine


@dataclass(frozen=True, eq=False)
class Side:
    """One side of a tube, as a solver has it: ±r ≤ ε + ξ with multiplier α, and ξ ≥ 0 with β."""

    alpha: np.ndarray
    xi: np.ndarray | None = None
    beta: np.ndarray | None = None


@dataclass(frozen=True, eq=False)
class Point:
    """A solver's variables and multipliers, in the user's units. What it leaves out is derived."""

    w: np.ndarray | None = None  # with a kernel, the weights on the columns of `factor`
    u: np.ndarray | None = None  # each row's multiplier: α − α* for a tube; with a kernel, w = Φᵀu
    b: float | None = None
    r: np.ndarray | None = None  # where the residuals are variables of their own
    sides: tuple[Side, Side] | None = None  # above, and below
    epsilon: float | None = None  # where it is a variable
    factor: np.ndarray | None = None  # L with LLᵀ = K, where a kernel's primal was solved
    shift: float = 0.0  # what centring K took from b

    def numbers(self) -> Iterator[Any]:
        sides = [part for side in self.sides or () for part in vars(side).values()]
        return (part for part in (self.w, self.u, self.b, self.r, self.epsilon, *sides) if part is not None)


@dataclass(frozen=True, eq=False)
class Predictor:
    """f(x) = wᵀx + b, or Σaᵢk(xᵢ, x) + b, by the arithmetic that its certificate allowed for."""

    intercept: float
    coef: np.ndarray | None = None
    support: np.ndarray | None = None  # rows of the user's data
    dual_coef: np.ndarray | None = None
    kernel: Kernel | None = None
    anchors: Any = None  # the support vectors, as the kernel takes them
    epsilon: float | None = None  # the tube's half-width
    interval: tuple[float, float] | None = None  # of equally good intercepts
    precise: bool = False  # the kernel's terms cancel so far that only twice the precision will do

    def __call__(self, X: Matrix) -> np.ndarray:
        if self.kernel is None or self.dual_coef is None:
            return affine(X, self.coef, self.intercept)
        parts = self.kernel.evaluate(X, self.anchors, self.dual_coef, self.precise)[:, :2]
        return affine(parts, np.ones(2), self.intercept)


@dataclass(frozen=True, eq=False)
class Answer:
    predictor: Predictor
    certificate: Certificate
    residuals: np.ndarray | None = None  # of the training rows, where the certificate computed them
    multipliers: np.ndarray | None = None  # u for every training row, likewise

    def fitted(self, X: Matrix, y: np.ndarray) -> np.ndarray:
        """The predictions for the training rows, without another pass of a kernel."""
        if self.residuals is None or self.predictor.kernel is None:
            return self.predictor(X)
        fitted = y - self.residuals
        # A far row's residual has lost the digits of its prediction.
        far = np.flatnonzero(np.abs(self.residuals) > 1e6 * np.median(np.abs(fitted)))
        if len(far):
            fitted[far] = self.predictor(X[far])
        return fitted

    def start(self) -> Point:
        """What a later solve can start from."""
        return Point(self.predictor.coef, self.multipliers, self.predictor.intercept)

    @property
    def shortfall(self) -> float:
        """At most 1 for a certified answer; lower is better."""
        certificate = self.certificate
        worst = max((check.residual for check in certificate.checks), default=0.0)
        return max(certificate.gap / certificate.tol, worst / certificate.tolerance)
