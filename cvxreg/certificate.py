"""Conditions, bounds and the verdict. A solver proposes; only the certificate accepts."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from cvxreg.text import Printable

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Condition:
    """One KKT condition, with its worst violation relative to the size of its own terms."""

    name: str  # the kind, then the constraint or variable: "stationarity: w"
    formula: str
    residual: float
    worst_row: int | None = None  # from 0; a column of X for a condition on w

    @classmethod
    def measure(
        cls, name: str, formula: str, violation: ArrayLike, size: ArrayLike, rows: np.ndarray | None = None
    ) -> Condition:
        """The largest violation / size. A violation at or below zero is none; NaN always fails.

        `rows` maps positions to the user's row numbers.
        """
        violation = np.asarray(violation, dtype=float)
        sizes = np.broadcast_to(size, violation.shape) if np.ndim(size) > 1 else size
        (found,) = cls.measure_each([(name, formula)], violation.reshape(1, -1), np.ravel(sizes), rows)
        return found if violation.ndim else cls(name, formula, found.residual)

    @classmethod
    def measure_each(
        cls,
        labels: Sequence[tuple[str, str]],
        violations: np.ndarray,
        sizes: ArrayLike,
        rows: np.ndarray | None = None,
    ) -> list[Condition]:
        """`measure` for each name and formula, and its row of violations."""
        if not violations.size:
            return [cls(*label, 0.0) for label in labels]
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            relative = np.where(violations <= 0, 0.0, violations / sizes)
        worst = relative.argmax(axis=1)  # the first NaN, if there is one
        places = (worst if rows is None else rows[worst]).tolist()
        return [
            cls(*label, math.inf if math.isnan(residual) else residual, place if residual else None)
            for label, residual, place in zip(labels, relative.max(axis=1).tolist(), places, strict=True)
        ]


@dataclass(frozen=True, repr=False)
class Certificate(Printable):
    """Proven bounds on the optimum, and the KKT conditions at the solver's own point.

    Every fit has one, as `certificate_`. Print it for the verdict with its evidence.

    Attributes
    ----------
    ok : bool
        The gap is at most `tol`, and each condition's residual at most its square root.
    proven : bool
        It is `ok` by bounds that hold in exact arithmetic, as a built-in model's always do.
    verdict : str
        The same in a sentence, with the reason.
    primal, dual : float
        The upper and the lower bound. The model's objective lies between them.
    excess : float
        At least how far the model's objective is above the optimum.
    scale, gap : float
        What that is relative to, and the one over the other.
    tol : float
        The gap that was asked for.
    conditions : pandas.DataFrame
        Each KKT condition's name, formula, residual, tolerance and worst row.
    failed : list of str
        The names of those that do not hold.
    repair : float
        How far the dual point was moved to make it feasible, relative to its size.
    rounding : float
        The part of the gap that is allowance for rounding.
    premises : tuple of str
        What the verdict rests on, beyond the problem as it was stated. Usually nothing.
    notes : tuple of str
        Such as dependent columns, or an interval of intercepts.

    Examples
    --------
    >>> import cvxreg
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True)
    >>> certificate = cvxreg.Ridge(solver="OSQP").fit(X, y).certificate_
    >>> certificate.dual <= certificate.primal, certificate.gap < 1e-6, certificate.failed
    (True, True, [])
    """

    primal: float  # the objective of the predictor handed over, rounding allowed for
    dual: float  # the dual objective at a point repaired to feasibility, rounding allowed for
    scale: float  # what the gap is relative to
    tol: float
    checks: tuple[Condition, ...]
    repair: float = 0.0  # how far the dual point was moved, relative to its size
    rounding: float = 0.0  # the part of the gap that is allowance for rounding
    notes: tuple[str, ...] = ()
    # At least the objective less the optimum, as a sum of terms that are never negative. The two bounds may
    # be too large to show it.
    excess: float | None = None
    premises: tuple[str, ...] = ()  # what the verdict rests on, beyond the problem as it was stated

    @property
    def gap(self) -> float:
        """How far the objective can be above the optimum, relative to `scale`."""
        difference = self.primal - self.dual
        if self.excess is not None and 0 <= difference < math.inf:
            difference = self.excess
        if difference == 0:
            return 0.0
        # Crossed bounds prove that something is wrong, so they must not pass as a small gap.
        return abs(difference) / self.scale if self.scale > 0 and math.isfinite(difference) else math.inf

    @property
    def tolerance(self) -> float:
        """The limit on each condition: a gap of g leaves residuals of up to about √g."""
        return math.sqrt(self.tol)

    @property
    def failed(self) -> list[str]:
        """The names of the conditions that do not hold."""
        tolerance = self.tolerance
        return [check.name for check in self.checks if not check.residual <= tolerance]

    @property
    def worst(self) -> Condition:
        return max(self.checks, key=lambda check: check.residual)

    @property
    def ok(self) -> bool:
        return bool(self.gap <= self.tol and not self.failed)

    @property
    def proven(self) -> bool:
        """Whether it is `ok` by bounds that hold in exact arithmetic, as a built-in model's always do."""
        return self.ok

    @property
    def verdict(self) -> str:
        """The verdict and its reason, in a sentence."""
        if self.ok:
            premises = "".join(f" {premise}." for premise in self.premises)
            return (
                f"Certified: the objective is within {self.gap:.1e} of the optimum (tol {self.tol:g}) "
                f"and every KKT condition holds.{premises}"
            )
        reasons = []
        if not self.gap <= self.tol:
            cause = ", mostly from rounding" if self.rounding > self.gap / 2 else ""
            reasons.append(f"the proven gap is {self.gap:.1e}{cause}, above tol {self.tol:g}")
        if self.failed:
            reasons.append(f"these conditions fail: {', '.join(self.failed)}")
        return f"Not certified: {'; '.join(reasons)}."

    @property
    def conditions(self) -> pd.DataFrame:
        """A row for each KKT condition."""
        import pandas as pd

        return pd.DataFrame(self._rows()).astype({"worst_row": "Int64"})

    def to_dict(self) -> dict[str, Any]:
        """Give the verdict, the figures and the conditions as plain values."""
        numbers = ("primal", "dual", "gap", "scale", "tol", "repair", "rounding")
        return {
            "ok": self.ok,
            **{name: float(getattr(self, name)) for name in numbers},
            "conditions": self._rows(),
            "premises": list(self.premises),
            "notes": list(self.notes),
        }

    def bounds(self) -> dict[str, str]:
        """The figures under the verdict, as text."""
        return {
            "upper bound (primal)": f"{self.primal:.12g}",
            "lower bound (dual)": f"{self.dual:.12g}",
            "relative gap": f"{self.gap:.1e}",
            "repair of the dual point": f"{self.repair:.1e}",
        }

    def _rows(self) -> list[dict[str, Any]]:
        return [
            {
                "condition": check.name,
                "formula": check.formula,
                "residual": check.residual,
                "tolerance": self.tolerance,
                "worst_row": check.worst_row,
                "ok": bool(check.residual <= self.tolerance),
            }
            for check in self.checks
        ]

    def _cells(self) -> list[list[str]]:
        return [["condition", "formula", "residual", "tolerance", "worst row", "holds"]] + [
            [
                row["condition"],
                row["formula"],
                f"{row['residual']:.1e}",
                f"{row['tolerance']:.1e}",
                "" if row["worst_row"] is None else str(row["worst_row"]),
                "yes" if row["ok"] else "NO",
            ]
            for row in self._rows()
        ]

    def __repr__(self) -> str:
        cells = self._cells()
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        table = ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]
        bounds = [f"  {name:<26}{value}" for name, value in self.bounds().items()]
        return "\n".join([self.verdict, *bounds, "", *table, *(f"Note: {note}" for note in self.notes)])

    def _repr_html_(self) -> str:
        import pandas as pd

        header, *rows = self._cells()
        return "".join(
            [
                f"<p><strong>{escape(self.verdict)}</strong></p>",
                pd.DataFrame([self.bounds()]).to_html(index=False),
                pd.DataFrame(rows, columns=header).to_html(index=False),
                *(f"<p>{escape(note)}</p>" for note in self.notes),
            ]
        )


def combined(targets: Sequence[Certificate]) -> Certificate:
    """For the sum of several targets' objectives. It has their worst gap, so it holds only if each does."""
    if len(targets) == 1:
        return targets[0]
    checks: dict[str, Condition] = {}
    for check in sorted((check for one in targets for check in one.checks), key=lambda check: check.residual):
        checks[check.name] = check
    scale = sum(one.scale for one in targets)
    return Certificate(
        primal=math.nextafter(math.fsum(one.primal for one in targets), math.inf),
        dual=math.nextafter(math.fsum(one.dual for one in targets), 0.0),
        scale=scale,
        tol=targets[0].tol,
        checks=tuple(
            checks[name] for name in dict.fromkeys(check.name for one in targets for check in one.checks)
        ),
        repair=max(one.repair for one in targets),
        rounding=max(one.rounding for one in targets),
        notes=tuple(dict.fromkeys(note for one in targets for note in one.notes)),
        excess=max(one.gap for one in targets) * scale,
        premises=tuple(dict.fromkeys(premise for one in targets for premise in one.premises)),
    )
