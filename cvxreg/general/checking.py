"""Judging a point of any convex problem, against a witness of where the optimum is."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

from cvxreg.certificate import Condition
from cvxreg.cvxpy_internals import NO_OPTIMUM
from cvxreg.errors import InputError
from cvxreg.general import bounds, claims, conditions
from cvxreg.general.admission import admitted
from cvxreg.general.affine import flat
from cvxreg.general.completion import completed
from cvxreg.general.lowering import lowered
from cvxreg.general.outline import brief
from cvxreg.general.program import ConstraintRows, NumericProgram
from cvxreg.general.scaling import View
from cvxreg.general.statement import Statement, dense
from cvxreg.general.verdict import Checked
from cvxreg.general.witness import Witness, by_solving, solved_closely
from cvxreg.models.base import require
from cvxreg.solvers.silence import no_warnings

_FOUND = "The constraints carried no multipliers, so they were found by a separate solve."
_NO_WITNESS = "a separate solve could not locate the optimum to within tol, so nothing is known of the gap"


@dataclass(eq=False)
class Checker:
    """For one problem. It keeps the best witness, which serves every point."""

    statement: Statement
    program: NumericProgram
    tol: float
    witness: Witness | None = None
    diagnosis: Checked | None = None
    formulas: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, statement: Statement, tol: float) -> Checker:
        return cls(statement, lowered(statement), tol)

    def formula(self, constraint: ConstraintRows) -> str:
        if constraint.name not in self.formulas:
            self.formulas[constraint.name] = brief(self.statement, constraint.source)
        return self.formulas[constraint.name]

    def carried(self, multipliers: Mapping[str, list[Any]]) -> np.ndarray:
        """One for each row, from the parts of each constraint's. NaN where there is none."""
        found = np.full(len(self.program.b), np.nan)
        for one in self.program.constraints:
            given = multipliers.get(one.name, [None])
            if all(part is not None for part in given):
                for rows, part in zip(one.parts, map(flat, given), strict=True):
                    found[rows.columns] = np.append(part.real, part.imag) if rows.is_complex else part.real
                # A row with no limit has none, whatever a solver made of it.
                found[one.rows][self.program.counts[one.rows] == 0] = 0
        return np.where(np.isfinite(found), found, np.nan)

    def check(self, values: Mapping[str, Any], carried: np.ndarray) -> Checked:
        program, tol = self.program, self.tol
        z = program.point(values)
        if not np.isfinite(z).all():
            outside = Condition("primal feasibility: domains", "every function is defined", math.inf)
            return Checked(tol, checks=(outside,), finding="the problem has no value at this point")
        if not (self.witness and self.witness.relative_error <= tol / 10):
            for found in completed(program, z, carried, tol):
                witness = Witness.of(program, found, z)
                usable = witness.relative_error <= tol and not witness.units.lopsided
                if usable and (verdict := self._judged(z, carried, witness)).ok:
                    return verdict
            self.witness = by_solving(program, z, tol, self.witness)
        if self.witness is None:
            return self._unwitnessed(z)
        return self._judged(z, carried, self.witness)

    def optimum(self) -> tuple[float, float, float]:
        """Its value, the error in that, and its scale. NaN if it cannot be found."""
        program = self.program
        self.witness = by_solving(program, np.zeros(len(program.q)), self.tol, self.witness)
        if self.witness is None or not self.witness.units.settled:
            return math.nan, math.nan, math.nan
        return program.sense * program.objective(self.witness.z), self.witness.error, self.witness.units.scale

    def claim(self, status: str = "") -> Checked:
        """Of a solver that says "infeasible" or "unbounded"."""
        if self.diagnosis is None:
            self.diagnosis = claims.diagnosed(self.program, self.tol, self.formula, status)
        return self.diagnosis

    def _unwitnessed(self, z: np.ndarray) -> Checked:
        claim = self.claim()
        objective = self.program.sense * self.program.objective(z)
        return claim if claim.confirmed else Checked(self.tol, objective=objective, finding=_NO_WITNESS)

    def _judged(self, z: np.ndarray, carried: np.ndarray, witness: Witness) -> Checked:
        program, step = self.program, z - witness.z
        above = step @ (program.gradient(witness.z) + program.P @ step / 2)
        # A violation lowers the objective by about its multiplier's worth, which must not offset an error.
        excess = abs(above) + np.abs(witness.multipliers) @ program.violations(z) + witness.error
        multipliers = conditions.mixed(program, z, carried, witness)
        left = conditions.imbalance(program, z, multipliers, witness)
        balance = list(conditions.stationarity(program, z, multipliers, left, witness))
        near = excess <= self.tol * witness.units.scale
        if near and max(condition.residual for condition, _ in balance) > math.sqrt(self.tol):
            multipliers, left = self._rebalanced(z, multipliers, left, witness)
            balance = list(conditions.stationarity(program, z, multipliers, left, witness))
        measured = [*conditions.of_constraints(program, z, multipliers, witness, self.formula), *balance]
        missing = any(np.isnan(carried[one.rows]).any() for one in program.constraints if not one.declared)
        inconclusive = not witness.units.settled or (not near and witness.error > excess / 2)
        return Checked(
            self.tol,
            objective=program.sense * program.objective(z),
            sense=program.sense,
            scale=witness.units.scale,
            excess=math.inf if inconclusive else float(excess),
            finding=_NO_WITNESS if inconclusive else "",
            checks=tuple(condition for condition, _ in measured),
            entries={condition.name: entry for condition, entry in measured},
            multipliers={one.label: _parts(one, multipliers) for one in program.constraints},
            notes=(_FOUND,) if missing else (),
            premises=(witness.units.premise,) if witness.units.premise else (),
            prove=partial(bounds.proof, program, z, witness),
        )

    def _rebalanced(
        self, z: np.ndarray, multipliers: np.ndarray, left: np.ndarray, witness: Witness
    ) -> tuple[np.ndarray, np.ndarray]:
        """Where many multipliers are optimal, the witness's for atoms and attributes may not suit the user's.

        A proximal step on the user's Lagrangian finds those that do. What holds it back is what is left.
        """
        program, units = self.program, witness.units
        given = np.zeros(len(multipliers), bool)
        for one in program.constraints:
            given[one.rows] = not one.declared
        if given.all():
            return multipliers, left
        cones = [one.cone for one in program.constraints if not one.declared]
        hold = units.share / units.columns**2
        residual = np.where(given, multipliers, 0.0) @ program.A
        for cone in filter(None, cones):
            residual[cone.columns] = 0
        proximal = NumericProgram(
            program.P + sp.diags_array(hold),
            program.q + residual - hold * z,
            program.A[~given],
            program.b[~given],
            program.equal[~given],
            [part for part in program.curved if part not in cones],
        )
        _, found = solved_closely(proximal, View(z, 1.0, units.share, units.columns))
        if found is None:
            return multipliers, left
        multipliers = multipliers.copy()
        multipliers[~given] = found.multipliers
        return multipliers, (hold + program.P.diagonal()) * (z - found.z)


def _parts(constraint: ConstraintRows, multipliers: np.ndarray) -> Any:
    parts = [rows.of(multipliers).copy() for rows in constraint.parts]
    return parts if len(parts) > 1 else parts[0]


def check_kkt(problem: cp.Problem, tol: float = 1e-6) -> Checked:
    """Check the current values of any convex CVXPY problem, which is left as it is.

    Parameters
    ----------
    problem : cvxpy.Problem
        Solved, or with its variables' values set. Multipliers are found where its constraints carry none. If
        a solver has called it infeasible or unbounded, that claim is checked.
    tol : float, default=1e-6
        The relative gap to allow. Each KKT residual may be its square root.

    Returns
    -------
    Checked
        The verdict, the worst constraint and entry, and every multiplier.

    Examples
    --------
    >>> import cvxpy as cp
    >>> import cvxreg
    >>> x = cp.Variable(nonneg=True)
    >>> problem = cp.Problem(cp.Minimize(cp.square(x + 2)))
    >>> x.value = 0.01
    >>> cvxreg.check_kkt(problem).ok
    False
    >>> x.value = 0
    >>> cvxreg.check_kkt(problem).proven
    True
    """
    require("tol", tol, 0, 1, open=True)
    statement = admitted(problem)
    with no_warnings(), np.errstate(all="ignore"):
        values = {name: x.value for name, x in statement.variables.items()}
        unset = [
            name for name, value in values.items() if value is None or not np.isfinite(dense(value)).all()
        ]
        if unset and problem.status not in NO_OPTIMUM:
            raise InputError(f"The variable {unset[0]} has no value. Solve the problem, or set its value.")
        checker = Checker.of(statement, tol)
        if unset:
            return checker.claim(problem.status)
        given = {name: [part.value for part in c.dual_variables] for name, c in statement.constraints.items()}
        return checker.check(values, checker.carried(given))
