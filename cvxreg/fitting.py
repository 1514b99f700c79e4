"""Choosing a solver and a form, and never returning an unproven answer silently."""

from __future__ import annotations

import math
import time
import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from cvxreg.errors import InputError, NotCertifiedError, TooLargeError
from cvxreg.models.base import Answer, Instance
from cvxreg.solvers import through_cvxpy
from cvxreg.solvers.attempts import Judge, Settings, Solve
from cvxreg.solvers.backends import backend
from cvxreg.solvers.methods import METHODS, method

_NEAR = 1e-3  # a proven gap under this is worth returning, with a warning
_FALLBACK_ENTRIES = 2e7  # past this, "auto" does not leave a native solver for a general one


def solver_name(name: str) -> str:
    """A solver's own spelling. An unknown or missing one is refused."""
    lower = str(name).lower()
    return lower if lower == "auto" or lower in METHODS else backend(name, ["auto", *METHODS]).name


def _routes(instance: Instance, settings: Settings) -> Iterator[tuple[str, str, Callable[[Judge], None]]]:
    """Each solver and form to try, in order."""
    name = solver_name(settings.solver)
    forms = instance.forms if settings.form == "auto" else (settings.form,)
    own = method("native" if name == "auto" else name, instance)
    if name in METHODS and own is None:
        raise InputError(f'The {name} solver does not apply to this model. Use solver="auto" or "CLARABEL".')
    if own is not None and (name != "auto" or own.form in forms):
        if own.form not in forms:
            raise InputError(f'The {name} solver works on the {own.form} of this model. Use form="auto".')
        yield "native" if name == "auto" else name, own.form, own.solve
        if name != "auto" or instance.entries(forms[0]) > _FALLBACK_ENTRIES:
            return
    for solver in ("CLARABEL", "SCS") if name == "auto" else (name,):
        for form in forms:
            yield solver, form, partial(through_cvxpy.solve, backend(solver))


def solve(instance: Instance, settings: Settings, start: Answer | None = None) -> Solve:
    """The first certified answer, or else the best. A named solver is never replaced by another."""
    if settings.solver_options and solver_name(settings.solver) == "auto":
        raise InputError('solver_options belong to one solver: name it in place of solver="auto".')
    deadline = math.inf
    solves: list[Solve] = []
    for solver, form, propose in _routes(instance, settings):
        if not solves and settings.time_limit is not None:
            deadline = time.perf_counter() + settings.time_limit
        judge = Judge(instance, settings, solver, form, deadline, start)
        try:
            propose(judge)
        except TooLargeError:
            if not solves:
                raise
            break
        solves.append(judge.result())
        if solves[-1].ok or judge.remaining <= 0 or (settings.max_iter and solves[-1].answer):
            break
    best = min(solves, key=lambda solve: solve.shortfall)
    return replace(best, attempts=sum(solve.attempts for solve in solves)) if len(solves) > 1 else best


def fit(instance: Instance, settings: Settings, start: Answer | None = None) -> Solve:
    """`solve`, then a warning for an answer that is close or was cut short, and an error for any other."""
    result = solve(instance, settings, start)
    if result.ok:
        return result
    limited = settings.max_iter is not None or settings.time_limit is not None
    claim = f"{result.solver} (on the {result.form}) said {result.run.status!r}."
    if result.answer is not None and (limited or result.answer.certificate.gap < _NEAR):
        from sklearn.exceptions import ConvergenceWarning

        gap = f"Its proven gap is {result.answer.certificate.gap:.1e}."
        warnings.warn(
            f"{claim} {gap} {result.verdict} {remedy(result, settings)}", ConvergenceWarning, stacklevel=3
        )
        return result
    raise NotCertifiedError(f"{claim} {result.verdict} {remedy(result, settings)}")


def remedy(result: Solve, settings: Settings) -> str:
    if settings.max_iter is not None or settings.time_limit is not None:
        return "Raise max_iter or time_limit."
    if not settings.rescale:
        return "Leave rescaling on."
    if solver_name(settings.solver) != "auto" or settings.form != "auto":
        return 'Try solver="auto" with form="auto".'
    return "The problem is too ill-conditioned for float64: standardise X, regularise more, or raise tol."
