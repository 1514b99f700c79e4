"""Figures that compare solvers."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FixedLocator, NullLocator

from cvxreg.report import looks
from cvxreg.report.figures import layout

FLOOR = 1e-17  # an exact zero is drawn here
_CEILING = 1e3
_LIMIT: dict[str, Any] = {"color": looks.BLACK, "linestyle": "--", "linewidth": 0.6, "zorder": 1}


def _legend(figure: Figure, rows: pd.DataFrame, limit: str) -> None:
    handles = [Line2D([], [], label=name, **looks.of_solver(name).points()) for name in rows.solver.unique()]
    if rows.form.nunique() > 1:
        for form, fill in (("primal", "full"), ("dual", "left")):
            handles.append(Line2D([], [], label=form, **looks.Look(looks.GREY, "o", "none", fill).points()))
    layout.legend(figure, [*handles, Line2D([], [], label=limit, **_LIMIT)])


def _look(rows: pd.DataFrame, solver: str, form: str) -> looks.Look:
    return looks.of_solver(f"{solver}, {form}" if rows.form.nunique() > 1 else solver)


def _decades(values: Iterable[float], most: int) -> FixedLocator:
    """At most about so many powers of ten, evenly spaced."""
    powers = np.log10(list(values))
    low, high = int(np.floor(powers.min())), int(np.ceil(powers.max()))
    step = max(1, -(-(high - low) // most))
    return FixedLocator([10.0**power for power in range(low - low % step, high + 1, step)])


def kkt_residuals(conditions: pd.DataFrame) -> Figure:
    """Each solve's worst residual, for each kind of condition. There is a panel for each `panel`."""
    table = conditions.assign(
        kind=conditions.condition.str.split(":").str[0],
        residual=conditions.residual.clip(FLOOR, _CEILING),
        form=conditions.get("form", "primal"),
    )
    kinds = sorted(table.kind.unique())
    runs = list(dict.fromkeys(zip(table.solver, table.form, strict=True)))
    groups = dict(list(table.groupby("panel", sort=False)))
    figure, panels = layout.panels(list(groups), 3, 0.3 + len(kinds) * max(0.35, 0.05 * len(runs)))
    ticks = _decades([*table.residual, *table.tolerance], 3 if len(groups) > 1 or layout.is_narrow() else 6)
    for axes, rows in zip(panels, groups.values(), strict=True):
        for run, own in rows.groupby(["solver", "form"], sort=False):
            worst, offset = (
                own.groupby("kind").residual.max(),
                0.8 * ((runs.index(run) + 0.5) / len(runs) - 0.5),
            )
            axes.plot(
                worst, [kinds.index(kind) + offset for kind in worst.index], **_look(table, *run).points()
            )
        for k in range(0, len(kinds), 2):
            axes.axhspan(k - 0.5, k + 0.5, color="#f3f3f3", lw=0, zorder=0)
        axes.axvline(rows.tolerance.iloc[0], **_LIMIT)
        axes.set(xscale="log", ylim=(len(kinds) - 0.5, -0.5))
        axes.set_yticks(range(len(kinds)), [kind.replace(" ", "\n") for kind in kinds])
        axes.xaxis.set(major_locator=ticks, minor_locator=NullLocator())
        axes.grid(axis="x")
    figure.supxlabel("relative residual", size="medium")
    _legend(figure, table, "tolerance")
    return figure


def time_accuracy(table: pd.DataFrame, measure: str) -> Figure:
    """Each solve's seconds against its gap, with a line through one solver's tolerances."""
    table = table.assign(
        seconds=table.seconds.clip(lower=1e-6),
        gap=table.gap.clip(FLOOR, _CEILING),
        form=table.get("form", "primal"),
    )
    groups = dict(list(table.groupby("panel", sort=False)))
    figure, panels = layout.panels(list(groups), 3, 1.9 if len(groups) > 1 or layout.is_narrow() else 2.4)
    for axes, rows in zip(panels, groups.values(), strict=True):
        for (_, solver, form), curve in rows.groupby(["subject", "solver", "form"], sort=False):
            look = _look(table, solver, form)
            axes.plot(curve.seconds, curve.gap, **look.line(marker="", linewidth=0.9))
            for passed, points in curve.groupby("certified"):
                fill = look.fillstyle if passed else "none"
                axes.plot(points.seconds, points.gap, **look.points(fillstyle=fill, markersize=5))
        for tol in rows.tol.unique():
            axes.axhline(tol, **_LIMIT)
        axes.set(xscale="log", yscale="log")
        axes.margins(y=0.1)
        axes.xaxis.set_minor_locator(NullLocator())
        axes.yaxis.set_minor_locator(NullLocator())
        axes.grid()
    seconds = np.log10(table.seconds)
    panels[0].set_xlim(10 ** np.floor(seconds.min() - 0.1), 10 ** np.ceil(seconds.max() + 0.1))
    figure.supxlabel("seconds to compile and solve", size="medium")
    figure.supylabel(measure, size="medium")
    _legend(figure, table, "tol")
    return figure


def performance_profile(seconds: pd.DataFrame, passed: str = "certified") -> Figure:
    """Dolan and Moré's profile.

    `seconds` has a row for each problem and a column for each solver; NaN where it has not `passed`.
    """
    ratios = seconds.div(seconds.min(axis=1), axis=0)
    right = 2 * np.nanmax(ratios.to_numpy(), initial=1.0)
    figure, axes = layout.single()
    for k, (solver, column) in enumerate(ratios.items()):
        steps = np.concatenate([[1], np.sort(column.dropna()), [right]])
        # Each solver's markers fall at their own places, so that lines which coincide all show.
        spacing = (0.2 * (k + 0.5) / ratios.shape[1], 0.2)
        marked = np.geomspace(1, right, 200)
        steps = np.sort(np.concatenate([steps, marked]))
        shares = [(column <= step).mean() for step in steps]
        look = looks.of_solver(str(solver)).line(markevery=spacing)
        axes.plot(steps, shares, drawstyle="steps-post", label=solver, **look)
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.set(xlim=(0.9, right), ylim=(-0.04, 1.04))
    axes.set(xlabel=f"time ÷ that of the fastest {passed} solver", ylabel=f"share of problems {passed}")
    axes.grid()
    layout.legend(figure)
    return figure
