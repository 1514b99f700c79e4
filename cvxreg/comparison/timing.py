"""Timing solves so that neither a first use nor their order favours any solver.

Every solve runs once. That run pays for imports and caches, so for a short solve it is only a warm-up. The
timed runs go round in turn, so that a slow spell of the machine falls on all the solvers alike.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from cvxreg.certificate import Certificate
from cvxreg.progress import announce
from cvxreg.solvers.attempts import Settings, clock
from cvxreg.solvers.backends import Run

SHORT = 0.5  # seconds; a first use adds some hundredths, which a longer solve can bear
# Odd, so that the median is one of the runs.
FEW, MANY = 3, 7
_CHEAP = 0.1  # seconds for the few runs together, under which a solve gets the many


class AnySolve(Protocol):
    """What a solve of a model, and one of any problem, have in common."""

    @property
    def run(self) -> Run: ...
    @property
    def attempts(self) -> int: ...
    @property
    def certify_time(self) -> float: ...
    @property
    def certificate(self) -> Certificate | None: ...
    @property
    def ok(self) -> bool: ...
    @property
    def verdict(self) -> str: ...
    def summary(self) -> dict[str, Any]: ...


def seconds(outcome: AnySolve) -> float:
    """To compile and solve. Our check is no part of a solver's time."""
    return outcome.run.compile_time + outcome.run.solve_time


@dataclass(frozen=True, eq=False)
class TimedSolve:
    """One row of a comparison."""

    label: str  # of the model or problem
    settings: Settings
    outcome: AnySolve  # of the median run
    times: tuple[float, ...]  # of every timed run

    @property
    def spread(self) -> float:
        return max(self.times) - min(self.times) if len(self.times) > 1 else math.nan


@dataclass(eq=False)
class Job:
    """One row, yet to be run. `solve` must start from nothing each time."""

    label: str
    settings: Settings
    solve: Callable[[], AnySolve]
    runs: list[AnySolve] = field(default_factory=list)
    spent: float = 0.0  # by the clock

    def run(self, stage: str = "") -> None:
        announce(f"{self.label}: {self.settings.solver}, {self.settings.form}{stage}")
        started = clock()
        self.runs.append(self.solve())
        self.spent += clock() - started

    def trial(self) -> TimedSolve:
        runs = sorted(self.runs, key=seconds)
        times = tuple(seconds(outcome) for outcome in runs if outcome.attempts)
        return TimedSolve(self.label, self.settings, runs[(len(runs) - 1) // 2], times)


def _is_repeated(job: Job, repeats: int | None) -> bool:
    (first,) = job.runs
    if repeats == 0 or not seconds(first):
        return False
    # Nobody wants a solver's log eight times over.
    logs = (job.settings.solver_options or {}).get("verbose")
    return repeats is not None or (seconds(first) + first.certify_time < SHORT and not logs)


def timed(jobs: Sequence[Job], repeats: int | None) -> list[TimedSolve]:
    """`repeats` timed runs of each job after its warm-up; by default a few or many of each short one."""
    for job in jobs:
        job.run()
    # In an order of our own, so that what a solve runs after does not depend on the user's.
    again = sorted(
        (job for job in jobs if _is_repeated(job, repeats)),
        key=lambda job: (job.label, job.settings.tol, job.settings.solver, job.settings.form),
    )
    for job in again:
        job.runs, job.spent = [], 0.0
    for done in range(repeats or MANY):
        if repeats is None and done == FEW:
            again = [job for job in again if job.spent < _CHEAP]
        for job in again:
            job.run(f", timed run {done + 1}")
    return [job.trial() for job in jobs]
