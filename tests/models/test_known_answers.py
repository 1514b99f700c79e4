"""Small inputs that other tools get wrong, and published figures."""

import numpy as np
import pytest
from accuracy import NIST, correct_digits
from hard_cases import outcomes
from scipy import sparse

import cvxreg
from cvxreg.data.generated import parabola

THETA = (89597.9095428, 139.21067402, -8738.01911233)


def column(*values):
    return np.array(values, dtype=float)[:, None]


def test_large_offset(solver):
    model = cvxreg.LeastSquares(solver=solver).fit(
        np.linspace(19e13, 25e13, 10)[:, None], np.linspace(1, 0, 10)
    )
    assert (model.intercept_, model.coef_[0] * 6e13) == pytest.approx((25 / 6, -1), rel=1e-6)


def test_dependent_columns_are_named(solver):
    x = np.array([0.1, 0.2, 0.3, 0.7])
    model = cvxreg.LeastSquares(solver=solver).fit(np.column_stack([x, x + 2]), x)
    assert (*model.coef_, model.intercept_, model.rank_) == pytest.approx((0.5, 0.5, -1, 1), abs=1e-6)
    assert "x1, x2" in model.certificate_.notes[0]


@pytest.mark.parametrize("kind", [np.array, sparse.csr_array])
def test_weights_dense_and_sparse(solver, kind):
    model = cvxreg.Ridge(solver=solver).fit(kind(column(0, 1, 2)), [1, 3, 4], [1, 2, 1])
    assert (model.coef_[0], model.intercept_) == pytest.approx(
        (1, 1.75), rel=1e-4 if solver == "ECOS" else 1e-8
    )


@pytest.mark.parametrize("offset", [0, 1e4, 1e6])
@pytest.mark.parametrize("form", ["primal", "dual"])
def test_offset_in_svr(solver, form, offset):
    model = cvxreg.SVR("linear", solver=solver, form=form).fit(
        offset + column(0, 1, 2, 3, 4), [0, 1, 3, 2, 4]
    )
    assert (model.coef_[0, 0], model.certificate_.primal) == pytest.approx((0.95, 2.20125), rel=1e-6)


def test_large_intercept(solver):
    model = cvxreg.SVR("linear", solver=solver).fit(column(-1, 0, 1), [999, 1000, 1001])
    assert (model.coef_[0, 0], model.intercept_[0]) == pytest.approx((0.9, 1000), abs=1e-6)


def test_zero_weights_keep_the_users_indices(solver):
    model = cvxreg.SVR("linear", solver=solver).fit(column(0, 1, 2, 3), [100, 1, 2, 3], [0, 1, 1, 1])
    assert model.support_.tolist() == [1, 3]
    assert (model.coef_[0, 0], model.intercept_[0]) == pytest.approx((0.9, 0.2), abs=1e-6)


def test_a_tube_that_covers_all_is_explained(solver):
    model = cvxreg.SVR("linear", solver=solver).fit(column(0, 1, 2, 3, 4), np.array([0, 1, 3, 2, 4]) / 1000)
    assert (model.coef_[0, 0], *model.intercept_interval_) == pytest.approx((0, -0.096, 0.1), abs=1e-4)
    assert len(model.support_) == 0
    assert "exceeds the spread of y" in str(model.certificate_)


@pytest.mark.parametrize("kernel", ["linear", "precomputed", lambda A, B: A @ B.T])
def test_a_valid_kernel_is_accepted(solver, kernel):
    x, y = 1000.1 * column(*range(1, 11)), np.arange(10.0)
    X, model = x @ x.T if kernel == "precomputed" else x, cvxreg.SVR(kernel, solver=solver, form="dual")
    assert model.dual(X, y).is_dcp()
    assert model.fit(X, y).certificate_.ok


def test_column_shaped_y():
    assert cvxreg.LeastSquares().fit(column(1, 2, 3), 2 * column(1, 2, 3)).coef_ == pytest.approx(column(2))


def test_r2_without_an_intercept_is_labelled(shared, cli):
    status, out, _ = cli("fit", shared / "data/nist/NoInt2.dat", "--target", "1", "--no-fit-intercept")
    assert status == 0
    assert "0.590909 centred, 0.993348 uncentred" in out


def test_house_prices(houses, solver):
    model = cvxreg.LeastSquares(solver=solver).fit(*houses)
    assert (model.intercept_, *model.coef_) == pytest.approx(THETA, rel=1e-4 if solver == "ECOS" else 1e-9)
    assert model.predict([[1650, 3]]) == pytest.approx([293081.464335], rel=1e-6)


def test_house_prices_by_gradient_descent(houses):
    descent = cvxreg.gradient_descent(*houses, learning_rate=1, iterations=50)
    assert descent.theta == pytest.approx([340412.65957447, 109447.79646964, -6578.35485416], rel=1e-9)
    assert descent.intercept + descent.coef @ [1650, 3] == pytest.approx(293081.464335, rel=1e-9)
    assert descent.limit == pytest.approx(1.282, abs=5e-4)


def test_heights(shared):
    x, y = (
        np.loadtxt(shared / "data/stanford/ex2x.dat")[:, None],
        np.loadtxt(shared / "data/stanford/ex2y.dat"),
    )
    for method in ("closed-form", "normal-equation", "gradient-descent"):
        model = cvxreg.LeastSquares(solver=method).fit(x, y)
        assert (model.intercept_, *model.coef_) == pytest.approx((0.750163, 0.063881), abs=5e-7)
    assert cvxreg.gradient_descent(x, y, 0.07, standardize=False).theta == pytest.approx(
        (0.750163, 0.063881), abs=5e-7
    )
    with pytest.warns(UserWarning, match=r"diverged at rate 0\.072: the stable limit on this data is 0\.071"):
        descent = cvxreg.gradient_descent(x, y, 0.072, standardize=False)
    assert descent.costs[-1] > 1e6 * descent.costs[0]


@pytest.mark.parametrize("name", NIST)
def test_nist(shared, name):
    assert correct_digits(name) >= (7 if name == "Filip" else 12.5)


def test_the_parabola_under_three_kernels():
    X, y = parabola()[["x"]], parabola().y

    def error(**parameters):
        predicted = cvxreg.SVR(gamma=1, degree=2, **parameters).fit(X, y).predict(X)
        return np.sqrt(np.mean((predicted - (X.x**2 / 2 + 3 * X.x + 10)) ** 2))

    assert error(kernel="poly", coef0=1) < error(C=20) < min(error(C=1), error(kernel="poly", coef0=0))


def test_hard_cases_natively(shared):
    found = list(outcomes("native"))
    assert sum(solve.ok and right for _, solve, right in found) >= 171
    assert not [case for case, solve, right in found if solve.ok and not right]


def test_some_hard_cases_under_each_solver(shared, solver):
    found = list(outcomes(solver, every=11))
    assert sum(solve.ok for _, solve, _ in found) >= len(found) - 2
    assert not [case for case, solve, right in found if solve.ok and not right]
