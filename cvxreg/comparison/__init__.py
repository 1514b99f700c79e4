"""Several solvers on the same models or problems, each judged by the same check."""

from cvxreg.comparison.interface import compare
from cvxreg.comparison.planning import Plan
from cvxreg.comparison.results import Comparison
from cvxreg.comparison.running import compare_models

__all__ = ["Comparison", "Plan", "compare", "compare_models"]
