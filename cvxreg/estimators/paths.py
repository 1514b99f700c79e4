"""Many sizes of one penalty, solved together."""

from collections.abc import Iterable
from typing import Any, TypeVar

from cvxreg import fitting
from cvxreg.estimators.base import CertifiedRegressor
from cvxreg.estimators.linear import ElasticNet, Lasso, Ridge

Fitted = TypeVar("Fitted", bound=CertifiedRegressor)


def _fit_together(path: list[Fitted], X: Any, y: Any, sample_weight: Any) -> list[Fitted]:
    if not path:
        return path
    stated, settings = [one._kind(**one._parameters()) for one in path], path[0]._settings()
    space = stated[0].space(path[0]._dataset(X, y, sample_weight))
    problems = [model.problem(space) for model in stated]
    solved = zip(problems, fitting.solve_path(problems, settings), strict=True)
    return [one._adopt(X, [pair], settings) for one, pair in zip(path, solved, strict=True)]


def ridge_path(
    X: Any,
    y: Any,
    alphas: Iterable[float],
    sample_weight: Any = None,
    *,
    fit_intercept: bool = True,
    tol: float = 1e-6,
) -> list[Ridge]:
    """Fit and certify ridge regression for many penalties, from one factorisation.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n_samples, n_features)
        The features.
    y : array-like of shape (n_samples,)
        The target.
    alphas : iterable of float
        The penalties.
    sample_weight : array-like of shape (n_samples,), optional
        What each row's loss is multiplied by.
    fit_intercept : bool, default=True
        Whether there is an intercept.
    tol : float, default=1e-6
        The relative duality gap to prove.

    Returns
    -------
    list of Ridge
        Fitted, in the order of `alphas`.

    Examples
    --------
    >>> import cvxreg
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True)
    >>> [round(ridge.coef_[2]) for ridge in cvxreg.ridge_path(X, y, [0.01, 1, 100])]
    [521, 306, 9]
    """
    return _fit_together([Ridge(alpha, fit_intercept, tol=tol) for alpha in alphas], X, y, sample_weight)


def lasso_path(
    X: Any,
    y: Any,
    alphas: Iterable[float],
    sample_weight: Any = None,
    *,
    l1_ratio: float = 1.0,
    fit_intercept: bool = True,
    positive: bool = False,
    tol: float = 1e-6,
) -> list[Lasso]:
    """Fit and certify the lasso for many penalties, each starting from the next larger.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n_samples, n_features)
        The features.
    y : array-like of shape (n_samples,)
        The target.
    alphas : iterable of float
        The penalties.
    sample_weight : array-like of shape (n_samples,), optional
        What each row's loss is multiplied by.
    l1_ratio : float, default=1.0
        Under 1, each model is an `ElasticNet`.
    fit_intercept : bool, default=True
        Whether there is an intercept.
    positive : bool, default=False
        Whether every coefficient must be at least 0.
    tol : float, default=1e-6
        The relative duality gap to prove.

    Returns
    -------
    list of Lasso
        Fitted, in the order of `alphas`.

    Examples
    --------
    >>> import cvxreg
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True)
    >>> [int((lasso.coef_ != 0).sum()) for lasso in cvxreg.lasso_path(X, y, [2, 0.5, 0.1])]
    [2, 4, 7]
    """
    shared: dict[str, Any] = {"fit_intercept": fit_intercept, "positive": positive, "tol": tol}
    path = [
        Lasso(alpha, **shared) if l1_ratio == 1 else ElasticNet(alpha, l1_ratio=l1_ratio, **shared)
        for alpha in alphas
    ]
    return _fit_together(path, X, y, sample_weight)
