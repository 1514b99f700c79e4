"""What each solver is asked for, and what becomes of an option that it refuses."""

import pytest
from cvxpy import SolverError, installed_solvers
from cvxpy.reductions.solvers.solving_chain import SolvingChain

import cvxreg
from cvxreg.solvers.backends import BACKENDS


def ridge(solver, **settings):
    if solver not in installed_solvers():
        pytest.skip(f"{solver} is not installed")
    return cvxreg.Ridge(solver=solver, **settings)


@pytest.mark.parametrize("tol", [1e-6, 1e-8])
@pytest.mark.parametrize("solver", BACKENDS)
def test_a_solver_is_asked_only_for_tolerances_that_it_takes(sample, solver, tol):
    assert ridge(solver, tol=tol).fit(*sample).certificate_.ok


@pytest.mark.parametrize("solver", BACKENDS)
def test_an_unknown_option_is_named(sample, solver):
    with pytest.raises(cvxreg.InputError, match="patience"):
        ridge(solver, solver_options={"patience": 3}).fit(*sample)


@pytest.mark.parametrize("solver", BACKENDS)
def test_a_value_of_the_wrong_type_is_named(sample, solver):
    name = BACKENDS[solver].tolerances[0]
    with pytest.raises(cvxreg.InputError, match=f"{name}='tiny'"):
        ridge(solver, solver_options={name: "tiny"}).fit(*sample)


@pytest.mark.parametrize(
    ("solver", "options", "message"),
    [
        ("OSQP", {"alpha": 1.5, "rho": -1}, "rho=-1.*must be positive"),
        ("OSQP", {"eps_abs": 0, "eps_rel": 0}, "eps_rel=0"),
        ("ECOS", {"max_iters": -1}, "max_iters=-1"),
        ("SCS", {"alpha": 5}, "alpha=5"),
        ("CLARABEL", {"max_iter": -1}, "max_iter=-1"),
        ("CLARABEL", {"direct_solve_method": "guess"}, "direct_solve_method='guess'"),
        ("HIGHS", {"time_limit": -1}, "time_limit=-1"),
        ("CVXOPT", {"feastol": -1}, "feastol=-1"),
        ("CVXOPT", {"kktsolver": "guess"}, "kktsolver='guess'"),
    ],
)
def test_a_value_out_of_range_is_named(sample, solver, options, message, capfd):
    with pytest.raises(cvxreg.InputError, match=message):
        ridge(solver, solver_options=options).fit(*sample)
    assert capfd.readouterr().out == ""


def test_a_breakdown_is_not_blamed_on_an_option(sample, monkeypatch):
    solve = SolvingChain.solve_via_data

    def fragile(chain, problem, *rest):
        if problem.size_metrics.num_scalar_variables > 1:
            raise SolverError("rho has diverged")
        return solve(chain, problem, *rest)

    monkeypatch.setattr(SolvingChain, "solve_via_data", fragile)
    with pytest.raises(cvxreg.NotCertifiedError):
        ridge("OSQP", solver_options={"rho": 0.2}).fit(*sample)
