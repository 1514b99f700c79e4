"""Exact changes of units, which let a textbook statement stand for a well-scaled problem."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from cvxreg.arithmetic import Matrix, frozen
from cvxreg.data.dataset import Dataset


def scaled_columns(data: Dataset, centre: np.ndarray, d: np.ndarray) -> tuple[Matrix, np.ndarray]:
    """(X − shift) / d, and the shift. Sparse X is not centred, which would fill it."""
    if data.is_sparse:
        return data.X @ sparse.diags_array(1 / d), np.zeros_like(centre)
    return (data.X - centre) / d, centre


def weighted_norm(penalty: np.ndarray) -> Callable[[Any], Any]:
    """‖w‖² as it reads once the columns are scaled."""
    import cvxpy as cp

    return lambda w: cp.sum_squares(cp.multiply(penalty, w))


class Lifted:
    """‖Xᵀu / penalty‖² written as ‖v‖² with Xᵀu = penalty·v.

    The multiplier of that constraint is w, to the solver's full accuracy. Forming Xᵀu afterwards would
    multiply the solver's error by the size of X.
    """

    def __init__(self, X: Matrix, penalty: np.ndarray) -> None:
        self.X, self.penalty = X, penalty
        self.constraints: dict[str, Any] = {}

    def __call__(self, u: Any) -> Any:
        import cvxpy as cp

        v = cp.Variable(len(self.penalty), name="v")
        self.constraints["w"] = self.X.T @ u - cp.multiply(self.penalty, v) == 0
        return cp.sum_squares(v)


def plain_columns(data: Dataset) -> Matrix:
    """X in the user's units, for a statement that must not be able to change their array."""
    return data.X if data.is_sparse else frozen(data.X)
