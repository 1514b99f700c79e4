"""`derive`: the textbook's duals, and a true dual of any primal that is made from the atoms."""

import runpy

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from more_pairs import PAIRS
from mutants import least

from cvxreg import InputError, NotCertifiedError, derive, verify
from cvxreg.derivations.calling import build
from cvxreg.models import MODELS
from cvxreg.symbolic import conjugates

LOSSES = [
    "cp.sum_squares(r)",
    "cp.norm1(r)",
    "cp.norm(r, 2)",
    "cp.norm_inf(r)",
    "cp.pnorm(r, 3)",
    "cp.sum(cp.huber(r, t))",
    "cp.sum(cp.pos(cp.abs(r) - t))",
    "cp.sum_squares(cp.pos(r))",
    "cp.sum(cp.maximum(r, -t * r, 2 * r - 1))",
    "cp.sum(cp.logistic(r))",
    "cp.log_sum_exp(r)",
    "cp.sum(cp.exp(r / 4))",
    "cp.max(r)",
    "s @ cp.square(r)",
    "s @ cp.neg(r)",
    "cp.sum(cp.power(cp.abs(r), 1.5))",
    "cp.square(cp.norm1(r))",
]
PENALTIES = [
    "cp.sum_squares(w)",
    "cp.norm1(w)",
    "cp.norm(w[:2]) + cp.norm(w[2:])",
    "cp.norm(w[:2]) + cp.norm(w[1:])",
    "cp.quad_form(w, P)",
    "cp.norm1(cp.diff(w))",
    "-cp.sum(cp.entr(w))",
    "-cp.sum(cp.log(w))",
    "cp.sum_squares(w[1:])",
    "cp.norm1(P + cp.diag(w))",
    "cp.lambda_max(P + cp.diag(w))",
    "-cp.log_det(P + cp.diag(w))",
    "cp.normNuc(X @ cp.diag(w))",
]
CONSTRAINTS = [
    "w >= 0",
    "cp.sum(w) == 1",
    "w <= 1 + t",
    "cp.norm(w) <= 1 + t",
    "cp.sum_squares(w) <= 1 + t",
    "cp.quad_form(w, P) <= 9",
    "cp.norm1(w - 1) <= 4",
    "cp.SOC(b + 9, w)",
    "cp.log_sum_exp(w) <= 3",
    "cp.sum(cp.entr(w)) >= 0.1",
    "P >> cp.diag(w) / 9",
]


def data(rng):
    n, p = rng.integers(5, 9), rng.integers(3, 6)
    M = rng.normal(size=(p, p))
    arrays = {"X": rng.normal(size=(n, p)), "y": rng.normal(0, 2, n), "s": rng.uniform(0.5, 2, n)}
    return {**arrays, "P": M @ M.T / p + np.eye(p), "t": rng.uniform(0.3, 3), "lam": rng.uniform(0.3, 3)}


@settings(max_examples=40)
@given(
    st.lists(st.sampled_from(LOSSES), min_size=1, max_size=2),
    st.lists(st.sampled_from(PENALTIES), max_size=2),
    st.lists(st.sampled_from(CONSTRAINTS), max_size=2, unique=True),
    st.sampled_from(["cp.Minimize(cost)", "cp.Maximize(-cost)"]),
)
def test_the_dual_of_a_random_primal_has_its_optimum(losses, penalties, constraints, objective):
    scope = {"cp": cp}
    loss, penalty = " + ".join(losses), " + ".join(["cp.abs(b)", *penalties])
    source = f"""def primal(X, y, s, P, t, lam):
        w, b = cp.Variable(X.shape[1]), cp.Variable()
        r = y - X @ w - b
        cost = {loss} + lam * ({penalty}) + cp.sum_squares(w) + b**2
        return {objective}, [{", ".join(constraints)}]"""
    exec(source, scope)
    derived, unseen = derive(scope["primal"], instances=data), data(np.random.default_rng(99))
    values = [cp.Problem(*scope["primal"](**unseen)).solve("CLARABEL")]
    goal, named = derived.dual(**unseen)
    values.append(cp.Problem(goal, list(named.values())).solve("CLARABEL"))
    assert values[1] == pytest.approx(values[0], rel=1e-4, abs=1e-4), derived


@pytest.mark.parametrize("name", PAIRS)
def test_a_standard_dual_is_derived_and_proven(name):
    primal, dual, options = PAIRS[name]
    derived = derive(primal, **options)
    outcome = verify(primal, dual, **options)
    assert len(derived.program.variables) <= 2 * len(outcome.formulas()["The dual"].variables)
    assert outcome.ok and outcome.proven, outcome


@pytest.mark.parametrize("name", MODELS)
def test_what_is_derived_for_a_model_is_verified(name):
    derived = derive(name)
    outcome = verify(name, derived.dual, derived.relations)
    assert outcome.ok and outcome.proven, outcome


def test_the_svr_dual_is_the_textbooks():
    assert str(derive("svr")).splitlines()[:5] == [
        "maximise    yᵀ(α − α*) − εΣ(α + α*) − ½‖Xᵀ(α − α*)‖²",
        "subject to  Σ(α − α*) = 0",
        "            0 ≤ α ≤ C",
        "            0 ≤ α* ≤ C",
        "recovering  w = Xᵀ(α − α*)",
    ]


def test_the_kernel_form_takes_k():
    derived = derive("svr", kernel=True)
    assert "½(α − α*)ᵀK(α − α*)" in str(derived) and verify("svr", derived.dual).proven
    with pytest.raises(InputError, match="no kernel form"):
        derive("least-squares", kernel=True)


def test_the_source_runs_by_itself_and_keeps_a_default(tmp_path):
    def primal(X, y, lam=2.0):
        w = cp.Variable(X.shape[1])
        return cp.Minimize(cp.sum_squares(y - X @ w) + lam * cp.sum_squares(w))

    dual = runpy.run_path(str(derive(primal).save(tmp_path / "dual.py")))["dual"]
    X, y = np.ones((1, 1)), np.array([3.0])
    for given_lam, optimum in (({}, 6), ({"lam": 8}, 8)):  # 9λ/(1 + λ)
        assert cp.Problem(dual(X, y, **given_lam)[0]).solve() == pytest.approx(optimum)


def test_a_singular_matrix_is_not_inverted():
    primal, _, options = PAIRS["quadratic_programme"]
    arguments = {"P": np.diag([1.0, 0]), "q": np.ones(2), "A": -np.eye(2), "b": np.array([3.0, 2])}
    assert least(build(derive(primal, **options).dual, arguments)) == pytest.approx(2.5)
    assert "P⁻¹" in str(derive(primal, {"P": "pd"}))


def test_a_dual_for_fixed_groups_refuses_others():
    def primal(X, y, groups):
        w = cp.Variable(X.shape[1])
        return cp.Minimize(cp.sum_squares(y - X @ w) + sum(cp.norm(w[g]) for g in groups))

    def instances(rng, p=4):
        return {"X": rng.normal(size=(6, p)), "y": rng.normal(size=6), "groups": [[0, 2], [1, 3]]}

    dual, rng = derive(primal, instances=instances).dual, np.random.default_rng(0)
    for other in ({**instances(rng), "groups": [[0, 1], [2, 3]]}, instances(rng, p=5)):
        with pytest.raises(ValueError, match="holds only for"):
            dual(**other)


@pytest.mark.parametrize(
    ("objective", "message"),
    [
        (lambda r, y: -cp.geo_mean(r), "cvxpy.geo_mean"),
        (lambda r, y: cp.sum_largest(r, 2), "cvxpy.sum_largest"),
        (lambda r, y: -cp.norm1(r), "not known to make it convex"),
        (lambda r, y: y @ cp.abs(r), "not known to make it convex"),
        (lambda r, y: cp.norm1(r) if len(y) < 100 else cp.norm2(r), "value of data or of a size"),
    ],
)
def test_what_has_no_formula_is_refused_by_name(objective, message):
    with pytest.raises(InputError, match=message):
        derive(lambda X, y: cp.Minimize(objective(y - X @ cp.Variable(X.shape[1]), y)))


def test_a_wrong_conjugate_is_caught_before_it_is_returned(monkeypatch):
    monkeypatch.setattr(conjugates, "FOUR", conjugates.TWO)
    with pytest.raises(NotCertifiedError, match="withheld"):
        derive("ridge")
