"""Checking that a problem is infeasible or unbounded, and saying why."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from cvxreg.general.program import ConstraintRows, NumericProgram
from cvxreg.general.scaling import Found, View
from cvxreg.general.verdict import Checked
from cvxreg.general.witness import solved_closely

_CLEAR = 1e4  # how far a shortfall or a descent must exceed all the error in finding it
_NEGLIGIBLE = 1e-6  # of the largest move
_EXACT = 1e-8  # relative: what a feasible point or a ray may miss a row by
_SHARES = (1e-2, 1e-4, 1e-6, 1e-9, 1e-12)  # of the largest multiplier, under which a row may not be needed
_LOOKS = 3
_DELETIONS = 40  # the most rows that are worth a solve each, to make a conflict smaller
_LISTED = 6

Wording = Callable[[ConstraintRows], str]


class Feasibility(NamedTuple):
    conflict: np.ndarray | None = None  # each row's share in one; zero for those that take no part
    feasible: bool = False  # a point was found


def _error(program: NumericProgram, found: Found, lengths: np.ndarray) -> float:
    """Of a linear objective's value, if no column is further than this from its optimum."""
    magnitudes, z = np.abs(found.multipliers), found.z
    left = np.abs(program.q + found.multipliers @ program.A) * lengths
    return (
        found.error
        + magnitudes @ (np.abs(program.rows(z)) + program.row_noise(z))
        + left[~program.in_curved].sum()
    )


def _feasibility(program: NumericProgram, stated: np.ndarray, chosen: np.ndarray) -> Feasibility:
    """The least τ by which the chosen rows must be relaxed. Its multipliers are Farkas's certificate."""
    n, own = len(program.q), np.flatnonzero(~stated)
    lengths = (program.sizes @ program.proportions) / np.maximum(program.counts, 1)
    rows = np.append(np.flatnonzero(chosen), np.flatnonzero(chosen & program.equal))
    signs = np.where(np.arange(len(rows)) < chosen.sum(), 1.0, -1.0)
    blocks = [
        [sp.diags_array(signs) @ program.A[rows], -lengths[rows, None]],
        [program.A[own], None],
        [None, -np.eye(1)],
    ]
    elastic = NumericProgram(
        sp.csr_array((n + 1, n + 1)),
        np.eye(1, n + 1, n)[0],
        sp.block_array(blocks, format="csr"),
        np.concatenate([signs * program.b[rows], program.b[own], [0]]),
        np.concatenate([np.zeros(len(rows), bool), program.equal[own], [False]]),
        program.curved,
    )
    proportions, first = np.append(program.proportions, 1.0), View.of(program, np.zeros(n))
    view = View(np.zeros(n + 1), first.length, proportions=proportions)
    for _ in range(_LOOKS):
        _, found = solved_closely(elastic, view)
        if found is None:
            break
        reach = np.abs(found.z - view.centre) + first.length * proportions
        if (tau := found.z[-1]) > _CLEAR * _error(elastic, found, reach):
            weights = np.bincount(rows, found.multipliers[: len(rows)] * lengths[rows], len(stated))
            return Feasibility(weights / weights.max())
        if abs(tau) <= _EXACT**1.5 * first.length:
            return Feasibility(feasible=True)
        view = View(found.z, max(abs(tau), view.length / _CLEAR), proportions=proportions)
    return Feasibility(feasible=found is not None and abs(found.z[-1]) <= _EXACT * first.length)


def _conflict(program: NumericProgram) -> Feasibility:
    """Made smaller by leaving out one row, or one cone, at a time."""
    stated, member = np.zeros(len(program.b), bool), np.arange(len(program.b))
    for one in program.constraints:
        stated[one.rows] = True
        if one.cone:
            member[one.rows] = one.rows.start
    if (empty := stated & (program.counts == 0) & (program.violations(np.zeros(len(program.q))) > 0)).any():
        return Feasibility(member == empty.argmax())
    everything = stated & (program.counts > 0)
    if (found := _feasibility(program, stated, everything)).conflict is None:
        return found
    # First without the rows that hardly count, and then without each of the others in turn.
    conflict = everything
    for least in _SHARES:
        if (
            _feasibility(program, stated, trial := np.isin(member, member[found.conflict > least])).conflict
            is not None
        ):
            conflict = trial
            break
    members = sorted(np.unique(member[conflict]), key=found.conflict.__getitem__)
    for row in members if 1 < len(members) <= _DELETIONS else ():
        if _feasibility(program, stated, trial := conflict & (member != row)).conflict is not None:
            conflict = trial
    return Feasibility(conflict)


def _ray(program: NumericProgram) -> np.ndarray | None:
    """A direction that keeps every constraint and lowers the objective at a steady rate."""
    n, own, proportions = len(program.q), program.own, program.proportions
    flat = program.P[np.flatnonzero(program.P.diagonal())]
    box = sp.eye_array(own, n)
    A = sp.vstack([program.A, flat, box, -box], format="csr")
    kept = len(program.b) + flat.shape[0]
    directions = NumericProgram(
        sp.csr_array((n, n)),
        program.q,
        A,
        np.concatenate([np.zeros(kept), -proportions[:own], -proportions[:own]]),
        np.concatenate([program.equal, np.ones(flat.shape[0], bool), np.zeros(2 * own, bool)]),
        program.curved,
    )
    _, found = solved_closely(directions, View(np.zeros(n), 1.0, proportions=proportions), ray=True)
    if found is None or not -program.q @ found.z > _CLEAR * _error(directions, found, proportions):
        return None
    moves = np.abs(found.z) / proportions
    d = found.z * (moves > _NEGLIGIBLE * moves[:own].max())
    exact = directions.violations(found.z) <= _EXACT * (directions.sizes @ proportions) * moves[:own].max()
    return d if exact.all() and moves[:own].max() > 0.5 else None


def _entries(constraint: ConstraintRows, rows: np.ndarray) -> list[tuple[int, ...]]:
    shape = constraint.parts[0].shape
    if constraint.cone or math.prod(shape) == 1:
        return []
    places = np.unique(np.flatnonzero(rows[constraint.rows]) % math.prod(shape))
    return [tuple(map(int, np.unravel_index(place, shape, order="F"))) for place in places]


def _some(items: list[str]) -> str:
    rest = f" and {len(items) - _LISTED:,} more" if len(items) > _LISTED else ""
    return ", ".join(items[:_LISTED]) + rest


def diagnosed(program: NumericProgram, tol: float, formula: Wording, claim: str = "") -> Checked:
    """Whether it is infeasible or unbounded. `claim` is a solver's status, if one said so."""
    status = claim.split("_")[0] or "infeasible"
    found = _conflict(program)
    if found.conflict is not None:
        involved = [one for one in program.constraints if found.conflict[one.rows].any()]
        conflict = {one.label: _entries(one, found.conflict) for one in involved}
        named = []
        for one in involved:
            entries = _some([str(list(entry)) for entry in conflict[one.label]])
            text = one.label if one.declared else f"{one.label} ({formula(one)})"
            named.append(f"{text} at {entries}" if entries else text)
        listed = "; ".join(named[:_LISTED]) + (
            f"; and {len(named) - _LISTED:,} more" if named[_LISTED:] else ""
        )
        finding = f"Infeasible, as checked numerically. These cannot all hold: {listed}."
        return Checked(tol, status="infeasible", conflict=conflict, finding=finding)
    if found.feasible and (d := _ray(program)) is not None:
        direction = program.values(d / np.abs(d[: program.own]).max())
        moves = [
            f"{name}{list(entry) if entry else ''} {value[entry]:+.3g}"
            for name, value in direction.items()
            for entry in np.ndindex(value.shape)
            if value[entry]
        ]
        finding = (
            f"Unbounded, as checked numerically. The objective improves without end along: {_some(moves)}."
        )
        return Checked(tol, status="unbounded", direction=direction, finding=finding)
    if found.feasible and status == "infeasible":
        finding = (
            "Not accepted: the solver said “infeasible”, but there is a feasible point. Use cvxreg.solve."
        )
    else:
        lacking = "direction that runs away" if found.feasible else "conflict among the constraints"
        finding = f"Not accepted: the solver said “{status}”, but no {lacking} could be confirmed."
    return Checked(tol, status=status, finding=finding)
