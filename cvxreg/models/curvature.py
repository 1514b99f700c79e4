"""Factoring the Hessian of least squares and ridge, and finding the columns that depend on others."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import sparse
from scipy.linalg import lapack, svd

from cvxreg.arithmetic import EPS
from cvxreg.limits import require_memory
from cvxreg.models.moments import Moments
from cvxreg.progress import announce
from cvxreg.threads import over_slices, rows_per_slice

MOST_COLUMNS = 8000  # of sparse X, for least squares


@dataclass(frozen=True)
class Curvature:
    """T with ‖TᵀHT − I‖ ≤ error, for the Hessian H = ZᵀSZ + λ·diag(1, …, 1, 0) on the columns' span."""

    T: np.ndarray
    error: float
    dependent: np.ndarray = field(default_factory=lambda: np.empty(0, int))  # columns of X
    span: np.ndarray | None = None  # orthonormal, on those columns: where the minimum-norm w lies

    def shortest(self, w: np.ndarray) -> np.ndarray:
        """The w of least norm with the same predictions."""
        if self.span is None:
            return w
        w = w.copy()
        w[self.dependent] = self.span @ (self.span.T @ w[self.dependent])
        return w


def _triangle(moments: Moments, mix: Callable[[np.ndarray], np.ndarray] = lambda Z: Z) -> np.ndarray:
    """R of the QR factorisation of √S·Z, or of combinations of its columns, slice by slice."""
    announce("factoring ill-conditioned columns")
    step = max(4 * moments.p, rows_per_slice(moments.p, 2**16))

    def share(part: slice) -> np.ndarray:
        R: list[np.ndarray] = []
        for start in range(part.start, part.stop, step):
            R = [
                _upper(
                    np.vstack([*R, mix(moments.block(slice(start, min(start + step, part.stop)))[:, :-1])])
                )
            ]
        return R[0]

    shares = over_slices(share, moments.n, step * -(-moments.n // (step * 8)))
    return shares[0] if len(shares) == 1 else _upper(np.vstack(shares))


def _remeasured(
    moments: Moments, lift: Any, root: np.ndarray, sigma: np.ndarray, V: np.ndarray, weak: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The weak singular values and their directions, measured on the data itself.

    QR's error grows with the rows, and on indicator columns it hides an exact dependence. The error of the
    product Zv does not. `lift` takes scaled directions to coefficients, and `root` is √λ for each.
    """
    Y = lift @ V[:, weak]

    def curved(part: slice) -> np.ndarray:
        Z = moments.block(part)[:, :-1]
        return Z.T @ (Z @ Y)

    HY = sum(over_slices(curved, moments.n, max(moments.p, rows_per_slice(moments.p), moments.n // 256)))
    strong = V[:, ~weak] / sigma[~weak]
    directions = V[:, weak] - strong @ (strong.T @ (lift.T @ (HY + root[:, None] ** 2 * Y)))
    cleaned = lift @ directions
    R = np.vstack([_triangle(moments, lambda Z: Z @ cleaned), root[:, None] * cleaned])
    _, values, turn = svd(R, full_matrices=False)
    return values, directions @ turn.T


def rank(moments: Moments) -> int:
    """Of the centred X."""
    if moments.tall:
        return curvature(moments, 0.0).T.shape[1] - moments.intercept
    return int(lapack.dpstrf(moments.row_gram)[2])


def can_factor(moments: Moments, lam: float) -> bool:
    return (
        moments.tall
        or moments.p <= (MOST_COLUMNS if lam == 0 else 2000)
        or (lam == 0 and moments.n * moments.p <= 10**8)
    )


def curvature(moments: Moments, lam: float) -> Curvature:
    """By Cholesky where the conditioning allows, or else by QR and the SVD."""
    if lam not in moments.curvatures:
        ridge = np.append(np.full(moments.p, lam), 0)
        scales = np.sqrt(moments.norms**2 + ridge)
        # Rounding the data moves a column by this much; one that varies no more than that is constant.
        noise = EPS * np.append(np.abs(moments.centre), 0) * np.sqrt(moments.data.total_weight)
        varying = (
            scales**2 - np.append(moments.sums[:-1] ** 2 / (moments.sums[-1] or 1), 0) * moments.intercept
        )
        live = np.flatnonzero(varying > (noise / 2) ** 2 + 1e-9 * scales**2)
        found = _by_cholesky(moments, live, ridge, scales) if len(live) and moments.p <= moments.n else None
        inverse, error, row_space = found or _by_svd(moments, live, ridge, scales, noise)
        T = np.zeros((moments.p + 1, inverse.shape[1]))
        T[live] = inverse / scales[live, None]
        moments.curvatures[lam] = Curvature(T, error, *_dependence(moments, live, scales, row_space))
    return moments.curvatures[lam]


def _by_cholesky(moments: Moments, live: np.ndarray, ridge: np.ndarray, scales: np.ndarray) -> tuple | None:
    G, sizes, gamma = moments.bounded_gram
    H = (G[live][:, live] + np.diag(ridge[live])) / scales[live] / scales[live, None]
    R, failed = lapack.dpotrf(H.T, overwrite_a=True)
    if failed:
        return None
    inverse = lapack.dtrtri(R, overwrite_c=True)[0]
    disturbance = gamma * ((sizes[live] / scales[live]) ** 2).sum() + 2 * EPS * (len(live) + 1) ** 2
    error = disturbance * (inverse**2).sum()
    return (inverse, error, None) if error < 1e-2 else None


def _by_svd(
    moments: Moments, live: np.ndarray, ridge: np.ndarray, scales: np.ndarray, noise: np.ndarray
) -> tuple:
    if len(live) == 0:
        return np.empty((0, 0)), 0.0, None
    require_memory(64 * moments.p * min(moments.n, moments.p), "Factoring dependent columns", "Use ridge.")
    R = _triangle(moments)[:, live]
    if ridge.any():
        R = np.vstack([R, np.diag(np.sqrt(ridge[live]))])
    _, sigma, Vt = svd(
        R / scales[live], full_matrices=False, lapack_driver="gesvd" if len(R) < 300 else "gesdd"
    )
    V, square = Vt.T, len(sigma) == len(live)
    worst = EPS * moments.n * sigma[0]  # of the QR factorisation's error
    weak = sigma < min(1e3 * worst, 1e-4 * sigma[0])
    if square and weak.any():
        lift = sparse.csr_array((1 / scales[live], (live, np.arange(len(live)))), (moments.p + 1, len(live)))
        sigma[weak], V[:, weak] = _remeasured(moments, lift, np.sqrt(ridge), sigma, V, weak)
    disturbance = EPS * sigma[0] * (1 + np.log2(moments.n) / 4)
    # A direction is null when this measurement, or the rounding of its own columns, explains it.
    kept = sigma > 4 * disturbance + np.minimum(noise[live] / scales[live], 1e-9) @ np.abs(V)
    ratio = disturbance / sigma[kept].min() + worst / sigma[~weak].min()
    row_space = np.linalg.qr(V[:, ~kept], mode="complete")[0][:, (~kept).sum() :] if square else V[:, kept]
    return V[:, kept] / sigma[kept], ratio * (2 + ratio), row_space if kept.sum() < len(live) else None


def _dependence(
    moments: Moments, live: np.ndarray, scales: np.ndarray, row_space: np.ndarray | None
) -> tuple:
    """The constant and dependent columns, and the span on them that is orthogonal to the null space."""
    constant = (
        np.setdiff1d(np.arange(moments.p), live) if len(live) < moments.p + moments.intercept else live[:0]
    )
    if row_space is None:
        return constant, np.empty((len(constant), 0)) if len(constant) else None
    inside = (1 - (row_space**2).sum(axis=1) > 1e-13) & (live < moments.p)
    rank = inside.sum() - (len(live) - row_space.shape[1])
    basis = svd(row_space[inside], full_matrices=False)[0][:, : max(rank, 0)] * scales[live[inside], None]
    order = np.argsort(-scales[live[inside]])  # Householder QR is accurate row by row, large rows first
    span = np.linalg.qr(basis[order])[0]
    return np.append(live[inside][order], constant), np.vstack(
        [span, np.zeros((len(constant), span.shape[1]))]
    )


def _upper(A: np.ndarray) -> np.ndarray:
    return np.asarray(np.linalg.qr(A, mode="r"))


def singular_values(G: np.ndarray) -> np.ndarray:
    """Of A, from AᵀA. Scaling first keeps those of small columns accurate."""
    scales = np.sqrt(G.diagonal())
    values, V = np.linalg.eigh(G / np.where(scales > 0, scales, 1) / np.where(scales > 0, scales, 1)[:, None])
    return svd(V * np.sqrt(np.maximum(values, 0)) * scales[:, None], compute_uv=False)
