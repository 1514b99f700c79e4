"""One model for one table, as `cvxreg fit` makes it: choose its parameters, fit it, and score it honestly."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from cvxreg import fitting
from cvxreg.data.dataset import Dataset, from_design
from cvxreg.data.design import Design
from cvxreg.data.encoding import NewRows
from cvxreg.data.preprocessing import Transform
from cvxreg.errors import InputError
from cvxreg.models.base import Model
from cvxreg.models.defaults import Choice, suited
from cvxreg.progress import announce
from cvxreg.proof.answer import Answer
from cvxreg.saving import Reportable
from cvxreg.scores import scores
from cvxreg.solvers.attempts import Settings, Solve
from cvxreg.studies import splits, tuning
from cvxreg.studies.cautions import cautions
from cvxreg.studies.planning import Candidate
from cvxreg.studies.schema import Split
from cvxreg.studies.scoring import HeldOut, require_target, tested
from cvxreg.trained import TrainedModel

_MANY_ROWS = 1000  # from here, a fifth more rows hardly moves the best parameters, so one search serves


@dataclass(frozen=True, eq=False, repr=False)
class SingleFit(Reportable):
    report = "fit"

    source: str
    data: Dataset  # as it was read
    model: Model
    settings: Settings
    solve: Solve
    trained: TrainedModel
    fitted: np.ndarray
    search: tuning.Search | None
    held_out: HeldOut | None
    notes: list[str]
    warnings: list[str]  # of fits that fell short of a proof

    @property
    def ok(self) -> bool:
        return not self.warnings

    def to_dict(self) -> dict[str, Any]:
        predictor, transform = self.trained.answer.predictor, self.trained.transform
        data, run = self.data, self.solve.run
        found: dict[str, Any] = {
            "model": self.model.name,
            "parameters": self.model.parameters(),
            "target": data.target,
            "rows": data.shape[0],
            "notes": self.notes,
            "solver": {
                "name": self.solve.solver,
                "form": self.solve.form,
                "status": run.status,
                "iterations": run.iterations,
            },
            "intercept": predictor.intercept,
        }
        if terms := transform.terms(predictor.coef, predictor.intercept, data.feature_names):
            found |= {"intercept": terms[0][1], "coef": dict(terms[1:])}
            if transform.scale is not None:
                scaled = dict(Transform().terms(predictor.coef, predictor.intercept, data.feature_names)[1:])
                found["standardized"] = {"intercept": predictor.intercept, "coef": scaled}
        if predictor.epsilon is not None and predictor.support is not None:
            found |= {"support_vectors": len(predictor.support), "epsilon": predictor.epsilon}
        measured = scores(data.y, self.fitted, data.weights)
        found["scores"] = {name: float(value) for name, value in measured.items()}
        if self.search is not None:
            found["tuning"] = self.search.to_dict()
        if self.held_out is not None:
            found["held_out"] = self.held_out.to_dict()
        return found | {
            "cautions": list(self.trained.cautions),
            "certificate": self.trained.certificate.to_dict(),
        }


@dataclass(frozen=True)
class Recipe:
    """All that the user said of the model. It is applied afresh to each set of training rows."""

    kind: type[Model]
    given: Mapping[str, Any]
    settings: Settings
    standardize: bool | None = None
    tune: bool = False
    split: Split = field(default_factory=Split)

    def choose(self, data: Dataset, groups: np.ndarray | None) -> tuple[Choice, tuning.Search | None]:
        choice = suited(self.kind, self.given, data, self.standardize, tuned=self.tune)
        if not self.tune:
            return choice, None
        base = Candidate(0, "", choice.model, self.settings, choice.standardize, 1, 0)
        search = tuning.tune(base, data, groups, self.split, list(self.given))
        untuned = tuple(name for name in choice.taken if name not in search.names)
        return replace(choice, model=search.model, taken=untuned), search

    def fit(
        self, choice: Choice, data: Dataset, warnings: list[str], prefix: str = ""
    ) -> tuple[Solve, Answer, Dataset, Transform]:
        problem, transform = fitting.prepare(choice.model, data, choice.standardize)
        solve = fitting.solve(problem, self.settings)
        if warning := fitting.warning_or_error(solve, self.settings, prefix):
            warnings.append(warning)
        assert solve.answer is not None
        return solve, solve.answer, problem.data, transform


def _require_splittable(recipe: Recipe, data: Dataset, groups: np.ndarray | None) -> None:
    if recipe.kind(**recipe.given).pairwise:
        raise InputError("A precomputed kernel cannot be split into folds. Name the kernel instead.")
    count, noun = (len(data.y), "rows") if groups is None else (len(np.unique(groups)), "groups")
    least = 3 if recipe.tune else 2  # one to fit on, one to score on, and one to choose on
    if count < least:
        raise InputError(f"Holding some out needs at least {least} {noun}, and the table has {count}.")


def _validated(
    recipe: Recipe, data: Dataset, groups: np.ndarray | None, warnings: list[str]
) -> tuple[HeldOut, tuple[Choice, tuning.Search | None]]:
    """Predictions for rows that the whole recipe was kept from; and its choice on the last fold."""
    n, split = len(data.y), recipe.split
    if recipe.tune:
        folds = [splits.holdout(split, n, groups)]
        source = f"that were kept out of a search and its fit ({splits.manner(split)})"
    else:
        folds = splits.folds(split, n, groups)
        source = f"in {splits.described(split, len(folds))}"
    predicted = np.empty(n)
    for fold in folds:
        rows = fold.train(n)
        train = data.take(rows)
        chosen = recipe.choose(train, None if groups is None else groups[rows])
        announce(f"Scoring on held-out rows: fold {fold.name} of {len(folds)}")
        _, answer, _, transform = recipe.fit(chosen[0], train, warnings, f"On fold {fold.name}: ")
        predicted[fold.test] = answer.predictor(transform(data.X[fold.test]))
    test = np.sort(np.concatenate([fold.test for fold in folds]))
    return HeldOut(source, data.y[test], predicted[test], data.weights[test]), chosen


def fit_table(recipe: Recipe, design: Design, source: str, test: NewRows | None = None) -> SingleFit:
    """The held-out rows are `test`'s; or else, where the recipe tunes or splits, some of the table's."""
    data, warnings = from_design(design), list[str]()
    groups = None if design.groups is None else design.groups[data.rows]
    held_out, chosen = None, None
    if test is not None:
        require_target(test)
    validate = test is None and (recipe.tune or recipe.split.ordered or groups is not None)
    if validate or recipe.tune:
        _require_splittable(recipe, data, groups)
    if validate:
        held_out, chosen = _validated(recipe, data, groups, warnings)
    if chosen is None or not recipe.tune or recipe.kind.path or len(data.y) < _MANY_ROWS:
        chosen = recipe.choose(data, groups)
    choice, search = chosen
    model = choice.model
    solve, answer, prepared, transform = recipe.fit(choice, data, warnings)
    trained = TrainedModel(model.name, model.parameters(), design.encoding, transform, answer)
    if test is not None:
        held_out = tested(trained, test)
    fitted = answer.fitted(prepared.X, prepared.y)
    left = None if held_out is None else held_out.left(model.criterion)
    trained = replace(trained, cautions=cautions(model, prepared, answer.predictor, fitted, left))
    notes = [*prepared.notes, *choice.notes, *(held_out.notes if held_out else ())]
    return SingleFit(
        source, data, model, recipe.settings, solve, trained, fitted, search, held_out, notes, warnings
    )
