"""Figures that lay themselves out for the width that they are drawn at: a page's, or one column's."""

import math
from collections.abc import Sequence
from textwrap import fill, shorten
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

_NARROW = 4.5  # inches, under which panels are stacked
_TALLEST = 8.5  # inches
# At the style's type size, in inches.
_CHARACTER, _HANDLE, _LINE = 0.06, 0.42, 0.17


def width() -> float:
    return float(matplotlib.rcParams["figure.figsize"][0])


def is_narrow() -> bool:
    return width() < _NARROW


def characters(share: float = 1.0) -> int:
    """About how many fit across this share of the figure."""
    return int(share * width() / _CHARACTER)


def blank(height: float) -> Figure:
    return Figure(figsize=(width(), min(height, _TALLEST)))


def single() -> tuple[Figure, Axes]:
    figure = blank(2.3 if is_narrow() else 2.8)
    return figure, figure.subplots()


def panels(titles: Sequence[str], most_columns: int, height: float) -> tuple[Figure, list[Axes]]:
    """One for each title, on shared scales. `height` is that of a row."""
    count = len(titles)
    columns = min(count, math.ceil(count / 4) if is_narrow() else most_columns)
    rows = math.ceil(count / columns)
    figure = blank(0.5 + height * rows)
    grid = list(figure.subplots(rows, columns, sharex=True, sharey=True, squeeze=False).ravel())
    for axes in grid[count:]:
        axes.set_visible(False)
    for axes in grid[count - columns :]:  # the lowest of each column
        axes.tick_params(labelbottom=True)
    if count > 1:
        for axes, title in zip(grid, titles, strict=False):
            axes.set_title(fill(brief(title, 80), characters(0.75 / columns)), size="small")
    return figure, grid[:count]


def legend(figure: Figure, handles: Sequence[Any] = (), title: str | None = None) -> None:
    """Above the figure, which grows to hold it. By default it has all that is labelled."""
    handles = handles or [handle for axes in figure.axes for handle in axes.get_legend_handles_labels()[0]]
    sizes = [_HANDLE + _CHARACTER * len(handle.get_label()) for handle in handles]

    def needed(rows: int) -> float:
        return sum(max(sizes[k : k + rows]) for k in range(0, len(sizes), rows))

    rows = next((rows for rows in range(1, len(sizes)) if needed(rows) < 0.95 * width()), len(sizes) or 1)
    figure.set_figheight(figure.get_figheight() + _LINE * (rows + bool(title)))
    figure.legend(
        handles=handles, loc="outside upper center", ncols=math.ceil(len(sizes) / rows) or 1, title=title
    )


def brief(text: str, most: int | None = None) -> str:
    """User text, cut to `most` characters or else to fit across the figure."""
    most = most or characters(0.8)
    if len(text) > most:
        text = shorten(text, most, placeholder="…") if " " in text[:most] else text[: most - 1] + "…"
    return " " + text if text.startswith("_") else text  # matplotlib would leave it out of a legend
