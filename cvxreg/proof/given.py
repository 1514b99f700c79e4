"""Judging a predictor exactly as it is given: no weight is clipped or zeroed, and its intercept stays.

The brackets of `bounds` sum to the gap for any intercept, because the dual point has Σu = 0.
"""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from cvxreg.certificate import Certificate, Condition
from cvxreg.proof.answer import Point
from cvxreg.proof.bounds import Primal
from cvxreg.proof.certify import by_brackets, needs_precision
from cvxreg.proof.conditions import OwnPoint
from cvxreg.proof.problem import Problem
from cvxreg.proof.spaces import LinearSpace
from cvxreg.proof.squares import certify_squares


def certify_given(problem: Problem, point: Point, tol: float) -> Certificate:
    """For the predictor of `point`'s weights and its b. Its u, if it has one, gives the lower bound."""
    assert point.b is not None
    weights = problem.space.weights(point)
    broken = []
    if problem.penalty.positive and weights.min() < 0:
        broken.append(Condition("primal feasibility: w", "w ≥ 0", math.inf, int(weights.argmin())))
        point = replace(point, w=np.maximum(weights, 0))
    if point.b and not problem.intercept:
        broken.append(Condition("primal feasibility: b", "b = 0", math.inf))
        point = replace(point, b=0.0)
    squares = isinstance(problem.space, LinearSpace) and not problem.loss.bounded
    proof = _squares(problem, point, tol) if squares else _brackets(problem, point, tol)
    if broken:  # outside the feasible set the objective is infinite, and only the lower bound stands
        return replace(proof, primal=math.inf, excess=math.inf, checks=tuple(broken))
    return proof


def _squares(problem: Problem, point: Point, tol: float) -> Certificate:
    assert point.w is not None and point.b is not None
    (answer,) = certify_squares([problem], problem.moments.exact(point.w, point.b)[0], tol)
    # Its notes describe the minimum-norm w, which this one need not be.
    proof = replace(answer.certificate, notes=())
    if problem.penalty.smooth or proof.gap <= tol:
        return proof
    general = _brackets(problem, point, tol)
    return replace(general, checks=proof.checks) if general.gap < proof.gap else proof


def _brackets(problem: Problem, point: Point, tol: float, precise: bool = False) -> Certificate:
    assert point.b is not None
    weights = problem.space.weights(point)
    primal = Primal.given(problem, problem.space.evaluate(weights, problem.penalty, precise), point.b)
    own = OwnPoint(primal.problem, point, primal.fit.r, 0.0)
    answer = by_brackets(primal, own.u, tol)
    if not precise and needs_precision(problem, answer, weights):
        return _brackets(problem, point, tol, precise=True)
    measured = replace(own, scale=answer.certificate.scale / problem.unit)
    return replace(answer.certificate, checks=measured.conditions())
