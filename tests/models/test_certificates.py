"""The certificate must reject wrong points, and its bounds must hold at any point."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cvxreg import fitting
from cvxreg.certificate import Certificate, Condition
from cvxreg.data.dataset import dataset
from cvxreg.models import SVR, ElasticNet, Huber, KernelRidge, Lasso, LeastSquares, NuSVR, Quantile, Ridge
from cvxreg.proof import scaling
from cvxreg.proof.answer import Point, Side
from cvxreg.proof.bounds import Primal
from cvxreg.proof.certify import by_brackets, certify
from cvxreg.proof.repair import feasible
from cvxreg.solvers.attempts import Settings
from cvxreg.solvers.backends import backend
from cvxreg.solvers.worker import solve_here

MODELS = [
    LeastSquares(),
    LeastSquares(False),
    Ridge(alpha=3.0),
    Ridge(False, 3.0),
    SVR("linear", C=2.0, epsilon=0.4),
    SVR("rbf", C=2.0, epsilon=0.4),
    SVR("poly", C=2.0, coef0=1.0, degree=2, epsilon=0.0),
    NuSVR("linear", C=2.0, nu=0.4),
    NuSVR("rbf", C=2.0, nu=0.4),
    Lasso(0.3),
    ElasticNet(0.3, positive=True),
    Quantile(0.3, 0.05),
    Quantile(0.8, 0.0, False),
    Huber(0.5),
    Huber(0.5, 2.0),
    KernelRidge("rbf", fit_intercept=True),
    LeastSquares(positive=True),
]
seeds = st.integers(0, 2**32 - 1)


def optimum(instance, form="primal"):
    statement = scaling.rescaled(instance, instance.data.y, form)
    options = backend("CLARABEL").options(1e-11)
    _, values, objective = solve_here(statement.objective, statement.constraints, "CLARABEL", options)
    return statement.restore(values), objective * statement.unit


def changed(point, change):
    """With change(name, value) in place of each variable and multiplier."""

    def parts(holder, names, star=""):
        values = {name: getattr(holder, name) for name in names}
        return {name: change(name + star, value) for name, value in values.items() if value is not None}

    point = replace(point, **parts(point, ("w", "u", "b", "r", "epsilon")))
    if point.sides is None:
        return point
    above, below = (
        Side(**parts(side, ("alpha", "xi", "beta"), star))
        for side, star in zip(point.sides, ("", "_star"), strict=True)
    )
    return replace(point, sides=(above, below), u=above.alpha - below.alpha)


def random_data(seed, weighted=True):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(14, 3)) + rng.normal(size=3)
    return rng, dataset(
        X, X @ rng.normal(size=3) + rng.normal(size=14) + 2, rng.uniform(0.2, 3, 14) if weighted else None
    )


def bump(name, row, amount):
    def corrupt(point, rows):
        def change(which, value):
            value = np.array(value)
            value[() if row is None or which != name else rows.get(row, row)] += amount * (which == name)
            return value

        return changed(point, change)

    return corrupt


SVR_CORRUPTIONS = {
    "primal feasibility: tube": bump("xi", "above", -0.3),
    "primal feasibility: tube_star": bump("xi_star", "below", -0.3),
    "primal feasibility: xi": bump("xi", "inside", -0.05),
    "primal feasibility: xi_star": bump("xi_star", "inside", -0.05),
    "dual feasibility: alpha": bump("alpha", "inside", -0.1),
    "dual feasibility: alpha_star": bump("alpha_star", "inside", -0.1),
    "dual feasibility: beta": bump("beta", "above", -0.1),
    "dual feasibility: beta_star": bump("beta_star", "below", -0.1),
    "stationarity: w": bump("w", 1, 1.0),
    "stationarity: b": bump("alpha", "inside", 0.5),
    "stationarity: xi": bump("beta", "inside", 0.1),
    "stationarity: xi_star": bump("beta_star", "inside", 0.1),
    "complementary slackness: alpha": bump("alpha", "below", 0.2),
    "complementary slackness: alpha_star": bump("alpha_star", "above", 0.2),
    "complementary slackness: beta": bump("xi", "inside", 0.2),
    "complementary slackness: beta_star": bump("xi_star", "inside", 0.2),
    "complementary slackness: both sides": bump("alpha_star", "above", 0.5),
}
SQUARES_CORRUPTIONS = {
    "primal feasibility: r": bump("r", 5, 0.1),
    "stationarity: r": bump("u", 5, 0.1),
    "stationarity: w": bump("u", 5, 0.5),
    "stationarity: b": bump("u", 5, 0.5),
}
QUANTILE_CORRUPTIONS = {
    "dual feasibility: u": bump("alpha", "above", 0.1),
    "stationarity: w": bump("alpha", 5, 2.0),
    "stationarity: b": bump("alpha", 5, 0.5),
    "complementary slackness: u": bump("alpha", "above", -0.1),
}
NU_CORRUPTIONS = {
    "primal feasibility: epsilon": bump("epsilon", None, -5.0),
    "dual feasibility: budget": bump("alpha", "inside", 0.5),
    "complementary slackness: epsilon": bump("alpha", "above", -1.0),
}
CORRUPTIONS = [
    (MODELS[4], SVR_CORRUPTIONS),
    (MODELS[5], SVR_CORRUPTIONS),
    (MODELS[0], SQUARES_CORRUPTIONS),
    (MODELS[2], SQUARES_CORRUPTIONS),
    (MODELS[7], SVR_CORRUPTIONS | NU_CORRUPTIONS),
    (MODELS[9], SQUARES_CORRUPTIONS),
    (MODELS[10], SQUARES_CORRUPTIONS | {"primal feasibility: w": bump("w", 1, -0.1)}),
    (MODELS[11], QUANTILE_CORRUPTIONS),
    (MODELS[13], SQUARES_CORRUPTIONS | {"dual feasibility: u": bump("u", "above", 0.1)}),
    (MODELS[15], SQUARES_CORRUPTIONS),
]


@pytest.mark.parametrize(("model", "corruptions"), CORRUPTIONS, ids=lambda value: getattr(value, "label", ""))
def test_each_condition_fails_by_name(sample, model, corruptions):
    instance = model.bind(dataset(*sample))
    point, _ = optimum(instance)
    right = certify(instance, point, 1e-6)
    assert right.certificate.ok
    assert set(right.certificate.conditions.condition) == set(corruptions)
    r = right.residuals if right.residuals is not None else np.zeros(1)
    rows = {"above": r.argmax(), "below": r.argmin(), "inside": np.abs(r).argmin()}
    for name, corrupt in corruptions.items():
        wrong = corrupt(point, rows)
        certificate = certify(instance, wrong, 1e-6).certificate
        assert name in certificate.failed
        assert not certificate.ok
        assert name in str(certificate).splitlines()[0]


def test_the_worst_row_is_the_users_row(sample):
    instance = MODELS[0].bind(dataset(*sample, [0, 0] + [1] * 38))
    point, _ = optimum(instance)
    point = bump("r", 5, 1.0)(point, {})
    assert (
        certify(instance, point, 1e-6)
        .certificate.conditions.set_index("condition")
        .worst_row["primal feasibility: r"]
        == 7
    )


@pytest.mark.parametrize("model", MODELS, ids=lambda model: model.label)
@given(seeds, st.integers(-9, 1))
def test_bounds_enclose_the_optimum_at_any_point(model, seed, power):
    rng, data = random_data(seed % 3)
    rng, instance = np.random.default_rng(seed), model.bind(data)
    point, value = optimum(instance, "dual")
    moved = changed(point, lambda name, part: part + 10.0**power * rng.normal(size=np.shape(part)))
    certificate = certify(instance, moved, 1e-6).certificate
    assert certificate.dual <= value * (1 + 1e-9)
    assert certificate.primal >= value * (1 - 1e-9)
    assert not certificate.ok or certificate.primal <= value * (1 + 1.001e-6)


@pytest.mark.parametrize(
    "model", [MODELS[k] for k in (0, 1, 2, 3, 4, 7, 9, 10, 11, 12, 13, 14, 16)], ids=lambda model: model.label
)
@given(seeds, st.booleans())
def test_the_upper_bound_is_the_stated_primal_at_random_points(model, seed, weighted):
    rng, data = random_data(seed, weighted)
    instance = model.bind(data)
    answer = certify(instance, Point(rng.normal(size=3), np.zeros(14)), 1e-6)
    w = answer.predictor.coef
    r, epsilon = data.y - answer.predictor(data.X), answer.predictor.epsilon or 0
    values = {"w": w, "b": answer.predictor.intercept, "r": r, "epsilon": epsilon}
    values |= {"xi": np.maximum(r - epsilon, 0), "xi_star": np.maximum(-r - epsilon, 0)}
    problem = scaling.plain(instance, "primal").problem()
    for name, variable in problem.var_dict.items():
        variable.value = values[name]
    assert all(np.max(constraint.violation()) < 1e-12 for constraint in problem.constraints)
    assert answer.certificate.primal == pytest.approx(problem.objective.value, rel=1e-11)


@pytest.mark.parametrize("model", [MODELS[k] for k in (5, 6, 8)], ids=lambda model: model.label)
@given(seeds)
def test_the_lower_bound_is_the_stated_dual_at_random_points(model, seed):
    rng, data = random_data(seed)
    instance = model.bind(data)
    a = instance.c * feasible(instance, 0.02 * (data.y - data.y.mean() + rng.normal(size=14)))
    point = {"alpha": np.maximum(a, 0), "alpha_star": np.maximum(-a, 0)}
    problem = scaling.plain(instance, "dual").problem()
    for name, variable in problem.var_dict.items():
        variable.value = point[name]
    assert all(np.max(constraint.violation()) < 1e-12 for constraint in problem.constraints)
    assert certify(instance, Point(u=a), 1e-20).certificate.dual == pytest.approx(
        max(problem.objective.value, 0), abs=1e-9
    )


@pytest.mark.parametrize("unit", [1e-12, 1e12])
def test_the_verdict_does_not_depend_on_units(sample, unit):
    X, y = sample
    point, _ = optimum(SVR("linear", epsilon=0.4).bind(dataset(X, y)))
    point = replace(point, w=point.w + 0.01)
    found = [
        certify(
            SVR("linear", C=k, epsilon=0.4 * k).bind(dataset(X, k * y)),
            changed(point, lambda name, part, k=k: k * part),
            1e-6,
        ).certificate
        for k in (1.0, unit)
    ]
    assert not found[0].ok
    assert found[1].gap == pytest.approx(found[0].gap, rel=1e-6)
    assert found[1].failed == found[0].failed


@pytest.mark.parametrize("model", [MODELS[k] for k in (0, 1, 2, 3, 9, 10, 16)], ids=lambda model: model.label)
@given(seeds, st.integers(-6, -2))
def test_the_certificate_of_the_squares_agrees_with_the_general_one(model, seed, power):
    rng, data = random_data(seed)
    instance = model.bind(data)
    best = fitting.solve(instance, Settings("native")).answer
    w = best.predictor.coef * (1 + 10.0**power * rng.normal(size=3))
    special = certify(instance, Point(w), 1e-14).certificate
    primal = Primal.completed(instance, instance.space.evaluate(w, instance.penalty))
    general = by_brackets(primal, instance.c * (data.y - best.predictor(data.X)), 1e-14).certificate
    assert (special.primal, special.dual) == pytest.approx((general.primal, general.dual), rel=1e-4)
    assert special.excess >= general.excess * 0.99 - 1e-11 * special.scale  # the general one has the best u


def test_a_small_gradient_is_not_enough():
    rng = np.random.default_rng(0)
    x, z = rng.normal(size=(2, 30))
    instance = LeastSquares().bind(dataset(np.column_stack([x, x + 1e-9 * z]), x + z))
    certificate = certify(instance, Point(np.array([np.polyfit(x, x + z, 1)[0], 0])), 1e-6).certificate
    assert not certificate.failed
    assert certificate.gap > 0.9
    assert not certificate.ok


def test_an_infeasible_dual_point_is_repaired_and_the_repair_shown(sample):
    instance = MODELS[5].bind(dataset(*sample))
    point, value = optimum(instance, "dual")
    certificate = certify(
        instance, changed(point, lambda name, part: 1.5 * part if "alpha" in name else part), 1e-6
    ).certificate
    assert certificate.dual <= value * (1 + 1e-9)
    assert certificate.repair > 0.1


def test_what_rounding_hides_is_not_certified():
    # No float64 intercept near 1e17 comes within the residuals' size of the right one.
    x = 1e15 + np.arange(10) * 8.0
    solve = fitting.solve(
        LeastSquares().bind(dataset(x[:, None], 100.1 * (x - 1e15) + np.sin(np.arange(10)))),
        Settings("native"),
    )
    assert not solve.ok


@pytest.mark.parametrize(
    ("primal", "dual", "residual"), [(np.nan, 1, 0), (1, np.nan, 0), (1, 2, 0), (1, 1, np.nan)]
)
def test_nan_and_crossed_bounds_fail(primal, dual, residual):
    assert not Certificate(primal, dual, 1.0, 1e-6, (Condition.measure("c", "", residual, 1.0),)).ok
