"""Regression whose answers come with proof.

Each name loads its module on first use, so that importing the package costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

_MODULES = {
    "errors": "CvxregError InputError NotCertifiedError TooLargeError",
    "data.reading": "read_table",
    "certificate": "Certificate",
    "derivations": "check_kkt verify verify_file",
    "descent": "gradient_descent",
    "comparison": "compare",
    "studies": "run_study",
    "estimators": "LeastSquares Ridge SVR NuSVR ridge_path",
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names.split()}
__all__ = list(_HOMES)

if TYPE_CHECKING:
    pass


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'cvxreg' has no attribute {name!r}")
    return getattr(import_module(f"cvxreg.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *_HOMES})
