"""A witness without a solve: fill in the multipliers that an answer lacks, and take Newton steps.

It costs a factorisation or two where a solve takes ten or twenty. Whatever it gives is measured like any
other witness, so a poor one costs only time.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import scipy.sparse as sp

from cvxreg.general import slopes
from cvxreg.general.affine import selection
from cvxreg.general.definite import factorised
from cvxreg.general.program import NumericProgram
from cvxreg.general.scaling import Found
from cvxreg.general.units import median, units

_STEPS = 3
_OUTSIDE = 1e-6  # of its size: a multiplier this far outside its cone gives no witness
_UNSTEPPED = 100.0  # a small gradient can hide a long, flat descent, which only a step would show
_SLACK = 1e-2  # of tol: the complementarity that all the rows together are allowed
_KNOWN = 1e-8  # of that, for a row whose multiplier was given
_KINK = 10.0  # times tol and a typical term: a norm that costs less is taken to be zero
_DAMPING, _REFINEMENTS = 1e-9, 3  # it lets the equations be factored with no pivoting, and is refined away


def completed(program: NumericProgram, z: np.ndarray, carried: np.ndarray, tol: float) -> Iterator[Found]:
    """Ever better ones. `carried` is NaN for each multiplier that is not known."""
    atoms = [part for part in program.curved if part.result]
    unknown = np.isnan(carried)
    needed = [one.rows for one in program.constraints if not one.declared]
    if not all(map(slopes.is_smooth, atoms)) or any(unknown[rows].any() for rows in needed):
        return
    multipliers = _filled(program, z, carried, 0.0, 0.0)
    if not np.isfinite(multipliers).all():
        return
    yield _charged(program, z, multipliers, _UNSTEPPED)
    own = units(program, z, multipliers, 0.0)
    mu = _SLACK * tol * own.scale / max(len(carried), 1)
    small = _KINK * tol * own.share
    multipliers, released = _filled(program, z, carried, mu, small), np.zeros(len(carried), bool)
    for _ in range(_STEPS):
        if (step := _newton(program, z, multipliers, unknown, released, mu, small, own.share)) is None:
            return
        moved, stepped = step
        for part in atoms:
            part.lift(moved)
        wrong = ~program.equal & (stepped < 0)
        stepped = _filled(program, moved, np.where(wrong, 0.0, stepped), mu, small)
        if not (np.isfinite(moved).all() and np.isfinite(stepped).all()):
            return
        yield _charged(program, moved, stepped, 1.0)
        released |= wrong
        multipliers = stepped
        z = moved if atoms else z


def _filled(
    program: NumericProgram, z: np.ndarray, carried: np.ndarray, mu: float, small: float
) -> np.ndarray:
    """Each row that defines a column takes up its gradient, from the outermost atoms inwards."""
    unknown, A = np.isnan(carried), program.A
    multipliers = np.where(unknown, 0.0, np.where(program.equal, carried, np.maximum(carried, 0)))
    slack = np.maximum(-program.rows(z), 0)
    given = np.where(program.defines < 0, multipliers, 0.0)
    residual = program.gradient(z) + given @ A
    first = {part.columns[0]: part for part in program.curved}
    cones = np.zeros(len(z), bool)
    for curved in program.curved:
        cones[curved.columns] = not curved.result
    for rows in reversed(program.definitions):
        columns = program.defines[rows]
        if not len(columns):
            continue
        if (part := first.get(columns[0])) and part.result:
            weights = part.sign * np.maximum(part.sign * residual[part.result], 0)
            slope = weights[slopes.owners(part)] * slopes.slopes(part, z[columns])
            if (kink := slopes.at_kink(part, z[columns], weights, small)).any():
                slope[kink] = slopes.within_ball(part, -multipliers[rows], weights)[kink]
            residual[columns] += slope
        if not program.equal[rows.start]:
            if unknown[rows.start]:  # the pieces that are within about μ of the largest share it
                force = np.maximum(residual[columns], 0)
                near = 1 / (1 + (slack[rows] * force / mu) ** 2) if mu else 1.0 * (slack[rows] == 0)
                multipliers[rows] = force * near / np.bincount(columns, near)[columns].clip(min=1e-300)
        elif not cones[columns[0]] and (unknown[rows.start] or part or program.P[columns].nnz):
            multipliers[rows] = -residual[columns]
        residual += multipliers[rows] @ A[rows]
    for one in program.constraints:
        if one.declared and unknown[one.rows.start]:
            block = A[one.rows][:, : program.own]
            held = -(block @ (residual[: program.own] / abs(block).sum(axis=0).clip(min=1)))
            multipliers[one.rows] = held if one.cone else np.maximum(held, 0)
            residual[: program.own] += multipliers[one.rows] @ block
    return multipliers


def _charged(program: NumericProgram, z: np.ndarray, multipliers: np.ndarray, reach: float) -> Found:
    """With the error that is left in the curved parts' own conditions."""
    residual, error = program.gradient(z) + multipliers @ program.A, 0.0
    for part in program.curved:
        t = z[part.columns]
        if part.result:
            size = np.abs(z[part.result]).max() + np.abs(t * slopes.slopes(part, t)).max()
            error += reach * np.maximum(-part.sign * residual[part.result], 0).sum() * size
            # Fenchel–Young's bracket, which only a slope that was chosen at a kink leaves.
            if part.degree == 1:
                error += abs(residual[part.columns] @ t + residual[part.result] @ z[part.result])
        else:
            beyond = np.maximum(part.outside(residual, dual=True), 0)
            error += abs(residual[part.columns] @ t) + beyond.mean() * np.abs(t).sum()
            # t may be at the apex, where it shows nothing.
            if beyond.max() > _OUTSIDE * np.abs(residual[part.columns]).max():
                error = np.inf
    return Found(z, multipliers, float(error), reach)


def _newton(
    program: NumericProgram,
    z: np.ndarray,
    multipliers: np.ndarray,
    unknown: np.ndarray,
    released: np.ndarray,
    mu: float,
    small: float,
    share: float,
) -> tuple[np.ndarray, np.ndarray] | None:
    """The least change that makes the Lagrangian stationary, in an interior-point method's own measure."""
    n, slack = len(z), np.maximum(-program.rows(z), 0)
    residual = program.gradient(z) + multipliers @ program.A
    # Of each row's slack and multiplier, the smaller is sent to zero. A guessed multiplier decides nothing.
    guessed = unknown & (program.defines >= 0)
    product = np.abs(multipliers) * slack
    weight = np.where(program.equal, 0.0, slack / (product + np.where(guessed, mu, _KNOWN * mu)))
    stiffness, closing = weight * slack, np.where(guessed, 0.0, weight * product)
    rows, columns = (program.counts > 0) & ~released, np.ones(n, bool)
    for one in program.constraints:
        if one.cone:  # a cone's multiplier is kept if it was given, and else its point is
            columns[one.cone.columns], rows[one.rows] = False, unknown[one.rows]
    P, tangents, proportions = program.P, [], program.proportions
    for part in program.curved:
        if part.result:
            t, e = z[part.columns], np.arange(part.result.start, part.result.stop)
            H, wide = slopes.curvature(part, t, residual[e], small), P.shape[0]
            extra = H.shape[0] - len(t)
            place = selection(np.append(part.columns, wide + np.arange(extra)), wide + extra)
            P = sp.block_diag([P, sp.csr_array((extra, extra))], format="csr") + place.T @ H @ place
            proportions = np.append(proportions, np.full(extra, median(proportions[part.columns])))
            along = selection(slopes.owners(part), len(e)).T @ selection(
                part.columns, n, slopes.slopes(part, t)
            )
            tangents.append(along - selection(e, n))
            residual += residual[e] @ tangents[-1]
    extra = P.shape[0] - n
    A = sp.vstack([program.A[rows], *tangents], format="csr")
    A.resize(A.shape[0], n + extra)
    kept, residual = np.append(columns, np.ones(extra, bool)), np.append(residual, np.zeros(extra))
    stiffness = np.append(stiffness[rows], np.zeros(A.shape[0] - rows.sum()))

    # In units in which a typical column's move costs 1.
    h, q = P.diagonal(), np.abs(np.append(program.q, np.zeros(extra)))
    lengths = np.append(np.sqrt(share / h[h > 0]) / proportions[h > 0], share / (q * proportions)[q > 0])
    if not len(lengths):
        return None
    across = median(lengths) * proportions * kept
    across[h > 0] = np.minimum(across[h > 0], np.sqrt(share / h[h > 0]))
    A = A @ sp.diags_array(across)
    down = 1 / np.sqrt(A.power(2) @ np.ones(n + extra) + stiffness * share).clip(min=1e-150)
    A, D = sp.diags_array(down) @ A, sp.diags_array(across)
    K = sp.block_array(
        [[D @ P @ D / share, A.T], [A, sp.diags_array(-stiffness * share * down**2)]], format="csr"
    )
    damping = _DAMPING * np.append(np.ones(n + extra), -np.ones(len(down)))
    if (solver := factorised(K + sp.diags_array(damping))) is None:
        return None
    broken = (np.sign(program.rows(z)) * program.violations(z) - closing)[rows]
    right = np.append(
        -residual * across / share, -np.append(broken, np.zeros(len(down) - len(broken))) * down
    )
    step = solver.solve(right)
    for _ in range(_REFINEMENTS):
        step += solver.solve(right - K @ step)
    moved, stepped = z + (step[: n + extra] * across)[:n], multipliers.copy()
    stepped[rows] += (step[n + extra :] * down * share)[: rows.sum()]
    for one in program.constraints:
        if one.cone:
            moved[one.cone.columns] -= program.rows(moved)[one.rows]
    return moved, stepped
