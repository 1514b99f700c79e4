"""Figures of fitted models."""

from collections.abc import Callable, Mapping
from itertools import cycle
from textwrap import shorten

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cvxreg.data.dataset import Dataset
from cvxreg.report.plotting import COLOURS, WIDTH

MOST_POINTS = 4000
GREY = "#9a9a9a"
Curve = Callable[[np.ndarray], np.ndarray]


def sample(n: int) -> np.ndarray:
    """The rows to draw: all, or a fixed random few thousand."""
    return (
        np.arange(n)
        if n <= MOST_POINTS
        else np.sort(np.random.default_rng(0).choice(n, MOST_POINTS, replace=False))
    )


def brief(text: str, width: int = 60) -> str:
    """User text cut to fit. matplotlib leaves a label that starts with an underscore out of its legend."""
    text = (
        text
        if len(text) <= width
        else shorten(text, width, placeholder="…")
        if " " in text[:width]
        else text[: width - 1] + "…"
    )
    return " " + text if text.startswith("_") else text


def _dots(axes: Axes, x: np.ndarray, y: np.ndarray, support: np.ndarray | None) -> None:
    rows = sample(len(y))
    size = 12 if len(rows) < 500 else 4
    if support is None:
        axes.scatter(x[rows], y[rows], size, GREY, linewidths=0, label="data")
        return
    inside, on = rows[~support[rows]], rows[support[rows]]
    axes.scatter(x[inside], y[inside], size, GREY, linewidths=0, label="inside the tube")
    axes.scatter(x[on], y[on], size, COLOURS[1], linewidths=0, label=f"support vectors ({support.sum():,})")


def _span(x: np.ndarray) -> np.ndarray:
    return np.linspace(x.min(), x.max(), 400)


def fit(
    data: Dataset, curve: Curve, fitted: np.ndarray, epsilon: float | None, support: np.ndarray | None
) -> Figure:
    """The fit over one feature, or predicted against actual for several; with the tube where there is one."""
    figure = Figure(figsize=(WIDTH, 3.0))
    axes = figure.subplots()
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
            color=COLOURS[0],
            alpha=0.15,
            lw=0,
            label=f"tube, ε = {epsilon:.4g}",
        )
    _dots(axes, x, y, support)
    axes.plot(along, line, color=COLOURS[0], label=labels[2])
    axes.set(xlabel=brief(labels[0]), ylabel=brief(labels[1], 40))
    figure.legend(loc="outside upper center", ncols=4, columnspacing=1.2, handletextpad=0.4)
    return figure


def slackness(r: np.ndarray, a: np.ndarray, C: np.ndarray, epsilon: float) -> Figure:
    """α − α* against the residual. Complementary slackness puts every point on the staircase."""
    figure = Figure(figsize=(WIDTH, 2.7))
    axes = figure.subplots()
    reach = 1.05 * max(np.abs(r).max(), epsilon) or 1.0
    stairs = ([-reach, -epsilon, -epsilon, epsilon, epsilon, reach], [-1, -1, 0, 0, 1, 1])
    axes.axvspan(-epsilon, epsilon, color=COLOURS[0], alpha=0.15, lw=0, label=f"tube, ε = {epsilon:.4g}")
    axes.plot(*stairs, color=COLOURS[0], lw=0.8, label="KKT conditions", zorder=0.9)
    _dots(axes, r, a / C, a != 0)
    axes.set(xlabel="residual r = y − f(x)", ylabel="(α − α*) / C", yticks=[-1, -0.5, 0, 0.5, 1])
    figure.legend(loc="outside upper center", ncols=4, columnspacing=1.2, handletextpad=0.4)
    return figure


def curves(data: Dataset, fits: Mapping[str, Curve]) -> Figure:
    """Several models over one feature; or, for several features, each one's predicted against actual."""
    if data.shape[1] > 1:
        return _panels(data, fits)
    figure = Figure(figsize=(WIDTH, 3.5 + 0.17 * -(-len(fits) // 2)))
    axes, x = figure.subplots(), data.dense()[:, 0]
    _dots(axes, x, data.y, None)
    for (label, curve), dashes in zip(fits.items(), cycle(["-"] * len(COLOURS) + ["--"] * len(COLOURS))):
        axes.plot(_span(x), curve(_span(x)[:, None]), dashes, label=brief(label, 48))
    margin = 0.25 * np.ptp(data.y) or 1.0  # an over-fitted curve may swing far outside the data
    axes.set(
        xlabel=brief(data.feature_names[0]),
        ylabel=brief(data.target, 40),
        ylim=(data.y.min() - margin, data.y.max() + margin),
    )
    figure.legend(loc="outside lower center", ncols=2)
    return figure


def _panels(data: Dataset, fits: Mapping[str, Curve]) -> Figure:
    columns, rows = min(len(fits), 2), -(-len(fits) // 2)
    figure = Figure(figsize=(WIDTH, min(0.5 + 2.0 * rows, 8)))
    grid, shown = (
        figure.subplots(rows, columns, sharex=True, sharey=True, squeeze=False).ravel(),
        sample(len(data.y)),
    )
    for axes, (label, curve) in zip(grid, fits.items(), strict=False):
        _dots(axes, data.y[shown], curve(data.X[shown]), None)
        axes.plot(_span(data.y), _span(data.y))
        axes.set_title(brief(label, 44))
    grid[-1].set_visible(len(grid) == len(fits))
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
) -> Figure:
    """A line for each column against the index. `marked` is an x to point out as the best."""
    figure = Figure(figsize=(WIDTH, 3.1))
    axes = figure.subplots()
    for (label, column), dashes in zip(frame.items(), cycle(["-"] * len(COLOURS) + ["--"] * len(COLOURS))):
        column = column.dropna()
        axes.plot(
            column.index,
            column,
            dashes,
            marker="o" if len(column) <= 20 else None,
            label=brief(str(label), 36),
        )
    if marked is not None:
        axes.axvline(marked, color=GREY, ls=":", label="lowest held-out error")
    axes.set(
        xlabel=xlabel, ylabel=ylabel, xscale="log" if logx else "linear", yscale="log" if logy else "linear"
    )
    if logx and len(frame) <= 8:
        axes.set_xticks(frame.index, [f"{value:,g}" for value in frame.index])
        axes.set_xticks([], minor=True)
    axes.grid()
    figure.legend(loc="outside right upper")
    return figure


def ranking(labels: list[str], errors: np.ndarray, spreads: np.ndarray, target: str) -> Figure:
    """Held-out error by model, the best at the top."""
    figure = Figure(figsize=(WIDTH, 0.8 + 0.22 * len(labels)))
    axes, places = figure.subplots(), np.arange(len(labels))
    axes.errorbar(errors, places, xerr=np.nan_to_num(spreads), fmt="o", ecolor=GREY, elinewidth=1)
    axes.plot(errors[:1], places[:1], "o", ms=6, zorder=3)
    axes.set_yticks(places, [brief(label) for label in labels])
    axes.set(ylim=(len(labels) - 0.5, -0.5), xlabel=brief(f"held-out RMSE of {target}", 44))
    if errors.min() > 0 and errors.max() > 10 * errors.min():
        axes.set_xscale("log", nonpositive="clip")
        axes.set_xlim(left=errors.min() / 3)
    axes.grid(axis="x")
    return figure
