"""The estimators of linear models."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from cvxreg import models
from cvxreg.estimators.base import CertifiedRegressor
from cvxreg.proof.answer import Answer
from cvxreg.proof.curvature import rank, singular_values
from cvxreg.proof.problem import Problem


class LeastSquares(CertifiedRegressor):
    """Least squares, with a proof that the fit is optimal.

    It minimises ½‖y − Xw − b‖², and stands in for scikit-learn's `LinearRegression`. Where columns are
    dependent, w is the shortest minimiser, and the certificate names them.

    Parameters
    ----------
    $fit_intercept
    $positive
    $solving

    Attributes
    ----------
    $coefficients
    rank_ : int
        Of the centred X, for dense input.
    singular_ : ndarray
        Its singular values, likewise.
    $proof

    Examples
    --------
    >>> import cvxreg
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True)
    >>> model = cvxreg.LeastSquares().fit(X, y)
    >>> model.certificate_.ok, round(model.intercept_, 2)
    (True, 152.13)
    """

    _kind = models.LeastSquares
    _idle = ("copy_X", "n_jobs")
    _several_targets = _keeps_column = True

    def __init__(self, fit_intercept: bool = True, *, positive: bool = False, **options: Any) -> None:
        self._keep(options, fit_intercept=fit_intercept, positive=positive)

    def _describe(self, problems: Sequence[Problem], answers: Sequence[Answer]) -> None:
        super()._describe(problems, answers)
        moments = problems[0].moments
        if not moments.data.is_sparse and problems[0].penalty.smooth:
            self._gram = moments.gram[:-2, :-2] if moments.tall else moments.row_gram
            self._rows = moments.n
            self.rank_ = rank(moments)

    @property
    def singular_(self) -> np.ndarray:
        """Of the centred X, for dense input."""
        return singular_values(self._gram)[: self._rows]


class Ridge(CertifiedRegressor):
    """Ridge regression, with a proof that the fit is optimal.

    It minimises ½‖y − Xw − b‖² + ½·alpha·‖w‖². For many penalties, `ridge_path` is faster.

    Parameters
    ----------
    alpha : float or array-like of shape (n_targets,), default=1.0
        The penalty, at least 0.
    $fit_intercept
    $positive
    $solving

    Attributes
    ----------
    $coefficients
    $proof

    Examples
    --------
    >>> import cvxreg
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True)
    >>> model = cvxreg.Ridge(alpha=0.1).fit(X, y)
    >>> model.certificate_.ok, model.coef_[:3].round(1)
    (True, array([   1.3, -207.2,  489.7]))
    """

    _kind = models.Ridge
    _idle = ("copy_X", "random_state")
    _several_targets = True

    def __init__(
        self, alpha: Any = 1.0, fit_intercept: bool = True, *, positive: bool = False, **options: Any
    ) -> None:
        self._keep(options, alpha=alpha, fit_intercept=fit_intercept, positive=positive)


class Lasso(CertifiedRegressor):
    """The lasso, with a proof that the fit is optimal.

    It minimises ‖y − Xw − b‖² / 2n + alpha·‖w‖₁. For many penalties, `lasso_path` is faster.

    Parameters
    ----------
    alpha : float, default=1.0
        The penalty, at least 0.
    $fit_intercept
    $positive
    $solving

    Attributes
    ----------
    $coefficients
    sparse_coef_ : sparse matrix
        The same weights. Those that are zero at the optimum are exactly zero.
    dual_gap_ : float or ndarray of shape (n_targets,)
        At least how far the objective is above the optimum.
    $proof

    Examples
    --------
    >>> import cvxreg
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True)
    >>> model = cvxreg.Lasso(alpha=1.0).fit(X, y)
    >>> model.certificate_.ok, model.coef_.nonzero()[0]
    (True, array([2, 3, 8]))
    """

    _kind = models.Lasso
    _idle = ("copy_X", "precompute", "random_state", "selection")
    _several_targets = True

    def __init__(
        self, alpha: float = 1.0, *, fit_intercept: bool = True, positive: bool = False, **options: Any
    ) -> None:
        self._keep(options, alpha=alpha, fit_intercept=fit_intercept, positive=positive)

    def _describe(self, problems: Sequence[Problem], answers: Sequence[Answer]) -> None:
        super()._describe(problems, answers)
        self.dual_gap_ = self._each([answer.certificate.excess for answer in answers], column=False)

    @property
    def sparse_coef_(self) -> Any:
        return sparse.csr_matrix(self.coef_)


class ElasticNet(Lasso):
    """The elastic net, with a proof that the fit is optimal.

    It minimises ‖y − Xw − b‖² / 2n + alpha·l1_ratio·‖w‖₁ + ½·alpha·(1 − l1_ratio)·‖w‖².

    Parameters
    ----------
    alpha : float, default=1.0
        The size of the two penalties together, at least 0.
    l1_ratio : float, default=0.5
        The l1 penalty's share of it, from 0 to 1.
    $fit_intercept
    $positive
    $solving

    Attributes
    ----------
    $coefficients
    sparse_coef_ : sparse matrix
        The same weights. Those that are zero at the optimum are exactly zero.
    dual_gap_ : float or ndarray of shape (n_targets,)
        At least how far the objective is above the optimum.
    $proof

    Examples
    --------
    >>> import cvxreg
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True)
    >>> model = cvxreg.ElasticNet(alpha=0.01, l1_ratio=0.9).fit(X, y)
    >>> model.certificate_.ok, round(model.score(X, y), 2)
    (True, 0.49)
    """

    _kind = models.ElasticNet

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        l1_ratio: float = 0.5,
        fit_intercept: bool = True,
        positive: bool = False,
        **options: Any,
    ) -> None:
        self._keep(options, alpha=alpha, l1_ratio=l1_ratio, fit_intercept=fit_intercept, positive=positive)


class QuantileRegressor(CertifiedRegressor):
    """Quantile regression, with a proof that the fit is optimal.

    It minimises the mean of max(τr, (τ − 1)r), plus alpha·‖w‖₁, where r = y − Xw − b.

    Parameters
    ----------
    quantile : float, default=0.5
        The quantile τ, strictly between 0 and 1.
    alpha : float, default=1.0
        The penalty, at least 0. The default is scikit-learn's, and is large enough to flatten most fits.
    $fit_intercept
    $solving

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,)
        The weights w.
    intercept_ : float
        The intercept b.
    $proof

    Examples
    --------
    >>> import cvxreg
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True)
    >>> model = cvxreg.QuantileRegressor(quantile=0.9, alpha=0).fit(X, y)
    >>> model.certificate_.ok, round(float((y <= model.predict(X)).mean()), 1)
    (True, 0.9)
    """

    _kind = models.Quantile

    def __init__(
        self, quantile: float = 0.5, alpha: float = 1.0, *, fit_intercept: bool = True, **options: Any
    ) -> None:
        self._keep(options, quantile=quantile, alpha=alpha, fit_intercept=fit_intercept)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.regressor_tags.poor_score = True  # the default penalty gives a flat fit on standardised data
        return tags


class Huber(CertifiedRegressor):
    """Huber regression, with a proof that the fit is optimal.

    It minimises Σh(y − Xw − b) + ½·alpha·‖w‖², where h(r) is ½r² for residuals up to `delta`, and linear
    beyond. scikit-learn's `HuberRegressor` is another model, which also fits a scale.

    Parameters
    ----------
    delta : float, default=1.0
        Where the loss turns linear, in the units of y.
    alpha : float, default=0.0
        The penalty, at least 0.
    $fit_intercept
    $solving

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,)
        The weights w.
    intercept_ : float
        The intercept b.
    $proof

    Examples
    --------
    >>> import cvxreg
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True)
    >>> y[0] = 1e9  # a wrong value, which would ruin least squares
    >>> model = cvxreg.Huber(delta=70).fit(X, y)
    >>> model.certificate_.ok, round(model.intercept_)
    (True, 152)
    """

    _kind = models.Huber

    def __init__(
        self, delta: float = 1.0, alpha: float = 0.0, *, fit_intercept: bool = True, **options: Any
    ) -> None:
        self._keep(options, delta=delta, alpha=alpha, fit_intercept=fit_intercept)
