"""The thin scikit-learn layer."""

from cvxreg.estimators.certifying import certify
from cvxreg.estimators.kernel import SVR, KernelRidge, NuSVR
from cvxreg.estimators.linear import ElasticNet, Huber, Lasso, LeastSquares, QuantileRegressor, Ridge
from cvxreg.estimators.paths import lasso_path, ridge_path
from cvxreg.estimators.regressor import Regressor

__all__ = [
    "SVR",
    "ElasticNet",
    "Huber",
    "KernelRidge",
    "Lasso",
    "LeastSquares",
    "NuSVR",
    "QuantileRegressor",
    "Regressor",
    "Ridge",
    "certify",
    "lasso_path",
    "ridge_path",
]

# A pickle names its class's module. This one is for good, wherever the code may move.
for _estimator in (SVR, ElasticNet, Huber, KernelRidge, Lasso, LeastSquares, NuSVR, QuantileRegressor, Ridge):
    _estimator.__module__ = __name__
