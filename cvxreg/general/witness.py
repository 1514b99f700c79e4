"""Evidence of where the optimum is: a point and multipliers, charged for their own KKT residuals."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from cvxreg.general.definite import EPS
from cvxreg.general.program import NumericProgram
from cvxreg.general.scaling import Found, Scaled, View
from cvxreg.general.units import Units, units
from cvxreg.solvers.backends import backend

_SHARP = 0.1  # of tol: the most of it that a witness's own error may take up
_SOLVES = 6
_CLOSER = 1e-2
# Clarabel is asked for the first of these, and says "inaccurate" if it stalls within the second.
_ASKED, _SETTLED_FOR = 1e-11, 1e-8
_OPTIONS = {
    **dict.fromkeys(("tol_gap_abs", "tol_gap_rel", "tol_feas"), _ASKED),
    **dict.fromkeys(("reduced_tol_gap_abs", "reduced_tol_gap_rel", "reduced_tol_feas"), _SETTLED_FOR),
}


@dataclass(frozen=True, eq=False)
class Witness:
    z: np.ndarray
    multipliers: np.ndarray
    units: Units
    error: float  # about how far its objective may be from the optimum

    @classmethod
    def of(cls, program: NumericProgram, found: Found, judged: np.ndarray | None = None) -> Witness:
        """`judged` is the one point that it will be used for, if there is only one."""
        z, multipliers = found.z, found.multipliers
        magnitudes, own = np.abs(multipliers), units(program, z, multipliers, found.error)
        # What is left of the Lagrangian's gradient could go on lowering it, for about a column's length.
        left = np.abs(program.gradient(z) + multipliers @ program.A)
        left -= 2 * EPS * (abs(program.P) @ np.abs(z) + np.abs(program.q) + magnitudes @ program.sizes)
        unbalanced = (np.maximum(left, 0) * own.columns)[~program.in_curved].sum()
        slack = magnitudes @ np.maximum(np.abs(program.rows(z)) - program.row_noise(z), 0)

        def broken(point: np.ndarray) -> float:
            cones = (own.outside(part, point).max() for part in program.curved if not part.result)
            return np.max([(program.violations(point) / own.rows).max(initial=0), *cones])

        # Multipliers bound the optimum from below, and only a feasible point bounds it from above. A row that
        # is broken may have no multiplier here and a large one at the optimum, so it is charged the most.
        least = broken(z) if judged is None else min(broken(z), broken(judged))
        error = slack + found.reach * unbalanced + own.scale * least + found.error
        return cls(z, multipliers, own, float(error))

    @property
    def relative_error(self) -> float:
        """Its error, relative to the scale."""
        return self.error / self.units.scale if self.units.settled and self.error >= 0 else math.inf

    def is_sharp(self, tol: float) -> bool:
        return self.relative_error <= _SHARP * tol and not self.units.lopsided

    def view(self, closer: bool = False) -> View:
        """In its own units; or in smaller ones, for a solver that has stalled in those."""
        share = _CLOSER**2 if self.units.lopsided else _CLOSER if closer else 1.0
        return View(self.z, share * self.units.length, share * self.units.share)


def solved_closely(program: NumericProgram, view: View, ray: bool = False) -> tuple[str, Found | None]:
    """Clarabel's claim and answer.

    The rows' residuals are measured later. Only Clarabel's own figures cover the cones, so they are charged.
    """
    solver = backend("CLARABEL")
    options = _OPTIONS if program.curved else solver.options(_ASKED)
    run, found = Scaled(program, view).solve(solver, options, ray=ray)
    if found is None or (program.curved and not run.status.startswith("optimal")):
        return run.status, None
    accuracy = 10 * _ASKED if run.status == "optimal" else _SETTLED_FOR
    return run.status, replace(found, error=found.error * accuracy * bool(program.curved))


def by_solving(
    program: NumericProgram, start: np.ndarray, tol: float, known: Witness | None = None
) -> Witness | None:
    """The sharpest of a few solves, each centred on the last and in its units. None if none gives a point."""
    best, last, stalls = known, known, 0
    fresh = first_views(program, start)
    for _ in range(_SOLVES):
        if best and best.is_sharp(tol):
            break
        if (view := last.view(closer=stalls > 0) if last else next(fresh, None)) is None:
            break
        before, (_, found) = last, solved_closely(program, view)
        last = Witness.of(program, found) if found else None
        if last and (best is None or last.error <= best.error):
            best = last
        if last and before and not last.error < before.error / 2:
            stalls += 1
        if stalls > 2:
            break
    return best


def first_views(program: NumericProgram, start: np.ndarray) -> Iterator[View]:
    for quantile in (0.75, 0.25, 1.0):
        yield View.of(program, start, quantile)
    yield View.of(program, np.zeros(len(start)), 0.75)
