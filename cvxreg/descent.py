"""Batch gradient descent, with its whole history, for teaching."""

import warnings
from typing import Any

from cvxreg.data.dataset import dataset
from cvxreg.models import Ridge
from cvxreg.solvers.gradient_descent import Descent, descend


def gradient_descent(
    X: Any,
    y: Any,
    learning_rate: float | None = None,
    iterations: int = 10_000,
    tol: float = 1e-12,
    alpha: float = 0.0,
    standardize: bool = True,
) -> Descent:
    """Minimise J(θ) = (‖y − Xw − b‖² + alpha·‖w‖²) / 2n from θ = 0.

    It stops when a step is under `tol` of θ. By default the rate is the fastest stable one. A rate at or
    above the stable limit gives a ConvergenceWarning, and the history so far.
    """
    problem = Ridge(alpha=alpha).bind(dataset(X, y))
    descent = descend(problem.moments, problem.penalty.l2, learning_rate, iterations, tol, standardize)
    if descent.diverged or (learning_rate is None and not descent.converged):
        from sklearn.exceptions import ConvergenceWarning

        warnings.warn(descent.message, ConvergenceWarning, stacklevel=2)
    return descent
