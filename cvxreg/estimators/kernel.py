"""The estimators that take a kernel."""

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
    """ε-support vector regression, with a proof that the fit is optimal.

    It minimises ½‖w‖² + CΣmax(abs(y − f(x) − b) − epsilon, 0), where f is linear in the kernel's features.
    Standardise X first, unless its columns share their units.

    Parameters
    ----------
    $svr_kernel
    C : float, default=1.0
        The price of each unit of error outside the tube, above 0. It suits a y of about that size.
    epsilon : float, default=0.1
        The half-width of the tube inside which errors are free, in the units of y.
    $solving

    Attributes
    ----------
    $support
    $proof

    Examples
    --------
    >>> import cvxreg
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True)
    >>> model = cvxreg.SVR(kernel="rbf", C=100, epsilon=10).fit(X, y)
    >>> model.certificate_.ok, len(model.support_)
    (True, 367)
    >>> model.predict(X[:2]).round()
    array([229.,  76.])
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
    """ν-support vector regression, which finds its own ε, with a proof that the fit is optimal.

    It minimises ½‖w‖² + C(nνε + Σmax(abs(y − f(x) − b) − ε, 0)) over w, b and ε ≥ 0.

    Parameters
    ----------
    $svr_kernel
    C : float, default=1.0
        The price of each unit of error outside the tube, above 0. It suits a y of about that size.
    nu : float, default=0.5
        At most this share of the rows lie outside the tube, and at least this share are support vectors.
    $solving

    Attributes
    ----------
    $support
    $proof

    Examples
    --------
    >>> import cvxreg
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True)
    >>> model = cvxreg.NuSVR(C=100, nu=0.2).fit(X, y)
    >>> model.certificate_.ok, round(model.epsilon_)
    (True, 65)
    """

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
    """Kernel ridge regression, with a proof that the fit is optimal.

    It minimises ½‖y − f(x) − b‖² + ½·alpha·‖w‖², where f is linear in the kernel's features.

    Parameters
    ----------
    alpha : float or array-like of shape (n_targets,), default=1.0
        The penalty. With any kernel but the linear one it must be above 0.
    kernel : str or callable, default="linear"
        "linear", "rbf", "poly", "precomputed", or another of scikit-learn's that is positive semidefinite. As
        there, a function takes two single rows.
    fit_intercept : bool, default=False
        Whether there is an intercept b, which makes the model LS-SVM.
    gamma : float or "scale", optional
        The γ of exp(−γ‖x − z‖²), or of (γxᵀz + coef0)^degree. By default 1 / p.
    degree : int, default=3
        Of the polynomial kernel.
    coef0 : float, default=1
        The polynomial kernel's constant.
    kernel_params : dict, optional
        Further arguments for a kernel that is a function.
    $solving

    Attributes
    ----------
    dual_coef_ : ndarray of shape (n_samples,) or (n_samples, n_targets)
        The weight of each training row's kernel function.
    X_fit_ : ndarray or sparse matrix of shape (n_samples, n_features)
        Those rows.
    intercept_ : float or ndarray of shape (n_targets,)
        The intercept b.
    gamma_ : float
        The number that `gamma` came to, for the RBF and polynomial kernels.
    $proof

    Examples
    --------
    >>> import cvxreg
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True)
    >>> model = cvxreg.KernelRidge(alpha=0.1, kernel="rbf", fit_intercept=True).fit(X, y)
    >>> model.certificate_.ok, round(model.score(X, y), 2)
    (True, 0.49)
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
