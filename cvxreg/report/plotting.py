"""The one style in which figures are drawn, and figures as bytes. pyplot is never involved."""

import io
import re
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import cache, partial
from typing import Any

import matplotlib.style
from cycler import cycler
from matplotlib import font_manager
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.ticker import LogFormatterMathtext, LogFormatterSciNotation

from cvxreg.report import fonts
from cvxreg.report.looks import COLOURS

_STYLE: dict[Any, Any] = {
    "text.parse_math": False,
    "font.family": fonts.BASE_FAMILY,
    "font.size": 8,
    "figure.constrained_layout.use": True,
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": "medium",
    "axes.axisbelow": True,
    "axes.linewidth": 0.6,
    "grid.color": "#e4e4e4",
    "grid.linewidth": 0.5,
    "legend.frameon": False,
    "legend.columnspacing": 1.0,
    "legend.handletextpad": 0.4,
    "legend.handlelength": 2.2,
    "lines.linewidth": 1.3,
    "lines.markersize": 4,
    "lines.markeredgewidth": 0.7,
    "savefig.dpi": 300,
    "pdf.fonttype": 42,  # journals refuse Type 3 fonts
    "svg.hashsalt": "cvxreg",  # otherwise the ids are random
}
_UNDATED = {"svg": {"Date": None}, "pdf": {"CreationDate": None}, "png": {}}
_MOST_VECTOR_POINTS = 1_500
_RAISED = str.maketrans("0123456789-", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻")


def style() -> AbstractContextManager[None]:
    """Our settings in place of the user's, until the block ends."""
    return matplotlib.style.context(["default", _STYLE])


class _PlainLogFormatter(LogFormatterSciNotation):
    """matplotlib writes a log axis in mathtext, which is switched off here."""

    def __call__(self, x: float, pos: int | None = None) -> str:
        label = re.sub(r"\^\{(-?\d+)\}", lambda power: power[1].translate(_RAISED), super().__call__(x, pos))
        return re.sub(r"\\mathdefault|[${}]", "", label).replace(r"\times", "×").replace("-", "−")


@cache
def _family(path: str) -> str:
    font_manager.fontManager.addfont(path)
    return font_manager.get_font(path).family_name


def _settle_text(figure: Figure) -> None:
    """Fix each label and its fonts on the figure itself, so that it is right wherever it is saved."""
    ticks = {}
    for axis in figure.findobj(Axis):
        if isinstance(axis.get_major_formatter(), LogFormatterMathtext):
            axis.set_major_formatter(_PlainLogFormatter())
        if isinstance(axis.get_minor_formatter(), LogFormatterMathtext):
            axis.set_minor_formatter(_PlainLogFormatter())
        ticks[axis] = [label.get_text() for label in axis.get_majorticklabels()]
    texts = figure.findobj(Text)
    coverage = fonts.cover("".join(text.get_text() for text in texts))
    for axis, labels in ticks.items():
        if labels != (spelled := [coverage.spell(label) for label in labels]):
            axis.set_ticks(axis.get_majorticklocs(), spelled)
    for text in texts:
        text.set_text(coverage.spell(text.get_text()))
        if coverage.files:
            text.set_fontfamily([*text.get_fontfamily(), *map(_family, coverage.files)])


def draw(function: Callable[[], Figure], width: float) -> Figure:
    """Call `function` in the shared style, for a figure so many inches wide.

    Crowds of points become an image, which keeps files small.
    """
    with style(), matplotlib.rc_context({"figure.figsize": (width, width / 2)}):
        figure = function()
        _settle_text(figure)
    for axes in figure.axes:
        marks: list[tuple[Any, Any]] = [(scatter, scatter.get_offsets()) for scatter in axes.collections]
        for artist, points in marks + [(line, line.get_xydata()) for line in axes.lines]:
            if len(points) > _MOST_VECTOR_POINTS:
                artist.set_rasterized(True)
    # A notebook shows a figure by itself only once pyplot has been used.
    figure.__dict__["_repr_png_"] = partial(render, figure, "png")
    return figure


def render(figure: Figure, kind: str) -> bytes:
    """The figure as "svg", "pdf" or "png"."""
    buffer = io.BytesIO()
    with style():
        figure.savefig(buffer, format=kind, metadata=_UNDATED[kind])
    return buffer.getvalue()
