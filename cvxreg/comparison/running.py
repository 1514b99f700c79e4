"""Running every model, form and solver on one data set."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from cvxreg import fitting
from cvxreg.comparison.results import SKIPPED, Comparison, Entry
from cvxreg.data.dataset import Dataset, dataset
from cvxreg.errors import InputError, TooLargeError
from cvxreg.models.base import Model
from cvxreg.progress import announce
from cvxreg.proof.problem import Problem
from cvxreg.solvers.attempts import FORMS, Settings, Solve
from cvxreg.solvers.backends import Run, backend
from cvxreg.solvers.methods import METHODS, method

SOLVERS = ("native", "OSQP", "ECOS", "SCS", "CLARABEL")
TIME_LIMIT = 30.0  # seconds for each general solver and form, unless the user sets a limit


def _solves(
    problem: Problem, label: str, settings: Settings, solver: str, forms: Sequence[str], chosen: bool
) -> Iterator[Solve]:
    """One solver's rows. A solver that the user did not choose is skipped where it cannot cope."""
    own = method(solver, problem)
    if solver in METHODS:  # it has one way of working, so a second row would repeat the first
        if own is None and not chosen:
            return
        forms = [form for form in forms if own is None or form in own.forms][:1] or forms[: int(chosen)]
    elif settings.time_limit is None:
        settings = replace(settings, time_limit=TIME_LIMIT)
    for form in forms:
        announce(f"{label}: {solver}, {form}")
        try:
            if not chosen and own is None and (size := problem.entries(form)) > backend(solver).capacity:
                raise TooLargeError(
                    f"With {size:,.0f} entries it would take minutes. Name the solver to run it anyway."
                )
            yield fitting.solve(problem, replace(settings, solver=solver, form=form))
        except (InputError, MemoryError) as error:
            # A classroom method says nothing against a model that it is not for.
            status = SKIPPED if not chosen or (solver in METHODS and own is None) else "failed"
            yield Solve(solver, form, Run(status), attempts=0, problem=str(error) or "Out of memory.")


def compare_models(
    specifications: Sequence[tuple[Model, Settings]],
    data: Dataset,
    solvers: Sequence[str] | None = None,
    forms: Sequence[str] | None = None,
    solver_options: Mapping[str, Mapping[str, Any]] | None = None,
    standardize: bool = False,
    title: str = "Solver comparison",
) -> Comparison:
    if not specifications or (solvers is not None and not solvers):
        raise InputError("A comparison needs at least one model and one solver.")
    names = list(dict.fromkeys(map(fitting.solver_name, solvers))) if solvers else SOLVERS
    options = {fitting.solver_name(name): given for name, given in (solver_options or {}).items()}
    forms = list(dict.fromkeys(Settings(form=form).form for form in forms or ()))
    prepared = [
        fitting.prepare(model, data, standardize) for model, _ in specifications
    ]  # refuses bad input first
    entries: list[Entry] = []
    for model, settings in specifications:
        problem, transform = prepared.pop(0)
        twins = sum(entry.model.label == model.label for entry in entries)
        label = model.label + f" #{twins + 1}" * bool(twins)
        given = {fitting.solver_name(settings.solver): settings.solver_options, **options}
        wanted = [form for form in forms or [settings.form] if form != "auto"] or FORMS
        solves = [
            solve
            for name in names
            for solve in _solves(
                problem,
                label,
                replace(settings, solver_options=given.get(name)),
                name,
                wanted,
                bool(solvers),
            )
        ]
        own, closed_form = method("native", problem), None
        if own and own.closed_form:
            closed_form = next((solve for solve in solves if solve.solver == "native" and solve.ok), None)
            closed_form = closed_form or next(_solves(problem, label, Settings(), "native", own.forms, True))
        entries.append(Entry(label, model, settings, problem.data, transform, solves, closed_form))
    return Comparison(replace(data, notes=entries[0].data.notes), entries, title)


def compare(
    model: Any,
    X: Any,
    y: Any,
    solvers: Sequence[str] | str | None = None,
    *,
    forms: Sequence[str] | str | None = None,
    sample_weight: Any = None,
    rescale: bool = True,
    standardize: bool = False,
    time_limit: float | None = None,
    solver_options: Mapping[str, Mapping[str, Any]] | None = None,
    title: str = "Solver comparison",
) -> Comparison:
    """Solve the primal and the dual of an estimator, or of a list of them, with each solver.

    A failure is recorded in its row. By default the solvers are ours, OSQP, ECOS, SCS and Clarabel, and one
    that is missing or cannot cope is skipped. `rescale=False` hands them the plain statement. `time_limit` is
    for each solve, and `solver_options` maps a solver's name to its own options.
    """
    specifications = []
    for estimator in model if isinstance(model, Sequence) else [model]:
        if not hasattr(estimator, "specification") or isinstance(estimator, type):
            raise InputError(f"compare takes cvxreg's estimators, such as cvxreg.SVR(), not {estimator!r}.")
        stated, settings = estimator.specification()
        limit = settings.time_limit if time_limit is None else time_limit
        specifications.append((stated, replace(settings, rescale=rescale, time_limit=limit)))
    solvers, forms = ([value] if isinstance(value, str) else value for value in (solvers, forms))
    return compare_models(
        specifications, dataset(X, y, sample_weight), solvers, forms, solver_options, standardize, title
    )
