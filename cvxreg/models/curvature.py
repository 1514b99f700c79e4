"""Factoring the Hessian of least squares and ridge, and finding the columns that depend on others."""

from dataclasses import dataclass, field

import numpy as np
from scipy.linalg import lapack, svd

from cvxreg.arithmetic import EPS
from cvxreg.limits import require_memory
from cvxreg.models.moments import Moments
from cvxreg.progress import announce
from cvxreg.threads import over_slices, rows_per_slice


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


def _triangle(moments: Moments) -> np.ndarray:
    """R of the QR factorisation of √S·Z, slice by slice."""
    announce("factoring ill-conditioned columns")
    step = max(4 * moments.p, rows_per_slice(moments.p, 2**16))

    def share(part: slice) -> np.ndarray:
        R = np.empty((0, moments.p + 1))
        for start in range(part.start, part.stop, step):
            R = _upper(np.vstack([R, moments.block(slice(start, min(start + step, part.stop)))[:, :-1]]))
        return R

    shares = over_slices(share, moments.n, step * -(-moments.n // (step * 8)))
    return shares[0] if len(shares) == 1 else _upper(np.vstack(shares))


def rank(moments: Moments) -> int:
    """Of the centred X."""
    if moments.tall:
        return curvature(moments, 0.0).T.shape[1] - moments.intercept
    return int(lapack.dpstrf(moments.row_gram)[2])


def can_factor(moments: Moments, lam: float) -> bool:
    return (
        moments.tall
        or moments.p <= (8000 if lam == 0 else 2000)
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
    _, sigma, Vt = svd(R / scales[live], full_matrices=False, lapack_driver="gesvd")
    disturbance = EPS * sigma[0] * (1 + np.log2(moments.n) / 4)
    # A direction is null when this factorisation, or the rounding of its own columns, explains it.
    kept = sigma > 4 * disturbance + np.abs(Vt) @ np.minimum(noise[live] / scales[live], 1e-9)
    ratio = disturbance / sigma[kept].min()
    return Vt[kept].T / sigma[kept], ratio * (2 + ratio), Vt[kept].T if kept.sum() < len(live) else None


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
