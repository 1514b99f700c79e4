"""Every model, form and solver on one data set, each judged by the same certificate."""

from cvxreg.comparison.results import Comparison
from cvxreg.comparison.running import compare, compare_models

__all__ = ["Comparison", "compare", "compare_models"]
