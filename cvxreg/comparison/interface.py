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
    model : estimator, list of estimators, cvxpy.Problem, or dict of problems
        Our estimators have their primal and dual solved on `X` and `y`. Problems are left as they were.
    X, y : array-like, optional
        The data, for estimators.
    solvers : str or list of str, optional
        By default ours, OSQP, ECOS, SCS and Clarabel; one that is missing or cannot cope is skipped.
    forms : str or list of str, optional
        "primal" or "dual", for estimators. By default both.
    sample_weight : array-like, optional
        What each row's loss is multiplied by.
    tol : float or list of float, optional
        The accuracy to ask for. By default each estimator's own, or 1e-6.
    repeats : int, optional
        The timed runs of every solve, after one to warm up. By default 3 or 7 of each short solve.
    solver_defaults : bool, default=False
        Whether to leave each solver at its own tolerances and settings.
    rescale : bool, default=True
        False hands the solvers the plain statement.
    standardize : bool, default=False
        Whether to give each feature mean 0 and standard deviation 1 first.
    time_limit : float, optional
        Seconds for each solve. By default 30, and none for our own solvers.
    solver_options : dict, optional
        For a solver's name, its own options.
    title : str, default="Solver comparison"
        Of the report.

    Returns
    -------
    Compared
        The table, the verdict, and the report to `save`.

    Examples
    --------
    >>> import cvxreg
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True)
    >>> result = cvxreg.compare(cvxreg.Ridge(), X, y, solvers=["OSQP", "SCS"])
    >>> result.table[["solver", "form", "certified"]]
      solver    form  certified
    0   OSQP  primal       True
    1   OSQP    dual       True
    2    SCS  primal       True
    3    SCS    dual       True
    >>> result.save("table.tex", columns=["solver", "form", "gap", "seconds"]).name
    'table.tex'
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
