"""Figures that compare solvers."""

from itertools import cycle
from textwrap import fill

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, NullLocator

from cvxreg.report.figures.fits import GREY, brief
from cvxreg.report.plotting import COLOURS, WIDTH

FLOOR = 1e-17  # an exact zero is drawn here
_MARKERS = {"primal": "o", "dual": "^"}
_LINES = {"primal": "-", "dual": ":"}


def _colours(solvers: pd.Series) -> dict[str, str]:
    return dict(zip(solvers.unique(), cycle(COLOURS)))


def _panels(table: pd.DataFrame, height: float) -> tuple[Figure, list]:
    """A panel for each value of `table.panel`, with its rows."""
    groups = list(table.groupby("panel", sort=False))
    columns, rows = min(len(groups), 3), -(-len(groups) // 3)
    figure = Figure(figsize=(WIDTH, min(0.7 + height * rows, 8.5)))
    grid = figure.subplots(rows, columns, sharex=True, sharey=True, squeeze=False).ravel()
    for axes in grid[len(groups) :]:
        axes.set_visible(False)
    for axes in grid[max(len(groups) - columns, 0) :]:  # the lowest of each column
        axes.tick_params(labelbottom=True)
    for axes, (label, _) in zip(grid, groups, strict=False):
        axes.set_title(fill(brief(str(label), 80), 78 // columns) if len(groups) > 1 else "", size="small")
    return figure, [(axes, group) for axes, (_, group) in zip(grid, groups, strict=False)]


def _handle(label: str, colour: str, marker: str = "s", line: str = "") -> Line2D:
    return Line2D([], [], color=colour, marker=marker, ls=line, label=label)


def _legend(figure: Figure, handles: list[Line2D]) -> None:
    spacing = {"columnspacing": 0.9, "handlelength": 1.4, "handletextpad": 0.3}
    figure.legend(handles=handles, loc="outside upper center", ncols=8 if len(handles) <= 8 else 5, **spacing)


def kkt_residuals(conditions: pd.DataFrame) -> Figure:
    """The worst residual of each kind of condition, for each run."""
    table = conditions.assign(kind=conditions.condition.str.split(":").str[0])
    runs, kinds = list(table.run.unique()), sorted(table.kind.unique())
    figure, panels = _panels(table, 0.5 + 0.2 * len(runs))
    styles = dict(zip(kinds, zip(cycle(COLOURS), cycle("os^DvP")), strict=False))
    for axes, rows in panels:
        for k, kind in enumerate(kinds):
            worst = rows[rows.kind == kind].groupby("run").residual.max().clip(FLOOR, 1e3)
            places = np.array([runs.index(run) for run in worst.index]) + 0.12 * (k - (len(kinds) - 1) / 2)
            axes.plot(worst, places, styles[kind][1], color=styles[kind][0])
        axes.axvline(rows.tolerance.iloc[0], color="black", ls="--", lw=0.8)
        axes.set(xscale="log", ylim=(len(runs) - 0.5, -0.5), yticks=range(len(runs)), yticklabels=runs)
        axes.xaxis.set(major_locator=LogLocator(1e4), minor_locator=NullLocator())
        axes.grid()
    figure.supxlabel("relative residual", size="medium")
    handles = [_handle(kind, *style) for kind, style in styles.items()]
    _legend(figure, [*handles, _handle("tolerance", "black", "", "--")])
    return figure


def time_accuracy(table: pd.DataFrame, measure: str) -> Figure:
    """Each solve's seconds against its gap, with a line through one solver's tolerances."""
    colours, forms = _colours(table.solver), "form" in table
    table = table.assign(
        seconds=table.seconds.clip(lower=1e-6),
        gap=table.gap.clip(FLOOR, 1e3),
        form=table.get("form", "primal"),
    )
    figure, panels = _panels(table, 2.2 if table.panel.nunique() > 1 else 3.0)
    for axes, rows in panels:
        for (_, solver, form), curve in rows.groupby(["subject", "solver", "form"], sort=False):
            axes.plot(curve.seconds, curve.gap, _LINES[form], color=colours[solver], lw=0.9)
            for passed, points in curve.groupby("certified"):
                style = {"color": colours[solver], "ms": 5, "mfc": None if passed else "white"}
                axes.plot(points.seconds, points.gap, _MARKERS[form], **style)
        for tol in rows.tol.unique():
            axes.axhline(tol, color="black", ls="--", lw=0.6, zorder=1)
        axes.set(xscale="log", yscale="log")
        axes.margins(y=0.1)
        axes.xaxis.set_minor_locator(NullLocator())
        axes.yaxis.set_minor_locator(NullLocator())
        axes.grid()
    seconds = np.log10(table.seconds)
    panels[0][0].set_xlim(10 ** np.floor(seconds.min() - 0.1), 10 ** np.ceil(seconds.max() + 0.1))
    figure.supxlabel("seconds to compile and solve", size="medium")
    figure.supylabel(measure, size="medium")
    handles = [_handle(*item) for item in colours.items()]
    if forms:
        handles += [_handle(form, GREY, marker) for form, marker in _MARKERS.items()]
    _legend(figure, [*handles, _handle("tol", "black", "", "--")])
    return figure


def performance_profile(seconds: pd.DataFrame, passed: str = "certified") -> Figure:
    """Dolan and Moré's profile.

    `seconds` has a row for each problem and a column for each solver; NaN where it has not `passed`.
    """
    ratios = seconds.div(seconds.min(axis=1), axis=0)
    right = 2 * np.nanmax(ratios.to_numpy(), initial=1.0)
    figure = Figure(figsize=(WIDTH, 3.0))
    axes = figure.subplots()
    # Each line is thinner than the one before, so that it does not hide it where the two coincide.
    widths = np.linspace(2.6, 1.0, ratios.shape[1])
    styles = cycle(["-"] * len(COLOURS) + ["--"] * len(COLOURS))
    for (solver, column), width, dashes in zip(ratios.items(), widths, styles, strict=False):
        steps = np.concatenate([[1], np.sort(column.dropna()), [right]])
        axes.step(
            steps, [(column <= step).mean() for step in steps], dashes, where="post", label=solver, lw=width
        )
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.set(xlim=(0.9, right), ylim=(-0.02, 1.02))
    axes.set(
        xlabel=f"time, as a multiple of the fastest {passed} solver's", ylabel=f"share of problems {passed}"
    )
    axes.grid()
    figure.legend(loc="outside right upper")
    return figure
