"""A bounded loss with an l2 penalty, on sparse X: dual coordinate descent.

Single coordinates cannot keep Σa = 0, so it is enforced by an augmented Lagrangian whose multiplier is b.
Rows that sit safely at a bound are set aside until the rest have gained a digit or so.
"""

import math
from typing import Any

import numpy as np

from cvxreg.numerics.csr import squared_norms
from cvxreg.numerics.jit import compiled, compressed
from cvxreg.progress import announce
from cvxreg.proof.answer import Point
from cvxreg.proof.problem import Problem
from cvxreg.solvers.attempts import Judge

MOST_PASSES = 30_000
_STRETCH = 1.3  # over-relaxation: each step goes this far past the best along its own coordinate
_GAIN = 30  # in the active rows' gap, after which all the rows are looked at again
_STIFFNESS = 0.05  # of the augmented Lagrangian, as a share of a row's squared norm


@compiled
def _sweep(
    X: Any,
    rows: Any,
    draws: Any,
    given: Any,
    epsilon: float,
    b: float,
    rho: float,
    reach: float,
    a: Any,
    w: Any,
) -> tuple[int, float, float, float]:
    """Raise the dual in each of `rows`, in the order of the draws, keeping w = Xᵀa.

    Those that are at a bound and further than `reach` from the tube's edge are dropped. Returns how many are
    left, Σa, the sum of the rows' brackets as each was found, and the worst violation.
    """
    values, columns, starts = X
    total, gap, worst, kept = a.sum(), 0.0, 0.0, 0
    for m in range(len(rows)):
        other = m + int(draws[m] * (len(rows) - m))
        i, rows[other] = rows[other], rows[m]
        y, C, curvature, give = given[i]
        r = y - b - rho * total - give * a[i]
        for k in range(starts[i], starts[i + 1]):
            r -= values[k] * w[columns[k]]
        gap += C * max(abs(r) - epsilon, 0.0) + epsilon * abs(a[i]) - a[i] * r
        length = _STRETCH / curvature
        free = a[i] + length * r
        new = np.copysign(min(max(abs(free) - length * epsilon, 0.0), C), free)
        change, a[i] = new - a[i], new
        if change != 0:
            for k in range(starts[i], starts[i + 1]):
                w[columns[k]] += change * values[k]
            total, worst = total + change, max(worst, abs(change) * curvature)
        if change != 0 or abs(abs(r) - epsilon) <= reach:
            rows[kept], kept = i, kept + 1
    return kept, total, gap, worst


def coordinate_descent(judge: Judge, problem: Problem, passes: int = MOST_PASSES) -> None:
    """For at most the work of so many passes over X."""
    loss, l2, n = problem.loss, problem.penalty.l2, len(problem.c)
    X, y, epsilon = problem.moments.shifted, problem.data.y - problem.level, float(loss.epsilon)
    C, give = problem.c * loss.high / l2, loss.smooth * l2 / problem.c  # for a = u / l2, so that w = Xᵀa
    norms, rng, loops = squared_norms(X), np.random.default_rng(0), compressed(X)
    rho = float((_STIFFNESS * norms.mean() or 1.0) * problem.intercept)
    given = np.column_stack([y, C, np.maximum(norms + rho + give, 1e-300), give])
    a, w, b = np.zeros(n), np.zeros(X.shape[1]), 0.0
    rows, reach, tol = np.arange(n), math.inf, judge.settings.tol
    work, goal, enough = 0.0, 0.0, 0.0
    while True:
        whole, work = len(rows) == n, work + max(len(rows) / n, 0.05)
        if judge.proceed():
            kept, total, gap, worst = _sweep(
                loops, rows, rng.random(len(rows)), given, epsilon, b, rho, reach, a, w
            )
            rows, b, reach = rows[:kept], b + rho * total, worst
        else:
            gap = 0.0
        if whole:
            dual = a @ (y - give * a / 2) - epsilon * np.abs(a).sum() - w @ w / 2
            goal = tol * abs(dual)
            enough = max(gap / _GAIN, goal / 2)
            announce(f"native: gap {gap / (abs(dual) or 1):.0e} on {len(rows):,} active rows")
        # With fewer passes another method follows, and would only lose time to this certificate.
        if judge.exhausted or work >= MOST_PASSES or (whole and gap <= goal):
            solve = judge.propose(Point(w.copy(), a * l2))
            if judge.finished or tol < 1e-4 * judge.settings.tol:
                return
            epsilon, tol = float(loss.epsilon - problem.margin(solve.answer)), tol / 4
        if work >= passes:
            return
        if gap <= enough:
            rows = np.arange(n)
