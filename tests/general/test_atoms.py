"""Every kind of atom, constraint and attribute must reach the program with its meaning."""

import cvxpy as cp
import numpy as np
import pytest
from scipy import sparse

import cvxreg
from cvxreg.general.admission import admitted
from cvxreg.general.lowering import lowered

rng = np.random.default_rng(0)
M, B, v = rng.normal(size=(3, 3)), rng.normal(size=(3, 4)), rng.normal(size=4)

AFFINE = {
    "left product": lambda X: M @ X,
    "right product": lambda X: X @ B.T,
    "sparse product": lambda X: sparse.csr_array(M) @ X @ sparse.csc_array(B.T),
    "vector products": lambda X: M[0] @ X + v @ X.T @ M[:, :1] @ np.ones((1, 4)) + X[0] @ v,
    "indices": lambda X: X[::-1, 1:3] + X[[2, 0, 0], :2] + cp.sum(X[B > 0]),
    "broadcasting": lambda X: cp.multiply(X[:, :1], B) + X[0] / v - 2 * X[1, 1],
    "stacks": lambda X: cp.vstack([cp.hstack([X, M]), cp.hstack([B, X[:, :3].T])]),
    "orders": lambda X: cp.reshape(X, (2, 6), order="C") + 2 * cp.reshape(X.T, (2, 6), order="F"),
    "sums": lambda X: cp.sum(X, axis=0) + cp.mean(X) + cp.sum(X, axis=1)[1] + cp.trace(X[:, 1:] @ M),
    "diagonals": lambda X: cp.diag(X[:, 0]) + cp.diag(cp.diag(X[:, 1:])) + cp.sum(cp.upper_tri(X[:, :3])),
    "running totals": lambda X: cp.cumsum(X, axis=1) + cp.cumsum(X[0] + 1),
    "differences": lambda X: cp.diff(X, 2, axis=1),
    "convolution": lambda X: cp.convolve(M[0], X[1] + 1),
    "kronecker": lambda X: cp.kron(M, X) + cp.kron(X, M),
    "complex parts": lambda X: cp.real(cp.conj((1 + 2j) * M @ X + 3j) * 1j) + cp.imag(1j * X),
    "three axes": lambda X: cp.sum(cp.reshape(X, (2, 3, 2), order="F"), axis=(0, 2)),
    "piecewise": lambda X: cp.max(X, axis=0) - cp.min(X) + cp.norm1(X, axis=0) + cp.norm_inf(X, axis=0),
    "nested": lambda X: cp.maximum(cp.abs(X), v, cp.exp(X[0, 0])) - cp.minimum(X, 0.3) + cp.huber(X, 0.5),
}


@pytest.mark.parametrize("name", AFFINE)
def test_the_program_has_the_expressions_values(name):
    X = cp.Variable((3, 4), name="X", value=rng.normal(size=(3, 4)))
    expression = AFFINE[name](X)
    objective = cp.sum(cp.huber(X - B)) + cp.sum(cp.sum_squares(M @ X - 1, axis=0)) / 3 + cp.sum(expression)
    program = lowered(admitted(cp.Problem(cp.Minimize(objective), [expression <= 0])))
    z, (constraint,) = program.point({"X": X.value}), program.constraints
    assert constraint.parts[0].of(program.rows(z)) == pytest.approx(expression.value)
    assert program.objective(z) == pytest.approx(objective.value)
    assert program.violations(z)[program.defines >= 0] == pytest.approx(0, abs=1e-12)


def on(shape, state, **attributes):
    def make():
        x = cp.Variable(shape, **attributes)
        objective, *constraints = state(x)
        return cp.Problem(cp.Minimize(objective), constraints), x

    return make


S, H = M @ M.T + np.eye(3), M + 1j * B[:, :3]
PROBLEMS = {
    "group lasso": on((4, 3), lambda X: [cp.sum_squares(B @ X - M) + 3 * cp.sum(cp.norm(X, 2, axis=1))]),
    "p-norm": on(4, lambda x: [cp.pnorm(x - v, 3) + cp.sum_squares(x), cp.sum(x) == 1]),
    "powers": on(4, lambda x: [cp.sum(cp.power(x, 3) + cp.inv_pos(x) - cp.sqrt(x)) + v @ x]),
    "log-sum-exp": on(4, lambda x: [cp.log_sum_exp(B @ x) + cp.sum_squares(x - v)]),
    "divergences": on(4, lambda x: [cp.sum(cp.kl_div(x, abs(v)) + cp.rel_entr(x, 2)), cp.sum(x) == 2]),
    "geometric mean": on(4, lambda x: [-cp.geo_mean(x), abs(v) @ x <= 1]),
    "ratio": on(4, lambda x: [cp.quad_over_lin(x[1:] - 1, x[0]) + x[0] + cp.norm1(x)]),
    "largest": on(4, lambda x: [cp.sum_largest(x - v, 2) + cp.sum_squares(x)]),
    "total variation": on((3, 4), lambda X: [cp.sum_squares(X - B) + cp.tv(X)]),
    "quadratic limit": on(3, lambda x: [M[0] @ x, cp.quad_form(x - 1, S) <= 2]),
    "concave form": on(3, lambda x: [-cp.quad_form(x, -S) - M[0] @ x, x >= 0]),
    "Huber limit": on(4, lambda x: [v @ x, cp.sum(cp.huber(x)) <= 3]),
    "eigenvalue": on(2, lambda x: [cp.lambda_max(S + x[0] * (M + M.T) + x[1] * np.diag(v[:3])) + cp.norm(x)]),
    "spectral norm": on((3, 4), lambda X: [cp.sum_squares(X - B), cp.sigma_max(X) <= 1]),
    "matrix fraction": on((3, 3), lambda X: [cp.matrix_frac(M[0], X) + cp.trace(S @ X)], symmetric=True),
    "correlation": on((3, 3), lambda X: [cp.trace((M + M.T) @ X), cp.diag(X) == 1], PSD=True),
    "negative definite": on((3, 3), lambda X: [cp.sum_squares(X - M)], NSD=True),
    "hermitian": on((3, 3), lambda X: [cp.sum_squares(X - H), X >> 0], hermitian=True),
    "complex lasso": on(3, lambda x: [cp.sum_squares(H @ x - v[:3]) + cp.norm1(x)], complex=True),
    "diagonal": on((3, 3), lambda X: [cp.sum_squares(X @ M - S)], diag=True),
    "pattern": on((3, 4), lambda X: [cp.sum_squares(X - B), cp.sum(X) == 1], sparsity=np.nonzero(B > 0)),
    "one-sided bounds": on(
        4, lambda x: [cp.sum_squares(x - v)], bounds=[np.array([0, -np.inf, 1, 0]), np.inf]
    ),
    "not positive": on(4, lambda x: [cp.norm(x - v) + cp.sum(x) / 9], nonpos=True),
    "power cone": on(
        4, lambda x: [-x[3], cp.PowConeND(x[:3], x[3], np.array([0.2, 0.3, 0.5])), cp.sum(x[:3]) <= 1]
    ),
}


@pytest.mark.filterwarnings("ignore::UserWarning", "ignore::RuntimeWarning")
@pytest.mark.parametrize("name", PROBLEMS)
def test_solve_reaches_the_optimum_and_check_kkt_agrees(name):
    (theirs, _), (ours, x) = PROBLEMS[name](), PROBLEMS[name]()
    theirs.solve("CLARABEL", tol_gap_abs=1e-9, tol_gap_rel=1e-9)
    assert (certificate := cvxreg.solve(ours)).ok, certificate
    assert (ours.status, ours.value) == ("optimal", pytest.approx(theirs.value, rel=1e-5, abs=1e-6))
    assert (certificate := cvxreg.check_kkt(ours)).ok, certificate
    assert (certificate := cvxreg.check_kkt(theirs)).ok, certificate
    for mine, other in zip(ours.constraints, theirs.constraints, strict=True):
        if not isinstance(mine, cp.constraints.cones.Cone):
            assert np.ravel(mine.dual_value) == pytest.approx(np.ravel(other.dual_value), rel=1e-2, abs=1e-3)
    x.save_value(0.9 * x.value)
    assert not cvxreg.check_kkt(ours).ok
