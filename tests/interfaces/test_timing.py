"""How a comparison times its solves, on a scripted clock; and what it records of them."""

import json
import math

import numpy as np
import osqp
import pytest
from hypothesis import given
from hypothesis import strategies as st

import cvxreg
from cvxreg.comparison import timing
from cvxreg.data.generated import houses
from cvxreg.proof import spaces
from cvxreg.solvers.attempts import Settings, Solve
from cvxreg.solvers.backends import BACKENDS, Run


def scripted(costs, repeats=None, first_use=0.0):
    """The trials, and the order of the runs. `costs` has a cycle of seconds for each solver."""
    order, now = [], [0.0]

    def job(name):
        def solve():
            seconds = costs[name][order.count(name) % len(costs[name])] + (0 if order else first_use)
            order.append(name)
            now[0] += seconds
            return Solve(name, "primal", Run("optimal", solve_time=seconds))

        return timing.Job("model", Settings(name), solve)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(timing, "clock", lambda: now[0])
        trials = timing.timed([job(name) for name in costs], repeats)
    return {trial.settings.solver: trial for trial in trials}, order


@given(st.dictionaries(st.sampled_from("abcd"), st.lists(st.floats(1e-4, 0.3), min_size=1), min_size=1))
def test_neither_the_order_nor_a_first_use_changes_a_time(costs):
    forward, order = scripted(costs, first_use=0.1)
    backward, reversed_order = scripted(dict(reversed(costs.items())))
    assert order[len(costs) :] == reversed_order[len(costs) :]
    for name, trial in forward.items():
        assert trial.times == backward[name].times
        assert timing.seconds(trial.outcome) == np.median(trial.times)
        assert trial.spread == np.ptp(trial.times)


def test_repeats_are_bounded_unless_asked_for():
    costs = {"quick": [0.001], "short": [0.2], "long": [5.0]}
    trials, order = scripted(costs)
    assert [order.count(name) for name in costs] == [8, 4, 1]
    assert (trials["long"].times, math.isnan(trials["long"].spread)) == ((5.0,), True)
    assert [len(trial.times) for trial in scripted(costs, repeats=2)[0].values()] == [2, 2, 2]
    assert scripted(costs, repeats=0)[1] == list(costs)


def test_no_run_inherits_a_factorisation(sample, monkeypatch):
    factored, factor = [], spaces.factor
    monkeypatch.setattr(spaces, "factor", lambda K: factored.append(1) or factor(K))
    cvxreg.compare(cvxreg.SVR(), *sample, ["CLARABEL", "SCS"], forms="primal", repeats=2)
    assert len(factored) == 2 * 3


def test_a_list_of_tolerances_gives_a_curve(sample, cli):
    result = cvxreg.compare(cvxreg.SVR("linear"), *sample, ["SCS", "native"], tol=[1e-7, 1e-1], repeats=0)
    table = result.table.query("solver == 'SCS' and form == 'dual'")
    assert result.ok
    assert table.tol.tolist() == [1e-1, 1e-7]
    assert table.gap.iloc[0] > 1e-7 > table.gap.iloc[1]
    assert table.primal_dual_objective.iloc[0] > 1e-7 > table.primal_dual_objective.iloc[1]
    curves = [line.get_xydata() for line in result.figures()["time-accuracy"].axes[0].lines]
    assert any(np.array_equal(curve, table[["seconds", "gap"]]) for curve in curves)

    houses().to_csv("houses.csv", index=False)
    flags = ["--tol", 1e-3, "--tol", 1e-6, "--repeats", 2, "--solver", "native", "--json"]
    rows = json.loads(cli("compare", "houses.csv", "--target", "price", *flags)[1])["table"]
    assert [(row["tol"], row["runs"]) for row in rows] == [(1e-3, 2), (1e-6, 2)]


@pytest.mark.parametrize(
    "bad", [{"tol": []}, {"tol": [1e-3, 0]}, {"tol": "tight"}, {"repeats": -1}, {"repeats": 1.5}]
)
def test_bad_plans_are_refused(sample, bad):
    with pytest.raises(cvxreg.InputError, match=next(iter(bad))):
        cvxreg.compare(cvxreg.Ridge(), *sample, **bad)


@pytest.mark.parametrize("solver_defaults", [False, True])
def test_the_table_names_exactly_the_settings_that_osqp_would_not_choose(
    sample, monkeypatch, solver_defaults
):
    seen, solve = [], osqp.OSQP.solve
    monkeypatch.setattr(osqp.OSQP, "solve", lambda self, **given: seen.append(self) or solve(self, **given))
    (row,) = cvxreg.compare(
        cvxreg.Ridge(), *sample, "OSQP", forms="primal", solver_defaults=solver_defaults, repeats=0
    ).table.itertuples()
    own = seen[0].ext.OSQPSettings()
    seen[0].ext.osqp_set_default_settings(own)
    names = [name for name in dir(own) if name[0] != "_" and name != "verbose"]
    changed = {name for name in names if getattr(seen[0].settings, name) != getattr(own, name)}
    assert {setting.partition("=")[0] for setting in row.settings.split(", ")} == changed | {"rescaled"}
    assert (changed == {"time_limit"}) == solver_defaults


def test_scs_at_its_defaults_gets_one_attempt(sample, cli):
    houses().to_csv("houses.csv", index=False)
    flags = ["--model", "quantile", "--solver", "SCS", "--tol", 1e-12, "--solver-defaults", "--json"]
    status, out, _ = cli("compare", "houses.csv", "--target", "price", *flags)
    assert (status, {row["attempts"] for row in json.loads(out)["table"]}) == (1, {1})
    assert BACKENDS["SCS"].changed(BACKENDS["SCS"].options(1e-9, solver_defaults=True)) == {}


def test_the_report_records_the_machine(sample):
    document = cvxreg.compare(cvxreg.Ridge(), *sample, "OSQP", repeats=0).document()
    record, page = json.loads(document.render(".json")), document.render(".html").decode()
    assert record["versions"]["osqp"] == osqp.__version__
    assert record["machine"]["cores"] >= 1
    for fact in (record["machine"]["processor"], record["machine"]["blas"][0], "adaptive_rho_interval=1000"):
        assert fact
        assert fact in page
