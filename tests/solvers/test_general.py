import os
import signal
import subprocess
import sys
import time
from dataclasses import replace

import cvxpy as cp
import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning

import cvxreg
from cvxreg.proof.answer import Point
from cvxreg.solvers import backends, methods, worker

ESTIMATORS = [
    cvxreg.LeastSquares(),
    cvxreg.Ridge(2.0, False),
    cvxreg.SVR("linear"),
    cvxreg.SVR(),
    cvxreg.NuSVR(),
    cvxreg.NuSVR("linear"),
    cvxreg.LeastSquares(positive=True),
    cvxreg.Ridge(positive=True),
    cvxreg.Lasso(0.2),
    cvxreg.Lasso(0.2, positive=True, fit_intercept=False),
    cvxreg.ElasticNet(0.2),
    cvxreg.ElasticNet(0.2, l1_ratio=1, positive=True),
    cvxreg.QuantileRegressor(0.3, 0.1),
    cvxreg.Huber(),
    cvxreg.Huber(0.3, 2.0),
    cvxreg.KernelRidge(0.5),
    cvxreg.KernelRidge(0.5, "rbf", True),
]


@pytest.mark.parametrize("model", ESTIMATORS, ids=repr)
def test_both_statements_are_ordinary_problems_with_one_optimum(sample, model):
    weights = np.arange(40) % 3
    optimum = model.fit(*sample, weights).certificate_.primal
    assert model.primal(*sample, weights).solve("CLARABEL") == pytest.approx(optimum, rel=1e-6)
    assert model.dual(*sample, weights).solve("CLARABEL") == pytest.approx(optimum, rel=1e-6)


@pytest.mark.parametrize("model", ESTIMATORS, ids=repr)
@pytest.mark.parametrize("rescale", [True, False])
def test_each_statement_leads_back_to_the_same_model(sample, model, rescale):
    table = cvxreg.compare(
        model, *sample, ["native", "CLARABEL"], sample_weight=np.arange(40) % 3, rescale=rescale
    ).table
    assert table.certified.tolist() == [True] * 3
    assert table.objective[1:].tolist() == pytest.approx([table.primal[0]] * 2, rel=1e-6)
    assert table.best_predictions.max() < 1e-3


def test_a_statement_can_be_extended(sample):
    problem = cvxreg.SVR("linear").primal(*sample)
    assert set(problem.var_dict) == {"w", "b", "xi", "xi_star"}
    cp.Problem(problem.objective, [*problem.constraints, problem.var_dict["w"] >= 0]).solve("CLARABEL")
    assert problem.var_dict["w"].value[1] == pytest.approx(0, abs=1e-6)


def test_a_named_solver_gives_its_own_answer_in_silence(sample, solver, capfd):
    model = cvxreg.SVR("linear", solver=solver.lower()).fit(*sample)
    assert (model.solver_, model.certificate_.ok, capfd.readouterr().out) == (solver, True, "")


def test_a_solver_that_is_not_in_the_table_keeps_its_defaults(sample, monkeypatch):
    monkeypatch.delitem(backends.BACKENDS, "HIGHS")
    model = cvxreg.Ridge(solver="highs").fit(*sample)
    assert (model.solver_, model.certificate_.ok) == ("HIGHS", True)
    assert backends.backend("highs").options(1e-9, max_iter=5, time_limit=1) == {}


def test_highs_is_given_our_limits(sample):
    row = cvxreg.compare(cvxreg.SVR(max_iter=2), *sample, "HIGHS", forms="dual").table.iloc[0]
    assert (row.status, row.certified) == ("user_limit", False)


def test_a_limit_is_translated_and_warned_of(sample, solver, capfd):
    with pytest.warns(ConvergenceWarning, match="proven gap is"):
        model = cvxreg.SVR("linear", solver=solver, max_iter=2).fit(*sample)
    assert (model.certificate_.ok, model.n_iter_, capfd.readouterr().out) == (False, 2, "")


def test_a_wrong_answer_called_optimal_raises(sample):
    model = cvxreg.SVR(
        "linear", solver="SCS", solver_options={"eps_abs": 10.0, "eps_rel": 10.0, "check_termination": 1}
    )
    with pytest.raises(cvxreg.InputError, match="check_termination"):
        model.fit(*sample)
    with pytest.raises(cvxreg.NotCertifiedError, match=r"said 'optimal'.*proven gap.*Try"):
        model.set_params(
            solver="OSQP", form="primal", solver_options={**model.solver_options, "polishing": False}
        ).fit(*sample)


def test_auto_turns_to_another_solver_when_ours_falls_short(sample, monkeypatch):
    broken = replace(
        methods.METHODS["native"][0], solve=lambda judge, problem: judge.propose(Point(np.zeros(3)))
    )
    monkeypatch.setitem(methods.METHODS, "native", [broken])
    assert cvxreg.Ridge().fit(*sample).solver_ == "CLARABEL"
    with pytest.raises(cvxreg.NotCertifiedError):
        cvxreg.Ridge(solver="native").fit(*sample)


def test_a_missing_solver_names_the_install_step(sample, monkeypatch):
    monkeypatch.setattr(backends, "installed", lambda name: name != "ECOS")
    with pytest.raises(cvxreg.InputError, match="pip install ecos"):
        cvxreg.Ridge(solver="ECOS").fit(*sample)
    result = cvxreg.compare(cvxreg.Ridge(), *sample)
    assert result.ok
    notes = result.table.query("solver == 'ECOS'").note
    assert set(notes.str.contains("pip install ecos")) == {True}


def test_a_solve_in_another_process_gives_the_same_answer(sample, monkeypatch):
    here = [cvxreg.SVR(solver="CLARABEL", form=form).fit(*sample).dual_coef_ for form in ("primal", "dual")]
    monkeypatch.setattr(worker, "_LARGE", 0)
    monkeypatch.setattr(worker, "run", None)  # so that no solve can happen here
    for form, expected in zip(("primal", "dual"), here, strict=True):
        assert cvxreg.SVR(solver="CLARABEL", form=form).fit(*sample).dual_coef_ == pytest.approx(expected)


def test_the_time_limit_holds_for_ecos():
    pytest.importorskip("ecos", reason="the ecos extra is not installed")
    X = np.random.default_rng(0).normal(size=(1500, 8))
    row = cvxreg.compare(cvxreg.SVR(), X, X[:, 0] ** 2, "ECOS", forms="dual", time_limit=0.1).table.iloc[0]
    assert (row.status, row.certified) == ("stopped at the time limit", False)


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
@pytest.mark.parametrize("name", ["OSQP", "SCS"])
def test_ctrl_c_is_not_taken_for_a_solver_failure(name):
    script = f"""
import cvxreg, signal, numpy as np
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits it ignored
from cvxreg.progress import listening
X = np.random.default_rng(0).normal(size=(6000, 20))
options = {{"eps_abs": 1e-30, "eps_rel": 1e-30}}
with listening(lambda message: print(message, flush=True) if "solving" in message else None):
    cvxreg.compare(cvxreg.SVR("linear"), X, np.sin(X.sum(1)), {name!r}, solver_options={{{name!r}: options}})
"""
    with subprocess.Popen(
        [sys.executable, "-c", script], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as process:
        process.stdout.readline()
        time.sleep(1.5)  # to be inside the solver
        process.send_signal(signal.SIGINT)
        out, err = process.communicate()
    assert (out, "KeyboardInterrupt" in err) == ("", True)
