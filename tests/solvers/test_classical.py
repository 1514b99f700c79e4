import numpy as np
import pytest

import cvxreg
from cvxreg.report.figures.descent import cost_grid, cost_surface


@pytest.mark.parametrize("standardize", [True, False])
def test_descent_reaches_the_ridge_answer_in_either_units(sample, standardize):
    descent, exact = (
        cvxreg.gradient_descent(*sample, alpha=5, standardize=standardize),
        cvxreg.Ridge(5).fit(*sample),
    )
    assert descent.converged
    assert (descent.intercept, *descent.coef) == pytest.approx((exact.intercept_, *exact.coef_), rel=1e-7)
    assert descent.costs[-1] == pytest.approx(exact.certificate_.primal / 40)
    assert (np.diff(descent.costs) <= 1e-12).all()


def test_all_coordinates_move_at_once(sample):
    X, y = sample
    Z, theta = np.column_stack([np.ones(40), X]), np.zeros(4)
    for _ in range(3):
        theta = theta - 0.01 * Z.T @ (Z @ theta - y) / 40
    assert cvxreg.gradient_descent(X, y, 0.01, 3, standardize=False).theta == pytest.approx(theta)


def test_the_limit_is_exact(sample):
    limit = cvxreg.gradient_descent(*sample).limit
    assert cvxreg.gradient_descent(*sample, 0.99 * limit).converged
    with pytest.warns(UserWarning, match="diverged"):
        descent = cvxreg.gradient_descent(*sample, 1.01 * limit)
    assert np.isfinite(descent.costs).all()
    assert descent.costs[-1] > descent.costs[0]


def test_classical_rows_in_a_comparison(sample):
    X, y = sample
    solvers = ["closed-form", "normal-equation", "gradient-descent"]
    result = cvxreg.compare([cvxreg.LeastSquares(), cvxreg.Ridge(3, False)], X[:, :1], y, solvers)
    assert result.ok
    assert len(result.table) == 6
    assert result.table.closed_form_weights.max() < 1e-9


def test_failures_are_explained(sample):
    X, y = sample
    with pytest.raises(cvxreg.NotCertifiedError, match=r"singular.*x1, x4"):
        cvxreg.LeastSquares(solver="normal-equation").fit(np.column_stack([X, 3 * X[:, 0]]), y)
    with pytest.raises(cvxreg.NotCertifiedError, match="stable limit"):
        cvxreg.LeastSquares(solver="gradient-descent", solver_options={"learning_rate": 5}).fit(X, y)
    with pytest.raises(cvxreg.InputError, match="one feature"):
        cvxreg.LeastSquares(solver="closed-form").fit(X, y)


def test_the_cost_surface_is_not_transposed():
    x = np.linspace(0, 2, 20)[:, None]
    descent = cvxreg.gradient_descent(x, 5 - 2 * x[:, 0], standardize=False)
    first, second, J = cost_grid(descent)
    assert (first.flat[J.argmin()], second.flat[J.argmin()]) == pytest.approx((5, -2))
    assert J[3, 70] == pytest.approx(np.mean((first[3, 70] + second[3, 70] * x - (5 - 2 * x)) ** 2) / 2)
    flat = cost_surface(descent).axes[1]
    assert (flat.get_xlabel(), flat.get_ylabel()) == ("θ₀", "θ₁")
    innermost = flat.collections[0].get_paths()[0].vertices
    assert (innermost.min(axis=0) + innermost.max(axis=0)) / 2 == pytest.approx((5, -2), abs=0.05)


@pytest.mark.parametrize("standardize", [True, False])
def test_descent_on_wide_data(standardize):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(15, 40)) + 0.3, rng.normal(size=15) + 2
    descent, exact = (
        cvxreg.gradient_descent(X, y, alpha=20, standardize=standardize),
        cvxreg.Ridge(20).fit(X, y),
    )
    assert (descent.intercept, *descent.coef) == pytest.approx((exact.intercept_, *exact.coef_), abs=1e-7)
    assert descent.cost.minimum == pytest.approx(descent.theta, abs=1e-7)
    assert descent.costs[-1] == pytest.approx(exact.certificate_.primal / 15)
