"""Least squares and ridge on sparse X, by products with X alone. A = √S(X − centre)."""

from __future__ import annotations

from itertools import islice

import numpy as np

from cvxreg.data.dataset import Dataset
from cvxreg.numerics import csr
from cvxreg.numerics.arithmetic import EPS
from cvxreg.numerics.krylov import LinearMap, conjugate_gradients
from cvxreg.progress import announce
from cvxreg.proof.problem import Problem
from cvxreg.solvers.attempts import Judge

FEWEST_PASSES = 15  # in which conjugate gradients could converge
_AIM = 1e-2  # of tol, for the relative residual: users expect more digits of a closed form than a gap shows
_LSQR_STEPS = 20_000


def passes_per_factorisation(data: Dataset) -> int:
    """About how many products with sparse X and Xᵀ cost as much as factoring a Gram matrix. 0 if X is dense.

    The unit of cost is one nonzero of such a product.
    """
    if not data.is_sparse:
        return 0
    short, long = sorted(data.shape)
    factoring, copying, forming, overhead = short**3 / 100, 15 * short**2, data.entries**2 / long, 20_000
    return int((factoring + copying + forming) / (data.entries + overhead))


def _solved(
    judge: Judge,
    product: LinearMap,
    diagonal: np.ndarray,
    right: np.ndarray,
    aim: float,
    passes: int,
    project: LinearMap = lambda r: r,
) -> np.ndarray | None:
    diagonal = np.where(diagonal > 0, diagonal, 1.0)
    enough = aim**2 * (right @ (right / diagonal))
    for x, r in islice(conjugate_gradients(product, lambda r: r / diagonal, right, project), passes):
        if r @ (r / diagonal) <= enough or not judge.proceed():
            return x
        announce(f"native: iteration {judge.steps:,}")
    return None


def by_gradients(judge: Judge, problem: Problem, passes: int) -> np.ndarray | None:
    """Conjugate gradients on the smaller Gram matrix, which is never formed. None if the passes run out."""
    moments, data, lam = problem.moments, problem.data, problem.penalty.l2
    X, s, y = moments.shifted, data.weights, data.y - moments.level
    centre, root, transposed = moments.centre - moments.offsets, np.sqrt(s), moments.shifted.T

    def on_columns(w: np.ndarray) -> np.ndarray:
        correlation = csr.normal_product(X, s, w, -centre @ w)
        return correlation[:-1] - correlation[-1] * centre + lam * w

    def balanced(u: np.ndarray) -> np.ndarray:
        return u - (root @ u) / data.total_weight * root if moments.intercept else u

    def on_rows(u: np.ndarray) -> np.ndarray:
        return balanced(root * (X @ (transposed @ (root * balanced(u))))) + lam * u

    # With no penalty, the proof is that the fit is exact to rounding.
    aim = _AIM * judge.settings.tol if lam else 4 * EPS
    if moments.p <= moments.n:
        right = transposed @ (s * y) - (s @ y) * centre
        return _solved(judge, on_columns, moments.norms[:-1] ** 2 + lam, right, aim, passes)
    u = _solved(judge, on_rows, s * csr.squared_norms(X) + lam, root * y, aim, passes, balanced)
    return None if u is None else transposed @ (root * balanced(u))


def by_lsqr(judge: Judge, problem: Problem) -> np.ndarray:
    """Slower, but it does not square the condition number, and it takes equations that have no solution.

    Ridge's columns are scaled; least squares keeps w shortest.
    """
    from scipy.sparse.linalg import LinearOperator, lsqr

    moments, data, lam = problem.moments, problem.data, problem.penalty.l2
    A, (n, p) = moments.centred, data.shape
    d = np.sqrt(moments.norms[:-1] ** 2 + lam) if lam else np.ones(p)

    def forward(v: np.ndarray) -> np.ndarray:
        if not judge.proceed():
            return np.zeros(n + p)  # LSQR stops at a zero step, and keeps its last point
        announce(f"native: iteration {judge.steps:,}")
        return np.append(A @ (v / d), np.sqrt(lam) * v / d)

    stacked = LinearOperator(
        (n + p, p), forward, lambda u: (A.T @ u[:n] + np.sqrt(lam) * u[n:]) / d, dtype=float
    )
    right = np.append(np.sqrt(data.weights) * (data.y - moments.level), np.zeros(p))
    accuracy = 1e-13 if lam else EPS
    return lsqr(stacked, right, atol=accuracy, btol=accuracy, conlim=0, iter_lim=_LSQR_STEPS)[0] / d
