"""What leaves the best model as it is may not change a certified one. `auto` must also certify it."""

import warnings
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.base import clone

import cvxreg
from cvxreg.data import dataset as datasets

NOISE = 0.3
ALLOWED = 0.03 * NOISE  # a gap of 1e-6 allows a few times its root
ROBUST = [
    cvxreg.SVR("linear", C=3),
    cvxreg.SVR(C=3, gamma=0.3),
    cvxreg.SVR("poly", gamma=0.3, degree=2, coef0=1, epsilon=0),
    cvxreg.NuSVR("linear", nu=0.41),
    cvxreg.NuSVR(C=3, gamma=0.3, nu=0.41),
    cvxreg.QuantileRegressor(0.37, 0),
    cvxreg.QuantileRegressor(0.63, 0.02),
    cvxreg.Huber(0.4),
    cvxreg.Huber(0.05, 2.0),
]
SQUARES = [
    cvxreg.LeastSquares(),
    cvxreg.LeastSquares(positive=True),
    cvxreg.Ridge(3.0),
    cvxreg.Lasso(0.1),
    cvxreg.ElasticNet(0.1),
    cvxreg.KernelRidge(0.5, "rbf", True, gamma=0.3),
]
every_model = pytest.mark.parametrize("model", ROBUST + SQUARES, ids=repr)
seeds = st.integers(0, 2**32 - 1)
few = settings(max_examples=3, phases=[Phase.generate])


@pytest.fixture(params=["auto", "CLARABEL", "OSQP", "SCS", "ECOS"], scope="module")
def name(request):
    if request.param == "ECOS":
        pytest.importorskip("ecos", reason="the ecos extra is not installed")
    return request.param


def data(seed, n=41):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 3))
    return rng, X, X @ [1.0, 0.5, 0.0] + 0.3 * np.sin(2 * X[:, 0]) + NOISE * rng.normal(size=n)


def best(model, X, y, weights=None):
    fitted = clone(model).set_params(tol=1e-9).fit(X, y, weights)
    assert fitted.certificate_.ok
    return fitted.predict(X)


def assert_right_or_uncertified(model, name, expected, X, y, weights=None, undo=lambda f: f):
    fitted = clone(model).set_params(solver=name)
    with warnings.catch_warnings(action="ignore"), suppress(cvxreg.NotCertifiedError):
        fitted.fit(X, y, weights)
    certified = hasattr(fitted, "certificate_") and fitted.certificate_.ok
    assert certified or name != "auto"
    if certified:
        assert np.abs(undo(fitted.predict(X)) - expected).max() < ALLOWED


@pytest.mark.parametrize("model", ROBUST, ids=repr)
@few
@given(seeds, st.sampled_from([1e5, 999999999, 1e12, 1e20, 1e90]), st.sampled_from([1, 3]))
def test_moving_far_rows_further(model, name, seed, far, count):
    rng, X, y = data(seed)
    y[:count] = 500 * (sides := rng.choice([-1, 1], count))
    expected = best(model, X, y)
    y[:count] = far * sides
    assert_right_or_uncertified(model, name, expected, X, y)


@pytest.mark.parametrize("model", [ROBUST[k] for k in (0, 1, 6, 7)], ids=repr)
@few
@given(seeds, st.sampled_from([0.3, 0.7]))
def test_a_code_for_missing_among_ties(model, name, seed, share):
    rng, X, y = data(seed, 61)
    y[rng.random(61) < share], y[:2] = 0, 500
    expected = best(model, X, y)
    y[:2] = 999999999
    assert_right_or_uncertified(model, name, expected, X, y)


@pytest.mark.parametrize("model", [SQUARES[0], ROBUST[5], ROBUST[7]], ids=repr)
@few
@given(seeds, st.integers(3, 10))
def test_adding_a_multiple_of_a_column(model, name, seed, power):
    _, X, y = data(seed)
    added = 10.0**power * X[:, 1]
    assert_right_or_uncertified(model, name, best(model, X, y), X, y + added, undo=lambda f: f - added)


@pytest.mark.parametrize("model", SQUARES[2:5], ids=repr)
@few
@given(seeds, st.integers(7, 10))
def test_enlarging_a_column_that_explains_y(model, name, seed, power):
    """Its coefficient is 1, so from a size of 1e5 its penalty no longer changes the others."""
    _, X, y = data(seed)
    first, second = (X * [1, 1, size] for size in (1e5, 10.0**power))
    expected = best(model, first, y + first[:, 2]) - first[:, 2]
    assert_right_or_uncertified(
        model, name, expected, second, y + second[:, 2], undo=lambda f: f - second[:, 2]
    )


@pytest.mark.parametrize(
    "model",
    [cvxreg.LeastSquares(False), cvxreg.Ridge(3.0, False), cvxreg.Lasso(0.1, fit_intercept=False)],
    ids=repr,
)
@few
@given(seeds, st.integers(4, 12))
def test_the_target_of_a_row_of_zeros(model, name, seed, power):
    _, X, y = data(seed)
    X[0] = 0
    expected, y[0] = best(model, X, y), 10.0**power
    assert_right_or_uncertified(model, name, expected, X, y)


@every_model
@few
@given(seeds, st.integers(2, 7))
def test_shifting(model, name, seed, power):
    _, X, y = data(seed)
    shift = 10.0**power
    moved = X if getattr(model, "kernel", "") == "poly" else X + shift
    assert_right_or_uncertified(model, name, best(model, X, y), moved, y - shift, undo=lambda f: f + shift)


def in_units(model, x, y):
    """The same model, for X multiplied by x and the target by y."""
    given, kind = model.get_params(), type(model).__name__
    linear = given.get("kernel", "linear") == "linear"
    factors = {"epsilon": y, "delta": y, "gamma": x**-2, "C": y / x**2 if linear else y}
    factors["alpha"] = {"Lasso": x * y, "QuantileRegressor": x}.get(kind, x**2 if linear else 1)
    changed = {
        key: given[key] * factor for key, factor in factors.items() if isinstance(given.get(key), int | float)
    }
    if kind == "ElasticNet":
        l1, l2 = given["alpha"] * given["l1_ratio"] * x * y, given["alpha"] * (1 - given["l1_ratio"]) * x**2
        changed = {"alpha": l1 + l2, "l1_ratio": l1 / (l1 + l2)}
    return clone(model).set_params(**changed)


@every_model
@few
@given(seeds, st.integers(-20, 20), st.integers(-9, 9))
def test_rescaling(model, name, seed, power, ratio):
    _, X, y = data(seed)
    x_unit, y_unit = 10.0**power, 10.0 ** (power + ratio)
    scaled = in_units(model, x_unit, y_unit)
    assert_right_or_uncertified(
        scaled, name, best(model, X, y), X * x_unit, y * y_unit, undo=lambda f: f / y_unit
    )


@every_model
@few
@given(seeds)
def test_permuting_rows_splitting_weights_and_adding_weightless_rows(model, name, seed):
    rng, X, y = data(seed)
    weights, share = rng.uniform(0.3, 3, len(y)), rng.choice([0, 1e-3, 0.3, 0.5], len(y))
    order = rng.permutation(2 * len(y))
    expected = np.tile(best(model, X, y, weights), 2)[order]
    parts, targets = np.append(weights * share, weights * (1 - share)), np.append(np.where(share, y, 1e9), y)
    assert_right_or_uncertified(model, name, expected, np.vstack([X, X])[order], targets[order], parts[order])


@every_model
@pytest.mark.parametrize("solver", ["auto", "CLARABEL"])
def test_dense_against_sparse(model, solver, monkeypatch):
    monkeypatch.setattr(datasets, "SMALL", 0)
    rng, X, y = data(0, 80)
    X = X * (rng.random(X.shape) < 0.6) + [0, 0, 1e3 * (getattr(model, "kernel", "") != "poly")]
    assert datasets.dataset(sparse.csc_array(X), y).is_sparse
    assert_right_or_uncertified(model, solver, best(model, X, y), sparse.csc_array(X), y)


@every_model
@pytest.mark.parametrize("trained", [np.asarray, sparse.csr_array])
def test_the_batch_given_to_predict(model, trained, monkeypatch):
    monkeypatch.setattr(datasets, "SMALL", 0)
    _, X, y = data(0, 60)
    X[:, 0] += 1.7e9 * (getattr(model, "kernel", "") != "poly")
    fitted = clone(model).fit(trained(X), y)
    expected, others = fitted.predict(X), np.zeros((3000, 3))
    for form in (np.asarray, np.asfortranarray, sparse.csr_array):
        assert fitted.predict(form(np.vstack([others, X])))[3000:] == pytest.approx(
            expected, rel=0, abs=1e-11
        )
        assert fitted.predict(form(X[7:8])) == pytest.approx(expected[7:8], rel=0, abs=1e-11)
