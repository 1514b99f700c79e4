"""The classroom's formulas for least squares and ridge, as a textbook gives them. Z = [1 X], θ = (b, w)."""

from __future__ import annotations

import numpy as np

from cvxreg.errors import InputError, NotCertifiedError
from cvxreg.proof.answer import Point
from cvxreg.proof.curvature import curvature
from cvxreg.proof.problem import Problem
from cvxreg.solvers.attempts import Judge


def closed_form(judge: Judge, problem: Problem) -> None:
    """One feature: w = Σy(x − x̄) / (Σ(x − x̄)² + λ)."""
    data, moments = problem.data, problem.moments
    if moments.p != 1:
        raise InputError(
            f"The closed form is for one feature, and there are {moments.p}. Use normal-equation."
        )
    x = data.dense()[:, 0] - moments.centre[0]
    spread = data.weights @ x**2 + problem.penalty.l2
    if spread == 0:
        raise NotCertifiedError("The closed form divides by zero: the feature is constant.")
    judge.propose(Point(np.array([data.weights @ ((data.y - moments.level) * x) / spread])))


def normal_equation(judge: Judge, problem: Problem) -> None:
    """(ZᵀZ + λ·diag(0, 1, …, 1))θ = Zᵀy, solved as it stands."""
    data, moments = problem.data, problem.moments
    if len(dependent := curvature(moments, problem.penalty.l2).dependence.columns):
        raise NotCertifiedError(
            f"The normal equation is singular: these columns are constant or dependent: "
            f"{data.listed(dependent)}. "
            'Drop one, use ridge, or use solver="native" for the minimum-norm answer.'
        )
    first = int(moments.intercept)
    Z = np.hstack([np.ones((moments.n, first)), data.dense()])
    penalty = np.diag([0.0] * first + [problem.penalty.l2] * moments.p)
    try:
        theta = np.linalg.solve(Z.T * data.weights @ Z + penalty, Z.T @ (data.weights * data.y))
    except np.linalg.LinAlgError:
        raise NotCertifiedError('The normal equation is singular in float64. Use solver="native".') from None
    judge.propose(Point(theta[first:], b=theta[0] if first else None))
