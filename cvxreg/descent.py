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
    """Run batch gradient descent on least squares or ridge, and keep its whole history.

    It minimises J(θ) = (‖y − Xw − b‖² + alpha·‖w‖²) / 2n from θ = 0.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n_samples, n_features)
        The features.
    y : array-like of shape (n_samples,)
        The target.
    learning_rate : float, optional
        By default the fastest stable one. A rate at or above the stable limit gives a ConvergenceWarning,
        and the history so far.
    iterations : int, default=10000
        The most steps to take.
    tol : float, default=1e-12
        It stops when a step is under this share of θ.
    alpha : float, default=0.0
        The penalty, on w in the original units.
    standardize : bool, default=True
        Whether to descend in standardised features, which changes the path and not the answer.

    Returns
    -------
    Descent
        The answer, the path and the costs.

    Examples
    --------
    >>> import cvxreg
    >>> descent = cvxreg.gradient_descent([[0], [1], [2]], [1, 3, 5], learning_rate=0.5)
    >>> descent.converged, descent.coef.round(6), round(descent.limit, 6)
    (True, array([2.]), 2.0)
    """
    problem = Ridge(alpha=alpha).bind(dataset(X, y))
    descent = descend(problem.moments, problem.penalty.l2, learning_rate, iterations, tol, standardize)
    if descent.diverged or (learning_rate is None and not descent.converged):
        from sklearn.exceptions import ConvergenceWarning

        warnings.warn(descent.message, ConvergenceWarning, stacklevel=2)
    return descent
