"""Solving a model's statement with one of CVXPY's solvers, and restating it when the answer falls short."""

import math
import time
from dataclasses import replace

from cvxreg.limits import require_memory
from cvxreg.models.base import Plan
from cvxreg.progress import announce
from cvxreg.solvers import worker
from cvxreg.solvers.attempts import Judge
from cvxreg.solvers.backends import Backend

# What is asked of the solver at each attempt, as a share of `tol`: a gap of g leaves errors of √g.
_ACCURACY = (1e-3, 1e-5, 1e-6, 1e-4)
BYTES_PER_ENTRY = 250  # CVXPY's copies of the data, and the solver's factors

# A solver in this process can be stopped only between its iterations, if at all.
_LARGE = 3e6  # entries from which one iteration is too long to wait for after Ctrl-C
_SLOW = 5e3  # entries from which a solver with no clock of its own could overrun a limit noticeably


def solve(solver: Backend, judge: Judge) -> None:
    instance, settings = judge.instance, judge.settings
    entries = instance.entries(judge.form)
    require_memory(
        BYTES_PER_ENTRY * entries,
        f"The {judge.form} problem for {solver.name}, with {entries:,.0f} entries,",
        'Use solver="native" or fewer rows.',
    )
    timed = settings.time_limit is not None
    large = entries > _LARGE or instance.data.is_sparse  # a sparse matrix's factors can be far larger than it
    isolated = large or (timed and solver.seconds is None and entries > _SLOW)
    # The user's own limit or options, or the plain statement, ask for exactly one solve.
    restate = settings.rescale and settings.max_iter is None and not settings.solver_options
    for attempt, share in enumerate(_ACCURACY if restate else _ACCURACY[:1]):
        announce(f"{solver.name}: solving the {judge.form}" + f", attempt {attempt + 1}" * (attempt > 0))
        started = time.perf_counter()
        statement = instance.state(Plan(judge.form, settings.rescale, solver.quadratic, attempt, judge.best))
        stated = time.perf_counter() - started
        seconds = max(judge.remaining, 1e-3) if timed else None
        options = solver.options(max(settings.tol * share, 1e-14), settings.max_iter, seconds)
        options |= settings.solver_options or {}
        job = (statement.objective, statement.constraints, solver.name, options)
        # A solver with a clock of its own is given time to hand over its last point.
        patience = seconds and (1.2 * seconds + 2 if solver.seconds else seconds + 1)
        run, values, objective = worker.solve_apart(job, patience) if isolated else worker.solve_here(*job)
        used = {**run.settings, "rescaled": settings.rescale, **statement.settings}
        run = replace(run, compile_time=run.compile_time + stated, settings=used)
        point = statement.restore(values) if values else None
        if (
            judge.submit(point, run, objective * statement.unit if values else math.nan).ok
            or judge.remaining <= 0
        ):
            return
