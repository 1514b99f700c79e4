"""What a gap is relative to.

The scale is the objective with each row's loss capped at a robust spread of the residuals. So it does not
grow with a row that moves further out, nor with a column that explains y, and it never exceeds the objective.
"""

from __future__ import annotations

import math

import numpy as np

from cvxreg.data.dataset import robust_spread
from cvxreg.numerics.arithmetic import EPS, residuals
from cvxreg.proof.curvature import can_factor, least_squares
from cvxreg.proof.problem import Problem
from cvxreg.proof.spaces import LinearSpace

CAP = 6.0  # robust spreads; ordinary noise stays inside it
_ROUNDINGS = 2.0**12  # of a prediction's terms; numbers saved with 13 digits or more fit to within this
_CANCELLATION = 1e4  # terms that exceed y by more than this do not widen what counts as its rounding
_EXACT_FIT = 1e-3  # of y's spread: the residual that stands in for the scale where the optimum is zero
_FREE = 1e-6  # of its box; a multiplier with this much room holds its row on a kink of the loss
FLOOR = "The optimum is zero to within rounding, so the gap is relative to the size of y"


def caps(problem: Problem, R: np.ndarray, t: np.ndarray | None = None) -> list[float]:
    """The furthest that a residual counts, for each row of R: the sampled residuals, with multipliers t."""
    loss = problem.loss
    # A row that is held on a kink, or fitted exactly, says nothing of the spread of the others.
    counted = None if t is None or loss.smooth else loss.room(t) <= _FREE * min(loss.high, -loss.low)
    return [
        # In these two cases, all the rows that were counted may be far.
        CAP * (min(spread or math.inf, problem.y_unit) if tied or loss.bounded else spread)
        for spread, tied in robust_spread(R, counted, _ROUNDINGS * EPS * problem.data.y_size)
    ]


def floor(problem: Problem, w: np.ndarray | None, objective: float) -> float:
    """A scale for a problem whose optimum is shown to be zero to within rounding; for any other, 0.

    `objective` is at w, which is None for a kernel.
    """
    data, space = problem.data, problem.space

    def size(unit: float) -> float:
        return problem.C * data.total_weight * problem.loss.growth(_EXACT_FIT * unit)

    if problem.flat:
        return size(problem.y_unit)
    if w is None or not problem.penalty.absent or not isinstance(space, LinearSpace):
        return 0.0
    if objective > size(2 * max(map(abs, data.y_range))) or objective > size(unit := problem.y_unit):
        return 0.0  # it would be under the scale that there is

    def exact_fit(w: np.ndarray, worst: float | None = None) -> float:
        moments = space.moments
        if worst is None:
            r = residuals(data.X, w, data.y, moments.level - moments.centre @ w)[0]
            worst = np.abs(r - np.average(r, weights=data.weights) * problem.intercept).max()
        shares = np.abs(w) * space.spread
        terms = shares.sum() + np.abs(w) @ np.abs(moments.centre) + data.y_size
        rounding = EPS * min(terms, _CANCELLATION * data.y_size)
        if not worst <= _ROUNDINGS * rounding:
            return 0.0
        # One large column must not excuse the others, so the least of them that matters sets the size too.
        least = shares[shares > 16 * max(worst, rounding)].min(initial=math.inf)
        return size(min(unit, 100 * least))

    found = exact_fit(w, None if problem.loss.bounded else math.sqrt(2 * objective / problem.c.min()))
    if found:
        return found
    # Any w can be the witness; the user still gets their own.
    columns = np.flatnonzero(w) if problem.penalty.positive else np.arange(len(w))
    if not len(columns) or not can_factor(space.moments):
        return 0.0
    if not problem.penalty.positive:
        return exact_fit(least_squares(space.moments, 0.0))
    witness = w.copy()
    witness[columns] = least_squares(space.moments.restricted(slice(None), columns), 0.0, start=w[columns])
    return exact_fit(np.maximum(witness, 0))
