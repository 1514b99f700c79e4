"""What must never be proven, and the normal form on which a proof rests."""

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from more_pairs import PAIRS
from mutants import effect, mutant

from cvxreg import verify
from cvxreg.derivations.duals.proof import Proof
from cvxreg.derivations.pairing import paired_source
from cvxreg.derivations.setting import Setting
from cvxreg.symbolic import terms
from cvxreg.symbolic.normal import Algebra, Assumptions
from cvxreg.symbolic.rebinding import rebound
from cvxreg.symbolic.tracing import Traced, term_of


def setting_of(primal, dual, parameters=None, shapes=None, instances=None):
    source, _ = paired_source(primal, dual, parameters or {}, shapes, instances)
    return Setting({"primal": primal, "dual": dual}, source)


@settings(max_examples=80)
@given(st.sampled_from(sorted(PAIRS)), st.integers(0, 10**6), st.integers(1, 2))
def test_no_mutant_that_changes_the_answer_is_proven(name, seed, slips):
    """By the symbols alone: `verify` would also have numbers to save it."""
    primal, dual, options = PAIRS[name]
    wrong, source = mutant(dual, np.random.default_rng(seed), slips)
    if Proof.of(setting_of(primal, wrong, **options)).complete:
        instances = setting_of(primal, dual, **options).source.draw(seed, 9)
        assert effect(dual, wrong, instances) != "changed", source


def boxed(bound):
    def dual(X, y, C, epsilon):
        a = cp.Variable(len(y))
        value = y @ a - cp.sum_squares(X.T @ a) / 2 - epsilon * cp.norm1(a)
        return cp.Maximize(value), [cp.sum(a) == 0, cp.abs(a) <= bound(C, y)]

    return dual


def guarded(C, y):
    try:
        return min(C, 1e9)
    except Exception:
        return C


@pytest.mark.parametrize(
    "bound",
    [
        lambda C, y: min(C, 1e9),
        lambda C, y: np.minimum(C, 1e9),
        lambda C, y: C if len(y) < 1000 else 2 * C,
        lambda C, y: C * (1 + 1e-12),
        lambda C, y: C * (1 + len(y) // 1000),
        lambda C, y: C * np.sum(np.ones(len(y))[:1000]) / len(y),
        guarded,
    ],
)
def test_a_dual_that_is_wrong_only_where_no_instance_goes_is_not_proven(bound):
    assert not verify("svr", boxed(bound)).proven


def test_the_same_dual_with_its_true_bound_is_proven():
    assert verify("svr", boxed(lambda C, y: C * len(y) / y.size)).proven


def test_a_size_that_all_instances_share_is_still_a_symbol():
    primal, dual, _ = PAIRS["lasso"]

    def instances(rng):
        return {"X": rng.normal(size=(8, 3)), "y": rng.normal(size=8), "lam": 0.1}

    def for_eight_rows(X, y, lam):
        u = cp.Variable(len(y))
        return cp.Maximize(y @ u - 4 * cp.sum_squares(u)), [cp.sum(u) == 0, cp.abs(X.T @ u) <= lam]

    outcome = verify(primal, for_eight_rows, instances=instances)
    assert outcome.ok and not outcome.proven
    assert verify(primal, dual, instances=instances).proven


def test_a_loop_that_carries_a_total_is_not_read_as_one_constraint_for_each_row():
    def dual(X, y):
        u, total = cp.Variable(len(y)), 0
        for i in range(len(y)):
            total = total + u[i]
        return cp.Maximize(y @ u - cp.sum_squares(u) / 2), [X.T @ u == 0, total == 0]

    assert "dual" in setting_of(dual, dual).reasons and verify("least-squares", dual).ok


def test_every_slip_is_named_and_the_dual_is_corrected():
    def dual(X, y, C, epsilon):
        alpha, alpha_star = cp.Variable(len(y), bounds=[0, C]), cp.Variable(len(y), bounds=[0, C])
        a = alpha - alpha_star
        return cp.Maximize(y @ a - cp.sum_squares(X.T @ a) + epsilon * cp.sum(alpha + alpha_star))

    outcome = verify("svr", dual, shrink=False)
    assert sorted(finding.kind for finding in outcome.findings) == ["factor", "lost constraint", "sign"]
    assert "−εΣ(α + α*)" in str(outcome) and "Σ(α − α*) = 0" in outcome.to_dict()["corrected"]
    assert outcome.verdict == "refuted" and not outcome.proven


def test_what_is_substituted_is_not_substituted_again():
    x = terms.variable("x")
    assert terms.substituted(terms.neg(x), {x: terms.neg(x)}) == x


SHAPES = {"A": ("n", "n"), "x": ("n",), "s": ("n",), "c": ()}
VECTORS = st.recursive(
    st.sampled_from(["x", "s", "np.ones(len(x))", "np.diag(A)"]),
    lambda inner: st.builds(
        str.format,
        st.sampled_from(
            [
                "({}+{})",
                "({}-{})",
                "({}*{})",
                "(A@{})",
                "({}@A)",
                "(c*{})",
                "({}/s)",
                "abs({})",
                "np.maximum({},{})",
                "({}@{}*x)",
                "(-{})",
                "np.sqrt({}**2)",
                "(np.outer({},{})@x)",
                "(A*{}).sum(axis=0)",
                "(np.max({})*s)",
                "np.log(s*np.exp({}/99))",
            ]
        ),
        inner,
        inner,
    ),
    max_leaves=4,
)


@settings(max_examples=25)
@given(st.lists(VECTORS, min_size=30, max_size=30))
def test_formulas_with_one_normal_form_have_one_value(sources):
    algebra, rng = Algebra(Assumptions({"s": (0, np.inf), "c": (0, np.inf)})), np.random.default_rng(0)
    numbers = {"A": rng.normal(size=(3, 3)), "x": rng.normal(size=3), "s": rng.uniform(1, 2, 3), "c": 1.7}
    symbols = {name: Traced(terms.symbol(name, shape)) for name, shape in SHAPES.items()}
    values = {}
    for source in sources:
        function = eval(f"lambda A, x, s, c: {source}")
        form = algebra.normal(term_of(rebound(function)(**symbols)))
        value = function(**numbers)
        assert values.setdefault(str(sorted(form.items())), value) == pytest.approx(value), source
        assert not algebra.nonnegative(form) or value.min() > -1e-9, source
