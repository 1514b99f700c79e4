"""Gram matrices and Cholesky factors on our own threads.

BLAS's threads spin while they wait, which makes them tens of times slower on a busy machine, and its
threaded Cholesky crashes the process from about 16,000 rows.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

import numpy as np
from scipy import sparse
from scipy.linalg import blas, lapack

from cvxreg.numerics import csr
from cvxreg.numerics.arithmetic import EPS, Matrix
from cvxreg.numerics.threads import over_slices, team

_PANEL = 192


def shifted(X: Matrix, shift: np.ndarray) -> Matrix:
    """X − shift. In sparse X, only the columns that move are filled."""
    if not shift.any():
        return X
    return X - (sparse.csr_array(shift[None])[np.zeros(X.shape[0], int)] if sparse.issparse(X) else shift)


def gram(A: np.ndarray) -> np.ndarray:
    """AᵀA."""
    n, p = A.shape
    if n * p * p < 1e8:
        return A.T @ A
    G, step = np.empty((p, p), A.dtype), max(64, -(-p // 4))
    if n > 4 * p and p <= 1024:
        return np.asarray(sum(over_slices(lambda part: A[part].T @ A[part], n, -(-n // 4))))

    def band(part: slice) -> None:
        G[part, part] = A[:, part].T @ A[:, part]
        G[part, part.stop :] = A[:, part].T @ A[:, part.stop :]
        G[part.stop :, part] = G[part, part.stop :].T

    over_slices(band, p, step)
    return G


def in_bands(block: Callable[[Matrix], np.ndarray], X: Matrix, width: int) -> np.ndarray:
    """block(X), which has `width` columns, a few rows at a time."""
    out = np.empty((X.shape[0], width), X.dtype)
    over_slices(lambda part: np.copyto(out[part], block(X[part])), len(out), max(128, 2**18 // (width or 1)))
    return out


def row_gram(X: Matrix) -> np.ndarray:
    """XXᵀ, as a dense matrix."""
    return in_bands(csr.multiplier(X), X, X.shape[0]) if sparse.issparse(X) else gram(X.T)


def factor_in_place(H: np.ndarray) -> bool:
    """Overwrite the lower triangle of Hᵀ with its Cholesky factor, panel by panel if it is large."""
    m, (potrf, trtri) = len(H), lapack.get_lapack_funcs(("potrf", "trtri"), dtype=H.dtype)
    if m < 6 * _PANEL:
        return potrf(H.T, lower=True, overwrite_a=True, clean=False)[1] == 0
    with team():
        for start in range(0, m, _PANEL):
            panel = slice(start, min(start + _PANEL, m))
            above = H[:start, panel]
            corner, failed = potrf(H[panel, panel] - above.T @ above, lower=True)
            if failed:
                return False
            H[panel, panel], inverse = corner.T, trtri(corner, lower=True)[0]
            rest = H[: panel.stop, panel.stop :]

            def fill(
                part: slice,
                panel: slice = panel,
                above: np.ndarray = above,
                inverse: np.ndarray = inverse,
                rest: np.ndarray = rest,
            ) -> None:
                rest[panel, part] = inverse @ (rest[panel, part] - above.T @ rest[: panel.start, part])

            over_slices(fill, rest.shape[1], max(96, -(-rest.shape[1] // 4)))
    return True


def cholesky(fill: Callable[[float], np.ndarray]) -> np.ndarray:
    """The factor of the new, C-ordered matrix `fill(jitter)`, with the least relative jitter that works."""
    for jitter in (0.0, 1e1, 1e3, 1e6, 1e9, 1e12):
        if factor_in_place(H := fill(jitter * EPS)):
            return H.T
    raise np.linalg.LinAlgError


def inverse_factor(H: np.ndarray) -> np.ndarray | None:
    """R⁻¹ for H = RᵀR, by LAPACK alone so that the textbook's error bounds apply. None if H is indefinite."""
    with _one_thread(H):
        R, failed = lapack.dpotrf(H.T)
        return None if failed else lapack.dtrtri(R, overwrite_c=True)[0]


def pivoted_cholesky(K: np.ndarray, tol: float) -> np.ndarray:
    """L with LLᵀ = K and as few columns as K has pivots above `tol`; below 0, LAPACK chooses it."""
    with _one_thread(K):
        L, pivots, rank, _ = lapack.dpstrf(K, lower=True, tol=tol)
    return np.tril(L[:, :rank])[np.argsort(pivots)]


def triangle(A: np.ndarray) -> np.ndarray:
    """R of A = QR."""
    return np.asarray(np.linalg.qr(A, mode="r"))


def _one_thread(H: np.ndarray) -> AbstractContextManager:
    return team() if len(H) > _PANEL else nullcontext()


def shifted_solves(K: np.ndarray, right: np.ndarray, shifts: np.ndarray) -> np.ndarray:
    """A row of (K + λI)⁻¹·right for each λ, where K is positive semidefinite.

    K = QTQᵀ with T tridiagonal is a third of the work of an eigendecomposition, and serves as well.
    """
    n = len(K)
    least = 4 * n * EPS * K.diagonal().max() or np.finfo(float).tiny  # rounding leaves K this indefinite
    if n < 3:
        return np.array([np.linalg.solve(K + max(shift, least) * np.eye(n), right) for shift in shifts])
    reflectors, diagonal, beside, tau, _ = lapack.dsytrd(K.T, lower=True, lwork=32 * n)
    reflectors = np.asfortranarray(reflectors[1:, :-1])

    def rotated(columns: np.ndarray, transpose: str) -> np.ndarray:
        rest = lapack.dormqr("L", transpose, reflectors, tau, columns[1:], 64 * (n + columns.shape[1]))[0]
        return np.vstack([columns[:1], rest])

    inner = rotated(right[:, None], "T")
    solved = [lapack.dgtsv(beside, diagonal + max(shift, least), beside, inner)[3] for shift in shifts]
    return rotated(np.hstack(solved), "N").T


def forward_solve(L: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """L⁻¹ times each of the rows."""
    return blas.get_blas_funcs("trsm", dtype=L.dtype)(1.0, L, rows.T, lower=True).T


def back_solve(L: np.ndarray, right: np.ndarray) -> np.ndarray:
    """L⁻ᵀ times a vector."""
    return blas.get_blas_funcs("trsv", dtype=L.dtype)(L, right, lower=True, trans=True)


def cholesky_solve(L: np.ndarray, right: np.ndarray) -> np.ndarray:
    if right.ndim == 1 and len(L) > _PANEL:  # LAPACK would repack L as if for many columns
        return blas.dtrsv(L, blas.dtrsv(L, right, lower=True), lower=True, trans=True, overwrite_x=True)
    return lapack.dpotrs(L, right, lower=True)[0]
