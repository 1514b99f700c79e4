"""The squared loss with a penalty that has a kink at zero: the lasso, the elastic net and w ≥ 0.

Only the columns that may matter are solved for.
Those whose correlation exceeds l1 are let in, until none does.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from cvxreg.progress import announce
from cvxreg.proof.answer import Point
from cvxreg.proof.curvature import curvature
from cvxreg.proof.moments import CHEAP_GRAM, Moments
from cvxreg.proof.penalties import Penalty
from cvxreg.proof.problem import Problem
from cvxreg.solvers.attempts import Judge
from cvxreg.solvers.columns import Columns, Dense, Sparse
from cvxreg.solvers.signs import PenalisedSquares, minimise, newton
from cvxreg.solvers.sweeps import GramSweeps

_FIRST_COLUMNS = 64
_ROUNDS = 200
_EXACT_STEPS, _EXACT_COLUMNS = 8, 1000
_EXACT_FIT = 1e-8  # of y's squares, against which a loss near zero is measured
_SMALL = 10**5  # entries; digits are nearly free on a small problem, and users expect them


class WorkingSet:
    """One w, carried from each penalty or tolerance to the next."""

    def __init__(self, moments: Moments, fits: int, w: np.ndarray) -> None:
        self.moments, self.w, p = moments, w.copy(), moments.p
        self.columns: GramSweeps | Columns
        if moments.tall and p <= CHEAP_GRAM * np.sqrt(fits):
            G = moments.gram
            # The centre is the mean only to rounding, so the intercept is eliminated as well.
            H = G - np.outer(G[p], G[p] / G[p, p]) if moments.intercept else G
            self.columns = GramSweeps(H[:p, :p].copy(), H[-1, :p].copy(), H[-1, -1] / 2)
        else:
            self.columns = Sparse(moments) if moments.data.is_sparse else Dense(moments)
            if w.any():
                self.columns.hold(np.flatnonzero(w))
            self.v, self.loss = self.columns.gradient(w)
        self.norms = np.where(moments.norms[:-1] > 0, moments.norms[:-1], np.inf)

    def run(self, penalty: Penalty, tol: float, proceed: Callable[[], bool]) -> np.ndarray:
        """To about this relative gap."""
        data, columns, w = self.moments.data, self.columns, self.w
        may_be_zero = penalty.absent and self.moments.p >= self.moments.n
        objective = PenalisedSquares(
            penalty, _EXACT_FIT * data.total_weight * data.y_size**2 if may_be_zero else 0.0
        )
        if isinstance(columns, GramSweeps):
            self.w = minimise(columns, objective, self.norms, w, tol, proceed)
            return self.w.copy()
        solved = False
        for _ in range(_ROUNDS):
            gap, support = objective.gap(w, self.v, self.loss, self.norms), np.flatnonzero(w != 0)
            excess = (penalty.magnitude(self.v) - penalty.l1) / self.norms
            excess[support] = np.inf
            entering = int(np.count_nonzero(excess > 0)) - len(support)
            if gap <= tol or (solved and not entering) or not proceed():
                break
            announce(f"native: gap {gap:.0e} on {len(support):,} columns")
            # A few that are near their limit come too, since they would be the next.
            count = len(support) + min(max(_FIRST_COLUMNS, len(support)), entering + len(support) // 20 + 10)
            part = columns.hold(np.sort(np.argpartition(-excess, min(count, len(w)) - 1)[:count]))
            held, solved = columns.held, entering <= len(support) // 20
            goal = tol / 2 if solved else max(gap / 30, tol / 2)
            w[held] = minimise(part, objective, self.norms[held], w[held], goal, proceed)
            self.v, self.loss = columns.gradient(w)
        return w.copy()

    def correct(self) -> None:
        """Go on from an exact evaluation, where a Gram matrix was all that the search had."""
        if isinstance(self.columns, GramSweeps):
            exact = self.moments.at(self.w)
            self.columns = replace(
                self.columns, q=exact.correlation[0, :-1], start=exact.loss[0], origin=self.w
            )


def _goal(problem: Problem, tol: float) -> float:
    return min(tol / 2, 1e-13) if problem.data.entries <= _SMALL else tol / 2


def _exact_step(moments: Moments, penalty: Penalty, w: np.ndarray) -> np.ndarray | None:
    """Newton's, from the data itself, for columns too alike for their Gram matrix to tell apart."""
    v = moments.at(w).correlation[0, :-1]
    columns, tiny = np.flatnonzero((w != 0) | (penalty.magnitude(v) > penalty.l1)), np.finfo(float).tiny
    if not 0 < len(columns) <= _EXACT_COLUMNS:
        return None
    T = curvature(moments.restricted(slice(None), columns), penalty.l2).T[:-1]
    # One that enters starts just off zero, on the side that it is pulled to.
    w = np.where(w == 0, np.sign(v - penalty.subgradient(w, v)) * tiny, w)
    w[columns] = newton(lambda g: T @ (T.T @ g), w[columns], (v - penalty.subgradient(w, v))[columns])
    return w * (np.abs(w) > tiny)


def solve_kinked(judge: Judge, problem: Problem) -> None:
    moments, penalty = problem.moments, problem.penalty
    w, tol = np.zeros(moments.p), _goal(problem, judge.settings.tol)
    if (start := judge.start) and start.w is not None and len(start.w) == len(w):
        w = np.maximum(start.w, 0) if penalty.positive else start.w
    search = WorkingSet(moments, 1, w)
    for share in (1, 1e-3):
        judge.propose(Point(w := search.run(penalty, share * tol, judge.proceed)))
        if judge.finished:
            return
        search.correct()
    for _ in range(_EXACT_STEPS):
        stepped = _exact_step(moments, penalty, w) if judge.proceed() else None
        if stepped is None or judge.propose(Point(w := stepped)).ok:
            return


def kinked_path(problems: Sequence[Problem], tol: float) -> np.ndarray:
    """A row of w for each penalty. Each starts from the answer to the next larger one."""
    W = np.zeros((len(problems), problems[0].data.shape[1]))
    search = WorkingSet(problems[0].moments, len(problems), W[0])
    for k in np.argsort([-problem.penalty.l1 - problem.penalty.l2 for problem in problems]):
        W[k] = search.run(problems[k].penalty, _goal(problems[k], tol), lambda: True)
    return W
