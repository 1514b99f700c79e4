"""Kernel ridge: solve (K + diag(1/c))a + b = y, with Σa = 0 if there is an intercept.

A few rows are factored outright. For more, nothing n-by-n is stored: conjugate gradients use products with
K, preconditioned by Nyström's approximation from some of its columns.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from scipy.linalg import lapack

from cvxreg.kernels.gram import ALL, Gram
from cvxreg.limits import require_memory
from cvxreg.numerics.arithmetic import EPS
from cvxreg.numerics.linalg import cholesky, cholesky_solve, gram
from cvxreg.progress import announce
from cvxreg.proof.answer import Point
from cvxreg.proof.problem import Problem
from cvxreg.proof.spaces import KernelSpace
from cvxreg.solvers.attempts import Judge
from cvxreg.threads import over_slices

Inverse = Callable[[np.ndarray], np.ndarray]

_FEW_ROWS = 2500  # that are factored at once
_FACTORED_ROWS = 20_000  # that are factored once iterating has proved slow
_LANDMARK_ENTRIES = 1.2e8  # the most in Nyström's factor: 1 GB
_AIM = 1e-2  # of tol, since the gap is the square of the error in the predictions
_ROUNDS = 6


def _factored(K: Gram, c: np.ndarray) -> Inverse:
    require_memory(8 * len(c) ** 2, f"A dense kernel matrix of {len(c):,} rows", "Raise alpha.")

    def fill(jitter: float) -> np.ndarray:
        H = K.block()
        H.flat[:: len(H) + 1] += 1 / c + jitter * K.largest
        return H

    L = cholesky(fill)
    return lambda r: cholesky_solve(L, r)


def _nystrom(K: Gram, c: np.ndarray, count: int) -> Inverse:
    """The inverse of FFᵀ + diag(1/c), by Woodbury's identity, where FFᵀ matches K on `count` random rows."""
    n, root = len(c), np.sqrt(c)
    landmarks = np.sort(np.random.default_rng(0).choice(n, count, replace=False))
    L, pivots, rank, _ = lapack.dpstrf(
        K.block(landmarks), lower=True, tol=max(1e4 * EPS * K.largest, 1e-3 / c.sum())
    )
    if not rank:
        return lambda r: c * r
    landmarks, whiten = landmarks[pivots[:rank] - 1], lapack.dtrtri(np.tril(L[:rank, :rank]), lower=True)[0].T
    F, step = np.empty((n, rank)), 1024

    def fill(part: slice) -> None:
        np.matmul(K.columns(part, landmarks) * root[part, None], whiten, out=F[part])

    over_slices(fill, n, step)
    inner = gram(F)
    factor = cholesky(lambda jitter: inner + (1 + jitter * inner.trace()) * np.eye(rank))

    def inverse(r: np.ndarray) -> np.ndarray:
        r = root * r
        weights = cholesky_solve(factor, np.sum(over_slices(lambda part: r[part] @ F[part], n, step), axis=0))
        return root * (r - np.concatenate(over_slices(lambda part: F[part] @ weights, n, step)))

    return inverse


def _balanced(inverse: Inverse, n: int) -> Inverse:
    """The same, among the steps that sum to zero."""
    level = inverse(np.ones(n))

    def projected(r: np.ndarray) -> np.ndarray:
        step = inverse(r)
        return step - step.sum() / level.sum() * level

    return projected


def _iterate(
    judge: Judge, problem: Problem, K: Gram, inverse: Inverse, a: np.ndarray, left: np.ndarray, steps: int
) -> bool:
    """Improve a in place, from what is `left` of the equations. False if the steps run out."""
    c, y = problem.c, problem.data.y - problem.level
    direction, last = np.zeros(len(a)), np.inf
    for count in range(steps):
        left = left - problem.intercept * np.average(left, weights=c)
        gap = c @ left**2 / (abs(a @ y) or c @ y**2)
        if (count and gap <= _AIM * judge.settings.tol) or not left.any() or not judge.proceed():
            return True
        announce(f"native: gap {gap:.0e}")
        step = inverse(left)
        direction, last = step + (step @ left) / last * direction, step @ left
        pushed = K.product(ALL, ALL, direction) + direction / c
        if not (curvature := direction @ pushed) > 0:
            return False
        a += last / curvature * direction
        left = left - last / curvature * pushed
    return False


def solve_kernel_squares(judge: Judge, problem: Problem) -> None:
    space, c, n = problem.space, problem.c, len(problem.c)
    assert isinstance(space, KernelSpace)
    K, most = space.gram, int(min(n, _LANDMARK_ENTRIES / n))

    def preconditioner(count: int) -> Inverse:
        if space.factors.get("landmarks", 0) < count:
            space.factors.clear()
            inverse = _factored(K, c) if count == n else _nystrom(K, c, count)
            space.factors |= {
                "landmarks": count,
                "inverse": _balanced(inverse, n) if problem.intercept else inverse,
            }
        return space.factors["inverse"]

    count = n if n <= _FEW_ROWS else max(min(int(8 * np.sqrt(n)), most), space.factors.get("landmarks", 0))
    a, left = np.zeros(n), problem.data.y - problem.level
    for attempt in range(_ROUNDS):
        inverse, converged = preconditioner(count), True
        if count == n:
            a = a + inverse(left) * judge.proceed()
        else:
            # A factorisation costs about as much as n / 100 products.
            steps = max(30, n // 200) if count < most or n <= _FACTORED_ROWS else 1000
            converged = _iterate(
                judge, problem, K if attempt else K.rough(), inverse, a := a.copy(), left, steps
            )
        answer = judge.propose(Point(u=a)).answer
        if judge.finished or answer is None:
            return
        left = judge.residuals(answer) - a / c
        if not converged:
            count = n if n <= _FACTORED_ROWS else min(3 * count, most)
