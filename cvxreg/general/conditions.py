"""The KKT conditions at the user's point and multipliers, each under the user's name for it."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from cvxreg.certificate import Condition
from cvxreg.general.program import ConstraintRows, NumericProgram
from cvxreg.general.units import median
from cvxreg.general.witness import Witness

Measured = tuple[Condition, tuple[int, ...]]  # with its worst entry


def _measured(name: str, formula: str, violation: Any, size: Any, shape: tuple[int, ...]) -> Measured:
    """`violation` is in column-major order, and may go through the entries more than once."""
    condition = Condition.measure(name, formula, np.ravel(violation, order="F"), size)
    if condition.worst_row is None or math.prod(shape) == 1:
        return replace(condition, worst_row=None), ()
    entry = tuple(map(int, np.unravel_index(condition.worst_row % math.prod(shape), shape, order="F")))
    return replace(condition, worst_row=entry[0]), entry


def mixed(program: NumericProgram, z: np.ndarray, carried: np.ndarray, witness: Witness) -> np.ndarray:
    """The user's multipliers where there are any, and otherwise the witness's."""
    multipliers = witness.multipliers.copy()
    for one in program.constraints:
        if not (one.declared or np.isnan(carried[one.rows]).any()):
            multipliers[one.rows] = carried[one.rows]
    g = program.gradient(z)
    for square in program.squares:
        if square.rows:
            multipliers[square.rows] = -g[square.columns]
    return multipliers


def of_constraints(
    program: NumericProgram,
    z: np.ndarray,
    multipliers: np.ndarray,
    witness: Witness,
    formula: Callable[[ConstraintRows], str],
) -> Iterator[Measured]:
    units, violations = witness.units, program.violations(z)
    r = program.rows(z)
    products = np.abs(multipliers) * np.maximum(np.abs(r) - program.row_noise(z), 0)
    for one in program.constraints:
        rows, label, shape = one.rows, one.label, one.parts[0].shape
        feasibility = f"primal feasibility: {label}", formula(one)
        slackness = f"complementary slackness: {label}", "λ·g(x) = 0"
        if cone := one.cone:
            t, length = z[cone.columns], median(units.columns[cone.columns])
            outside = units.outside(cone, z)
            yield _measured(*feasibility, outside, 1.0, outside.shape)
            placed = np.zeros(len(z))
            placed[cone.columns] = multipliers[rows]
            size = max(np.abs(multipliers[rows]).max(), units.share / length)
            beyond = cone.outside(placed, dual=True)
            yield _measured(f"dual feasibility: {label}", "λ in the dual cone", beyond, size, outside.shape)
            yield _measured(*slackness, abs(multipliers[rows] @ t), units.scale, ())
            continue
        yield _measured(*feasibility, violations[rows], units.rows[rows], shape)
        if rows.stop > rows.start and not program.equal[rows.start]:
            size = np.maximum(np.abs(witness.multipliers[rows]), units.scale / units.rows[rows])
            yield _measured(f"dual feasibility: {label}", "λ ≥ 0", -multipliers[rows], size, shape)
            condition, entry = _measured(*slackness, products[rows], units.scale, shape)
            yield replace(condition, residual=float(products[rows].sum() / units.scale)), entry
    if any(part.result for part in program.curved):
        own = program.defines >= 0
        yield _measured(
            "primal feasibility: domains", "every function is defined", violations[own], units.rows[own], ()
        )


def imbalance(
    program: NumericProgram, z: np.ndarray, multipliers: np.ndarray, witness: Witness
) -> np.ndarray:
    """The Lagrangian's gradient. An atom takes up the gradient that it has at the witness, and a cone any."""
    left = program.gradient(z) + multipliers @ program.A
    taken = program.gradient(witness.z) + witness.multipliers @ program.A
    for part in program.curved:
        left[part.columns] -= taken[part.columns] if part.result else left[part.columns]
        left[part.result or slice(0)] -= taken[part.result or slice(0)]
    return left


def stationarity(
    program: NumericProgram, z: np.ndarray, multipliers: np.ndarray, left: np.ndarray, witness: Witness
) -> Iterator[Measured]:
    """Relative to the forces on each column, or to the force that would cost the objective's scale."""
    units = witness.units
    size = np.abs(program.gradient(z)) + np.abs(multipliers) @ program.sizes
    size += 2 * math.sqrt(units.scale * units.share) / units.columns
    relative = np.abs(left) / size
    for name, x in program.variables.items():
        entries = abs(x.basis) @ relative[x.columns]
        yield _measured(f"stationarity: {name}", f"0 ∈ ∂L/∂{name}", entries, 1.0, x.shape)
    if len(z) > program.own:
        yield _measured(
            "stationarity: atoms", "each atom has a subgradient", relative[program.own :], 1.0, ()
        )
