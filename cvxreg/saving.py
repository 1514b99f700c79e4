"""The one place where result objects reach down to `report/`."""

from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar


class Reportable:
    """A result that has a report. `report` names the module of `cvxreg.report` whose `document` builds it."""

    report: ClassVar[str]

    def document(self) -> Any:
        """The report's contents, as a `cvxreg.report.document.Document`."""
        return import_module(f"cvxreg.report.{self.report}").document(self)

    def save(self, path: str | PathLike[str]) -> Path:
        """Write the report. The suffix picks the format: .pdf, .png, .html, .csv, .json or .tex."""
        return self.document().save(path)

    def figures(self) -> dict[str, Any]:
        """The report's matplotlib figures, by name."""
        return self.document().figures()

    def save_figures(self, folder: str | PathLike[str], suffix: str = ".png") -> list[Path]:
        """Write each figure as a file of its own: .png, .pdf or .svg."""
        return self.document().save_figures(folder, suffix)
