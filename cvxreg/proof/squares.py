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
from cvxreg.proof.conditions import stationarity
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
    mean = (np.abs(at.correlation[:, -1]) + at.correlation_error[:, -1]) / total * moments.intercept
    error = at.correlation_error[:, :-1] + np.outer(mean, moments.sum_bounds)
    kappa, bracket = penalty.bracket(at.w, at.correlation[:, :-1], error)
    rows = (1 - kappa) ** 2 * (at.loss + at.loss_error) + total * mean**2 / 2
    return (rows + bracket) * (1 + sum_error(moments.n))


def _by_curvature(moments: Moments, penalty: Penalty, at: Evaluation, k: int) -> Gap:
    """½gᵀH⁻¹g for the least subgradient g: a small gradient proves nothing when X is ill-conditioned."""
    w, v = at.w[k], at.correlation[k, :-1]
    plain = penalty.absent and penalty.smooth
    factored = curvature(moments, penalty.l2, decide_rank=plain)
    gradient = np.append(v - penalty.subgradient(w, v), at.correlation[k, -1])
    error = np.append(penalty.widened(w, v, at.correlation_error[k, :-1]), at.correlation_error[k, -1])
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

    lower = np.maximum(at.loss - at.loss_error, 0)
    scales = least + np.minimum(lower, total * np.square(scale.caps(problems[0], sampled)) / 2)
    floors = [
        scale.floor(problem, w, objective)
        for problem, w, objective in zip(problems, at.w, upper, strict=True)
    ]
    sizes = np.sqrt(2 * np.maximum(scales, floors))
    checks = _conditions(problems[0], penalties, at, sizes)
    moved = np.abs(at.correlation[:, -1]) / np.where(sizes > 0, sizes * math.sqrt(total), 1.0)
    plain = penalties.absent and penalties.smooth
    wide, notes = plain and moments.p + moments.intercept > moments.n, []
    if wide:
        notes = [_SHORTEST]
    elif plain and len(named := curvature(moments, 0.0).dependence.columns):
        notes = [f"Because {data.listed(named)} are constant or dependent, w is the minimum-norm solution."]
    sharp = tol * (_SHARP if moments.tall and penalties.smooth else 1.0)

    answers = []
    rows = np.array(
        [lower + least, upper, returned * (length + returned), scaled, scales, floors, moved, at.b]
    )
    for k, (low, high, rounded, first, own, floor, repair, b) in enumerate(rows.T.tolist()):
        problem, gap = problems[k], Gap(first, first)
        if wide and not floor:
            gap = min(gap, _by_repeats(moments, at.w[k], b))
        good = gap.total <= max(sharp * own, wide * tol * floor)
        if factor and not good and can_factor(moments, problem.penalty.l2):
            gap = min(_by_curvature(moments, problem.penalty, at, k), gap)
        if plain:  # the whole gap is the projection
            repair = math.sqrt(min(gap.bare, high) / (max(own, floor) or 1.0))
        proof = certificate(
            problem, Bounds(low, high, rounded, gap, own, floor), tol, checks[k], repair, notes
        )
        answers.append(Answer(Predictor(b, at.w[k]), proof))
    return answers


def _conditions(
    problem: Problem, penalties: Penalty, at: Evaluation, sizes: np.ndarray
) -> list[tuple[Condition, ...]]:
    """At u = s·r, where only stationarity in w and b can fail. `sizes` are those of u."""
    assert isinstance(problem.space, LinearSpace)
    formulas = problem.model.formulas()
    parts = stationarity(problem.space, penalties, at.w, at.correlation[:, :-1], sizes[:, None], 1.0)
    of_w = Condition.measure_each([("stationarity: w", formulas["stationarity: w"])] * len(sizes), *parts)
    if not problem.intercept:
        return [(check,) for check in of_w]
    root = math.sqrt(problem.data.total_weight)
    return [
        (
            check,
            Condition(
                "stationarity: b",
                formulas["stationarity: b"],
                abs(correlation) / (size * root) if size else 0.0,
            ),
        )
        for check, correlation, size in zip(of_w, at.correlation[:, -1].tolist(), sizes.tolist(), strict=True)
    ]
