"""Which of our models a fitted estimator claims to have solved."""

from __future__ import annotations

from typing import Any

from sklearn import kernel_ridge, linear_model, svm
from sklearn.base import clone

from cvxreg.errors import InputError
from cvxreg.estimators.base import CertifiedRegressor
from cvxreg.estimators.kernel import SVR, KernelRidge, NuSVR
from cvxreg.estimators.linear import ElasticNet, Huber, Lasso, LeastSquares, QuantileRegressor, Ridge
from cvxreg.models import parameters_of

_OURS = (LeastSquares, Ridge, Lasso, ElasticNet, QuantileRegressor, Huber, KernelRidge, SVR, NuSVR)
# Each class, and ours of the same objective.
_TWINS: dict[type, type[CertifiedRegressor]] = {
    linear_model.LinearRegression: LeastSquares,
    linear_model.Ridge: Ridge,
    linear_model.RidgeCV: Ridge,
    linear_model.Lasso: Lasso,
    linear_model.LassoCV: Lasso,
    linear_model.LassoLars: Lasso,
    linear_model.LassoLarsCV: Lasso,
    linear_model.LassoLarsIC: Lasso,
    linear_model.ElasticNet: ElasticNet,
    linear_model.ElasticNetCV: ElasticNet,
    linear_model.QuantileRegressor: QuantileRegressor,
    kernel_ridge.KernelRidge: KernelRidge,
    svm.SVR: SVR,
    svm.NuSVR: NuSVR,
} | {kind: kind for kind in _OURS}

_GROUPED = "it penalises each feature's coefficients for all the targets together"
_OTHER_OBJECTIVES: dict[type, str] = {
    svm.LinearSVR: 'it penalises the intercept, or has none. Use SVR(kernel="linear")',
    linear_model.HuberRegressor: "it also fits a scale for the residuals. cvxreg.Huber takes a fixed one",
    linear_model.SGDRegressor: "it has losses and scalings of its own. Use Ridge, Lasso or ElasticNet",
    linear_model.MultiTaskElasticNet: _GROUPED,  # MultiTaskLasso too; both inherit from Lasso
    linear_model.MultiTaskElasticNetCV: _GROUPED,
    linear_model.MultiTaskLassoCV: _GROUPED,
}


def known_class(fitted: Any) -> type:
    """The nearest of its classes whose objective we state. An estimator with any other is refused."""
    refusal = f"{type(fitted).__name__} cannot be certified, because cvxreg does not state its objective"
    for kind in type(fitted).__mro__:
        if kind in _OTHER_OBJECTIVES:
            raise InputError(f"{refusal}: {_OTHER_OBJECTIVES[kind]}.")
        if kind in _TWINS:
            return kind
    theirs = ", ".join(kind.__name__ for kind in _TWINS if kind not in _OURS)
    raise InputError(f"{refusal}. certify takes cvxreg's built-in estimators, and scikit-learn's {theirs}.")


def twin(fitted: Any) -> CertifiedRegressor:
    """Our estimator of the same objective, with the parameters that the fit came to."""
    ours = _TWINS[known_class(fitted)]
    if isinstance(fitted, CertifiedRegressor):
        fitted._settings()  # refuses a subclass with a statement of its own
        return clone(fitted).set_params(gamma=fitted.gamma_) if hasattr(fitted, "gamma_") else fitted
    values = dict(vars(fitted))
    # Cross-validation leaves its choices in these.
    values |= {name: values[f"{name}_"] for name in ("alpha", "l1_ratio") if f"{name}_" in values}
    if isinstance(fitted, svm.SVR | svm.NuSVR):
        values["gamma"] = float(fitted._gamma)  # their "scale" ignores sample weights, and ours does not
    parameters = parameters_of(ours._kind, values)
    if ours is KernelRidge:
        parameters["kernel_params"] = fitted.kernel_params
    return ours(**parameters)
