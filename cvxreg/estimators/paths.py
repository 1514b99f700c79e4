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
    """A fitted, certified `Ridge` for each penalty, from one factorisation."""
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
    """A fitted, certified `Lasso` for each penalty, in the order given.

    An `l1_ratio` under 1 gives an `ElasticNet` for each.
    """
    shared: dict[str, Any] = {"fit_intercept": fit_intercept, "positive": positive, "tol": tol}
    path = [
        Lasso(alpha, **shared) if l1_ratio == 1 else ElasticNet(alpha, l1_ratio=l1_ratio, **shared)
        for alpha in alphas
    ]
    return _fit_together(path, X, y, sample_weight)
