"""The certificate of the squared loss on the columns of X, for many penalties at once.

It is the gap of `bounds`, at u = s·r or its projection. There the rows' brackets sum to a closed form, so it
needs only the loss and its gradient, which a Gram matrix gives without another pass over the data.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from cvxreg.certificate import Condition
from cvxreg.numerics.arithmetic import EPS, residuals, sum_error
from cvxreg.proof import dependence, scale
from cvxreg.proof.answer import Answer, Predictor
from cvxreg.proof.bounds import Gap
from cvxreg.proof.conditions import in_order, stationarity
from cvxreg.proof.curvature import can_factor, curvature
from cvxreg.proof.moments import Evaluation, Moments
from cvxreg.proof.penalties import Penalty
from cvxreg.proof.problem import Problem
from cvxreg.proof.spaces import LinearSpace
from cvxreg.proof.verdict import Bounds, certificate

_SHARP = 1e-6  # of tol: where a factorisation is cheap, a gap above this is worth one
_SHORTEST = "There are more coefficients than rows, so many w fit equally well: this is the shortest."


def _by_scaling(moments: Moments, penalty: Penalty, at: Evaluation) -> np.ndarray:
    """The gap at u = κ·s·(r − its mean)."""
    total = moments.data.total_weight
    mean = (np.abs(at.pull[:, -1]) + at.pull_error[:, -1]) / total * moments.intercept
    error = at.pull_error[:, :-1] + np.outer(mean, moments.sum_bounds)
    kappa, bracket = penalty.bracket(at.w, at.pull[:, :-1], error)
    rows = (1 - kappa) ** 2 * (at.loss + at.loss_error) + total * mean**2 / 2
    return (rows + bracket) * (1 + sum_error(moments.n))


def _by_curvature(moments: Moments, penalty: Penalty, at: Evaluation, k: int) -> Gap:
    """½gᵀH⁻¹g for the least subgradient g: a small gradient proves nothing when X is ill-conditioned."""
    w, v = at.w[k], at.pull[k, :-1]
    plain = penalty.absent and penalty.smooth
    factored = curvature(moments, penalty.l2, decide_rank=plain)
    gradient = np.append(v - penalty.subgradient(w, v), at.pull[k, -1])
    error = np.append(penalty.widened(w, v, at.pull_error[k, :-1]), at.pull_error[k, -1])
    length, named = factored.length(gradient, error), factored.dependence.columns
    if not len(named):
        return Gap(length**2 / 2, length**2 / 2)
    size = math.sqrt(2 * (at.loss[k] + at.loss_error[k]))
    total = length**2 / 2 + factored.dependence.defect(w) * size
    return Gap(total, length**2 / 2, (dependence.statement(moments, named),)) if total >= 0 else Gap()


def _by_repeats(moments: Moments, w: np.ndarray, b: float) -> Gap:
    """The gap at a u that sums to zero over each set of identical rows, so that Xᵀu = 0 exactly."""
    data, s = moments.data, moments.data.weights
    r, _, error = residuals(data.X, w, data.y, b)
    group = moments.repeats
    error += sum_error(np.bincount(group)[group]) * np.abs(r)
    first = np.unique(group)
    if not moments.intercept:  # nothing can fit a row of zeros, so its u is free
        first = first[np.asarray((data.X != 0).sum(axis=1)).ravel()[first] > 0]
    sums = np.abs(np.bincount(group, s * r)) + np.bincount(group, s * error)
    squares = sums[first] ** 2 / np.bincount(group, s)[first]
    total = float(squares.sum() / 2 * (1 + 2 * sum_error(moments.n)))
    return Gap(total, total)


def certify_squares(
    problems: Sequence[Problem], at: Evaluation, tol: float, factor: bool = True
) -> list[Answer]:
    """An answer for each problem and its row of `at`. They share their space, and differ in l1 and l2."""
    space, data = problems[0].space, problems[0].data
    assert isinstance(space, LinearSpace)
    moments, total = space.moments, data.total_weight
    l1, l2 = np.array([[problem.penalty.l1, problem.penalty.l2] for problem in problems]).T[:, :, None]
    penalties = Penalty(l1, l2, problems[0].penalty.positive)
    least, most = penalties.value(at.w)
    scaled = _by_scaling(moments, penalties, at)
    sampled = data.y[data.sample] - at.w @ data.X[data.sample].T
    # `predict` rounds each of its values, and makes an error of the second order.
    length = np.sqrt(2 * np.abs(at.loss + at.loss_error))
    terms = np.abs(at.w) @ moments.uncentred_norms[:-1] + np.abs(at.b) * math.sqrt(total)
    returned = EPS * (math.sqrt(data.weights @ data.y**2) + length) + 2 * ((moments.p + 2) * EPS) ** 2 * terms
    upper = at.loss + at.loss_error + most

    answers = []
    for k, problem in enumerate(problems):
        w, penalty, loss = at.w[k], problem.penalty, max(at.loss[k] - at.loss_error[k], 0.0)
        spread = scale.cap(problem, sampled[k])
        own = least[k] + min(loss, total * spread**2 / 2)
        gap, plain = Gap(scaled[k], scaled[k]), penalty.absent and penalty.smooth
        floor = scale.floor(problem, w, upper[k])
        sharp = tol * own * (_SHARP if moments.tall and penalty.smooth else 1.0)
        wide = plain and moments.p + moments.intercept > moments.n
        if wide and not floor:
            gap = min(gap, _by_repeats(moments, w, at.b[k]))
        if factor and not gap.total <= max(sharp, wide * tol * floor) and can_factor(moments, penalty.l2):
            gap = min(_by_curvature(moments, penalty, at, k), gap)
        notes = [_SHORTEST] * wide
        if plain and not wide and len(named := curvature(moments, 0.0).dependence.columns):
            notes = [
                f"Because {data.listed(named)} are constant or dependent, w is the minimum-norm solution."
            ]
        bounds = Bounds(loss + least[k], upper[k], returned[k] * (length[k] + returned[k]), gap, own, floor)
        checks = _conditions(problem, space, w, at.pull[k], math.sqrt(2 * max(own, floor)))
        repair = (
            math.sqrt(min(gap.bare, upper[k]) / (max(own, floor) or 1.0))
            if plain
            else abs(at.pull[k, -1]) / (math.sqrt(2 * own * total) or 1.0)
        )
        proof = certificate(problem, bounds, tol, checks, repair, notes)
        answers.append(Answer(Predictor(float(at.b[k]), w), proof))
    return answers


def _conditions(
    problem: Problem, space: LinearSpace, w: np.ndarray, pull: np.ndarray, size: float
) -> tuple[Condition, ...]:
    """At u = s·r, where only stationarity in w and b can fail."""
    formulas = problem.model.formulas()
    found: dict[str, tuple] = {
        "stationarity: w": stationarity(space, problem.penalty, w, pull[:-1], np.asarray(size), 1.0)
    }
    if problem.intercept:
        found["stationarity: b"] = abs(pull[-1]), size * math.sqrt(problem.data.total_weight)
    return in_order([Condition.measure(name, formulas[name], *parts) for name, parts in found.items()])
