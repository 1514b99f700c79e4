"""Running a solve here, or in a process of its own that can be stopped at any moment."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from cvxreg.solvers.apart import StoppedError, call
from cvxreg.solvers.backends import Run, backend, run

Request = tuple[Any, dict[str, Any], str, Mapping[str, Any]]  # objective, constraints, solver and options
Reply = tuple[Run, dict[str, Any] | None, float]

_LARGE = 3e6  # entries from which one iteration is too long to wait for after Ctrl-C
_SLOW = 5e3  # entries from which a solver with no clock of its own could overrun a limit noticeably
_LONG_SETUP = 2e5  # entries from which a solver's setup lasts long enough to swallow a Ctrl-C


def solve(job: Request, entries: float, seconds: float | None, apart: bool = False) -> Reply:
    """The solver's claim, every variable and multiplier by name, and the objective's value.

    A solver in this process can be stopped only between its iterations, if at all, so some work goes apart.
    """
    solver = backend(job[2])
    if apart or entries > _LARGE or (seconds and solver.seconds is None and entries > _SLOW):
        # A solver with a clock of its own is given time to hand over its last point.
        return solve_apart(job, seconds and (1.2 * seconds + 2 if solver.seconds else seconds + 1))
    return solve_here(*job)


def solve_here(objective: Any, constraints: dict[str, Any], solver: str, options: Mapping[str, Any]) -> Reply:
    """In this process, unless the solver would print on its standard output or lose its Ctrl-C."""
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


def _solve(objective: Any, constraints: dict[str, Any], solver: str, options: Mapping[str, Any]) -> Reply:
    import cvxpy as cp

    from cvxreg.cvxpy_internals import Cone

    problem = cp.Problem(objective, list(constraints.values()))
    claim = run(problem, backend(solver), options)
    values = {variable.name(): variable.value for variable in problem.variables()}
    if not all(map(_usable, values.values())):
        return claim, None, math.nan
    values = {name: _array(value) for name, value in values.items()}
    for name, constraint in constraints.items():
        parts = [part.value for part in constraint.dual_variables]
        if all(map(_usable, parts)):
            values.setdefault(name, _array(parts[0]) if len(parts) == 1 else [*map(_array, parts)])
        elif not isinstance(constraint, Cone):  # CVXPY gives none for some cones
            return claim, None, math.nan
    return claim, values, float(np.real(problem.value))


def _array(value: Any) -> np.ndarray:
    return np.asarray((value.toarray() if hasattr(value, "toarray") else value) * 1.0)


def _usable(value: Any) -> bool:
    return value is not None and bool(np.isfinite(_array(value)).all())


def solve_apart(job: tuple[Any, ...], seconds: float | None) -> Reply:
    """`solve_here` in another process, which is killed at the time limit or on Ctrl-C."""
    try:
        return call(_solve_there, (job,), seconds, _logs_from_c(job))
    except StoppedError as error:
        return Run(str(error), solve_time=error.seconds, settings=job[-1]), None, math.nan


def _solve_there(job: tuple[Any, ...]) -> Reply:
    from cvxreg.cvxpy_internals import number_after

    number_after(job[0].expr)
    return _solve(*job)
