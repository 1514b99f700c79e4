"""A proof says that a fit is optimal, not that it is useful. These are the signs that it is not."""

import numpy as np
from scipy.special import fdtrc

from cvxreg.data.dataset import FLAT, Dataset
from cvxreg.data.table import listing
from cvxreg.models.base import Model
from cvxreg.proof.answer import Predictor
from cvxreg.scores import RMSE

_USELESS = 0.01  # of a constant's loss: a model that saves less is no better
_SIGNIFICANT = 0.05  # the usual level
_FLAT = 0.05  # of the target's spread: predictions that vary less are flat
_COPY = 1e-6  # 1 − R² of one feature alone; measured quantities almost never agree so well
_PERFECT = 1e-12  # 1 − R² of the whole fit
_FEW = 10  # rows; so few can lie on a line by chance


def _by_chance(left: float, rows: int, coefficients: int) -> bool:
    """Whether that many coefficients would often fit noise as well: the F test of a linear regression."""
    free = rows - 1 - coefficients
    if not 0 < coefficients < free or not left:
        return False
    return bool(fdtrc(coefficients, free, (1 / left - 1) * free / coefficients) > _SIGNIFICANT)


def _useless(
    model: Model, data: Dataset, predictor: Predictor, fitted: np.ndarray, left: float | None
) -> str:
    criterion = model.criterion
    start = f"The model is no better than {criterion.constant}"
    if left is not None:
        return f"{start}, on held-out rows." if left > 1 - _USELESS else ""
    loss = float(criterion.loss(data.y - fitted, data.weights))
    left = loss / criterion.constant_loss(data.y, data.weights)
    if left > 1 - _USELESS:
        return f"{start}, even on its own rows."
    used = 0 if predictor.coef is None else int(np.count_nonzero(predictor.coef))
    if criterion == RMSE and _by_chance(left, len(data.y), used):
        return f"{start}, beyond what its coefficients would gain on noise."
    return ""


def _flat(model: Model, data: Dataset, fitted: np.ndarray) -> str:
    flat = bool(np.std(fitted) < _FLAT * min(data.y_scale, data.y_spread))
    if not (cause := model.out_of_scale(data, flat)):
        return ""
    return f"The fit is flat{'' if flat else ' away from the training rows'}: {cause}."


def _too_good(data: Dataset, fitted: np.ndarray, linear: bool) -> str:
    n, p = data.shape
    if n < _FEW:
        return ""
    u = data.weights * (data.y - data.y_mean) / data.total_weight
    covariances = u @ data.X - u.sum() * data.centre
    sizes = np.where(data.spread > FLAT * np.abs(data.centre), data.spread, np.inf) * data.y_spread
    if len(copies := np.flatnonzero(1 - (covariances / sizes) ** 2 < _COPY)):
        return (
            f"{listing(data.feature_names[j] for j in copies)} copies the target, up to its units, so a "
            "perfect fit says nothing. If it is not known when predicting, leave it out with --exclude."
        )
    if not linear or np.mean((data.y - fitted) ** 2) > _PERFECT * data.y_spread**2:
        return ""
    if p + 1 >= n:
        return "The fit is perfect only because there are as many coefficients as rows."
    return "The fit is perfect, so the target may have been computed from the features."


def cautions(
    model: Model, data: Dataset, predictor: Predictor, fitted: np.ndarray, left: float | None
) -> tuple[str, ...]:
    """`data` is what the model was fitted to, after preprocessing, and `fitted` its predictions there.

    `left` is the share of a constant's loss that it leaves on held-out rows, if there are any.
    """
    if not data.y_spread:
        return ("The target is constant, so there is nothing to learn.",)
    found = (
        _useless(model, data, predictor, fitted, left),
        _flat(model, data, fitted),
        _too_good(data, fitted, predictor.coef is not None),
    )
    return tuple(filter(None, found))
