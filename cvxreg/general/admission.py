"""Which problems can be checked: continuous, convex, and with all their data given."""

from typing import Any

import cvxpy as cp

from cvxreg.errors import InputError
from cvxreg.general.outline import brief
from cvxreg.general.statement import Statement
from cvxreg.solvers.silence import no_warnings


def admitted(problem: Any) -> Statement:
    """The problem with a name for each part, or an `InputError` that says why it is refused."""
    if not isinstance(problem, cp.Problem | Statement):
        raise InputError(f"Expected a cvxpy.Problem, not a {type(problem).__name__}.")
    statement = problem if isinstance(problem, Statement) else Statement.of(problem)
    for part in (statement.objective, *statement.constraints.values()):
        for parameter in part.parameters():
            if parameter.value is None:
                raise InputError(f"The parameter {parameter.name()} has no value. Set its .value first.")
    if not statement.variables:
        raise InputError("The problem has no variables.")
    with no_warnings():
        part = statement.nonconvex()
    if isinstance(part, cp.Variable | cp.FiniteSet):
        raise InputError(
            f"Duality and the KKT conditions say nothing of integer problems, and {part} is integer or boolean."
        )
    if part is not None:
        raise InputError(
            "Only convex problems can be checked, and this one is not convex by CVXPY's rules (DCP), "
            f"or has an indefinite matrix, in: {brief(statement, part)}"
        )
    return statement
