"""The squared loss with a penalty that has a kink at zero: the lasso, the elastic net and w ≥ 0.

Only the columns that may matter are solved for. Those whose pull exceeds l1 are let in, until none does.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from cvxreg.progress import announce
from cvxreg.proof.answer import Point
from cvxreg.proof.curvature import curvature
from cvxreg.proof.moments import Moments
from cvxreg.proof.penalties import Penalty
from cvxreg.proof.problem import Problem
from cvxreg.solvers.attempts import Judge
from cvxreg.solvers.subproblems import Dense, Sparse, Subproblem, Whole, newton

_WHOLE_GRAM = 400  # columns up to which a Gram matrix of them all costs only a few passes
_FIRST_COLUMNS = 64
_ROUNDS = 200
_EXACT_STEPS, _EXACT_COLUMNS = 8, 1000
_SMALL = 10**5  # entries; digits are nearly free on a small problem, and users expect them


def _subproblem(moments: Moments, fits: int) -> Subproblem:
    if moments.tall and moments.p <= _WHOLE_GRAM * np.sqrt(fits):
        return Whole(moments)
    return Sparse(moments) if moments.data.is_sparse else Dense(moments)


def _minimise(
    part: Subproblem, penalty: Penalty, w: np.ndarray, tol: float, proceed: Callable[[], bool]
) -> np.ndarray:
    """From this w, to about this relative gap."""
    if isinstance(part, Whole):
        return part.minimise(penalty, w, tol, proceed)
    w, norms = w.copy(), np.where(part.norms > 0, part.norms, np.inf)
    solved = False
    for _ in range(_ROUNDS):
        v, loss = part.gradient(w)
        gap = part.gap(penalty, w, v, loss)
        excess = (penalty.pull(v) - penalty.l1) / norms
        support = np.flatnonzero(w)
        excess[support] = np.inf
        entering = int(np.count_nonzero(excess > 0)) - len(support)
        if gap <= tol or (solved and not entering) or not proceed():
            break
        announce(f"native: gap {gap:.0e} on {len(support):,} columns")
        # Some columns that are near their limit come too, since they would be the next.
        count = len(support) + min(max(_FIRST_COLUMNS, len(support)), 2 * entering + len(support) // 10 + 10)
        columns = np.sort(np.argpartition(-excess, min(count, len(w)) - 1)[:count])
        solved = entering <= len(support) // 20
        columns = part.restrict(columns)
        w[columns] = part.minimise(
            penalty, w[columns], tol / 2 if solved else max(gap / 30, tol / 2), proceed
        )
    return w


def _goal(problem: Problem, tol: float) -> float:
    return min(tol / 2, 1e-13) if problem.data.entries <= _SMALL else tol / 4


def _exact_step(moments: Moments, penalty: Penalty, w: np.ndarray) -> np.ndarray | None:
    """Newton's, from the data itself, for columns too alike for their Gram matrix to tell apart."""
    v = moments.at(w).pull[0, :-1]
    columns = np.flatnonzero((w != 0) | (penalty.pull(v) > penalty.l1))
    if not 0 < len(columns) <= _EXACT_COLUMNS:
        return None
    T = curvature(moments.restricted(slice(None), columns), penalty.l2).T[:-1]
    # One that enters starts just off zero, on the side that it is pulled to.
    w = np.where(w == 0, np.sign(v - penalty.subgradient(w, v)) * np.finfo(float).tiny, w)
    w[columns] = newton(lambda g: T @ (g @ T), w[columns], (v - penalty.subgradient(w, v))[columns])
    return w * (np.abs(w) > np.finfo(float).tiny)


def solve_kinked(judge: Judge, problem: Problem) -> None:
    moments, penalty = problem.moments, problem.penalty
    part, w, tol = _subproblem(moments, 1), np.zeros(moments.p), _goal(problem, judge.settings.tol)
    if (start := judge.start) and start.w is not None and len(start.w) == len(w):
        w = np.maximum(start.w, 0) if penalty.positive else start.w
    for _ in range(2):
        w = _minimise(part, penalty, w, tol, judge.proceed)
        judge.propose(Point(w))
        if judge.finished:
            return
        part.correct(w, moments.at(w))
        tol /= 1000
    for _ in range(_EXACT_STEPS):
        stepped = _exact_step(moments, penalty, w) if judge.proceed() else None
        if stepped is None or judge.propose(Point(w := stepped)).ok:
            return


def kinked_path(problems: Sequence[Problem], tol: float) -> np.ndarray:
    """A row of w for each penalty. Each starts from the answer to the next larger one."""
    moments = problems[0].moments
    part, W = _subproblem(moments, len(problems)), np.zeros((len(problems), moments.p))
    w = W[0]
    for k in np.argsort([-problem.penalty.l1 - problem.penalty.l2 for problem in problems]):
        w = W[k] = _minimise(part, problems[k].penalty, w, _goal(problems[k], tol), lambda: True)
    return W
