"""The classroom's methods for least squares and ridge, as a textbook gives them.

With θ = (b, w) and Z = [1 X], the cost is J(θ) = (‖y − Zθ‖² + λ‖w‖²) / 2n.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from cvxreg.errors import InputError, NotCertifiedError, unknown
from cvxreg.models.base import require
from cvxreg.models.curvature import curvature
from cvxreg.models.moments import Moments
from cvxreg.models.squares import Squares
from cvxreg.solvers.attempts import Judge


def closed_form(judge: Judge, squares: Squares) -> None:
    """One feature: w = Σy(x − x̄) / (Σ(x − x̄)² + λ)."""
    data, moments = squares.data, squares.moments
    if moments.p != 1:
        raise InputError(
            f"The closed form is for one feature, and there are {moments.p}. Use normal-equation."
        )
    x = data.dense()[:, 0] - moments.centre[0]
    spread = data.weights @ x**2 + squares.lam
    if spread == 0:
        raise NotCertifiedError("The closed form divides by zero: the feature is constant.")
    judge.propose({"w": np.array([data.weights @ ((data.y - moments.level) * x) / spread])})


def normal_equation(judge: Judge, squares: Squares) -> None:
    """(ZᵀZ + λ·diag(0, 1, …, 1))θ = Zᵀy, solved as it stands."""
    data, moments = squares.data, squares.moments
    if len(dependent := curvature(moments, squares.lam).dependent):
        raise NotCertifiedError(
            f"The normal equation is singular: these columns are constant or dependent: "
            f"{data.listed(dependent)}. "
            'Drop one, use ridge, or use solver="native" for the minimum-norm answer.'
        )
    first = int(moments.intercept)
    Z = np.hstack([np.ones((moments.n, first)), data.dense()])
    penalty = np.diag([0.0] * first + [squares.lam] * moments.p)
    try:
        theta = np.linalg.solve(Z.T * data.weights @ Z + penalty, Z.T @ (data.weights * data.y))
    except np.linalg.LinAlgError:
        raise NotCertifiedError('The normal equation is singular in float64. Use solver="native".') from None
    judge.propose({"w": theta[first:], **({"b": theta[0]} if first else {})})


@dataclass(frozen=True, eq=False)
class Cost:
    """J(θ) = least + ½(θ − minimum)ᵀH(θ − minimum), in the units descended in."""

    hessian: np.ndarray
    pull: np.ndarray  # −∇J(0)
    start: float  # J(0)

    @property
    def minimum(self) -> np.ndarray:
        return np.linalg.lstsq(self.hessian, self.pull)[0]

    def __call__(self, theta: np.ndarray) -> np.ndarray:
        """J at each θ along the last axis."""
        return self.start + np.einsum("...i,...i", theta, theta @ self.hessian / 2 - self.pull)


@dataclass(frozen=True, eq=False, repr=False)
class Descent:
    theta: np.ndarray  # in the units descended in, intercept first
    coef: np.ndarray  # in the original units
    intercept: float
    costs: np.ndarray  # J at the start and after each step
    path: np.ndarray  # θ likewise
    learning_rate: float
    limit: float  # it converges exactly when the rate is below this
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
        scale = np.where(scale > 1e-15 * np.abs(shift), scale, np.inf)  # a constant column drops out
    # [1, (X − shift) / scale, y] as combinations of the columns whose Gram matrix is known.
    mix = np.zeros((p + 2, p + 2))
    mix[p] = [1, *((moments.centre - shift) / scale), moments.level]
    mix[:p, 1:-1], mix[-1, -1] = np.diag(1 / scale), 1
    G = mix.T @ moments.gram @ mix / total
    cost = Cost(G[:-1, :-1] + np.diag([0, *(lam / total / scale**2)]), G[-1, :-1], G[-1, -1] / 2)

    curvatures = np.linalg.eigvalsh(cost.hessian)
    limit = 2 / curvatures[-1] if curvatures[-1] > 0 else np.inf
    if learning_rate is None:  # the fastest rate, kept clear of the limit
        learning_rate = (
            min(2 / (curvatures[-1] + max(curvatures[0], 0)), 0.95 * limit) if limit < np.inf else 1.0
        )
    require("learning_rate", learning_rate, 0, open=True)

    path, converged = [np.zeros(p + 1)], False
    runaway = 1e24 * cost.start / (curvatures[-1] or 1)
    while len(path) <= iterations and not converged and proceed():
        step = learning_rate * (cost.pull - cost.hessian @ path[-1])
        path.append(theta := path[-1] + step)
        converged = bool(step @ step <= tol**2 * (theta @ theta))
        if learning_rate >= limit and not theta @ theta < runaway:
            break
    history = np.array(path)
    coef = history[-1, 1:] / scale
    return Descent(
        history[-1],
        coef,
        float(history[-1, 0] - shift @ coef),
        np.maximum(cost(history), 0),
        history,
        float(learning_rate),
        float(limit),
        converged,
        cost,
    )


def gradient_descent(judge: Judge, squares: Squares) -> None:
    options = dict(judge.settings.solver_options or {})
    for name in options.keys() - (known := {"learning_rate", "standardize"}):
        raise unknown("option of gradient-descent", name, sorted(known))
    iterations = judge.settings.max_iter or 100_000
    descent = descend(squares.moments, squares.lam, iterations=iterations, proceed=judge.proceed, **options)
    if descent.diverged:
        raise NotCertifiedError(descent.message)
    point = {"w": descent.coef, **({"b": descent.intercept} if squares.moments.intercept else {})}
    status = "optimal" if descent.converged else "user_limit"
    judge.propose(
        point, status, learning_rate=descent.learning_rate, standardize=options.get("standardize", True)
    )
