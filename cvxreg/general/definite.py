"""Sparse LDLᵀ factorisations, and what they show of a symmetric matrix."""

from typing import Any

import numpy as np
import scipy.sparse as sp

EPS = float(np.finfo(float).eps)

# What may be added to the diagonal of a matrix that is semidefinite but for its rounding: as a share of each
# diagonal entry, and of the whole matrix's norm.
_OWN_NOISE, _COMMON_NOISE = 1e-9, 1e-14
_DENSE = 0.1  # the share of nonzeros from which LAPACK is the quicker
_MOST_DENSE = 10_000  # rows; its threaded Cholesky can crash on many more


def factorised(M: Any) -> Any:
    """With no pivoting, so M must be quasi-definite. None if a pivot is zero."""
    import qdldl

    try:
        return qdldl.Solver(sp.csc_matrix(sp.triu(M)), upper=True)
    except (RuntimeError, ValueError):
        return None


def is_semidefinite(P: sp.csr_array) -> bool:
    """To within rounding. Only the Hermitian part of P counts."""
    if np.iscomplexobj(P):
        P = sp.block_array([[P.real, -P.imag], [P.imag, P.real]], format="csr")
    P = (P + P.T) / 2
    if not P.count_nonzero():
        return True
    shift = _OWN_NOISE * np.abs(P.diagonal()) + _COMMON_NOISE * abs(P).sum(axis=1).max()
    return _backward_error(P + sp.diags_array(shift)) is not None


def least_eigenvalue(M: sp.csr_array, error: float) -> float:
    """A proven lower bound for any symmetric matrix within `error` of M, whose diagonal is near 1; or 0."""
    by_gershgorin = (2 * M.diagonal() - abs(M).sum(axis=1) * (1 + M.shape[0] * EPS)).min() - error - 8 * EPS
    if by_gershgorin > 1e-3:
        return float(by_gershgorin)
    for shift in (1e-4, 1e-8, 1e-11):
        # M − shift·I is a definite matrix plus what the factorisation rounded.
        if (rounded := _backward_error(M - shift * sp.eye_array(M.shape[0]))) is not None:
            return max(shift - rounded - error - 4 * EPS, 0.0)
    return 0.0


def _backward_error(M: Any) -> float | None:
    """At least ‖M − LDLᵀ‖₂ for the computed factors, or None unless D is positive (Higham, Theorem 10.3)."""
    n = M.shape[0]
    if M.nnz > _DENSE * n * n and n <= _MOST_DENSE:
        try:
            L, D, terms = np.abs(np.linalg.cholesky(M.toarray())), np.ones(n), n
        except np.linalg.LinAlgError:
            return None
    else:
        if (solver := factorised(M)) is None:
            return None
        L, D, _ = solver.factors()
        L = abs(sp.csr_array(L)) + sp.eye_array(n)
        terms = int(np.diff(L.indptr).max())
    if not (D > 0).all():
        return None
    return float((terms + 4) * EPS * (L @ (D * (L.T @ np.ones(n)))).max())
