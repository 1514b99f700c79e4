"""Gram matrices and Cholesky factors on our own threads.

BLAS's threads spin while they wait, which makes them tens of times slower on a busy machine.
"""

from collections.abc import Callable

import numpy as np
from scipy.linalg import lapack

from cvxreg.arithmetic import EPS
from cvxreg.threads import over_slices, team

_PANEL = 192


def gram(A: np.ndarray) -> np.ndarray:
    """AᵀA."""
    n, p = A.shape
    if n * p * p < 1e8:
        return A.T @ A
    G, step = np.empty((p, p)), max(64, -(-p // 4))
    if n > 4 * p and p <= 1024:
        return np.asarray(sum(over_slices(lambda part: A[part].T @ A[part], n, -(-n // 4))))

    def band(part: slice) -> None:
        G[part, part] = A[:, part].T @ A[:, part]
        G[part, part.stop :] = A[:, part].T @ A[:, part.stop :]
        G[part.stop :, part] = G[part, part.stop :].T

    over_slices(band, p, step)
    return G


def _factor_in_place(H: np.ndarray) -> bool:
    """Overwrite the lower triangle of Hᵀ with its Cholesky factor, panel by panel if it is large."""
    m = len(H)
    if m < 6 * _PANEL:
        return lapack.dpotrf(H.T, lower=True, overwrite_a=True, clean=False)[1] == 0
    with team():
        for start in range(0, m, _PANEL):
            panel = slice(start, min(start + _PANEL, m))
            above = H[:start, panel]
            corner, failed = lapack.dpotrf(H[panel, panel] - above.T @ above, lower=True)
            if failed:
                return False
            H[panel, panel], inverse = corner.T, lapack.dtrtri(corner, lower=True)[0]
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
        if _factor_in_place(H := fill(jitter * EPS)):
            return H.T
    raise np.linalg.LinAlgError


def cholesky_solve(L: np.ndarray, right: np.ndarray) -> np.ndarray:
    return lapack.dpotrs(L, right, lower=True)[0]
