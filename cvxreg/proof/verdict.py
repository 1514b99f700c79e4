"""From a problem's bounds to its certificate, in the model's own scaling."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from cvxreg.certificate import Certificate, Condition
from cvxreg.numerics.arithmetic import EPS
from cvxreg.proof.bounds import Gap
from cvxreg.proof.problem import Problem
from cvxreg.proof.scale import FLOOR

_LAST_STEPS = 16 * EPS  # the additions that bring the parts together, and the change of unit


class Bounds(NamedTuple):
    least: float  # the predictor's objective, from below
    most: float  # and from above
    returned: float  # what the rounding of `predict` can add to that
    gap: Gap
    scale: float
    floor: float = 0.0  # stands in for the scale where the optimum is zero


def certificate(
    problem: Problem,
    bounds: Bounds,
    tol: float,
    checks: Sequence[Condition],
    repair: float,
    notes: Sequence[str],
) -> Certificate:
    gap, up, down = bounds.gap, problem.unit * (1 + _LAST_STEPS), problem.unit * (1 - _LAST_STEPS)
    if not gap.total <= bounds.most:  # u = 0 is always feasible
        gap = Gap(bounds.most, min(gap.bare, bounds.most) if gap.bare >= 0 else bounds.most)
    scale, premises = bounds.scale, gap.premises
    if bounds.floor > scale:
        premises += (FLOOR,) if gap.total > tol * scale else ()
        scale = bounds.floor
    return Certificate(
        primal=float((bounds.most + bounds.returned) * up),
        dual=max(float(bounds.least * down - gap.total * up), 0.0),
        scale=float(scale * problem.unit),
        tol=tol,
        checks=tuple(checks),
        repair=float(repair),
        rounding=float(max(gap.total - gap.bare, 0.0) / scale) if scale else 0.0,
        notes=tuple(notes),
        excess=float(gap.total * up),
        premises=premises,
    )
