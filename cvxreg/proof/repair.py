"""Moving a solver's multipliers to a feasible dual point. `bounds` allows for what is left over."""

from __future__ import annotations

import numpy as np

from cvxreg.numerics.arithmetic import EPS, exact_sum
from cvxreg.proof.problem import Problem
from cvxreg.proof.spaces import LinearSpace

_FAR = 1e2  # robust spreads of y
_UNSPENT = 64 * EPS  # of a budget, so that rounding cannot overspend it
_ALIGNED_ENTRIES = 10**7  # the most that are worth a least-squares solve


def _room(problem: Problem, t: np.ndarray) -> np.ndarray:
    room = problem.loss.room(t)
    return np.minimum(room, 2 * np.abs(t).max()) if problem.loss.smooth else room


def _shrunk(t: np.ndarray, c: np.ndarray, side: np.ndarray, amount: float, held: np.ndarray) -> None:
    """Take `amount` off Σc|t| on these rows, sparing the held ones if the others have enough."""
    for rows in (side & ~held, side):
        if (there := c @ (np.abs(t) * rows)) >= amount or rows is side:
            t[rows] *= max(1 - amount / there, 0.0) if there else 1.0
            return


def feasible(problem: Problem, u: np.ndarray, r: np.ndarray | None = None) -> np.ndarray:
    """t = u / c, moved into its box, to Σu = 0 and within any budget."""
    loss, c = problem.loss, problem.c
    t, held = u / c, np.zeros(len(u), bool)
    if loss.bounded:
        np.clip(t, loss.low, loss.high, out=t)
        t[t > loss.high * (1 - 4 * EPS)], t[t < loss.low * (1 - 4 * EPS)] = loss.high, loss.low
        if r is not None:  # off its bound, a far row would cost in proportion to its distance
            held = np.abs(r) > loss.epsilon + loss.smooth * loss.high + _FAR * problem.y_unit
            held[held] = t[held] * r[held] > 0
            t[held] = loss.slope(r[held])
    if problem.intercept and (excess := exact_sum(c * t)):
        room = _room(problem, t)
        if abs(excess) < (available := c @ room):
            room *= excess / available
            np.clip(np.subtract(t, room, out=t), loss.low, loss.high, out=t)
        else:
            _shrunk(t, c, t * excess > 0, abs(excess), held)
    if (budget := loss.budget(c)) < np.inf:
        over = exact_sum(c * np.abs(t)) - budget * (1 - _UNSPENT)
        if over > 0:
            for side in (t > 0, t < 0):
                _shrunk(t, c, side, over / 2, held)
    return t


def aligned(problem: Problem, w: np.ndarray, t: np.ndarray) -> np.ndarray | None:
    """Multipliers u near c·t, for which Xᵀu is a subgradient of the penalty at w. Only free rows move."""
    space, penalty, c = problem.space, problem.penalty, problem.c
    assert isinstance(space, LinearSpace)
    u, room = c * t, c * _room(problem, t)
    v, error = space.image(u)
    columns = (
        np.arange(len(w))
        if penalty.smooth
        else np.flatnonzero((w != 0) | (penalty.magnitude(v) > penalty.l1))
    )
    count = _ALIGNED_ENTRIES // max(len(columns), 1) if problem.loss.smooth else 4 * len(columns) + 50
    rows = np.argsort(-room)[:count]
    rows = rows[room[rows] > 0]
    if not 0 < len(rows) * len(columns) <= _ALIGNED_ENTRIES or not space.norms[columns].any():
        return None
    # With l2, what is left over costs the same in every column. Without it, none may be left.
    lengths = space.norms[columns]
    lengths = np.ones(len(columns)) * lengths.max() if penalty.l2 else np.where(lengths > 0, lengths, 1.0)
    block = problem.data.X[rows][:, columns]
    Z = ((block.toarray() if problem.data.is_sparse else block) - space.centre[columns]) / lengths
    Z = np.column_stack([Z, np.full(len(rows), float(problem.intercept))])
    weight = np.sqrt(room[rows]) if problem.loss.smooth else room[rows]
    for attempt in range(2):
        v = space.image(u)[0] if attempt else v
        target = penalty.subgradient(w, v)
        if not penalty.l2:  # just inside, so that the error of v cannot take it out
            target -= np.sign(target) * np.minimum(np.abs(target), 8 * penalty.widened(w, v, error))
        missing = np.append((target - v)[columns] / lengths, -exact_sum(u) * problem.intercept)
        u[rows] += weight * np.linalg.lstsq(Z.T * weight, missing, rcond=1e-14)[0]
    return u
