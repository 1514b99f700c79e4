"""The methods that need no CVXPY, each with the losses, penalties and spaces that it takes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from cvxreg.proof.answer import Point
from cvxreg.proof.losses import HuberLoss, Loss, NuTube, Pinball, Square, Tube
from cvxreg.proof.penalties import Penalty
from cvxreg.proof.problem import Problem
from cvxreg.proof.spaces import KernelSpace, LinearSpace, Space
from cvxreg.solvers import classical, libsvm
from cvxreg.solvers.attempts import Judge
from cvxreg.solvers.budget import BudgetDecomposition
from cvxreg.solvers.decomposition import BLOCK, decompose, decompose_linear
from cvxreg.solvers.gradient_descent import gradient_descent
from cvxreg.solvers.monomials import are_few, solve_in_monomials
from cvxreg.solvers.nystrom import solve_kernel_squares
from cvxreg.solvers.refinement import ridge_path, solve_squares
from cvxreg.solvers.screening import solve_linear
from cvxreg.solvers.tube_width import search_width
from cvxreg.solvers.working_set import kinked_path, solve_kinked

PRIMAL, DUAL, BOTH = ("primal",), ("dual",), ("primal", "dual")


@dataclass(frozen=True)
class Method:
    solve: Callable[[Judge, Problem], None]
    forms: tuple[str, ...]  # which it solves; a primal-dual method solves both at once
    losses: tuple[type[Loss], ...]
    space: type[Space] | tuple[type[Space], ...]
    penalties: Callable[[Penalty], bool] = lambda penalty: penalty.smooth
    # For problems that differ only in their penalties: a row of w for each, to a given tol.
    path: Callable[[Sequence[Problem], float], np.ndarray | None] | None = None
    takes_options: bool = False
    closed_form: bool = False  # it evaluates a formula for the optimum, against which others can be held
    ours: bool = True

    def takes(self, problem: Problem) -> bool:
        kinds = isinstance(problem.loss, self.losses) and isinstance(problem.space, self.space)
        return kinds and self.penalties(problem.penalty)


def _solve_bounded(judge: Judge, problem: Problem) -> None:
    (n, p), space = problem.data.shape, problem.space
    if problem.flat:
        judge.propose(Point(None if isinstance(space, KernelSpace) else np.zeros(p), np.zeros(n)))
    elif isinstance(space, KernelSpace):
        if are_few(problem):
            solve_in_monomials(judge, problem, solve_linear)
        if not judge.finished:
            decompose(judge, problem, space.gram)
    else:
        solve_linear(judge, problem)


def _solve_nu(judge: Judge, problem: Problem) -> None:
    """By one decomposition; or by a search for ε, which is surer, and quicker on many rows of few columns."""
    (n, p), space = problem.data.shape, problem.space
    if not problem.flat and are_few(problem):
        solve_in_monomials(judge, problem, _solve_nu)
        if judge.finished:
            return
    if not problem.flat and (isinstance(space, KernelSpace) or n <= max(BLOCK, p)):
        if isinstance(space, KernelSpace):
            decompose(judge, problem, space.gram, kind=BudgetDecomposition)
        else:
            decompose_linear(judge, problem, BudgetDecomposition)
        if judge.finished:
            return
    search_width(judge, problem, _solve_bounded)


METHODS: dict[str, list[Method]] = {
    "native": [
        Method(solve_squares, PRIMAL, (Square,), LinearSpace, path=ridge_path, closed_form=True),
        Method(solve_kinked, PRIMAL, (Square,), LinearSpace, lambda penalty: not penalty.smooth, kinked_path),
        Method(solve_kernel_squares, DUAL, (Square,), KernelSpace),
        Method(_solve_bounded, BOTH, (Tube, HuberLoss), LinearSpace),
        Method(
            _solve_bounded,
            BOTH,
            (Pinball,),
            LinearSpace,
            lambda penalty: not (penalty.l2 or penalty.positive),
        ),
        Method(_solve_bounded, DUAL, (Tube,), KernelSpace),
        Method(_solve_nu, BOTH, (NuTube,), LinearSpace),
        Method(_solve_nu, DUAL, (NuTube,), KernelSpace),
    ],
    "closed-form": [Method(classical.closed_form, PRIMAL, (Square,), LinearSpace)],
    "normal-equation": [Method(classical.normal_equation, PRIMAL, (Square,), LinearSpace)],
    "gradient-descent": [Method(gradient_descent, PRIMAL, (Square,), LinearSpace, takes_options=True)],
    "LIBSVM": [
        Method(libsvm.solve, DUAL, (Tube, NuTube), (LinearSpace, KernelSpace), takes_options=True, ours=False)
    ],
}


def method(name: str, problem: Problem) -> Method | None:
    return next((own for own in METHODS.get(name, ()) if own.takes(problem)), None)
