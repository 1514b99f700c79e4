"""The estimators of linear models. Each also takes the solver's parameters of `CertifiedRegressor`."""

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
    """Minimise ½‖y − Xw − b‖², with w ≥ 0 if `positive`."""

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
    """Minimise ½‖y − Xw − b‖² + ½·alpha·‖w‖², with w ≥ 0 if `positive`."""

    _kind = models.Ridge
    _idle = ("copy_X", "random_state")
    _several_targets = True

    def __init__(
        self, alpha: Any = 1.0, fit_intercept: bool = True, *, positive: bool = False, **options: Any
    ) -> None:
        self._keep(options, alpha=alpha, fit_intercept=fit_intercept, positive=positive)


class Lasso(CertifiedRegressor):
    """Minimise ‖y − Xw − b‖² / 2n + alpha·‖w‖₁, with w ≥ 0 if `positive`."""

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
    """`Lasso` with the penalty alpha·l1_ratio·‖w‖₁ + ½·alpha·(1 − l1_ratio)·‖w‖²."""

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
    """Minimise the mean of max(τr, (τ − 1)r), plus alpha·‖w‖₁, for τ = `quantile` and r = y − Xw − b."""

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
    """Minimise Σh(y − Xw − b) + ½·alpha·‖w‖², where h(r) is ½r² up to `delta` and linear beyond.

    `delta` is in y's units. scikit-learn's HuberRegressor is another model, which also fits a scale.
    """

    _kind = models.Huber

    def __init__(
        self, delta: float = 1.0, alpha: float = 0.0, *, fit_intercept: bool = True, **options: Any
    ) -> None:
        self._keep(options, delta=delta, alpha=alpha, fit_intercept=fit_intercept)
