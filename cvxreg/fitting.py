"""Choosing a solver and a form, and never returning an unproven answer silently."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from cvxreg.data.dataset import Dataset
from cvxreg.data.preprocessing import Transform, preprocess
from cvxreg.errors import InputError, NotCertifiedError, TooLargeError
from cvxreg.models.base import Model
from cvxreg.numerics.threads import team
from cvxreg.proof.answer import Point
from cvxreg.proof.certify import is_sharp
from cvxreg.proof.curvature import MOST_COLUMNS, can_factor
from cvxreg.proof.problem import Problem
from cvxreg.proof.squares import certify_squares
from cvxreg.solvers import through_cvxpy
from cvxreg.solvers.attempts import Judge, Settings, Solve, clock
from cvxreg.solvers.backends import Run, backend
from cvxreg.solvers.methods import METHODS, Method, method

_FAR = 1e3  # robust spreads of y
_NEAR = 1e-3  # a proven gap under this is worth returning, with a warning
_FALLBACK = "CLARABEL"  # where "auto" turns when a native solver falls short
_FALLBACK_ENTRIES = 4e6  # the most that are worth the wait


@dataclass(frozen=True, eq=False)
class StatedProblem(Problem, ABC):
    """One whose loss only the user's statement knows. No native method takes it, and it solves itself."""

    loss: Any = None

    def entries(self, form: str) -> float:
        return self.space.entries

    @abstractmethod
    def solve(self, settings: Settings, value_suffices: bool = False) -> Solve:
        """With `value_suffices`, a dual that gives no predictor is judged by its optimum alone."""


def solver_name(name: str) -> str:
    """A solver's own spelling. An unknown or missing one is refused."""
    known = {spelt.lower(): spelt for spelt in ("auto", *METHODS)}
    return known.get(str(name).lower()) or backend(name, list(known.values())).name


def prepare(model: Model, data: Dataset, standardize: bool) -> tuple[Problem, Transform]:
    """The model on the preprocessed data, and the transform for new rows."""
    data, transform = preprocessed(model, data, standardize, degree=1)
    return model.bind(data), transform


def preprocessed(model: Model, data: Dataset, standardize: bool, degree: int) -> tuple[Dataset, Transform]:
    if model.pairwise and (standardize or degree > 1):
        raise InputError("A precomputed kernel matrix cannot be standardised or expanded.")
    # Centring would give a model without an intercept a hidden one.
    return preprocess(data, standardize, degree, centre=model.intercept)


def _natively(own: Method, judge: Judge, posed: Problem) -> None:
    if judge.settings.solver_options and not own.takes_options:
        raise InputError(f"The {judge.solver} solver has no solver_options.")
    with team() if posed.data.entries > 2000 or len(posed.c) > 200 else nullcontext():
        own.solve(judge, posed)


def _routes(
    problem: Problem, settings: Settings
) -> Iterator[tuple[str, str, Callable[[Judge, Problem], None]]]:
    """Each solver and form to try, in order."""
    name = solver_name(settings.solver)
    forms = problem.space.forms if settings.form == "auto" else (settings.form,)
    if name == "auto" or name in METHODS:
        own_name = "native" if name == "auto" else name
        own = method(own_name, problem)
        if own is not None and (shared := [form for form in forms if form in own.forms]):
            yield own_name, shared[0], partial(_natively, own)
            if name != "auto" or problem.entries(forms[0]) > _FALLBACK_ENTRIES:
                return
        elif name != "auto" and own is None:
            raise InputError(f'The {name} solver does not apply to this model. Use solver="auto".')
        elif name != "auto":
            raise InputError(
                f'The {name} solver does not solve the {forms[0]} of this model. Use form="auto".'
            )
        name = _FALLBACK
    for form in forms:
        yield name, form, partial(through_cvxpy.solve, backend(name))


def _posed(judge: Judge) -> Iterator[Problem]:
    """The problem with its far rows brought in, and then less so for as long as the fit reaches one.

    A bounded loss pulls no harder on a row that is further out, so the optimal fit is the same. A solver is
    spared numbers that would swamp the rest.
    """
    problem = judge.problem
    loss, y = problem.loss, problem.data.y
    interpolates = problem.penalty.absent and problem.data.shape[1] >= len(y)
    if loss.bounded and judge.settings.rescale and not interpolates:
        reach = _FAR * (problem.y_unit + loss.epsilon + loss.smooth * loss.high)
        while max(abs(end - problem.level) for end in problem.data.y_range) > reach:
            judge.y = np.clip(y, problem.level - reach, problem.level + reach)
            yield replace(problem, space=problem.space.retargeted(replace(problem.data, y=judge.y)))
            if judge.solves[-1].ok or judge.exhausted or not judge.too_near:
                return
            reach *= _FAR
    judge.y = None
    yield problem


def require_provable(problem: Problem) -> None:
    n, p = problem.data.shape
    if problem.penalty.absent and problem.penalty.smooth and n > p and not can_factor(problem.moments):
        raise TooLargeError(
            "A fit with no penalty can be proven only by factoring X, which for sparse data is limited to "
            f"{MOST_COLUMNS:,} features; there are {p:,}. Add a small penalty, as ridge does."
        )


def solve(problem: Problem, settings: Settings, start: Point | None = None) -> Solve:
    """The first certified answer, or else the best. A named solver is never replaced by another."""
    if isinstance(problem, StatedProblem):
        return problem.solve(settings)
    if settings.solver_options and solver_name(settings.solver) == "auto":
        raise InputError('solver_options belong to one solver: name it in place of solver="auto".')
    require_provable(problem)
    deadline = math.inf
    solves: list[Solve] = []
    for solver, form, propose in _routes(problem, settings):
        if not solves and settings.time_limit is not None:
            deadline = clock() + settings.time_limit
        judge = Judge(problem, settings, solver, form, deadline, start)
        try:
            for posed in _posed(judge):
                propose(judge, posed)
        except TooLargeError:
            if not solves:
                raise
            break
        except (NotCertifiedError, np.linalg.LinAlgError) as error:  # a method that cannot go on
            cause = str(error) or "A factorisation broke down. Standardise X, or regularise more."
            solves.append(Solve(solver, form, Run("failed", judge.steps), problem=cause))
            continue
        solves.append(judge.result())
        if solves[-1].ok or judge.remaining <= 0 or (settings.max_iter and solves[-1].answer):
            break
    best = min(solves, key=lambda solve: solve.shortfall)
    return replace(best, attempts=sum(solve.attempts for solve in solves)) if len(solves) > 1 else best


def on_one_path(model: Model, settings: Settings) -> bool:
    """Whether `solve_path` can take this fit along with those that differ from it only in their penalty."""
    unlimited = settings.max_iter is None and settings.time_limit is None and not settings.solver_options
    return (
        bool(model.path)
        and unlimited
        and settings.form != "dual"
        and settings.solver.lower() in ("auto", "native")
    )


def solve_path(problems: Sequence[Problem], settings: Settings) -> list[Solve]:
    """Problems on one space that differ only in their penalty. One that falls short is solved on its own."""
    started = clock()
    together = [problem for problem in problems if not problem.penalty.absent]
    found = {}
    if len(together) > 1 and (own := method("native", together[0])) and own.path:
        with team():
            if (W := own.path(together, settings.tol)) is not None:
                answers = certify_squares(together, together[0].moments.along(W), settings.tol, factor=False)
                found = dict(zip(together, answers, strict=True))
    run, solves = Run("optimal", 1, 0.0, (clock() - started) / len(problems)), []
    for problem in problems:
        answer = found.get(problem)
        if answer is not None and is_sharp(problem, answer):
            solves.append(Solve("native", "primal", run, answer))
        else:
            solves.append(solve(problem, settings, answer.start() if answer else None))
    return solves


def warning_or_error(result: Solve, settings: Settings, prefix: str = "") -> str | None:
    """None for a certified answer, and a warning for one that is close or was cut short. Any other raises."""
    if result.ok:
        return None
    if result.problem:
        raise NotCertifiedError(prefix + result.problem)
    limited = settings.max_iter is not None or settings.time_limit is not None
    if limited:
        remedy = "Raise max_iter or time_limit."
    elif solver_name(settings.solver) != "auto" or settings.form != "auto":
        remedy = 'Try solver="auto" with form="auto".'
    else:
        remedy = (
            "The problem is too ill-conditioned for float64: centre and scale X before forming powers of it, "
            "drop columns that nearly repeat others, regularise more, or raise tol."
        )
    message = f"{prefix}{result.solver}, on the {result.form}, said {result.run.status!r}. {result.verdict}"
    if result.answer is None or not (limited or result.answer.certificate.gap < _NEAR):
        raise NotCertifiedError(f"{message} {remedy}")
    gap = result.answer.certificate.gap
    if gap <= settings.tol:  # so the verdict named only conditions
        message += f" The proven gap is {gap:.1e}."
    return f"{message} {remedy}"
