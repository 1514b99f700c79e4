"""`compare` on the user's own CVXPY problems."""

import json
import pickle

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest

import cvxreg

SOLVERS = ["OSQP", "SCS", "CLARABEL"]


def problems():
    """Their optima are 4, 1 + √2, 1 and 2·ln(1/2)."""
    x, X = cp.Variable(2, name="x"), cp.Variable((2, 2), PSD=True, name="X")
    return {
        "=quadratic": cp.Problem(cp.Minimize(cp.sum_squares(x - np.array([1, -2]))), [x >= 0]),
        "<b>cone": cp.Problem(cp.Minimize(1 + cp.norm(x)), [x >= 1]),
        "$semi_definite$": cp.Problem(cp.Minimize(cp.trace(X)), [X[0, 1] == 0.5]),
        "logs": cp.Problem(cp.Maximize(cp.sum(cp.log(x))), [cp.sum(x) <= 1]),
    }


@pytest.fixture(scope="module")
def result():
    return cvxreg.compare(problems(), solvers=SOLVERS, repeats=0)


def test_each_solver_that_takes_the_cones_reaches_the_optimum(result):
    assert result.ok
    optima = dict(zip(problems(), [4, 1 + np.sqrt(2), 1, 2 * np.log(0.5)], strict=True))
    assert result.ran.primal.tolist() == pytest.approx(result.ran.problem.map(optima).tolist(), rel=1e-5)
    skipped = result.table.query("status == 'skipped'")
    assert skipped.solver.tolist() == ["OSQP"] * 3
    assert skipped.note.str.contains("only linear and quadratic programs").all()
    assert result.best["=quadratic"].values["x"] == pytest.approx([1, 0], abs=1e-4)


def test_proven_is_said_only_where_the_certificate_is(result):
    proven = [bool(trial.outcome.certificate and trial.outcome.certificate.proven) for trial in result.trials]
    assert result.table.proven.tolist() == proven
    assert not result.ran.proven.all()
    assert "checked" in result.verdict
    assert "proven optimal" not in str(result)
    assert "certified" not in str(result).lower()


def test_every_format_and_figure(result, tmp_path):
    document = result.document()
    saved = {suffix: document.render(suffix) for suffix in ("pdf", "png", "html", "json", "tex")}
    assert saved["pdf"].startswith(b"%PDF")
    assert saved["png"].startswith(b"\x89PNG")
    assert b"<b>cone" not in saved["html"]
    assert rb"\$semi\_definite\$" in saved["tex"]
    assert json.loads(saved["json"])["problems"][0]["variables"] == 2
    assert pd.read_csv(result.save(tmp_path / "table.csv")).problem[0] == "'=quadratic"
    figures = document.figures()
    assert list(figures) == ["performance-profile", "kkt-residuals", "time-accuracy"]
    shares = {line.get_label(): line.get_ydata()[-1] for line in figures["performance-profile"].axes[0].lines}
    assert shares == {"OSQP": 0.25, "SCS": 1, "CLARABEL": 1}
    assert pickle.loads(pickle.dumps(result)).verdict == result.verdict


@pytest.mark.parametrize("rescale", [True, False])
def test_the_problem_is_left_as_it_was(rescale):
    x, limit = cp.Variable(2), cp.Parameter(value=1.0)
    problem = cp.Problem(cp.Minimize(cp.sum_squares(x - 3)), [x <= limit])
    x.value = np.array([7.0, 8.0])
    assert cvxreg.compare(problem, rescale=rescale, tol=[1e-3, 1e-6], repeats=1).ok
    assert (x.value.tolist(), limit.value, problem.constraints[0].dual_value) == ([7, 8], 1, None)
    assert (problem.status, problem.value, problem.solver_stats) == (None, None, None)


def test_a_wrong_answer_called_optimal_fails_in_its_row():
    x = cp.Variable(5)
    A = np.random.default_rng(0).normal(size=(20, 5))
    problem = cp.Problem(cp.Minimize(cp.norm1(A @ x - 1)))
    options = {"SCS": {"eps_abs": 10.0, "eps_rel": 10.0}, "OSQP": {"no_such": 1}}
    result = cvxreg.compare(problem, solvers=[*SOLVERS, "native"], solver_options=options, repeats=0)
    assert result.table.status.tolist() == ["failed", "optimal", "optimal", "skipped"]
    assert (result.ok, result.table.certified.tolist()) == (False, [False, False, True, False])
    assert "OSQP, SCS fell short" in result.verdict


def test_an_infeasible_problem_is_not_blamed_on_the_solvers():
    x = cp.Variable()
    result = cvxreg.compare(cp.Problem(cp.Minimize(x), [x >= 1, x <= 0]), solvers=SOLVERS, repeats=0)
    assert (result.ok, set(result.table.finding)) == (False, {"infeasible"})
    assert "is infeasible" in result.verdict
    assert "fell short" not in result.verdict
    assert b"infeasible" in result.document().render("html")


def test_with_no_solver_left_there_is_still_a_report():
    result = cvxreg.compare(problems()["logs"], solvers="OSQP")
    assert (result.ok, result.verdict) == (False, "No solver could run.")
    assert b"quadratic programs" in result.document().render("html")


def test_refusals():
    x, fine = cp.Variable(), problems()["logs"]
    for bad, message in [
        (cp.Problem(cp.Minimize(cp.Variable(integer=True))), "integer"),
        (cp.Problem(cp.Maximize(cp.square(x))), "not convex"),
        (cp.Problem(cp.Minimize(cp.abs(x - cp.Parameter(name="c")))), "parameter c has no value"),
        ({"fine": fine, "second": 3}, "second: Expected a cvxpy.Problem"),
        ({1: fine, "1": fine}, "both called"),
        ({}, "at least one problem"),
        ([fine], "dict of problems"),
    ]:
        with pytest.raises(cvxreg.InputError, match=message):
            cvxreg.compare(bad)
    with pytest.raises(cvxreg.InputError, match="solvers="):
        cvxreg.compare(fine, SOLVERS)


def test_solvers_at_their_own_defaults():
    result = cvxreg.compare(problems()["=quadratic"], solvers="OSQP", solver_defaults=True, tol=1e-14)
    assert result.table[["attempts", "settings"]].to_numpy().tolist() == [[1, "time_limit=30, rescaled=True"]]
