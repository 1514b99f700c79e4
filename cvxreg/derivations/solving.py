"""Solving a small statement far more accurately than any verdict needs."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace

import cvxpy as cp
import numpy as np

from cvxreg.errors import InputError
from cvxreg.general.solving import plain, solved
from cvxreg.general.statement import Statement, dense, factored, vetted
from cvxreg.solvers.attempts import Settings
from cvxreg.solvers.backends import backend, installed

FIRST = "CLARABEL"
_ACCURACY = {FIRST: 1e-11, "ECOS": 1e-9, "SCS": 1e-9}
_TOL = 1e-7  # a tenth of the difference at which two optima still agree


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
    # Of each multiplier; a cone's has several.
    parts: dict[str, list[np.ndarray]] = field(default_factory=dict)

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
    """A solver that lacks the problem's cones has simply failed.

    Most instances are small and well scaled, and are solved as they are written. Any other outcome than an
    optimum could decide a verdict, so it is rescaled, solved again and checked, as `cvxreg.solve` does.
    """
    chosen = backend(solver)
    options = chosen.options(_ACCURACY[solver], 20_000 if solver == "SCS" else 200)
    try:
        answer = plain(statement.rewritten(vetted).rewritten(factored), chosen, options)
        if answer.values is None or not answer.run.status.startswith("optimal"):
            return _checked(statement, solver)
    except InputError:
        return Solution(statement, math.nan)
    # Clarabel's "almost solved" still meets its reduced tolerances, and it was asked for very much.
    accurate = "inaccurate" not in answer.run.status or solver == FIRST
    size = _size(statement, answer.values)
    return Solution(statement, answer.objective, accurate, size, answer.values, answer.multipliers)


def _checked(statement: Statement, solver: str) -> Solution:
    result = solved(statement, Settings(solver, tol=_TOL, max_iter=20_000 if solver == "SCS" else None))
    proof = result.certificate
    if proof is None or not proof.confirmed:
        return Solution(statement, math.nan)
    if result.values is None:
        return Solution(statement, statement.sense * (math.inf if proof.conflict else -math.inf), True)
    parts = {name: proof.parts(name) for name in statement.constraints}
    return Solution(statement, proof.objective, True, _size(statement, result.values), result.values, parts)


def _size(statement: Statement, values: dict[str, np.ndarray]) -> float:
    with np.errstate(all="ignore"):
        terms = [statement.at(term, values) for term in statement.terms() if not term.is_constant()]
        return sum(filter(math.isfinite, (abs(dense(term.value).item()) for term in terms)))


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
