"""A claimed dual and its relations, judged on one instance."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from cvxreg.derivations.calling import Arguments, Function, UserCodeError, call, numbers
from cvxreg.derivations.instances import Instance
from cvxreg.derivations.solving import FIRST, Solution, distance_from_optimal, largest, solve
from cvxreg.derivations.trials import Trial, confirmed, graded
from cvxreg.errors import InputError, unknown
from cvxreg.general.statement import Statement, dense

Builder = Callable[[Instance], Statement]

# Relative errors at which two things agree, and at which they differ. Values are solved to about 1e-10,
# and variables to about its square root.
VALUES = (1e-6, 1e-4)
VARIABLES = (5e-4, 2e-3)
_NOTHING_TO_AVERAGE = (IndexError, ValueError, ZeroDivisionError, StopIteration)


class NotConvexError(Exception):
    def __init__(self, builder: Builder, instance: Instance) -> None:
        self.builder, self.instance = builder, instance


@dataclass(frozen=True, eq=False)
class Claim:
    primal: Builder
    dual: Builder | None
    relations: Mapping[str, Function] = field(default_factory=dict)
    equal_values: bool = True  # False for a dual that is known to be right only up to a constant
    # Shared with edited copies of the claim, most of whose solves are the same.
    solutions: dict[tuple[Builder, Instance, str], Solution] = field(default_factory=dict)
    errors: dict[str, UserCodeError] = field(default_factory=dict)  # the last that each relation raised
    tested: set[str] = field(default_factory=set)  # the relations that have given an answer

    def solution(self, builder: Builder, instance: Instance, solver: str = FIRST) -> Solution:
        if (key := (builder, instance, solver)) not in self.solutions:
            statement = builder(instance)
            if statement.nonconvex() is not None:
                raise NotConvexError(builder, instance)
            self.solutions[key] = solve(statement, solver)
        return self.solutions[key]

    def pair(self, instance: Instance, solver: str = FIRST) -> tuple[Solution, Solution]:
        """Both solutions. With no dual, the primal stands for it."""
        primal = self.solution(self.primal, instance, solver)
        return primal, self.solution(self.dual, instance, solver) if self.dual else primal

    def judge(self, instance: Instance) -> Trial:
        return confirmed(self.read, instance)

    def read(self, instance: Instance, solver: str = FIRST) -> Trial:
        """One solver's view: the optimal values first, then each relation."""
        trial = self.values(instance, solver)
        if trial.status != "agrees" and (self.equal_values or not math.isfinite(trial.error)):
            return trial
        related = [self.relation(name, instance, solver) for name in self.relations]
        for status in ("fails", "suspect"):
            if doubted := [one for one in related if one.status == status]:
                return doubted[0]
        answered = [one for one in related if one.status == "agrees"]
        return trial if self.dual and self.equal_values else (answered or related)[0]

    def values(self, instance: Instance, solver: str = FIRST) -> Trial:
        primal, dual = self.pair(instance, solver)
        # A dual that has the primal's sense was negated to be written so.
        negated = self.dual is not None and primal.statement.sense == dual.statement.sense
        return compare_values(instance, primal, dual, -1 if negated else 1)

    def relation(
        self, name: str, instance: Instance, solver: str = FIRST, given: Arguments | None = None
    ) -> Trial:
        """Whether the value that a relation gives is part of an optimum. `given` overrides its inputs."""
        primal, dual = self.pair(instance, solver)
        owner = primal if name in primal.variables else dual
        known = {**primal.multipliers, **owner.variables}
        if name not in known:
            raise unknown("variable in relations", name, {**known, **primal.variables})
        # A relation is never handed the very thing that it claims to give.
        inputs = {**dual.multipliers, **_snapped(primal.multipliers, dual), **primal.variables}
        inputs |= _snapped(dual.variables, dual) if owner is primal and self.dual else {}
        inputs |= {key: value for key, value in dual.variables.items() if key not in inputs}
        inputs.pop(name, None)
        if self.dual and owner is primal:  # but the dual may have its own of that name
            inputs |= {
                key: value for key, value in (dual.multipliers | dual.variables).items() if key == name
            }
        try:
            result = call(self.relations[name], {**inputs, **(given or {}), **instance.arguments})
        except UserCodeError as error:
            # Formulas for b often need a free support vector, which an instance need not have.
            if not isinstance(error.original, _NOTHING_TO_AVERAGE):
                raise
            self.errors[name], result = error, None
        skipped = Trial(instance, "skipped", name, remark=f"the relation for {name} gives no number")
        if result is None or np.isnan(claimed := numbers(result, f"The relation for {name}")).any():
            return skipped
        true = known[name]
        interval = true.size == 1 and isinstance(result, tuple) and claimed.size == 2
        if not interval and claimed.squeeze().shape != true.squeeze().shape:
            raise InputError(
                f"The relation for {name} gives shape {claimed.shape}, but {name} has {true.shape}."
            )
        points = [end.reshape(true.shape) for end in (claimed.ravel() if interval else [claimed])]
        if not np.isfinite(points).all():
            return skipped
        if name in owner.variables:
            errors = [distance_from_optimal(owner, {name: point}, solver) for point in points]
            error_size = float(np.max(errors))
        else:  # a multiplier that the dual has eliminated, judged among the primal's own
            with suppress(UserCodeError):
                points = [
                    numbers(
                        call(self.relations[name], inputs | primal.multipliers | instance.arguments), name
                    )
                ]
            error_size = largest(points[0] - true) / max(1e-3, *map(largest, primal.multipliers.values()))
        status = graded(error_size, *VARIABLES)
        if status != "skipped":
            self.tested.add(name)
        return Trial(
            instance,
            status,
            name,
            true,
            claimed if interval else points[0],
            error_size,
            "a solver broke down",
        )


def compare_values(instance: Instance, primal: Solution, other: Solution, factor: float = 1) -> Trial:
    """Whether `factor` times the other optimum is the primal's."""
    expected, found = primal.value, factor * other.value
    trial = Trial(instance, "skipped", "value", expected, found, remark="a solver broke down")
    if math.isnan(expected) or math.isnan(found):
        return trial
    if not (primal.solved or other.solved):
        return replace(trial, remark=f"the primal is {primal.state}")
    size = max(primal.size, abs(factor) * other.size / 100, abs(expected) / 1e4 if primal.solved else 0, 1e-2)
    error = abs(expected - found) / size
    status = graded(error, *VALUES)
    if status != "agrees" and math.isfinite(error) and not (primal.accurate and other.accurate):
        return trial
    return replace(trial, status=status, error=error, remark="", telling=primal.size > 1e-4)


def _snapped(values: Mapping[str, np.ndarray], dual: Solution) -> dict[str, Any]:
    """Values within solver noise of zero or of a bound, put exactly there, as `alpha > 0` expects."""
    statement = dual.statement
    bounds = [*statement.constraints.values(), *(b for v in statement.variables.values() for b in v.domain)]
    sides = [dense(side.value) for bound in bounds for side in bound.args if side.is_constant()]
    levels = {0.0, *(float(sign * side.flat[0]) for side in sides for sign in (1, -1) if np.isrealobj(side))}
    snapped = dict(values)
    for name, value in values.items():
        noise = 1e-9 + 1e-7 * largest(value)
        for level in sorted(levels, key=abs, reverse=True):
            snapped[name] = np.where(abs(value - level) <= noise, level, snapped[name])
    return snapped
