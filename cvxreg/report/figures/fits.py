"""Figures of fitted models."""

from collections.abc import Callable, Mapping
from textwrap import fill

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from cvxreg.data.dataset import Dataset
from cvxreg.report import looks
from cvxreg.report.figures import layout
from cvxreg.report.figures.layout import brief
from cvxreg.report.looks import BLUE, GREY, RED

MOST_POINTS = 4000
_FAR = 8  # times the bulk of the residuals: on a linear axis, such a row would squeeze the tube to a line
Curve = Callable[[np.ndarray], np.ndarray]


def sample(n: int) -> np.ndarray:
    """The rows to draw: all, or a fixed random few thousand."""
    if n <= MOST_POINTS:
        return np.arange(n)
    return np.sort(np.random.default_rng(0).choice(n, MOST_POINTS, replace=False))


def _dots(axes: Axes, x: np.ndarray, y: np.ndarray, support: np.ndarray | None) -> None:
    rows = sample(len(y))
    size = (12 if len(rows) < 500 else 4) * (0.6 if layout.is_narrow() else 1)
    axes.xaxis.set_major_locator(MaxNLocator(4 if layout.is_narrow() else "auto", steps=[1, 2, 5, 10]))
    if support is None:
        axes.scatter(x[rows], y[rows], size, GREY, linewidths=0, label="data")
        return
    inside, on = rows[~support[rows]], rows[support[rows]]
    axes.scatter(x[inside], y[inside], size, GREY, linewidths=0, label="inside the tube")
    axes.scatter(
        x[on], y[on], size, RED, marker="x", linewidths=0.7, label=f"support vectors ({support.sum():,})"
    )


def _span(x: np.ndarray) -> np.ndarray:
    return np.linspace(x.min(), x.max(), 400)


def fit(
    data: Dataset, curve: Curve, fitted: np.ndarray, epsilon: float | None, support: np.ndarray | None
) -> Figure:
    """The fit over one feature, or predicted against actual for several; with the tube where there is one."""
    figure, axes = layout.single()
    if data.shape[1] == 1:
        x, y = data.dense()[:, 0], data.y
        along = _span(x)
        line, labels = curve(along[:, None]), (data.feature_names[0], data.target, "fit")
    else:
        x, y = data.y, fitted
        line = along = _span(x)
        labels = (f"actual {data.target}", f"predicted {data.target}", "perfect prediction")
    if epsilon is not None:
        axes.fill_between(
            along,
            line - epsilon,
            line + epsilon,
            color=BLUE,
            alpha=0.15,
            lw=0,
            label=f"tube, ε = {epsilon:.4g}",
        )
    _dots(axes, x, y, support)
    axes.plot(along, line, color=BLUE, label=labels[2])
    axes.set(xlabel=brief(labels[0]), ylabel=brief(labels[1], 34))
    layout.legend(figure)
    return figure


def slackness(r: np.ndarray, a: np.ndarray, C: np.ndarray, epsilon: float) -> Figure:
    """α − α* against the residual. Complementary slackness puts every point on the staircase."""
    figure, axes = layout.single()
    reach = 1.05 * max(np.abs(r).max(), epsilon) or 1.0
    stairs = ([-reach, -epsilon, -epsilon, epsilon, epsilon, reach], [-1, -1, 0, 0, 1, 1])
    axes.axvspan(-epsilon, epsilon, color=BLUE, alpha=0.15, lw=0, label=f"tube, ε = {epsilon:.4g}")
    axes.plot(*stairs, color=BLUE, lw=0.8, label="KKT conditions", zorder=0.9)
    _dots(axes, r, a / C, a != 0)
    bulk = 2 * max(np.median(np.abs(r)), epsilon)
    if reach > _FAR * bulk > 0:
        near, far = (float(f"{end:.0e}") for end in (bulk, reach))
        axes.set_xscale("symlog", linthresh=near, linscale=np.log10(far / near))  # the middle half is linear
        ticks = [-far, -near, 0, near, far]
        axes.set_xticks(ticks, [f"{tick:.4g}".replace("-", "−") for tick in ticks])
        axes.minorticks_off()
    axes.set(xlabel="residual r = y − f(x)", ylabel="(α − α*) / C", yticks=[-1, -0.5, 0, 0.5, 1])
    layout.legend(figure)
    return figure


def curves(data: Dataset, fits: Mapping[str, Curve]) -> Figure:
    """Several models over one feature; or, for several features, each one's predicted against actual."""
    if data.shape[1] > 1:
        return _panels(data, fits)
    (figure, axes), x = layout.single(), data.dense()[:, 0]
    _dots(axes, x, data.y, None)
    for k, (label, curve) in enumerate(fits.items()):
        axes.plot(_span(x), curve(_span(x)[:, None]), label=brief(label, 44), **looks.nth(k).line(marker=""))
    margin = 0.25 * np.ptp(data.y) or 1.0  # an over-fitted curve may swing far outside the data
    axes.set(
        xlabel=brief(data.feature_names[0]),
        ylabel=brief(data.target, 34),
        ylim=(data.y.min() - margin, data.y.max() + margin),
    )
    layout.legend(figure)
    return figure


def _panels(data: Dataset, fits: Mapping[str, Curve]) -> Figure:
    (figure, panels), shown = layout.panels(list(fits), 2, 1.8), sample(len(data.y))
    for axes, curve in zip(panels, fits.values(), strict=True):
        _dots(axes, data.y[shown], curve(data.X[shown]), None)
        axes.plot(_span(data.y), _span(data.y))
        axes.xaxis.set_major_locator(MaxNLocator(3 if layout.is_narrow() else 4, steps=[1, 2, 5, 10]))
    figure.supxlabel(brief(f"actual {data.target}"), size="medium")
    figure.supylabel("predicted", size="medium")
    return figure


def lines(
    frame: pd.DataFrame,
    xlabel: str,
    ylabel: str,
    *,
    logx: bool = False,
    logy: bool = False,
    marked: float | None = None,
    solvers: bool = False,
) -> Figure:
    """A line for each column against the index. `marked` is an x to point out as the best.

    With `solvers`, the columns are named after them.
    """
    figure, axes = layout.single()
    for k, (label, column) in enumerate(frame.items()):
        look, column = looks.of_solver(str(label)) if solvers else looks.nth(k), column.dropna()
        spacing = None if len(column) <= 20 else (0.3 * k / frame.shape[1], 0.3)
        axes.plot(column.index, column, label=brief(str(label), 44), **look.line(markevery=spacing))
    if marked is not None:
        axes.axvline(marked, color=GREY, ls=":", label="lowest held-out error")
    axes.set(
        xlabel=xlabel, ylabel=ylabel, xscale="log" if logx else "linear", yscale="log" if logy else "linear"
    )
    if logx and len(frame) <= 8:
        axes.set_xticks(frame.index, [f"{value:,g}" for value in frame.index])
        axes.set_xticks([], minor=True)
    axes.grid()
    layout.legend(figure)
    return figure


def ranking(labels: list[str], errors: np.ndarray, spreads: np.ndarray, target: str) -> Figure:
    """Held-out error by model, the best at the top."""
    labels = [fill(brief(label, 60), layout.characters(0.5), break_on_hyphens=False) for label in labels]
    figure = layout.blank(0.8 + (0.08 + 0.13 * max(label.count("\n") + 1 for label in labels)) * len(labels))
    axes, places = figure.subplots(), np.arange(len(labels))
    axes.errorbar(errors, places, xerr=np.nan_to_num(spreads), fmt="o", ecolor=GREY, elinewidth=1)
    axes.plot(errors[:1], places[:1], "D", color=RED, ms=5, zorder=3)
    axes.set_yticks(places, labels)
    axes.xaxis.set_major_locator(MaxNLocator(3 if layout.is_narrow() else 6))
    axes.set(
        ylim=(len(labels) - 0.5, -0.5), xlabel=brief(f"held-out RMSE of {target}", layout.characters(0.45))
    )
    if errors.min() > 0 and errors.max() > 10 * errors.min():
        axes.set_xscale("log", nonpositive="clip")
        axes.set_xlim(left=errors.min() / 3)
    axes.grid(axis="x")
    return figure
