"""The method of conjugate gradients, which leaves it to its caller when to stop."""

from collections.abc import Callable, Iterator

import numpy as np

LinearMap = Callable[[np.ndarray], np.ndarray]


def conjugate_gradients(
    product: LinearMap, inverse: LinearMap, right: np.ndarray, project: LinearMap = lambda r: r
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Each x, from 0, towards Hx = right; with the residual that it leaves.

    `product` multiplies by H, and `inverse` by an approximation of H⁻¹. `project` takes out of a residual
    whatever a constraint on x accounts for. It ends only where rounding leaves no direction of descent.
    """
    x, direction, r, last = np.zeros(len(right)), np.zeros(len(right)), project(right), np.inf
    while True:
        yield x, r
        step = inverse(r)
        size = float(step @ r)
        direction = step + size / last * direction
        pushed = product(direction)
        curvature = direction @ pushed
        if not (size > 0 and curvature > 0):
            return
        x, r, last = x + size / curvature * direction, project(r - size / curvature * pushed), size
