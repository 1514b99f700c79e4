"""The one place where result objects reach down to `report/`."""

from collections.abc import Sequence
from importlib import import_module
from numbers import Real
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar

from cvxreg.errors import InputError
from cvxreg.text import Printable

FIGURE_SUFFIXES = (".png", ".pdf", ".svg")
# In inches: one column of a two-column journal, and the text of our own pages.
COLUMN_WIDTH, PAGE_WIDTH = 3.4, 6.5
NARROWEST, WIDEST = 3, 20


def require_figure_width(width: float) -> None:
    if not (isinstance(width, Real) and NARROWEST <= width <= WIDEST):
        raise InputError(f"A figure's width is in inches, from {NARROWEST} to {WIDEST}; not {width!r}.")


class Reportable(Printable):
    """A result that has a report. `report` names the module of `cvxreg.report` whose `document` builds it."""

    report: ClassVar[str]

    def document(self) -> Any:
        """The report's contents, as a `cvxreg.report.document.Document`."""
        return import_module(f"cvxreg.report.{self.report}").document(self)

    def save(self, path: str | PathLike[str], columns: Sequence[str] | None = None) -> Path:
        """Write the report.

        Parameters
        ----------
        path : path-like
            Its suffix picks the format: .pdf, .png, .html, .csv, .json or .tex.
        columns : list of str, optional
            For a .tex table, its columns in order: by heading, or by name in the result's table.

        Returns
        -------
        pathlib.Path
            The file.
        """
        return self.document().save(path, columns)

    def figures(self, width: float = COLUMN_WIDTH) -> dict[str, Any]:
        """Draw the report's figures.

        Parameters
        ----------
        width : float, default=3.4
            In inches. The default suits one column of a two-column journal, and 6.5 a whole page.

        Returns
        -------
        dict
            Each matplotlib figure, by its name.
        """
        return self.document().figures(width)

    def save_figures(
        self, folder: str | PathLike[str], suffix: str = ".png", width: float = COLUMN_WIDTH
    ) -> list[Path]:
        """Write each figure as a file of its own.

        Parameters
        ----------
        folder : path-like
            It is created if need be.
        suffix : {".png", ".pdf", ".svg"}, default=".png"
            The format.
        width : float, default=3.4
            In inches.

        Returns
        -------
        list of pathlib.Path
            The files.
        """
        return self.document().save_figures(folder, suffix, width)
