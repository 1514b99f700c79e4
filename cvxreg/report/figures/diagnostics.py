"""Figures that show whether one fit can be trusted."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from cvxreg.report.figures import layout
from cvxreg.report.figures.fits import sample
from cvxreg.report.looks import BLUE, GREY, RED


def residuals(y: np.ndarray, predicted: np.ndarray, target: str) -> Figure:
    """Actual against predicted; the residuals against the prediction and along the rows; their histogram."""
    figure = layout.blank(6.4 if layout.is_narrow() else 4.6)
    grid = (4, 1) if layout.is_narrow() else (2, 2)
    actual, by_prediction, by_row, histogram = figure.subplots(*grid).ravel()
    r, rows, name = y - predicted, sample(len(y)), layout.brief(target, 24)
    for axes, across, up, labels in (
        (actual, predicted[rows], y[rows], ("predicted", f"actual {name}")),
        (by_prediction, predicted[rows], r[rows], ("predicted", "residual")),
        (by_row, rows + 1, r[rows], ("row", "residual")),
    ):
        axes.scatter(across, up, 12 if len(rows) < 500 else 3, GREY, linewidths=0)
        axes.set(xlabel=labels[0], ylabel=labels[1])
    ends = [predicted.min(), predicted.max()]
    actual.plot(ends, ends, color=BLUE)
    by_prediction.axhline(0, color=BLUE)
    by_row.axhline(0, color=BLUE)
    # Residuals that differ only by rounding cannot be cut into bins of their own size.
    room = 1e-12 * np.abs(r).max()
    histogram.hist(r, min(60, max(8, int(len(r) ** 0.5))), range=(r.min() - room, r.max() + room), color=GREY)
    histogram.set(xlabel="residual", ylabel="rows")
    for axes in figure.axes:
        axes.xaxis.set_major_locator(MaxNLocator(4, integer=axes is by_row))
    histogram.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    return figure


def validation(tried: pd.DataFrame, criterion: str) -> Figure:
    """A panel for each parameter. `tried` has a column for each, and `error`."""
    values, best = tried.drop(columns="error"), tried.loc[tried.error.idxmin()]
    tried = tried[np.isfinite(tried.error)]
    grid = (values.shape[1], 1) if layout.is_narrow() else (1, values.shape[1])
    figure = layout.blank(0.6 + 1.7 * grid[0])
    panels = figure.subplots(*grid, sharey=True, squeeze=False).ravel()
    for axes, name in zip(panels, values, strict=True):
        others = list(values.columns.drop(name))
        lines = [line for _, line in tried.groupby(others) if len(line) > 1] if others else [tried]
        axes.plot(tried[name], tried.error, "o", color=GREY, ms=3)
        for line in sorted(lines, key=lambda line: line.error.min())[:1]:
            axes.plot(line[name], line.error, "o-", color=BLUE)
        (chosen,) = axes.plot(best[name], best.error, "D", color=RED, ms=6, label="chosen")
        axes.set(xscale="log", xlabel=name)
        # A range may be under one decade or over ten, and the values anything from 1e-9 to 1e9.
        ticks = np.geomspace(tried[name].min(), tried[name].max(), 3 if len(panels) > 1 else 5)
        axes.set_xticks(ticks, [f"{tick:.3g}" for tick in ticks])
        axes.set_xticks([], minor=True)
        axes.grid()
    if 0 < 10 * tried.error.min() < tried.error.max():
        panels[0].set_yscale("log")
    figure.supylabel(f"cross-validated {criterion}", size="medium")
    layout.legend(figure, [chosen])
    return figure
