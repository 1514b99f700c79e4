"""A report as a title and a list of blocks, and the files it can become. It knows nothing of regression."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from cvxreg.errors import InputError, unknown
from cvxreg.files import StrPath, check_destination, check_folder, write_atomically
from cvxreg.report.blocks import (
    Block,
    Bullets,
    Code,
    Facts,
    Figure,
    Heading,
    Maths,
    Paragraph,
    Table,
    Verdict,
)
from cvxreg.report.exports import chosen, to_csv
from cvxreg.report.latex import to_article, to_latex
from cvxreg.saving import COLUMN_WIDTH, FIGURE_SUFFIXES, PAGE_WIDTH, require_figure_width
from cvxreg.text import to_json

if TYPE_CHECKING:
    import matplotlib.figure

__all__ = [
    "SUFFIXES",
    "Block",
    "Bullets",
    "Code",
    "Document",
    "Exports",
    "Facts",
    "Figure",
    "Heading",
    "Maths",
    "Paragraph",
    "Table",
    "Verdict",
]

SUFFIXES = (".pdf", ".png", ".html", ".csv", ".json", ".tex")


@dataclass(frozen=True, eq=False)
class Exports:
    """A report's full content for machines, by the format that holds it."""

    csv: pd.DataFrame | None = None
    json: Mapping[str, Any] | None = None
    tex: pd.DataFrame | Table | None = None  # a Table brings its own caption and formats
    article: bool = False  # whether the LaTeX form is the whole report, and not a table


def _stems(names: Sequence[str]) -> list[str]:
    """Names made fit for files, and distinct even where letter case is ignored."""
    stems, seen = [], Counter[str]()
    for name in names:
        stem = base = re.sub(r"[^\w.=+-]+", "-", name).strip(".-")[:60] or "untitled"
        while seen[stem.casefold()]:
            seen[base.casefold()] += 1
            stem = f"{base}-{seen[base.casefold()]}"
        seen[stem.casefold()] += 1
        stems.append(stem)
    return stems


@dataclass(frozen=True, eq=False)
class Document:
    """Equal content gives byte-identical files."""

    title: str
    blocks: Sequence[Block]
    data: Exports = field(default_factory=Exports)
    _drawn: dict[float, dict[str, matplotlib.figure.Figure]] = field(default_factory=dict, init=False)

    def __post_init__(self) -> None:
        for kind in (Figure, Table):
            names = Counter(block.name for block in self.blocks if isinstance(block, kind))
            if repeated := [name for name, count in names.items() if count > 1]:
                raise ValueError(f"Each {kind.__name__} needs a name of its own; repeated: {repeated}")

    def save(self, path: StrPath, columns: Sequence[str] | None = None) -> Path:
        """Write one file, in the format that its suffix names. `columns` are those of a LaTeX table."""
        path = check_destination(path, suffixes=SUFFIXES)
        return write_atomically(path, self.render(path.suffix, columns))

    def render(self, suffix: str, columns: Sequence[str] | None = None) -> bytes:
        """What `save` would write to a file with this suffix."""
        kind = suffix.lower().removeprefix(".")
        if columns is not None and (kind != "tex" or self.data.article):
            raise InputError("Columns can be chosen only for a LaTeX table, in a .tex file.")
        if kind in ("pdf", "png", "html"):
            from cvxreg.report.pages import typeset

            return typeset(self.title, self.blocks, self._drawings, kind)
        if kind == "csv" and self.data.csv is not None:
            text = to_csv(self.data.csv)
        elif kind == "json" and self.data.json is not None:
            text = to_json(self.data.json)
        elif kind == "tex" and self.data.article:
            text = to_article(self.title, self.blocks)
        elif kind == "tex" and (table := self.data.tex) is not None:
            table = table if isinstance(table, Table) else Table("table", table, self.title)
            text = to_latex(table if columns is None else chosen(table, columns))
        else:
            raise InputError(f"This report has no .{kind} form. Save it as .pdf, .png or .html.")
        return text.encode(errors="backslashreplace")

    def figures(self, width: float = COLUMN_WIDTH) -> dict[str, matplotlib.figure.Figure]:
        """The matplotlib figures, by name, laid out for a width in inches."""
        from cvxreg.report.plotting import draw

        require_figure_width(width)
        if width not in self._drawn:
            figures = [block for block in self.blocks if isinstance(block, Figure)]
            self._drawn[width] = {figure.name: draw(figure.draw, width) for figure in figures}
        return dict(self._drawn[width])

    def save_figures(self, folder: StrPath, suffix: str = ".png", width: float = COLUMN_WIDTH) -> list[Path]:
        """Write each figure to a file named after it."""
        from cvxreg.report.plotting import render

        kind = suffix.lower().removeprefix(".")
        if f".{kind}" not in FIGURE_SUFFIXES:
            raise unknown("figure format", suffix, FIGURE_SUFFIXES)
        paths = self.figure_paths(check_folder(folder), f".{kind}")
        figures = self.figures(width).values()
        return [
            write_atomically(path, render(figure, kind)) for path, figure in zip(paths, figures, strict=True)
        ]

    def save_tables(self, folder: StrPath) -> list[Path]:
        """Write each table, whole and at full precision, to a CSV file named after it."""
        paths = self.table_paths(check_folder(folder))
        tables = [block for block in self.blocks if isinstance(block, Table)]
        return [
            write_atomically(path, to_csv(table.frame).encode(errors="backslashreplace"))
            for path, table in zip(paths, tables, strict=True)
        ]

    def figure_paths(self, folder: StrPath, suffix: str = ".png") -> list[Path]:
        """Where `save_figures` writes, for checking against the inputs first."""
        return self._paths(Figure, folder, suffix)

    def table_paths(self, folder: StrPath) -> list[Path]:
        """Where `save_tables` writes."""
        return self._paths(Table, folder, ".csv")

    def _paths(self, kind: type[Figure] | type[Table], folder: StrPath, suffix: str) -> list[Path]:
        names = [block.name for block in self.blocks if isinstance(block, kind)]
        return [Path(folder, stem + suffix) for stem in _stems(names)]

    @cached_property
    def _drawings(self) -> dict[str, bytes]:
        from cvxreg.report.plotting import render

        return {name: render(figure, "svg") for name, figure in self.figures(PAGE_WIDTH).items()}
