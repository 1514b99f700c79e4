"""Figures of gradient descent."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from cvxreg.report import looks
from cvxreg.report.figures import layout
from cvxreg.solvers.gradient_descent import Descent


def cost_grid(descent: Descent) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """θ₀, θ₁ and J on a grid around the minimum and the start.

    Further coefficients are held at their best.
    """
    best = descent.cost.minimum
    path = descent.path[: 6 if descent.diverged else None, :2]
    reach = np.abs(path - best[:2]).max(axis=0)
    # Wide enough that the cost rises along both axes.
    curvature = descent.cost.plane.diagonal()
    reach = np.maximum(
        reach, 0.35 * np.sqrt((curvature * reach**2).max() / np.where(curvature > 0, curvature, 1))
    )
    first, second = np.meshgrid(
        *(best[k] + 1.15 * (reach[k] or 1) * np.linspace(-1, 1, 101) for k in range(2))
    )
    step = np.stack([first - best[0], second - best[1]], axis=-1)
    rise = np.einsum("...i,...i", step, step @ descent.cost.plane) / 2
    return first, second, max(descent.cost(best), 0) + rise


def cost_surface(descent: Descent) -> Figure:
    """J in three dimensions, and its contours with the path of the descent."""
    first, second, J = cost_grid(descent)
    best, path = descent.cost.minimum, descent.path[: 6 if descent.diverged else 5000]
    units = [10.0 ** (3 * int(np.log10(np.abs(values).max() or 1) / 3)) for values in (first, second, J)]
    names = [
        name if unit == 1 else f"{name} / {unit:.0e}"
        for name, unit in zip(("θ₀", "θ₁", "J(θ)"), units, strict=True)
    ]
    first, second, J, best, path = (
        first / units[0],
        second / units[1],
        J / units[2],
        best[:2] / units[:2],
        path[:, :2] / units[:2],
    )

    figure, grid = (layout.blank(5.2), (2, 1)) if layout.is_narrow() else (layout.blank(3.0), (1, 2))
    solid, flat = figure.add_subplot(*grid, 1, projection="3d"), figure.add_subplot(*grid, 2)
    solid.plot_surface(
        first, second, J, cmap="viridis", rcount=30, ccount=30, lw=0, alpha=0.9, rasterized=True
    )
    solid.set(xlabel=names[0], ylabel=names[1], zlabel=names[2])
    solid.set_box_aspect(None, zoom=0.76 if layout.is_narrow() else 0.82)
    solid.locator_params(nbins=4)
    solid.tick_params(pad=0, labelsize="small")
    flat.contour(
        first,
        second,
        J,
        J.min() + (np.ptp(J) or 1) * np.geomspace(2e-4, 0.8, 12),
        cmap="viridis",
        linewidths=0.7,
    )
    flat.plot(
        *path.T,
        ".-",
        color=looks.RED,
        lw=0.8,
        markevery=slice(0, 60),
        label=f"descent at rate {descent.learning_rate:.3g}",
    )
    flat.plot(*best, "k*", ms=8, label="minimum")
    flat.set(xlabel=names[0], ylabel=names[1])
    layout.legend(figure)
    return figure


def learning_rates(descents: Sequence[Descent]) -> Figure:
    """The cost at each step, for each rate."""
    figure, axes = layout.single()
    for k, descent in enumerate(descents):
        label = f"{descent.learning_rate:.3g}{' (diverges)' if descent.diverged else ''}"
        axes.plot(np.maximum(descent.costs, 1e-300), label=label, **looks.nth(k).line(marker=""))
    start = descents[0].costs[0] or 1.0
    lowest = max(min(descent.costs.min() for descent in descents), 1e-12 * start)
    axes.set(yscale="log", ylim=(lowest / 2, 30 * start), xlabel="iteration", ylabel="cost J(θ)")
    axes.grid()
    layout.legend(figure, title=f"learning rate (limit {descents[0].limit:.4g})")
    return figure
