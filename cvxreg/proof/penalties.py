"""The penalty g(w) = l1·‖w‖₁ + ½·l2·‖w‖², perhaps with w ≥ 0.

Its share of the duality gap is g(w) + g*(v) − wᵀv at v = Φᵀu, which is never negative. Each method takes
one w, or one to a row; l1 and l2 may then be columns, with a value for each, and l2 is zero for all or none.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from cvxreg.numerics.arithmetic import EPS, sum_error

# Relative: of l1 and l2, which are rounded products of the user's numbers, and of differences taken here.
_ROUNDING = 8 * EPS


def _any(size: Any) -> bool:
    return bool(size.any() if isinstance(size, np.ndarray) else size)


@dataclass(frozen=True)
class Penalty:
    l1: Any = 0.0
    l2: Any = 0.0
    positive: bool = False

    @property
    def smooth(self) -> bool:
        """Without a kink at zero, no coefficient is zero but by chance."""
        return not (self.positive or _any(self.l1))

    @property
    def absent(self) -> bool:
        return not (_any(self.l1) or _any(self.l2))

    def value(self, w: np.ndarray) -> tuple[Any, Any]:
        """Bounds on g(w), from below and above."""
        size = np.abs(w)
        value = (size * (self.l1 + self.l2 / 2 * size)).sum(axis=-1)
        rounding = sum_error(w.shape[-1]) + _ROUNDING
        return value * (1 - rounding), value * (1 + rounding)

    def magnitude(self, v: np.ndarray) -> np.ndarray:
        """Of each correlation v, as far as it counts: a coefficient stays at zero while l1 is no less."""
        return v if self.positive else np.abs(v)

    def _held(self, v: np.ndarray) -> np.ndarray:
        """The part of v that the kink at zero can take."""
        return np.clip(v, -np.inf if self.positive else -self.l1, self.l1)

    def subgradient(self, w: np.ndarray, v: np.ndarray) -> np.ndarray:
        """The one at w that is nearest to v."""
        if self.smooth:
            return self.l2 * w
        return np.where(w == 0, self._held(v), self.l1 * np.sign(w) + self.l2 * w)

    def violation(self, w: np.ndarray, v: np.ndarray, curvature: np.ndarray) -> np.ndarray:
        """How far v is from a subgradient, by a proximal step, which forgives a w that is all but zero."""
        return np.abs(v - self._held(v + curvature * w) - self.l2 * w)

    def widened(self, w: np.ndarray, v: np.ndarray, error: np.ndarray) -> np.ndarray:
        """The error of v, with that of comparing it with a subgradient."""
        return error + _ROUNDING * (np.abs(v) + self.l2 * np.abs(w))

    def bracket(self, w: np.ndarray, v: np.ndarray, error: np.ndarray) -> tuple[Any, Any]:
        """κ ≤ 1, and a bound on the bracket at κ times any vector within `error` of v.

        Without l2, g* is finite only where no correlation exceeds l1, and κ scales the dual point to there.
        """
        error, size = self.widened(w, v, error), np.abs(w)
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            if _any(self.l2):
                kappa = np.ones(w.shape[:-1])
                if self.smooth:
                    terms = (np.abs(v - self.l2 * w) + error) ** 2 / (2 * self.l2)
                else:  # it is convex in v, so greatest at an end
                    terms = np.maximum(self._strictly(w, v - error), self._strictly(w, v + error))
            else:
                strongest = (self.magnitude(v) + error).max(axis=-1, keepdims=True)
                scaling = np.where(strongest > self.l1, self.l1 / strongest, 1.0)
                kappa, terms = scaling[..., 0], size * (self.l1 - scaling * (np.sign(w) * v - error))
        return kappa, terms.sum(axis=-1) * (1 + sum_error(w.shape[-1]))

    def _strictly(self, w: np.ndarray, v: np.ndarray) -> np.ndarray:
        held = self._held(v)
        return np.abs(w) * (self.l1 - np.sign(w) * held) + (v - held - self.l2 * w) ** 2 / (2 * self.l2)
