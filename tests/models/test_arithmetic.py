"""Every error bound is held against exact arithmetic."""

from fractions import Fraction

import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from cvxreg.kernels.functions import RBF, Polynomial
from cvxreg.numerics import csr
from cvxreg.numerics.arithmetic import EPS, correlations, residuals
from cvxreg.numerics.linalg import cholesky, gram

seeds = st.integers(0, 2**32 - 1)
exactly = np.vectorize(Fraction, otypes=[object])


@given(seeds, st.integers(0, 12), st.booleans())
def test_residuals_and_correlations_survive_cancellation(seed, digits, as_sparse):
    rng = np.random.default_rng(seed)
    X, w, s = rng.normal(size=(9, 4)) + 10.0**digits, rng.normal(size=4), rng.uniform(size=9)
    y, matrix = X @ w + 1, sparse.csr_array(X) if as_sparse else X
    hi, lo, error = residuals(matrix, w, y, 1.0)
    assert (abs(exactly(y) - exactly(X) @ exactly(w) - 1 - exactly(hi) - exactly(lo)) <= error).all()

    centre, u = X.mean(axis=0), exactly(s) * (exactly(hi) + exactly(lo))
    true = np.append(u @ (exactly(X) - exactly(centre)), u.sum())
    allowed = EPS * abs(true) + 2 * (9 * EPS) ** 2 * np.abs(X).max() * abs(u).sum()
    assert (abs(exactly(correlations(matrix, centre, hi, lo, s)) - true) <= allowed).all()


@given(seeds, st.sampled_from([1, 5, 100]), st.integers(-6, 3), st.sampled_from([0, 1e4]), st.integers(-1, 4))
def test_kernel_products_stay_within_their_bounds(seed, p, power, offset, degree):
    rng = np.random.default_rng(seed)
    X, a, gamma = rng.normal(size=(7, p)) + offset, rng.normal(size=7), 10.0**power
    kernel = RBF(gamma) if degree < 0 else Polynomial(gamma, degree, 0.7)
    with mpmath.workdps(80):
        M = np.vectorize(mpmath.mpf, otypes=[object])(X)
        if degree < 0:
            K = np.vectorize(mpmath.exp)(-gamma * ((M[:, None] - M) ** 2).sum(axis=2))
        else:
            K = (gamma * (M @ M.T) + 0.7) ** degree
        for product in (kernel.bounded_product, kernel.precise_product):
            hi, lo, error = product(X, X, a).T
            assert (abs(K @ a - hi - lo) <= error).all()
    assert kernel.block(X, X[:3]) == pytest.approx(K[:, :3].astype(float), rel=1e-9, abs=1e-12)


@pytest.mark.parametrize(("gamma", "apart"), [(1e-15, 0), (1e-2, 1e5)])
def test_wide_rbf_products_whose_terms_cancel(gamma, apart):
    rng = np.random.default_rng(0)
    X, a = rng.normal(size=(8, 100)) + apart * (np.arange(8) % 2)[:, None], rng.normal(size=8)
    with mpmath.workdps(80):
        M = np.vectorize(mpmath.mpf, otypes=[object])(X)
        hi, lo, error = RBF(gamma).evaluate(X, X, a).T
        assert (
            abs(np.vectorize(mpmath.exp)(-gamma * ((M[:, None] - M) ** 2).sum(axis=2)) @ a - hi - lo) <= error
        ).all()


def test_threaded_gram_and_cholesky():
    A = np.random.default_rng(0).normal(size=(1400, 1300))
    G = gram(A)
    np.testing.assert_allclose(G, A.T @ A, atol=1e-9)
    np.testing.assert_allclose(gram(A.reshape(-1, 100)), A.reshape(-1, 100).T @ A.reshape(-1, 100), atol=1e-8)
    L = np.tril(cholesky(lambda jitter: G.copy()))
    np.testing.assert_allclose(L @ L.T, G, atol=1e-9)
    with pytest.raises(np.linalg.LinAlgError):
        cholesky(lambda jitter: G - 100 * np.eye(len(G)))


@pytest.mark.parametrize("p", [1, 7, 64, 333])
def test_long_rows_stay_exact_when_vectorised(p):
    rng = np.random.default_rng(p)
    X, w = rng.normal(size=(5, p)) * 10.0 ** rng.integers(-8, 8, p), rng.normal(size=p)
    hi, lo, error = residuals(X, w, X @ w, 0.0)
    assert (abs(exactly(X @ w) - exactly(X) @ exactly(w) - exactly(hi) - exactly(lo)) <= error).all()
    assert (error < 1e-25 * (np.abs(X) @ np.abs(w))).all()


@given(seeds, st.integers(-1, 3), st.sampled_from([0, 1e3]))
def test_sparse_kernel_products_stay_within_their_bounds(seed, degree, offset):
    rng = np.random.default_rng(seed)
    # Common columns go through BLAS, and rare ones through the compiled loop.
    X = rng.normal(size=(24, 30)) * (rng.random((24, 30)) < np.geomspace(0.9, 0.02, 30))
    X[:, 0] += offset
    a, kernel = rng.normal(size=24), RBF(0.3) if degree < 0 else Polynomial(0.3, degree, 0.7)
    hi, lo, error = kernel.evaluate(sparse.csr_array(X), sparse.csr_array(X), a).T
    true, tail, _ = kernel.precise_product(X, X, a).T
    assert (abs((hi - true) + (lo - tail)) <= error).all()


@given(seeds, st.sampled_from([np.int32, np.int64]))
def test_sparse_products_match_dense_ones(seed, index):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(70, 40)) * (rng.random((70, 40)) < np.geomspace(0.9, 0.01, 40))
    S, d, v = sparse.csr_array(X), rng.random(70) * (rng.random(70) < 0.8), rng.normal(size=40)
    S.indices, S.indptr = S.indices.astype(index), S.indptr.astype(index)
    u = d * (X @ v + 2)
    assert csr.normal_product(S, d, v, 2) == pytest.approx(np.append(u @ X, u.sum()))
    assert csr.gram(S, d) == pytest.approx((X.T * d) @ X)
    assert csr.multiplier(S[:30])(S) == pytest.approx(X @ X[:30].T)


@given(seeds, st.integers(1, 4), st.integers(1, 4), st.sampled_from([0, 0.7]))
def test_monomials_give_the_polynomial_kernel(seed, p, degree, coef0):
    X, kernel = np.random.default_rng(seed).normal(size=(6, p)), Polynomial(0.4, degree, coef0)
    features = kernel.features(X)
    assert features.shape[1] == kernel.feature_count(p)
    assert features @ features.T + coef0**degree == pytest.approx(kernel.block(X, X))
