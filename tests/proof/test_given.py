"""The bounds of a predictor that is taken as it is, held against 200-digit arithmetic."""

from dataclasses import replace
from decimal import Decimal

import numpy as np
import pytest
from awkward import MODELS, draw
from exact import RESOLUTION, Exact, decimals, precise

from cvxreg import fitting
from cvxreg.data.dataset import dataset
from cvxreg.proof.answer import Point
from cvxreg.proof.given import certify_given


@precise
def objective(exact, predictor):
    """ν-SVR's is at the best ε, which is zero or one of the residuals' sizes."""
    if exact.nu is None:
        return exact.objective(predictor)
    weights = np.zeros(len(exact.y))
    weights[predictor.support] = predictor.dual_coef
    f = exact.K @ decimals(weights) if predictor.coef is None else exact.X @ decimals(predictor.coef)
    widths = [Decimal(0), *abs(exact.y - f - Decimal(predictor.intercept))]
    return min(exact.objective(replace(predictor, epsilon=width)) for width in widths)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("kind", ["ordinary", "offset", "far rows", "ties", "exact", "wide"])
@precise
def test_a_wrong_intercept_or_weight_is_inside_the_bounds(model, kind):
    estimator, X, y, weights = draw(model, kind, 3)
    if "fit_intercept" in estimator.get_params():
        estimator.set_params(fit_intercept=True)
    stated, settings = estimator.specification()
    problem, exact = stated.bind(dataset(X, y, weights)), Exact(estimator, X, y, weights)
    answer, optimum = fitting.solve(problem, settings).answer, exact.optimum()
    best, kernel = answer.predictor, answer.predictor.coef is None
    for shift, stretch in [(0, 0), (1e-12, 0), (1e-5, 0), (-0.3, 0), (30, 0), (-1e9, 0), (1e-3, 1e-3)]:
        b = best.intercept + shift * (problem.y_unit if problem.loss.bounded else max(y.std(), 1))
        if kernel:
            point = Point(None, answer.multipliers * (1 + stretch), b)
            predictor = replace(best, intercept=b, dual_coef=point.u[best.support])
        else:
            point = Point(best.coef * (1 + stretch), answer.multipliers, b)
            predictor = replace(best, intercept=b, coef=point.w)
        proof, value = certify_given(problem, point, 1e-6), objective(exact, predictor)
        assert value <= Decimal(proof.primal) + RESOLUTION
        assert proof.primal <= float(value) * (1 + 1e-3) + 1e-3 * proof.scale
        if not any("dependent" in premise for premise in proof.premises):
            assert Decimal(proof.dual) <= optimum + RESOLUTION
            assert value - optimum <= Decimal(proof.excess) + RESOLUTION
        if abs(shift) >= 30:
            assert not proof.ok
        if not shift and kind == "ordinary":
            assert proof.ok
