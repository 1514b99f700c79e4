"""What a study of several data sets found."""

from __future__ import annotations

from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import Any

import pandas as pd

from cvxreg.saving import Reportable
from cvxreg.studies.results import StudyResult
from cvxreg.studies.schema import FORMAT, Study


@dataclass(frozen=True, eq=False, repr=False)
class StudyResults(Reportable):
    """A `StudyResult` for each data set, by name. The tables join theirs, with a first column `data`."""

    report = "study"

    study: Study
    parts: dict[str, StudyResult]
    folder: Path | None

    def __getitem__(self, name: str) -> StudyResult:
        return self.parts[name]

    def _joined(self, table: str) -> pd.DataFrame:
        frames = {name: getattr(part, table) for name, part in self.parts.items()}
        return pd.concat(frames, names=["data"]).reset_index("data").reset_index(drop=True)

    @property
    def table(self) -> pd.DataFrame:
        return self._joined("table")

    @property
    def summary(self) -> pd.DataFrame:
        return self._joined("summary")

    @property
    def coefficients(self) -> pd.DataFrame:
        return self._joined("coefficients")

    @property
    def predictions(self) -> pd.DataFrame:
        return self._joined("predictions")

    @property
    def reused(self) -> int:
        return sum(part.reused for part in self.parts.values())

    @property
    def notes(self) -> list[str]:
        return [f"{name}: {note}" for name, part in self.parts.items() for note in part.notes]

    @property
    def ok(self) -> bool:
        return all(part.ok for part in self.parts.values())

    @property
    def verdict(self) -> str:
        return "\n".join(f"{name}: {part.verdict}" for name, part in self.parts.items())

    def to_dict(self) -> dict[str, Any]:
        parts = {name: part.to_dict() for name, part in self.parts.items()}
        return {"format": FORMAT, "ok": self.ok, "verdict": self.verdict, "data": parts}

    def __repr__(self) -> str:
        return "\n\n".join(f"{name}\n{part!r}" for name, part in self.parts.items())

    def _repr_html_(self) -> str:
        return "".join(f"<h4>{escape(name)}</h4>{part._repr_html_()}" for name, part in self.parts.items())
