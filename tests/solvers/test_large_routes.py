"""The methods that only large, sparse or stiff problems reach, each held against a surer one."""

import numpy as np
import pytest
from common import text
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import cvxreg
from cvxreg.numerics.linalg import cholesky
from cvxreg.solvers import methods, refinement, screening
from cvxreg.solvers.active_set import bounded_step
from cvxreg.solvers.smo import WORK_ROWS, smo

seeds = st.integers(0, 2**32 - 1)
pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")


def forbid(monkeypatch, module, *names):
    for name in names:
        monkeypatch.setattr(module, name, lambda *_, name=name: pytest.fail(f"{name} was needed"))


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize(("shape", "alpha"), [((2000, 700), 1), ((500, 4000), 0.1), ((500, 4000), 0)])
def test_squares_on_text_need_no_factorisation(monkeypatch, shape, alpha, intercept):
    X, y = text(*shape)
    weights = np.random.default_rng(0).uniform(0.5, 2, len(y))
    dense = cvxreg.Ridge(alpha, intercept).fit(X.toarray(), y, weights)
    forbid(monkeypatch, refinement, "by_rows", "by_lsqr", "_by_columns")
    model = cvxreg.Ridge(alpha, intercept, solver="native").fit(X, y, weights)
    assert model.coef_ == pytest.approx(dense.coef_, abs=1e-6 * np.abs(dense.coef_).max())


@pytest.mark.parametrize(
    "model", [cvxreg.Huber(0.5, 1e-4), cvxreg.Huber(1, 3), cvxreg.SVR("linear")], ids=repr
)
def test_bounded_losses_on_text_need_no_factorisation(monkeypatch, model):
    X, y = text(2000, 700)
    dense = model.fit(X.toarray(), y).predict(X)
    forbid(monkeypatch, screening, "_tall", "_wide")
    assert model.fit(X, y).predict(X) == pytest.approx(dense, abs=5e-3)
    assert model.solver_ == "native"


def test_rows_with_their_columns_in_any_order_are_predicted_alike():
    X, y = text(600, 3000)
    order = np.lexsort((-X.indices, np.repeat(np.arange(600), np.diff(X.indptr))))
    backwards = sparse.csr_matrix((X.data[order], X.indices[order], X.indptr), X.shape)
    for model in (cvxreg.Ridge().fit(backwards, y), cvxreg.SVR().fit(backwards, y)):
        assert model.predict(backwards) == pytest.approx(model.predict(X.toarray()), abs=1e-12)


@pytest.mark.parametrize("kind", [cvxreg.SVR, cvxreg.NuSVR])
def test_a_polynomial_kernel_on_unscaled_columns_is_solved_in_its_monomials(monkeypatch, kind):
    rng = np.random.default_rng(0)
    X = rng.uniform(0, 10, (700, 3)) * [1, 2, 3]
    y = np.sin(X[:, 0]) + X[:, 0] * X[:, 2] / 20 + rng.normal(size=700)
    forbid(monkeypatch, methods, "decompose")
    model = kind("poly", gamma="auto", degree=2, coef0=1, solver="native").fit(X, y)
    assert cvxreg.certify(model, X, y).ok


@pytest.mark.parametrize(("C", "nu"), [(0.1, 0.9), (1, 0.5), (100, 0.05), (1, 1.0)])
def test_nu_svr_on_text_needs_no_search_for_its_width(monkeypatch, C, nu):
    forbid(monkeypatch, methods, "search_width")
    assert cvxreg.NuSVR(C=C, nu=nu, solver="native").fit(*text(1000, 30_000)).certificate_.ok


@given(seeds, st.floats(0.01, 30))
def test_smo_never_overspends_a_budget(seed, budget):
    rng = np.random.default_rng(seed)
    Z, y, a = rng.normal(size=(20, 25)) / 5, rng.normal(size=20), np.zeros(20)
    smo(Z @ Z.T, y, a, np.ones(20), 0.0, 1e-9, 10**5, np.empty((WORK_ROWS, 20)), budget)
    assert np.abs(a).sum() <= budget * (1 + 1e-12) and abs(a.sum()) < 1e-12
    best = cvxreg.NuSVR("linear", nu=min(budget / 20, 1), solver="CLARABEL").fit(Z, y).certificate_.dual
    assert y @ a - (a @ Z) @ (a @ Z) / 2 == pytest.approx(best, rel=2e-6)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("split", [0, 13])
def test_a_bounded_step_is_the_optimum_of_its_box(dtype, split):
    import cvxpy as cp

    rng = np.random.default_rng(split)
    Z, q, upper = rng.normal(size=(30, 60)) / 8, rng.normal(size=30), np.arange(30) < split
    low, high, d = -rng.random(30), 3 * rng.random(30), cp.Variable(30)
    sums = [upper @ d == 0, cp.sum(d) == 0]
    cp.Problem(cp.Maximize(q @ d - cp.sum_squares(d @ Z) / 2), [d >= low, d <= high, *sums]).solve("CLARABEL")
    step = bounded_step(lambda jitter: (Z @ Z.T).astype(dtype), q, low, high, upper)
    assert cholesky(lambda jitter: (Z @ Z.T).astype(dtype)).dtype == dtype
    assert step == pytest.approx(d.value, abs=1e-4) and abs(step.sum()) < 1e-13
