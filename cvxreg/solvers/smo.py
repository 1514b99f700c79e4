"""Sequential minimal optimisation of the SVR dual on one stored block of K.

With g = y − Ka, raising aᵢ gains g − ε (or g + ε while aᵢ < 0) and lowering it loses g − ε (or g + ε once
aᵢ ≤ 0). The point is optimal when no gain exceeds any loss. Each step takes the greatest gain, and pairs it
with the row that improves the objective most (Fan, Chen and Lin's second-order rule).
"""

from typing import Any

import numpy as np

from cvxreg.numerics.jit import compiler, inlined, summed

MOST_ROWS = 4096
_FAR = 1e30  # stands for a direction that the box forbids
WORK_ROWS = 6
_MOVE, _TINY, _LOW, _PRICES = 0, 1, 2, 4  # places among the scalars; the last two have two each


@inlined
def _offsets(a: float, C: float, epsilon: float) -> tuple[float, float]:
    """What is added to g for the gain of raising a, and for the loss of lowering it."""
    up = -_FAR if a >= C else -epsilon if a >= 0 else epsilon
    down = _FAR if a <= -C else -epsilon if a > 0 else epsilon
    return up, down


@inlined
def _ranked(score: Any, index: int) -> Any:
    """A positive float's bits order as integers do. With the index in the lowest, argmax vectorises."""
    return np.int32(np.int32(np.float32(score).view(np.int32) & -MOST_ROWS) | np.int32(index))


@inlined
def _surcharge(grows: Any, k: int, prices: Any) -> Any:
    return prices[1] if grows[k] else prices[0]


@compiler({"nnan", "ninf", "nsz", "contract", "arcp"})
def smo(
    K: Any, g: Any, a: Any, C: Any, epsilon: float, enough: float, steps: int, work: Any, left: float | None
) -> int:
    """Improve a until the violation is under `enough`. Returns the steps taken.

    g, ε and `enough` are in units where the violation is about 1, and K in units where its diagonal is.
    `left` is what Σ|a| may still grow by, if it has a budget; ε then only centres the gains, and costs
    nothing. Steps take turns to raise a row whose |a| shrinks by that, and one whose |a| grows.
    """
    m, turns = len(a), 1 if left is None else 2
    # Scalars pass through `work` to take its precision.
    rise, fall, diagonal, scalars, grows_up, grows_down = work[0], work[1], work[2], work[3], work[4], work[5]
    for k in range(m):
        up, down = _offsets(a[k], C[k], epsilon)
        rise[k], fall[k], diagonal[k] = g[k] + up, g[k] + down, K[k, k]
        grows_up[k], grows_down[k] = a[k] >= 0, a[k] <= 0
    i, j, idle, unspent = 0, 0, 0, 0.0 if left is None else left
    scalars[:] = 0
    scalars[_TINY], scalars[_LOW : _LOW + 2] = 1e-7 if K.itemsize == 4 else 1e-14, fall[:m].min()
    for step in range(steps):
        turn = step % turns
        if left is not None:  # what a partner costs beyond its loss, if its |a| shrinks and if it grows
            scalars[_PRICES] = 0.0 if turn else 2 * epsilon
            scalars[_PRICES + 1] = (-2 * epsilon if unspent > 0 else _FAR) if turn else 0.0
        move, low, tiny = scalars[_MOVE], scalars[_LOW + turn], scalars[_TINY]
        prices, scalars[_MOVE] = (scalars[_PRICES], scalars[_PRICES + 1]), 0.0

        # Apply the last move, and find the greatest gain.
        first, second, best = K[i], K[j], np.int32(0)
        for k in range(m):
            change = move * (first[k] - second[k])
            rise[k] -= change
            fall[k] -= change
            rank = _ranked(rise[k] - low, k)
            best = max(best, rank if left is None or grows_up[k] == np.float32(turn) else np.int32(0))
        if best < MOST_ROWS:  # every gain is below the last loss, so look again from the lowest loss
            scalars[_LOW + turn] = _FAR
            for k in range(m):
                scalars[_LOW + turn] = min(scalars[_LOW + turn], fall[k] + _surcharge(grows_down, k, prices))
            idle = idle + 1 if low <= scalars[_LOW + turn] else 0
            if idle == turns:
                return step
            continue

        i = int(best & (MOST_ROWS - 1))
        top, own, first, best, widest = rise[i], diagonal[i], K[i], np.int32(0), np.int32(0)
        for k in range(m):
            loss = fall[k] if left is None else fall[k] + _surcharge(grows_down, k, prices)
            violation = max(top - loss, np.float32(0))
            curvature = max(own + diagonal[k] - first[k] - first[k], tiny)
            best = max(best, _ranked(violation * violation / curvature, k))
            widest = max(widest, np.float32(violation).view(np.int32))
        idle = idle + 1 if widest <= np.float32(enough).view(np.int32) or best < MOST_ROWS else 0
        if idle == turns:
            return step
        if idle:
            continue

        j = int(best & (MOST_ROWS - 1))
        violation = top - fall[j] - _surcharge(grows_down, j, prices)
        curvature = max(own + diagonal[j] - first[j] - first[j], tiny)
        ceiling, floor = C[i] if a[i] >= 0 else 0.0, 0.0 if a[j] > 0 else -C[j]
        length = min(violation / curvature, ceiling - a[i], a[j] - floor)
        if left is not None:
            growth = 2.0 * (grows_up[i] + grows_down[j] - 1)
            length = min(length, unspent / 2) if growth > 0 else length
            unspent -= growth * length
        scalars[_MOVE], scalars[_LOW + turn] = length, top - violation
        for k, value in (
            (i, ceiling if length == ceiling - a[i] else a[i] + length),
            (j, floor if length == a[j] - floor else a[j] - length),
        ):
            (up, down), (new_up, new_down) = _offsets(a[k], C[k], epsilon), _offsets(value, C[k], epsilon)
            if up != new_up or down != new_down:
                known, offset = (rise[k], up) if up > -_FAR else (fall[k], down)
                rise[k], fall[k] = known + (new_up - offset), known + (new_down - offset)
            a[k], grows_up[k], grows_down[k] = value, value >= 0, value <= 0
    return steps


@summed
def survey(
    g: Any, a: Any, C: Any, epsilon: float, b: float, rise: Any, fall: Any
) -> tuple[float, float, int]:
    """Fill in each row's gain and minus its loss, measured from b.

    Returns the duality gap at b, the mean g ∓ ε of the rows on the tube's edge, and their number.
    """
    gap, edge, free = 0.0, 0.0, 0
    for k in range(len(a)):
        up, down = _offsets(a[k], C[k], epsilon)
        r = g[k] - b
        rise[k], fall[k] = r + up, -(r + down)
        gap += C[k] * max(abs(r) - epsilon, 0.0) + epsilon * abs(a[k]) - a[k] * r
        on_edge = (up == down) & (a[k] != 0)
        edge += g[k] + up if on_edge else 0.0
        free += on_edge
    return gap, edge / max(free, 1), free
