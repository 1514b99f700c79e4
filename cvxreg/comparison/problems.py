"""Comparing solvers on the user's own CVXPY problems."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, ClassVar

import pandas as pd

from cvxreg.comparison.planning import FAILED, GENERAL_SOLVERS, SKIPPED, Plan, job, limited
from cvxreg.comparison.table import Compared
from cvxreg.comparison.timing import TimedSolve, timed
from cvxreg.errors import InputError
from cvxreg.general.admission import admitted
from cvxreg.general.solving import Solved, solved
from cvxreg.general.statement import Statement
from cvxreg.solvers.attempts import Settings
from cvxreg.solvers.backends import UnsuitedError
from cvxreg.solvers.methods import METHODS


@dataclass(frozen=True, eq=False, repr=False)
class ProblemComparison(Compared):
    """Named problems. The table has a row for each problem, solver and tol."""

    report = "problems"
    subject = "problem"
    verdicts: ClassVar = {"certified": "accepted", "proven": "proven"}

    sizes: pd.DataFrame  # a row for each problem
    trials: list[TimedSolve]
    title: str = "Solver comparison"

    def _keys(self, trial: TimedSolve) -> dict[str, Any]:
        return {"solver": trial.settings.solver}

    def _measures(self, trial: TimedSolve) -> dict[str, Any]:
        certificate = trial.outcome.certificate if isinstance(trial.outcome, Solved) else None
        if certificate is None:
            return {"proven": False, "finding": ""}
        return {"proven": certificate.proven, "finding": certificate.status if certificate.confirmed else ""}

    @property
    def judged(self) -> pd.DataFrame:
        return self.ran[self.ran.finding.isin(["", "optimal"])]

    def _standing(self, passed: pd.DataFrame) -> str:
        return "proven optimal" if len(passed) and passed.proven.all() else "checked and accepted"

    def _findings(self, passed: pd.DataFrame, failed: pd.DataFrame) -> list[str]:
        sentences = []
        if passed.proven.any() and not passed.proven.all():
            sentences.append(f"Both bounds are proven for {passed.proven.sum()} of the accepted answers.")
        for (name, finding), rows in self.ran.drop(self.judged.index).groupby(
            ["problem", "finding"], sort=False
        ):
            solvers = ", ".join(rows.solver.unique())
            sentences.append(f"“{name}” is {finding}: that claim by {solvers} was checked, and holds.")
        return sentences

    @cached_property
    def best(self) -> dict[str, Solved]:
        """Each problem's most accurate accepted answer, if it has one: its `.values` and `.certificate`."""
        accepted: dict[str, list[Solved]] = {}
        for trial in self.trials:
            if isinstance(trial.outcome, Solved) and trial.outcome.ok:
                accepted.setdefault(trial.label, []).append(trial.outcome)
        return {
            name: min(answers, key=lambda one: one.summary()["gap"]) for name, answers in accepted.items()
        }

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"problems": self.sizes.to_dict("records")}


def _solve(statement: Statement, settings: Settings) -> Solved:
    if settings.solver in METHODS:
        raise UnsuitedError(f"The {settings.solver} solver is only for cvxreg's built-in models.")
    return solved(statement, settings)


def _size(statement: Statement) -> dict[str, Any]:
    return {
        "sense": "minimise" if statement.sense > 0 else "maximise",
        "variables": sum(variable.size for variable in statement.variables.values()),
        "constraints": sum(constraint.size for constraint in statement.constraints.values()),
    }


def compare_problems(
    problems: Mapping[Any, Any], settings: Settings, plan: Plan, title: str = "Solver comparison"
) -> ProblemComparison:
    if not problems:
        raise InputError("A comparison needs at least one problem.")
    statements = {}
    for name, problem in problems.items():
        if str(name) in statements:
            raise InputError(f"Two problems are both called {name}.")
        try:
            statements[str(name)] = admitted(problem)
        except InputError as error:
            if len(problems) == 1:
                raise
            raise InputError(f"{name}: {error}") from None
    each = list(plan.each(limited(replace(settings, form="primal")), GENERAL_SOLVERS))
    refused, trials = FAILED if plan.solvers else SKIPPED, []
    for name, statement in statements.items():  # one at a time, since each run holds a copy of its data
        trials += timed([job(name, one, partial(_solve, statement), refused) for one in each], plan.repeats)
    sizes = pd.DataFrame({"problem": name, **_size(statement)} for name, statement in statements.items())
    return ProblemComparison(sizes, trials, title)
