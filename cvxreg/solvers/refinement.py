"""Least squares and ridge: one factorisation, then iterative refinement on exact residuals."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy.linalg import eigh

from cvxreg.arithmetic import EPS
from cvxreg.linalg import cholesky, cholesky_solve
from cvxreg.models.base import Answer
from cvxreg.models.curvature import can_factor, curvature
from cvxreg.models.moments import Moments
from cvxreg.models.squares import Squares, certify_all
from cvxreg.progress import announce
from cvxreg.solvers.attempts import Judge

_FACTORED_ROWS = 4000  # of a wide sparse problem; past this, iterating is cheaper


def _by_columns(judge: Judge, squares: Squares) -> np.ndarray:
    """Newton's steps with the factored Hessian. Each shrinks the error by the factor's own error."""
    moments, lam = squares.moments, squares.lam
    factored = curvature(moments, lam)
    w, b, last = np.zeros(moments.p), moments.level, np.inf
    at = moments.origin if moments.tall else moments.exact(w, b)[0]
    while judge.proceed():
        reduced = factored.T.T @ (at.pull[0] - lam * np.append(w, 0))
        step, length = factored.T @ reduced, float(np.linalg.norm(reduced))
        w = w + step[:-1]
        b += step[-1] - moments.centre @ step[:-1]
        left = length * factored.error * np.linalg.norm(factored.T[:-1], axis=1)
        if judge.steps > 1 and (length > last / 2 or (left <= EPS * np.abs(w)).all() or judge.steps > 30):
            break
        at, last = moments.exact(w, b)[0], length
    return factored.shortest(w)


def _by_rows(judge: Judge, squares: Squares) -> np.ndarray:
    """More features than rows: w = Aᵀu with (AAᵀ + λI)u = y, for A = √S(X − centre)."""
    moments, data, lam = squares.moments, squares.data, squares.lam
    root = np.sqrt(data.weights)
    A, K = moments.centred, moments.row_gram
    # Centring leaves K singular along √s, a direction that no centred residual has.
    K = K + moments.intercept * K.diagonal().mean() / data.total_weight * np.outer(root, root)
    L = cholesky(lambda jitter: K + (lam + jitter * (K.diagonal().max() or 1)) * np.eye(len(K)))
    u, w, r, last = np.zeros(len(K)), np.zeros(moments.p), data.y - moments.level, np.inf
    while judge.proceed():
        missing = root * (r - moments.intercept * np.average(r, weights=data.weights)) - lam * u
        if not (length := float(np.linalg.norm(missing))) < last / 2:
            break
        step = cholesky_solve(L, missing)
        u, w, last = u + step, w + A.T @ step, length
        if judge.steps > 1 and np.linalg.norm(step) < 1e-9 * np.linalg.norm(u):
            break
        r = moments.exact(w, moments.level - moments.centre @ w)[1]
    return w


def _iteratively(judge: Judge, squares: Squares) -> np.ndarray:
    """LSQR, for sparse X that is large both ways.

    Ridge's columns are scaled; least squares keeps w shortest.
    """
    from scipy.sparse.linalg import LinearOperator, lsqr

    moments, data, lam = squares.moments, squares.data, squares.lam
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
    return lsqr(stacked, right, atol=1e-13, btol=1e-13, conlim=0, iter_lim=20_000)[0] / d


def solve_squares(judge: Judge, squares: Squares) -> None:
    moments = squares.moments
    routes = []
    if (
        not moments.tall
        and moments.p > moments.n
        and (moments.n <= _FACTORED_ROWS or not squares.data.is_sparse)
    ):
        routes.append(_by_rows)
    elif not moments.tall and (squares.lam > 0 or moments.p > moments.n or not can_factor(moments, 0.0)):
        routes.append(_iteratively)
    if can_factor(moments, squares.lam):
        routes.append(_by_columns)
    for route in routes:
        if judge.propose({"w": route(judge, squares)}).ok or judge.exhausted:
            return


def ridge_path(moments: Moments, lams: Sequence[float], tol: float) -> list[Answer] | None:
    """Every λ from one eigendecomposition, each with its own certificate. Some may fall short of `tol`.

    None for sparse X that is too large to factor either way.
    """
    penalties = np.asarray(lams, dtype=float)[:, None]
    if moments.tall:
        H, pull = moments.gram[: moments.p, : moments.p], moments.origin.pull[0, :-1]
        values, V = eigh(H)
        shrink = 1 / np.maximum(values + penalties, EPS * values[-1] or 1.0)
        W = (pull @ V * shrink) @ V.T
        W += ((pull - W @ H - penalties * W) @ V * shrink) @ V.T  # small columns lose digits without this
        return certify_all(moments, penalties[:, 0], moments.along(W), tol)
    if moments.data.is_sparse and moments.n > _FACTORED_ROWS:
        return None
    values, U = eigh(moments.row_gram)
    y = np.sqrt(moments.data.weights) * (moments.data.y - moments.level)
    duals = (y @ U * (values > len(y) * EPS * values[-1]) / (np.abs(values) + penalties + 1e-300)) @ U.T
    W = np.ascontiguousarray((moments.centred.T @ duals.T).T)
    return [certify_all(moments, lam, moments.at(w), tol)[0] for lam, w in zip(penalties, W, strict=True)]
