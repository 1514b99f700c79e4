"""From a study to its candidates and folds."""

from __future__ import annotations

import math
from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
from pydantic import ValidationError

from cvxreg import fitting
from cvxreg.data.dataset import Dataset
from cvxreg.data.preprocessing import require_expandable
from cvxreg.errors import InputError, TooLargeError
from cvxreg.models import model_class
from cvxreg.models.base import Model
from cvxreg.solvers.attempts import Settings
from cvxreg.studies.schema import Range, Split, Study, explain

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
        return repr(
            (self.model.name, parameters, vars(self.settings), self.standardize, self.polynomial, self.size)
        )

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


@dataclass(frozen=True, eq=False)
class Fold:
    """Positions in the data. The fold of every row has no test rows."""

    name: str
    key: str
    test: np.ndarray
    seed: int

    def train(self, n: int, size: int) -> np.ndarray:
        rows = np.delete(np.arange(n), self.test)
        return rows if not size else np.sort(np.random.default_rng(self.seed).permutation(rows)[:size])


def folds(split: Split, n: int) -> tuple[list[Fold], Fold]:
    """The folds to score on, as scikit-learn's splitters make them, and the fold of every row."""
    whole = Fold("all", f"all {split.seed}", np.empty(0, int), split.seed)
    count = min(5, n) if split.folds is None else split.folds
    if split.holdout is None and count < 2:
        return [], whole
    from sklearn.model_selection import KFold, train_test_split

    seed = split.seed if split.shuffle else None
    try:
        if split.holdout is None:
            tests = [
                test for _, test in KFold(count, shuffle=split.shuffle, random_state=seed).split(np.arange(n))
            ]
        else:
            tests = train_test_split(
                np.arange(n), test_size=split.holdout, shuffle=split.shuffle, random_state=seed
            )[1:]
    except ValueError:
        raise InputError(f"split: {n} rows are too few for this split.") from None
    kind = (split.holdout or count, split.shuffle, split.seed)
    return [
        Fold(str(k + 1), f"{k} of {kind}", np.sort(test), split.seed) for k, test in enumerate(tests)
    ], whole


def _values(given: Any, place: str) -> list[Any]:
    if isinstance(given, dict):
        try:
            span = Range.model_validate(given)
        except ValidationError as error:
            raise InputError(explain(error, place)) from None
        if span.spacing == "log" and min(span.start, span.stop) <= 0:
            raise InputError(f'{place}: a logarithmic range must be above 0. Add spacing = "linear".')
        return (np.geomspace if span.spacing == "log" else np.linspace)(
            span.start, span.stop, span.count
        ).tolist()
    if given == []:
        raise InputError(f"{place} is an empty list.")
    return given if isinstance(given, list) else [given]


def candidates(study: Study, data: Dataset, fold_count: int) -> list[Candidate]:
    """Every distinct combination, checked. A grid that is too large is refused before it is laid out."""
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
        runs += math.prod(map(len, (*axes.values(), *others))) * (fold_count + 1)
        grids.append((grid, axes, others))
    if runs > MOST_RUNS:
        raise TooLargeError(
            f"This study has {runs:,} runs, and the limit is {MOST_RUNS:,}. Use coarser grids or fewer folds."
        )

    found: dict[str, Candidate] = {}
    for k, (grid, axes, (degrees, sizes, solvers, forms)) in enumerate(grids):
        standardize = study.preprocess.standardize if grid.standardize is None else grid.standardize
        try:
            limits = (grid.tol, grid.max_iter, grid.time_limit, grid.solver_options)
            settings = [
                Settings(fitting.solver_name(solver), form, *limits) for solver in solvers for form in forms
            ]
            kind = model_class(grid.model)
            models = [kind(**dict(zip(axes, values, strict=True))) for values in product(*axes.values())]
            if any(model.pairwise for model in models):
                raise InputError("A study cannot split a precomputed kernel. Name the kernel instead.")
            for degree in degrees:
                require_expandable(data.shape, degree)
        except InputError as error:
            raise type(error)(f"models[{k + 1}]: {error}") from None
        for degree, model in product(degrees, models):
            shown = [
                f"{name}={value:.4g}" if isinstance(value, float) else f"{name}={value}"
                for name, value in model.parameters().items()
                if name in axes and (grid.name is None or len(axes[name]) > 1)
            ]
            shown += [f"polynomial={degree}"] * (len(degrees) > 1 or (degree > 1 and grid.name is None))
            shown += ["standardized" if standardize else "raw"] * (
                standardize != study.preprocess.standardize
            )
            label = (grid.name or model.name) + f"({', '.join(shown)})" * bool(shown)
            for size, setting in product(sizes, settings):
                candidate = Candidate(k, label, model, setting, standardize, degree, size)
                found.setdefault(candidate.key, candidate)
    return _told_apart(list(found.values()))


def _told_apart(candidates: list[Candidate]) -> list[Candidate]:
    """Numbered where two would otherwise read the same in a table."""
    seen: Counter[tuple] = Counter()
    for k, candidate in enumerate(candidates):
        seen[
            row := (candidate.label, candidate.size, candidate.settings.solver, candidate.settings.form)
        ] += 1
        if seen[row] > 1:
            candidates[k] = replace(candidate, label=f"{candidate.label} #{seen[row]}")
    return candidates
