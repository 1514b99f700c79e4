"""The classroom's formulas for least squares and ridge, as a textbook gives them. Z = [1 X], θ = (b, w)."""

from __future__ import annotations

import numpy as np

from cvxreg.errors import InputError, NotCertifiedError
from cvxreg.models.curvature import curvature
from cvxreg.models.squares import Squares
from cvxreg.solvers.attempts import Judge


def closed_form(judge: Judge, squares: Squares) -> None:
    """One feature: w = Σy(x − x̄) / (Σ(x − x̄)² + λ)."""
    data, moments = squares.data, squares.moments
    if moments.p != 1:
        raise InputError(
            f"The closed form is for one feature, and there are {moments.p}. Use normal-equation."
        )
    x = data.dense()[:, 0] - moments.centre[0]
    spread = data.weights @ x**2 + squares.lam
    if spread == 0:
        raise NotCertifiedError("The closed form divides by zero: the feature is constant.")
    judge.propose({"w": np.array([data.weights @ ((data.y - moments.level) * x) / spread])})


def normal_equation(judge: Judge, squares: Squares) -> None:
    """(ZᵀZ + λ·diag(0, 1, …, 1))θ = Zᵀy, solved as it stands."""
    data, moments = squares.data, squares.moments
    if len(dependent := curvature(moments, squares.lam).dependent):
        raise NotCertifiedError(
            f"The normal equation is singular: these columns are constant or dependent: "
            f"{data.listed(dependent)}. "
            'Drop one, use ridge, or use solver="native" for the minimum-norm answer.'
        )
    first = int(moments.intercept)
    Z = np.hstack([np.ones((moments.n, first)), data.dense()])
    penalty = np.diag([0.0] * first + [squares.lam] * moments.p)
    try:
        theta = np.linalg.solve(Z.T * data.weights @ Z + penalty, Z.T @ (data.weights * data.y))
    except np.linalg.LinAlgError:
        raise NotCertifiedError('The normal equation is singular in float64. Use solver="native".') from None
    judge.propose({"w": theta[first:], **({"b": theta[0]} if first else {})})
