"""The squared loss and a kinked penalty on a few columns.

Coordinate descent finds which coefficients are zero, and the signs of the rest. The objective is then a
quadratic, which Newton's step minimises however correlated the columns are.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from cvxreg.numerics.krylov import LinearMap
from cvxreg.numerics.linalg import cholesky, cholesky_solve
from cvxreg.proof.penalties import Penalty
from cvxreg.solvers.sweeps import BLAS_GAIN, DenseSweeps, Sweeps

_SWEEPS = 5  # between extrapolations
_ROUNDS = 4000
_OVERHEAD = 2e5  # of a round, in multiplications
_STALLS = 3  # of Newton's steps that gain nothing
_FACTORED = 5000  # the most coefficients in Newton's step
_DAMPING = 1e-13  # of Newton's step, since more columns than rows may be in use


@dataclass(frozen=True, eq=False)
class PenalisedSquares:
    penalty: Penalty
    zero: float  # a loss that counts as the scale of an optimum at zero

    def value(self, w: np.ndarray, loss: float) -> float:
        size = np.abs(w)
        return float(loss + size @ (self.penalty.l1 + self.penalty.l2 / 2 * size))

    def gap(self, w: np.ndarray, v: np.ndarray, loss: float, norms: np.ndarray) -> float:
        """An estimate of the relative gap, which only decides when to ask for the certificate."""
        penalty = self.penalty
        if not (value := self.value(w, loss)):
            return 0.0
        if penalty.l2:
            beyond = np.maximum(penalty.magnitude(v) - penalty.l1, 0)
            return float((value - loss - w @ v + beyond @ beyond / (2 * penalty.l2)) / value)
        if penalty.l1:
            kappa = penalty.l1 / max(penalty.magnitude(v).max(), penalty.l1)
            return float(((1 - kappa) ** 2 * loss + value - loss - kappa * w @ v) / value)
        gap = float(np.abs((v - penalty.subgradient(w, v)) / norms).max() / np.sqrt(value))
        return min(gap, value / self.zero) if self.zero else gap


def _inverse(H: np.ndarray, l2: float) -> LinearMap:
    diagonal = H.diagonal() + l2

    def fill(jitter: float) -> np.ndarray:
        damped = H.copy()
        np.fill_diagonal(damped, diagonal * (1 + _DAMPING + jitter))
        return damped

    return partial(cholesky_solve, cholesky(fill))


def newton(inverse: LinearMap, w: np.ndarray, descent: np.ndarray) -> np.ndarray:
    """Towards the minimum of the quadratic. A coefficient that reaches zero stays there; the rest go on."""
    w, step = w.copy(), inverse(descent)
    held, known = np.empty((min(len(w), 20 + len(w) // 4), len(w))), dict[int, np.ndarray]()
    for count in range(len(held) + 1):
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            lengths = np.where(np.sign(w) * step < 0, -w / step, np.inf)
        if (length := lengths[j := int(lengths.argmin())]) >= 1:
            return w + step
        w += length * step
        w[j] = 0
        if j not in known:  # the inverse's columns come far cheaper together
            soon = [
                k
                for k in np.argsort(lengths, kind="stable")[:48].tolist()
                if lengths[k] < 1 and k not in known
            ]
            known |= zip(soon, inverse((np.arange(len(w))[:, None] == soon) * 1.0).T, strict=True)
        # The inverse with w[j] held is the inverse less one more outer product.
        column = known[j] - held[:count, j] @ held[:count]
        if count == len(held) or not column[j] > 0:
            break
        held[count] = column / np.sqrt(column[j])
        step = (1 - length) * (step - step[j] / column[j] * column) * (w != 0)
    return w


def _extrapolated(W: np.ndarray, states: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Anderson's: the mix of the last iterates whose steps cancel best."""
    steps = np.diff(W, axis=0)
    products = steps @ steps.T
    products = products / (products.trace() or 1.0) + 1e-12 * np.eye(len(products))
    mix = np.linalg.solve(products, np.ones(len(products)))
    mix /= mix.sum()
    return mix @ W[1:], mix @ states[1:]


def minimise(
    part: Sweeps,
    objective: PenalisedSquares,
    norms: np.ndarray,
    w: np.ndarray,
    tol: float,
    proceed: Callable[[], bool],
) -> np.ndarray:
    """From this w, to about this relative gap."""
    penalty, state = objective.penalty, part.state(w)
    effort, stalls, least, last = 0.0, 0, np.inf, np.inf
    for _ in range(_ROUNDS):
        if not proceed():
            break
        W, states = np.empty((_SWEEPS + 1, len(w))), np.empty((_SWEEPS + 1, len(state)))
        W[0], states[0] = w, state
        for k in range(1, len(W)):
            W[k], states[k] = W[k - 1], states[k - 1]
            part.sweep(penalty, W[k], states[k])
        w, state, cost = W[-1], states[-1], _SWEEPS * part.cost + _OVERHEAD
        v, loss, support = part.correlation(state), part.loss(w, state), np.flatnonzero(w)
        if (gap := objective.gap(w, v, loss, norms)) <= tol or stalls > _STALLS:
            break
        effort, before = effort + cost, objective.value(w, loss)
        # At the present rate, the sweeps would cost this much more.
        ahead = cost * np.log(gap / tol) / np.log(last / gap) if gap < last < np.inf else effort
        last, count = gap, len(support)
        price = part.hessian_cost(count) + count**3 / (6 * BLAS_GAIN) + 6 * count**2
        if 0 < count <= _FACTORED and min(ahead, 2 * effort) > price:
            if isinstance(part, DenseSweeps):  # once the Gram matrix is paid for, it serves the sweeps too
                part = part.gram()
                state = part.state(w)
            trial, descent = w.copy(), v - penalty.subgradient(w, v)
            trial[support] = newton(_inverse(part.hessian(support), penalty.l2), w[support], descent[support])
            settled = np.array_equal(trial != 0, w != 0) and np.array_equal(W[0] != 0, w != 0)
            stalls, least = stalls + (settled and not gap < 0.99 * least), min(least, gap)
            # Near the optimum its gain is lost in the rounding of the objective.
            trial_state, effort, last, before = part.state(trial), 0.0, np.inf, before * (1 + 1e-12)
        else:
            trial, trial_state = _extrapolated(W, states)
        feasible = not (penalty.positive and trial.min() < 0)
        if feasible and objective.value(trial, part.loss(trial, trial_state)) <= before:
            w, state = trial, trial_state
    return w.copy()
