"""A program in units that suit a solver, and the way back. Every factor is a power of two, so it is exact."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

from cvxreg.general.program import NumericProgram
from cvxreg.general.units import median
from cvxreg.solvers import worker
from cvxreg.solvers.backends import Backend, Run

_CLOSE = 2.0**12  # roundings; a row that is nearer than this to its limit says nothing of distances


@dataclass(frozen=True, eq=False)
class Found:
    """A point and a multiplier for each row. `error` is any in the objective that they do not show."""

    z: np.ndarray
    multipliers: np.ndarray
    error: float = 0.0
    reach: float = 1.0  # over how many of a column's lengths a force that is left over may go on acting


@dataclass(frozen=True, eq=False)
class View:
    """Where a solver starts from, and how far it is to look, as a multiple of the program's proportions."""

    centre: np.ndarray
    length: float
    share: float = np.inf  # the most that a unit of its objective may be
    proportions: np.ndarray | None = None  # in place of the program's own

    @classmethod
    def of(cls, program: NumericProgram, centre: np.ndarray, quantile: float = 0.75) -> View:
        """With nothing else known, the distances to the limits and to the least of each square."""
        proportions, r, h = program.proportions, np.abs(program.rows(centre)), program.P.diagonal()
        apart = (r > _CLOSE * program.row_noise(centre)) & (program.counts > 0)
        rows = (r * program.counts)[apart] / (program.sizes @ proportions)[apart]
        squares = (np.abs(program.gradient(centre)) / proportions)[h > 0] / h[h > 0]
        curved = (np.abs(centre) / proportions)[program.in_curved]
        lengths = np.concatenate([rows, squares, curved])
        if not lengths.any():
            return cls(centre, 1 / median(proportions))
        return cls(centre, float(np.quantile(lengths[lengths > 0], quantile, method="lower")))


def _power_of_two(values: Any) -> Any:
    return 2.0 ** np.round(np.log2(values))


class Scaled:
    """In x, where z = centre + columns·x, with each row and the objective divided by a unit."""

    def __init__(self, program: NumericProgram, view: View) -> None:
        self.program, self.centre = program, view.centre
        columns = view.length * (program.proportions if view.proportions is None else view.proportions)
        self.sizes = []
        for part in program.curved:
            size = _power_of_two(
                np.sqrt(np.mean(view.centre[part.columns] ** 2)) or median(columns[part.columns])
            )
            self.sizes.append(size)
            if part.result and part.degree is not None:  # e moves as far as t takes it
                columns[part.result] = size ** (part.degree - 1) * median(columns[part.columns])
        self.columns = _power_of_two(columns)
        self.b, self.g = program.rows(view.centre), program.gradient(view.centre)
        self.kept = program.counts > 0
        rows = (program.sizes @ self.columns) / np.sqrt(np.maximum(program.counts, 1))
        # Solvers measure every row's error against the largest limit, so a far one is brought near.
        rows = np.where(program.equal, rows, np.maximum(rows, -self.b))
        self.rows = _power_of_two(np.where(self.kept, rows, 1.0))
        costs = np.maximum(np.abs(self.g) * self.columns, program.P.diagonal() * self.columns**2)
        priced = (program.q != 0) | (program.P.diagonal() > 0)
        usual = median(costs[priced & (costs > 0)]) if (costs[priced] > 0).any() else 1.0
        self.unit = float(_power_of_two(min(usual, view.share)))

    def matrices(self) -> tuple[sp.csr_array, sp.csr_array]:
        """P and A."""
        P, A = self.program.P.copy(), self.program.A.copy()
        P.data *= self.columns[P.indices] * np.repeat(self.columns, np.diff(P.indptr)) / self.unit
        A.data *= self.columns[A.indices] / np.repeat(self.rows, self.program.counts)
        return P, A

    def stated(self, ray: bool) -> tuple[cp.Minimize, dict[str, cp.Constraint]]:
        program, (P, A), b = self.program, self.matrices(), self.b / self.rows
        x = cp.Variable(len(self.columns), name="x")
        objective = (self.g * self.columns / self.unit) @ x
        if len(bent := np.flatnonzero(P.diagonal())):
            objective += cp.quad_form(x[bent], P[bent][:, bent], assume_PSD=True) / 2
        constraints = {}
        if (rows := self.kept & program.equal).any():
            constraints["equal"] = A[rows] @ x == -b[rows]
        if (rows := self.kept & ~program.equal).any():
            constraints["at most"] = A[rows] @ x <= -b[rows]
        z = self.centre + cp.multiply(self.columns, x)
        for part, size in zip(program.curved, self.sizes, strict=True):
            for constraint in part.recession(z) if ray else part.constraints(z, size):
                constraints[f"#{len(constraints)}"] = constraint
        return cp.Minimize(objective), constraints

    def solve(
        self, solver: Backend, options: Mapping[str, Any], seconds: float | None = None, ray: bool = False
    ) -> tuple[Run, Found | None]:
        """With `ray`, the columns are a direction, along which the curved parts must go on holding."""
        program = self.program
        job = (*self.stated(ray), solver.name, options)
        run, values, objective = worker.solve(job, program.A.nnz + program.P.nnz, seconds)
        if values is None or not np.abs(values["x"]).max() < 1e100:
            return run, None
        multipliers = np.zeros(len(self.b))
        multipliers[self.kept & program.equal] = values.get("equal", 0.0)
        multipliers[self.kept & ~program.equal] = np.maximum(values.get("at most", 0.0), 0)
        found = Found(self.centre + self.columns * values["x"], multipliers * self.unit / self.rows)
        return run, replace(found, error=self.unit * max(1.0, abs(objective)))
