"""Solving any convex problem: rescale, solve, check, and try again if the answer falls short."""

from __future__ import annotations

import copy
import math
import time
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import cvxpy as cp
import numpy as np

from cvxreg.cvxpy_internals import NO_OPTIMUM, set_result, set_value
from cvxreg.errors import InputError, NotCertifiedError
from cvxreg.general.admission import admitted
from cvxreg.general.checking import Checker
from cvxreg.general.scaling import Scaled
from cvxreg.general.statement import Statement, dense, vetted
from cvxreg.general.verdict import Checked
from cvxreg.general.witness import first_views
from cvxreg.progress import announce
from cvxreg.solvers import worker
from cvxreg.solvers.attempts import Settings
from cvxreg.solvers.backends import Backend, Run, backend, installed
from cvxreg.solvers.silence import no_warnings

_AUTO = "CLARABEL"  # it takes every cone
_SIMPLEX = "HIGHS"  # where "auto" turns for a linear program that is too degenerate for an interior point
# What is asked of the solver at each attempt, as a share of `tol`: a gap of g leaves errors of √g.
_ACCURACY = (1e-3, 1e-4, 1e-5, 1e-3)


@dataclass(frozen=True, eq=False)
class Solved:
    """One solver's best attempt. Its times and iterations count every attempt."""

    solver: str
    run: Run
    certificate: Checked | None = None
    values: dict[str, np.ndarray] | None = None
    attempts: int = 1
    certify_time: float = 0.0

    @property
    def ok(self) -> bool:
        return self.certificate is not None and self.certificate.ok

    @property
    def confirmed(self) -> bool:
        """Its answer is accepted, or its claim that there is none."""
        return self.certificate is not None and self.certificate.confirmed

    @property
    def shortfall(self) -> float:
        """At most 1 for an answer that is accepted; lower is better."""
        if self.certificate is None or self.values is None:
            return math.inf
        proof = self.certificate
        return min(max(proof.gap / proof.tol, np.nan_to_num(proof.worst.residual) / proof.tolerance), 1e300)

    @property
    def verdict(self) -> str:
        if self.certificate is None:
            return f"No answer: {self.solver} ended as {self.run.status!r}."
        return self.certificate.verdict

    def summary(self) -> dict[str, Any]:
        """The columns that every table of results has."""
        proof = self.certificate if self.values else None
        return {
            "status": self.run.status,
            "certified": self.ok,
            "primal": proof.primal if proof else math.nan,
            "dual": proof.dual if proof else math.nan,
            "gap": proof.gap if proof else math.nan,
            "kkt_residual": proof.worst.residual if proof else math.nan,
            "iterations": self.run.iterations,
        }


@dataclass(frozen=True, eq=False)
class Plain:
    """A solver's answer to a statement as it is written."""

    run: Run
    objective: float = math.nan
    values: dict[str, np.ndarray] | None = None
    multipliers: dict[str, list[np.ndarray]] = field(default_factory=dict)  # a cone's has several parts


def plain(
    statement: Statement, solver: Backend, options: Mapping[str, Any], seconds: float | None = None
) -> Plain:
    """Solve a copy, with no rescaling and no check."""
    parts = [statement.objective, *statement.constraints.values()]
    # The copy shares the data, and its variables are named apart from its constraints.
    shared: dict[int, Any] = {
        id(leaf): leaf for part in parts for leaf in (*part.constants(), *part.parameters())
    }
    for k, x in enumerate(statement.variables.values()):
        shared[id(x)] = cp.Variable(x.shape, name=f"variable {k}", **x.attributes)
    objective, *constraints = copy.deepcopy(parts, shared)
    named = {f"constraint {k}": constraint for k, constraint in enumerate(constraints)}
    job = (cp.Minimize(statement.sense * objective), named, solver.name, options)
    entries = sum(getattr(c.value, "nnz", c.size) for part in parts for c in part.constants())
    run, found, value = worker.solve(job, entries, seconds)
    if found is None:
        return Plain(run)
    multipliers = {}
    for (name, constraint), given in zip(statement.constraints.items(), map(found.get, named), strict=True):
        if given is not None:
            pairs = zip(given if isinstance(given, list) else [given], constraint.dual_variables, strict=True)
            multipliers[name] = [np.reshape(part, shaped.shape) for part, shaped in pairs]
    values = {name: found[f"variable {k}"] for k, name in enumerate(statement.variables)}
    return Plain(run, statement.sense * value, values, multipliers)


def _attempts(checker: Checker, solver: Backend, settings: Settings, deadline: float) -> Iterator[Solved]:
    """Each is centred on the solver's own last point, if it had one."""
    statement, program = checker.statement, checker.program
    views, view = first_views(program, np.zeros(len(program.q))), None
    for attempt, share in enumerate(_ACCURACY):
        announce(f"{solver.name}: solving" + (f", attempt {attempt + 1}" if attempt else ""))
        started = time.perf_counter()
        seconds = None if settings.time_limit is None else max(deadline - started, 1e-3)
        accuracy = max(settings.tol * share, 1e-14)
        options = solver.options(accuracy, settings.max_iter, seconds, settings.solver_defaults)
        options |= settings.solver_options or {}
        if settings.rescale:
            run, found = Scaled(program, view or next(views)).solve(solver, options, seconds)
            values, carried = (program.values(found.z), found.multipliers) if found else (None, None)
        else:
            answer = plain(statement.rewritten(vetted), solver, options, seconds)
            run, values, carried = answer.run, answer.values, checker.carried(answer.multipliers)
        arrived = time.perf_counter()
        used = {**run.settings, "rescaled": settings.rescale}
        run = replace(run, compile_time=max(arrived - started - run.solve_time, 0.0), settings=used)
        certificate, view = None, None
        if values is not None and carried is not None:
            # As CVXPY does, so that each value is one that its variable can be given.
            values = {name: dense(x.project(values[name])) for name, x in statement.variables.items()}
            certificate = checker.check(values, carried)
            if checker.witness and np.isfinite(z := program.point(values)).all():
                view = replace(checker.witness.view(closer=attempt > 0), centre=z)
        elif run.status in NO_OPTIMUM:
            certificate = checker.claim(run.status)
        if certificate and certificate.status != "optimal":
            values = None
        yield Solved(solver.name, run, certificate, values, 1, time.perf_counter() - arrived)


def _tried(checker: Checker, solver: Backend, settings: Settings, deadline: float) -> list[Solved]:
    tried: list[Solved] = []
    for attempt in _attempts(checker, solver, settings, deadline):
        stalled = tried and attempt.values and not attempt.shortfall < tried[-1].shortfall / 2
        tried.append(attempt)
        if (
            attempt.confirmed
            or settings.one_attempt
            or not settings.rescale
            or time.perf_counter() >= deadline
        ):
            break
        if stalled and solver.first_order:  # each of its attempts may take many seconds
            break
    return tried


def solved(statement: Statement, settings: Settings) -> Solved:
    """The first answer that is accepted, or else the best. Nothing of the user's is changed."""
    if settings.solver.lower() == "auto" and settings.solver_options:
        raise InputError('solver_options belong to one solver: name it in place of solver="auto".')
    auto = settings.solver.lower() == "auto"
    solver = backend(_AUTO if auto else settings.solver, ["auto"])
    with no_warnings(), np.errstate(all="ignore"):
        started = time.perf_counter()
        checker = Checker.of(statement, settings.tol)
        lowering, deadline = time.perf_counter() - started, started + (settings.time_limit or math.inf)
        tried = _tried(checker, solver, settings, deadline)
        linear = not (checker.program.curved or checker.program.P.nnz)
        unsettled = not (tried[-1].confirmed or settings.one_attempt) and time.perf_counter() < deadline
        if auto and linear and unsettled and installed(_SIMPLEX):
            tried += _tried(checker, backend(_SIMPLEX), settings, deadline)
    best = tried[-1] if tried[-1].confirmed else min(tried, key=lambda one: one.shortfall)
    run = replace(
        best.run,
        iterations=sum(one.run.iterations or 0 for one in tried),
        compile_time=sum(one.run.compile_time for one in tried) + lowering * settings.rescale,
        solve_time=sum(one.run.solve_time for one in tried),
    )
    checking = sum(one.certify_time for one in tried) + lowering * (not settings.rescale)
    return replace(best, run=run, attempts=len(tried), certify_time=checking)


def solve(
    problem: cp.Problem,
    solver: str = "auto",
    tol: float = 1e-6,
    *,
    max_iter: int | None = None,
    time_limit: float | None = None,
    solver_options: Mapping[str, Any] | None = None,
) -> Checked:
    """Rescale a convex CVXPY problem exactly, solve it, check the answer, and set its values and multipliers.

    An answer that is not accepted comes with a ConvergenceWarning, and having none is an error.
    A problem that is confirmed infeasible or unbounded gets that status, and the certificate says why.

    Parameters
    ----------
    problem : cvxpy.Problem
        Continuous and convex, with a value for each parameter.
    solver : str, default="auto"
        Any that CVXPY has installed. "auto" is Clarabel, and then HiGHS for a linear program.
    tol : float, default=1e-6
        The relative gap to allow.
    max_iter : int, optional
        A limit on the solver's iterations. With this it gets one attempt, and otherwise up to four.
    time_limit : float, optional
        A limit on its seconds.
    solver_options : dict, optional
        Passed to the named solver as it is, for one attempt.

    Returns
    -------
    Checked
        As `check_kkt` gives.

    Examples
    --------
    >>> import cvxpy as cp
    >>> import cvxreg
    >>> x = cp.Variable(2, nonneg=True)
    >>> problem = cp.Problem(cp.Minimize(cp.sum_squares(x - [1e6, -2e6])))
    >>> cvxreg.solve(problem).ok, x.value.round()
    (True, array([1000000.,       0.]))
    """
    settings = Settings(str(solver), "auto", tol, max_iter, time_limit, solver_options)
    statement = admitted(problem)
    result = solved(statement, settings)
    certificate = result.certificate
    if certificate is None or not (certificate.confirmed or math.isfinite(certificate.objective)):
        raise NotCertifiedError(result.verdict)
    statistics = result.solver, result.run.solve_time, result.run.iterations
    if result.values is None:
        value = statement.sense * (math.inf if certificate.status == "infeasible" else -math.inf)
        set_result(problem, certificate.status, value, {}, *statistics)
        return certificate
    values = {x.id: result.values[name] for name, x in statement.variables.items()}
    status = cp.OPTIMAL if certificate.ok else cp.OPTIMAL_INACCURATE
    with no_warnings():
        set_result(problem, status, certificate.objective, values, *statistics)
    for name, constraint in statement.constraints.items():
        for part, found in zip(constraint.dual_variables, certificate.parts(name), strict=True):
            set_value(part, found)
    if not certificate.ok:
        from sklearn.exceptions import ConvergenceWarning

        warnings.warn(
            f"{result.solver} said {result.run.status!r}. {result.verdict}", ConvergenceWarning, stacklevel=2
        )
    return certificate
