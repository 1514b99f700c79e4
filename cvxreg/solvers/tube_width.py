"""ν-SVR as a search for its ε.

The ε-SVR optimum plus the price of ε is convex in ε, with slope Cnν − Σ|a|. Between an ε whose multipliers
overspend that budget and one whose multipliers do not, a blend of the two answers spends it exactly.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from cvxreg.certificate import Condition
from cvxreg.models import SVR
from cvxreg.proof.answer import Point
from cvxreg.proof.conditions import OwnPoint
from cvxreg.proof.losses import Tube
from cvxreg.proof.problem import Problem
from cvxreg.solvers.attempts import Judge

_NARROWING = (0.98, 0.98, 0.8, 0.3, 0.0)  # an ε of 0 ends the narrowing


class _Inner(SVR):
    """An ε-SVR on the way. Only the last answer's conditions matter, so its own are not measured."""

    def formulas(self) -> dict[str, str]:
        return {}

    def conditions(self, own: OwnPoint) -> list[Condition]:
        return []


@dataclass(frozen=True)
class _End:
    epsilon: float
    excess: float  # Σ|a| − Cnν
    point: Point


def _blend(low: _End, high: _End) -> Point:
    share = min(high.excess / (high.excess - low.excess), 1.0) if low.excess > high.excess else 1.0

    def mixed(first: np.ndarray | None, second: np.ndarray | None) -> np.ndarray | None:
        if first is None or second is None:
            return None
        return np.where(first == second, first, share * first + (1 - share) * second)

    return Point(mixed(low.point.w, high.point.w), mixed(low.point.u, high.point.u))


def search_width(judge: Judge, problem: Problem, solve: Callable[[Judge, Problem], None]) -> None:
    """`solve` is a method for ε-SVR. Each of its answers starts from the last."""
    data, budget = problem.data, problem.loss.budget(problem.c)
    fine = min(judge.settings.tol / 10, 1e-11 if len(data.y) <= 512 else 1.0)
    start, width, residuals = judge.start, np.inf, data.y

    def at(epsilon: float) -> _End:
        nonlocal start, residuals
        inner = replace(problem, model=_Inner(), loss=Tube(epsilon=epsilon))
        answer = judge.aside(solve, inner, fine, start)
        assert answer.multipliers is not None and answer.residuals is not None
        start, residuals = answer.start(), answer.residuals
        return _End(epsilon, np.abs(answer.multipliers).sum() - budget, start)

    high = at(float(np.ptp(data.y)) / 2)  # the tube covers everything, so nothing is spent
    low, start, weights, last = None, judge.start, [1.0, 1.0], -1
    for step in range(60):
        if low is None:  # the width that the last residuals call for, narrowed until it overspends
            epsilon = (
                min(
                    problem.loss.place(residuals, data.weights if data.weighted else None)[1].epsilon,
                    high.epsilon,
                )
                * _NARROWING[step]
            )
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
        close = width * min(nearest.excess, -high.excess) <= fine * budget * max(
            high.epsilon, 1e-3 * problem.y_unit
        )
        final = judge.exhausted or step == 59 or width <= 1e-14 * problem.y_unit
        if (close or final) and (judge.propose(_blend(nearest, high)).ok or final or judge.too_near):
            return
