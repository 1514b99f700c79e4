"""From a study to its candidates."""

from __future__ import annotations

import math
from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ValidationError

from cvxreg import fitting
from cvxreg.custom import model_named
from cvxreg.data.dataset import Dataset
from cvxreg.data.preprocessing import require_expandable
from cvxreg.errors import InputError, TooLargeError, unknown
from cvxreg.models.base import Model
from cvxreg.models.defaults import Choice, suited
from cvxreg.solvers.attempts import Settings
from cvxreg.studies.schema import Grid, Range, Study, explain

MOST_RUNS = 100_000


@dataclass(frozen=True, eq=False)
class Candidate:
    """One point of a grid, with one solver."""

    grid: int
    label: str
    model: Model
    settings: Settings
    standardize: bool
    polynomial: int
    size: int  # of the training set, where the study varies it; 0 for all of it

    def identity(self, without: str = "") -> str:
        """All that decides the answer on a given fold, as text."""
        parameters = {name: value for name, value in self.model.parameters().items() if name != without}
        model = self.model.name + self.model.digest
        return repr((model, parameters, vars(self.settings), self.standardize, self.polynomial, self.size))

    @cached_property
    def key(self) -> str:
        return self.identity()

    @cached_property
    def columns(self) -> dict[str, Any]:
        return {
            "model": self.label,
            "kind": self.model.name,
            **self.model.parameters(),
            "standardize": self.standardize,
            "polynomial": self.polynomial,
            **({"size": self.size} if self.size else {}),
            "solver": self.settings.solver,
            "form": self.settings.form,
        }


def _values(given: Any, place: str) -> list[Any]:
    if isinstance(given, dict):
        try:
            span = Range.model_validate(given)
        except ValidationError as error:
            raise InputError(explain(error, place)) from None
        if span.spacing == "log" and min(span.start, span.stop) <= 0:
            raise InputError(f'{place}: a logarithmic range must be above 0. Add spacing = "linear".')
        spaced = np.geomspace if span.spacing == "log" else np.linspace
        return spaced(span.start, span.stop, span.count).tolist()
    if given == []:
        raise InputError(f"{place} is an empty list.")
    return given if isinstance(given, list) else [given]


def _label(study: Study, grid: Grid, axes: dict[str, list], choice: Choice, degree: int) -> str:
    shown = [
        f"{name}={value:.4g}" if isinstance(value, float) else f"{name}={value}"
        for name, value in choice.model.parameters().items()
        if name in axes and (grid.name is None or len(axes[name]) > 1)
    ]
    if len(grid.polynomial or study.preprocess.polynomial) > 1 or (degree > 1 and grid.name is None):
        shown.append(f"polynomial={degree}")
    if grid.standardize is not None and grid.standardize != bool(study.preprocess.standardize):
        shown.append("standardized" if grid.standardize else "raw")
    name = grid.name or choice.model.name
    return f"{name}({', '.join(shown)})" if shown else name


def candidates(study: Study, data: Dataset, fold_count: int, base: Path) -> tuple[list[Candidate], list[str]]:
    """Every distinct combination, checked, and notes on the defaults that were taken from the data.

    A grid that is too large is refused before it is laid out. A model's file is found from `base`.
    """
    grids, runs = [], 0
    for k, grid in enumerate(study.models):
        axes = {
            name: _values(given, f"models[{k + 1}].{name}")
            for name, given in (grid.model_extra or {}).items()
        }
        others = (
            grid.polynomial or study.preprocess.polynomial,
            study.split.sizes or [0],
            grid.solver,
            grid.form,
        )
        runs += math.prod(map(len, (*axes.values(), *others))) * (fold_count + 1) * len(study.data)
        grids.append((grid, axes, others))
    if runs > MOST_RUNS:
        raise TooLargeError(
            f"This study has {runs:,} runs, and the limit is {MOST_RUNS:,}. Use coarser grids or fewer folds."
        )

    found: dict[str, Candidate] = {}
    notes: list[str] = []
    for k, (grid, axes, (degrees, sizes, solvers, forms)) in enumerate(grids):
        standardize = study.preprocess.standardize if grid.standardize is None else grid.standardize
        try:
            limits = (grid.tol, grid.max_iter, grid.time_limit, grid.solver_options)
            settings = [
                Settings(fitting.solver_name(solver), form, *limits) for solver in solvers for form in forms
            ]
            kind = model_named(grid.model, base)
            for name in axes.keys() - kind.__dataclass_fields__:
                raise unknown("parameter", name, kind.__dataclass_fields__)
            choices = []
            for degree, values in product(degrees, product(*axes.values())):
                given = dict(zip(axes, values, strict=True))
                choice = Choice(kind(**given), bool(standardize))
                if choice.model.pairwise:
                    raise InputError("A study cannot split a precomputed kernel. Name the kernel instead.")
                require_expandable(data.shape, degree)
                if study.defaults == "data":
                    choice = suited(kind, given, data, standardize, degree)
                choices.append((degree, choice))
        except InputError as error:
            raise type(error)(f"models[{k + 1}]: {error}") from None
        for degree, choice in choices:
            label = _label(study, grid, axes, choice, degree)
            notes += choice.notes
            for size, setting in product(sizes, settings):
                candidate = Candidate(k, label, choice.model, setting, choice.standardize, degree, size)
                found.setdefault(candidate.key, candidate)
    return _told_apart(list(found.values())), list(dict.fromkeys(notes))


def _told_apart(candidates: list[Candidate]) -> list[Candidate]:
    """Numbered where two would otherwise read the same in a table."""
    seen: Counter[tuple] = Counter()
    for k, candidate in enumerate(candidates):
        row = (candidate.label, candidate.size, candidate.settings.solver, candidate.settings.form)
        seen[row] += 1
        if seen[row] > 1:
            candidates[k] = replace(candidate, label=f"{candidate.label} #{seen[row]}")
    return candidates
