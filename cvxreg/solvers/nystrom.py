"""Kernel ridge: solve (K + diag(1/c))a + b = y, with Σa = 0 if there is an intercept.

A few rows are factored outright. For more, nothing n-by-n is stored: conjugate gradients use products with
K, preconditioned by Nyström's approximation from some of its columns.
"""

from __future__ import annotations

from functools import partial
from itertools import islice

import numpy as np
from scipy.linalg import lapack

from cvxreg.kernels.gram import ALL, Gram
from cvxreg.numerics.arithmetic import EPS
from cvxreg.numerics.krylov import LinearMap, conjugate_gradients
from cvxreg.numerics.limits import require_memory
from cvxreg.numerics.linalg import cholesky, cholesky_solve, gram
from cvxreg.numerics.threads import over_slices
from cvxreg.progress import announce
from cvxreg.proof.answer import Point
from cvxreg.proof.problem import Problem
from cvxreg.proof.spaces import KernelSpace
from cvxreg.solvers.attempts import Judge

_FEW_ROWS = 2500  # that are factored at once
_FACTORED_ROWS = 20_000  # that are factored once iterating has proved slow
_LANDMARK_ENTRIES = 1.2e8  # the most in Nyström's factor: 1 GB
_BLOCK, _SLICE = 192, 1024  # landmarks that are drawn together, and rows that are filled in together
_STEPS = 4.0  # iterations, with nothing left of K
_ENTRY_COST = 30  # of a kernel's entry, in the operations of a matrix product
_AIM = 0.1  # of tol, since the gap is the square of the error in the predictions
_ROUNDS = 6


def _factored(K: Gram, c: np.ndarray) -> LinearMap:
    require_memory(8 * len(c) ** 2, f"A dense kernel matrix of {len(c):,} rows", "Raise alpha.")

    def fill(jitter: float) -> np.ndarray:
        H = K.block()
        H.flat[:: len(H) + 1] += 1 / c + jitter * K.largest
        return H

    L = cholesky(fill)
    return lambda r: cholesky_solve(L, r)


def _landmarks(K: Gram, c: np.ndarray, most: int) -> np.ndarray:
    """F with FᵀF near √C·K·√C, by Cholesky with random pivots, for as long as more of them save time."""
    n, root, rng = len(c), np.sqrt(c), np.random.default_rng(0)
    F, left, rank, steps = np.empty((most, n)), c * K.diagonal(), 0, np.inf
    while rank + _BLOCK <= most and left.sum() > 1:
        rows = np.unique(rng.choice(n, _BLOCK, p=left / left.sum()))
        known = np.ascontiguousarray(F[:rank, rows].T)
        corner = K.block(rows) * np.outer(root[rows], root[rows]) - known @ known.T
        L, pivots, count, _ = lapack.dpstrf(
            corner, lower=True, tol=max(1e4 * EPS * K.largest * c.max(), 1e-3)
        )
        if not count:
            break
        chosen, whiten = pivots[:count] - 1, lapack.dtrtri(np.tril(L[:count, :count]), lower=True)[0]
        fill = partial(_extend, F[: rank + count], K, root, rows[chosen], known[chosen], whiten)
        left = np.maximum(left - np.concatenate(over_slices(fill, n, _SLICE)), 0)
        # The iterations grow as the root of the eigenvalues that are left.
        rank, before, steps = rank + count, steps, _STEPS * np.sqrt(1 + left.sum() / (rank + count))
        if (before - steps) * _ENTRY_COST * n < 4 * rank * count:
            break
    return F[:rank]


def _extend(
    F: np.ndarray,
    K: Gram,
    root: np.ndarray,
    rows: np.ndarray,
    known: np.ndarray,
    whiten: np.ndarray,
    part: slice,
) -> np.ndarray:
    """Fill in this part of F's last rows. Returns what they take off the diagonal."""
    rank = known.shape[1]
    new = whiten @ ((K.columns(part, rows) * root[rows]).T * root[part] - known @ F[:rank, part])
    F[rank:, part] = new
    return np.einsum("ij,ij->j", new, new)


def _nystrom(K: Gram, c: np.ndarray) -> LinearMap:
    """The inverse of diag(1/c) plus an approximation of K, by Woodbury's identity."""
    n, root = len(c), np.sqrt(c)
    F = _landmarks(K, c, int(min(n / 2, max(_LANDMARK_ENTRIES / n, _BLOCK))))
    if not len(F):
        return lambda r: c * r
    inner = gram(F.T)
    factor = cholesky(lambda jitter: inner + (1 + jitter * inner.trace()) * np.eye(len(F)))

    def inverse(r: np.ndarray) -> np.ndarray:
        r = root * r
        weights = cholesky_solve(
            factor, np.concatenate(over_slices(lambda part: F[part] @ r, len(F), _BLOCK))
        )
        return root * (r - np.sum(over_slices(lambda part: weights[part] @ F[part], len(F), _BLOCK), axis=0))

    return inverse


def _balanced(inverse: LinearMap, n: int) -> LinearMap:
    """The same, among the steps that sum to zero."""
    level = inverse(np.ones(n))

    def projected(r: np.ndarray) -> np.ndarray:
        step = inverse(r)
        return step - step.sum() / level.sum() * level

    return projected


def _iterate(
    judge: Judge, problem: Problem, K: Gram, inverse: LinearMap, a: np.ndarray, left: np.ndarray, steps: int
) -> tuple[np.ndarray, bool]:
    """A better a, from what is `left` of the equations; and whether the steps were enough."""
    c, y = problem.c, problem.data.y - problem.level
    iterates = conjugate_gradients(
        lambda v: K.product(ALL, ALL, v) + v / c,
        inverse,
        left,
        lambda r: r - np.average(r, weights=c) if problem.intercept else r,
    )
    better = a
    for count, (change, r) in enumerate(islice(iterates, steps + 1)):
        better = a + change
        gap = c @ r**2 / (abs(better @ y) or c @ y**2)
        if (count and gap <= _AIM * judge.settings.tol) or not r.any() or not judge.proceed():
            return better, True
        announce(f"native: gap {gap:.0e}")
    return better, False


def solve_kernel_squares(judge: Judge, problem: Problem) -> None:
    space, c, n = problem.space, problem.c, len(problem.c)
    assert isinstance(space, KernelSpace)
    K, kept = space.gram, space.factors

    def inverse_of(exact: bool) -> LinearMap:
        if kept.get("for") != (problem.C, exact):  # another target may have left it
            kept.clear()
            inverse = _factored(K, c) if exact else _nystrom(K, c)
            kept.update(
                {
                    "for": (problem.C, exact),
                    "inverse": _balanced(inverse, n) if problem.intercept else inverse,
                }
            )
        return kept["inverse"]

    exact = n <= _FEW_ROWS or kept.get("for") == (problem.C, True)
    a, left, least = np.zeros(n), problem.data.y - problem.level, np.inf
    for attempt in range(_ROUNDS):
        if exact:
            a, converged = a + inverse_of(True)(left) * judge.proceed(), True
        else:  # a factorisation costs about as much as n / 100 products
            steps = n // 100 if n <= _FACTORED_ROWS else 500
            a, converged = _iterate(
                judge, problem, K if attempt else K.rough(), inverse_of(False), a, left, steps
            )
        solve = judge.propose(Point(u=a))
        if judge.finished or solve.answer is None or (converged and not solve.shortfall < least / 2):
            return
        left, least = judge.residuals(solve.answer) - a / c, solve.shortfall
        if not converged and n <= _FACTORED_ROWS:
            exact, least = True, np.inf
