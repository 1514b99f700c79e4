import json
import math

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cvxreg.certificate import Certificate
from cvxreg.derivations import check_kkt
from cvxreg.errors import InputError

rng = np.random.default_rng(3)
A, c = rng.normal(size=(12, 4)), rng.uniform(1, 2, 4)
y = A @ [1.5, 0, -1, 0] + rng.normal(size=12)
S = rng.normal(size=(3, 3))
S = S + S.T


def in_one_variable(state, shape=4, **attributes):
    def make():
        x = cp.Variable(shape, name="x", **attributes)
        objective, *constraints = state(x)
        return cp.Problem(objective, constraints), x

    return make


def svr(C=2.0, epsilon=0.3, unit=1.0):
    w, b, xi, xi_star = cp.Variable(4, name="w"), cp.Variable(name="b"), cp.Variable(12), cp.Variable(12)
    r = unit * (y + 3) - A @ w - b
    constraints = [r <= unit * epsilon + xi, -r <= unit * epsilon + xi_star, xi >= 0, xi_star >= 0]
    return cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + unit * C * cp.sum(xi + xi_star)), constraints), w


PROBLEMS = {
    "svr": svr,
    "svr inside its tube": lambda: svr(epsilon=20),
    **{
        name: in_one_variable(*statement[:2], **(statement[2:] or [{}])[0])
        for name, statement in {
            "lasso": (lambda x: [cp.Minimize(cp.sum_squares(A @ x - y) + 8 * cp.norm1(x))], 4),
            "lasso at zero": (lambda x: [cp.Minimize(cp.sum_squares(A @ x - y) + 500 * cp.norm1(x))], 4),
            "exact fit": (lambda x: [cp.Minimize(cp.sum_squares(A @ x - A @ c))], 4),
            "exact absolute fit": (lambda x: [cp.Minimize(cp.sum(cp.abs(A @ x - A @ c)))], 4),
            "minimax": (lambda x: [cp.Minimize(cp.norm_inf(A @ x - y))], 4),
            "hinge": (
                lambda x: [
                    cp.Minimize(cp.sum(cp.pos(1 - cp.multiply(y, A @ x))) + x @ c + cp.sum_squares(x))
                ],
                4,
            ),
            "huber": (lambda x: [cp.Minimize(cp.sum(cp.huber(A @ x - y, 0.5)))], 4),
            "logistic": (lambda x: [cp.Minimize(cp.sum(cp.logistic(A @ x - y)) + cp.norm(x))], 4),
            "nonneg": (lambda x: [cp.Minimize(cp.sum_squares(A @ x - y))], 4, {"nonneg": True}),
            "bounds": (lambda x: [cp.Minimize(cp.sum_squares(A @ x - y))], 4, {"bounds": [-0.5, 0.5]}),
            "maximised LP": (lambda x: [cp.Maximize(c @ x), abs(A) @ x <= 1, x >= 0], 4),
            "LP worth zero": (lambda x: [cp.Minimize(x[0]), cp.sum(x) == 1, x >= 0], 4),
            "equality": (lambda x: [cp.Minimize(cp.sum_squares(x - c)), cp.sum(x) == 1], 4),
            "equality turned": (
                lambda x: [cp.Maximize(-cp.sum_squares(x - c)), cp.Constant(1) == cp.sum(x)],
                4,
            ),
            "plain cones": (
                lambda x: [cp.Minimize(cp.sum_squares(x)), cp.NonNeg(x[1:] - 1), cp.Zero(x[0] - 2)],
                4,
            ),
            "norm ball": (lambda x: [cp.Maximize(c @ x), cp.norm(x) <= 2], 4),
            "entropy": (lambda x: [cp.Maximize(cp.sum(cp.entr(x))), cp.sum(x) == 1, c @ x <= 1.3], 4),
            "logarithm": (lambda x: [cp.Maximize(c @ cp.log(x)), cp.sum(x) <= 3], 4),
            "scalar": (lambda x: [cp.Minimize(cp.square(x - 1) + 1e9), x >= 2], ()),
            "second-order": (lambda x: [cp.Minimize(x[0]), cp.SOC(x[0], A[:, 1:] @ x[1:] - y)], 4),
            "second-order rows": (
                lambda x: [cp.Maximize(cp.sum(S[:2] @ x)), cp.SOC(c[:3], x, axis=1)],
                (3, 2),
            ),
            "exponential": (
                lambda x: [cp.Minimize(x[2] - 2 * x[0]), cp.ExpCone(x[0], x[1], x[2]), x[1] == 1],
                3,
            ),
            "power": (
                lambda x: [cp.Maximize(x[2]), cp.PowCone3D(x[0], x[1], x[2], 0.3), x[0] + x[1] <= 2],
                3,
            ),
            "semidefinite": (
                lambda x: [cp.Minimize(cp.trace(S @ x)), x >> 0, cp.trace(x) == 1],
                (3, 3),
                {"symmetric": True},
            ),
            "PSD variable": (lambda x: [cp.Minimize(cp.sum_squares(x - S))], (3, 3), {"PSD": True}),
            "log det": (
                lambda x: [cp.Maximize(cp.log_det(x) - cp.trace((S @ S + np.eye(3)) @ x))],
                (3, 3),
                {"PSD": True},
            ),
            "nuclear norm": (
                lambda x: [cp.Minimize(cp.sum_squares(x - A[:3]) + 2 * cp.normNuc(x)), x[0] >= 0],
                (3, 4),
            ),
            "matrix equality": (
                lambda x: [cp.Minimize(cp.sum_squares(x - A[:3])), A[:2, :3] @ x == A[4:6]],
                (3, 4),
            ),
            "singular form": (
                lambda x: [cp.Minimize(cp.quad_form(x, A @ A.T, assume_PSD=True) - y @ x), cp.abs(x) <= 1],
                12,
            ),
        }.items()
    },
}


def solved(name):
    problem, x = PROBLEMS[name]()
    problem.solve("CLARABEL")
    return problem, x


@pytest.mark.parametrize("name", PROBLEMS)
def test_the_optimum_is_certified_and_a_moved_point_is_not(name):
    problem, x = solved(name)
    certificate = check_kkt(problem)
    assert certificate.ok, certificate
    x.save_value(x.value + 0.01 * (np.eye(3) if x.shape == (3, 3) else 1))
    assert not check_kkt(problem).ok


@pytest.mark.parametrize("factor", [-1, 0, 1.05])
@pytest.mark.parametrize(
    "name", ["svr", "maximised LP", "equality", "second-order", "exponential", "semidefinite"]
)
def test_wrong_multipliers_fail_at_the_right_point(name, factor):
    problem, _ = solved(name)
    for part in problem.constraints[0].dual_variables:
        part.save_value(factor * np.asarray(part.value))
    assert not check_kkt(problem).ok


def test_a_multiplier_outside_its_dual_cone_is_named():
    problem, _ = solved("exponential")
    part = problem.constraints[0].dual_variables[2]
    part.save_value(part.value / 2)
    assert "dual feasibility: constraint 1" in check_kkt(problem).failed


def test_a_point_outside_a_cone_is_named():
    problem, x = solved("second-order")
    x.value = x.value - [0.5, 0, 0, 0]
    assert "primal feasibility: constraint 1" in check_kkt(problem).failed


@settings(max_examples=12)
@given(st.integers(-8, 8), st.integers(-8, 8))
def test_the_verdict_does_not_depend_on_units(objective, variable):
    x, unit = cp.Variable(2), 10.0**variable
    problem = cp.Problem(cp.Minimize(10.0**objective * cp.sum_squares(x / unit - [1, 3])), [x[1] <= 2 * unit])
    problem.constraints[0].save_dual_value(2 * 10.0**objective / unit)
    x.value = unit * np.array([1, 2])
    assert check_kkt(problem).ok
    x.value = unit * np.array([1.01, 2])
    assert not check_kkt(problem).ok


def test_a_small_entry_is_judged_by_its_own_size():
    x = cp.Variable(4)
    columns = A * [1e-6, 1, 1, 1e5]
    problem = cp.Problem(cp.Minimize(cp.sum_squares(columns @ x - y)))
    x.value = np.linalg.lstsq(A, y)[0] / [1e-6, 1, 1, 1e5]
    assert check_kkt(problem).ok
    x.value = x.value * [1, 1, 1, 1.5]
    assert not check_kkt(problem).ok


def test_a_small_gradient_along_a_flat_direction_is_not_enough():
    x = cp.Variable(2)
    columns = np.column_stack([A[:, 1], A[:, 1] + 1e-5 * A[:, 0]])
    x.value = np.linalg.lstsq(columns, y, rcond=1e-3)[0]
    assert not check_kkt(cp.Problem(cp.Minimize(cp.sum_squares(columns @ x - y)))).ok


def test_a_far_bound_does_not_make_a_wrong_point_look_small():
    x = cp.Variable(value=5.0)
    assert not check_kkt(cp.Problem(cp.Minimize(1e-8 * cp.square(x - 1)), [x <= 1e9])).ok


def test_a_point_outside_a_domain_fails():
    x = cp.Variable(value=-1.0)
    assert "primal feasibility: domains" in check_kkt(cp.Problem(cp.Minimize(cp.inv_pos(x) + x))).failed


@pytest.mark.parametrize("name", ["svr", "second-order", "semidefinite", "equality turned"])
def test_values_set_by_hand_get_multipliers(name):
    (done, _), (fresh, x) = solved(name), PROBLEMS[name]()
    for old, new in zip(done.variables(), fresh.variables(), strict=True):
        new.value = old.value
    certificate = check_kkt(fresh)
    assert certificate.ok and "separate solve" in certificate.notes[0]
    x.value = 1.05 * x.value
    assert not check_kkt(fresh).ok


def test_the_problem_is_left_as_it_was():
    problem, w = solved("svr")
    w.value = w.value + 0.1
    leaves = [*problem.variables(), *(c.dual_variables[0] for c in problem.constraints)]
    before = [np.copy(leaf.value) for leaf in leaves], problem.value, problem.status, problem.solver_stats
    check_kkt(problem)
    assert all(map(np.array_equal, before[0], [leaf.value for leaf in leaves]))
    assert before[1:] == (problem.value, problem.status, problem.solver_stats)


def test_parameters_are_read_at_their_current_values():
    x, target = cp.Variable(), cp.Parameter(value=1.0)
    problem = cp.Problem(cp.Minimize(cp.abs(x - target)))
    problem.solve()
    assert check_kkt(problem).ok
    target.value = 2.0
    assert not check_kkt(problem).ok


def test_a_perspective_and_a_complex_variable():
    x, s, z = cp.Variable(2), cp.Variable(nonneg=True), cp.Variable(4, complex=True)
    for problem, moved in (
        (cp.Problem(cp.Minimize(cp.perspective(cp.sum_squares(x - 1), s) + s), [x >= 2]), s),
        (cp.Problem(cp.Minimize(cp.sum_squares(A @ z - 1j * y)), [cp.sum(z) == 1 + 1j]), z),
    ):
        problem.solve("CLARABEL")
        assert check_kkt(problem).ok
        moved.value = 1.05 * moved.value
        assert not check_kkt(problem).ok


def test_no_bound_is_claimed_for_a_cone():
    certificate = check_kkt(solved("logistic")[0])
    assert isinstance(certificate, Certificate) and math.isnan(certificate.dual)
    assert certificate.ok and not certificate.proven and certificate.verdict.startswith("Checked")
    assert json.loads(json.dumps(certificate.to_dict(), allow_nan=False))["dual"] is None
    assert certificate.conditions["ok"].all()


@pytest.mark.parametrize(
    ("state", "attributes", "message"),
    [
        (lambda x: cp.Minimize(cp.sum_squares(x)), {"integer": True, "value": [0, 0]}, "integer"),
        (lambda x: cp.Maximize(cp.sum_squares(x)), {"value": [0, 0]}, "not convex"),
        (
            lambda x: cp.Minimize(cp.quad_form(x, cp.psd_wrap(np.diag([1.0, -1])))),
            {"value": [0, 0]},
            "indefinite",
        ),
        (lambda x: cp.Minimize(cp.sum_squares(x)), {}, "no value"),
    ],
)
def test_refusals(state, attributes, message):
    with pytest.raises(InputError, match=message):
        check_kkt(cp.Problem(state(cp.Variable(2, **attributes))))


def test_a_slight_violation_is_priced_though_it_was_given_no_multiplier():
    x = cp.Variable(2, nonneg=True, value=[1, 1])
    problem = cp.Problem(cp.Maximize(cp.sum(x)), [x <= 1, cp.sum(x) <= 2 - 2e-4])
    problem.constraints[0].save_dual_value(np.ones(2))
    problem.constraints[1].save_dual_value(0.0)
    assert not check_kkt(problem).ok


def test_a_violation_does_not_pay_for_an_error_elsewhere():
    x = cp.Variable(2, bounds=[0, 2])
    x.value = [1 + 1e-4, 1 - 1e-4]
    assert not check_kkt(cp.Problem(cp.Maximize(cp.sum(x)), [x <= 1])).ok


def test_a_point_inside_its_cone_is_not_optimal_with_the_optimal_multipliers():
    problem, x = solved("semidefinite")
    x.value = 0.9999 * x.value + 1e-4 * np.eye(3) / 3
    assert not check_kkt(problem).ok
