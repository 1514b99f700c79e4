"""Polynomial features, then standardising: fitted on some rows and applied to any."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from cvxreg.data.dataset import FLAT, Dataset, as_matrix, dataset
from cvxreg.errors import TooLargeError
from cvxreg.numerics.limits import require_memory

MOST_FEATURES = 100_000  # after a polynomial expansion


def expanded_width(p: int, degree: int) -> int:
    return math.comb(p + degree, degree) - 1


def require_expandable(shape: tuple[int, int], degree: int) -> None:
    n, p = shape
    if degree == 1:
        return
    remedy = "Lower the degree, or use SVR with a polynomial kernel, which forms no such columns."
    if degree > 100 or (count := expanded_width(p, degree)) > MOST_FEATURES:
        digits = (math.lgamma(p + degree + 1) - math.lgamma(p + 1) - math.lgamma(degree + 1)) / math.log(10)
        raise TooLargeError(
            f"A polynomial of degree {degree:,} in {p:,} features has about 1e{digits:.0f} terms; "
            f"the limits are "
            f"{MOST_FEATURES:,} terms and degree 100. {remedy}"
        )
    require_memory(24 * n * count, f"A polynomial of degree {degree}, with {count:,} terms,", remedy)


def _expansion(X: Any, degree: int) -> Any:
    from sklearn.preprocessing import PolynomialFeatures

    return PolynomialFeatures(degree, include_bias=False).fit(X[:1])


@dataclass(frozen=True, eq=False)
class Transform:
    degree: int = 1
    shift: np.ndarray | None = None
    scale: np.ndarray | None = None

    def __call__(self, X: Any) -> Any:
        if self.degree > 1:
            X = as_matrix(_expansion(X, self.degree).transform(X))
        if self.scale is None or self.shift is None:
            return X
        if sparse.issparse(X) and not self.shift.any():
            return X @ sparse.diags_array(1 / self.scale)
        return ((X.toarray() if sparse.issparse(X) else X) - self.shift) / self.scale

    def terms(
        self, coef: np.ndarray | None, intercept: float, names: Sequence[str]
    ) -> list[tuple[str, float]]:
        """A linear predictor's intercept and coefficients, in the units before standardising."""
        if coef is None:
            return []
        if self.scale is not None and self.shift is not None:
            coef, intercept = coef / self.scale, float(intercept - self.shift @ (coef / self.scale))
        return [("(intercept)", intercept), *zip(names, coef.tolist(), strict=True)]


def preprocess(
    data: Dataset, standardize: bool, degree: int = 1, centre: bool = True
) -> tuple[Dataset, Transform]:
    """The transformed data, and the transform.

    Without `centre`, and for sparse X, columns are only scaled.
    """

    def remade(X: Any, names: Any, *notes: str) -> Dataset:
        made = dataset(X, data.y, data.weights, names=names, target=data.target, notes=(*data.notes, *notes))
        return replace(made, rows=data.rows, given=data.given)

    if degree > 1:
        require_expandable(data.shape, degree)
        expansion = _expansion(data.X, degree)
        data = remade(expansion.transform(data.X), list(expansion.get_feature_names_out(data.feature_names)))
    if not standardize:
        return data, Transform(degree)
    centre = centre and not data.is_sparse
    shift = data.centre if centre else np.zeros_like(data.centre)
    scale = np.where(data.spread > FLAT * np.abs(data.centre), data.spread, 1.0)
    note = f"Features were {'centred and ' if centre else ''}divided by their population standard deviations."
    return remade(Transform(1, shift, scale)(data.X), data.names, note), Transform(degree, shift, scale)
