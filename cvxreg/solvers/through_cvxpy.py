"""Solving a problem with one of CVXPY's solvers, and restating it when the answer falls short."""

import math
from dataclasses import replace

from cvxreg.numerics.limits import require_memory
from cvxreg.progress import announce
from cvxreg.proof import scaling
from cvxreg.proof.certify import shortest
from cvxreg.proof.problem import Problem
from cvxreg.solvers import worker
from cvxreg.solvers.attempts import Judge, Solve, clock
from cvxreg.solvers.backends import Backend

# What is asked of the solver at each attempt, as a share of `tol`: a gap of g leaves errors of √g.
_ACCURACY = (1e-3, 1e-5, 1e-6, 1e-4)
BYTES_PER_ENTRY = 250  # CVXPY's copies of the data, and the solver's factors

# On a problem of a few rows, a first-order solver earns more steps only by gaining from the last ones.
_FEW_ROWS = 150
_FIRST_STEPS, _MORE_STEPS = 4000, 3


def _attempt(solver: Backend, judge: Judge, posed: Problem, attempt: int, max_iter: int | None) -> Solve:
    problem, settings = judge.problem, judge.settings
    announce(f"{solver.name}: solving the {judge.form}" + (f", attempt {attempt + 1}" if attempt else ""))
    started = clock()
    if settings.rescale:
        previous = judge.best if attempt else None
        statement = scaling.rescaled(problem, posed.data.y, judge.form, solver.quadratic, attempt, previous)
    else:
        statement = scaling.plain(problem, judge.form)
    stated = clock() - started

    seconds = None if settings.time_limit is None else max(judge.remaining, 1e-3)
    accuracy = max(settings.tol * _ACCURACY[attempt], 1e-14)
    options = solver.options(accuracy, max_iter, seconds, settings.solver_defaults)
    job = (
        statement.objective,
        statement.constraints,
        solver.name,
        options | {**(settings.solver_options or {})},
    )
    # A sparse matrix's factors can be far larger than it.
    run, values, objective = worker.solve(job, problem.entries(judge.form), seconds, problem.data.is_sparse)

    used = {**run.settings, "rescaled": settings.rescale, **statement.settings}
    run = replace(run, compile_time=run.compile_time + stated, settings=used)
    if not values:
        return judge.submit(None, run)
    return judge.submit(
        shortest(problem, statement.restore(values)), run, objective * statement.unit + statement.constant
    )


def solve(solver: Backend, judge: Judge, posed: Problem) -> None:
    settings, entries = judge.settings, posed.entries(judge.form)
    require_memory(
        BYTES_PER_ENTRY * entries,
        f"The {judge.form} problem for {solver.name}, with {entries:,.0f} entries,",
        'Use solver="native" or fewer rows.',
    )
    if settings.one_attempt or not settings.rescale:
        _attempt(solver, judge, posed, 0, settings.max_iter)
        return
    steps = _FIRST_STEPS if solver.first_order and len(posed.c) <= _FEW_ROWS else None
    least = math.inf
    for attempt in range(len(_ACCURACY)):
        solve = _attempt(solver, judge, posed, attempt, steps)
        if solve.ok or judge.remaining <= 0 or judge.too_near:
            return
        ran_out = solver.first_order and (solve.run.iterations or 0) >= (steps or 100_000)
        if ran_out and attempt and not solve.shortfall < least / 2:
            return
        least = min(least, solve.shortfall)
        if ran_out and steps:
            steps *= _MORE_STEPS
