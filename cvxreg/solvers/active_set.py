"""One proximal Newton step on the SVR dual, solved exactly within the box.

SMO crawls along the flat directions of an ill-conditioned K. This takes them all at once: with K + δI
factored, holding a row at its bound costs one more triangular solve, and a few rounds of holding and
releasing rows settle the step.
"""

from collections.abc import Callable

import numpy as np

from cvxreg.numerics.linalg import back_solve, cholesky, forward_solve

_ROUNDS = 12
_DRIFT = 1e-9  # of the step: the most that its sum may be off zero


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
    # With H = LLᵀ, the step is L⁻ᵀz for the z nearest L⁻¹q that meets each constraint cᵀd = (L⁻¹c)ᵀz.
    target, normals = np.split(forward_solve(L, np.vstack([q, sums])), [1])
    products, reach = (normals @ normals.T).astype(float), (normals @ target[0]).astype(float)
    side, place = np.zeros(m), np.full(m, -1)  # the bound each row is held at, and its row in `normals`
    for _ in range(_ROUNDS):
        held = np.flatnonzero(side)
        active, bounds = np.append(np.arange(len(sums)), place[held]), np.where(side > 0, high, low)[held]
        forces = np.zeros(len(normals))
        forces[active] = np.linalg.solve(
            products[active[:, None], active], reach[active] - np.append(np.zeros(len(sums)), bounds)
        )
        d = back_solve(L, target[0] - forces.astype(L.dtype) @ normals).astype(float)
        d[held] = bounds
        beyond, released = np.flatnonzero((d < low) | (d > high)), held[forces[place[held]] * side[held] < 0]
        if not len(beyond) and not len(released):
            return _balanced(d, low, high, groups)
        side[beyond], side[released] = np.where(d[beyond] > high[beyond], 1, -1), 0
        if len(new := beyond[place[beyond] < 0]):
            if len(normals) + len(new) > max(600, min(m // 2, 6 * 10**6 // m)):  # SMO would be cheaper
                return None
            units = np.zeros((len(new), m), L.dtype)
            units[np.arange(len(new)), new] = 1
            place[new], added = len(normals) + np.arange(len(new)), forward_solve(L, units)
            normals, reach = np.vstack([normals, added]), np.append(reach, added @ target[0])
            known, products = products, np.empty((len(normals), len(normals)))
            products[: len(known), : len(known)], products[len(known) :] = known, added @ normals.T
            products[: len(known), len(known) :] = products[len(known) :, : len(known)].T
        for rows in groups:
            if side[rows].all():  # its sum needs one row to give way
                side[np.flatnonzero(rows)[-1]] = 0
    return None


def _balanced(
    d: np.ndarray, low: np.ndarray, high: np.ndarray, groups: list[np.ndarray]
) -> np.ndarray | None:
    """With what rounding left of each sum shared among the rows that have room."""
    for rows in groups:
        room, excess = np.minimum(d - low, high - d) * rows, d @ rows
        if abs(excess) < room.sum():
            d = d - room * (excess / room.sum())
        elif abs(excess) > _DRIFT * np.abs(d).sum():
            return None
    return d
