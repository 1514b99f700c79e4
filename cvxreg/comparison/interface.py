"""`compare`, for estimators and for any CVXPY problem."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from cvxreg.comparison.planning import Plan
from cvxreg.comparison.running import compare_models
from cvxreg.comparison.table import Compared
from cvxreg.data.dataset import dataset
from cvxreg.errors import InputError
from cvxreg.solvers.attempts import Settings


def _listed(value: Any) -> list[Any] | None:
    if value is None:
        return None
    return [value] if np.isscalar(value) else list(value)


def compare(
    model: Any,
    X: Any = None,
    y: Any = None,
    solvers: Sequence[str] | str | None = None,
    *,
    forms: Sequence[str] | str | None = None,
    sample_weight: Any = None,
    tol: Sequence[float] | float | None = None,
    repeats: int | None = None,
    solver_defaults: bool = False,
    rescale: bool = True,
    standardize: bool = False,
    time_limit: float | None = None,
    solver_options: Mapping[str, Mapping[str, Any]] | None = None,
    title: str = "Solver comparison",
) -> Compared:
    """Run several solvers on the same problems, and check every answer. A failure is recorded in its row.

    Parameters
    ----------
    model : one of our estimators, or a list of them, whose primal and dual are solved on `X` and `y`;
        or a convex CVXPY problem, or a dict of them by name, which are left as they were
    solvers : by default ours, OSQP, ECOS, SCS and Clarabel; one that is missing or cannot cope is skipped
    forms, sample_weight, standardize : for estimators only
    tol : the accuracy to ask for, or a list of them; by default each estimator's own, or 1e-6
    repeats : the timed runs of every solve, after one to warm up; by default 3 or 7 of each short solve
    solver_defaults : leave each solver at its own tolerances and settings
    rescale : False hands the solvers the plain statement
    time_limit : seconds for each solve; by default 30, and none for our own solvers
    solver_options : for a solver's name, its own options

    Returns
    -------
    The comparison: `.table`, `.conditions`, `.ok`, `.verdict`, `.figures()` and `.save(path)`.
    """
    plan = Plan(_listed(solvers), solver_options, _listed(tol), repeats)
    shared: dict[str, Any] = {"rescale": rescale, "solver_defaults": solver_defaults}
    if time_limit is not None:
        shared["time_limit"] = time_limit
    if isinstance(model, Mapping) or hasattr(model, "constraints"):
        from cvxreg.comparison.problems import compare_problems  # not before it is needed: it imports CVXPY

        if standardize or any(value is not None for value in (X, y, forms, sample_weight)):
            raise InputError(
                "A CVXPY problem holds its own data, so it takes no X, y, forms, sample_weight or "
                "standardize. Give the solvers by name: compare(problem, solvers=[...])."
            )
        problems = model if isinstance(model, Mapping) else {"problem": model}
        return compare_problems(problems, Settings(**shared), plan, title)
    specifications = []
    for estimator in model if isinstance(model, Sequence) else [model]:
        if not hasattr(estimator, "specification") or isinstance(estimator, type):
            raise InputError(
                "compare takes cvxreg's estimators, such as cvxreg.SVR(), a CVXPY problem, or a dict of "
                f"problems; not this {type(estimator).__name__}."
            )
        stated, settings = estimator.specification()
        specifications.append((stated, replace(settings, **shared)))
    if X is None or y is None:
        raise InputError("To compare solvers on an estimator, pass X and y too.")
    data = dataset(X, y, sample_weight)
    return compare_models(specifications, data, plan, _listed(forms), standardize, title)
