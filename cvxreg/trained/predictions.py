"""Predictions for a table: one for each of its rows, with the reason for each blank."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from cvxreg.data.encoding import NewRows
from cvxreg.data.table import counted, distinct_names, listing
from cvxreg.scores import scores


@dataclass(frozen=True, eq=False)
class Predictions:
    rows: NewRows
    read: np.ndarray  # for each row that the reader kept; NaN where there is none

    @cached_property
    def _sources(self) -> np.ndarray:
        """Each output row's position in `read`. The reader skips empty rows, which get −1."""
        return np.insert(np.arange(len(self.read)), list(self.rows.table.empty_rows), -1)

    @cached_property
    def values(self) -> np.ndarray:
        return np.append(self.read, np.nan)[self._sources]

    @property
    def blank(self) -> int:
        return int(np.isnan(self.values).sum())

    @cached_property
    def _faults(self) -> list[tuple[str, np.ndarray]]:
        overflowed = np.isnan(self.read) & self.rows.usable
        faults = [*self.rows.faults(), ("the prediction overflows", overflowed)]
        return [(reason, rows) for reason, rows in faults if rows.any()]

    @property
    def reasons(self) -> list[str]:
        table = self.rows.table
        found = [
            f"{reason} in {counted(int(rows.sum()), 'row')} "
            f"({table.unit} {listing(table.lines[rows], 5, quote=False)})"
            for reason, rows in self._faults
        ]
        if table.empty_rows:
            found.append(f"every cell is empty in {counted(len(table.empty_rows), 'row')}")
        return found

    @property
    def summary(self) -> str:
        total = len(self.values)
        if not self.blank:
            return f"Predicted {counted(total, 'row')}."
        return (
            f"Predicted {total - self.blank:,} of {counted(total, 'row')}, and left {self.blank:,} blank: "
            f"{'; '.join(self.reasons)}."
        )

    @cached_property
    def scored(self) -> tuple[np.ndarray, np.ndarray, np.ndarray] | None:
        """The target, the prediction and the weight of each row that has all three, if any has."""
        if (answers := self.rows.answers()) is None:
            return None
        y, weights = answers
        kept = (weights > 0) & ~np.isnan(self.read)
        return (y[kept], self.read[kept], weights[kept]) if kept.any() else None

    @property
    def scores(self) -> dict[str, Any] | None:
        if self.scored is None:
            return None
        measured = scores(*self.scored)
        return {name: float(measured[name]) for name in ("rmse", "mae", "r2")} | {"rows": len(self.scored[0])}

    def frame(self) -> pd.DataFrame:
        """The row's number, its identifiers, its prediction and, where some are blank, the reason."""
        own: dict[str, Any] = {"row": np.arange(len(self.values)) + 1, "prediction": self.values}
        if self.blank:
            reasons = np.full(len(self.read), "", object)
            for reason, rows in reversed(self._faults):  # a row with several gets its first
                reasons[rows] = reason
            own["problem"] = np.append(reasons, "every cell is empty")[self._sources]
        identifiers = self.rows.identifiers()
        if "row" in identifiers:
            del own["row"]
        frame = pd.DataFrame(own)
        names = distinct_names([*own, *identifiers], [])[len(own) :]
        for name, values in zip(names, identifiers.values(), strict=True):
            column = pd.api.extensions.take(values, self._sources, allow_fill=True)
            frame.insert(list(frame).index("prediction"), name, column)
        return frame
