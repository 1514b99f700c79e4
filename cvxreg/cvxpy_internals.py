"""All that we use of CVXPY beyond its documented interface. Any release may move these names.

The classes of its atoms are also recognised by name, in `general`; a test holds both lists against CVXPY.
"""

from collections.abc import Mapping
from typing import Any

from cvxpy import settings
from cvxpy.atoms.affine.add_expr import AddExpression
from cvxpy.atoms.affine.affine_atom import AffAtom
from cvxpy.atoms.affine.binary_operators import DivExpression, MulExpression, multiply
from cvxpy.atoms.affine.unary_operators import NegExpression
from cvxpy.atoms.atom import Atom
from cvxpy.atoms.quad_form import QuadForm
from cvxpy.constraints.cones import Cone
from cvxpy.lin_ops.lin_utils import ID_COUNTER
from cvxpy.problems.problem import SolverStats
from cvxpy.reductions.solution import Solution
from cvxpy.reductions.solvers.defines import SOLVER_MAP_CONIC, SOLVER_MAP_QP

__all__ = [
    "AddExpression",
    "AffAtom",
    "Atom",
    "Cone",
    "DivExpression",
    "MulExpression",
    "NegExpression",
    "QuadForm",
    "multiply",
]

SOLVERS = settings.SOLVERS  # the name of each that it knows
NO_OPTIMUM = settings.INF_OR_UNB  # the statuses that claim a problem is infeasible or unbounded


def is_installed(solver: str) -> bool:
    """Without importing every other solver, as `cp.installed_solvers` does."""
    return any(
        solver in table and table[solver].is_installed() for table in (SOLVER_MAP_CONIC, SOLVER_MAP_QP)
    )


def set_value(leaf: Any, value: Any) -> None:
    """Of a variable or a multiplier, with no check of its attributes."""
    leaf.save_value(value)


def set_result(
    problem: Any,
    status: str,
    value: float,
    values: Mapping[int, Any],
    solver: str,
    seconds: float,
    iterations: int | None,
) -> None:
    """Leave `problem` as its own `solve` would. `values` is by each variable's id."""
    attributes = {settings.SOLVE_TIME: seconds, settings.NUM_ITERS: iterations}
    problem._solver_stats = SolverStats.from_dict(attributes, solver)
    problem.unpack(Solution(status, value, values, {}, attributes))


def number_after(expression: Any) -> None:
    """CVXPY numbers its objects from a counter, which must pass those that came from another process."""
    ID_COUNTER.count = max(ID_COUNTER.count, expression.id + 10**6)
