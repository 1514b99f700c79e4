"""A bounded loss on the columns of X, in time linear in the rows: linear SVR, quantile and Huber regression.

Only about p + 1 rows end on a kink of the loss. Smoothing shows which rows might, and the interior-point
method then solves for those alone, with every other multiplier held at 0 or at a bound. Rows that turn out
to be on the wrong side are added, until there are none.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy import sparse

from cvxreg.data.dataset import dataset
from cvxreg.numerics.arithmetic import Matrix
from cvxreg.numerics.limits import require_memory
from cvxreg.numerics.linalg import row_gram
from cvxreg.progress import announce
from cvxreg.proof.answer import Point
from cvxreg.proof.certify import shortest
from cvxreg.proof.curvature import can_factor, curvature
from cvxreg.proof.problem import Problem
from cvxreg.proof.repair import feasible
from cvxreg.proof.spaces import LinearSpace
from cvxreg.solvers import refinement
from cvxreg.solvers.attempts import Judge, Solve
from cvxreg.solvers.coordinate_descent import coordinate_descent
from cvxreg.solvers.decomposition import decompose_linear
from cvxreg.solvers.interior_point import ALPHA, LinearSystem, by_rows, interior_point, settle
from cvxreg.solvers.smoothing import Augmented, Smoothed, smallest
from cvxreg.solvers.sparse_squares import FEWEST_PASSES, passes_per_factorisation

_FACTORED = 3000  # the largest Newton system, in rows or in features, where there is another way
_FACTORISATIONS = 8  # half of those that the interior-point method makes
_WIDE = 2  # columns for each row, from which the rows are far enough apart for SMO to be quick
_TALL = 20  # rows for each column, from which coordinate descent crawls and few rows are in doubt
_FEW_COLUMNS = 100  # with an l1 penalty, more than these are let in only as they prove to matter
_IDLE = 0.7  # of l1: a correlation under this is far from mattering
_ALIKE = 1e4  # the condition number from which columns are made orthogonal first
_ANCHOR = 1e-11  # of a column's stiffness; see `LinearSystem`


def _exactly(
    judge: Judge, Z: Augmented, theta: np.ndarray, epsilon: float, keep: int
) -> tuple[np.ndarray, np.ndarray]:
    """θ and a, from the rows nearest a kink at this θ and any others that prove to matter."""
    n, boxes = Z.n, replace(Z.boxes, epsilon=epsilon)
    edge = epsilon if boxes.give is None else boxes.C[0, 0] * boxes.give[0]  # beyond it, a is at its bound
    anchor = _ANCHOR * Z.stiffness / max(Z.y.max(), -Z.y.min(), Z.unit) * (not Z.penalty[0])
    r, doubtful = Z.y - Z.times(theta), np.zeros(len(Z.y), bool)
    doubtful[n:] = doubtful[Z.outlying] = True
    while True:
        outside = np.abs(r) - edge
        a, width, rows = np.where(r > 0, boxes.C[0], -boxes.C[1]), Z.unit, np.arange(len(r))
        if epsilon:
            a *= outside > 0
        if n > 4 * keep:
            distance = np.abs(outside, out=outside) if epsilon else outside
            nearest = smallest(distance[:n], keep)
            doubtful[nearest], width = True, max(distance[nearest[-1]], 1e-6 * width)
            rows = np.flatnonzero(doubtful | (distance <= 0))
        a[rows] = 0
        correlation, own = Z.correlations(a), rows[rows < n]
        if len(own) < n and abs(correlation[-1]) > 0.9 * boxes.C[int(correlation[-1] > 0), own].sum():
            keep *= 2  # these rows could not balance the rest
            continue
        announce(f"native: interior point on {len(own):,} of {n:,} rows")
        system, part = (
            LinearSystem(Z.rows(rows), Z.y[rows], theta, correlation, Z.penalty, anchor),
            boxes.take(rows),
        )
        state = interior_point(system, part, width, judge.proceed)
        a[rows] = state[0, ALPHA] - state[1, ALPHA]
        delicate = a[Z.outlying]  # a change in their last digits moves Xᵀa far
        a[rows] = settle(a[rows], state, part, Z.unit)
        a[Z.outlying] = delicate
        moved = Z.y - Z.times(system.theta)
        depth = edge - np.sign(a) * moved
        wrong = (np.where(a == 0, np.abs(moved) - edge, depth) if epsilon else depth) > 1e-12 * Z.unit
        wrong[rows] = False
        if (count := np.count_nonzero(wrong)) <= keep:
            theta, r, doubtful = system.theta, moved, doubtful | wrong
        else:  # the guess was too far off for this solution to mean much
            keep *= 2
        if not count or judge.exhausted:
            return theta, a[:n]


def _kept_rows(Z: Augmented) -> int:
    require_memory(
        40 * len(Z.penalty) ** 2, f"Newton's equations in {len(Z.penalty):,} unknowns", "Add a penalty."
    )
    return 100 + 10 * Z.X.shape[1]


def _on(problem: Problem, X: Matrix) -> Augmented:
    """The same problem on other columns."""
    data = dataset(X, problem.data.y, problem.data.weights)
    return Augmented(replace(problem, space=LinearSpace(data, problem.intercept)))


def _mixing(problem: Problem) -> Matrix | None:
    """With no penalty, any basis of the columns will do. Gives M for a better one, XM, if it is needed."""
    if not problem.penalty.absent:
        return None
    moments, factored = problem.moments, curvature(problem.moments, 0.0)
    T, found = factored.T[:-1], factored.dependence
    if (
        not problem.data.is_sparse
        and factored.error < 1
        and (np.abs(T).T @ moments.norms[:-1]).max(initial=0) > _ALIKE
    ):
        return T[:, T.any(axis=0)]
    if len(found.dependent) and len(found.basis):
        return sparse.eye_array(moments.p, format="csc")[:, found.basis]
    return None


def _tall(judge: Judge, problem: Problem) -> None:
    loss, M = problem.loss, _mixing(problem)
    Z = Augmented(problem) if M is None else _on(problem, problem.moments.shifted @ M)
    keep, theta, epsilon = _kept_rows(Z), np.zeros(len(Z.penalty)), loss.epsilon
    if M is None and (start := judge.start) and start.w is not None and len(start.w) == len(Z.shift):
        theta = np.append(start.w, (start.b or 0.0) + Z.shift @ start.w - problem.level)

    def propose(theta: np.ndarray, a: np.ndarray) -> Solve:
        return judge.propose(shortest(problem, Point(theta[:-1].copy() if M is None else M @ theta[:-1], a)))

    if Z.n > 4 * keep or loss.smooth:
        smoothed, delta = Smoothed(Z, theta), loss.high if loss.smooth else 0.0
        if smoothed.narrow(judge, min(keep, Z.n // 2), delta):
            smoothed.converge(judge, delta, keep)
            propose(smoothed.theta, smoothed.a)
            if judge.finished:
                return
        theta = smoothed.theta
    for _ in range(2):
        theta, a = _exactly(judge, Z, theta, epsilon, keep)
        solve = propose(theta, a)
        if judge.finished:
            return
        epsilon, keep = epsilon - problem.margin(solve.answer), 4 * keep


def _by_smoothing(judge: Judge, problem: Problem) -> bool:
    """Huber's loss on many sparse columns, whose Hessian is never factored. True if that is the end of it."""
    Z = Augmented(problem)
    smoothed, delta = Smoothed(Z, np.zeros(len(Z.penalty))), problem.loss.high
    smoothed.narrow(judge, Z.n // 2, delta)
    smoothed.converge(judge, delta, Z.n)
    judge.propose(Point(smoothed.theta[:-1].copy(), smoothed.a))
    return judge.finished


def _few_columns(judge: Judge, problem: Problem) -> None:
    """Solve in a few columns, and let in those whose correlation exceeds l1, until none does."""
    data, space, loss, l1 = problem.data, problem.space, problem.loss, problem.penalty.l1
    assert isinstance(space, LinearSpace)
    w, b, columns = np.zeros(data.shape[1]), 0.0, np.empty(0, int)
    a = problem.c * feasible(problem, problem.c * loss.slope(data.y - problem.level))
    dropped = np.zeros(len(w), bool)
    while True:
        correlations = np.abs(space.image(a)[0])
        excess = (correlations - l1) / np.where(space.norms > 0, space.norms, np.inf)
        excess[columns] = -np.inf
        if len(columns) and (not excess.max() > 0 or judge.exhausted):
            judge.propose(Point(w, a))
            return
        entering = max(int(np.count_nonzero(excess > 0)), 1)
        count = min(max(_FEW_COLUMNS // 2, len(columns) // 2), entering)
        # A column well short of l1 has no coefficient. It may leave only once, so the search cannot cycle.
        idle = (correlations[columns] < _IDLE * l1) & ~dropped[columns]
        dropped[columns[idle]], w[columns[idle]] = True, 0.0
        columns = np.append(columns[~idle], smallest(-excess, count - 1))
        Z = _on(problem, data.X[:, columns])
        keep, theta = _kept_rows(Z), np.append(w[columns], b)
        if Z.n > 4 * keep:
            (smoothed := Smoothed(Z, theta)).narrow(judge, keep, 0.0)
            theta = smoothed.theta
        theta, a = _exactly(judge, Z, theta, 0.0, keep)
        w[columns], b = theta[:-1], theta[-1]


def _wide(judge: Judge, problem: Problem) -> None:
    """More features than rows: Newton's system is smaller in the rows."""
    data, l2, epsilon = problem.data, problem.penalty.l2, problem.loss.epsilon
    require_memory(32 * len(data.y) ** 2, f"The Gram matrix of {len(data.y):,} rows", "Use fewer rows.")
    X = problem.moments.shifted
    K = row_gram(X) / l2
    for _ in range(2):
        raw, a = by_rows(K, problem, epsilon, judge.proceed)
        solve = judge.propose(Point(raw @ X / l2, a))
        if judge.finished:
            return
        epsilon -= problem.margin(solve.answer)


def solve_linear(judge: Judge, problem: Problem) -> None:
    data, penalty = problem.data, problem.penalty
    (n, p), passes = data.shape, passes_per_factorisation(data)
    if penalty.l1:
        (_few_columns if p > _FEW_COLUMNS else _tall)(judge, problem)
    elif not penalty.l2:
        if p >= n:  # every row can be fitted, which is optimal for any loss
            judge.propose(Point(refinement.by_rows(judge, problem), np.zeros(n)))
        if p < n or (not judge.finished and can_factor(problem.moments)):
            _tall(judge, problem)
    elif problem.loss.smooth and n > p and passes >= FEWEST_PASSES and _by_smoothing(judge, problem):
        return
    elif min(n, p) > _FACTORED and data.is_sparse:
        coordinate_descent(judge, problem)
    elif min(n, p) > _FACTORED and not problem.loss.smooth:
        decompose_linear(judge, problem)
    else:
        if passes >= FEWEST_PASSES and n < _TALL * p:
            coordinate_descent(judge, problem, _FACTORISATIONS * passes)
        elif p >= _WIDE * n and not problem.loss.smooth:
            decompose_linear(judge, problem)
        if p >= n and not judge.finished:
            _wide(judge, problem)
        if p <= _FACTORED and not judge.finished:  # XXᵀ loses small columns beside large ones; XᵀX does not
            _tall(judge, problem)
