"""Completing a solver's point to a predictor, by one rule for every solver, and judging it."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from cvxreg.numerics.arithmetic import residuals
from cvxreg.proof import bounds, repair, scale
from cvxreg.proof.answer import Answer, Point
from cvxreg.proof.bounds import Primal
from cvxreg.proof.conditions import OwnPoint
from cvxreg.proof.curvature import can_factor, curvature
from cvxreg.proof.problem import Problem
from cvxreg.proof.spaces import Fit, KernelSpace, LinearSpace
from cvxreg.proof.squares import certify_squares
from cvxreg.proof.verdict import Bounds, certificate

_ROUNDING = 1e-13  # a multiplier or a weight this far under its usual size is zero, whatever else is so
_CHEAP = 1e-3  # of tol: a gap under this, from a quick evaluation, is not worth an exact one


def certify(problem: Problem, point: Point, tol: float) -> Answer:
    space, penalty = problem.space, problem.penalty
    given = space.weights(point)
    weights = np.maximum(given, 0) if penalty.positive else given
    squares = isinstance(space, LinearSpace) and not problem.loss.bounded
    bare = point.u is None and point.b is None and point.r is None  # then the point is its predictor
    if squares and bare and np.array_equal(weights, given):
        return _squares(problem, weights, None, tol)

    fit = space.evaluate(given, penalty)
    primal = Primal.completed(problem, fit)
    r = _own_residuals(problem, point, fit, primal)
    # The scale is not known yet, and only the sizes of a smooth loss's conditions need it.
    own = OwnPoint(primal.problem, point, r, 0.0)
    u, swept = _swept(own, weights, tol)

    def judged(weights: np.ndarray, u: np.ndarray) -> Answer:
        if squares:
            return _squares(problem, weights, u, tol)
        if np.array_equal(weights, given):
            return _refined(problem, primal, u, tol)
        return _refined(problem, Primal.completed(problem, space.evaluate(weights, penalty)), u, tol)

    answer = judged(swept, u)
    if answer.certificate.gap > tol and not (np.array_equal(swept, weights) and np.array_equal(u, own.u)):
        answer = min(answer, judged(weights, own.u), key=lambda answer: answer.certificate.gap)
    if answer.predictor.precise and point.factor is None:  # so the first residuals were too rough
        fit = space.evaluate(given, penalty, precise=True)
        own = replace(own, r=_own_residuals(problem, point, fit, Primal.completed(problem, fit)))
    proof = answer.certificate
    measured = replace(own, scale=proof.scale / problem.unit)
    return replace(answer, certificate=replace(proof, checks=measured.conditions()))


def _own_residuals(problem: Problem, point: Point, fit: Fit, primal: Primal) -> np.ndarray:
    if point.factor is not None and point.w is not None:
        return residuals(
            np.ascontiguousarray(point.factor), point.w, problem.data.y, (point.b or 0.0) + point.shift
        )[0]
    return primal.fit.r if point.b is None else fit.r - (point.b - fit.b)


def _swept(own: OwnPoint, weights: np.ndarray, tol: float) -> tuple[np.ndarray, np.ndarray]:
    """u and the weights, with zeros where the optimum has them. General solvers only come near zero.

    Of two numbers whose product is zero at the optimum, the relatively smaller one is taken for zero.
    """
    problem, u, space, penalty = own.problem, own.u, own.problem.space, own.problem.penalty
    if problem.flat:
        return np.zeros_like(u), np.zeros_like(weights)
    if problem.model.has_support_vectors:
        depth = (problem.loss.epsilon - np.abs(own.r)) / own.residual
        u = u * (
            np.abs(u) > np.clip(depth, _ROUNDING, math.sqrt(tol)) * np.minimum(own.multiplier, problem.c)
        )
    if not isinstance(space, LinearSpace):
        return u, u
    if not penalty.smooth:
        reach = space.norms * math.sqrt(u @ (u / problem.data.weights))
        with np.errstate(divide="ignore", invalid="ignore"):
            slack = np.nan_to_num((penalty.l1 - penalty.magnitude(own.image)) / (penalty.l1 or reach))
        shares = np.abs(weights) * space.spread
        weights = weights * (shares > np.clip(slack, _ROUNDING, math.sqrt(tol)) * problem.y_unit)
    return u, weights


def shortest(problem: Problem, point: Point) -> Point:
    """Without a penalty, dependent columns leave w open. This is the shortest that predicts the same."""
    space, penalty = problem.space, problem.penalty
    if not (
        isinstance(space, LinearSpace) and penalty.absent and penalty.smooth and can_factor(space.moments)
    ):
        return point
    assert point.w is not None
    w = curvature(space.moments, 0.0).dependence.shortest(point.w)
    return replace(point, w=w, b=None if point.b is None else point.b + space.centre @ (point.w - w))


def _squares(problem: Problem, w: np.ndarray, u: np.ndarray | None, tol: float) -> Answer:
    space = problem.space
    assert isinstance(space, LinearSpace)
    moments = space.moments
    if problem.penalty.absent and not moments.tall:  # the optimum may be zero, which float64 cannot show
        (answer,) = certify_squares([problem], moments.at(w), tol)
    else:
        (answer,) = certify_squares([problem], moments.along(w[None]), tol, factor=bool(moments.curvatures))
        if not is_sharp(problem, answer):
            (answer,) = certify_squares([problem], moments.at(w), tol)
    if problem.penalty.smooth or answer.certificate.gap <= tol:
        return answer
    primal = Primal.completed(problem, space.evaluate(w, problem.penalty))
    general = by_brackets(primal, problem.c * primal.fit.r if u is None else u, tol)
    if general.certificate.gap < answer.certificate.gap:
        return replace(general, certificate=replace(general.certificate, checks=answer.certificate.checks))
    return answer


def is_sharp(problem: Problem, answer: Answer) -> bool:
    """Whether an answer from a quick evaluation of the squares is as good as an exact one would show it."""
    proof = answer.certificate
    apart = proof.primal - proof.dual - (proof.excess or 0.0)
    # A smooth penalty has a closed form, from which users expect far more than tol.
    closed = not problem.penalty.smooth or proof.gap <= _CHEAP * proof.tol
    # On wide data the allowances add up over the columns, so there a gradient at rounding's level will do.
    closed = closed or (not problem.moments.tall and proof.worst.residual <= _CHEAP**2 * proof.tol)
    return proof.ok and closed and apart <= 10 * _CHEAP * proof.tol * proof.scale


def _refined(problem: Problem, primal: Primal, u: np.ndarray, tol: float) -> Answer:
    """`by_brackets`, and again in twice the precision if a kernel's rounding is what stands in the way."""
    answer, weights = by_brackets(primal, u, tol), primal.fit.weights
    if needs_precision(problem, answer, weights):
        fit = problem.space.evaluate(weights, problem.penalty, precise=True)
        return by_brackets(Primal.completed(problem, fit), u, tol)
    return answer


def needs_precision(problem: Problem, answer: Answer, weights: np.ndarray) -> bool:
    proof, space = answer.certificate, problem.space
    return (
        isinstance(space, KernelSpace)
        and proof.tol < proof.gap < proof.tol + 4 * proof.rounding
        and space.gram.can_refine(weights)
    )


def by_brackets(primal: Primal, u: np.ndarray, tol: float) -> Answer:
    """The general certificate, with no conditions yet: the least gap among the repairs of u."""
    problem, fit = primal.problem, primal.fit
    linear, penalty, sample = isinstance(problem.space, LinearSpace), problem.penalty, problem.data.sample
    t = repair.feasible(problem, u, fit.r)
    sums = primal.sums(t, scale.caps(problem, fit.r[None, sample], t[sample])[0])
    least, most = (part + primal.price for part in fit.penalty)
    own = max(least, 0.0) + sums.capped
    floor = scale.floor(problem, fit.weights if linear else None, most + sums.most)
    enough = tol * max(own, floor)

    def gap_at(t: np.ndarray, sums: bounds.Sums, project: bool) -> bounds.Gap:
        gap = bounds.Gap() if penalty.absent else bounds.by_scaling(primal, t, sums, 1e-4 * enough)
        if project and linear and not penalty.l2 and not min(gap.total, most + sums.most) <= enough / 10:
            gap = min(gap, bounds.by_projection(primal, t, sums, enough / 10))
        return gap

    gap = gap_at(t, sums, project=penalty.absent)
    # Aligning is a dense solve. With an l2 penalty it would only sharpen a gap that already passes.
    if linear and not min(gap.total, most + sums.most) <= enough * (0.75 if penalty.l2 else 0.1):
        aligned = repair.aligned(problem, fit.weights, t)
        other = t if aligned is None else repair.feasible(problem, aligned, fit.r)
        if (better := gap_at(other, primal.sums(other), project=True)) < gap:
            gap, t = better, other
    drift = bounds.drift(primal)
    gap = gap._replace(total=gap.total + drift)

    size = max(np.abs(u).max(), own / (len(u) * problem.y_unit))
    moved = np.abs(problem.c * t - u).max() / size if size else 0.0
    found = Bounds(least + sums.least, most + sums.most, 0.0, gap, own, floor)
    supported = problem.model.has_support_vectors
    predictor = replace(
        problem.space.predictor(fit.weights, u if supported else None, fit.b),
        epsilon=problem.loss.epsilon if supported else None,
        interval=primal.interval,
        precise=fit.precise,
    )
    return Answer(predictor, certificate(problem, found, tol, (), moved, _notes(primal)), fit.r, u)


def _notes(primal: Primal) -> list[str]:
    problem, (low, high), notes = primal.problem, primal.interval, []
    if problem.flat and (span := np.ptp(problem.data.y)):
        notes.append(
            f"The tube covers all the data: ε = {problem.loss.epsilon:g} exceeds the spread of y, which lies "
            f"within ±{span / 2:g} of its midpoint, so the fit is flat. Lower epsilon, or scale y."
        )
    if high - low > 1e-5 * problem.y_unit:
        notes.append(
            f"Any intercept in the interval from {low:.10g} to {high:.10g} is equally good; "
            "its midpoint is used."
        )
    return notes
