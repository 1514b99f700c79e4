"""How well predictions match a target."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np


def variance(y: np.ndarray, weights: np.ndarray) -> float:
    """What R² is relative to; NaN for a constant."""
    share = weights / weights.sum()
    return float(share @ (y - share @ y) ** 2) if np.ptp(y) else np.nan


def scores(y: np.ndarray, predicted: np.ndarray, weights: np.ndarray) -> dict[str, np.ndarray]:
    """RMSE, MAE and both kinds of R², for one row of predictions or for each of many."""
    share = weights / weights.sum()
    errors = predicted - y
    np.abs(errors, out=errors)
    mae = errors @ share
    squared = np.square(errors, out=errors) @ share
    return {
        "rmse": np.sqrt(squared),
        "mae": mae,
        "r2": 1 - squared / variance(y, weights),
        "r2_uncentred": 1 - squared / (share @ y**2 or np.nan),
    }


def in_words(measured: Mapping[str, float]) -> str:
    return f"RMSE {measured['rmse']:.6g}, MAE {measured['mae']:.6g}, R² {measured['r2']:.6g}"


@dataclass(frozen=True)
class Criterion:
    """The error that a model is tuned and judged by: the RMSE, or a multiple of a quantile's pinball loss."""

    name: str = "RMSE"
    constant: str = "the mean"  # the best prediction that ignores the features
    quantile: float | None = None
    multiple: float = 1.0

    def loss(self, residuals: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """The mean loss of one row of residuals, or of each of many. Unlike a root, it can be pooled."""
        share = weights / weights.sum()
        if self.quantile is None:
            return np.square(residuals) @ share
        return self.multiple * np.maximum(self.quantile * residuals, (self.quantile - 1) * residuals) @ share

    def error(self, loss: float) -> float:
        """A mean loss, in the target's units."""
        return float(np.sqrt(loss) if self.quantile is None else loss)

    def constant_loss(self, y: np.ndarray, weights: np.ndarray) -> float:
        """NaN where y is constant."""
        if self.quantile is None or not np.ptp(y):
            return variance(y, weights)
        level = np.quantile(y, self.quantile, weights=weights, method="inverted_cdf")
        return float(self.loss(y - level, weights))


RMSE = Criterion()
MAE = Criterion("MAE", "the median", quantile=0.5, multiple=2.0)
