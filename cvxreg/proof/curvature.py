"""The Hessian H = ZᵀSZ + λ·diag(1, …, 1, 0) of the squares, factored with a proven error."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack, svd

from cvxreg.numerics.arithmetic import EPS, residuals, sum_error
from cvxreg.numerics.limits import require_memory
from cvxreg.numerics.linalg import inverse_factor, pivoted_cholesky, triangle
from cvxreg.numerics.threads import over_slices, rows_per_slice
from cvxreg.progress import announce
from cvxreg.proof import dependence
from cvxreg.proof.dependence import Dependence
from cvxreg.proof.moments import Moments

MOST_COLUMNS = 8000  # that are factored, unless X is dense and tall
_ACCURATE = 1e-2  # a factor's error up to this is not worth improving


@dataclass(frozen=True)
class Curvature:
    """T with ‖TᵀHT − I‖ ≤ error, which spans the intercept and the basis columns."""

    T: np.ndarray
    error: float
    dependence: Dependence

    def length(self, gradient: np.ndarray, error: np.ndarray) -> float:
        """At least √(gᵀH⁻¹g), for any g within `error` of the gradient."""
        if not self.error < 1:
            return math.inf
        rounding = sum_error(len(gradient))
        reach = np.abs(self.T).T @ (error + rounding * np.abs(gradient))
        length = np.linalg.norm(np.abs(self.T.T @ gradient) + reach)
        return float(length * (1 + 2 * rounding) / math.sqrt(1 - self.error))


def can_factor(moments: Moments, lam: float = 0.0) -> bool:
    wide = lam == 0 and moments.n * moments.p <= 10**8 and moments.n <= 1000
    return moments.tall or moments.p <= MOST_COLUMNS or wide


def rank(moments: Moments) -> int:
    """Of the centred X."""
    if moments.tall:
        return min(len(curvature(moments, 0.0).dependence.basis), moments.n - moments.intercept)
    return pivoted_cholesky(moments.row_gram, -1.0).shape[1]


def curvature(moments: Moments, lam: float, decide_rank: bool = True) -> Curvature:
    """By Cholesky where the conditioning allows, or else by QR. With λ > 0 no column is ever dependent."""
    key = (lam, decide_rank and lam == 0)
    if key not in moments.curvatures:
        found = _by_cholesky(moments, *key) if lam > 0 or moments.p <= moments.n else None
        moments.curvatures[key] = found or _by_qr(moments, *key)
    return moments.curvatures[key]


def _by_cholesky(moments: Moments, lam: float, decide_rank: bool) -> Curvature | None:
    G, sizes, gamma = moments.bounded_gram
    # Zero columns are common, and need no factorisation to be found.
    zero = (sizes[: moments.p] == 0) & decide_rank
    live = np.flatnonzero(np.append(~zero, moments.intercept))
    H = G[np.ix_(live, live)] if zero.any() else G[: len(live), : len(live)].copy()
    H.flat[:: len(H) + 1] += lam * (live < moments.p)
    if not len(live) or not (H.diagonal() > 0).all():
        return None
    scales = np.sqrt(H.diagonal())
    H /= scales
    H /= scales[:, None]
    if (inverse := inverse_factor(H)) is None:
        return None
    # The Gram matrix's error, and the backward errors of factoring and inverting it.
    disturbance = gamma * ((sizes[live] / scales) ** 2).sum() + 2 * EPS * (len(live) + 1) ** 2
    if not (error := disturbance * np.einsum("ij,ij", inverse, inverse)) < _ACCURATE:
        return None
    T = np.divide(inverse, scales[:, None], out=inverse)
    if len(live) <= moments.p:
        T = np.zeros((moments.p + 1, len(live)))
        T[live] = inverse
    basis, constant = np.flatnonzero(~zero), np.flatnonzero(zero)
    relations = np.zeros((len(basis), len(constant)))
    return Curvature(T, error, Dependence(basis, constant, relations, np.zeros(len(constant)), sizes))


def _factor_rows(moments: Moments) -> np.ndarray:
    """R of the QR factorisation of √S·Z, slice by slice, with any intercept's column first."""
    announce("factoring ill-conditioned columns")
    step = max(4 * moments.p, rows_per_slice(moments.p, 2**16))
    order = np.roll(np.arange(moments.p + moments.intercept), int(moments.intercept))

    def share(part: slice) -> np.ndarray:
        R = np.empty((0, len(order)))
        for start in range(part.start, part.stop, step):
            block = moments.block(slice(start, min(start + step, part.stop)))
            R = triangle(np.vstack([R, block[:, order]]))
        return R

    shares = over_slices(share, moments.n, step * -(-moments.n // (step * 8)))
    return shares[0] if len(shares) == 1 else triangle(np.vstack(shares))


def _by_qr(moments: Moments, lam: float, decide_rank: bool) -> Curvature:
    p, first = moments.p, int(moments.intercept)
    width = p if lam > 0 else min(moments.n, p)
    require_memory(64 * p * width, "Factoring ill-conditioned columns", "Use fewer features.")
    R = _factor_rows(moments)
    found = dependence.find(moments, R[first:, first:]) if decide_rank else Dependence.none(p)
    live = np.append(p, found.basis) if moments.intercept else found.basis
    if lam > 0:
        R = np.vstack([R, math.sqrt(lam) * np.eye(p, p + first, first)])
    if not len(live) or len(live) > len(R):
        return Curvature(np.zeros((p + 1, 0)), math.inf if len(live) else 0.0, found)
    R = triangle(R[:, np.append(0, found.basis + 1) if moments.intercept else found.basis])
    lengths = np.linalg.norm(R, axis=0)
    lost = np.flatnonzero(np.abs(R.diagonal()) <= EPS * lengths)  # any guess will do: it is measured below
    R[lost, lost] = EPS * lengths[lost] + (lengths[lost] == 0)
    T = np.zeros((p + 1, len(live)))
    T[live] = lapack.dtrtri(R)[0]
    best = Curvature(T, math.inf, found)
    for _ in range(3):
        if not np.abs(T).max() < 1e120:
            break
        M, error = _measured(moments, lam, T)
        if (error := np.linalg.norm(M - np.eye(len(M))) * (1 + EPS * M.size) + error) < best.error:
            best = Curvature(T, error, found)
        if error < _ACCURATE or (inverse := inverse_factor(M)) is None:
            break
        T = T @ inverse
    return best


def _measured(moments: Moments, lam: float, T: np.ndarray) -> tuple[np.ndarray, float]:
    """TᵀHT from the data itself, and the most that it can be off in norm."""
    data, root = moments.data, np.sqrt(moments.data.weights)
    # The length of the error in each column of √S·Z·T. Where its terms cancel, twice the precision is used.
    errors = sum_error(moments.p) * (moments.norms @ np.abs(T))
    weak = np.flatnonzero(errors > _ACCURATE / (8 * math.sqrt(T.shape[1])))
    offsets = [residuals(moments.centre[None], T[:-1, k], T[-1:, k].copy(), 0.0)[:, 0] for k in weak]

    def share(part: slice) -> tuple[np.ndarray, np.ndarray]:
        B, squares = moments.block(part)[:, :-1] @ T, np.zeros(len(weak))
        for j, (k, (hi, lo, offset_error)) in enumerate(zip(weak, offsets, strict=True)):
            column, _, error = residuals(data.X[part], -T[:-1, k], np.full(len(B), lo), -hi)
            B[:, k] = root[part] * column
            squares[j] = data.weights[part] @ (error + offset_error) ** 2
        return B.T @ B, squares

    step = max(moments.p, rows_per_slice(moments.p), moments.n // 64)
    M, squares = (sum(parts) for parts in zip(*over_slices(share, moments.n, step), strict=True))
    errors[weak] = np.sqrt(squares)
    M += lam * T[:-1].T @ T[:-1]
    size, error = math.sqrt(np.trace(M)), float(np.linalg.norm(errors))
    return M, error * (2 * size + error) + 2 * sum_error(moments.n + moments.p) * size**2


def least_squares(
    moments: Moments, lam: float, proceed: Callable[[], bool] = lambda: True, start: np.ndarray | None = None
) -> np.ndarray:
    """The minimiser, by Newton's steps on exact residuals. Each shrinks the error by the factor's own.

    Of many minimisers, it is the nearest to `start`, or else the shortest.
    """
    factored = curvature(moments, lam)
    w = np.zeros(moments.p) if start is None else start
    b, last = float(moments.level - moments.centre @ w), np.inf
    at = moments.origin if moments.tall and start is None else moments.exact(w, b)[0]
    reach = min(factored.error, 1.0) * np.linalg.norm(factored.T[:-1], axis=1)
    for count in range(30):
        if not proceed():
            break
        reduced = factored.T.T @ (at.correlation[0] - lam * np.append(w, 0))
        step, length = factored.T @ reduced, float(np.linalg.norm(reduced))
        if not length < 1e140:
            break
        move = factored.dependence.shortest(step[:-1])
        b, w = b + step[-1] - moments.centre @ move, w + move
        if count and (length > last / 2 or (length * reach <= EPS * np.abs(w)).all()):
            break
        at, last = moments.exact(w, b)[0], length
    return w


def singular_values(G: np.ndarray) -> np.ndarray:
    """Of A, from AᵀA. Scaling first keeps those of small columns accurate."""
    scales = np.sqrt(G.diagonal())
    values, V = np.linalg.eigh(G / np.where(scales > 0, scales, 1) / np.where(scales > 0, scales, 1)[:, None])
    return svd(V * np.sqrt(np.maximum(values, 0)) * scales[:, None], compute_uv=False)
