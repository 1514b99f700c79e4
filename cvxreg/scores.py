"""How well predictions match a target."""

import numpy as np


def scores(y: np.ndarray, predicted: np.ndarray, weights: np.ndarray) -> dict[str, np.ndarray]:
    """RMSE, MAE and both kinds of R², for one row of predictions or for each of many."""
    share = weights / weights.sum()
    errors = predicted - y
    np.abs(errors, out=errors)
    mae = errors @ share
    squared = np.square(errors, out=errors) @ share
    centred = share @ (y - share @ y) ** 2 if np.ptp(y) else np.nan
    return {
        "rmse": np.sqrt(squared),
        "mae": mae,
        "r2": 1 - squared / centred,
        "r2_uncentred": 1 - squared / (share @ y**2 or np.nan),
    }
