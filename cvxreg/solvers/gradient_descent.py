"""Batch gradient descent. With θ = (b, w) and Z = [1 X], the cost is J(θ) = (‖y − Zθ‖² + λ‖w‖²) / 2n."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from cvxreg.data.dataset import FLAT
from cvxreg.errors import NotCertifiedError, unknown
from cvxreg.models.base import require
from cvxreg.numerics.limits import require_memory
from cvxreg.proof.answer import Point
from cvxreg.proof.moments import Moments
from cvxreg.proof.problem import Problem
from cvxreg.solvers.attempts import Judge


@dataclass(frozen=True, eq=False)
class Cost:
    """J(θ) = least + ½(θ − minimum)ᵀH(θ − minimum), in the units descended in."""

    hessian: Any  # a matrix, or an operator when features outnumber rows
    correlation: np.ndarray  # −∇J(0)
    start: float  # J(0)

    curvatures: tuple[float, float]  # H's least and greatest eigenvalues

    @cached_property
    def minimum(self) -> np.ndarray:
        if isinstance(self.hessian, np.ndarray):
            return np.linalg.lstsq(self.hessian, self.correlation)[0]
        from scipy.sparse.linalg import minres

        return minres(self.hessian, self.correlation, rtol=1e-12)[0]

    @property
    def plane(self) -> np.ndarray:
        """H on the first two coordinates."""
        return (self.hessian @ np.eye(len(self.correlation), 2))[:2]

    def __call__(self, theta: np.ndarray) -> np.ndarray:
        """J at θ, or at each row of θ."""
        return self.start + np.einsum("...i,...i", theta, (self.hessian @ theta.T).T / 2 - self.correlation)


@dataclass(frozen=True, eq=False, repr=False)
class Descent:
    """A run of gradient descent.

    Attributes
    ----------
    coef : ndarray
        The last w, in the original units.
    intercept : float
        The last b, likewise.
    theta : ndarray
        The two together in the units descended in, the intercept first.
    path, costs : ndarray
        θ and J(θ), at the start and after each step.
    learning_rate, limit : float
        The rate, and the one below which it converges.
    converged, diverged : bool
        Whether the steps became small enough; and whether the rate is at or above the limit.
    """

    theta: np.ndarray
    coef: np.ndarray
    intercept: float
    costs: np.ndarray
    path: np.ndarray
    learning_rate: float
    limit: float
    converged: bool
    cost: Cost

    @property
    def diverged(self) -> bool:
        return self.learning_rate >= self.limit

    @property
    def message(self) -> str:
        rate, steps = f"at rate {self.learning_rate:.4g}", len(self.costs) - 1
        if self.diverged:
            return f"Gradient descent diverged {rate}: the stable limit on this data is {self.limit:.4g}."
        ending = "converged in" if self.converged else "had not converged after"
        return f"Gradient descent {rate} (limit {self.limit:.4g}) {ending} {steps:,} steps."

    def __repr__(self) -> str:
        return f"{self.message}\n  intercept {self.intercept:.10g}\n  coef      {self.coef}"


def _cost(moments: Moments, lam: float, shift: np.ndarray, scale: np.ndarray) -> Cost:
    """For Z = [1, (X − shift) / scale]."""
    data, p, total = moments.data, moments.p, moments.data.total_weight
    penalty, offsets = np.append(0, lam / total / scale**2), (moments.centre - shift) / scale
    if moments.tall:  # [Z, y] as combinations of the columns whose Gram matrix is known
        mix = np.zeros((p + 2, p + 2))
        mix[p], mix[:p, 1:-1], mix[-1, -1] = [1, *offsets, moments.level], np.diag(1 / scale), 1
        G = mix.T @ moments.gram @ mix / total
        H = G[:-1, :-1] + np.diag(penalty)
        values = np.linalg.eigvalsh(H)
        return Cost(H, G[-1, :-1], G[-1, -1] / 2, (values[0], values[-1]))

    from scipy.sparse.linalg import LinearOperator, eigsh

    A, root = moments.centred, np.sqrt(data.weights)
    ones = root * moments.intercept

    def back(u: np.ndarray) -> np.ndarray:
        return np.append(ones @ u, A.T @ u / scale + offsets * (ones @ u)) / total

    def curved(theta: np.ndarray) -> np.ndarray:
        theta = theta.ravel()
        return back(A @ (theta[1:] / scale) + ones * (theta[0] + offsets @ theta[1:])) + penalty * theta

    H = LinearOperator((p + 1, p + 1), curved, dtype=float)
    greatest = eigsh(H, 1, v0=np.random.default_rng(0).normal(size=p + 1), tol=1e-8)[0][0]
    return Cost(H, back(root * data.y), data.weights @ data.y**2 / (2 * total), (0.0, greatest))


def descend(
    moments: Moments,
    lam: float,
    learning_rate: float | None = None,
    iterations: int = 10_000,
    tol: float = 1e-12,
    standardize: bool = True,
    proceed: Callable[[], bool] = lambda: True,
) -> Descent:
    """θ ← θ − rate·∇J from θ = 0, all coordinates at once, until a step is under `tol` of θ.

    λ penalises w in the original units, so standardising changes the path and not the answer.
    """
    require("iterations", iterations, 0, whole=True)
    require("tol", tol, 0)
    p, total = moments.p, moments.data.total_weight
    shift, scale = np.zeros(p), np.ones(p)
    if standardize:
        shift, scale = moments.centre, moments.norms[:-1] / np.sqrt(total)
        scale = np.where(scale > FLAT * np.abs(shift), scale, np.inf)  # a constant column drops out
    cost = _cost(moments, lam, shift, scale)
    curvatures = cost.curvatures
    limit = 2 / curvatures[-1] if curvatures[-1] > 0 else np.inf
    if learning_rate is None:  # the fastest rate, kept clear of the limit
        learning_rate = (
            min(2 / (curvatures[-1] + max(curvatures[0], 0)), 0.95 * limit) if limit < np.inf else 1.0
        )
    require("learning_rate", learning_rate, 0, open=True)

    require_memory(16 * iterations * (p + 1), f"The path of {iterations:,} steps", "Use fewer iterations.")
    path, costs, converged, downhill = [np.zeros(p + 1)], [cost.start], False, cost.correlation
    runaway = 1e24 * cost.start / (curvatures[-1] or 1)
    while len(path) <= iterations and not converged and proceed():
        step = learning_rate * downhill
        path.append(theta := path[-1] + step)
        downhill = cost.correlation - cost.hessian @ theta
        costs.append(cost.start - theta @ (cost.correlation + downhill) / 2)
        converged = bool(step @ step <= tol**2 * (theta @ theta))
        if learning_rate >= limit and not theta @ theta < runaway:
            break
    history = np.array(path)
    coef = history[-1, 1:] / scale
    return Descent(
        history[-1],
        coef,
        float(history[-1, 0] - shift @ coef),
        np.maximum(costs, 0),
        history,
        float(learning_rate),
        float(limit),
        converged,
        cost,
    )


def gradient_descent(judge: Judge, problem: Problem) -> None:
    options = dict(judge.settings.solver_options or {})
    for name in options.keys() - (known := {"learning_rate", "standardize"}):
        raise unknown("option of gradient-descent", name, sorted(known))
    iterations = judge.settings.max_iter or 100_000
    descent = descend(
        problem.moments, problem.penalty.l2, iterations=iterations, proceed=judge.proceed, **options
    )
    if descent.diverged:
        raise NotCertifiedError(descent.message)
    point = Point(descent.coef, b=descent.intercept if problem.intercept else None)
    status = "optimal" if descent.converged else "user_limit"
    judge.propose(
        point, status, learning_rate=descent.learning_rate, standardize=options.get("standardize", True)
    )
