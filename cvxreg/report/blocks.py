"""What a document is made of. Every string is literal text, except the source of `Maths`."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import matplotlib.figure
    import pandas as pd

# A format specification such as ".1e", or a function from a value to its text.
Format = str | Callable[[Any], str]


@dataclass(frozen=True)
class Verdict:
    """A coloured box: green where `ok` is true, red where it is false, grey where it is None."""

    text: str
    ok: bool | None = None
    detail: str = ""


@dataclass(frozen=True)
class Heading:
    text: str
    level: int = 1


@dataclass(frozen=True)
class Paragraph:
    text: str


@dataclass(frozen=True)
class Bullets:
    items: Sequence[str]


@dataclass(frozen=True)
class Facts:
    """Names and their values, in two columns."""

    items: Mapping[str, Any]


@dataclass(frozen=True, eq=False)
class Table:
    """A frame's columns, without its index. Booleans print as yes and no, missing values as a dash."""

    name: str  # the stem of its CSV file
    frame: pd.DataFrame
    caption: str = ""
    formats: Mapping[str, Format] = field(default_factory=dict)
    # The cells to highlight: for each column named, a truth value for each row.
    failed: Mapping[str, Any] | pd.DataFrame = field(default_factory=dict)
    max_rows: int = 60
    keys: int = 1  # the leading columns to repeat when a wide table is set in parts
    note: str = ""  # under the table, in a paper
    # Further columns that a user may choose for a paper; and other names for the frame's own.
    spare: pd.DataFrame | None = None
    aliases: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Figure:
    """`draw` is called in the shared style, at most once for each width, and only if a figure is wanted."""

    name: str  # the stem of its file
    caption: str
    draw: Callable[[], matplotlib.figure.Figure]


@dataclass(frozen=True)
class Maths:
    """Trusted Typst maths, without the dollar signs. A backslash breaks the line and & aligns."""

    source: str
    latex: str = ""  # the same, for a report that has a LaTeX form


@dataclass(frozen=True)
class Code:
    text: str
    language: str | None = None


Block = Verdict | Heading | Paragraph | Bullets | Facts | Table | Figure | Maths | Code
