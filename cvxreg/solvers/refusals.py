"""Finding the option that a solver refuses.

Solvers complain in their own ways, and often name nothing: OSQP raises a number, SCS "must be real number".
So the options are tried on a problem that cannot be the cause.
"""

import io
import textwrap
from collections.abc import Mapping
from typing import Any

from cvxreg.errors import InputError
from cvxreg.solvers.silence import printing_to


def _complaint(solver: str, options: Mapping[str, Any]) -> str | None:
    """What the solver says against these options, if it refuses them."""
    import cvxpy as cp

    x = cp.Variable()
    problem = cp.Problem(cp.Minimize(x), [x >= 1])
    printed = io.StringIO()
    try:
        with printing_to(printed):
            data, chain, _ = problem.get_problem_data(solver, solver_opts=dict(options))
            chain.solve_via_data(problem, data, False, False, dict(options))
    except Exception as error:  # Clarabel raises the bare class
        return textwrap.shorten(printed.getvalue() or str(error), 200)
    return None


def check_options(solver: str, options: Mapping[str, Any]) -> None:
    """Raise an `InputError` for the first option that the solver refuses, alone or with those before it."""
    if _complaint(solver, options) is None or _complaint(solver, {}) is not None:
        return
    tried = {}
    for name, value in options.items():
        tried[name] = value
        if (complaint := _complaint(solver, tried)) is not None:
            raise InputError(f"{solver} refused the option {name}={value!r}: {complaint}") from None
