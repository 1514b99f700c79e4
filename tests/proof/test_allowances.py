"""Each step of the proof against exact arithmetic, alone, so that no allowance can hide behind another."""

from dataclasses import replace
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
from awkward import draw
from exact import Exact, decimals, precise
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import cvxreg
from cvxreg import fitting
from cvxreg.data import dataset as datasets
from cvxreg.data.dataset import dataset
from cvxreg.kernels import gram
from cvxreg.numerics.arithmetic import EPS, UNIT
from cvxreg.proof import bounds, verdict
from cvxreg.proof.answer import Point
from cvxreg.proof.bounds import Gap, Primal
from cvxreg.proof.certify import certify
from cvxreg.proof.curvature import Curvature, curvature
from cvxreg.proof.dependence import Dependence
from cvxreg.proof.losses import HuberLoss, Pinball, Square, Tube
from cvxreg.proof.moments import Moments
from cvxreg.proof.penalties import Penalty
from cvxreg.proof.spaces import Balance, Fit, LinearSpace
from cvxreg.proof.squares import certify_squares

seeds = st.integers(0, 2**32 - 1)
exactly = np.vectorize(Fraction, otypes=[object])
LOSSES = [Square(), HuberLoss.of(0.7), Pinball.of(0.25), Tube(epsilon=0.3)]


def value(loss, r):
    if loss.smooth:
        slope = Fraction(max(min(r, loss.high), loss.low))
        return slope * (r - slope / 2)
    epsilon = Fraction(loss.epsilon)
    return Fraction(loss.high) * max(r - epsilon, 0) + Fraction(loss.low) * min(r + epsilon, 0)


def bracket(loss, r, t):
    return value(loss, r) + (t * t / 2 if loss.smooth else Fraction(loss.epsilon) * abs(t)) - t * r


@pytest.mark.parametrize("loss", LOSSES, ids=repr)
@given(seeds, st.sampled_from([0, 2.0**-10]), st.sampled_from([0, 2.0**40]), st.sampled_from([1, 5000]))
def test_the_sums_over_rows(loss, seed, error, y, n):
    rng = np.random.default_rng(seed)
    r, t, c = np.round(rng.normal() * 2**20) / 2**20, rng.uniform(-0.2, 0.2), rng.uniform()
    sums = loss.sums(*(np.full(n, float(one)) for one in (r, error, y + r, t, c)), 1.0)
    r, t, error, total = Fraction(r), Fraction(t), Fraction(error), n * Fraction(c)
    for side in (-1, 1):
        assert sums.least <= total * value(loss, r + side * error)
        assert sums.gap >= total * bracket(loss, r + side * error, t)
        assert sums.most >= total * value(loss, r + side * (2 * error + Fraction(UNIT * y)))


@given(
    seeds,
    st.sampled_from([0, 0.3]),
    st.sampled_from([0, 0.7]),
    st.booleans(),
    st.sampled_from([0, 1e-3]),
    st.booleans(),
)
def test_the_penalty(seed, l1, l2, positive, error, optimal):
    rng, count = np.random.default_rng(seed), 3000
    penalty, w = Penalty(l1, l2, positive), rng.uniform()
    v = l1 + l2 * w if optimal else rng.normal()
    least, most = penalty.value(np.full(count, w))
    kappa, bound = penalty.bracket(*(np.full(count, float(one)) for one in (w, v, error)))
    for side, rounded in ((-1, -1), (-1, 1), (1, -1), (1, 1)):
        a, b = (Fraction(one) * (1 + rounded * Fraction(EPS)) for one in (l1, l2))
        g, at = (
            a * Fraction(w) + b * Fraction(w) ** 2 / 2,
            Fraction(float(kappa)) * (Fraction(v) + side * Fraction(error)),
        )
        beyond = max((at if positive else abs(at)) - a, 0)
        assert least <= count * g <= most
        assert l2 or not beyond
        assert bound >= count * (g + (beyond**2 / (2 * b) if l2 else 0) - Fraction(w) * at)


def table(seed, n=12, p=3, offset=None, intercept=True, form=np.asarray):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, p)) + (10.0 ** rng.integers(0, 12) if offset is None else offset)
    w = rng.normal(size=p)
    y = X @ w + 10.0 ** -rng.integers(0, 17) * rng.normal(size=n)
    return Moments(dataset(form(X), y, rng.uniform(0.5, 2, n)), intercept), w


def columns(moments):
    """Z and the weights, exactly."""
    centred = exactly(moments.data.dense()) - exactly(moments.centre)
    return np.column_stack([centred, [Fraction(moments.intercept)] * moments.n]), exactly(
        moments.data.weights
    )


@pytest.mark.parametrize("route", ["exact", "at", "gram", "products", "from an anchor"])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@given(seed=seeds, intercept=st.booleans())
def test_the_squares_and_their_gradient(route, form, seed, intercept):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(datasets, "SMALL", 0)
        moments, w = table(seed, intercept=intercept, form=form)
    Z, s = columns(moments)
    assert (abs(s @ Z[:, :-1]) * intercept <= moments.sum_bounds).all()
    if route in ("gram", "products"):
        moments.tall = route == "gram"
    elif route == "from an anchor":
        moments.exact(w * (1 + 1e-9), 0.0)
    at = (
        moments.exact(w, 0.0)[0]
        if route == "exact"
        else moments.at(w)
        if route == "at"
        else moments.along(w[None])
    )
    r = exactly(moments.data.y) - exactly(moments.data.dense()) @ exactly(w) - Fraction(at.b[0])
    assert abs(s @ (r * r) / 2 - Fraction(at.loss[0])) <= at.loss_error[0]
    assert (abs((s * r) @ Z - exactly(at.correlation[0])) <= at.correlation_error[0]).all()


@given(seeds, st.sampled_from([0, 3, 7, 10, 13]), st.sampled_from([0, 1e-25, 1]))
def test_the_factor_of_the_hessian(seed, digits, lam):
    rng = np.random.default_rng(seed)
    x, z = rng.normal(size=(2, 9))
    moments = Moments(dataset(np.column_stack([x, x + 10.0**-digits * z]), x, rng.uniform(0.5, 2, 9)), True)
    factored, (Z, s) = curvature(moments, lam, decide_rank=False), columns(moments)
    H, T = Z.T * s @ Z + np.diag(exactly([lam, lam, 0])), exactly(factored.T)
    M = T.T @ H @ T
    assert np.linalg.norm((M - np.eye(3, dtype=int)).astype(float), 2) <= factored.error < 1
    # A gradient along a strong direction cancels in the weak one. Then it is moved within its error.
    for gradient, error in ((H @ exactly([1, 1, 0])).astype(float), 0.0), (np.zeros(3), 1e-3):
        reduced = T.T @ (exactly(gradient) + Fraction(error) * np.array([1, -1, 1]))
        step = reduced
        for _ in range(4):
            step = step + reduced - M @ step
        assert factored.length(gradient, np.full(3, error)) ** 2 >= 2 * reduced @ step - step @ M @ step


def test_a_rough_factor_is_allowed_for():
    moments, gradient = table(0, offset=0)[0], np.ones(4)
    good = curvature(moments, 0.0)
    rough = replace(good, T=0.8 * good.T, error=0.37)
    assert rough.length(gradient, np.zeros(4)) >= good.length(gradient, np.zeros(4))


@given(seeds)
def test_the_image_of_the_multipliers(seed):
    data, rng = table(seed)[0].data, np.random.default_rng(seed)
    space = LinearSpace(data, True)
    Z = exactly(data.X) - exactly(space.centre)
    u = np.linalg.svd(Z.astype(float))[0][:, -1].copy()
    for excess in (0.0, 1e-9):
        v, error = space.balanced_image(u, Balance(excess, (3,)))
        true = exactly(u) * (1 + 4 * Fraction(UNIT) * rng.choice([-1, 1], len(u)))
        assert bounds._excess(u - u.mean()) >= abs(exactly(u - u.mean()) @ (true / exactly(u)))
        true[3] += Fraction(excess)
        assert (abs(true @ Z - exactly(v)) <= error).all()


def solved(name, kind, seed, **parameters):
    estimator, X, y, weights = draw(name, kind, seed)
    model, settings = estimator.set_params(solver="native", **parameters).specification()
    problem = model.bind(dataset(X, y, weights))
    return Exact(estimator, X, y, weights), problem, fitting.solve(problem, settings).answer


@pytest.mark.parametrize("kernel", ["linear", "rbf", "poly"])
@pytest.mark.parametrize("seed", range(8))
@precise
def test_the_residuals_and_the_norm(kernel, seed):
    exact, problem, answer = solved("svr", "ordinary", seed, kernel=kernel)
    weights, space = problem.space.weights(answer.start()), problem.space
    f = (exact.X if exact.K is None else exact.K) @ decimals(weights)
    for fine in (False, True):
        fit = space.evaluate(weights, problem.penalty, fine)
        assert (
            fit.penalty[0]
            <= decimals(weights) @ (decimals(weights) if exact.K is None else f) / 2
            <= fit.penalty[1]
        )
        for one in (fit, Primal.completed(problem, fit).fit):
            assert (abs(exact.y - f - Decimal(one.b) - decimals(one.r)) <= decimals(one.error)).all()


@pytest.mark.parametrize("seed", range(8))
@precise
def test_the_kernels_bracket(seed):
    exact, problem, answer = solved("svr", "ordinary", seed, kernel="rbf", gamma=1e-12)
    a, n = answer.multipliers, len(exact.y)
    fit, signs = (
        problem.space.evaluate(a, problem.penalty),
        np.resize([1, -1], n) * (np.arange(n) < n // 2 * 2),
    )
    for u, excess, rounded in (a, 0.0, 1), (a, 1e-9, 0), (a + signs * 0.1 * np.abs(a).max(), 0.0, 0):
        move = decimals(u) + rounded * 4 * Decimal(UNIT) * abs(decimals(u)) - decimals(a)
        move[0] += Decimal(excess)
        assert (
            problem.space.bracket(fit, problem.penalty, u, Balance(excess, (0,)), 0.0)[1]
            >= move @ exact.K @ move / 2
        )


def test_the_rounding_of_a_kernel_in_predict_counts_in_the_gap():
    X = 20 + np.random.default_rng(0).normal(size=(30, 2))
    model, y = cvxreg.SVR("poly", C=1e-9, gamma=1.0, degree=3), np.sin(np.arange(30.0))
    problem = model.specification()[0].bind(dataset(X, y))
    answer = certify(problem, Point(u=model.fit(X, y)._answers[0].multipliers), 1e-6)
    error = problem.space.gram.evaluate(answer.multipliers, False)[2]
    assert answer.certificate.excess >= 1e-9 * error[np.abs(answer.residuals) > 0.1].sum()


@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("svr", {"kernel": "linear"}),
        ("svr", {"kernel": "rbf"}),
        ("nu-svr", {"kernel": "linear", "nu": 0.3}),
        ("quantile", {"alpha": 0.05, "quantile": 0.3, "fit_intercept": True}),
        ("quantile", {"alpha": 0, "quantile": 0.3}),
        ("huber", {"alpha": 0, "delta": 0.2}),
        ("lasso", {"alpha": 0.1}),
        ("least-squares", {"positive": True}),
    ],
)
@pytest.mark.parametrize("seed", range(6))
@precise
def test_what_a_repair_leaves_over_is_charged(name, parameters, seed):
    """With no repair at all, and the multipliers that flatter a wrong predictor most."""
    exact, problem, answer = solved(name, "ordinary", seed, **parameters)
    rng, optimum, space, loss = np.random.default_rng(seed), exact.optimum(), problem.space, problem.loss
    for size in (0, 1e-3, 0.03, 0.3, 1):
        weights = space.weights(answer.start())
        weights = weights * np.abs(1 + size * rng.normal(size=len(weights))) * (size < 1)
        best = Primal.completed(problem, space.evaluate(weights, problem.penalty))
        for shift in (0, 0.01, 0.3) if problem.intercept else (0,):
            primal = replace(
                best,
                fit=replace(
                    best.fit, b=best.fit.b + shift, r=best.fit.r - shift, error=best.fit.error + 1e-14
                ),
            )
            predictor = replace(
                space.predictor(weights, None, primal.fit.b), epsilon=primal.problem.loss.epsilon
            )
            flattering = primal.problem.loss.slope(primal.fit.r)
            own = (
                flattering
                if answer.multipliers is None
                else np.clip(answer.multipliers / problem.c, loss.low, loss.high)
            )
            for t in (flattering, own, (own + flattering) / 2):
                sums = primal.sums(t)
                gaps = [] if problem.penalty.absent else [bounds.by_scaling(primal, t, sums, 0.0)]
                gaps += [] if problem.penalty.l2 else [bounds.by_projection(primal, t, sums, 0.0)]
                assert min(gap.total for gap in gaps) >= exact.objective(predictor) - optimum


@given(seeds)
def test_the_last_steps(seed):
    least, gap, unit = np.random.default_rng(seed).uniform(0.1, 1, 3) * [1, 1e-3, 1]
    problem = replace(cvxreg.Ridge().specification()[0].bind(dataset(np.eye(2), [1, 2])), unit=unit)
    proof = verdict.certificate(
        problem, verdict.Bounds(least, least, 1e-9, Gap(gap, gap), 1.0), 1e-6, (), 0, ()
    )
    least, gap, unit = map(Fraction, (least, gap, unit))
    assert proof.dual <= (least - gap) * unit
    assert proof.primal >= (least + Fraction(1e-9)) * unit
    assert proof.excess >= gap * unit


@given(seeds)
def test_the_squares_allow_for_a_wrong_intercept_and_for_what_predict_rounds(seed):
    rng = np.random.default_rng(seed)
    X, y, model = rng.normal(size=(6, 1)), 1e9 + rng.normal(size=6), cvxreg.Ridge(1e3)
    problem, exact = model.specification()[0].bind(dataset(X, y)), Exact(model, X, y)
    for shift in (0, 0.5):
        at = problem.moments.exact(model.fit(X, y).coef_, model.intercept_ + shift)[0]
        (answer,) = certify_squares([problem], at, 1e-6, factor=False)
        assert answer.certificate.dual <= exact.optimum()
        assert answer.certificate.primal >= exact.objective(answer.predictor, answer.predictor(X))


@pytest.mark.parametrize("model", [cvxreg.LeastSquares(), cvxreg.Huber(10.0)], ids=repr)
@pytest.mark.parametrize("seed", range(10))
def test_a_dependence_is_bounded_as_the_problem_without_one_of_its_columns(model, seed):
    rng = np.random.default_rng(seed)
    x = 1e7 + rng.normal(size=8)
    X, y = np.column_stack([x, x * 1.1]), x - 1e7 + 0.1 * rng.normal(size=8)
    proof = model.fit(X, y).certificate_
    kept = curvature(Moments(dataset(X, y), True), 0.0).dependence.basis
    assert len(kept) == 1
    assert (
        proof.dual
        <= Exact(model, X[:, kept] if "dependent in every row" in proof.verdict else X, y).optimum()
    )


@pytest.mark.parametrize("rows", [1, 3, 60])
def test_columns_that_differ_in_a_few_rows_by_more_than_rounding_are_not_dependent(rows):
    start = 1.7e9 + np.random.default_rng(0).uniform(0, 1e3, 2000)
    end = start + 8 * np.spacing(start) * (np.arange(2000) < rows)
    assert not len(
        curvature(Moments(dataset(np.column_stack([start, end]), start), True), 0.0).dependence.columns
    )


@pytest.mark.parametrize("seed", range(5))
def test_repeated_rows_of_a_wide_table(seed):
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(3, 20))[[0, 1, 2, 0, 0]], rng.normal(size=5)
    model = cvxreg.LeastSquares().fit(X, y)
    exact = Exact(model, X, y)
    assert exact.objective(model._answers[0].predictor) - exact.optimum() <= model.certificate_.excess
    assert (model.certificate_.ok, model.certificate_.premises) == (True, ())


def test_a_stored_kernel_that_is_not_quite_symmetric():
    K, a = np.eye(3) + np.triu(np.full((3, 3), 1e-15), 1), np.array([1.0, 2.0, 3.0])
    hi, lo, error = gram.tested(K, True).evaluate(a, False)
    assert (abs((exactly(K) + exactly(K.T)) @ exactly(a) / 2 - exactly(hi) - exactly(lo)) <= error).all()


@pytest.mark.parametrize(
    "model", [cvxreg.SVR("precomputed", C=1e6), cvxreg.KernelRidge(1e-9, "precomputed")], ids=repr
)
def test_a_kernel_that_is_slightly_indefinite_cannot_hide_a_better_dual_point(model):
    """a = 0 is stationary, but the dual rises along (1, −1, 0)."""
    K = np.array([[1, 1 + 1e-7, 0], [1 + 1e-7, 1, 0], [0, 0, 1]])
    problem = model.specification()[0].bind(dataset(K, [1.0, 1.0, 0.0]))
    a = np.linalg.lstsq(K, [1.0, 1.0, 0.0])[0] if not problem.intercept else np.array([0.2, 0.2, -0.4])
    assert not certify(problem, Point(u=a), 1e-6).certificate.ok


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_the_gram_matrix(form, monkeypatch):
    monkeypatch.setattr(datasets, "SMALL", 0)
    moments = table(0, n=200, offset=1, form=form)[0]
    (G, sizes, gamma), (Z, s) = moments.bounded_gram, columns(moments)
    Z = np.column_stack([Z, exactly(moments.data.y) - Fraction(moments.level)])
    assert (abs(Z.T * s @ Z - exactly(G)) <= gamma * np.outer(sizes, sizes)).all()


def test_a_residual_that_is_lost_even_in_twice_the_precision():
    X, w = np.array([[1e20 / 3, 1e-20, -1e20 / 3]]), np.array([0.1, 1, 0.1])
    at = Moments(dataset(X, [0.0]), False).exact(w, 0.0)[0]
    assert at.loss[0] + at.loss_error[0] >= Fraction(1e-20) ** 2 / 2 > at.loss[0]


def test_a_constant_column_cancels_only_to_the_second_order():
    rng = np.random.default_rng(0)
    data = dataset(
        np.tile(rng.normal(size=30), (50, 1)),
        rng.normal(size=50) * 10.0 ** rng.integers(-20, 0, 50),
        rng.uniform(size=50),
    )
    space = LinearSpace(replace(data, centre=data.X[0]), True)
    at, (v, error) = space.moments.exact(np.zeros(30), 0.0)[0], space.image(data.y)
    for found, allowed in ((at.correlation[0, :-1], at.correlation_error[0, :-1]), (v, error)):
        assert found.any()
        assert (abs(found) <= allowed).all()


def test_long_sums_whose_roundings_all_go_one_way():
    n, x = 200_000, Fraction(0.3)
    at = Moments(dataset(np.full((n, 1), 0.3), np.full(n, 0.3)), False).along(np.zeros((1, 1)))
    assert abs(Fraction(at.loss[0]) - n * x * x / 2) <= at.loss_error[0]
    assert abs(Fraction(at.correlation[0, 0]) - n * x * x) <= at.correlation_error[0, 0]


def test_a_gradient_that_cancels_against_the_factor():
    factored = Curvature(np.array([[1.0], [1.0], [-1.0]]), 0.0, Dependence.none(2))
    for gradient in ([1e20, 1, 1e20], [1, 1e20, 1e20]):  # whichever two are added first
        assert factored.length(np.array(gradient), np.zeros(3)) >= 1


def test_an_error_too_small_to_change_a_residuals_float():
    problem = cvxreg.SVR("linear", epsilon=0.3).specification()[0].bind(dataset([[1.0]], [0.0]))
    fit = Fit(np.zeros(1), 0.0, np.array([0.3]), np.array([1e-25]), (0.0, 0.0))
    assert Primal(problem, fit, (0.0, 0.0)).sums(np.zeros(1)).gap >= 1e-25


def test_a_budget_that_rounding_may_have_overspent():
    problem = (
        cvxreg.NuSVR("linear", nu=0.1).specification()[0].bind(dataset(np.zeros((10, 1)), np.arange(10)))
    )
    primal = Primal.completed(problem, problem.space.evaluate(np.zeros(1), problem.penalty))
    t = np.array([-0.5] + [0] * 8 + [0.5])
    assert bounds.by_scaling(primal, t, primal.sums(t), 0.0).total == np.inf


def test_a_projection_may_not_break_a_column_that_it_leaves_out():
    x, z = np.random.default_rng(0).normal(size=(2, 20))
    model, X = cvxreg.LeastSquares(positive=True), np.column_stack([x, x + z])
    problem = model.specification()[0].bind(dataset(X, x + z))
    primal = Primal.completed(problem, problem.space.evaluate(np.array([9.0, 0]), problem.penalty))
    sums = primal.sums(primal.fit.r)
    assert bounds.by_projection(primal, primal.fit.r, sums, 0.0).total >= sums.least  # the optimum is 0


def test_the_squares_about_a_centre_that_is_not_the_mean():
    x, model = np.linspace(-1, 1, 9), cvxreg.Ridge(0.01)
    data = replace(dataset(x[:, None], x), centre=np.array([-1.0]))
    # The gradient in w about that centre is zero here, though w and b are both wrong.
    w, b = 2.0, -(x @ x + 0.02) / 9
    problem = model.specification()[0].bind(data)
    (answer,) = certify_squares([problem], problem.moments.exact(np.array([w]), b)[0], 1e-6, factor=False)
    assert answer.certificate.dual <= Exact(model, data.X, x).optimum()


@pytest.mark.parametrize("off", [-0.01, 0.01])
def test_the_squares_from_a_rough_loss(off):
    exact, problem, best = solved("ridge", "ordinary", 0, positive=False)
    at = problem.moments.at(best.predictor.coef)
    rough = replace(at, loss=at.loss * (1 + off), loss_error=at.loss * 0.011)
    proof = certify_squares([problem], rough, 1e-6)[0].certificate
    assert proof.dual <= exact.optimum() <= proof.primal
