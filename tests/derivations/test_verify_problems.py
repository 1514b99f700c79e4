"""Every file under problems/derivations holds, and every one under problems/mistakes is caught and named."""

from pathlib import Path

import pytest

from cvxreg.derivations import verify, verify_file
from cvxreg.models import MODELS

PROBLEMS = Path(__file__).resolve().parents[2] / "problems"

NAMED = {
    "chain_lost_cross_term": ["line 3 is the first", "→  3"],
    "derivative_wrong_index": ["changes with θ₁, and yours does not", "not zero at the optimum"],
    "elastic_net_missing_square": ["the square that it lacks"],
    "kernel_of_product": ["indefinite", "k(x·z)"],
    "lasso_mixed_scaling": ["1/n convention"],
    "nu_svr_loose_box": ["to give α ≤ C/n", "to give α* ≤ C/n", "1/n convention"],
    "nu_svr_loose_budget": ["stationarity in ε", "to give Σ(α + α*) ≤ νC"],
    "ridge_penalised_intercept": ["a penalised intercept"],
    "squared_svr_inverted_c": ["C is replaced by 1/C"],
    "svr_dropped_half": ["‖Xᵀ(α − α*)‖² must be multiplied by 1/2"],
    "svr_flipped_sign": ["w with the opposite sign", "−yᵀ(α − α*) has the wrong sign"],
    "svr_intercept_average": ["formula for b is biased"],
    "svr_intercept_interval": ["interval for b is empty"],
    "svr_lost_equality": ["Σ(α − α*) = 0 is missing", "the intercept b"],
    "svr_penalised_intercept": ["a penalised intercept"],
    "update_in_place": ["coordinate descent"],
}


def files(folder):
    return pytest.mark.parametrize(
        "path", sorted((PROBLEMS / folder).glob("*.py")), ids=lambda path: path.stem
    )


@files("derivations")
def test_a_worked_derivation_holds(path):
    result = verify_file(path)
    assert result.verdict == "holds", result
    assert all(outcome.instances >= 25 for outcome in result.outcomes.values())
    assert result.proven == ("dual" in result.outcomes)
    assert "evidence, not proof" in " ".join(str(result).split())


@files("mistakes")
def test_a_mistake_is_named_and_shrunk(path):
    result = verify_file(path)
    assert result.verdict == "refuted"
    text = str(result).replace("\n  ", " ")
    assert [phrase for phrase in NAMED[path.stem] if phrase not in text] == [], text
    assert result.counterexample.rows <= 3


@pytest.mark.parametrize("name", MODELS)
def test_each_built_in_dual_is_proven(name):
    derivation = MODELS[name].derivation
    outcome = verify(derivation.primal, derivation.dual, derivation.relations, derivation.parameters, seed=1)
    assert outcome.verdict == "holds" and outcome.proven, outcome


def test_a_relation_that_magnifies_the_solvers_noise_is_not_blamed():
    """At this seed λ₂ is tiny on one instance, and two solvers miss w by quite different amounts."""
    assert verify_file(PROBLEMS / "derivations" / "elastic_net.py", seed=14).ok
