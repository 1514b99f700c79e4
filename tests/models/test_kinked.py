"""The lasso, the elastic net, quantile, Huber and kernel ridge regression, on their ordinary input."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.base import clone

import cvxreg
from cvxreg.models import MODELS

pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")


def problem(n, p, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, p))
    return X, X[:, 0] - 2 * X[:, -1] + 3 + rng.standard_t(3, size=n)


@pytest.mark.parametrize(
    "model",
    [
        cvxreg.Lasso(0.3),
        cvxreg.ElasticNet(0.5),
        cvxreg.QuantileRegressor(0.4, 0.1),
        cvxreg.Ridge(positive=True),
        cvxreg.LeastSquares(positive=True),
    ],
    ids=repr,
)
@pytest.mark.parametrize("form", ["primal", "dual"])
def test_zeros_are_exact_under_every_solver(model, solver, form):
    X, y = problem(51, 12)
    zeros = clone(model).fit(X, y).coef_ == 0
    fitted = clone(model).set_params(solver=solver, form="auto" if solver == "native" else form).fit(X, y)
    assert 3 < zeros.sum() < 12
    assert (fitted.coef_ == 0).tolist() == zeros.tolist()


@given(
    st.integers(0, 2**32 - 1),
    st.integers(1, 40),
    st.integers(1, 70),
    st.sampled_from([0, 1e-4, 0.1, 1, 1 + 1e-9, 1e6]),
    st.sampled_from([1, 0.9, 0]),
)
def test_any_shape_and_penalty_with_duplicate_columns_and_ties(seed, n, p, share, ratio):
    X, y = (np.round(part, seed % 3) for part in problem(n, p, seed))
    X = np.column_stack([X, X[:, :2]])
    alpha = share * np.abs(X.T @ (y - y.mean())).max() / n
    model = cvxreg.ElasticNet(alpha, l1_ratio=ratio, solver="native").fit(X, y)
    assert not (share > 1 and ratio == 1 and np.abs(model.coef_).max() > 1e-14)


@given(
    st.integers(0, 2**32 - 1),
    st.sampled_from([1, 2, 9, 50, 2000]),
    st.sampled_from([1e-6, 0.01, 0.5, 0.999]),
    st.sampled_from([0, 1e-3, 1]),
)
def test_any_quantile_with_ties(seed, n, tau, alpha):
    X, y = (np.round(part, seed % 3) for part in problem(n, 3, seed))
    r = y - cvxreg.QuantileRegressor(tau, alpha, solver="native").fit(X, y).predict(X)
    assert np.mean(r < -1e-8) <= tau <= np.mean(r < 1e-8)


@pytest.mark.parametrize("shape", [(30_000, 6), (2500, 600), (150, 2000)])
@pytest.mark.parametrize("density", [1, 0.02])
@pytest.mark.parametrize(
    "model",
    [
        cvxreg.Lasso(0.01),
        cvxreg.ElasticNet(0.01, positive=True),
        cvxreg.QuantileRegressor(0.8, 0.03),
        cvxreg.Huber(0.5, 1.0),
    ],
    ids=repr,
)
def test_larger_problems(model, shape, density):
    X, y = problem(*shape)
    if density < 1:
        X = sparse.csr_array(
            np.pad(X * (np.random.default_rng(1).random(shape) < density), ((0, 0), (0, 2**20 // shape[0])))
        )
    assert clone(model).set_params(solver="native").fit(X, y, np.arange(len(y)) % 3 + 0.5).certificate_.ok


def test_huber_on_sparse_data_that_is_large_both_ways():
    rng = np.random.default_rng(0)
    X = sparse.random_array((3200, 3300), density=0.003, rng=rng, format="csr")
    assert (
        cvxreg.Huber(0.5, 2.0, solver="native")
        .fit(X, X @ rng.normal(size=3300) + rng.normal(size=3200))
        .certificate_.ok
    )


@pytest.mark.parametrize(
    "model", [cvxreg.QuantileRegressor(alpha=0), cvxreg.Huber(), cvxreg.Lasso(1e-9)], ids=repr
)
def test_columns_that_are_nearly_alike(model):
    X, y = problem(500, 2)
    X = np.column_stack([X[:, 0], X[:, 0] + 1e-7 * X[:, 1]])
    assert model.set_params(solver="native").fit(X, y).coef_[1] == pytest.approx(-2e7, rel=0.15)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("alpha", [1, 1e-3])
def test_kernel_ridge_by_conjugate_gradients(intercept, alpha):
    X, y = problem(3000, 4)
    model = cvxreg.KernelRidge(alpha, "rbf", intercept, solver="native").fit(X, y + 100 * intercept)
    assert alpha * model.dual_coef_ == pytest.approx(y + 100 * intercept - model.predict(X), abs=0.01)
    assert abs(model.dual_coef_.sum()) < 1e-6 or not intercept


@pytest.mark.parametrize("shape", [(200, 8), (30, 300)])
@pytest.mark.parametrize("ratio", [1, 0.4])
def test_the_lasso_path_matches_single_fits(shape, ratio):
    (X, y), alphas, weights = problem(*shape), [0.05, 100, 0, 0.5, 0.05], np.arange(shape[0]) % 3
    for alpha, fitted in zip(alphas, cvxreg.lasso_path(X, y, alphas, weights, l1_ratio=ratio), strict=True):
        assert (fitted.alpha, fitted.certificate_.ok) == (alpha, True)
        assert fitted.coef_ == pytest.approx(
            cvxreg.ElasticNet(alpha, l1_ratio=ratio).fit(X, y, weights).coef_, abs=1e-5
        )


@pytest.mark.parametrize("name", MODELS)
def test_every_model_has_the_commands_and_studies(name, cli):
    X, y = problem(40, 2)
    np.savetxt("t.csv", np.column_stack([X, y]), delimiter=",", header="a,b,y", comments="")
    kernel = ["--kernel", "rbf"] if name == "kernel-ridge" else []
    status, out, _ = cli("fit", "t.csv", "--target", "y", "--model", name, *kernel)
    assert (status, "Certified" in out) == (0, True)
    assert (
        cli(
            "compare",
            "t.csv",
            "--target",
            "y",
            "--model",
            name,
            *kernel,
            "--solver",
            "clarabel",
            "--out",
            "r.html",
        )[0]
        == 0
    )
    grid = (
        {"model": name}
        | ({"alpha": [0.01, 0.1]} if hasattr(MODELS[name], "alpha") else {})
        | ({"kernel": "rbf"} if kernel else {})
    )
    study = {
        "format": 1,
        "data": {"file": "t.csv", "target": "y"},
        "models": [grid],
        "predict": {"points": [[0, 0]]},
    }
    result = cvxreg.run_study(study, "out")
    assert result.ok
    assert result.predictions.prediction.between(1, 5).all()
