"""Problems that are none of our models: the diagnoses must come from their own Lagrangians."""

import runpy
from pathlib import Path

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cvxreg.derivations import verify, verify_equivalence

WORKED = Path(__file__).resolve().parents[2] / "problems" / "derivations"


def texts(outcome):
    return " ".join([outcome.summary, *(finding.text for finding in outcome.findings)])


def programmes(rng):
    m, n = rng.integers(3, 6), rng.integers(3, 7)
    return {"A": rng.uniform(0.2, 2, (m, n)), "b": rng.uniform(1, 5, m), "c": rng.uniform(1, 4, n)}


def production(A, b, c):
    x = cp.Variable(A.shape[1], name="x", nonneg=True)
    return cp.Maximize(c @ x), {"price": A @ x <= b}


def prices(keep=(0, 1), weight=1.0):
    def dual(A, b, c):
        price = cp.Variable(len(b), name="price")
        constraints = [A.T @ price >= c, price >= 0]
        return cp.Minimize(weight * b @ price), [constraints[index] for index in keep]

    return dual


def test_a_maximised_linear_programme():
    assert verify(production, prices(), instances=programmes).verdict == "holds"
    lost = verify(production, prices([1]), instances=programmes)
    assert "Aᵀ·price ≥ c is missing. It comes from stationarity in x" in texts(lost), lost
    assert lost.counterexample.arguments["A"].size <= 2 and (lost.counterexample.arguments["A"] > 0).all()
    assert "price ≥ 0 is missing" in texts(verify(production, prices([0]), instances=programmes))


@settings(max_examples=6)
@given(st.floats(1.01, 20), st.booleans(), st.integers(0, 1000))
def test_any_factor_is_refuted_and_measured(size, inverted, seed):
    weight = float(f"{1 / size if inverted else size:.3g}")
    outcome = verify(production, prices(weight=weight), instances=programmes, seed=seed, shrink=False)
    named = {0.5: "1/2", 0.25: "1/4"}.get(weight, f"{weight:g}")
    assert outcome.verdict == "refuted" and f"factor, {named}." in texts(outcome)


def test_values_too_small_to_tell_apart_do_not_hold():
    def tiny(rng):
        return {name: value * (1e-11 if name == "c" else 1) for name, value in programmes(rng).items()}

    assert verify(production, prices(weight=2), instances=tiny).verdict == "inconclusive"


def test_a_semidefinite_programme():
    def instances(rng):
        M = rng.normal(size=(3, 3))
        return {"M": M + M.T, "mass": rng.uniform(2, 5)}

    def primal(M, mass):
        Z = cp.Variable(M.shape, symmetric=True)
        return cp.Minimize(cp.trace(M @ Z)), {"t": mass == cp.trace(Z), "S": Z >> 0}

    def dual(M, mass, power=1):
        t = cp.Variable()
        return cp.Maximize(mass**power * t), [M - t * np.eye(len(M)) >> 0]

    assert verify(primal, dual, instances=instances).verdict == "holds"
    wrong = verify(primal, lambda M, mass: dual(M, mass, 0), instances=instances)
    assert "factor, 1/mass" in texts(wrong), wrong
    M = wrong.counterexample.arguments["M"]
    assert np.array_equal(M, M.T)


def test_an_entropy_problem():
    def instances(rng):
        A = rng.normal(size=(2, 5))
        return {"A": A, "b": A @ rng.dirichlet(np.ones(5))}

    def primal(A, b):
        q = cp.Variable(A.shape[1])
        return cp.Minimize(-cp.sum(cp.entr(q))), {"v": A @ q == b, "total": cp.sum(q) == 1}

    def dual(A, b):
        v = cp.Variable(len(b))
        return cp.Maximize(-b @ v - cp.log_sum_exp(-A.T @ v))

    def softmax(sign):
        return {"q": lambda A, v: np.exp(sign * A.T @ v) / np.exp(sign * A.T @ v).sum()}

    assert verify(primal, dual, softmax(-1), instances=instances).verdict == "holds"
    assert verify(primal, dual, softmax(1), instances=instances).verdict == "refuted"


def test_a_classifier_loses_its_balance():
    def instances(rng):
        labels = np.array([1.0, -1, *rng.choice([-1, 1], 6)])
        return {"X": rng.normal(1, 1, (8, 2)), "y": labels, "cost": rng.uniform(2, 9)}

    def primal(X, y, cost):
        v, offset, slack = cp.Variable(X.shape[1]), cp.Variable(), cp.Variable(len(y), nonneg=True)
        margins = cp.multiply(y, X @ v + offset) >= 1 - slack
        return cp.Minimize(cp.sum_squares(v) / 2 + cost * cp.sum(slack)), {"m": margins}

    def dual(X, y, cost):
        m = cp.Variable(len(y), bounds=[0, cost])
        return cp.Maximize(cp.sum(m) - cp.sum_squares(X.T @ cp.multiply(y, m)) / 2)

    outcome = verify(primal, dual, instances=instances)
    assert "yᵀm = 0 is missing. It comes from stationarity in the intercept offset" in texts(outcome), outcome


def test_quantile_regression_with_a_matrix_of_targets():
    def instances(rng):
        return {"X": rng.normal(size=(7, 2)), "Y": rng.normal(2, 1, (7, 2))}

    def primal(X, Y, tau):
        W, R = cp.Variable((X.shape[1], Y.shape[1])), cp.Variable(Y.shape)
        return cp.Minimize(cp.sum(cp.maximum(tau * R, (tau - 1) * R))), {"U": Y - X @ W == R}

    def dual(X, Y, tau, orthogonal=True):
        U = cp.Variable(Y.shape)
        return cp.Maximize(cp.sum(cp.multiply(U, Y))), [tau >= U, tau - 1 <= U] + [X.T @ U == 0] * orthogonal

    options = {"parameters": {"tau": (0, 1)}, "instances": instances}
    assert verify(primal, dual, **options).verdict == "holds"
    outcome = verify(primal, lambda X, Y, tau: dual(X, Y, tau, False), **options)
    assert "XᵀU = 0 is missing. It comes from stationarity in W" in texts(outcome), outcome


def test_a_primal_without_constraints_still_gets_a_cause():
    def primal(X, y, lam):
        w, b = cp.Variable(X.shape[1]), cp.Variable()
        return cp.Minimize(cp.sum_squares(y - X @ w - b) / 2 + lam * cp.norm1(w))

    def dual(X, y, lam):
        u = cp.Variable(len(y))
        return cp.Maximize(y @ u - cp.sum_squares(u) / 2), [cp.abs(X.T @ u) <= lam]

    text = texts(verify(primal, dual, shrink=False))
    assert "Σu = 0 is missing" in text and "no intercept" in text


def test_an_unbounded_dual_is_refuted():
    worked = runpy.run_path(str(WORKED / "nu_svr.py"))

    def dual(X, y, C, nu):
        return worked["dual"](X, y, C, nu)[0]

    outcome = verify(worked["primal"], dual, parameters=worked["parameters"], shrink=False)
    assert outcome.verdict == "refuted" and "dual is unbounded" in outcome.summary


def test_the_budget_of_nu_svr_may_be_an_equality():
    worked = runpy.run_path(str(WORKED / "nu_svr.py"))

    def dual(X, y, C, nu):
        objective, (balance, budget, *box) = worked["dual"](X, y, C, nu)
        return objective, [balance, budget.expr == 0, *box]

    assert verify(worked["primal"], dual, worked["relations"], worked["parameters"]).verdict == "holds"


def hinge(X, y, C, epsilon, average=False):
    w, b = cp.Variable(X.shape[1]), cp.Variable()
    loss = cp.sum(cp.pos(cp.abs(y - X @ w - b) - epsilon)) / (len(y) if average else 1)
    return cp.Minimize(cp.sum_squares(w) / 2 + C * loss)


def test_equivalence():
    assert verify_equivalence("svr", hinge).verdict == "holds"
    outcome = verify_equivalence("svr", lambda X, y, C, epsilon: hinge(X, y, C, epsilon, True))
    assert outcome.verdict == "refuted" and "C is replaced by C/n" in texts(outcome), outcome


@pytest.mark.parametrize(
    ("conversions", "verdict"), [({"C_prime": lambda C: C}, "refuted"), (None, "inconclusive")]
)
def test_a_wrong_conversion_is_told_the_right_one(conversions, verdict):
    outcome = verify_equivalence("svr", runpy.run_path(str(WORKED / "svr.py"))["equivalent"], conversions)
    assert outcome.verdict == verdict and "C is replaced by 1/C" in texts(outcome), outcome
