"""Running a solve here, or in a process of its own that can be stopped at any moment."""

import atexit
import math
import pickle
import subprocess
import sys
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from cvxreg.errors import InputError
from cvxreg.solvers.backends import Run, backend, run

Outcome = tuple[Run, dict[str, Any] | None, float]

_idle: list[subprocess.Popen] = []


def solve_here(
    objective: Any, constraints: dict[str, Any], solver: str, options: Mapping[str, Any]
) -> Outcome:
    """The solver's claim, every variable and multiplier by name, and the objective's value."""
    import cvxpy as cp

    problem = cp.Problem(objective, list(constraints.values()))
    claim = run(problem, backend(solver), options)
    values = {name: constraint.dual_value for name, constraint in constraints.items()}
    values |= {variable.name(): variable.value for variable in problem.variables()}
    if any(value is None or not np.isfinite(value).all() for value in values.values()):
        return claim, None, math.nan
    return claim, {name: np.array(value, dtype=float) for name, value in values.items()}, float(problem.value)


def solve_apart(job: tuple[Any, ...], seconds: float | None) -> Outcome:
    """`solve_here` in another process, which is killed at the time limit or on Ctrl-C."""
    while _idle and _idle[-1].poll() is not None:
        _stop(_idle.pop())
    process = _idle.pop() if _idle else _start()
    assert process.stdin and process.stdout
    expired, started = threading.Event(), time.perf_counter()

    def expire() -> None:
        expired.set()
        process.kill()

    timer = threading.Timer(min(seconds or 0, 1e8), expire)
    try:
        pickle.dump(job, process.stdin)
        process.stdin.flush()
        pickle.load(process.stdout)  # it has started up: the clock runs from here
        if seconds is not None:
            timer.start()
        reply = pickle.load(process.stdout)
    except BaseException as error:
        _stop(process)
        if not isinstance(error, EOFError | OSError | pickle.UnpicklingError):
            raise
        status = "stopped at the time limit" if expired.is_set() else "crashed, perhaps out of memory"
        return Run(status, solve_time=time.perf_counter() - started, settings=job[-1]), None, math.nan
    finally:
        timer.cancel()
    _idle.append(process)
    if isinstance(reply, InputError):
        raise reply
    return reply


def _start() -> subprocess.Popen:
    # Not multiprocessing, which would run the user's script again and is barred inside Dask's workers.
    code = f"import sys; sys.path[:] = {sys.path!r}; from {__name__} import serve; serve()"
    return subprocess.Popen([sys.executable, "-c", code], stdin=subprocess.PIPE, stdout=subprocess.PIPE)


def _stop(process: subprocess.Popen) -> None:
    process.kill()
    with suppress(OSError), process:  # closes the pipes and waits
        pass


@atexit.register
def _stop_all() -> None:
    while _idle:
        _stop(_idle.pop())


def serve() -> None:
    """The other process: a job in and a reply out, until the pipe closes."""

    def send(message: Any) -> None:
        pickle.dump(message, sys.stdout.buffer)
        sys.stdout.buffer.flush()

    with suppress(EOFError, KeyboardInterrupt, BrokenPipeError, MemoryError):
        while True:
            job = pickle.load(sys.stdin.buffer)
            _renumber(job)
            send("started")
            try:
                send(solve_here(*job))
            except InputError as error:
                send(error)


def _renumber(job: tuple[Any, ...]) -> None:
    """CVXPY numbers its objects from a counter, so new ones here must start above those that arrived."""
    from cvxpy.lin_ops.lin_utils import ID_COUNTER

    ID_COUNTER.count = max(ID_COUNTER.count, job[0].expr.id + 10**6)
