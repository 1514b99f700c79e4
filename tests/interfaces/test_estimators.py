import pickle
from functools import partial

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import cvxreg
from cvxreg.numerics import limits


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize(
    "model",
    [
        *(cvxreg.LeastSquares(), cvxreg.Ridge(), cvxreg.SVR(), cvxreg.SVR("linear"), cvxreg.NuSVR()),
        *(
            cvxreg.Lasso(),
            cvxreg.ElasticNet(),
            cvxreg.QuantileRegressor(),
            cvxreg.Huber(),
            cvxreg.KernelRidge(),
        ),
        *(cvxreg.KernelRidge(kernel="rbf", fit_intercept=True), cvxreg.QuantileRegressor(alpha=0.01)),
    ],
    ids=repr,
)
def test_scikit_learns_contract(model):
    assert {result["status"] for result in check_estimator(model)} <= {"passed", "skipped"}


def test_pipeline_search_pickle_and_names(sample):
    X, y = pd.DataFrame(sample[0], columns=list("abc")), sample[1]
    search = GridSearchCV(
        make_pipeline(StandardScaler().set_output(transform="pandas"), cvxreg.SVR()),
        {"svr__C": [0.01, 10]},
        cv=3,
    ).fit(X, y)
    restored = pickle.loads(pickle.dumps(search.best_estimator_))
    assert search.best_params_ == {"svr__C": 10}
    assert np.array_equal(restored.predict(X), search.predict(X))
    assert restored[-1].certificate_.ok
    with pytest.raises(ValueError, match="feature names"):
        restored[-1].predict(X[list("cba")])


def test_precomputed_and_callable_kernels_match_the_formula(sample):
    X, y = sample
    K, weights = rbf_kernel(X, gamma=0.3), np.arange(40) % 3
    expected = cvxreg.SVR(gamma=0.3).fit(X, y, weights).predict(X)
    assert cvxreg.SVR("precomputed").fit(K, y, weights).predict(K) == pytest.approx(expected)
    assert cvxreg.SVR(lambda A, B: rbf_kernel(A, B, 0.3)).fit(X, y, weights).predict(X) == pytest.approx(
        expected
    )
    assert cross_val_score(cvxreg.SVR("precomputed"), K, y) == pytest.approx(
        cross_val_score(cvxreg.SVR(gamma=0.3), X, y)
    )


def test_a_kernel_that_is_definite_only_once_centred(sample, solver):
    X, y = sample
    K = -np.abs(X[:, None] - X).sum(axis=2)
    model = cvxreg.SVR("precomputed", solver=solver).fit(K, y)
    assert model.dual(K, y).solve("CLARABEL") == pytest.approx(model.certificate_.primal, rel=1e-6)


@pytest.mark.parametrize("form", ["primal", "dual"])
def test_a_subclass_with_its_own_problem_is_refused(sample, form):
    def constrained(self, X, y, sample_weight=None):
        problem = getattr(cvxreg.Ridge, form)(self, X, y, sample_weight)
        return cp.Problem(problem.objective, [*problem.constraints, problem.variables()[0] >= 0])

    model = type("Constrained", (cvxreg.Ridge,), {form: constrained})()
    for use in (model.fit, partial(cvxreg.compare, model)):
        with pytest.raises(cvxreg.InputError, match=f"has its own {form}"):
            use(*sample)
    assert type("Renamed", (cvxreg.Ridge,), {})(2.0).fit(*sample).certificate_.ok


def spoilt(array, index, value):
    array = array.copy()
    array[index] = value
    return array


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda X, y: (spoilt(X, (4, 1), np.nan), y), "X contains NaN in row 4, column 1"),
        (
            lambda X, y: (pd.DataFrame(spoilt(X, (4, 1), np.inf), columns=list("abc")), y),
            "infinity in row 4, column 'b'",
        ),
        (lambda X, y: (spoilt(X, (4, 1), 1e200), y), "too large"),
        (lambda X, y: (X * [1, 1e-170, 1], y), "Column 1 of X is of size"),
        (lambda X, y: (X, y * 1e-170), "y is of size"),
        (lambda X, y: (np.ma.masked_greater(X, 5), y), "masked"),
        (lambda X, y: (X, spoilt(y, 2, np.nan)), "y contains NaN in row 2"),
        (lambda X, y: (X, y[1:]), "40 rows but y has 39"),
        (lambda X, y: (X, X[:, :, None]), "one number for each row"),
        (lambda X, y: (X[:0], y[:0]), "no rows"),
        (lambda X, y: (X, y, spoilt(np.ones(40), 3, -1)), "sample_weight is negative in row 3"),
        (lambda X, y: (X, y, np.zeros(40)), "Every sample_weight is zero"),
    ],
)
def test_bad_data_is_named(sample, change, message):
    with pytest.raises(cvxreg.InputError, match=message):
        cvxreg.Ridge().fit(*change(*sample))


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (cvxreg.SVR(C=0), "C must be"),
        (cvxreg.SVR(C=np.inf), "C must be"),
        (cvxreg.SVR(epsilon=-1), "epsilon must be"),
        (cvxreg.SVR(gamma="big"), "gamma must be"),
        (cvxreg.SVR("rbff"), "Did you mean 'rbf'"),
        (cvxreg.SVR("sigmoid"), "indefinite"),
        (cvxreg.SVR("poly", coef0=-5, degree=2), "indefinite"),
        (cvxreg.SVR(lambda A, B: np.exp(-((A @ B.T) ** 2))), "indefinite"),
        (cvxreg.SVR(lambda A, B: A @ B.T + A[:, :1]), "not symmetric"),
        (cvxreg.SVR("precomputed"), "square"),
        (cvxreg.NuSVR(nu=1.5), "nu must be"),
        (cvxreg.Ridge(-1), "alpha must be"),
        (cvxreg.Ridge([1, 2]), "alpha has 2 values"),
        (cvxreg.Lasso(np.nan), "alpha must be"),
        (cvxreg.Lasso(positive="yes"), "positive must be True or False"),
        (cvxreg.ElasticNet(l1_ratio=1.1), "l1_ratio must be"),
        (cvxreg.QuantileRegressor(0), "quantile must be"),
        (cvxreg.QuantileRegressor(1), "quantile must be"),
        (cvxreg.Huber(0), "delta must be"),
        (cvxreg.KernelRidge(0, "rbf"), "alpha must be above 0"),
        (cvxreg.KernelRidge(kernel="sigmoid"), "indefinite"),
        (cvxreg.KernelRidge(kernel="gaussian"), "Unknown kernel"),
        (cvxreg.Ridge(solver="OSPQ"), "Unknown solver 'OSPQ'. Did you mean 'OSQP'"),
        (cvxreg.Ridge(form="both"), "Unknown form"),
        (cvxreg.Ridge(tol=0), "tol must be"),
    ],
)
def test_bad_parameters_are_named(sample, model, message):
    with pytest.raises(cvxreg.InputError, match=message):
        model.fit(*sample)


def test_a_dense_kernel_too_large_for_memory_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "available_memory", lambda: 2e9)
    X = np.random.default_rng(0).normal(size=(30000, 2))
    with pytest.raises(cvxreg.TooLargeError, match=r"needs about .* GB.*native"):
        cvxreg.SVR(solver="OSQP").fit(X, X[:, 0])
    with pytest.raises(cvxreg.TooLargeError, match="20,000 rows"):
        cvxreg.SVR(lambda A, B: A @ B.T).fit(X, X[:, 0])
