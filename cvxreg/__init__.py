"""Regression whose answers come with proof.

Each name loads its module on first use, so that importing the package costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.2.0"

_MODULES = {
    "errors": "CvxregError InputError NotCertifiedError TooLargeError",
    "data.reading": "read_table",
    "certificate": "Certificate",
    "general.checking": "check_kkt",
    "general.solving": "solve",
    "derivations": (
        "derive verify verify_chain verify_derivative verify_equivalence verify_file verify_kernel "
        "verify_update"
    ),
    "descent": "gradient_descent",
    "comparison": "compare",
    "studies": "run_study",
    "trained": "load",
    "estimators": (
        "LeastSquares Ridge Lasso ElasticNet QuantileRegressor Huber KernelRidge SVR NuSVR "
        "Regressor ridge_path lasso_path certify"
    ),
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names.split()}
__all__ = [
    "SVR",
    "Certificate",
    "CvxregError",
    "ElasticNet",
    "Huber",
    "InputError",
    "KernelRidge",
    "Lasso",
    "LeastSquares",
    "NotCertifiedError",
    "NuSVR",
    "QuantileRegressor",
    "Regressor",
    "Ridge",
    "TooLargeError",
    "certify",
    "check_kkt",
    "compare",
    "derive",
    "gradient_descent",
    "lasso_path",
    "load",
    "read_table",
    "ridge_path",
    "run_study",
    "solve",
    "verify",
    "verify_chain",
    "verify_derivative",
    "verify_equivalence",
    "verify_file",
    "verify_kernel",
    "verify_update",
]

if TYPE_CHECKING:
    from cvxreg.certificate import Certificate
    from cvxreg.comparison import compare
    from cvxreg.data.reading import read_table
    from cvxreg.derivations import (
        derive,
        verify,
        verify_chain,
        verify_derivative,
        verify_equivalence,
        verify_file,
        verify_kernel,
        verify_update,
    )
    from cvxreg.descent import gradient_descent
    from cvxreg.errors import CvxregError, InputError, NotCertifiedError, TooLargeError
    from cvxreg.estimators import (
        SVR,
        ElasticNet,
        Huber,
        KernelRidge,
        Lasso,
        LeastSquares,
        NuSVR,
        QuantileRegressor,
        Regressor,
        Ridge,
        certify,
        lasso_path,
        ridge_path,
    )
    from cvxreg.general.checking import check_kkt
    from cvxreg.general.solving import solve
    from cvxreg.studies import run_study
    from cvxreg.trained import load


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'cvxreg' has no attribute {name!r}")
    return getattr(import_module(f"cvxreg.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *_HOMES})
