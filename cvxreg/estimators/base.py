"""What every estimator shares: checking input, fitting each target, predicting and pickling."""

from __future__ import annotations

import inspect
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import fields, replace
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d, validate_data

from cvxreg import fitting, models
from cvxreg.certificate import combined
from cvxreg.data.dataset import LARGEST, Dataset, as_matrix, dataset, require_finite, retargeted
from cvxreg.errors import InputError
from cvxreg.estimators import docstrings, keywords, pickling
from cvxreg.models.base import Model
from cvxreg.progress import listening, occasionally
from cvxreg.proof import scaling
from cvxreg.proof.answer import Answer
from cvxreg.proof.problem import Problem
from cvxreg.solvers.attempts import Settings, Solve

if TYPE_CHECKING:
    import cvxpy as cp


def _array(X: Any) -> Any:
    """scikit-learn's own conversions and messages.

    Finiteness is checked later, in a pass that is needed anyway.
    """
    plain = type(X) in (np.ndarray, sparse.csr_array, sparse.csr_matrix)
    if (plain and X.ndim == 2 and X.dtype.kind == "f") or np.ma.isMaskedArray(X):
        return X
    return check_array(
        X, accept_sparse=("csr", "csc"), ensure_all_finite=False, ensure_min_samples=0, input_name="X"
    )


class CertifiedRegressor(RegressorMixin, BaseEstimator):
    """What every estimator shares. A subclass names its model in `_kind`."""

    _kind: ClassVar[type[Model]]
    _idle: ClassVar[tuple[str, ...]] = ()  # of `keywords.IDLE`
    _several_targets: ClassVar[bool] = False
    _keeps_column: ClassVar[bool] = False  # a y of shape (n, 1) gives predictions of that shape
    warm_start: bool
    verbose: bool

    def __init_subclass__(cls, **arguments: Any) -> None:
        super().__init_subclass__(**arguments)
        if cls.__doc__ and cls.__module__.startswith(__package__):
            cls.__doc__ = docstrings.filled(cls.__doc__, cls._idle)
        if "__init__" in vars(cls):
            keywords.spell_out(cls.__init__, keywords.defaults(cls._idle))

    def _keep(self, options: dict[str, Any], **parameters: Any) -> None:
        defaults = keywords.defaults(self._idle)
        for name in options.keys() - defaults:
            raise TypeError(f"{type(self).__name__}() got an unexpected keyword argument {name!r}")
        self.__dict__.update(defaults | options | parameters)

    def _parameters(self) -> dict[str, Any]:
        """The model's, as it names them."""
        return models.parameters_of(self._kind, vars(self))

    def _settings(self) -> Settings:
        for form in ("primal", "dual"):
            if getattr(getattr(self, form), "__func__", None) is not getattr(CertifiedRegressor, form):
                raise InputError(
                    f"{type(self).__name__} has its own {form}(), but fit proves only the built-in "
                    "problem. State yours for cvxreg.Regressor, or pass it to cvxreg.solve."
                )
        return self._solver_settings()

    def _solver_settings(self) -> Settings:
        values = {item.name: vars(self)[item.name] for item in fields(Settings) if item.name in vars(self)}
        if isinstance(values["solver"], str) and values["solver"] in keywords.SCIKIT_LEARNS_SOLVERS:
            values["solver"] = "auto"
        fitting.solver_name(values["solver"])
        return Settings(**values)

    def specification(self) -> tuple[Model, Settings]:
        """The checked parameters: the model's, and the solver's."""
        return self._kind(**self._parameters()), self._settings()

    def _models(self, targets: int) -> list[Model]:
        """One for each target. As in scikit-learn, ridge's `alpha` may have a value for each."""
        parameters = self._parameters()
        if not self._several_targets or np.ndim(parameters.get("alpha", 0)) == 0:
            return [self._kind(**parameters)] * targets
        alphas = np.ravel(parameters["alpha"]).tolist()
        if len(alphas) not in (1, targets):
            raise InputError(f"alpha has {len(alphas)} values, but y has {targets} targets.")
        return [self._kind(**parameters | {"alpha": alphas[k % len(alphas)]}) for k in range(targets)]

    def _targets(self, y: Any) -> tuple[list[Any], bool]:
        """Each column of y, and whether it came as a table."""
        if y is None:
            raise InputError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        table = np.asanyarray(y) if not hasattr(y, "iloc") else y
        if table.ndim != 2:
            return [y], False
        if self._several_targets and table.shape[1]:
            return [
                table.iloc[:, k] if hasattr(y, "iloc") else table[:, k] for k in range(table.shape[1])
            ], True
        return [column_or_1d(y, warn=True) if table.shape[1] == 1 else y], False

    def _dataset(self, X: Any, y: Any, sample_weight: Any) -> Dataset:
        names = [str(name) for name in X.columns] if hasattr(X, "columns") else None
        return dataset(_array(X), y, sample_weight, names=names)

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the model, and certify it.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The features.
        y : array-like of shape (n_samples,)
            The target; or a column for each, where scikit-learn's estimator takes several.
        sample_weight : array-like of shape (n_samples,), optional
            What each row's loss is multiplied by.

        Returns
        -------
        self
            With its `certificate_`.

        Raises
        ------
        InputError
            For bad data or parameters, before any solve.
        NotCertifiedError
            If no answer comes near a proof. One that does, or that met your limit, gets a ConvergenceWarning.
        """
        settings, (targets, columns) = self._settings(), self._targets(y)
        stated = self._models(len(targets))
        first = self._dataset(X, targets[0], sample_weight)
        others = [retargeted(first, target) for target in targets[1:]]
        previous = getattr(self, "_answers", ()) if self.warm_start else ()
        starts = (
            [answer.start() for answer in previous]
            if len(previous) == len(targets)
            else [None] * len(targets)
        )
        problem = stated[0].bind(first)

        def problems() -> Iterator[Problem]:
            """One at a time, so that each takes over what the first has worked out about X."""
            yield problem
            for model, data in zip(stated[1:], others, strict=True):
                yield model.problem(problem.space.retargeted(data))

        shown = (
            listening(occasionally(lambda line: print(line, file=sys.stderr)))
            if self.verbose
            else nullcontext()
        )
        with shown:
            solved = [
                (one, fitting.solve(one, settings, start))
                for one, start in zip(problems(), starts, strict=True)
            ]
        return self._adopt(X, solved, settings, columns)

    def _adopt(
        self, X: Any, solved: Sequence[tuple[Problem, Solve]], settings: Settings, columns: bool = False
    ) -> Self:
        answers = []
        for k, (_, solve) in enumerate(solved):
            if warning := fitting.warning_or_error(
                solve, settings, f"Target {k}: " if len(solved) > 1 else ""
            ):
                warnings.warn(warning, ConvergenceWarning, stacklevel=3)
            assert solve.answer is not None
            answers.append(solve.answer)
        problems, solves = zip(*solved, strict=True)
        if type(X) is np.ndarray:  # it has no names
            self.__dict__.pop("feature_names_in_", None)
        else:
            validate_data(self, X, skip_check_array=True)
        self.n_features_in_, self._columns = problems[0].data.shape[1], columns
        self.solver_ = ", ".join(dict.fromkeys(solve.solver for solve in solves))
        self.form_ = ", ".join(dict.fromkeys(solve.form for solve in solves))
        self.n_iter_ = self._each([max(solve.run.iterations or 0, 1) for solve in solves], column=False)
        self._answers = [
            replace(
                answer,
                residuals=None,
                multipliers=None if answer.predictor.support is None else answer.multipliers,
            )
            for answer in answers
        ]
        self._show_certificates()
        self._describe(problems, answers)
        return self

    def _show_certificates(self) -> None:
        self.certificates_ = [answer.certificate for answer in self._answers]
        self.certificate_ = combined(self.certificates_)

    def _each(self, values: Sequence[Any], column: bool) -> Any:
        """A value for each target; just the value for a lone one, unless `column` keeps its axis."""
        return np.array(values) if len(values) > 1 or (column and self._columns) else values[0]

    def _describe(self, problems: Sequence[Problem], answers: Sequence[Answer]) -> None:
        """Set the fitted attributes that scikit-learn's estimator of this kind has."""
        self.coef_ = self._each([answer.predictor.coef for answer in answers], self._keeps_column)
        intercepts = [answer.predictor.intercept for answer in answers]
        self.intercept_ = self._each(intercepts, column=True) if problems[0].intercept else 0.0

    def predict(self, X: Any) -> np.ndarray:
        """Predict, by the arithmetic that the certificate allowed for.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            New rows; for a precomputed kernel, their kernel values with each training row.

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_targets)
            The predictions.
        """
        check_is_fitted(self, "certificate_")
        linear = self._answers[0].predictor.coef is not None
        matrix = as_matrix(_array(X), in_order=not linear)
        validate_data(self, X, skip_check_array=True, reset=False)
        if not linear:
            require_finite(matrix)
        predicted = self._each([answer.predictor(matrix) for answer in self._answers], self._keeps_column).T
        if linear and not np.abs(predicted).max(initial=0) < LARGEST:  # NaN and infinity always come through
            require_finite(matrix)
        return predicted

    def _problem(self, form: str, X: Any, y: Any, sample_weight: Any) -> cp.Problem:
        model = self._kind(**self._parameters())
        return scaling.plain(model.bind(self._dataset(X, y, sample_weight)), form).problem()

    def primal(self, X: Any, y: Any, sample_weight: Any = None) -> cp.Problem:
        """State the primal as an ordinary CVXPY problem, in your units.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The features.
        y : array-like of shape (n_samples,)
            The target.
        sample_weight : array-like of shape (n_samples,), optional
            What each row's loss is multiplied by.

        Returns
        -------
        cvxpy.Problem
            Not yet solved. Its `var_dict` has the variables by name.
        """
        return self._problem("primal", X, y, sample_weight)

    def dual(self, X: Any, y: Any, sample_weight: Any = None) -> cp.Problem:
        """State the separately written dual as an ordinary CVXPY problem, in your units.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The features.
        y : array-like of shape (n_samples,)
            The target.
        sample_weight : array-like of shape (n_samples,), optional
            What each row's loss is multiplied by.

        Returns
        -------
        cvxpy.Problem
            Not yet solved. Its `var_dict` has the variables by name.
        """
        return self._problem("dual", X, y, sample_weight)

    def __getstate__(self) -> dict[str, Any]:
        return pickling.stored(self.__dict__)

    def __setstate__(self, state: dict[str, Any]) -> None:
        parameters = inspect.signature(type(self)).parameters.values()
        defaults = {item.name: item.default for item in parameters if item.default is not item.empty}
        self.__dict__.update(pickling.restored(state, defaults))
        if hasattr(self, "_answers"):
            self._show_certificates()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = getattr(self, "kernel", None) == "precomputed"
        tags.target_tags.multi_output = self._several_targets
        return tags
