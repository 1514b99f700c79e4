"""CVXPY's solvers as rows of one table, and one way to run any of them."""

from __future__ import annotations

import io
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np

from cvxreg.errors import InputError, unknown
from cvxreg.solvers import interrupts
from cvxreg.solvers.refusals import check_options
from cvxreg.solvers.silence import no_warnings, printing_to

if TYPE_CHECKING:
    import cvxpy as cp


class UnsuitedError(InputError):
    """A solver cannot take this kind of problem."""


_QUADRATIC_ONLY = "it takes only linear and quadratic programs"


@dataclass(frozen=True)
class Backend:
    """One solver's words for our settings."""

    name: str
    tolerances: tuple[str, ...] = ()
    iterations: str | None = None
    seconds: str | None = None
    tuning: Mapping[str, Any] = field(default_factory=dict)  # where we depart from its defaults
    # CVXPY reports Ctrl-C as a solver failure; only the raw result tells them apart.
    interrupted: Callable[[Any], bool] = lambda raw: False
    quadratic: bool = True  # it takes a quadratic objective without turning it into a cone
    first_order: bool = False  # it takes many cheap steps, and goes on when they no longer help
    capacity: float = 6e6  # the entries past which a default comparison does not wait for it
    # The least tolerances that it takes and reaches.
    floors: Mapping[str, float] = field(default_factory=dict)
    # It changes what belongs to the whole process while it runs: the handler of Ctrl-C, or its own options.
    exclusive: bool = False
    deaf_in_setup: bool = False  # it catches a Ctrl-C that comes before its first iteration, and forgets it
    logs_from_c: tuple[str, ...] = ("verbose",)  # the options that make it print past `sys.stdout`
    option_names: tuple[str, ...] = ()  # all of them, if it would ignore any other without a word
    defaults: Mapping[str, Any] = field(default_factory=dict)  # its own, where CVXPY would put in others
    imposed: Mapping[str, Any] = field(default_factory=dict)  # by CVXPY, with no way back to its own
    limitation: str = "it lacks a cone that the problem needs"

    def options(
        self,
        accuracy: float,
        max_iter: int | None = None,
        time_limit: float | None = None,
        solver_defaults: bool = False,
    ) -> dict[str, Any]:
        """With `solver_defaults`, only the two limits differ from what the solver would choose itself."""
        if solver_defaults:
            options = dict(self.defaults)
        else:
            options = {name: max(accuracy, self.floors.get(name, 0.0)) for name in self.tolerances}
            options |= self.tuning
        options |= self.imposed
        if max_iter is not None and self.iterations:
            options[self.iterations] = int(max_iter)
        if time_limit is not None and self.seconds:
            options[self.seconds] = float(time_limit)
        return options

    def changed(self, options: Mapping[str, Any]) -> dict[str, Any]:
        """Without those that only restore the solver's own defaults."""
        return {name: value for name, value in options.items() if (name, value) not in self.defaults.items()}


BACKENDS = {
    backend.name: backend
    for backend in (
        Backend(
            "OSQP",
            ("eps_abs", "eps_rel"),
            "max_iter",
            "time_limit",
            # Retuning ρ every few steps stalls it on problems that are nearly linear programs.
            {
                "max_iter": 100_000,
                "adaptive_rho_interval": 1000,
                "eps_prim_inf": 1e-15,
                "eps_dual_inf": 1e-15,
                "polishing": True,
            },
            lambda raw: raw.info.status == "interrupted",
            first_order=True,
            exclusive=True,
            logs_from_c=(),
            defaults={"eps_abs": 1e-3, "eps_rel": 1e-3, "max_iter": 4000, "polishing": False},
            limitation=_QUADRATIC_ONLY,
        ),
        Backend(
            "ECOS",
            ("abstol", "reltol", "feastol"),
            "max_iters",
            interrupted=lambda raw: raw["info"]["exitFlag"] == -4,
            quadratic=False,
            capacity=1.2e6,
            limitation="it has no semidefinite or power cones",
            exclusive=True,
        ),
        Backend(
            "SCS",
            ("eps_abs", "eps_rel"),
            "max_iters",
            "time_limit_secs",
            {"eps_infeas": 1e-12},
            lambda raw: raw["info"]["status_val"] == -5,
            first_order=True,
            exclusive=True,
            deaf_in_setup=True,
            logs_from_c=(),
            defaults={"eps_abs": 1e-4, "eps_rel": 1e-4},
        ),
        Backend(
            "CLARABEL",
            ("tol_gap_abs", "tol_gap_rel", "tol_feas"),
            "max_iter",
            "time_limit",
            {"accept_unknown": True},  # keep a stalled point: the certificate judges it
            logs_from_c=(),
        ),
        Backend(
            "HIGHS",
            ("primal_feasibility_tolerance",),
            "qp_iteration_limit",
            "time_limit",
            floors={"primal_feasibility_tolerance": 1e-10},
            logs_from_c=("verbose", "log_to_console"),
            limitation=_QUADRATIC_ONLY,
        ),
        Backend("PIQP", ("eps_abs", "eps_rel"), "max_iter", limitation=_QUADRATIC_ONLY),
        Backend(
            "CVXOPT",
            ("abstol", "reltol", "feastol"),
            "max_iters",
            quadratic=False,
            floors={"abstol": 1e-9, "reltol": 1e-9, "feastol": 1e-7},  # past these it breaks down
            exclusive=True,
            logs_from_c=(),
            option_names=(
                *("abstol", "reltol", "feastol", "max_iters", "maxiters", "refinement"),
                *("kktsolver", "kktreg", "debug", "show_progress", "use_quad_obj"),
            ),
            imposed={"kktsolver": "chol", "refinement": 1},
            limitation="it has no exponential or power cones",
        ),
    )
}

# What to install for each solver, and whose version to report.
PACKAGES = {name: name.lower() for name in (*BACKENDS, "MOSEK", "CPLEX", "XPRESS", "DAQP", "QOCO")} | {
    "HIGHS": "highspy",
    "GUROBI": "gurobipy",
    "COPT": "coptpy",
    "SCIP": "pyscipopt",
    "PROXQP": "proxsuite",
    "SDPA": "sdpa-python",
    "GLOP": "ortools",
    "PDLP": "ortools",
}


@cache
def installed(name: str) -> bool:
    from cvxreg.cvxpy_internals import is_installed

    return is_installed(name)


def backend(name: str, others: Sequence[str] = ()) -> Backend:
    """The installed solver of this name, in any letter case.

    One that is not in the table keeps its defaults.
    """
    from cvxreg.cvxpy_internals import SOLVERS

    upper = str(name).upper()
    if upper not in SOLVERS and upper not in BACKENDS:
        raise unknown("solver", name, [*others, *filter(installed, sorted(SOLVERS))])
    if not installed(upper):
        raise InputError(
            f"The solver {upper} is not installed. Install it with: "
            f"python -m pip install {PACKAGES.get(upper, upper.lower())}"
        )
    return BACKENDS.get(upper, Backend(upper))


@dataclass(frozen=True)
class Run:
    """What a solver said of its own work. None of it is evidence."""

    status: str
    iterations: int | None = None
    compile_time: float = 0.0
    solve_time: float = 0.0
    settings: Mapping[str, Any] = field(default_factory=dict)


def run(problem: cp.Problem, solver: Backend, options: Mapping[str, Any]) -> Run:
    """Solve in this process, silently, leaving any values on `problem`.

    A breakdown is a status, not an error. An option that the solver refuses is an `InputError`.
    """
    import cvxpy as cp

    passed = dict(options)
    verbose = bool(passed.pop("verbose", False))
    for name in passed:
        if solver.option_names and name not in solver.option_names:
            raise unknown(f"{solver.name} option", name, solver.option_names)
    started = time.perf_counter()
    with printing_to(sys.stderr if verbose else io.StringIO()), no_warnings(), np.errstate(all="ignore"):
        try:
            data, chain, inverse = problem.get_problem_data(solver.name, solver_opts=dict(passed))
        except cp.SolverError:
            raise UnsuitedError(
                f"{solver.name} cannot solve this kind of problem: {solver.limitation}."
            ) from None
        compile_time = time.perf_counter() - started
        status, iterations = "solver_error", None
        with interrupts.turn() if solver.exclusive else nullcontext():
            started = time.perf_counter()
            try:
                # No warm start: with one, Clarabel keeps the last solve's options.
                raw = chain.solve_via_data(problem, data, False, verbose, dict(passed))
            except MemoryError:
                raise
            except Exception:  # each solver has its own, for a breakdown and for a bad option alike
                check_options(solver.name, passed)
            else:
                if solver.interrupted(raw):
                    interrupts.pass_on()
                with suppress(cp.SolverError, TypeError, ValueError, AttributeError):
                    problem.unpack_results(raw, chain, inverse)
                    status, iterations = problem.status, problem.solver_stats.num_iters
    return Run(status, iterations, compile_time, time.perf_counter() - started, dict(options))
