"""`certify`: our certificate for a model that someone else has fitted."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted, validate_data

from cvxreg import fitting
from cvxreg.certificate import Certificate, combined
from cvxreg.data.dataset import LARGEST, Dataset, as_matrix, retargeted
from cvxreg.errors import InputError, NotCertifiedError
from cvxreg.estimators.base import CertifiedRegressor
from cvxreg.estimators.recognising import known_class, twin
from cvxreg.models.base import Model
from cvxreg.models.kernel_model import KernelModel
from cvxreg.numerics.arithmetic import correlations
from cvxreg.proof.answer import Point
from cvxreg.proof.given import certify_given
from cvxreg.proof.problem import Problem
from cvxreg.solvers.attempts import Settings

_SAME = 1e-9  # of their spread: two computations of the same numbers differ by less
_ROUNDINGS = 100  # of a prediction, which count where it is far from zero or in float32
_OTHER_DATA = "Pass the X, y and sample_weight that it was fitted to, in the same order."


def certify(fitted: Any, X: Any, y: Any, sample_weight: Any = None, tol: float = 1e-6) -> Certificate:
    """Prove how far a fitted estimator is from the optimum of its own objective.

    Parameters
    ----------
    fitted : estimator
        scikit-learn's LinearRegression, Ridge, Lasso, ElasticNet, QuantileRegressor, KernelRidge, SVR or
        NuSVR; a CV or LARS variant; one of ours; or a pipeline or search that ends in any of these.
    X, y : array-like
        What it was fitted to.
    sample_weight : array-like, optional
        Likewise.
    tol : float, default=1e-6
        The relative gap under which the certificate is `ok`.

    Returns
    -------
    Certificate
        Of its coefficients and its intercept as they are, for all the targets together.

    Examples
    --------
    >>> import cvxreg
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True)
    >>> from sklearn.linear_model import Lasso
    >>> [cvxreg.certify(Lasso(0.01, tol=tol).fit(X, y), X, y).ok for tol in (0.1, 1e-10)]
    [False, True]
    """
    settings = Settings(tol=tol)
    fitted, X, notes = _last_step(fitted, X)
    kind = known_class(fitted)
    try:
        check_is_fitted(fitted)
        validate_data(fitted, X, reset=False, skip_check_array=True)
    except ValueError as error:
        raise InputError(str(error)) from None
    ours = twin(fitted)
    targets = ours._targets(y)[0]
    models, data = ours._models(len(targets)), ours._dataset(X, targets[0], sample_weight)
    data, points = _read(fitted, models[0], data)
    if len(points) != len(targets):
        raise InputError(f"The estimator was fitted to {len(points)} target(s), but y has {len(targets)}.")

    space, proofs = models[0].space(data), []
    for model, target, point in zip(models, targets, points, strict=True):
        proofs.append(_judged(model.problem(space.retargeted(retargeted(data, target))), point, settings))
    if type(fitted) is not kind or callable(getattr(fitted, "kernel", None)):
        own = [space.predictor(space.weights(point), None, point.b or 0.0) for point in points]
        _require_predicts(fitted, X, np.column_stack([predictor(data.X) for predictor in own]), data)
    if type(fitted) is not kind:
        notes.append(f"{type(fitted).__name__} is held to the objective of {kind.__name__}, its parent.")
    proof = combined(proofs)
    return replace(proof, notes=(*notes, *proof.notes))


def _last_step(fitted: Any, X: Any) -> tuple[Any, Any, list[str]]:
    """The regressor inside any searches and pipelines, and X as it reaches that."""
    if isinstance(fitted, type):
        raise InputError(f"certify takes a fitted estimator, not the class {fitted.__name__}.")
    if hasattr(fitted, "best_estimator_"):
        return _last_step(fitted.best_estimator_, X)
    if not isinstance(fitted, Pipeline):
        return fitted, X, []
    try:
        check_is_fitted(fitted)
        X = fitted[:-1].transform(X) if len(fitted) > 1 else X
    except ValueError as error:
        raise InputError(str(error)) from None
    note = "The certificate is of the pipeline's last step, on X as the steps before it transform it."
    return *_last_step(fitted[-1], X)[:2], [note]


def _floats(fitted: Any, name: str) -> np.ndarray:
    values = getattr(fitted, name)
    values = np.array(values.toarray() if sparse.issparse(values) else values, dtype=float, order="C")
    if not (np.abs(values) < LARGEST).all():
        raise InputError(f"The estimator's {name} holds NaN, infinity or a number too large to square.")
    return values


def _read(fitted: Any, model: Model, data: Dataset) -> tuple[Dataset, list[Point]]:
    """The data as the estimator holds it, and its weights, multipliers and intercept for each target."""
    w: Any
    u: Any
    if not isinstance(model, KernelModel):
        w = np.atleast_2d(_floats(fitted, "coef_"))
        u = [None] * len(w)
    else:
        data, u = _multipliers(fitted, model, data)
        if model.kernel != "linear":
            w = [None] * len(u)
        elif model.has_support_vectors:
            w = _floats(fitted, "coef_") if u.any() else np.zeros((1, data.shape[1]))
        else:  # it is ridge, whose multipliers follow from its residuals
            w = [correlations(data.X, np.zeros(data.shape[1]), a)[:-1] for a in u]
            u = [None] * len(w)
    b = np.broadcast_to(_floats(fitted, "intercept_") if hasattr(fitted, "intercept_") else 0.0, len(w))
    return data, [Point(*parts) for parts in zip(w, u, b.tolist(), strict=True)]


def _multipliers(fitted: Any, model: KernelModel, data: Dataset) -> tuple[Dataset, np.ndarray]:
    """`dual_coef_` on the rows of `data`, a row for each target."""
    a = _floats(fitted, "dual_coef_")
    if model.has_support_vectors:
        rows, stored = np.asarray(fitted.support_), fitted.support_vectors_
    else:
        a = a.reshape(len(a), -1).T
        rows = np.flatnonzero(a.any(axis=0))
        a, stored = a[:, rows], fitted.X_fit_[rows]
    u = np.zeros((len(a), len(data.y)))
    if not len(rows):
        return data, u

    readings = [np.searchsorted(data.rows, rows)] if np.isin(rows, data.rows).all() else []
    if model.pairwise or not stored.shape[0]:  # then `predict` goes by the row numbers alone
        stored = None
    elif model.has_support_vectors and not isinstance(fitted, CertifiedRegressor) and rows.max() < len(u.T):
        readings.insert(0, rows)  # scikit-learn does not count the rows of zero weight
    for places in readings:
        if (held := data if stored is None else _holding(data, places, as_matrix(stored))) is not None:
            u[:, places] = a
            return held, u
    raise InputError(f"The estimator's support vectors are not these rows of X. {_OTHER_DATA}")


def _holding(data: Dataset, places: np.ndarray, stored: Any) -> Dataset | None:
    """The data with the estimator's own copy of these rows; None if it is not a copy of them.

    A transformer such as PCA rounds differently in `fit_transform`, which is what the estimator saw.
    """
    if data.is_sparse:
        return None if (data.X[places] != sparse.csr_array(stored)).nnz else data
    stored = stored.toarray() if sparse.issparse(stored) else stored
    if np.array_equal(data.X[places], stored):
        return data
    if not (np.abs(data.X[places] - stored) <= _SAME * data.spread).all():
        return None
    X = data.X.copy()
    X[places] = stored
    return replace(data, X=X, notes=("The estimator's copy of X differs by rounding, and is the one used.",))


def _judged(problem: Problem, point: Point, settings: Settings) -> Certificate:
    fitting.require_provable(problem)
    notes = problem.data.notes
    if point.u is None and not problem.loss.smooth:  # at a kink, residuals do not determine the multipliers
        solve = fitting.solve(problem, settings)
        if solve.answer is None:
            raise NotCertifiedError(f"No dual point was found for the lower bound. {solve.verdict}")
        point = replace(point, u=solve.answer.multipliers)
        notes += (f"The estimator keeps no multipliers, so they come from a {solve.solver} solve.",)
    proof = certify_given(problem, point, settings.tol)
    return replace(proof, notes=(*notes, *proof.notes))


def _require_predicts(fitted: Any, X: Any, expected: np.ndarray, data: Dataset) -> None:
    """Only public attributes are certified. A subclass may predict by other means, and with a function for
    its kernel SVR predicts from a private copy of X.
    """
    predicted = np.reshape(fitted.predict(X), (data.given, -1))[data.rows]
    rounding = _ROUNDINGS * np.finfo(np.result_type(predicted, np.float32)).eps * np.abs(expected)
    allowed = _SAME * np.ptp(expected, axis=0) + rounding.max(axis=0)
    if predicted.shape != expected.shape or not (np.abs(predicted - expected) <= allowed).all():
        raise InputError(
            f"{type(fitted).__name__} cannot be certified, because its predictions are not those of its "
            "coefficients and intercept on this X."
        )
