"""The duality gap of any problem, as the sum of its Fenchel–Young brackets.

For a predictor with residuals r, and a dual point u = c·t in its box with Σu = 0,

    primal − dual = Σc[ℓ(r) + ℓ*(t) − tr] + [g(w) + g*(Φᵀu) − wᵀΦᵀu].

No bracket is negative, so nothing cancels, however large the objective is.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from cvxreg.numerics.arithmetic import EPS, exact_sum, sum_error
from cvxreg.proof import dependence
from cvxreg.proof.curvature import can_factor, curvature
from cvxreg.proof.losses import Interval, Sums
from cvxreg.proof.moments import Moments
from cvxreg.proof.problem import Problem
from cvxreg.proof.spaces import DUAL_ERROR, Balance, Fit, KernelSpace, LinearSpace

_FREE = 1e-6  # of its box: the room that a row needs to take part in a projection
_TIGHT = 1e-7  # as a correlation: a column this near to its limit is held there by a projection


class Gap(NamedTuple):
    total: float = math.inf
    bare: float = math.inf  # without the allowances for rounding
    premises: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Primal:
    """A predictor with its intercept. In `problem`, ν-SVR's ε is fixed at its best."""

    problem: Problem
    fit: Fit
    interval: Interval  # of equally good intercepts

    @classmethod
    def completed(cls, problem: Problem, fit: Fit) -> Primal:
        """With the best intercept."""
        if not problem.intercept:
            return cls(problem, fit, (0.0, 0.0))
        data = problem.data
        (low, high), loss = problem.loss.place(fit.r, data.weights if data.weighted else None)
        return cls(
            problem if loss is problem.loss else replace(problem, loss=loss),
            fit.at(fit.b + (low + high) / 2),
            (fit.b + low, fit.b + high),
        )

    @classmethod
    def given(cls, problem: Problem, fit: Fit, b: float) -> Primal:
        """With this intercept, however poor."""
        data, fit = problem.data, fit.at(b)
        loss = problem.loss.around(fit.r, data.weights if data.weighted else None)
        return cls(replace(problem, loss=loss), fit, (b, b))

    def sums(self, t: np.ndarray, cap: float = 0.0) -> Sums:
        fit, problem = self.fit, self.problem
        error = fit.error + 2 * EPS * np.abs(fit.r) + EPS * problem.loss.epsilon
        return problem.loss.sums(fit.r, error, problem.data.y, t, problem.c, cap)

    @property
    def price(self) -> float:
        """Of the tube's width, where that is chosen."""
        budget = self.problem.loss.budget(self.problem.c)
        return budget * self.problem.loss.epsilon if budget < math.inf else 0.0

    def slopes(self, t: np.ndarray, rows: np.ndarray | slice) -> np.ndarray:
        """At least how fast each of these rows' brackets grows with its t."""
        loss, fit = self.problem.loss, self.fit
        return np.abs(fit.r[rows] - loss.smooth * t[rows]) + fit.error[rows] + loss.epsilon


def _excess(u: np.ndarray) -> float:
    """At least |Σu|, for the exact point that u stands for."""
    return abs(exact_sum(u)) * (1 + EPS) + (DUAL_ERROR + (len(u) * EPS) ** 2) * np.abs(u).sum()


def _balance(primal: Primal, t: np.ndarray, u: np.ndarray) -> tuple[Balance, float]:
    """The cheapest rows that can take up what is left of Σu, one for each direction; and what that costs."""
    problem, loss = primal.problem, primal.problem.loss
    if not problem.intercept or not (excess := _excess(u)):
        return Balance(), 0.0
    # A few rows nearly always hold cheap ones.
    for among in (np.append(problem.data.sample, loss.room(t).argmax()), np.arange(len(t))):
        c, own = problem.c[among], t[among]
        able = c * np.array([loss.high - np.maximum(own, 0), np.minimum(own, 0) - loss.low]) > 2 * excess
        slopes = np.where(able, primal.slopes(t, among) + loss.smooth * excess / c, np.inf)
        if (slope := slopes.min(axis=1).max()) < 10 * (problem.y_unit + loss.epsilon):
            break
    return Balance(excess, tuple(among[slopes.argmin(axis=1)].tolist())), excess * slope


def _unspent(primal: Primal, u: np.ndarray, balance: Balance) -> float:
    """ν-SVR's own bracket, ε(budget − Σ|u|). Infinite if the budget may be overspent."""
    loss = primal.problem.loss
    if (budget := loss.budget(primal.problem.c)) == math.inf:
        return 0.0
    left, error = budget - exact_sum(np.abs(u)), balance.excess + 3 * DUAL_ERROR * budget
    return loss.epsilon * (left + error) if left >= error else math.inf


def by_scaling(primal: Primal, t: np.ndarray, sums: Sums, enough: float) -> Gap:
    """The gap at u = c·t, scaled down if need be until g* is finite. `sums` is at t."""
    problem, fit, loss = primal.problem, primal.fit, primal.problem.loss
    u = problem.c * t
    balance, cost = _balance(primal, t, u)
    kappa, bracket = problem.space.bracket(fit, problem.penalty, u, balance, enough)
    if kappa < 1:
        sums, cost = primal.sums(kappa * t), cost + loss.smooth * balance.excess * np.abs(t).max()
    total = sums.gap + bracket + cost + _unspent(primal, u, balance)
    if isinstance(problem.space, KernelSpace) and (deficit := problem.space.gram.deficit):
        # An eigenvalue below zero lets another dual point gain this much more.
        if loss.bounded:
            total += deficit * ((problem.c * loss.high + np.abs(u)) ** 2).sum() / 2
        else:
            total = total / (1 - share) if (share := deficit * problem.c.max()) < 1 else math.inf
    return Gap(total, sums.bare_gap + bracket)


def by_projection(primal: Primal, t: np.ndarray, sums: Sums, enough: float) -> Gap:
    """The gap at a point near u = c·t where Xᵀu is exactly a subgradient, for a penalty with no l2.

    Floats cannot state that point, but a factorisation shows how near it is.
    """
    problem, w, space = primal.problem, primal.fit.weights, primal.problem.space
    assert isinstance(space, LinearSpace) and problem.C == 1 and not problem.penalty.l2
    loss, penalty, c = problem.loss, problem.penalty, problem.c
    u = c * t
    (v, error), excess = space.image(u), _excess(u) * problem.intercept
    error, size = penalty.widened(w, v, error), math.sqrt(u @ t)
    slack = penalty.l1 - penalty.magnitude(v) - error
    tight = np.flatnonzero((w != 0) | (slack <= _TIGHT * space.norms * size))
    left = v - penalty.subgradient(w, v) if penalty.l1 else v
    room = np.minimum(t - loss.low * (1 - 2 * EPS), loss.high * (1 - 2 * EPS) - t)
    narrowest = min(loss.high, -loss.low)

    def moments_of(rows: np.ndarray, columns: np.ndarray) -> Moments:
        whole = len(rows) == len(t) and len(columns) == len(w)
        return space.moments if whole else space.moments.restricted(rows, columns)

    def on(rows: np.ndarray, columns: np.ndarray, whole: Moments | None = None, defect: float = 0.0) -> float:
        """The gap when these rows alone move, to put these columns right."""
        if whole is None and len(rows) < max(len(columns) + problem.intercept, 1):
            return math.inf
        part = whole or moments_of(rows, columns)
        if not can_factor(part):
            return math.inf
        gradient, unknown = np.zeros(part.p + 1), np.full(part.p + 1, excess)
        gradient[: len(columns)] = left[columns]
        unknown[: len(columns)] = error[columns] + excess * np.abs(
            part.centre[: len(columns)] - space.centre[columns]
        )
        length = curvature(part, 0.0, decide_rank=bool(whole) or not len(columns)).length(gradient, unknown)
        others = np.delete(np.arange(len(w)), tight)
        if not length < math.inf or (space.norms[others] * length > slack[others]).any():
            return math.inf
        moved = length * math.sqrt(c[rows] @ primal.slopes(t, rows) ** 2) + loss.smooth * length**2 / 2
        # Shrinking by θ makes the room that is missing, and costs at most θ times the objective.
        theta = max((length / np.sqrt(c[rows]) - room[rows]).max(), 0.0) / narrowest
        cost = moved + theta * (sums.most + primal.fit.penalty[1]) + defect * (size + length)
        return sums.gap + cost * (1 + sum_error(len(t)))

    free = np.flatnonzero(room > _FREE * narrowest) if loss.bounded else np.empty(0, int)
    free = free[:: max(1, len(free) // (20 * len(tight) + 200))]
    if (total := on(free, tight)) <= max(enough, 2 * sums.gap):
        return Gap(total, sums.bare_gap)
    everything = np.arange(len(t))
    whole = moments_of(everything, tight)
    if not can_factor(whole):
        return Gap(total, sums.bare_gap)
    found = curvature(whole, 0.0).dependence
    named = found.columns if len(tight) else np.empty(0, int)
    if not len(named):
        return Gap(min(total, on(everything, tight, whole)), sums.bare_gap)
    if penalty.l1:  # the subgradient need not obey the dependence
        return Gap()
    defect = found.defect(w[tight])
    total = on(free, tight[found.basis], None, defect)
    return Gap(
        min(total, on(everything, tight, whole, defect)), sums.bare_gap, (dependence.statement(whole, named),)
    )


def drift(primal: Primal) -> float:
    """At least what a kernel's rounding in `predict` can add to the loss."""
    fit, problem = primal.fit, primal.problem
    if fit.kernel_error is None:
        return 0.0
    furthest = np.abs(fit.r) * (1 + 2 * EPS) + 2 * fit.error
    return float((problem.c * problem.loss.slope(furthest)) @ fit.kernel_error)
