"""The losses ℓ, each known by its conjugate: ℓ*(t) = ε|t| or ½t², for t from `low` to `high`.

t = u / c is a row's multiplier for each unit of its weight c. A row's share of the duality gap is
c times ℓ(r) + ℓ*(t) − tr, its Fenchel–Young bracket, which is never negative.
"""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from cvxreg.numerics.arithmetic import EPS, exact_sum, sum_error
from cvxreg.numerics.jit import frozen, inlined, summed

Interval = tuple[float, float]
_TIE = 1e-13  # a rank this near a whole number is taken for it, so that 0.1 × 30 rows is 3


class Sums(NamedTuple):
    """Weighted sums over the rows, for any residuals within their errors."""

    least: float  # of the loss
    most: float  # of the loss, also at the rounded values that `predict` returns
    gap: float  # of the brackets, at most
    bare_gap: float  # of the brackets, if there were no errors
    capped: float  # of the loss, with no residual further than the cap from where the loss is zero


@inlined
def _value(r: float, shape: Any) -> float:
    low, high, epsilon, smooth = shape
    if smooth:
        slope = min(max(r, low), high)
        return slope * (r - slope / 2)
    return high * max(r - epsilon, 0.0) + low * min(r + epsilon, 0.0)


@inlined
def _bracket(r: float, t: float, shape: Any) -> float:
    """As products of factors that are not negative, so that nothing cancels."""
    low, high, epsilon, smooth = shape
    if smooth:
        slope = min(max(r, low), high)
        return (slope - t) * ((slope - t) / 2 + (r - slope))
    up, down, above, below = max(t, 0.0), max(-t, 0.0), r - epsilon, -r - epsilon
    return max((high - up) * above, -up * above) + max((-low - down) * below, -down * below)


@summed
def _sums(r: Any, error: Any, y: Any, t: Any, c: Any, shape: Any, reach: float) -> Any:
    least, most, gap, bare_gap, capped = 0.0, 0.0, 0.0, 0.0, 0.0
    for i in range(len(r)):
        # `predict` makes an error of its own, and then rounds.
        returned = 2 * error[i] + EPS * abs(y[i] - r[i])
        least += c[i] * _value(min(max(0.0, r[i] - error[i]), r[i] + error[i]), shape)
        # Both are convex in r, so they are greatest at an end of its interval.
        most += c[i] * max(_value(r[i] - returned, shape), _value(r[i] + returned, shape))
        gap += c[i] * max(_bracket(r[i] - error[i], t[i], shape), _bracket(r[i] + error[i], t[i], shape))
        bare_gap += c[i] * _bracket(r[i], t[i], shape)
        capped += c[i] * _value(min(max(r[i], -reach), reach), shape)
    return least, most, gap, bare_gap, capped


def quantile(values: np.ndarray, weights: np.ndarray | None, share: float) -> Interval:
    """The interval of weighted quantiles. `values` runs through the rows once or more."""
    if weights is not None:
        order = np.argsort(values)
        below = np.cumsum(weights[order % len(weights)])
        ends = np.searchsorted(below, share * below[-1] * np.array([1 - _TIE, 1 + _TIE]))
        low, high = values[order[np.minimum(ends, len(values) - 1)]]
        return float(low), float(high)
    rank = share * len(values)
    k = min(math.floor(rank * (1 + _TIE)), len(values) - 1)
    values = np.partition(values, k)
    return float(values[:k].max() if k >= rank * (1 - _TIE) and k else values[k]), float(values[k])


@dataclass(frozen=True)
class Loss(ABC):
    low: float
    high: float
    epsilon: float = 0.0
    smooth: ClassVar[bool] = False  # the conjugate is ½t²

    @abstractmethod
    def place(self, r: np.ndarray, weights: np.ndarray | None) -> tuple[Interval, Loss]:
        """The best shifts of b for these residuals, and the loss with any width that it chooses itself."""

    def around(self, r: np.ndarray, weights: np.ndarray | None) -> Loss:
        """The loss with any width that it chooses itself, where b may not shift."""
        return self

    @property
    def bounded(self) -> bool:
        """Whether the loss's slope stops growing as a row moves away."""
        return self.high < math.inf

    @property
    def _shape(self) -> tuple[float, float, float, bool]:
        return float(self.low), float(self.high), float(self.epsilon), self.smooth

    def slope(self, r: np.ndarray) -> np.ndarray:
        """ℓ′(r), with 0 at a kink."""
        if self.smooth:
            return np.clip(r, self.low, self.high)
        return self.high * (r > self.epsilon) + self.low * (r < -self.epsilon)

    def growth(self, distance: float) -> float:
        """About the loss at this distance from where it is zero."""
        if self.smooth:
            return distance * min(distance / 2, self.high)
        return distance * math.sqrt(self.high * -self.low)

    def room(self, t: np.ndarray) -> np.ndarray:
        """How far t is from a bound or a kink of ℓ*. A row with room moves at almost no cost."""
        room = np.minimum(t - self.low, self.high - t)
        return np.minimum(room, np.abs(t), out=room) if self.epsilon else room

    def sums(
        self, r: np.ndarray, error: np.ndarray, y: np.ndarray, t: np.ndarray, c: np.ndarray, cap: float
    ) -> Sums:
        """`error` must be at least EPS·|r|, which covers the rounding of r ± error."""
        least, most, gap, bare_gap, capped = _sums(
            *map(frozen, (r, error, y, t, c)), self._shape, float(self.epsilon + cap)
        )
        rounding = sum_error(len(r))
        return Sums(least * (1 - rounding), most * (1 + rounding), gap * (1 + rounding), bare_gap, capped)

    def budget(self, c: np.ndarray) -> float:
        """A limit on Σ|u|, where the loss chooses its own ε. It is also the price of each unit of ε."""
        return math.inf


@dataclass(frozen=True)
class HuberLoss(Loss):
    """½r² within ±δ, and linear beyond."""

    smooth = True

    @classmethod
    def of(cls, delta: float) -> HuberLoss:
        return cls(-float(delta), float(delta))

    def place(self, r: np.ndarray, weights: np.ndarray | None) -> tuple[Interval, Loss]:
        s = np.ones(len(r)) if weights is None else weights
        low, high = quantile(r, weights, 0.5)
        if high - low >= 2 * self.high:  # half the weight lies on the linear part of each side
            return (low + self.high, high - self.high), self
        # Σℓ′ is piecewise linear in the shift, so Newton's method ends after a few steps.
        low, high = low - self.high, high + self.high
        shift, last = min(max(0.0, low), high), math.nan
        while shift != last and low <= shift <= high:
            moved = r - shift
            slope, inside = s @ self.slope(moved), s @ (np.abs(moved) < self.high)
            if abs(slope) <= EPS * (s @ np.abs(self.slope(moved))):
                break
            low, high = (shift, high) if slope > 0 else (low, shift)
            last, shift = shift, shift + slope / inside if inside else math.inf
            if shift != last and not low < shift < high:
                shift = (low + high) / 2
        return (float(shift), float(shift)), self


@dataclass(frozen=True)
class Square(Loss):
    """½r²."""

    low: float = -math.inf
    high: float = math.inf
    smooth = True

    def place(self, r: np.ndarray, weights: np.ndarray | None) -> tuple[Interval, Loss]:
        mean = float(np.average(r, weights=weights))
        return (mean, mean), self


@dataclass(frozen=True)
class Pinball(Loss):
    """max(τr, (τ − 1)r)."""

    @classmethod
    def of(cls, tau: float) -> Pinball:
        return cls(float(tau) - 1, float(tau))

    def place(self, r: np.ndarray, weights: np.ndarray | None) -> tuple[Interval, Loss]:
        return quantile(r, weights, self.high), self


@dataclass(frozen=True)
class Tube(Loss):
    """max(|r| − ε, 0)."""

    low: float = -1.0
    high: float = 1.0

    def place(self, r: np.ndarray, weights: np.ndarray | None) -> tuple[Interval, Loss]:
        # The loss is the weighted distance from b to the 2n points r ± ε, less a constant.
        return quantile(np.concatenate([r - self.epsilon, r + self.epsilon]), weights, 0.5), self


@dataclass(frozen=True)
class NuTube(Loss):
    """max(|r| − ε, 0) + νε, with one ε ≥ 0 chosen for all the rows."""

    low: float = -1.0
    high: float = 1.0
    nu: float = 0.5

    def place(self, r: np.ndarray, weights: np.ndarray | None) -> tuple[Interval, Loss]:
        # Each edge of the best tube leaves a share ν/2 of the rows beyond it.
        bottom, top = quantile(r, weights, self.nu / 2), quantile(r, weights, 1 - self.nu / 2)
        epsilon = max(sum(top) - sum(bottom), 0) / 4
        return ((bottom[0] + top[0]) / 2, (bottom[1] + top[1]) / 2), NuTube(epsilon=epsilon, nu=self.nu)

    def around(self, r: np.ndarray, weights: np.ndarray | None) -> Loss:
        return NuTube(epsilon=quantile(np.abs(r), weights, 1 - self.nu)[0], nu=self.nu)

    def budget(self, c: np.ndarray) -> float:
        return self.nu * exact_sum(c)
