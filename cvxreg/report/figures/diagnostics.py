"""Figures that show whether one fit can be trusted."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from cvxreg.report.figures.fits import GREY, brief, sample
from cvxreg.report.plotting import COLOURS, WIDTH


def residuals(y: np.ndarray, predicted: np.ndarray, target: str) -> Figure:
    """Actual against predicted; the residuals against the prediction and along the rows; their histogram."""
    figure = Figure(figsize=(WIDTH, 4.6))
    actual, by_prediction, by_row, histogram = figure.subplots(2, 2).ravel()
    r, rows, name = y - predicted, sample(len(y)), brief(target, 24)
    for axes, across, up, labels in (
        (actual, predicted[rows], y[rows], ("predicted", f"actual {name}")),
        (by_prediction, predicted[rows], r[rows], ("predicted", "residual")),
        (by_row, rows + 1, r[rows], ("row", "residual")),
    ):
        axes.scatter(across, up, 12 if len(rows) < 500 else 3, GREY, linewidths=0)
        axes.set(xlabel=labels[0], ylabel=labels[1])
    ends = [predicted.min(), predicted.max()]
    actual.plot(ends, ends, color=COLOURS[0])
    by_prediction.axhline(0, color=COLOURS[0])
    by_row.axhline(0, color=COLOURS[0])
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
    figure = Figure(figsize=(WIDTH, 2.6))
    values, best = tried.drop(columns="error"), tried.loc[tried.error.idxmin()]
    tried = tried[np.isfinite(tried.error)]
    panels = figure.subplots(1, values.shape[1], sharey=True, squeeze=False)[0]
    for axes, name in zip(panels, values, strict=True):
        others = list(values.columns.drop(name))
        lines = [line for _, line in tried.groupby(others) if len(line) > 1] if others else [tried]
        axes.plot(tried[name], tried.error, "o", color=GREY, ms=3)
        for line in sorted(lines, key=lambda line: line.error.min())[:1]:
            axes.plot(line[name], line.error, "o-", color=COLOURS[0])
        (chosen,) = axes.plot(best[name], best.error, "o", color=COLOURS[1], ms=7, label="chosen")
        axes.set(xscale="log", xlabel=name)
        # A range may be under one decade or over ten, and the values anything from 1e-9 to 1e9.
        ticks = np.geomspace(tried[name].min(), tried[name].max(), 3 if len(panels) > 1 else 5)
        axes.set_xticks(ticks, [f"{tick:.3g}" for tick in ticks])
        axes.set_xticks([], minor=True)
        axes.grid()
    if 0 < 10 * tried.error.min() < tried.error.max():
        panels[0].set_yscale("log")
    panels[0].set_ylabel(f"cross-validated {criterion}")
    figure.legend(handles=[chosen], loc="outside upper center")
    return figure
