import signal
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.linalg import lapack
from sklearn import linear_model, svm
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_limits

import cvxreg
from cvxreg.numerics import threads
from cvxreg.progress import listening
from cvxreg.solvers import methods

seeds = st.integers(0, 2**32 - 1)
pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")


def problem(n, p, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, p))
    return X, np.sin(X[:, 0]) + X[:, -1] + 0.3 * rng.normal(size=n)


@given(
    seeds,
    st.integers(1, 40),
    st.integers(1, 8),
    st.sampled_from(["linear", "rbf", "poly"]),
    st.integers(-3, 3),
    st.sampled_from([0, 0.1, 1]),
)
def test_svr_on_random_problems_with_ties(seed, n, p, kernel, power, epsilon):
    X, y = (np.round(part, seed % 3) for part in problem(n, p, seed))
    assert cvxreg.SVR(kernel, 10.0**power, epsilon, coef0=1, solver="native").fit(X, y).certificate_.ok


@given(seeds, st.integers(1, 30), st.integers(1, 40), st.sampled_from([0, 1e-3, 5]), st.booleans())
def test_ridge_is_the_minimum_norm_solution(seed, n, p, alpha, intercept):
    X, y = problem(n, p, seed)
    X = np.column_stack([X, 2 * X[:, 0]])
    A, b = (X - X.mean(axis=0), y - y.mean()) if intercept else (X, y)
    expected = np.linalg.lstsq(
        np.vstack([A, np.sqrt(alpha) * np.eye(p + 1)]), np.append(b, np.zeros(p + 1)), 1e-12
    )[0]
    assert cvxreg.Ridge(alpha, intercept, solver="native").fit(X, y).coef_ == pytest.approx(
        expected, rel=1e-7, abs=1e-7
    )


@pytest.mark.parametrize(
    "model",
    [cvxreg.LeastSquares(), cvxreg.Ridge(), cvxreg.SVR("linear"), cvxreg.SVR(), cvxreg.NuSVR()],
    ids=repr,
)
def test_an_integer_weight_is_a_repeated_row(sample, model):
    X, y = sample
    counts = np.arange(len(y)) % 4
    repeated = model.fit(X.repeat(counts, axis=0), y.repeat(counts)).predict(X)
    assert model.fit(X, y, counts).predict(X) == pytest.approx(repeated, abs=1e-5)


@pytest.mark.parametrize(
    ("n", "p", "parameters"),
    [
        (3000, 5, {"C": 0.1}),
        (3000, 5, {"C": 100}),
        (2000, 2, {"C": 10, "epsilon": 0}),
        (1200, 120, {}),
        (1500, 4, {"gamma": 1e-5, "C": 1e3}),
        (1500, 4, {"gamma": 1e3}),
        (1500, 4, {"kernel": "poly", "coef0": 1, "C": 10}),
        (30000, 6, {"kernel": "linear", "C": 100}),
        (30000, 6, {"kernel": "linear", "C": 1e-4}),
        (30000, 6, {"kernel": "linear", "epsilon": 2.5}),
        (100, 3000, {"kernel": "linear"}),
    ],
)
def test_larger_svr(n, p, parameters):
    X, y = problem(n, p)
    model = cvxreg.SVR(solver="native", **parameters).fit(
        X + 50 * (parameters.get("kernel") != "poly"), y + 1e4
    )
    assert model.certificate_.ok


def test_linear_svr_with_many_rows_on_the_edge():
    rng = np.random.default_rng(0)
    X = rng.integers(0, 3, (20000, 4)).astype(float)
    assert cvxreg.SVR("linear", solver="native").fit(X, X[:, 0] + rng.integers(-1, 2, 20000)).certificate_.ok


@pytest.mark.parametrize("kernel", ["linear", "rbf", "poly"])
@pytest.mark.parametrize("name", ["SVR", "NuSVR"])
def test_agrees_with_scikit_learn(name, kernel):
    X, y = problem(120, 3)
    ours, theirs = (
        getattr(cvxreg, name)(kernel=kernel, C=3).fit(X, y),
        getattr(svm, name)(kernel=kernel, C=3, tol=1e-9).fit(X, y),
    )
    assert ours.predict(X) == pytest.approx(theirs.predict(X), abs=2e-4)
    assert ours.support_.tolist() == theirs.support_.tolist()
    for attribute in ("dual_coef_", "intercept_", "support_vectors_", "n_support_"):
        assert getattr(ours, attribute).shape == getattr(theirs, attribute).shape
    assert hasattr(ours, "coef_") == (kernel == "linear")


def test_least_squares_has_scikit_learns_attributes(sample):
    ours, theirs = cvxreg.LeastSquares().fit(*sample), linear_model.LinearRegression().fit(*sample)
    for attribute in ("coef_", "intercept_", "rank_", "singular_"):
        assert getattr(ours, attribute) == pytest.approx(getattr(theirs, attribute))


@pytest.mark.parametrize("shape", [(20000, 300), (300, 20000), (4100, 4200)])
@pytest.mark.parametrize(
    "model", [cvxreg.LeastSquares(), cvxreg.Ridge(), cvxreg.SVR("linear", C=0.1)], ids=repr
)
def test_large_sparse_input_stays_sparse(model, shape, monkeypatch):
    rng = np.random.default_rng(0)
    X = sparse.random_array(shape, density=0.01 if min(shape) < 1000 else 0.003, rng=rng, format="csr")
    X = X if min(shape) < 1000 else sparse.hstack([X, sparse.eye_array(shape[0])], format="csr")
    y, toarray = X @ rng.normal(size=X.shape[1]) + rng.normal(size=shape[0]), sparse.csr_array.toarray

    def guarded(self, *arguments, **options):
        assert self.shape != X.shape
        return toarray(self, *arguments, **options)

    monkeypatch.setattr(sparse.csr_array, "toarray", guarded)
    assert model.set_params(solver="native").fit(X, y).certificate_.ok


def test_sparse_and_dense_kernels_agree():
    X = sparse.random_array((600, 2000), density=0.01, rng=np.random.default_rng(0), format="csr")
    y = X @ np.arange(2000.0) / 1000
    assert cvxreg.SVR().fit(X, y).predict(X) == pytest.approx(
        cvxreg.SVR().fit(X.toarray(), y).predict(X), abs=1e-2
    )


@pytest.mark.parametrize("model", [cvxreg.Ridge(), cvxreg.SVR("linear"), cvxreg.SVR(C=10)], ids=repr)
def test_the_answer_does_not_depend_on_threads_or_layout(model):
    X, y = problem(3000 if "C" in repr(model) else 60000, 12)
    X = X.astype(np.float32)
    first = model.fit(X, y).predict(X[:50])
    with threadpool_limits(1):
        assert threads.allowed() == 1
        assert np.array_equal(model.fit(np.asfortranarray(X, float), y).predict(X[:50]), first)


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_a_warm_start_saves_steps(kernel):
    X, y = problem(4000, 5)
    cold = cvxreg.SVR(kernel, C=1.05).fit(X, y)
    warm = cvxreg.SVR(kernel, warm_start=True).fit(X, y).set_params(C=1.05).fit(X, y)
    assert warm.n_iter_ < cold.n_iter_
    assert warm.certificate_.primal == pytest.approx(cold.certificate_.primal, rel=1e-6)
    assert warm.fit(X[:900, :3], y[:900]).certificate_.ok


@pytest.mark.parametrize("limit", [{"max_iter": 2}, {"time_limit": 1e-9}])
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_a_limit_gives_a_warning_with_the_gap(kernel, limit):
    with pytest.warns(ConvergenceWarning, match="proven gap is"):
        model = cvxreg.SVR(kernel, **limit).fit(*problem(3000, 5))
    assert not model.certificate_.ok


def test_ctrl_c_stops_a_native_fit():
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits it ignored
    with listening(lambda message: signal.raise_signal(signal.SIGINT)), pytest.raises(KeyboardInterrupt):
        cvxreg.SVR(C=100).fit(*problem(5000, 5))
    assert cvxreg.SVR().fit(*problem(3000, 5)).certificate_.ok


def test_verbose_reports_progress_on_standard_error(capfd):
    cvxreg.SVR(verbose=True).fit(*problem(2000, 5))
    out, err = capfd.readouterr()
    assert (out, "gap" in err) == ("", True)


@pytest.mark.parametrize("shape", [(200, 6), (20, 60)])
def test_the_ridge_path_matches_single_fits(shape):
    X, y = problem(*shape)
    X, alphas, weights = X * np.geomspace(1e-3, 1e3, shape[1]) + 7, [0, 1e-6, 1, 1e4], np.arange(len(y)) % 3
    for alpha, fitted in zip(alphas, cvxreg.ridge_path(X, y, alphas, weights), strict=True):
        assert fitted.certificate_.ok
        assert fitted.predict(X) == pytest.approx(cvxreg.Ridge(alpha).fit(X, y, weights).predict(X), abs=1e-5)


@given(
    seeds,
    st.integers(1, 40),
    st.sampled_from(["linear", "rbf"]),
    st.integers(-3, 3),
    st.sampled_from([0.01, 0.3, 0.5, 1]),
)
def test_nu_svr_on_random_problems_with_ties(seed, n, kernel, power, nu):
    X, y = (np.round(part, seed % 3) for part in problem(n, 3, seed))
    assert cvxreg.NuSVR(kernel, 10.0**power, nu, solver="native").fit(X, y).certificate_.ok


@pytest.mark.parametrize(("kernel", "shape"), [("rbf", (1500, 4)), ("rbf", (80, 600)), ("linear", (200, 30))])
def test_nu_svr_needs_no_search_for_its_width(monkeypatch, kernel, shape):
    X, y = problem(*shape)
    monkeypatch.delattr(methods, "search_width")
    model = cvxreg.NuSVR(kernel, nu=0.4).fit(X, y)
    same = cvxreg.SVR(kernel, epsilon=model.epsilon_, tol=1e-9).fit(X, y)
    assert model.certificate_.ok
    assert model.predict(X) == pytest.approx(same.predict(X), abs=5e-3)


@pytest.mark.parametrize("spread", [1, 1e4], ids=["iterating converges", "it does not"])
@pytest.mark.parametrize("model", [cvxreg.SVR("linear"), cvxreg.Huber(alpha=1), cvxreg.Ridge()], ids=repr)
def test_very_sparse_data_gives_the_model_of_its_dense_copy(model, spread):
    rng = np.random.default_rng(0)
    X = sparse.random_array((500, 1200), density=0.01, rng=rng) * np.geomspace(1, spread, 1200) / 2
    y = X @ rng.normal(size=1200) / spread + rng.normal(size=500)
    expected = model.fit(X.toarray(), y).predict(X)
    assert model.fit(X, y).certificate_.ok
    assert model.predict(X) == pytest.approx(expected, abs=5e-3)


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_nu_bounds_the_share_of_support_vectors(kernel):
    model = cvxreg.NuSVR(kernel, nu=0.3, solver="native").fit(*problem(3000, 4))
    assert (np.abs(model.dual_coef_) > 1 - 1e-9).sum() <= 900 <= len(model.support_) < 1100


@pytest.mark.parametrize(("n", "levels"), [(30, 3), (3000, 4), (100_000, 5), (20_000, 80)])
def test_a_full_set_of_indicators_is_found_dependent(n, levels):
    rng = np.random.default_rng(0)
    group = np.sort(np.append(np.arange(levels), rng.zipf(1.5, n) % levels))
    y = group + rng.normal(size=len(group))
    model = cvxreg.LeastSquares(solver="native").fit(
        np.column_stack([np.eye(levels)[group], rng.normal(size=len(y))]), y
    )
    assert (model.rank_, model.coef_[:-1].sum()) == pytest.approx((levels, 0), abs=1e-8)
    assert f"x{min(levels, 20)}" in model.certificate_.notes[0]


def test_near_dependence_on_many_rows_is_kept():
    x, z = np.random.default_rng(0).normal(size=(2, 100_000))
    model = cvxreg.LeastSquares().fit(np.column_stack([x, x + 1e-11 * z]), z + np.sin(np.arange(100_000)))
    assert (model.rank_, model.coef_[1] / 1e11) == pytest.approx((2, 1), abs=0.02)


@pytest.mark.parametrize(
    "model",
    [cvxreg.SVR(C=10), cvxreg.NuSVR(), cvxreg.SVR("poly", coef0=1), cvxreg.SVR("linear"), cvxreg.Huber()],
    ids=repr,
)
@pytest.mark.parametrize("count", [1, 100])
def test_codes_for_missing_among_many_rows(model, count):
    X, y = problem(2000, 4)
    y[:count] = 300
    expected = clone(model).set_params(tol=1e-9).fit(X, y).predict(X)
    y[:count] = 999999999
    assert model.set_params(solver="native").fit(X, y).predict(X) == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize(
    "model", [cvxreg.SVR("linear"), cvxreg.Huber(), cvxreg.QuantileRegressor(0.7, 0)], ids=repr
)
@given(seeds)
def test_codes_for_missing_in_the_features(model, seed):
    (X, y), rng = problem(2000, 6, seed), np.random.default_rng(seed)
    X[rng.integers(2000, size=4), rng.integers(6, size=4)] = 999999999
    assert model.set_params(solver="native").fit(X, y).certificate_.ok


@pytest.mark.parametrize("model", [cvxreg.SVR("linear", C=1e3), cvxreg.QuantileRegressor(alpha=0)], ids=repr)
@pytest.mark.parametrize("name", ["native", "CLARABEL"])
def test_far_rows_that_belong_to_the_fit_are_fitted(model, name):
    X, y = problem(60, 2)
    X[:2, 1] = 1e4, -3e4
    y[:2] = X[:2, 1]
    assert model.set_params(solver=name).fit(X, y).coef_.flat[1] == pytest.approx(1, abs=1e-3)


def test_wide_sparse_least_squares_with_repeated_rows():
    rng = np.random.default_rng(0)
    X, y = sparse.random_array((600, 50_000), density=1e-3, rng=rng, format="csr"), rng.normal(size=600)
    proof = (
        cvxreg.LeastSquares()
        .fit(sparse.vstack([X, X[:2]]), np.append(y, y[:2] + np.array([1, 2])))
        .certificate_
    )
    assert proof.ok
    assert proof.dual <= 1.25 * (1 + 1e-15)
    assert proof.primal == pytest.approx(1.25)


def test_a_hopeless_fit_gives_up_once_it_stops_gaining(solver):
    t = np.linspace(1960, 2020, 60)
    X, y = (
        np.vander(t, 9, True)[:, 1:],
        np.sin((t - 1960) / 6) + 0.05 * np.random.default_rng(0).normal(size=60),
    )
    table = cvxreg.compare(cvxreg.LeastSquares(), X, y, solver).table
    assert not table.certified.any()
    assert table.iterations.sum() < 60_000
    with pytest.raises(cvxreg.NotCertifiedError, match="ill-conditioned for float64: centre and scale X"):
        cvxreg.LeastSquares().fit(X, y)


def test_no_large_matrix_reaches_the_threaded_cholesky(monkeypatch):
    """It crashes the process from about 16,000 rows."""

    def watched(factorise, H, *arguments, **options):
        assert len(H) < 1000 or threads._granted  # which holds BLAS to one thread
        return factorise(H, *arguments, **options)

    for name in ("dpotrf", "dpstrf"):
        monkeypatch.setattr(lapack, name, partial(watched, getattr(lapack, name)))
    X, y = problem(1300, 1200)
    assert cvxreg.SVR("precomputed").fit(X @ X.T, y).certificate_.ok
    assert cvxreg.SVR("precomputed").dual(X @ X.T, y).is_dcp()
    assert cvxreg.LeastSquares().fit(X, y).certificate_.ok
