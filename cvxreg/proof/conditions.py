"""The KKT conditions, measured at a point as the solver gave it.

Each residual is relative to the size of its own terms. Those sizes come from robust spreads and from the
gap's scale, so neither the units nor a far row changes them.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cvxreg.certificate import Condition
from cvxreg.data.dataset import FLAT
from cvxreg.numerics.arithmetic import exact_sum
from cvxreg.proof.answer import Point
from cvxreg.proof.penalties import Penalty
from cvxreg.proof.problem import Problem
from cvxreg.proof.spaces import LinearSpace

_KINDS = ("primal feasibility", "dual feasibility", "stationarity", "complementary slackness")


def stationarity(
    space: LinearSpace, penalty: Penalty, w: np.ndarray, v: np.ndarray, size: np.ndarray, ratio: float
) -> tuple[np.ndarray, np.ndarray]:
    """For w against v = Xᵀu: each violation, and the most that its terms could be.

    `size` is that of u, and `ratio` that of a multiplier to a residual.
    """
    # Centring leaves a constant column only its rounding.
    constant = space.spread <= FLAT * np.abs(space.centre)
    norms = space.norms + constant * np.abs(space.centre) * math.sqrt(space.data.total_weight)
    sizes = np.sqrt(norms**2 + penalty.l2 / ratio) * size + penalty.l1
    return penalty.violation(w, v, ratio * norms**2), sizes


@dataclass(frozen=True, eq=False)
class OwnPoint:
    """A solver's point, with what it left out derived, and the sizes to measure it by."""

    problem: Problem
    point: Point
    r: np.ndarray  # y − f(x) − b, for the solver's own weights and intercept
    scale: float

    @cached_property
    def u(self) -> np.ndarray:
        if self.point.u is not None:
            return self.point.u
        return self.problem.c * self.problem.loss.slope(self.r if self.point.r is None else self.point.r)

    @cached_property
    def residual(self) -> float:
        """The size of a residual."""
        problem = self.problem
        if problem.loss.bounded:
            return problem.y_unit + problem.loss.epsilon
        return math.sqrt(2 * self.scale / problem.c.sum()) or problem.y_unit

    @cached_property
    def multiplier(self) -> float:
        """The size of a multiplier. The objective is about Σ|u||r|, which gives one even if all are zero."""
        if self.problem.flat and self.problem.loss.bounded:
            return float(
                self.problem.c.max() * min(self.problem.loss.high, self.residual**self.problem.loss.smooth)
            )
        return max(np.abs(self.u).max(), self.scale / (len(self.r) * self.residual))

    @cached_property
    def length(self) -> float:
        """The size of all the multipliers together: √(Σu²/s)."""
        problem, s = self.problem, self.problem.data.weights
        if not problem.loss.bounded:
            return problem.C * self.residual * math.sqrt(problem.data.total_weight)
        sides = self.point.sides
        u = self.u if sides is None else np.abs(sides[0].alpha) + np.abs(sides[1].alpha)
        return math.sqrt(u @ (u / s) + self.multiplier**2 / s.max())

    @cached_property
    def image(self) -> np.ndarray:
        """Xᵀu, for centred X."""
        space = self.problem.space
        assert isinstance(space, LinearSpace)
        return space.nearby_image(self.u)

    def violations(self) -> dict[str, tuple]:
        """For each condition that applies to this point: its violations, their sizes, and any row numbers."""
        problem, point, loss, c = self.problem, self.point, self.problem.loss, self.problem.c
        found: dict[str, tuple] = {}
        if problem.intercept:
            found["stationarity: b"] = (
                abs(exact_sum(self.u)),
                self.length * math.sqrt(problem.data.total_weight),
            )
        if point.w is not None:
            found["stationarity: w"] = self._weights(point.w)
            if problem.penalty.positive and isinstance(problem.space, LinearSpace):
                found["primal feasibility: w"] = -point.w * problem.space.spread, self.residual
        if "primal feasibility: r" not in problem.model.formulas():
            return found  # a tube's rows have conditions of their own
        rows, r, t = problem.data.rows, self.r if point.r is None else point.r, self.u / c
        # What one row can be off by if it takes the whole of the gap.
        sizes = np.sqrt(2 * self.scale / c) if loss.smooth and self.scale else self.residual
        if point.r is not None:
            found["primal feasibility: r"] = np.abs(r - self.r), sizes + loss.bounded * np.abs(self.r), rows
        if point.u is None:
            return found
        if loss.bounded:
            found["dual feasibility: u"] = np.maximum(t - loss.high, loss.low - t), loss.high - loss.low, rows
        off = np.abs(t - loss.slope(r))
        if loss.smooth:
            found["stationarity: r"] = off, sizes, rows
        else:
            found["complementary slackness: u"] = off * np.abs(r), sizes + np.abs(r), rows
        return found

    def _weights(self, w: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        problem, L = self.problem, self.point.factor
        ratio = self.length / (self.residual * math.sqrt(problem.data.total_weight))
        if L is not None:
            lengths = np.sqrt(problem.data.weights @ L**2)
            return np.abs(w - L.T @ self.u), lengths * self.length + math.sqrt(2 * self.scale)
        assert isinstance(problem.space, LinearSpace)
        return stationarity(problem.space, problem.penalty, w, self.image, np.asarray(self.length), ratio)

    def named(self) -> list[Condition]:
        """Those that the model names."""
        if not (formulas := self.problem.model.formulas()):
            return []
        return [
            Condition.measure(name, formulas[name], *parts)
            for name, parts in self.violations().items()
            if name in formulas
        ]

    def conditions(self) -> tuple[Condition, ...]:
        return tuple(sorted(self.named() + self.problem.model.conditions(self), key=_place))


def _place(condition: Condition) -> tuple[int, bool, str]:
    return _KINDS.index(condition.name.partition(":")[0]), condition.name.endswith(": b"), condition.name
