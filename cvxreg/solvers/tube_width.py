"""ν-SVR as a search for its ε.

The ε-SVR optimum plus the price of ε is convex in ε, with slope Cnν − Σ|a|. Between an ε whose multipliers
overspend that budget and one whose multipliers do not, a blend of the two answers spends it exactly.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from cvxreg.models.base import Point
from cvxreg.models.nu_svr import NuTube
from cvxreg.models.tube import Tube
from cvxreg.solvers.attempts import Judge
from cvxreg.solvers.interior_point import multipliers

_NARROWING = (0.98, 0.98, 0.8, 0.3, 0.0)  # an ε of 0 ends the narrowing


@dataclass(frozen=True)
class _End:
    epsilon: float
    excess: float  # Σ|a| − Cnν
    point: Point


def _blend(low: _End, high: _End) -> Point:
    share = min(high.excess / (high.excess - low.excess), 1.0) if low.excess > high.excess else 1.0
    mixed = {
        name: share * low.point[name] + (1 - share) * high.point[name] for name in low.point.keys() - {"b"}
    }
    return multipliers(mixed.pop("a")) | mixed


def search_width(judge: Judge, tube: NuTube, solve: Callable[[Judge, Tube], None]) -> None:
    """`solve` is a method for ε-SVR. Each of its answers starts from the last."""
    fine = min(judge.settings.tol / 10, 1e-11 if len(tube.C) <= 512 else 1.0)
    start, width, residuals = judge.start, np.inf, tube.data.y

    def at(epsilon: float) -> _End:
        nonlocal start, residuals
        inner = Judge(
            tube.at(epsilon),
            replace(judge.settings, tol=fine),
            judge.solver,
            judge.form,
            judge.deadline,
            start,
        )
        inner.steps = judge.steps
        solve(inner, inner.instance)  # type: ignore[arg-type]
        answer, judge.steps = inner.best, inner.steps + 1
        assert answer is not None and answer.multipliers is not None and answer.residuals is not None
        start, residuals = answer.start(), answer.residuals
        return _End(epsilon, np.abs(answer.multipliers).sum() - tube.price, start)

    high = at(tube.range / 2)  # the tube covers everything, so nothing is spent
    low, start, weights, last = None, judge.start, [1.0, 1.0], -1
    for step in range(60):
        if low is None:  # the width that the last residuals call for, narrowed until it overspends
            epsilon = min(tube.place(residuals)[2], high.epsilon) * _NARROWING[step]
        else:  # regula falsi, halving the weight of an end that stays put
            above, below = weights[0] * low.excess, weights[1] * high.excess
            epsilon = low.epsilon + width * min(max(above / (above - below), 0.01), 0.99)
        end = at(epsilon)
        side = int(end.excess <= 0 and epsilon > 0)
        low, high = (low, end) if side else (end, high)
        weights[side], weights[1 - side], last = 1.0, weights[1 - side] / (2 if side == last else 1), side
        if low is None and not judge.exhausted:
            continue
        nearest = low or high
        width = high.epsilon - nearest.epsilon if nearest.excess > 0 else 0.0
        # The blend's gap is about the width times the smaller of the two slopes.
        close = width * min(nearest.excess, -high.excess) <= fine * tube.price * max(
            high.epsilon, 1e-3 * tube.y_unit
        )
        final = judge.exhausted or step == 59 or width <= 1e-14 * tube.y_unit
        if (close or final) and (judge.propose(_blend(nearest, high)).ok or final):
            return
