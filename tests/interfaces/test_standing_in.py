"""Changing the import from scikit-learn is enough."""

import inspect

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import kernel_ridge, linear_model, svm
from sklearn.base import clone

import cvxreg
from cvxreg.proof.moments import Moments

PAIRS = [
    (cvxreg.LeastSquares, linear_model.LinearRegression),
    (cvxreg.Ridge, linear_model.Ridge),
    (cvxreg.Lasso, linear_model.Lasso),
    (cvxreg.ElasticNet, linear_model.ElasticNet),
    (cvxreg.KernelRidge, kernel_ridge.KernelRidge),
    (cvxreg.QuantileRegressor, linear_model.QuantileRegressor),
    (cvxreg.SVR, svm.SVR),
    (cvxreg.NuSVR, svm.NuSVR),
]
TIGHT = {"tol": 1e-13, "max_iter": 10**6}


@pytest.mark.parametrize(("ours", "theirs"), PAIRS)
def test_every_keyword_is_taken_and_the_models_own_keep_their_defaults(sample, ours, theirs):
    given, own = theirs().get_params(), ours().get_params()
    assert ours(**given).fit(*sample).certificate_.ok
    assert {name for name in given if own[name] != given[name]} <= {"tol", "max_iter", "solver"}
    assert set(own) == set(inspect.signature(ours).parameters)
    with pytest.raises(TypeError, match="colour"):
        ours(colour=1)


def test_scikit_learns_solvers_stand_for_ours(sample):
    model = clone(cvxreg.Ridge(solver="cholesky", random_state=3)).fit(*sample)
    assert (model.solver, model.random_state, model.solver_) == ("cholesky", 3, "native")
    assert cvxreg.QuantileRegressor(solver="highs-ipm").fit(*sample).solver_ == "native"


@pytest.mark.parametrize(
    ("pair", "parameters", "exact"),
    [
        (0, {"positive": True}, {}),
        (1, {"alpha": 9.0, "positive": True}, TIGHT),
        (2, {"alpha": 0.6}, TIGHT),
        (2, {"alpha": 0.1, "positive": True, "fit_intercept": False}, TIGHT),
        (3, {"alpha": 0.9, "l1_ratio": 0.7}, TIGHT),
        (4, {"alpha": 0.3}, {}),
        (4, {"kernel": "rbf"}, {}),
        (4, {"kernel": "polynomial", "degree": 2.0, "gamma": 0.1}, {}),
        (4, {"kernel": "laplacian", "gamma": 0.2}, {}),
        (4, {"kernel": lambda x, z, shift: x @ z + shift, "kernel_params": {"shift": 2}}, {}),
        (5, {"quantile": 0.3, "alpha": 0.08}, {}),
        (5, {"quantile": 0.97, "alpha": 0, "fit_intercept": False}, {}),
    ],
)
@pytest.mark.parametrize("weights", [None, np.arange(40) % 4 * 0.7])
def test_the_same_minimiser(sample, pair, parameters, exact, weights):
    ours, theirs = PAIRS[pair][0](**parameters).fit(*sample, weights), PAIRS[pair][1](**parameters, **exact)
    if pair == 4 and weights is not None:  # theirs divides by the weights
        weights = weights + 1e-300
    assert ours.predict(sample[0]) == pytest.approx(theirs.fit(*sample, weights).predict(sample[0]), abs=1e-5)
    if hasattr(theirs, "coef_"):
        assert (ours.coef_ == 0).tolist() == (theirs.coef_ == 0).tolist()
    else:
        assert ours.dual_coef_ == pytest.approx(theirs.dual_coef_, abs=1e-6)


def test_huber_is_scikit_learns_at_the_scale_that_it_found(sample):
    theirs = linear_model.HuberRegressor(alpha=0, tol=1e-12).fit(*sample)
    assert cvxreg.Huber(theirs.epsilon * theirs.scale_).fit(*sample).coef_ == pytest.approx(
        theirs.coef_, abs=1e-4
    )


@pytest.mark.filterwarnings("ignore:A column-vector")
@pytest.mark.parametrize(("ours", "theirs"), PAIRS)
@pytest.mark.parametrize("shape", [(), (1,), (3,)])
def test_the_same_shapes(sample, ours, theirs, shape):
    X, y = sample[0], np.random.default_rng(0).normal(size=(40, *shape))
    if shape == (3,) and not theirs().__sklearn_tags__().target_tags.multi_output:
        with pytest.raises(cvxreg.InputError, match="one number for each row"):
            ours().fit(X, y)
        return
    first, second = ours().fit(X, y), theirs().fit(X, y)
    assert first.predict(X).shape == second.predict(X).shape
    names = {"coef_", "intercept_", "dual_gap_", "X_fit_"} | (
        {"dual_coef_"} if hasattr(second, "X_fit_") else set()
    )
    for name in names & vars(second).keys():
        assert np.shape(getattr(first, name)) == np.shape(getattr(second, name)), name


@pytest.mark.parametrize(
    "model",
    [
        cvxreg.LeastSquares(),
        cvxreg.Ridge(),
        cvxreg.Lasso(0.1),
        cvxreg.KernelRidge(kernel="rbf", fit_intercept=True),
    ],
    ids=repr,
)
@pytest.mark.parametrize("shape", [(60, 4), (20, 50)])
def test_each_target_is_fitted_and_certified_as_if_alone(model, shape):
    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=shape) + 5, np.arange(shape[0]) % 5
    Y = pd.DataFrame(rng.normal(size=(shape[0], 3)) * [1, 1e6, 1e-6] + [0, 0, 3])
    together = clone(model).fit(X, Y, weights)
    for k, proof in enumerate(together.certificates_):
        alone = clone(model).fit(X, Y[k], weights)
        assert together.predict(X)[:, k] == pytest.approx(alone.predict(X), abs=1e-4 * Y[k].std())
        assert proof.ok
        assert proof.dual <= alone.certificate_.primal
    assert together.certificate_.gap == pytest.approx(max(proof.gap for proof in together.certificates_))


def test_targets_share_one_gram_matrix(sample, monkeypatch):
    blocks, block = [], Moments.block
    monkeypatch.setattr(Moments, "block", lambda *arguments: blocks.append(1) or block(*arguments))
    X, y = sample
    model = cvxreg.Ridge([1, 2, 3]).fit(X, np.column_stack([y, y, -y]))
    assert len(blocks) == 1
    assert model.coef_[2] == pytest.approx(-cvxreg.Ridge(3).fit(X, y).coef_)


def test_one_unproven_target_is_not_hidden_by_a_large_one(sample):
    X, y = sample
    with pytest.warns(UserWarning, match="Target 1"):
        model = cvxreg.Lasso(1e-3, max_iter=1).fit(
            np.column_stack([X, X + 0.1 * X**2]), np.column_stack([0 * y + 1e9, y])
        )
    assert [proof.ok for proof in (*model.certificates_, model.certificate_)] == [True, False, False]


def test_what_was_found_is_shown(sample):
    X, y = sample
    model = cvxreg.NuSVR().fit(X, y)
    assert model.gamma_ == pytest.approx(1 / (3 * X.var()))
    assert cvxreg.SVR(epsilon=model.epsilon_).fit(X, y).predict(X) == pytest.approx(
        model.predict(X), abs=1e-4
    )


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_bad_value_is_refused_even_where_its_coefficient_is_zero(sample, form, value):
    model, X = cvxreg.Lasso(1e9).fit(*sample), np.ones((400_000, 3))
    X[7, 1] = value
    with pytest.raises(cvxreg.InputError, match="row 7, column 1"):
        model.predict(form(X))
