"""The estimators that take a kernel. Each also takes the solver's parameters of `CertifiedRegressor`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from cvxreg import models
from cvxreg.errors import InputError
from cvxreg.estimators.base import CertifiedRegressor
from cvxreg.models.kernel_model import KERNELS
from cvxreg.proof.answer import Answer, Predictor
from cvxreg.proof.problem import Problem


class KernelRegressor(CertifiedRegressor):
    @property
    def _predictor(self) -> Predictor:
        check_is_fitted(self, "certificate_")
        return self._answers[0].predictor

    @property
    def gamma_(self) -> float:
        """The number that `gamma` came to, for the RBF and polynomial kernels."""
        if (gamma := getattr(self._predictor.kernel, "gamma", None)) is None:
            raise AttributeError("gamma_ is only available when using an RBF or polynomial kernel")
        return gamma


class SupportVectorRegressor(KernelRegressor):
    _idle = ("cache_size", "shrinking")

    def _describe(self, problems: Sequence[Problem], answers: Sequence[Answer]) -> None:
        predictor, data = answers[0].predictor, problems[0].data
        assert predictor.support is not None and predictor.dual_coef is not None
        self.support_, self.dual_coef_ = predictor.support.astype(np.int32), predictor.dual_coef[None]
        self.n_support_ = np.array([len(self.support_)], np.int32)
        self.intercept_, self.intercept_interval_ = np.array([predictor.intercept]), predictor.interval
        self.fit_status_, self.shape_fit_ = int(not self.certificate_.ok), (data.given, data.shape[1])
        if self.__sklearn_tags__().input_tags.pairwise:
            self.support_vectors_ = np.empty((0, 0))
        elif predictor.anchors is not None:
            self.support_vectors_ = predictor.anchors
        else:
            chosen = answers[0].multipliers != 0
            self.support_vectors_ = data.X[chosen] if data.is_sparse else data.X.compress(chosen, axis=0)

    @property
    def coef_(self) -> np.ndarray:  # type: ignore[override]
        if self._predictor.coef is None:
            raise AttributeError("coef_ is only available when using a linear kernel")
        return self._predictor.coef[None]

    @property
    def epsilon_(self) -> float | None:
        """The tube's half-width."""
        return self._predictor.epsilon


class SVR(SupportVectorRegressor):
    """Minimise ½‖w‖² + CΣmax(|y − f(x)| − epsilon, 0).

    `kernel` is "linear", "poly", "rbf", "precomputed", or a function from two tables of rows to their kernel
    matrix.
    """

    _kind = models.SVR

    def __init__(
        self,
        kernel: Any = "rbf",
        C: float = 1.0,
        epsilon: float = 0.1,
        gamma: float | str = "scale",
        degree: int = 3,
        coef0: float = 0.0,
        **options: Any,
    ) -> None:
        self._keep(options, kernel=kernel, C=C, epsilon=epsilon, gamma=gamma, degree=degree, coef0=coef0)


class NuSVR(SupportVectorRegressor):
    """`SVR` that finds its own ε, `epsilon_`, leaving at most a share `nu` of the rows outside the tube."""

    _kind = models.NuSVR

    def __init__(
        self,
        kernel: Any = "rbf",
        C: float = 1.0,
        nu: float = 0.5,
        gamma: float | str = "scale",
        degree: int = 3,
        coef0: float = 0.0,
        **options: Any,
    ) -> None:
        self._keep(options, kernel=kernel, C=C, nu=nu, gamma=gamma, degree=degree, coef0=coef0)


class KernelRidge(KernelRegressor):
    """Minimise ½‖y − f(x) − b‖² + ½·alpha·‖w‖² in a kernel's feature space. With an intercept it is LS-SVM.

    `kernel` is any of scikit-learn's that is positive semidefinite or, as there, a function of two rows.
    """

    _kind = models.KernelRidge
    _several_targets = _keeps_column = True

    def __init__(
        self,
        alpha: Any = 1.0,
        kernel: Any = "linear",
        fit_intercept: bool = False,
        *,
        gamma: float | str | None = None,
        degree: int = 3,
        coef0: float = 1,
        kernel_params: Mapping[str, Any] | None = None,
        **options: Any,
    ) -> None:
        shape = {
            "kernel": kernel,
            "gamma": gamma,
            "degree": degree,
            "coef0": coef0,
            "kernel_params": kernel_params,
        }
        self._keep(options, alpha=alpha, fit_intercept=fit_intercept, **shape)

    def _parameters(self) -> dict[str, Any]:
        parameters = super()._parameters()
        kernel, gamma = parameters["kernel"], parameters["gamma"]
        if callable(kernel) or kernel not in (*KERNELS, "polynomial", "sigmoid"):
            from sklearn.metrics.pairwise import kernel_metrics, pairwise_kernels

            if callable(kernel):
                parameters["kernel"] = partial(
                    pairwise_kernels, metric=kernel, **vars(self)["kernel_params"] or {}
                )
            elif kernel in kernel_metrics():
                if isinstance(gamma, str):
                    raise InputError(f"With the {kernel} kernel, gamma must be a number or None.")
                width = {} if gamma is None else {"gamma": gamma}
                parameters["kernel"] = partial(pairwise_kernels, metric=kernel, filter_params=True, **width)
        if isinstance(degree := parameters["degree"], float) and degree.is_integer():
            parameters["degree"] = int(degree)
        return parameters | {"gamma": "auto" if gamma is None else gamma}

    def _describe(self, problems: Sequence[Problem], answers: Sequence[Answer]) -> None:
        data, found = problems[0].data, []
        for problem, answer in zip(problems, answers, strict=True):
            found.append(np.zeros(data.given))
            found[-1][data.rows] = (
                answer.multipliers if answer.predictor.coef is None else _row_weights(problem, answer)
            )
        self.dual_coef_ = self._each(found, column=True).T
        self.X_fit_ = data.X if len(data.rows) == data.given else _with_gaps(data.X, data.rows, data.given)
        intercepts = [answer.predictor.intercept for answer in answers]
        self.intercept_ = self._each(intercepts, column=True) if problems[0].intercept else 0.0


def _row_weights(problem: Problem, answer: Answer) -> np.ndarray:
    """a with w = Xᵀa, for the linear kernel."""
    data = problem.data
    if problem.penalty.l2:
        return data.weights * (data.y - answer.predictor(data.X)) / problem.penalty.l2
    from scipy.sparse.linalg import lsqr

    return lsqr(data.X.T, answer.predictor.coef, atol=1e-14, btol=1e-14)[0]


def _with_gaps(X: Any, rows: np.ndarray, given: int) -> Any:
    """With zeros for the rows of no weight, so that it lines up with `dual_coef_`."""
    from scipy import sparse

    return sparse.csr_array((np.ones(len(rows)), (rows, np.arange(len(rows)))), (given, len(rows))) @ X
