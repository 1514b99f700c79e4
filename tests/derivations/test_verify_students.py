"""Duals of our models as students write them."""

import math

import cvxpy as cp
import numpy as np
import pytest

from cvxreg.derivations import trials, verify
from cvxreg.derivations.duals import claims
from cvxreg.derivations.solving import Solution, solve
from cvxreg.errors import InputError
from cvxreg.symbolic.notation import symbol


def said(outcome):
    return " ".join(str(outcome).split())


def svr_dual(objective=lambda value, a: cp.Maximize(value), extra=lambda a, C: [cp.sum(a) == 0], jitter=0.0):
    def dual(K, y, C, eps):
        alpha, alpha_star = cp.Variable(len(y), bounds=[0, C]), cp.Variable(len(y), bounds=[0, C])
        a = alpha - alpha_star
        value = y @ a - 0.5 * cp.quad_form(a, K + jitter * np.eye(len(y))) - eps * cp.sum(alpha + alpha_star)
        return cp.Problem(objective(value, a), extra(a, C))

    return dual


def signed_dual(name, sign=1, balanced=True):
    def dual(X, y, C, epsilon):
        a = cp.Variable(len(y), name=name)
        value = sign * y @ a - cp.sum_squares(X.T @ a) / 2 - epsilon * cp.norm1(a)
        return cp.Maximize(value), [a <= C, a >= -C] + [cp.sum(a) == 0] * balanced

    return dual


@pytest.mark.parametrize(
    "dual",
    [svr_dual(), svr_dual(lambda value, a: cp.Minimize(-value)), svr_dual(jitter=1e-9)],
    ids=["unnamed variables, K and eps", "as a minimisation", "with a jitter"],
)
def test_equivalent_forms_hold_with_our_relation(dual):
    outcome = verify("svr", dual)
    assert outcome.verdict == "holds" and "relation for w" in said(outcome), outcome


@pytest.mark.parametrize("name", ["a", "alpha", "beta"])
def test_one_variable_may_stand_for_the_difference(name):
    outcome = verify("svr", signed_dual(name))
    assert outcome.verdict == "holds" and f"your {name} behaves as α − α*" in said(outcome), outcome
    wrong = verify("svr", signed_dual(name, balanced=False), shrink=False)
    assert f"Σ{symbol(name)} = 0 is missing" in said(wrong)


def test_a_difference_taken_the_other_way_round_is_queried_until_a_relation_settles_it():
    dual = signed_dual("a", sign=-1)
    outcome = verify("svr", dual)
    assert outcome.verdict == "inconclusive" and "α* − α" in said(outcome)
    assert verify("svr", dual, {"w": lambda X, a: -X.T @ a}).verdict == "holds"
    assert verify("svr", dual, {"w": lambda X, a: X.T @ a}, shrink=False).verdict == "refuted"


def ridge_value(X, y, lam, u):
    return cp.Maximize(y @ u - cp.sum_squares(u) / 2 - cp.sum_squares(X.T @ u) / (2 * lam)), [cp.sum(u) == 0]


@pytest.mark.parametrize(
    "dual",
    [
        lambda X, y, alpha: ridge_value(X, y, alpha, cp.Variable(len(y), name="u")),
        lambda X, y, lambda_=1.0: ridge_value(X, y, lambda_, cp.Variable(len(y), name="u")),
        lambda X, y, lam: ridge_value(X, y, lam, lam * cp.Variable(len(y), name="alpha")),
        lambda X, y, lam: ridge_value(X, y, lam, lam * cp.Variable(len(y), name="u")),
        lambda X, y, t: ridge_value(X, y, t, -cp.Variable(len(y), name="v")),
    ],
)
def test_ridge_under_other_names(dual):
    outcome = verify("ridge", dual)
    assert outcome.verdict == "holds", outcome


@pytest.mark.parametrize(
    ("dual", "phrase"),
    [
        (lambda X, y, C: ridge_value(X, y, 1 / C, cp.Variable(len(y), name="u")), "the dual takes C"),
        (lambda X, y, lam: ridge_value(X, y, lam, y - cp.Variable(len(y), name="u")), "of your own"),
    ],
)
def test_an_ambiguous_name_is_no_refutation(dual, phrase):
    outcome = verify("ridge", dual, shrink=False)
    assert outcome.verdict == "inconclusive" and phrase in said(outcome), outcome


@pytest.mark.parametrize(
    ("dual", "phrases"),
    [
        (svr_dual(extra=lambda a, C: [cp.sum(a) == 0, a >= 0]), ["α − α* ≥ 0 is not in the true dual"]),
        (svr_dual(extra=lambda a, C: [cp.sum(a) == 0, a >= 2 * C]), ["dual is infeasible"]),
        (svr_dual(lambda value, a: cp.Maximize(2 * value)), ["constant factor, 2"]),
        (svr_dual(lambda value, a: cp.Maximize(value / a.size)), ["1/n convention"]),
        (svr_dual(lambda value, a: cp.Maximize(1.001 * value)), ["1.001"]),
    ],
)
def test_causes(dual, phrases):
    outcome = verify("svr", dual, shrink=False)
    assert outcome.verdict == "refuted" and all(phrase in said(outcome) for phrase in phrases), outcome


def test_a_dropped_constant_is_named():
    def dual(X, y):
        u = cp.Variable(len(y), name="u")
        return cp.Maximize(-cp.sum_squares(y - u) / 2), [X.T @ u == 0, cp.sum(u) == 0]

    assert "add ‖y‖²/2" in said(verify("least-squares", dual, shrink=False))


def test_a_term_that_is_not_concave_is_named():
    outcome = verify("svr", svr_dual(lambda value, a: cp.Maximize(value + cp.sum_squares(a))))
    assert outcome.verdict == "inconclusive" and "the term ‖α − α*‖² is not concave" in said(outcome)


def test_a_difference_near_solver_error_neither_holds_nor_refutes():
    assert verify("svr", svr_dual(lambda value, a: cp.Maximize(1.00001 * value))).verdict == "inconclusive"


def test_a_formula_for_b_may_need_a_free_support_vector():
    def b(X, y, C, epsilon, w, alpha):
        row = np.flatnonzero((alpha > 0) & (alpha < C))[0]
        return y[row] - X[row] @ w - epsilon

    assert verify("svr", relations={"b": b}).verdict == "holds"
    assert verify("svr", relations={"b": lambda: math.nan}).verdict == "inconclusive"


def test_a_relation_that_is_one_percent_off_is_refuted():
    outcome = verify("ridge", relations={"w": lambda X, u, lam: 1.01 * X.T @ u / lam}, shrink=False)
    assert outcome.verdict == "refuted" and "1.01 times the true value" in said(outcome)


def test_stacked_multipliers_still_get_the_lost_constraint():
    def dual(K, y, C, epsilon):
        z = cp.Variable(2 * len(y), bounds=[0, C])
        return cp.Minimize(
            cp.quad_form(z, np.block([[K, -K], [-K, K]])) / 2 + np.r_[epsilon - y, epsilon + y] @ z
        )

    assert "Σ(α − α*) = 0 is missing" in said(verify("svr", dual, shrink=False))


def test_a_relation_for_an_eliminated_multiplier():
    assert verify("svr", relations={"beta": lambda C, alpha: C - alpha}).verdict == "holds"
    assert verify("svr", relations={"beta": lambda C, alpha: C + alpha}, shrink=False).verdict == "refuted"


def test_one_solver_that_lies_does_not_refute(monkeypatch):
    def lying(statement, solver):
        solution = solve(statement, solver)
        lie = solver == "CLARABEL" and statement.sense < 0
        return Solution(statement, solution.value + 1, True, solution.size) if lie else solution

    monkeypatch.setattr(claims, "solve", lying)
    assert verify("ridge").verdict == "holds"


def test_a_refutation_needs_a_second_solver(monkeypatch):
    monkeypatch.setattr(trials, "solvers", lambda: ["CLARABEL"])
    assert verify("svr", signed_dual("a", balanced=False)).verdict == "inconclusive"
    monkeypatch.setattr(trials, "solvers", lambda: ["CLARABEL", "SCS"])
    assert verify("svr", signed_dual("a", balanced=False), shrink=False).verdict == "refuted"


def test_solvers_that_break_down_are_not_the_users_fault(monkeypatch):
    monkeypatch.setattr(claims, "solve", lambda statement, solver: Solution(statement, math.nan))
    outcome = verify("ridge")
    assert outcome.verdict == "inconclusive" and "a solver broke down" in said(outcome)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("svm", None), "Did you mean 'svr'"),
        (("svr", lambda X: 3), "must return a cp.Problem"),
        (("svr", cp.Problem(cp.Minimize(0))), "Expected a function"),
        (("svr", None, {"weights": lambda X: X}), "Unknown variable"),
        (("svr", None, {"w": lambda a: a}), "takes 'a', which nothing supplies"),
        (("svr", None, {"w": lambda alpha: alpha}), "gives shape"),
        (("svr", None, {"w": lambda X, alpha: X @ alpha}), r"test_verify_students.py, line \d+"),
        (("svr", None, None, {"C": (2, 1)}), "open range"),
        (("svr", None, None, {"nu": (0, 1)}), "Unknown parameter"),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises(InputError, match=message):
        verify(*arguments)
