"""Running a solve here, or in a process of its own that can be stopped at any moment."""

import atexit
import math
import os
import pickle
import sys
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from cvxreg.errors import InputError
from cvxreg.solvers.backends import Run, backend, run
from cvxreg.solvers.processes import Child, divert_output, reply_pipe

Outcome = tuple[Run, dict[str, Any] | None, float]

_LONG_SETUP = 2e5  # entries from which a solver's setup lasts long enough to swallow a Ctrl-C

_idle: list[Child] = []


def solve_here(
    objective: Any, constraints: dict[str, Any], solver: str, options: Mapping[str, Any]
) -> Outcome:
    """The solver's claim, every variable and multiplier by name, and the objective's value.

    A solve that would print on this process's standard output, or lose its Ctrl-C, is done apart after all.
    """
    job = (objective, constraints, solver, options)
    deaf = backend(solver).deaf_in_setup and _entries(objective, *constraints.values()) > _LONG_SETUP
    if deaf or _logs_from_c(job):
        return solve_apart(job, None)
    return _solve(*job)


def _entries(*parts: Any) -> int:
    return sum(constant.size for part in parts for constant in part.constants())


def _logs_from_c(job: tuple[Any, ...]) -> bool:
    *_, solver, options = job
    return any(options.get(name) for name in backend(solver).logs_from_c)


def _solve(objective: Any, constraints: dict[str, Any], solver: str, options: Mapping[str, Any]) -> Outcome:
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
    child = _take()
    expired, started = threading.Event(), time.perf_counter()

    def expire() -> None:
        expired.set()
        child.process.kill()

    timer = threading.Timer(min(seconds or 0, 1e8), expire)
    try:
        child.send(job)
        child.receive()  # it has the job: the clock runs from here
        if seconds is not None:
            timer.start()
        reply = child.receive()
    except BaseException as error:
        child.stop()
        if not isinstance(error, EOFError | OSError | pickle.UnpicklingError):
            raise
        status = "stopped at the time limit" if expired.is_set() else "crashed, perhaps out of memory"
        return Run(status, solve_time=time.perf_counter() - started, settings=job[-1]), None, math.nan
    finally:
        timer.cancel()
    _idle.append(child)
    if isinstance(reply, InputError):
        raise reply
    return reply


def _take() -> Child:
    while True:
        try:
            child = _idle.pop()  # in one step, since other threads take from it too
        except IndexError:
            return Child(__name__)
        if child.process.poll() is None:
            return child
        child.stop()


@atexit.register
def _stop_all() -> None:
    while _idle:
        _idle.pop().stop()


if os.name == "posix":  # a fork that held the pipes open would keep the workers alive after us
    os.register_at_fork(after_in_child=_idle.clear)


def serve() -> None:
    """The other process: a job in and a reply out, until the pipe closes."""
    replies = reply_pipe()

    def send(message: Any) -> None:
        pickle.dump(message, replies)
        replies.flush()

    with suppress(EOFError, KeyboardInterrupt, BrokenPipeError, MemoryError):
        while True:
            job = pickle.load(sys.stdin.buffer)
            _renumber(job)
            divert_output(to_stderr=_logs_from_c(job))
            send("started")
            try:
                send(_solve(*job))
            except InputError as error:
                send(error)


def _renumber(job: tuple[Any, ...]) -> None:
    """CVXPY numbers its objects from a counter, so new ones here must start above those that arrived."""
    from cvxpy.lin_ops.lin_utils import ID_COUNTER

    ID_COUNTER.count = max(ID_COUNTER.count, job[0].expr.id + 10**6)
