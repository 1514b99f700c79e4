"""`certify` on scikit-learn's estimators, right and wrong."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn import linear_model as lm
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestRegressor
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR, LinearSVR, NuSVR

import cvxreg
from cvxreg.data import dataset as datasets
from cvxreg.estimators.certifying import certify

TIGHT = {"tol": 1e-10, "max_iter": 10**6}
PAIRS = [
    (lm.LinearRegression(tol=1e-12), cvxreg.LeastSquares()),
    (lm.LinearRegression(positive=True), cvxreg.LeastSquares(positive=True)),
    (lm.Ridge(3.0, tol=1e-12), cvxreg.Ridge(3.0)),
    (lm.Ridge(3.0, fit_intercept=False, tol=1e-12), cvxreg.Ridge(3.0, False)),
    (lm.Lasso(0.5, **TIGHT), cvxreg.Lasso(0.5)),
    (lm.Lasso(0.1, positive=True, **TIGHT), cvxreg.Lasso(0.1, positive=True)),
    (lm.ElasticNet(0.2, l1_ratio=0.3, **TIGHT), cvxreg.ElasticNet(0.2, l1_ratio=0.3)),
    (lm.QuantileRegressor(quantile=0.3, alpha=0.05), cvxreg.QuantileRegressor(0.3, 0.05)),
    (lm.QuantileRegressor(alpha=0), cvxreg.QuantileRegressor(alpha=0)),
    (KernelRidge(0.5), cvxreg.KernelRidge(0.5)),
    (KernelRidge(0.5, kernel="rbf"), cvxreg.KernelRidge(0.5, "rbf")),
    (KernelRidge(kernel="polynomial", degree=2), cvxreg.KernelRidge(kernel="poly", degree=2)),
    (KernelRidge(kernel="laplacian", gamma=0.2), cvxreg.KernelRidge(kernel="laplacian", gamma=0.2)),
    (SVR(kernel="linear", tol=1e-9), cvxreg.SVR("linear")),
    (SVR(C=3, gamma=0.2, tol=1e-9), cvxreg.SVR(C=3, gamma=0.2)),
    (SVR(kernel="poly", gamma=0.05, coef0=1, tol=1e-9), cvxreg.SVR("poly", gamma=0.05, coef0=1)),
    (NuSVR(nu=0.3, gamma="auto", tol=1e-9), cvxreg.NuSVR(nu=0.3, gamma="auto")),
    (NuSVR(kernel="linear", tol=1e-9), cvxreg.NuSVR("linear")),
]
each_pair = pytest.mark.parametrize(("theirs", "ours"), PAIRS, ids=[repr(theirs) for theirs, _ in PAIRS])
TOL = 1e-5  # LIBSVM keeps its kernel in float32


@each_pair
@pytest.mark.parametrize("weights", [None, np.arange(40) % 3], ids=["plain", "weighted"])
def test_a_right_model_has_our_optimum(sample, theirs, ours, weights):
    fitted, ours = clone(theirs).fit(*sample, weights), clone(ours).fit(*sample, weights)
    before = pickle.dumps(fitted)
    for proof in (certify(fitted, *sample, weights, TOL), certify(ours, *sample, weights)):
        assert proof.ok
        assert proof.dual <= ours.certificate_.primal
        assert proof.primal == pytest.approx(ours.certificate_.primal, rel=TOL)
    assert pickle.dumps(fitted) == before


@each_pair
def test_a_wrong_model_is_rejected(sample, theirs, ours):
    X, y = sample
    optimum = clone(ours).fit(X, y).certificate_.primal
    wrong = [clone(theirs).fit(X, 1.2 * y), clone(theirs).fit(X, y, 1 + 9 * (y > y.mean()))]
    if hasattr(shifted := clone(theirs).fit(X, y), "intercept_"):
        shifted.intercept_ = shifted.intercept_ + 0.3
        wrong.append(shifted)
    for fitted in wrong:
        proof = certify(fitted, X, y, tol=TOL)
        assert proof.gap > TOL
        assert proof.dual <= optimum < proof.primal


@settings(max_examples=20)
@given(st.floats(-1e6, 1e6), st.integers(0, 100))
def test_the_upper_bound_is_the_objective_of_their_predictions(shift, seed):
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(15, 2)), rng.normal(size=15)
    fitted = lm.Lasso(0.05).fit(X, y)
    fitted.intercept_ += shift
    objective = np.mean((y - fitted.predict(X)) ** 2) / 2 + 0.05 * np.abs(fitted.coef_).sum()
    assert certify(fitted, X, y).primal == pytest.approx(objective, rel=1e-9)


def test_a_negative_coefficient_breaks_positive(sample):
    fitted = lm.Ridge(positive=True, tol=1e-12).fit(*sample)
    assert certify(fitted, *sample).ok
    fitted.coef_[1] = -1e-12
    proof = certify(fitted, *sample)
    assert (proof.ok, proof.primal, proof.failed) == (False, np.inf, ["primal feasibility: w"])


@pytest.mark.parametrize(
    "theirs", [theirs for theirs, _ in PAIRS if "positive" not in repr(theirs)], ids=repr
)
def test_sparse_data(sample, theirs, monkeypatch):
    monkeypatch.setattr(datasets, "SMALL", 0)
    X, y = sparse.csr_matrix(sample[0] * (np.abs(sample[0]) > 0.5)), sample[1]
    assert certify(clone(theirs).fit(X, y), X, y, tol=TOL).ok


@pytest.mark.parametrize(
    "theirs",
    [
        lm.LinearRegression(),
        lm.Ridge(np.array([1.0, 9.0])),
        lm.Lasso(0.1, **TIGHT),
        KernelRidge(kernel="rbf"),
    ],
    ids=repr,
)
def test_every_target_must_be_right(sample, theirs):
    X, y = sample
    Y = np.column_stack([y, 1e-4 * X[:, 0] ** 2])
    fitted = clone(theirs).fit(X, Y)
    assert certify(fitted, X, Y).ok
    assert not certify(fitted, X, Y + np.array([0, 1e-4])).ok
    with pytest.raises(cvxreg.InputError, match=r"target|alpha"):
        certify(fitted, X, y)


def test_gamma_is_the_one_that_they_computed(sample):
    X, y = sample
    weights = 1 + 9.0 * (X[:, 1] > 4)
    proof = certify(SVR(tol=1e-9).fit(X, y, weights), X, y, weights, TOL)
    same, other = (cvxreg.SVR(gamma=gamma).fit(X, y, weights) for gamma in (1 / (3 * X.var()), "scale"))
    assert proof.ok
    assert proof.primal == pytest.approx(same.certificate_.primal, rel=TOL)
    assert proof.primal != pytest.approx(other.certificate_.primal, rel=1e-3)
    # Ours keeps its own too, whatever "scale" would come to on the data given.
    unweighted = cvxreg.SVR(gamma=other.gamma_).fit(X, y).certificate_
    assert certify(other, X, y).dual <= unweighted.primal
    assert certify(other, X, y).primal == certify(other.set_params(gamma=other.gamma_), X, y).primal


def test_precomputed_and_callable_kernels(sample):
    X, y = sample
    K = rbf_kernel(X)
    for fitted, given_X in [
        (SVR(kernel="precomputed", tol=1e-9), K),
        (NuSVR(kernel=rbf_kernel, tol=1e-9), X),
        (KernelRidge(kernel="precomputed"), K),
        (KernelRidge(kernel=lambda a, b, shift: a @ b + shift, kernel_params={"shift": 2}), X),
    ]:
        assert certify(fitted.fit(given_X, y), given_X, y, tol=TOL).ok
        assert not certify(fitted, given_X, y[::-1]).ok


def test_a_tube_that_covers_everything(sample):
    X, y = sample
    for kernel in ("linear", "rbf"):
        assert certify(SVR(kernel=kernel).fit(X, y / 1000), X, y / 1000).ok


@pytest.mark.parametrize(
    "estimator",
    [
        lm.RidgeCV([0.3, 30.0]),
        lm.LassoCV(cv=2, **TIGHT),
        lm.ElasticNetCV(l1_ratio=[0.2, 0.7], cv=2, **TIGHT),
        lm.LassoLars(0.2),
        lm.LassoLarsCV(cv=2),
        lm.LassoLarsIC(),
        cvxreg.Huber(0.5),
        make_pipeline(lm.Ridge()),
        make_pipeline(StandardScaler(), PCA(2, svd_solver="full"), SVR(tol=1e-9)),
        GridSearchCV(make_pipeline(StandardScaler(), lm.Ridge()), {"ridge__alpha": [2.0, 50.0]}, cv=2),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_variants_pipelines_and_searches(sample, estimator):
    X, y = sample
    assert certify(estimator.fit(X, y), X, y, tol=TOL).ok
    assert not certify(estimator, X, y + 0.5, tol=TOL).ok


def test_a_subclass_must_predict_by_its_attributes(sample):
    class Renamed(lm.Ridge):
        pass

    class Clipped(lm.Ridge):
        def predict(self, X):
            return np.maximum(super().predict(X), 0)

    proof = certify(Renamed().fit(*sample), *sample)
    assert proof.ok
    assert "objective of Ridge" in proof.notes[0]
    with pytest.raises(cvxreg.InputError, match="predictions are not those"):
        certify(Clipped().fit(*sample), *sample)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    ("estimator", "reason"),
    [
        (LinearSVR(), "penalises the intercept"),
        (lm.HuberRegressor(), "also fits a scale"),
        (lm.SGDRegressor(), "scalings of its own"),
        (lm.MultiTaskLasso(), "all the targets together"),
        (lm.Lars(), "does not state its objective"),
        (RandomForestRegressor(2), "does not state its objective"),
        (SVR(kernel="sigmoid"), "indefinite"),
    ],
    ids=lambda value: value if isinstance(value, str) else type(value).__name__,
)
def test_another_objective_is_refused_with_the_reason(sample, estimator, reason):
    X, y = sample
    y = y[:, None] if isinstance(estimator, lm.MultiTaskLasso) else y
    with pytest.raises(cvxreg.InputError, match=reason):
        certify(estimator.fit(X, y), X, y)


def test_other_data_is_refused(sample):
    X, y = sample
    frame, broken = pd.DataFrame(X, columns=list("abc")), lm.Ridge().fit(X, y)
    broken.coef_[0] = np.nan
    for arguments, message in [
        ((lm.Ridge(), X, y), "not fitted"),
        ((lm.Ridge, X, y), "not the class"),
        ((broken, X, y), "NaN"),
        ((lm.Ridge().fit(X, y), X[:, :2], y), "features"),
        ((lm.Ridge().fit(frame, y), frame[list("cab")], y), "same order"),
        ((SVR().fit(X, y), X[::-1], y[::-1]), "support vectors"),
        ((SVR().fit(X, y), X[:9], y[:9]), "support vectors"),
        ((SVR(kernel=rbf_kernel).fit(X, y), X + 1, y), "predictions are not those"),
        ((KernelRidge().fit(X, y), X + 1e-6, y), "support vectors"),
        ((KernelRidge().fit(X, y), X, y, np.arange(40) % 2), "support vectors"),
    ]:
        with pytest.raises(cvxreg.InputError, match=message):
            certify(*arguments)
