"""Our own methods, each with the structure of problem that it needs."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from cvxreg.models.base import Instance
from cvxreg.models.spaces import KernelSpace
from cvxreg.models.tube import Tube
from cvxreg.solvers import classical
from cvxreg.solvers.attempts import Judge
from cvxreg.solvers.decomposition import decompose
from cvxreg.solvers.gradient_descent import gradient_descent
from cvxreg.solvers.interior_point import multipliers
from cvxreg.solvers.refinement import solve_squares
from cvxreg.solvers.screening import solve_linear
from cvxreg.solvers.tube_width import search_width


@dataclass(frozen=True)
class Method:
    forms: tuple[str, ...]  # which it solves; a primal-dual method solves both at once
    solve: Callable[[Judge, Any], None]
    takes_options: bool = False
    closed_form: bool = False  # it evaluates a formula for the optimum, against which others can be held


def _solve_tube(judge: Judge, tube: Tube) -> None:
    if tube.covers or not tube.range:  # the flat fit is exactly optimal
        flat = {} if isinstance(tube.space, KernelSpace) else {"w": np.zeros(tube.data.shape[1])}
        judge.propose(flat | multipliers(np.zeros(len(tube.C))))
    elif isinstance(tube.space, KernelSpace):
        decompose(judge, tube, tube.space.gram)
    else:
        solve_linear(judge, tube)


METHODS: dict[str, dict[str, Method]] = {
    "native": {
        "squares": Method(("primal",), solve_squares, closed_form=True),
        "svr, linear": Method(("primal", "dual"), _solve_tube),
        "svr, kernel": Method(("dual",), _solve_tube),
        "nu-svr, linear": Method(("primal", "dual"), partial(search_width, solve=_solve_tube)),
        "nu-svr, kernel": Method(("dual",), partial(search_width, solve=_solve_tube)),
    },
    "closed-form": {"squares": Method(("primal",), classical.closed_form)},
    "normal-equation": {"squares": Method(("primal",), classical.normal_equation)},
    "gradient-descent": {"squares": Method(("primal",), gradient_descent, takes_options=True)},
}


def method(name: str, instance: Instance) -> Method | None:
    return METHODS.get(name, {}).get(instance.structure or "")
