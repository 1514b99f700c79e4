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


@compiler({"nnan", "ninf", "nsz", "contract", "arcp"})
def smo(K: Any, g: Any, a: Any, C: Any, epsilon: float, enough: float, steps: int, work: Any) -> int:
    """Improve a until the violation is under `enough`. Returns the steps taken.

    g, ε and `enough` are in units where the violation is about 1, and K in units where its diagonal is.
    """
    m = len(a)
    rise, fall, diagonal, scalars = work[0], work[1], work[2], work[3]
    for k in range(m):
        up, down = _offsets(a[k], C[k], epsilon)
        rise[k], fall[k], diagonal[k] = g[k] + up, g[k] + down, K[k, k]
    i, j = 0, 0
    scalars[0], scalars[1], scalars[2] = 0.0, fall[:m].min(), 1e-7 if K.itemsize == 4 else 1e-14
    for step in range(steps):
        # Apply the last move, and find the greatest gain. Scalars pass through `work` to take its precision.
        move, low, tiny, first, second, best = scalars[0], scalars[1], scalars[2], K[i], K[j], np.int32(0)
        for k in range(m):
            change = move * (first[k] - second[k])
            rise[k] -= change
            fall[k] -= change
            best = max(best, _ranked(rise[k] - low, k))
        if best < MOST_ROWS:  # every gain is below the last loss, so look again from the lowest loss
            lowest = fall[:m].min()
            if low <= lowest:
                return step
            scalars[0], scalars[1] = 0.0, lowest
            continue
        i = int(best & (MOST_ROWS - 1))
        top, own, first, best, widest = rise[i], diagonal[i], K[i], np.int32(0), np.int32(0)
        for k in range(m):
            violation = max(top - fall[k], np.float32(0))
            curvature = max(own + diagonal[k] - first[k] - first[k], tiny)
            best = max(best, _ranked(violation * violation / curvature, k))
            widest = max(widest, np.float32(violation).view(np.int32))
        if widest <= np.float32(enough).view(np.int32) or best < MOST_ROWS:
            return step
        j = int(best & (MOST_ROWS - 1))

        violation, curvature = top - fall[j], max(own + diagonal[j] - first[j] - first[j], tiny)
        ceiling, floor = C[i] if a[i] >= 0 else 0.0, 0.0 if a[j] > 0 else -C[j]
        length = min(violation / curvature, ceiling - a[i], a[j] - floor)
        scalars[0], scalars[1] = length, top - violation
        for k, value in (
            (i, ceiling if length == ceiling - a[i] else a[i] + length),
            (j, floor if length == a[j] - floor else a[j] - length),
        ):
            (up, down), (new_up, new_down) = _offsets(a[k], C[k], epsilon), _offsets(value, C[k], epsilon)
            if up != new_up or down != new_down:
                known, offset = (rise[k], up) if up > -_FAR else (fall[k], down)
                rise[k], fall[k] = known + (new_up - offset), known + (new_down - offset)
            a[k] = value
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
        on_edge = (up == down) & ((a[k] != 0) | (epsilon == 0))
        edge += g[k] + up if on_edge else 0.0
        free += on_edge
    return gap, edge / max(free, 1), free
