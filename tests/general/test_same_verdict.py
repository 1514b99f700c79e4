"""No shift, change of units or constant may change a verdict, for right points or for wrong ones."""

import warnings
from contextlib import suppress

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cvxreg

rng = np.random.default_rng(5)
A, y, c = rng.normal(size=(10, 4)), rng.normal(size=10), rng.uniform(1, 2, 4)

# Each gives an objective, and the rows that must be at most zero and those that must be zero.
PROBLEMS = {
    "least squares": lambda x: (cp.sum_squares(A @ x - y), [], []),
    "isotonic": lambda x: (cp.sum_squares(x - np.array([0, 3, 1, 4])), [-cp.diff(x)], []),
    "linear program": lambda x: (-c @ x, [abs(A) @ x - 1, -x], []),
    "simplex": lambda x: (c @ x, [-x], [cp.sum(x) - 1]),
    "expanded quadratic": lambda x: (cp.quad_form(x, A.T @ A) - 9 * c @ x, [x - 1, -x], []),
    "lasso": lambda x: (cp.sum_squares(A @ x - y) + 2 * cp.norm1(x), [], []),
    "median": lambda x: (cp.norm1(A @ x - y), [], [cp.sum(x) - 1]),
    "ball": lambda x: (c @ x, [cp.norm(x - 1) - 2], []),
    "ellipsoid": lambda x: (c @ x, [cp.sum_squares(A @ x - y) - 40], []),
    "logistic": lambda x: (cp.sum(cp.logistic(A @ x - y)) + cp.sum_squares(x), [], []),
}
powers = st.integers(-6, 6).map(lambda power: 10.0**power)


def stated(name, units=1.0, shift=0.0, row=1.0, objective=1.0, constant=0.0):
    v = cp.Variable(4)
    cost, at_most, equal = PROBLEMS[name](cp.multiply(1 / (units * np.ones(4)), v) - shift)
    constraints = [row * side <= 0 for side in at_most] + [row * side == 0 for side in equal]
    return cp.Problem(cp.Minimize(objective * (cost + constant)), constraints), v


@pytest.mark.parametrize("name", PROBLEMS)
@settings(max_examples=4)
@given(
    st.tuples(powers, powers, powers, powers), st.sampled_from([0, 1e3, -1e6]), powers, powers, st.booleans()
)
def test_verdicts_stay(name, units, shift, row, objective, carrying):
    plain, x = stated(name)
    assert cvxreg.solve(plain, tol=1e-8).ok
    optimum, scale = x.value, cvxreg.check_kkt(plain).scale
    problem, v = stated(name, np.array(units), shift, row, objective, constant=1e7)
    for old, new in zip(plain.constraints, problem.constraints, strict=True) if carrying else ():
        new.save_dual_value(old.dual_value * objective / row)

    v.value = (optimum + shift) * units
    certificate = cvxreg.check_kkt(problem)
    assert certificate.ok and not certificate.premises, certificate
    assert 0.3 < certificate.scale / objective / scale < 3
    v.value = (optimum + np.array([0.02, 0.03, -0.02, 0.01]) + shift) * units
    assert not cvxreg.check_kkt(problem).ok

    assert cvxreg.solve(problem).ok
    assert v.value / units - shift == pytest.approx(optimum, abs=3e-3)


@pytest.mark.parametrize("offset", [0, 1e3, 1e6])
def test_an_offset_that_is_multiplied_out_excuses_nothing(offset):
    x, target = cp.Variable(4), offset + np.array([0, 3, 1, 4])
    problem = cp.Problem(cp.Minimize(cp.sum_squares(x) - 2 * target @ x), [cp.diff(x) >= 0])
    x.value = offset + np.array([0, 2, 2, 4])
    assert cvxreg.check_kkt(problem).ok
    x.value = offset + np.array([0, 2.1, 2.1, 4])
    assert not cvxreg.check_kkt(problem).ok


def with_slacks(r):
    xi = cp.Variable(r.shape, nonneg=True)
    return cp.sum(xi), [r <= 0.1 + xi, -r <= 0.1 + xi]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "loss", [lambda r: (cp.norm1(r), []), lambda r: (cp.sum(cp.huber(r, 5)), []), with_slacks]
)
def test_a_far_outlier_excuses_nothing(loss, seed):
    draw, w = np.random.default_rng(seed), cp.Variable(2)
    X, noise = draw.normal(size=(60, 2)), draw.normal(size=60)

    def problem(outlier):
        cost, constraints = loss(X @ w - np.append(outlier, (X @ [2, -3] + noise)[1:]))
        return cp.Problem(cp.Minimize(cost + cp.sum_squares(w) / 9), constraints)

    problem(100).solve("CLARABEL")
    best, far = w.value, problem(1e9)
    assert cvxreg.solve(far).ok and w.value == pytest.approx(best, abs=3e-3)
    for solver in ("CLARABEL", "SCS", "OSQP"):
        with suppress(cp.SolverError), warnings.catch_warnings(action="ignore"):
            far.solve(solver)
        assert w.value == pytest.approx(best, abs=3e-3) or not cvxreg.check_kkt(far).ok
    cvxreg.solve(cp.Problem(far.objective, [*far.constraints, w == best + 0.05]))
    assert not cvxreg.check_kkt(far).ok


@pytest.mark.parametrize("loss", [cp.sum_squares, cp.norm1, cp.norm2])
@pytest.mark.parametrize("intercept", [0, 1e6])
def test_a_problem_with_no_scale_names_the_one_that_was_used(loss, intercept):
    w, b = cp.Variable(4), cp.Variable()
    problem = cp.Problem(cp.Minimize(loss(A @ w + b - (A @ c + intercept))))
    w.value, b.value = c, intercept
    certificate = cvxreg.check_kkt(problem)
    assert (
        certificate.ok
        and f"no scale of its own, so errors are relative to {certificate.scale:.3g}" in str(certificate)
    )
    w.value = 1.01 * c
    assert not cvxreg.check_kkt(problem).ok


def test_a_point_is_not_accepted_when_the_separate_solve_fails(monkeypatch):
    from cvxreg.general import scaling
    from cvxreg.solvers.backends import Run

    problem, x = stated("linear program")
    x.value = np.zeros(4)
    monkeypatch.setattr(scaling.worker, "solve", lambda *_: (Run("solver_error"), None, np.nan))
    certificate = cvxreg.check_kkt(problem)
    assert not certificate.ok and "could not locate the optimum" in certificate.verdict


def test_a_separate_solve_that_lies_is_not_believed(monkeypatch):
    from cvxreg.general import scaling
    from cvxreg.solvers.backends import Run

    def staying_put(job, *_):
        zeros = {name: np.zeros(part.shape) for name, part in job[1].items()}
        return Run("optimal"), zeros | {"x": np.zeros(job[0].variables()[0].size)}, 0.0

    problem, x = stated("linear program")
    x.value = np.full(4, 0.01)
    monkeypatch.setattr(scaling.worker, "solve", staying_put)
    assert not cvxreg.check_kkt(problem).ok
