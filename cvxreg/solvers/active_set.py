"""One proximal Newton step on the SVR dual, solved exactly within the box.

SMO crawls along the flat directions of an ill-conditioned K. This takes them all at once: with K + δI
factored, holding a row at its bound costs one more column of the inverse, and a few rounds of holding and
releasing rows settle the step.
"""

from collections.abc import Callable

import numpy as np

from cvxreg.numerics.linalg import cholesky, cholesky_solve

_ROUNDS = 12


def bounded_step(
    fill: Callable[[float], np.ndarray], q: np.ndarray, low: np.ndarray, high: np.ndarray, upper: np.ndarray
) -> np.ndarray | None:
    """The d with low ≤ d ≤ high that maximises qᵀd − ½dᵀHd, for the H that `fill` makes.

    It sums to zero over the `upper` rows, and over the rest. None if H cannot be factored or the rows do not
    settle.
    """
    try:
        return _settled(cholesky(fill), q, low, high, [rows for rows in (upper, ~upper) if rows.any()])
    except np.linalg.LinAlgError:
        return None


def _settled(
    L: np.ndarray, q: np.ndarray, low: np.ndarray, high: np.ndarray, groups: list[np.ndarray]
) -> np.ndarray | None:
    m, sums = len(q), np.array(groups, dtype=float)
    solved = cholesky_solve(L, np.column_stack([q, *sums]))
    free, level = solved[:, 0], solved[:, 1:]
    share = np.linalg.solve(sums @ level, level.T)
    d = free = free - (sums @ free) @ share
    side, place = np.zeros(m), np.full(m, -1)  # the bound each row is held at, and its row in `inverse`
    inverse, released = np.empty((0, m)), np.empty(0, int)
    for _ in range(_ROUNDS):
        beyond = np.flatnonzero((d < low) | (d > high))
        if not len(beyond) and not len(released):
            return d
        side[beyond], side[released] = np.where(d[beyond] > high[beyond], 1, -1), 0
        if len(new := beyond[place[beyond] < 0]):
            if len(inverse) + len(new) > min(m, max(600, min(m // 2, 6 * 10**6 // m))):
                return None
            units = np.zeros((m, len(new)), order="F")
            units[new, np.arange(len(new))] = 1
            place[new] = len(inverse) + np.arange(len(new))
            inverse = np.vstack([inverse, cholesky_solve(L, units).T - level[new] @ share])
        for rows in groups:
            if side[rows].all():  # its sum needs one row to give way
                side[np.flatnonzero(rows)[-1]] = 0
        held = np.flatnonzero(side)
        bounds, columns = np.where(side[held] > 0, high[held], low[held]), inverse[place[held]]
        forces = np.linalg.solve(columns[:, held], free[held] - bounds)
        d = free - forces @ columns
        d[held] = bounds
        released = held[forces * side[held] < 0]
    return None
