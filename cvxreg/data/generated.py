"""Seeded data to try things on."""

from collections.abc import Callable

import numpy as np
import pandas as pd


def parabola(seed: int = 0) -> pd.DataFrame:
    """x from −5 to 9 by 0.1, and y = ½x² + 3x + 5 + uniform(0, 10)."""
    x = np.arange(-50, 91) / 10
    return pd.DataFrame(
        {"x": x, "y": x**2 / 2 + 3 * x + 5 + np.random.default_rng(seed).uniform(0, 10, len(x))}
    )


def heights(seed: int = 0) -> pd.DataFrame:
    """Fifty children's heights in metres, by age in years."""
    rng = np.random.default_rng(seed)
    age = np.sort(rng.uniform(2, 8, 50))
    return pd.DataFrame(
        {"age": age.round(2), "height": (0.75 + 0.064 * age + rng.normal(0, 0.04, 50)).round(3)}
    )


def houses(seed: int = 0) -> pd.DataFrame:
    """Fifty house prices, by area in square feet and bedrooms."""
    rng = np.random.default_rng(seed)
    area = rng.lognormal(7.5, 0.35, 50).round()
    bedrooms = np.clip(area / 900 + rng.normal(1, 0.6, 50), 1, 6).round()
    price = 90_000 + 140 * area - 8_000 * bedrooms + rng.normal(0, 60_000, 50)
    return pd.DataFrame({"area": area, "bedrooms": bedrooms, "price": price.round(-2)})


def wave(seed: int = 0) -> pd.DataFrame:
    """Twenty noisy points on one period of a sine: few enough to over-fit."""
    rng = np.random.default_rng(seed)
    x = np.sort(rng.uniform(0, 1, 20))
    return pd.DataFrame({"x": x, "y": np.sin(2 * np.pi * x) + rng.normal(0, 0.25, 20)})


def friedman(seed: int = 0, rows: int = 400) -> pd.DataFrame:
    """Friedman's first test function: five features that matter, and three that do not."""
    from sklearn.datasets import make_friedman1

    X, y = make_friedman1(rows, 8, noise=1.0, random_state=seed)
    return pd.DataFrame(X, columns=[f"x{j + 1}" for j in range(8)]).assign(y=y)


# In each table the last column is the target.
GENERATORS: dict[str, Callable[[int], pd.DataFrame]] = {
    generator.__name__: generator for generator in (parabola, heights, houses, wave, friedman)
}
