"""One fit's settings, and the judge to whom a solver hands each point that it proposes."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from cvxreg.certificate import Certificate
from cvxreg.errors import InputError, unknown
from cvxreg.models.base import require
from cvxreg.numerics.jit import compile_seconds
from cvxreg.proof.answer import Answer, Point
from cvxreg.proof.certify import certify
from cvxreg.proof.problem import Problem
from cvxreg.solvers.backends import Run

FORMS = ("primal", "dual")


def clock() -> float:
    """Seconds, less those spent loading compiled code: like an import, that is no part of any one solve."""
    return time.perf_counter() - compile_seconds()


@dataclass(frozen=True)
class Settings:
    solver: str = "auto"
    form: str = "auto"
    tol: float = 1e-6
    max_iter: int | None = None
    time_limit: float | None = None
    solver_options: Mapping[str, Any] | None = None
    rescale: bool = True
    solver_defaults: bool = False  # leave its tolerances and tuning to the solver; `tol` only judges

    def __post_init__(self) -> None:
        object.__setattr__(self, "form", str(self.form).lower())
        if self.form not in ("auto", *FORMS):
            raise unknown("form", self.form, ("auto", *FORMS))
        require("tol", self.tol, 0, 1, open=True)
        if isinstance(self.max_iter, int) and self.max_iter == -1:  # scikit-learn's way to say "no limit"
            object.__setattr__(self, "max_iter", None)
        if self.max_iter is not None:
            require("max_iter", self.max_iter, 1, 2**31 - 1, whole=True)
        if self.time_limit is not None:
            require("time_limit", self.time_limit, 0, open=True)
        if not isinstance(self.solver_options, Mapping | None):
            raise InputError(f"solver_options must be a dict, not {self.solver_options!r}.")

    @property
    def one_attempt(self) -> bool:
        """Whether the user has said how the solver is to run, which a second attempt would override."""
        return self.solver_defaults or self.max_iter is not None or bool(self.solver_options)


@dataclass(frozen=True, eq=False)
class Solve:
    """One solver's best attempt at one form. Its times and iterations count every attempt."""

    solver: str
    form: str
    run: Run
    answer: Answer | None = None
    objective: float = math.nan  # the stated problem's own, at the solver's point, in the user's units
    attempts: int = 1
    certify_time: float = 0.0
    problem: str = ""  # why there is no answer
    without_predictor: Certificate | None = None  # of a dual that gives only its optimum

    @property
    def certificate(self) -> Certificate | None:
        return self.answer.certificate if self.answer else self.without_predictor

    @property
    def ok(self) -> bool:
        return self.certificate is not None and self.certificate.ok

    @property
    def shortfall(self) -> float:
        return math.inf if self.answer is None else min(self.answer.shortfall, 1e300)

    @property
    def seconds(self) -> float:
        return self.run.compile_time + self.run.solve_time + self.certify_time

    def summary(self) -> dict[str, Any]:
        """The columns that every table of results has."""
        proof = self.certificate
        return {
            "status": self.run.status,
            "certified": self.ok,
            "primal": proof.primal if proof else math.nan,
            "dual": proof.dual if proof else math.nan,
            "gap": proof.gap if proof else math.nan,
            "kkt_residual": proof.worst.residual if proof else math.nan,
            "iterations": self.run.iterations,
        }

    @property
    def verdict(self) -> str:
        if self.certificate is None:
            return self.problem or f"No answer: {self.solver} ended as {self.run.status!r}."
        return self.certificate.verdict


@dataclass
class Judge:
    """Certifies each proposal and keeps the best."""

    problem: Problem
    settings: Settings
    solver: str
    form: str
    deadline: float = math.inf  # on `clock`
    start: Point | None = None  # from an earlier answer
    solves: list[Solve] = field(default_factory=list)
    steps: int = 0  # of our own methods, towards `max_iter`
    y: np.ndarray | None = None  # the target that the solver has, where far rows were brought in
    _counted: int = 0
    _clock: float = field(default_factory=clock)

    @property
    def remaining(self) -> float:
        return self.deadline - clock()

    @property
    def exhausted(self) -> bool:
        return self.steps >= (self.settings.max_iter or math.inf) or self.remaining <= 0

    def residuals(self, answer: Answer) -> np.ndarray:
        """From the target that the solver has."""
        data = self.problem.data
        assert answer.residuals is not None
        r = answer.residuals.copy()
        if self.y is not None:
            moved = np.flatnonzero(self.y != data.y)
            r[moved] = self.y[moved] - answer.predictor(data.X[moved])
        return r

    @property
    def too_near(self) -> bool:
        """Whether the last fit reached a row that was brought in, which then no longer pulls as it should."""
        answer, loss = self.solves[-1].answer if self.solves else None, self.problem.loss
        if self.y is None or answer is None:
            return False
        side = np.sign(self.problem.data.y - self.y)
        edge = (answer.predictor.epsilon or 0.0) + loss.smooth * loss.high + self.problem.y_unit
        return bool((side * self.residuals(answer) <= edge)[side != 0].any())

    @property
    def finished(self) -> bool:
        """Whether another proposal is pointless."""
        return bool(self.solves) and (self.solves[-1].ok or self.exhausted or self.too_near)

    def proceed(self) -> bool:
        """Count one step of our own methods, if the limits allow it."""
        if self.exhausted:
            return False
        self.steps += 1
        return True

    def propose(self, point: Point, status: str = "optimal", **settings: Any) -> Solve:
        """`submit`, for our own methods."""
        steps, self._counted = self.steps - self._counted, self.steps
        return self.submit(point, Run("user_limit" if self.exhausted else status, steps, settings=settings))

    def aside(
        self, solve: Callable[[Judge, Problem], None], problem: Problem, tol: float, start: Point | None
    ) -> Answer:
        """The best answer to another problem on the way to this one, within the same limits."""
        inner = Judge(problem, replace(self.settings, tol=tol), self.solver, self.form, self.deadline, start)
        inner.steps = self.steps
        solve(inner, problem)
        self.steps = inner.steps + 1
        if inner.best is None:
            raise np.linalg.LinAlgError
        return inner.best

    @property
    def best(self) -> Answer | None:
        return min(self.solves, key=lambda solve: solve.shortfall).answer if self.solves else None

    def submit(self, point: Point | None, run: Run, objective: float = math.nan) -> Solve:
        arrived = clock()
        # All that happened since the last verdict and was not compiling counts as solving.
        run = replace(run, solve_time=run.solve_time or arrived - self._clock)
        answer = None
        if point is not None and all(np.abs(value).max(initial=0) < 1e150 for value in point.numbers()):
            with np.errstate(over="ignore", invalid="ignore"):
                answer = certify(self.problem, point, self.settings.tol)
        self._clock = clock()
        self.solves.append(Solve(self.solver, self.form, run, answer, objective, 1, self._clock - arrived))
        return self.solves[-1]

    def result(self) -> Solve:
        best, runs = min(self.solves, key=lambda solve: solve.shortfall), [solve.run for solve in self.solves]
        if len(runs) == 1:
            return best
        total = replace(
            best.run,
            iterations=sum(run.iterations or 0 for run in runs),
            compile_time=sum(run.compile_time for run in runs),
            solve_time=sum(run.solve_time for run in runs),
        )
        certify_time = sum(solve.certify_time for solve in self.solves)
        return replace(best, run=total, attempts=len(runs), certify_time=certify_time)
