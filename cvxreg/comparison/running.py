"""Running every model, form and solver on one data set."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import cast

from cvxreg import fitting
from cvxreg.comparison.planning import FAILED, GENERAL_SOLVERS, SKIPPED, Plan, job, limited
from cvxreg.comparison.results import Comparison, Entry
from cvxreg.comparison.timing import Job, TimedSolve, timed
from cvxreg.data.dataset import Dataset
from cvxreg.errors import InputError, TooLargeError
from cvxreg.models.base import Model
from cvxreg.proof.problem import Problem
from cvxreg.solvers.attempts import FORMS, Settings, Solve
from cvxreg.solvers.backends import backend
from cvxreg.solvers.methods import METHODS, method

SOLVERS = ("native", *GENERAL_SOLVERS)


def _solve(problem: Problem, chosen: bool, settings: Settings) -> Solve:
    general = settings.solver not in METHODS
    if (
        general
        and not chosen
        and (size := problem.entries(settings.form)) > backend(settings.solver).capacity
    ):
        raise TooLargeError(
            f"With {size:,.0f} entries it would take minutes. Name the solver to run it anyway."
        )
    if isinstance(problem, fitting.StatedProblem):
        return problem.solve(settings, value_suffices=True)
    # On a copy, so that no solver inherits a factorisation from the one before.
    return fitting.solve(replace(problem, space=problem.space.copy()), settings)


def _jobs(
    problem: Problem, label: str, settings: Settings, forms: Sequence[str], chosen: bool
) -> Iterator[Job]:
    """One solver's rows. A solver that the user did not choose is skipped where it cannot cope."""
    own, refused = method(settings.solver, problem), FAILED if chosen else SKIPPED
    if own is not None:  # it has one way of working, so a second row would repeat the first
        forms = [form for form in forms if form in own.forms][:1] or forms[: int(chosen)]
    elif settings.solver in METHODS:  # a method says nothing against a model that it is not for
        forms, refused = forms[: int(chosen)], SKIPPED
    if own is None or not own.ours:
        settings = limited(settings)
    for form in forms:
        yield job(label, replace(settings, form=form), partial(_solve, problem, chosen), refused)


def _closed_form(problem: Problem, trials: Sequence[TimedSolve]) -> Solve | None:
    own = method("native", problem)
    if own is None or not own.closed_form:
        return None
    for trial in trials:
        if trial.settings.solver == "native" and trial.outcome.ok:
            return cast(Solve, trial.outcome)
    return cast(Solve, job("", Settings("native"), partial(_solve, problem, True), FAILED).solve())


def compare_models(
    specifications: Sequence[tuple[Model, Settings]],
    data: Dataset,
    plan: Plan | None = None,
    forms: Sequence[str] | None = None,
    standardize: bool | Sequence[bool] = False,
    title: str = "Solver comparison",
) -> Comparison:
    if not specifications:
        raise InputError("A comparison needs at least one model.")
    plan = plan or Plan()
    forms = list(dict.fromkeys(Settings(form=form).form for form in forms or ()))
    scaled = standardize if isinstance(standardize, Sequence) else [standardize] * len(specifications)
    prepared = {}
    jobs: list[Job] = []
    for k, (model, settings) in enumerate(specifications):
        twins = sum(earlier.label == model.label for earlier, _ in specifications[:k])
        label = f"{model.label} #{twins + 1}" if twins else model.label
        problem, transform = fitting.prepare(model, data, scaled[k])
        prepared[label] = model, problem, transform
        wanted = [form for form in forms or [settings.form] if form != "auto"] or FORMS
        for one in plan.each(settings, SOLVERS):
            jobs += _jobs(problem, label, one, wanted, bool(plan.solvers))
    trials, entries = timed(jobs, plan.repeats), []
    for label, (model, problem, transform) in prepared.items():
        own = [trial for trial in trials if trial.label == label]
        entries.append(Entry(label, model, problem.data, transform, own, _closed_form(problem, own)))
    notes = entries[0].data.notes if all(scaled) else data.notes
    return Comparison(replace(data, notes=notes), entries, trials, title)
