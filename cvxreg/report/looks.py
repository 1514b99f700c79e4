"""How each series is drawn. Marker and dashes tell them apart without the colour, in greyscale too."""

import zlib
from typing import Any, NamedTuple

# Okabe and Ito's colours, which colour-blind readers can tell apart.
BLUE, RED, BLACK = "#0072B2", "#D55E00", "#000000"
COLOURS = (BLUE, RED, "#009E73", "#CC79A7", "#E69F00", "#56B4E9", BLACK)
GREY = "#9a9a9a"
_MARKERS = "osD^vPX<>ph*d"
_DASHES = ((), (4, 1.5), (1, 1.2), (5, 1.2, 1, 1.2), (2.2, 1.2), (5, 1.2, 1, 1.2, 1, 1.2), (8, 1.5))
_SOLVERS = (
    *("native", "OSQP", "ECOS", "SCS", "CLARABEL", "LIBSVM", "auto", "HIGHS", "CVXOPT"),
    *("closed-form", "normal-equation", "gradient-descent"),
)


class Look(NamedTuple):
    color: str
    marker: str
    linestyle: Any
    fillstyle: str = "full"

    def line(self, **changes: Any) -> dict[str, Any]:
        """As the keywords of `Axes.plot`."""
        return self._asdict() | changes

    def points(self, **changes: Any) -> dict[str, Any]:
        return self.line(linestyle="none", **changes)


def nth(k: int) -> Look:
    """For series with no look of their own. The same colour comes round again with other dashes."""
    dashes = _DASHES[(k + k // len(COLOURS)) % len(_DASHES)]
    return Look(COLOURS[k % len(COLOURS)], _MARKERS[k % len(_MARKERS)], (0, dashes) if dashes else "-")


def of_solver(label: str) -> Look:
    """The same in every figure, whichever others ran. "OSQP, dual" has its marker half filled."""
    solver, _, form = label.partition(", ")
    if solver in _SOLVERS:
        look = nth(_SOLVERS.index(solver))
    else:
        look = nth(zlib.crc32(solver.encode()))._replace(marker=_MARKERS[-1])
    return look._replace(fillstyle="left") if form == "dual" else look
