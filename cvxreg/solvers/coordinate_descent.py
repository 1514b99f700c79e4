"""A bounded loss with an l2 penalty, on sparse X: dual coordinate descent.

Single coordinates cannot keep Σa = 0, so it is enforced by an augmented Lagrangian whose multiplier is b.
"""

from typing import Any

import numpy as np

from cvxreg.kernels.functions import squared_norms
from cvxreg.numerics.jit import compiled
from cvxreg.progress import announce
from cvxreg.proof.answer import Point
from cvxreg.proof.problem import Problem
from cvxreg.solvers.attempts import Judge

_SWEEPS = 10  # over the active rows, between looks at all of them
_LOOKS = 3000


@compiled
def _sweep(
    values: Any,
    columns: Any,
    starts: Any,
    order: Any,
    y: Any,
    C: Any,
    curvature: Any,
    give: Any,
    epsilon: float,
    b: float,
    rho: float,
    a: Any,
    w: Any,
) -> float:
    """Maximise the dual in each of these rows in turn, keeping w = Xᵀa. Returns Σa."""
    total = a.sum()
    for i in order:
        r = y[i] - b - rho * total - give[i] * a[i]
        for k in range(starts[i], starts[i + 1]):
            r -= values[k] * w[columns[k]]
        free = a[i] + r / curvature[i]
        change = np.copysign(min(max(abs(free) - epsilon / curvature[i], 0.0), C[i]), free) - a[i]
        if change != 0:
            for k in range(starts[i], starts[i + 1]):
                w[columns[k]] += change * values[k]
            a[i], total = a[i] + change, total + change
    return total


def coordinate_descent(judge: Judge, problem: Problem, looks: int = _LOOKS) -> None:
    loss, l2 = problem.loss, problem.penalty.l2
    X, y, epsilon = problem.moments.shifted, problem.data.y - problem.level, loss.epsilon
    C, give = problem.c * loss.high / l2, loss.smooth * l2 / problem.c  # for a = u / l2, so that w = Xᵀa
    norms, rng = squared_norms(X), np.random.default_rng(0)
    rho = (norms.mean() / 20 or 1.0) * problem.intercept
    curvature, tol = np.maximum(norms + rho + give, 1e-300), judge.settings.tol / 2
    a, w, b, active = np.zeros(len(y)), np.zeros(X.shape[1]), 0.0, np.arange(len(y))
    for look in range(1, looks + 1):
        for _ in range(_SWEEPS if judge.proceed() else 0):
            order = rng.permutation(active)
            b += rho * _sweep(
                X.data, X.indices, X.indptr, order, y, C, curvature, give, epsilon, b, rho, a, w
            )
        r = y - b - X @ w - give * a
        outside = np.abs(r) - epsilon
        hinge = C @ np.maximum(outside, 0)
        gap = (hinge + epsilon * np.abs(a).sum() - a @ r) / ((w @ w + give @ a**2) / 2 + hinge or 1)
        announce(f"native: gap {gap:.0e} on {len(active):,} active rows")
        # With fewer looks another method follows, and would only lose time to this certificate.
        if judge.exhausted or look == _LOOKS or abs(gap) <= tol:
            solve = judge.propose(Point(w.copy(), a * l2))
            if judge.finished or tol < 1e-4 * judge.settings.tol:
                return
            epsilon, tol = loss.epsilon - problem.margin(solve.answer), tol / 4
        # A row at a bound is set aside while it is further from the tube's edge than the free rows are.
        depth = np.where(
            a == 0,
            -outside,
            np.where(np.abs(a) >= C * (1 - 1e-12), np.sign(a) * r - epsilon, -np.abs(outside)),
        )
        active = np.flatnonzero(depth <= -2 * min(depth.min(), 0))
