"""`solve`, and the claims that a problem is infeasible or unbounded."""

import json
import pickle

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from maros_meszaros import TIGHT, read
from sklearn.exceptions import ConvergenceWarning

import cvxreg


@pytest.fixture
def raw_prices():
    """Non-negative ridge, on columns and prices of very different sizes."""
    rng = np.random.default_rng(0)
    X = rng.lognormal(size=(200, 4)) * [1, 3e3, 40, 1e-2] + [-120, 0, 0, 0]
    y = X @ [-9e3, 30, 500, 2e6] + 7e4 * rng.normal(size=200)
    stated = cvxreg.Ridge(alpha=0.1).primal(X, y)
    problem = cp.Problem(stated.objective, [*stated.constraints, stated.var_dict["w"] >= 0])
    return problem, cvxreg.Ridge(alpha=0.1, positive=True).fit(X, y)


@pytest.mark.parametrize("name", ["auto", "CLARABEL", "OSQP", "SCS", "ECOS", "HIGHS"])
def test_raw_prices_under_every_solver(raw_prices, name):
    if name not in ("auto", *cp.installed_solvers()):
        pytest.skip(f"{name} is not installed")
    problem, fitted = raw_prices
    assert cvxreg.solve(problem, name).ok
    assert problem.solver_stats.solver_name == name.replace("auto", "CLARABEL")
    assert problem.value == pytest.approx(fitted.certificate_.primal, rel=1e-6)
    assert problem.var_dict["w"].value == pytest.approx(fitted.coef_, rel=1e-2, abs=1)


def test_every_multiplier_is_reported_with_cvxpys_signs():
    x = cp.Variable(3, name="x", nonneg=True)
    u = cp.Variable(name="u", bounds=[-1, 2])
    budget = (cp.sum(x) == 1).set_label("budget")
    objective = -cp.sum_squares(x - np.array([3, 1, -2])) + 5 * u
    certificate = cvxreg.solve(cp.Problem(cp.Maximize(objective), [budget, x[0] <= 0.75]))
    expected = {"budget": 1.5, "constraint 2": 3, "x ≥ 0": [0, 0, 5.5]}
    expected |= {"u ≥ its lower bound": 0, "u ≤ its upper bound": 5}
    assert list(certificate.multipliers) == list(expected)
    for name, value in expected.items():
        assert certificate.multipliers[name] == pytest.approx(value, abs=1e-5)
    assert budget.dual_value == pytest.approx(1.5, abs=1e-5)
    assert json.loads(json.dumps(certificate.to_dict(), allow_nan=False))["signs"] == certificate.signs
    assert pickle.loads(pickle.dumps(certificate)).to_dict() == certificate.to_dict()


def test_other_optimal_multipliers_are_as_good():
    x = cp.Variable(2, nonneg=True, value=[0, 0])
    problem = cp.Problem(cp.Minimize(cp.sum_squares(x + 1) + cp.norm1(x)), [x[0] == x[1], x[0] >= 0])
    for tie, floor, right in [(2.5, 0.0, True), (-0.5, 2.0, True), (3.5, 0.0, False), (0.0, 3.5, False)]:
        for constraint, multiplier in zip(problem.constraints, (tie, floor), strict=True):
            constraint.save_dual_value(multiplier)
        assert cvxreg.check_kkt(problem).ok == right


def test_the_worst_constraint_and_entry_are_named():
    X = cp.Variable((2, 3), name="X", value=np.array([[0, 1, 2], [3, 1, 5.0]]))
    problem = cp.Problem(
        cp.Minimize(cp.sum_squares(X - X.value)), [(X[:, 1:] >= X[:, :-1]).set_label("order")]
    )
    assert "primal feasibility: order (X[:, :2] ≤ X[:, 1:]) fails, at entry [1, 0]" in str(
        cvxreg.check_kkt(problem)
    )


def test_an_answer_that_falls_short_is_set_with_a_warning(raw_prices):
    with pytest.warns(ConvergenceWarning, match="Not accepted"):
        assert not cvxreg.solve(raw_prices[0], "SCS", max_iter=2).ok
    assert raw_prices[0].status == "optimal_inaccurate"


@pytest.mark.parametrize("unit", [1e-6, 1, 1e6])
def test_a_conflict_is_named_without_the_constraints_that_take_no_part(unit):
    x = cp.Variable(5, name="x", nonneg=True)
    z = x / unit
    constraints = [z <= 9, z[1] + z[3] <= 1, z[0] == z[2], z[3] >= 1.001, cp.norm(z) <= 50]
    problem = cp.Problem(cp.Minimize(cp.sum(x)), constraints)
    certificate = cvxreg.solve(problem)
    assert (certificate.ok, certificate.confirmed, problem.status, x.value) == (
        False,
        True,
        "infeasible",
        None,
    )
    assert certificate.conflict == {"constraint 2": [], "constraint 4": [], "x ≥ 0": [(1,)]}
    assert cvxreg.check_kkt(problem).conflict == certificate.conflict


def test_cones_and_domains_can_conflict():
    X, x = cp.Variable((2, 2), name="X", PSD=True), cp.Variable()
    found = cvxreg.solve(cp.Problem(cp.Minimize(0), [cp.diag(X) <= 1, X[0, 1] >= 2, cp.trace(X) >= 0]))
    assert set(found.conflict) == {"constraint 1", "constraint 2", "X ⪰ 0"}
    assert set(cvxreg.solve(cp.Problem(cp.Maximize(cp.log(x)), [x <= 5, x <= -1])).conflict) == {
        "constraint 2"
    }


@pytest.mark.parametrize("atom", [cp.square, cp.abs, cp.exp, cp.norm2])
def test_the_direction_that_runs_away_is_named(atom):
    x = cp.Variable(3, name="x")
    problem = cp.Problem(cp.Maximize(x[1] - atom(x[0]) - x[0] ** 2), [x[1] <= 2 * x[2], x[2] <= x[1] / 2 + 1])
    certificate = cvxreg.solve(problem)
    assert (certificate.ok, problem.status, problem.value) == (False, "unbounded", np.inf)
    assert certificate.direction["x"] == pytest.approx([0, 1, 0.5], abs=1e-6)
    assert "x[1] +1, x[2] +0.5" in certificate.verdict


@pytest.mark.parametrize("claim", ["infeasible", "unbounded"])
def test_a_false_claim_is_not_confirmed(raw_prices, claim):
    x = cp.Variable(2)
    for problem in (
        raw_prices[0],
        cp.Problem(cp.Maximize(x[0]), [x[0] <= 1e12, x[1] >= 1e9, x[1] <= 1e9 + 1e-3]),
        cp.Problem(cp.Maximize(x[0] - 1e-12 * cp.sum_squares(x)), [1e-9 * x[0] + x[1] >= 1, x[1] <= 0]),
    ):
        problem.unpack(cp.reductions.solution.Solution(claim, np.inf, {}, {}, {}))
        certificate = cvxreg.check_kkt(problem)
        assert not certificate.confirmed and certificate.verdict.startswith("Not accepted")
        assert cvxreg.solve(problem).ok


def test_refusals():
    x = cp.Variable()
    for objective, message in [
        (cp.Minimize(cp.Variable(boolean=True)), "integer"),
        (cp.Maximize(cp.abs(x)), "not convex"),
        (cp.Minimize(cp.abs(x - cp.Parameter(name="c"))), "parameter c has no value"),
        (cp.Minimize(cp.abs(x - np.inf)), "infinity"),
        (cp.Minimize(cp.transforms.indicator([x >= 0])), "cannot look inside"),
    ]:
        with pytest.raises(cvxreg.InputError, match=message):
            cvxreg.solve(cp.Problem(objective))
    with pytest.raises(cvxreg.InputError, match="only linear and quadratic"):
        cvxreg.solve(cp.Problem(cp.Minimize(cp.exp(x) - x)), "OSQP")


def test_the_maros_meszaros_problems(shared):
    for name, optimum in pd.read_csv(shared / "data/qp/optima.csv").itertuples(index=False):
        problem = read(shared / f"data/qp/{name}.mat")
        problem.solve("CLARABEL", **TIGHT)
        assert cvxreg.check_kkt(problem).ok, name
        problem.solve("CLARABEL", **dict.fromkeys(TIGHT, 1e-3))
        assert problem.value == pytest.approx(optimum, rel=1e-4) or not cvxreg.check_kkt(problem).ok, name
        assert (certificate := cvxreg.solve(problem)).ok, name
        assert problem.value == pytest.approx(optimum, rel=1e-5), name
        assert not certificate.dual > optimum + 1e-6 * abs(optimum), name
