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


def cap(problem: Problem, r: np.ndarray, t: np.ndarray | None = None) -> float:
    """The furthest that a residual counts, from those of the sampled rows and their multipliers."""
    data, loss = problem.data, problem.loss
    # A row that is held on a kink, or fitted exactly, says nothing of the spread of the others.
    counted = None if t is None or loss.smooth else loss.room(t) <= _FREE * min(loss.high, -loss.low)
    spread, tied = robust_spread(r, counted, _ROUNDINGS * EPS * data.y_size)
    if tied or loss.bounded:  # then all the rows that were counted may be far
        spread = min(spread or math.inf, problem.y_unit)
    return CAP * spread


def floor(problem: Problem, w: np.ndarray | None, objective: float) -> float:
    """A scale for a problem whose optimum is shown to be zero to within rounding; for any other, 0.

    `objective` is at w, which is None for a kernel.
    """
    data, space = problem.data, problem.space
    unit, total = problem.y_unit, problem.c.sum()
    if problem.flat:
        return total * problem.loss.growth(_EXACT_FIT * unit)
    if w is None or not problem.penalty.absent or not isinstance(space, LinearSpace):
        return 0.0
    if objective > total * problem.loss.growth(_EXACT_FIT * unit):
        return 0.0  # it would be under the scale that there is

    def exact_fit(w: np.ndarray) -> float:
        moments = space.moments
        r = residuals(data.X, w, data.y, moments.level - moments.centre @ w)[0]
        worst = np.abs(r - np.average(r, weights=data.weights) * problem.intercept).max()
        shares = np.abs(w) * space.spread
        terms = shares.sum() + np.abs(w) @ np.abs(moments.centre) + data.y_size
        rounding = EPS * min(terms, _CANCELLATION * data.y_size)
        if not worst <= _ROUNDINGS * rounding:
            return 0.0
        # One large column must not excuse the others, so the least of them that matters sets the size too.
        least = shares[shares > 16 * max(worst, rounding)].min(initial=math.inf)
        return total * problem.loss.growth(_EXACT_FIT * min(unit, 100 * least))

    found = exact_fit(w)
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
