"""A polynomial kernel with few monomials is a linear model in them, and is solved as one."""

from collections.abc import Callable
from dataclasses import replace

from cvxreg.data.dataset import dataset
from cvxreg.kernels.functions import Polynomial
from cvxreg.proof.answer import Point
from cvxreg.proof.problem import Problem
from cvxreg.proof.repair import aligned, feasible
from cvxreg.proof.spaces import KernelSpace, LinearSpace
from cvxreg.solvers.attempts import Judge

_MOST_ENTRIES = 5 * 10**7  # of the monomials' matrix: 0.4 GB
_MOST_FEATURES = 1500
_FINE = 1e-3  # of tol, since the predictor is then rebuilt from the multipliers alone
_STIFF = 1e3  # spreads of y by which one row at its bound moves the fit; past this a decomposition crawls


def are_few(problem: Problem) -> bool:
    space, (n, p) = problem.space, problem.data.shape
    if not isinstance(space, KernelSpace) or problem.data.is_sparse:
        return False
    kernel = space.kernel
    if not isinstance(kernel, Polynomial) or kernel.coef0 < 0 or not kernel.degree or not kernel.gamma:
        return False
    count = kernel.feature_count(p)
    if count > min(n / 2, _MOST_FEATURES, _MOST_ENTRIES / n):
        return False
    # Newton's equations cost count² for each row, and a pass of the kernel n.
    return count**2 <= 10 * n or problem.c.mean() * space.gram.diagonal().mean() > _STIFF * problem.y_unit


def solve_in_monomials(judge: Judge, problem: Problem, solve: Callable[[Judge, Problem], None]) -> None:
    """`solve` is a method for the linear model. Its multipliers are proposed as the kernel's."""
    data, space = problem.data, problem.space
    assert isinstance(space, KernelSpace) and isinstance(space.kernel, Polynomial)
    features = dataset(space.kernel.features(data.X), data.y, data.weights)
    linear = replace(problem, space=LinearSpace(features, problem.intercept))
    answer = judge.aside(solve, linear, _FINE * judge.settings.tol, judge.start)
    w, u = answer.predictor.coef, answer.multipliers
    assert w is not None and u is not None
    exact = aligned(linear, w, feasible(linear, u))
    judge.propose(Point(u=u if exact is None else exact))
