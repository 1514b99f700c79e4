"""Mehrotra's predictor-corrector method for a bounded loss, on all the rows or on those still in doubt.

Its state holds, for each side of the tube, the multipliers α and β = C − α, the room t and the slack ξ, with
±r − ε − ξ + t = 0 and αt = βξ = μ. Eliminating these leaves Δa = q − d·Δ(f + b), which a `System` solves:
with p + 1 unknowns for a linear model, or one for each row with a kernel.
Huber's loss is the case ε = 0 in which each residual gives way by a / c.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cvxreg.numerics import csr
from cvxreg.numerics.arithmetic import Matrix
from cvxreg.numerics.jit import compiled
from cvxreg.numerics.linalg import cholesky, cholesky_solve, gram
from cvxreg.proof.problem import Problem

ALPHA, BETA, ROOM, SLACK = range(4)
_FEW_ENTRIES = 2**14  # for which a plain product is faster than a symmetric one


@dataclass(frozen=True, eq=False)
class Boxes:
    """Each row's loss, by its multiplier a: −C[1] ≤ a ≤ C[0], at a cost of ε|a| + ½·give·a²."""

    C: np.ndarray
    epsilon: float
    give: np.ndarray | None = None

    @classmethod
    def of(cls, problem: Problem) -> Boxes:
        loss, c = problem.loss, problem.c
        symmetric = loss.high == -loss.low
        C = np.broadcast_to(c * loss.high, (2, len(c))) if symmetric else np.outer([loss.high, -loss.low], c)
        return cls(C, loss.epsilon, 1 / c if loss.smooth else None)

    def take(self, rows: np.ndarray) -> Boxes:
        return Boxes(self.C[:, rows], self.epsilon, None if self.give is None else self.give[rows])


@compiled
def _eliminate(state: Any, step: Any, r: Any, epsilon: float, mu: float, h: Any, q: Any, d: Any) -> None:
    """Newton's equations, aimed at μ and corrected for `step`, in the form Δα = h[0] ∓ h[1]·Δ(f + b)."""
    for side in range(2):
        sign = 1.0 - 2 * side
        for i in range(len(r)):
            alpha, beta = state[side, ALPHA, i], state[side, BETA, i]
            h[side, 2, i] = (mu - step[side, ALPHA, i] * step[side, ROOM, i]) / alpha
            h[side, 3, i] = (mu - step[side, BETA, i] * step[side, SLACK, i]) / beta
            h[side, 1, i] = 1 / (state[side, ROOM, i] / alpha + state[side, SLACK, i] / beta)
            h[side, 0, i] = h[side, 1, i] * (sign * r[i] - epsilon + h[side, 2, i] - h[side, 3, i])
    for i in range(len(r)):
        q[i], d[i] = h[0, 0, i] - h[1, 0, i], h[0, 1, i] + h[1, 1, i]


@compiled
def _substitute(state: Any, step: Any, h: Any, change: Any) -> tuple[float, float]:
    """Fill in `step`. Returns the length that stays inside, and the total of αt + βξ there."""
    steepest = 0.0
    for side in range(2):
        sign = 1.0 - 2 * side
        for i in range(len(change)):
            move = h[side, 0, i] - sign * h[side, 1, i] * change[i]
            room, slack = state[side, ROOM, i], state[side, SLACK, i]
            up, down = move / state[side, ALPHA, i], move / state[side, BETA, i]
            step[side, ALPHA, i], step[side, BETA, i] = move, -move
            step[side, ROOM, i] = h[side, 2, i] - room * (1 + up)
            step[side, SLACK, i] = h[side, 3, i] - slack * (1 - down)
            steepest = max(steepest, -up, down, -step[side, ROOM, i] / room, -step[side, SLACK, i] / slack)
    length, total = 1 / max(1.0, steepest / 0.995), 0.0
    for side in range(2):
        for k in range(2):
            for i in range(len(change)):
                multiplier = state[side, k, i] + length * step[side, k, i]
                total += multiplier * (state[side, k + 2, i] + length * step[side, k + 2, i])
    return length, total


class System(ABC):
    """The predictor's side of Newton's equations."""

    @abstractmethod
    def residuals(self) -> np.ndarray: ...

    @abstractmethod
    def norm(self) -> float:
        """Twice the penalty."""

    @abstractmethod
    def factor(self, d: np.ndarray, a: np.ndarray) -> None: ...

    @abstractmethod
    def solve(self, q: np.ndarray) -> np.ndarray:
        """Δ(f + b)."""

    @abstractmethod
    def advance(self, length: float) -> None:
        """Move along the last solution."""


class LinearSystem(System):
    """Z = [X, 1] and θ = (w, b). `correlation` is Zᵀa over the rows that are held fixed.

    The penalty is ½θᵀ·diag(penalty)·θ. `anchor` adds one on the distance from the first θ, which keeps the
    problem bounded when these rows alone do not.
    """

    def __init__(
        self,
        Z: Matrix,
        y: np.ndarray,
        theta: np.ndarray,
        correlation: np.ndarray,
        penalty: np.ndarray,
        anchor: np.ndarray,
    ) -> None:
        self.Z, self.y, self.theta, self.penalty = Z, y, theta.copy(), penalty
        self.correlation, self.diagonal = correlation + anchor * theta, penalty + anchor

    def residuals(self) -> np.ndarray:
        return self.y - self.Z @ self.theta

    def norm(self) -> float:
        return float(self.penalty @ self.theta**2)

    def factor(self, d: np.ndarray, a: np.ndarray) -> None:
        self.L = penalised_factor(self.Z, d, self.diagonal)
        self.a, self.rest = a, self.correlation - self.diagonal * self.theta

    def solve(self, q: np.ndarray) -> np.ndarray:
        self.step = cholesky_solve(self.L, (q + self.a) @ self.Z + self.rest)
        return self.Z @ self.step

    def advance(self, length: float) -> None:
        self.theta += length * self.step


def penalised_factor(Z: Matrix, d: np.ndarray, penalty: np.ndarray) -> np.ndarray:
    """The Cholesky factor of ZᵀDZ + diag(penalty)."""
    if isinstance(Z, np.ndarray):
        H = (Z.T * d) @ Z if Z.size < _FEW_ENTRIES else gram(Z * np.sqrt(d)[:, None])
    else:
        H = csr.gram(Z, d)

    def fill(jitter: float) -> np.ndarray:
        filled = H.copy()
        filled.ravel()[:: len(H) + 1] += penalty + jitter * H.diagonal() if jitter else penalty
        return filled

    return cholesky(fill)


class KernelSystem(System):
    def __init__(self, K: np.ndarray, y: np.ndarray, intercept: bool) -> None:
        self.K, self.y, self.b, self.intercept = K, y, 0.0, intercept
        self.a, self.f = np.zeros(len(y)), np.zeros(len(y))
        self.work, self.ones = np.empty_like(K), np.ones(len(y))

    def residuals(self) -> np.ndarray:
        self.f = self.K @ self.a
        return self.y - self.f - self.b

    def norm(self) -> float:
        return float(abs(self.a @ self.f))

    def factor(self, d: np.ndarray, a: np.ndarray) -> None:
        def fill(jitter: float) -> np.ndarray:
            np.copyto(self.work, self.K)
            self.work.flat[:: len(d) + 1] += 1 / d + jitter * np.abs(self.K.diagonal()).max()
            return self.work

        self.L, self.d = cholesky(fill), d
        self.level = cholesky_solve(self.L, self.ones)
        self.drift = a - self.a  # a is kept apart from α − α*, which cancels when C is huge

    def solve(self, q: np.ndarray) -> np.ndarray:
        q = q + self.drift
        step = cholesky_solve(self.L, q / self.d)
        self.b_step = (step.sum() + self.a.sum()) / self.level.sum() * self.intercept
        self.step = step - self.b_step * self.level
        return (q - self.step) / self.d

    def advance(self, length: float) -> None:
        self.a += length * self.step
        self.b += length * self.b_step


def interior_point(system: System, boxes: Boxes, width: float, proceed: Callable[[], bool]) -> np.ndarray:
    """Returns the final state; `system` holds the predictor.

    `width` is the size of a typical residual. It runs down to rounding's floor, which costs only a step or
    two more.
    """
    C, epsilon, give, n = boxes.C, boxes.epsilon, boxes.give, boxes.C.shape[1]
    r = system.residuals()
    outside = np.stack([r, -r]) - epsilon
    state = np.empty((2, 4, n))
    state[:, ALPHA] = C.min(axis=0) / 2
    state[:, BETA] = C - state[:, ALPHA]
    state[:, ROOM], state[:, SLACK] = np.maximum(-outside, 0) + width, np.maximum(outside, 0) + width
    step, h, rest, (q, d) = np.empty_like(state), np.empty_like(state), np.zeros_like(state), np.empty((2, n))
    gap, infeasible = float(np.vdot(state[:, :2], state[:, 2:])), 1.0
    first = gap

    def change() -> np.ndarray:
        """Δ(f + b), and what the residuals give."""
        if give is None:
            return system.solve(q)
        return (system.solve(q / (1 + d * give)) + give * q) / (1 + d * give)

    for _ in range(150):
        if not proceed():
            break
        a = state[0, ALPHA] - state[1, ALPHA]
        r = r if give is None else r - give * a
        _eliminate(state, rest, r, epsilon, 0.0, h, q, d)
        try:
            system.factor(d if give is None else d / (1 + d * give), a)
        except np.linalg.LinAlgError:
            break
        _, predicted = _substitute(state, step, h, change())
        _eliminate(state, step, r, epsilon, (predicted / gap) ** 3 * gap / (4 * n), h, q, d)
        length, gap = _substitute(state, step, h, change())
        if not (length > 1e-8 and gap > 0):
            break
        state += length * step
        system.advance(length)
        r = system.residuals()
        infeasible *= 1 - length
        if infeasible < 1e-6 and gap < 1e-6 * first:
            squares = system.norm() + (0.0 if give is None else give @ a**2)
            if gap < max(1e-13 * (squares / 2 + np.vdot(state[:, SLACK], C)), 1e-40 * first):
                break
    return state


def settle(a: np.ndarray, state: np.ndarray, boxes: Boxes, width: float) -> np.ndarray:
    """a with the multipliers that have all but reached 0 or a bound put there."""
    C = np.where(a > 0, *boxes.C)
    size = np.minimum(C, np.abs(a).max())
    inside, outside = (
        np.minimum(part / width, 1e-7) for part in (state[:, ROOM].min(0), state[:, SLACK].max(0))
    )
    a = np.where(np.abs(a) < size * inside, 0.0, a)
    return np.where(C - np.abs(a) < size * outside, np.sign(a) * C, np.clip(a, -C, C))


def by_rows(
    K: np.ndarray, problem: Problem, epsilon: float, proceed: Callable[[], bool]
) -> tuple[np.ndarray, np.ndarray]:
    """The whole problem from the matrix that takes u to f: u as the method left it, and settled."""
    system = KernelSystem(K, problem.data.y - problem.level, problem.intercept)
    boxes = replace(Boxes.of(problem), epsilon=epsilon)
    state = interior_point(system, boxes, problem.y_unit, proceed)
    return system.a, settle(system.a, state, boxes, problem.y_unit)
