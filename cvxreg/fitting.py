"""Choosing a solver and a form, and never returning an unproven answer silently."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import partial

from cvxreg.data.dataset import Dataset
from cvxreg.data.preprocessing import Transform, preprocess
from cvxreg.errors import InputError, NotCertifiedError, TooLargeError
from cvxreg.models.base import Instance, Model, Point
from cvxreg.models.squares import Squares
from cvxreg.solvers import through_cvxpy
from cvxreg.solvers.attempts import Judge, Settings, Solve, clock
from cvxreg.solvers.backends import Run, backend
from cvxreg.solvers.methods import METHODS, Method, method
from cvxreg.solvers.refinement import ridge_path
from cvxreg.threads import team

_NEAR = 1e-3  # a proven gap under this is worth returning, with a warning
# Where "auto" turns when a native solver falls short, and the most entries that are worth the wait.
_FALLBACKS = {"CLARABEL": 4e6, "SCS": 2e4}


def solver_name(name: str) -> str:
    """A solver's own spelling. An unknown or missing one is refused."""
    lower = str(name).lower()
    return lower if lower == "auto" or lower in METHODS else backend(name, ["auto", *METHODS]).name


def prepare(model: Model, data: Dataset, standardize: bool) -> tuple[Instance, Transform]:
    """The model on the preprocessed data, and the transform for new rows."""
    data, transform = preprocessed(model, data, standardize, degree=1)
    return model.bind(data), transform


def preprocessed(model: Model, data: Dataset, standardize: bool, degree: int) -> tuple[Dataset, Transform]:
    if model.pairwise and (standardize or degree > 1):
        raise InputError("A precomputed kernel matrix cannot be standardised or expanded.")
    # Centring would give a model without an intercept a hidden one.
    return preprocess(data, standardize, degree, centre=getattr(model, "fit_intercept", True))


def _natively(own: Method, judge: Judge) -> None:
    if judge.settings.solver_options and not own.takes_options:
        raise InputError(f"The {judge.solver} solver has no solver_options.")
    with team() if judge.instance.data.entries > 2000 else nullcontext():
        own.solve(judge, judge.instance)


def _routes(instance: Instance, settings: Settings) -> Iterator[tuple[str, str, Callable[[Judge], None]]]:
    """Each solver and form to try, in order."""
    name = solver_name(settings.solver)
    forms = instance.forms if settings.form == "auto" else (settings.form,)
    general = [name] if name != "auto" else ["CLARABEL"]
    if name == "auto" or name in METHODS:
        own_name = "native" if name == "auto" else name
        own = method(own_name, instance)
        if own is not None and (shared := [form for form in forms if form in own.forms]):
            yield own_name, shared[0], partial(_natively, own)
            general = []
        elif name != "auto" and own is None:
            raise InputError(f'The {name} solver does not apply to this model. Use solver="auto".')
        elif name != "auto":
            raise InputError(
                f'The {name} solver does not solve the {forms[0]} of this model. Use form="auto".'
            )
    if name == "auto":
        size = instance.entries(forms[0])
        general += [solver for solver, most in _FALLBACKS.items() if size <= most and solver not in general]
    for solver in general:
        for form in forms:
            yield solver, form, partial(through_cvxpy.solve, backend(solver))


def solve(instance: Instance, settings: Settings, start: Point | None = None) -> Solve:
    """The first certified answer, or else the best. A named solver is never replaced by another."""
    if settings.solver_options and solver_name(settings.solver) == "auto":
        raise InputError('solver_options belong to one solver: name it in place of solver="auto".')
    deadline = math.inf
    solves: list[Solve] = []
    for solver, form, propose in _routes(instance, settings):
        if not solves and settings.time_limit is not None:
            deadline = clock() + settings.time_limit
        judge = Judge(instance, settings, solver, form, deadline, start)
        try:
            propose(judge)
        except TooLargeError:
            if not solves:
                raise
            break
        except NotCertifiedError as error:  # a method that knows why it cannot go on
            solves.append(Solve(solver, form, Run("failed", judge.steps), problem=str(error)))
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


def solve_path(path: Sequence[Model], data: Dataset, settings: Settings) -> list[Solve]:
    """Ridge for many penalties from one factorisation. One that falls short is solved on its own."""
    started, first = clock(), path[0].bind(data)
    assert isinstance(first, Squares)
    lams = [getattr(model, model.path) for model in path]
    with team():
        answers = ridge_path(first.moments, lams, settings.tol) if len(path) > 1 else None
    run = Run("optimal", 1, 0.0, (clock() - started) / len(path))
    return [
        Solve("native", "primal", run, answers[k])
        if answers and answers[k].certificate.ok and answers[k].certificate.gap < 1e-3 * settings.tol
        else solve(model.bind(data), settings)
        for k, model in enumerate(path)
    ]


def doubt(result: Solve, settings: Settings) -> str | None:
    """None for a certified answer, and a warning for one that is close or was cut short. Any other raises."""
    if result.ok:
        return None
    if result.problem:
        raise NotCertifiedError(result.problem)
    limited = settings.max_iter is not None or settings.time_limit is not None
    if limited:
        remedy = "Raise max_iter or time_limit."
    elif solver_name(settings.solver) != "auto" or settings.form != "auto":
        remedy = 'Try solver="auto" with form="auto".'
    else:
        remedy = (
            "The problem is too ill-conditioned for float64: standardise X, regularise more, or raise tol."
        )
    message = f"{result.solver}, on the {result.form}, said {result.run.status!r}. {result.verdict}"
    if result.answer is None or not (limited or result.answer.certificate.gap < _NEAR):
        raise NotCertifiedError(f"{message} {remedy}")
    gap = result.answer.certificate.gap
    return f"{message} {f'The proven gap is {gap:.1e}. ' * (gap <= settings.tol)}{remedy}"
