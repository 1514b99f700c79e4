"""Least squares and ridge: one factorisation, then iterative refinement on exact residuals."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from scipy.linalg import eigh

from cvxreg.numerics.arithmetic import EPS, residuals
from cvxreg.numerics.linalg import cholesky, cholesky_solve, shifted_solves
from cvxreg.proof.answer import Point
from cvxreg.proof.curvature import can_factor, least_squares
from cvxreg.proof.problem import Problem
from cvxreg.solvers.attempts import Judge
from cvxreg.solvers.sparse_squares import FEWEST_PASSES, by_gradients, by_lsqr, passes_per_factorisation

_FACTORED_ROWS = 4000  # of a wide sparse problem; past this, iterating is cheaper
_MOST_PASSES = 2000  # of conjugate gradients, before a surer method takes over
_DAMPING = 1e-10  # of the rows' Gram matrix, where there is no penalty; refinement removes its effect


def _by_columns(judge: Judge, problem: Problem) -> np.ndarray:
    return least_squares(problem.moments, problem.penalty.l2, judge.proceed)


def by_rows(judge: Judge, problem: Problem) -> np.ndarray:
    """More features than rows: w = Aᵀu with (AAᵀ + λI)u = y, for A = √S(X − centre)."""
    moments, data, lam = problem.moments, problem.data, problem.penalty.l2
    root = np.sqrt(data.weights)
    if (L := problem.space.factors.get(key := ("rows", lam))) is None:
        # Centring leaves K singular along √s, a direction that no centred residual has.
        K = moments.row_gram
        K = K + moments.intercept * K.diagonal().mean() / data.total_weight * np.outer(root, root)
        # Dependent rows leave it singular too, and what a tiny pivot lets in would swamp w.
        least = 0.0 if lam else _DAMPING
        L = cholesky(lambda jitter: K + (lam + (least + jitter) * (K.diagonal().max() or 1)) * np.eye(len(K)))
        problem.space.factors[key] = L
    u, w, r, last = np.zeros(len(L)), np.zeros(moments.p), data.y - moments.level, np.inf
    while judge.proceed():
        if not lam:  # identical rows can be fitted only on average
            group = moments.repeats
            r = np.bincount(group, data.weights * r)[group] / np.bincount(group, data.weights)[group]
        missing = root * (r - moments.intercept * np.average(r, weights=data.weights)) - lam * u
        step = cholesky_solve(L, missing)
        change = moments.centred.T @ step
        if not (length := float(np.linalg.norm(change))) < last / 2:
            break
        u, w, last = u + step, w + change, length
        if length < 1e-8 * np.linalg.norm(w):
            break
        r = residuals(data.X, w, data.y, moments.level - moments.centre @ w)[0]
    return w


def solve_squares(judge: Judge, problem: Problem) -> None:
    moments, lam = problem.moments, problem.penalty.l2
    routes: list[Callable[[Judge, Problem], np.ndarray | None]] = []
    passes = passes_per_factorisation(problem.data)
    if passes >= FEWEST_PASSES and (lam or moments.p > moments.n):  # otherwise the proof has to factor X
        routes.append(partial(by_gradients, passes=min(passes, _MOST_PASSES)))
    if (
        not moments.tall
        and moments.p > moments.n
        and (moments.n <= _FACTORED_ROWS or not problem.data.is_sparse)
    ):
        routes.append(by_rows)
    elif not moments.tall and (lam > 0 or moments.p > moments.n):
        routes.append(by_lsqr)
    if can_factor(moments, lam):
        routes.append(_by_columns)
    for route in routes:
        if (w := route(judge, problem)) is not None:
            judge.propose(Point(w))
        if judge.finished:
            return


def ridge_path(problems: Sequence[Problem], tol: float) -> np.ndarray | None:
    """A row of w for each λ, from one decomposition. None for sparse X that is too large for that."""
    moments = problems[0].moments
    penalties = np.array([[problem.penalty.l2] for problem in problems])
    if moments.tall:
        H, correlation = moments.gram[: moments.p, : moments.p], moments.origin.correlation[0, :-1]
        values, V = eigh(H, driver="evd")
        shrink = 1 / np.maximum(values + penalties, EPS * values[-1] or 1.0)
        W = (correlation @ V * shrink) @ V.T
        # One step of refinement, without which small columns lose digits.
        return W + ((correlation - W @ H - penalties * W) @ V * shrink) @ V.T
    if moments.data.is_sparse and moments.n > _FACTORED_ROWS:
        return None
    y = np.sqrt(moments.data.weights) * (moments.data.y - moments.level)
    duals = shifted_solves(moments.row_gram, y, penalties[:, 0])
    return duals @ moments.centred if not moments.data.is_sparse else (moments.centred.T @ duals.T).T.copy()
