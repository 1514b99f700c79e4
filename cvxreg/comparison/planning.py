"""Which solvers a comparison runs, at which settings."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from cvxreg import fitting
from cvxreg.comparison.timing import AnySolve, Job
from cvxreg.errors import InputError
from cvxreg.models.base import require
from cvxreg.solvers.attempts import Settings, Solve
from cvxreg.solvers.backends import Run, UnsuitedError

SKIPPED, FAILED = "skipped", "failed"
GENERAL_SOLVERS = ("OSQP", "ECOS", "SCS", "CLARABEL")
TIME_LIMIT = 30.0  # seconds for each solve by a solver that is not ours, unless the user sets a limit


@dataclass(frozen=True)
class Plan:
    """What the user asked of every model or problem."""

    solvers: Sequence[str] | None = None  # None for the usual ones
    solver_options: Mapping[str, Mapping[str, Any]] | None = None
    tols: Sequence[float] | None = None  # None for each one's own
    repeats: int | None = None

    def __post_init__(self) -> None:
        for name, values in (("solver", self.solvers), ("tol", self.tols)):
            if values is not None and not len(values):
                raise InputError(f"A comparison needs at least one {name}.")
        for tol in self.tols or ():
            Settings(tol=tol)  # refuses a bad one
        if self.repeats is not None:
            require("repeats", self.repeats, 0, whole=True)

    def each(self, settings: Settings, usual: Sequence[str]) -> Iterator[Settings]:
        """These settings for each solver and tolerance, the loosest first."""
        options = {fitting.solver_name(settings.solver): settings.solver_options}
        options |= {fitting.solver_name(name): given for name, given in (self.solver_options or {}).items()}
        tols = set(self.tols or [settings.tol])
        for name in dict.fromkeys(map(fitting.solver_name, self.solvers)) if self.solvers else usual:
            for tol in sorted(tols, reverse=True):
                yield replace(settings, solver=name, solver_options=options.get(name), tol=tol)


def limited(settings: Settings) -> Settings:
    return replace(settings, time_limit=settings.time_limit or TIME_LIMIT)


def _not_run(settings: Settings, status: str, reason: str) -> Solve:
    return Solve(settings.solver, settings.form, Run(status), attempts=0, problem=reason)


def job(label: str, settings: Settings, solve: Callable[[Settings], AnySolve], refused: str) -> Job:
    """A refusal becomes the job's row, with the status `refused`. An unsuited solver is always skipped."""
    return Job(label, settings, partial(_recorded, solve, settings, refused))


def _recorded(solve: Callable[[Settings], AnySolve], settings: Settings, refused: str) -> AnySolve:
    try:
        return solve(settings)
    except UnsuitedError as error:
        return _not_run(settings, SKIPPED, str(error))
    except (InputError, MemoryError) as error:
        return _not_run(settings, refused, str(error) or "Out of memory.")
