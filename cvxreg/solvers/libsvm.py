"""LIBSVM, as scikit-learn ships it, for ε-SVR and ν-SVR.

It has no clock and does not hear Ctrl-C, so it always runs in another process.
"""

from __future__ import annotations

import time
import warnings
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from cvxreg.errors import InputError, unknown
from cvxreg.kernels.functions import RBF, Polynomial
from cvxreg.numerics.arithmetic import correlations
from cvxreg.proof.answer import Point
from cvxreg.proof.losses import NuTube
from cvxreg.proof.problem import Problem
from cvxreg.proof.spaces import KernelSpace
from cvxreg.solvers import apart
from cvxreg.solvers.attempts import Judge
from cvxreg.solvers.backends import Run

# Its own tol at each attempt, as a share of ours times y's spread: it limits a row's violation, in y's units.
_ACCURACY = (1e-1, 1e-3)
_MOST_STEPS = 10_000_000  # LIBSVM's own limit, which scikit-learn removes
_OPTIONS = ("tol", "max_iter", "shrinking", "cache_size", "verbose")


class _Found(NamedTuple):
    run: Run
    u: np.ndarray | None = None
    b: float = 0.0


def _stated(problem: Problem, rescale: bool) -> tuple[dict[str, Any], Any, np.ndarray | None]:
    """scikit-learn's parameters for the kernel, its X, and any centre that was taken out of X."""
    space, data = problem.space, problem.data
    parameters: dict[str, Any] = {"kernel": "linear"}
    if isinstance(space, KernelSpace):
        kernel = space.kernel
        if isinstance(kernel, RBF):
            parameters = {"kernel": "rbf", "gamma": kernel.gamma}
        elif isinstance(kernel, Polynomial):
            parameters = {"kernel": "poly", **vars(kernel)}
        else:
            return {"kernel": "precomputed"}, space.gram.block(), None
    if data.is_sparse:  # LIBSVM takes only 32-bit indices
        return (
            parameters,
            sparse.csr_array((data.X.data, *sparse.safely_cast_index_arrays(data.X)), data.shape),
            None,
        )
    # It keeps the kernel in float32, whose few digits an offset would use up. Σu = 0 makes this exact.
    if rescale and parameters["kernel"] != "poly":
        return parameters, data.X - data.centre, data.centre
    return parameters, data.X, None


def _fit(estimator: Any, X: Any, y: np.ndarray, weights: np.ndarray, used: dict[str, Any]) -> _Found:
    """In the other process."""
    from sklearn.utils._param_validation import InvalidParameterError

    warnings.simplefilter("ignore")
    started = time.perf_counter()
    try:
        estimator.fit(X, y, weights)
    except InvalidParameterError as error:
        raise InputError(f"LIBSVM refuses its options: {error}") from None
    except ValueError:  # its numbers overflowed
        return _Found(Run("solver_error", None, 0.0, time.perf_counter() - started, used))
    seconds, u, a = time.perf_counter() - started, np.zeros(len(y)), estimator.dual_coef_
    u[estimator.support_] = np.ravel(a.toarray() if sparse.issparse(a) else a)
    run = Run("user_limit" if estimator.fit_status_ else "optimal", estimator.n_iter_, 0.0, seconds, used)
    return _Found(run, u, float(estimator.intercept_[0]))


def _attempt(judge: Judge, posed: Problem, accuracy: float) -> Run:
    from sklearn import svm

    settings, loss, data = judge.settings, posed.loss, posed.data
    options: dict[str, Any] = {}
    if not settings.solver_defaults:
        options = {"tol": accuracy * settings.tol * judge.problem.y_unit, "max_iter": _MOST_STEPS}
    if settings.max_iter is not None:
        options["max_iter"] = settings.max_iter
    options |= settings.solver_options or {}
    parameters, X, centre = _stated(posed, settings.rescale)
    if isinstance(loss, NuTube):
        estimator = svm.NuSVR(C=posed.C, nu=loss.nu, **parameters, **options)
    else:
        estimator = svm.SVR(C=posed.C, epsilon=loss.epsilon, **parameters, **options)

    used = options | {"centred": centre is not None}
    if judge.y is not None:
        used["far rows brought in"] = int((judge.y != judge.problem.data.y).sum())
    seconds = None if settings.time_limit is None else max(judge.remaining, 1e-3)
    try:
        run, u, b = apart.call(
            _fit, (estimator, X, data.y, data.weights, used), seconds, bool(estimator.verbose)
        )
    except apart.StoppedError as error:
        run, u, b = _Found(Run(str(error), solve_time=error.seconds, settings=used))
    if u is None:
        judge.submit(None, run)
    elif isinstance(posed.space, KernelSpace):
        judge.submit(Point(None, u, b), run)
    else:
        w = correlations(X, np.zeros(X.shape[1]), u)[:-1]
        judge.submit(Point(w, u, b if centre is None else b - centre @ w), run)
    return run


def solve(judge: Judge, posed: Problem) -> None:
    for name in judge.settings.solver_options or {}:
        if name not in _OPTIONS:
            raise unknown("LIBSVM option", name, _OPTIONS)
    for accuracy in _ACCURACY:
        run = _attempt(judge, posed, accuracy)
        if judge.finished or judge.settings.one_attempt or run.status != "optimal":
            return
