"""Solving a small statement far more accurately than any verdict needs."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace

import cvxpy as cp
import numpy as np

from cvxreg.errors import InputError
from cvxreg.general.solving import plain
from cvxreg.general.statement import Statement, dense, factored, vetted
from cvxreg.solvers.backends import backend, installed

FIRST = "CLARABEL"
_ACCURACY = {FIRST: 1e-11, "ECOS": 1e-9, "SCS": 1e-9}


def solvers() -> list[str]:
    """The first solver, then those that can confirm what it finds."""
    return [name for name in _ACCURACY if installed(name)]


@dataclass(frozen=True, eq=False)
class Solution:
    statement: Statement
    value: float  # infinite if the problem is infeasible or unbounded; NaN if the solver broke down
    accurate: bool = False  # by the solver's own account
    size: float = 0.0  # of the objective's terms, constants aside
    variables: dict[str, np.ndarray] = field(default_factory=dict)
    parts: dict[str, list[np.ndarray]] = field(
        default_factory=dict
    )  # of each multiplier; a cone's has several

    @property
    def multipliers(self) -> dict[str, np.ndarray]:
        return {name: parts[0] for name, parts in self.parts.items() if len(parts) == 1}

    @property
    def solved(self) -> bool:
        return math.isfinite(self.value)

    @property
    def state(self) -> str:
        if math.isinf(self.value):
            return "infeasible" if self.value * self.statement.sense > 0 else "unbounded"
        return "solved" if self.solved else "not solved"


def solve(statement: Statement, solver: str = FIRST) -> Solution:
    """As it is written, which is enough where two optima agree. A solver that lacks its cones has failed."""
    chosen = backend(solver)
    options = chosen.options(_ACCURACY[solver], 20_000 if solver == "SCS" else 200)
    try:
        answer = plain(statement.rewritten(vetted).rewritten(factored), chosen, options)
    except InputError:
        return Solution(statement, math.nan)
    status = answer.run.status
    accurate = "inaccurate" not in status
    if status.startswith(("infeasible", "unbounded")) and "_or_" not in status:
        return Solution(
            statement, statement.sense * (math.inf if "infeasible" in status else -math.inf), accurate
        )
    if answer.values is None or not status.startswith("optimal"):
        return Solution(statement, math.nan)
    with np.errstate(all="ignore"):
        terms = [statement.at(term, answer.values) for term in statement.terms() if not term.is_constant()]
        sizes = [abs(dense(term.value).item()) for term in terms]
    # Clarabel's "almost solved" still meets its reduced tolerances, and it was asked for very much.
    accurate = accurate or solver == FIRST
    size = sum(filter(math.isfinite, sizes))
    return Solution(statement, answer.objective, accurate, size, answer.values, answer.multipliers)


def distance_from_optimal(solution: Solution, claimed: dict[str, np.ndarray], solver: str) -> float:
    """How far the claimed values are from being part of some optimum, relative to their size.

    They are part of one exactly when a pull towards them leaves them where they are. So every optimum is
    accepted, where there are many.
    """
    statement = solution.statement
    floor = 1e-2 * max(0.1, *map(largest, solution.variables.values()))
    sizes = {
        name: max(largest(value), largest(solution.variables[name]), floor) for name, value in claimed.items()
    }

    def distance(found: Solution) -> float:
        return max(largest(found.variables[name] - value) / sizes[name] for name, value in claimed.items())

    if distance(solution) <= 1e-5:
        return distance(solution)
    pull = sum(cp.sum_squares((statement.variables[name] - v) / sizes[name]) for name, v in claimed.items())
    # Weak, so that a wrong value moves most of the way; any weaker, and solver noise moves a right one.
    weight = statement.sense * 1e-2 * max(solution.size, 1.0)
    pulled = solve(replace(statement, objective=statement.objective + weight * pull), solver)
    return min(distance(pulled), distance(solution)) if pulled.solved else math.nan


def largest(values: np.ndarray) -> float:
    return float(np.abs(values).max(initial=0.0))
