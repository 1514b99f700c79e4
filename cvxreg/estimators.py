"""The thin scikit-learn layer."""

from __future__ import annotations

import sys
import warnings
from collections.abc import Iterable, Mapping
from contextlib import nullcontext
from dataclasses import fields
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d, validate_data

from cvxreg import fitting, models
from cvxreg.data.dataset import Dataset, as_matrix, dataset, require_finite
from cvxreg.errors import InputError
from cvxreg.models.base import Answer, Model, Plan
from cvxreg.models.curvature import rank, singular_values
from cvxreg.progress import listening, occasionally
from cvxreg.solvers.attempts import Settings, Solve

if TYPE_CHECKING:
    import cvxpy as cp


def _array(X: Any) -> Any:
    """scikit-learn's own conversions and messages.

    Finiteness is checked later, in a pass that is needed anyway.
    """
    if (type(X) is np.ndarray and X.ndim == 2 and X.dtype.kind == "f") or np.ma.isMaskedArray(X):
        return X
    return check_array(X, accept_sparse="csr", ensure_all_finite=False, ensure_min_samples=0, input_name="X")


class CertifiedRegressor(RegressorMixin, BaseEstimator):
    """What every estimator shares.

    Parameters
    ----------
    solver : "auto", "native", or any solver that CVXPY has installed, in any letter case
    form : "auto", "primal" or "dual"
    tol : the relative duality gap to prove
    max_iter, time_limit : limits on the solver's iterations and seconds
    solver_options : a dict passed to the named solver as it is
    warm_start : start the native SVR solvers from the previous fit
    verbose : print progress to standard error

    Attributes
    ----------
    certificate_ : the proof: `.ok`, `.primal`, `.dual`, `.gap`, `.conditions`
    solver_, form_, n_iter_ : what produced the answer
    """

    _kind: ClassVar[type[Model]]
    intercept_: Any

    def _keep(self, arguments: dict[str, Any]) -> None:
        self.__dict__.update({name: value for name, value in arguments.items() if name != "self"})

    def specification(self) -> tuple[Model, Settings]:
        """The checked parameters: the model's, and the solver's."""
        values = vars(self)
        settings = {item.name: values[item.name] for item in fields(Settings) if item.name in values}
        fitting.solver_name(settings["solver"])
        return self._kind(**models.parameters_of(self._kind, values)), Settings(**settings)

    def _dataset(self, X: Any, y: Any, sample_weight: Any) -> Dataset:
        if y is None:
            raise InputError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        names = [str(name) for name in X.columns] if hasattr(X, "columns") else None
        X = _array(X)
        if np.asarray(y).shape[1:] == (1,):
            y = column_or_1d(y, warn=True)
        return dataset(X, y, sample_weight, names=names)

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit and certify. An unproven answer gives a ConvergenceWarning or a NotCertifiedError."""
        model, settings = self.specification()
        instance = model.bind(self._dataset(X, y, sample_weight))
        start = self._answer.start() if self.warm_start and hasattr(self, "_answer") else None
        with (
            listening(occasionally(lambda line: print(line, file=sys.stderr)))
            if self.verbose
            else nullcontext()
        ):
            solve = fitting.solve(instance, settings, start)
        return self._adopt(X, instance, solve, settings)

    def _adopt(self, X: Any, instance: Any, solve: Solve, settings: Settings) -> Self:
        if warning := fitting.doubt(solve, settings):
            warnings.warn(warning, ConvergenceWarning, stacklevel=3)
        assert solve.answer is not None
        validate_data(self, X, skip_check_array=True)
        self.n_features_in_ = instance.data.shape[1]
        self.certificate_ = solve.answer.certificate
        self.solver_, self.form_, self.n_iter_ = solve.solver, solve.form, max(solve.run.iterations or 0, 1)
        self._answer = Answer(solve.answer.predictor, self.certificate_, multipliers=solve.answer.multipliers)
        self._describe(instance)
        return self

    def _describe(self, instance: Any) -> None:
        """Set the fitted attributes that scikit-learn's estimator of this kind has."""
        self.coef_, self.intercept_ = self._answer.predictor.coef, self._answer.predictor.intercept

    def predict(self, X: Any) -> np.ndarray:
        check_is_fitted(self, "certificate_")
        matrix = as_matrix(_array(X))
        validate_data(self, X, skip_check_array=True, reset=False)
        require_finite(matrix)
        return self._answer.predictor(matrix)

    def _problem(self, form: str, X: Any, y: Any, sample_weight: Any) -> cp.Problem:
        instance = self.specification()[0].bind(self._dataset(X, y, sample_weight))
        return instance.state(Plan(form, rescale=False)).problem()

    def primal(self, X: Any, y: Any, sample_weight: Any = None) -> cp.Problem:
        """The primal as an ordinary CVXPY problem in your units. `.var_dict` has its variables by name."""
        return self._problem("primal", X, y, sample_weight)

    def dual(self, X: Any, y: Any, sample_weight: Any = None) -> cp.Problem:
        """The separately written dual, likewise."""
        return self._problem("dual", X, y, sample_weight)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = getattr(self, "kernel", None) == "precomputed"
        return tags


class LeastSquares(CertifiedRegressor):
    """Minimise ½‖y − Xw − b‖². See `CertifiedRegressor` for the solver's parameters."""

    _kind = models.LeastSquares

    def __init__(
        self,
        fit_intercept: bool = True,
        *,
        solver: str = "auto",
        form: str = "auto",
        tol: float = 1e-6,
        max_iter: int | None = None,
        time_limit: float | None = None,
        solver_options: Mapping[str, Any] | None = None,
        warm_start: bool = False,
        verbose: bool = False,
    ) -> None:
        self._keep(locals())

    def _describe(self, instance: Any) -> None:
        super()._describe(instance)
        moments = instance.moments
        if not moments.data.is_sparse:
            self._gram = moments.gram[:-2, :-2] if moments.tall else moments.row_gram
            self._rows = moments.n
            self.rank_ = rank(moments)

    @property
    def singular_(self) -> np.ndarray:
        """Of the centred X, for dense input."""
        return singular_values(self._gram)[: self._rows]


class Ridge(CertifiedRegressor):
    """Minimise ½‖y − Xw − b‖² + ½·alpha·‖w‖². See `CertifiedRegressor` for the solver's parameters."""

    _kind = models.Ridge

    def __init__(
        self,
        alpha: float = 1.0,
        fit_intercept: bool = True,
        *,
        solver: str = "auto",
        form: str = "auto",
        tol: float = 1e-6,
        max_iter: int | None = None,
        time_limit: float | None = None,
        solver_options: Mapping[str, Any] | None = None,
        warm_start: bool = False,
        verbose: bool = False,
    ) -> None:
        self._keep(locals())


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
    path = [Ridge(alpha, fit_intercept, tol=tol) for alpha in alphas]
    if not path:
        return path
    penalised, settings = [ridge.specification()[0] for ridge in path], Settings(tol=tol)
    data = path[0]._dataset(X, y, sample_weight)
    instance, solves = penalised[0].bind(data), fitting.solve_path(penalised, data, settings)
    return [ridge._adopt(X, instance, solve, settings) for ridge, solve in zip(path, solves, strict=True)]


class SupportVectorRegressor(CertifiedRegressor):
    def _describe(self, instance: Any) -> None:
        predictor, data = self._answer.predictor, instance.data
        assert predictor.support is not None and predictor.dual_coef is not None
        self.support_, self.dual_coef_ = predictor.support.astype(np.int32), predictor.dual_coef[None]
        self.n_support_ = np.array([len(self.support_)], np.int32)
        self.intercept_, self.intercept_interval_ = np.array([predictor.intercept]), predictor.interval
        self.fit_status_, self.shape_fit_ = int(not self.certificate_.ok), (data.given, data.shape[1])
        if instance.model.pairwise:
            self.support_vectors_ = np.empty((0, 0))
        elif predictor.anchors is not None:
            self.support_vectors_ = predictor.anchors
        else:
            self.support_vectors_ = (
                data.X.compress(self._answer.multipliers != 0, axis=0)
                if not data.is_sparse
                else data.X[self._answer.multipliers != 0]
            )

    @property
    def coef_(self) -> np.ndarray:  # type: ignore[override]
        check_is_fitted(self, "certificate_")
        if self._answer.predictor.coef is None:
            raise AttributeError("coef_ is only available when using a linear kernel")
        return self._answer.predictor.coef[None]


class SVR(SupportVectorRegressor):
    """Minimise ½‖w‖² + CΣmax(|y − f(x)| − epsilon, 0).

    `kernel` is "linear", "poly", "rbf", "precomputed", or a function from two tables of rows to their kernel
    matrix. See `CertifiedRegressor` for the solver's parameters.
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
        *,
        solver: str = "auto",
        form: str = "auto",
        tol: float = 1e-6,
        max_iter: int | None = None,
        time_limit: float | None = None,
        solver_options: Mapping[str, Any] | None = None,
        warm_start: bool = False,
        verbose: bool = False,
    ) -> None:
        self._keep(locals())


class NuSVR(SupportVectorRegressor):
    """`SVR` that finds its own ε, leaving at most a share `nu` of the rows outside the tube."""

    _kind = models.NuSVR

    def __init__(
        self,
        kernel: Any = "rbf",
        C: float = 1.0,
        nu: float = 0.5,
        gamma: float | str = "scale",
        degree: int = 3,
        coef0: float = 0.0,
        *,
        solver: str = "auto",
        form: str = "auto",
        tol: float = 1e-6,
        max_iter: int | None = None,
        time_limit: float | None = None,
        solver_options: Mapping[str, Any] | None = None,
        warm_start: bool = False,
        verbose: bool = False,
    ) -> None:
        self._keep(locals())
