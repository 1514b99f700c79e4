"""The keywords that every estimator takes, and those of scikit-learn that cannot change the answer."""

import inspect
from collections.abc import Callable, Iterable
from typing import Any

SHARED: dict[str, Any] = {
    "solver": "auto",
    "form": "auto",
    "tol": 1e-6,
    "max_iter": None,
    "time_limit": None,
    "solver_options": None,
    "warm_start": False,
    "verbose": False,
}
# These say how scikit-learn should find the optimum, so they are accepted and have no effect.
IDLE: dict[str, Any] = {
    "cache_size": 200,
    "copy_X": True,
    "n_jobs": None,
    "precompute": False,
    "random_state": None,
    "selection": "cyclic",
    "shrinking": True,
}
# Likewise its own solvers, for ridge and for quantile regression. Each stands for "auto".
SCIKIT_LEARNS_SOLVERS = frozenset(
    [
        "svd",
        "cholesky",
        "lsqr",
        "sparse_cg",
        "sag",
        "saga",
        "lbfgs",
        "highs-ds",
        "highs-ipm",
        "interior-point",
        "revised simplex",
    ]
)


def defaults(idle: Iterable[str]) -> dict[str, Any]:
    return SHARED | {name: IDLE[name] for name in idle}


def spell_out(init: Callable[..., None], options: dict[str, Any]) -> None:
    """Show each keyword in place of `**options`, since scikit-learn reads the signature."""
    signature = inspect.signature(init)
    *own, last = signature.parameters.values()
    if last.kind is last.VAR_KEYWORD:
        added = [
            inspect.Parameter(name, last.KEYWORD_ONLY, default=default)
            for name, default in options.items()
            if name not in signature.parameters
        ]
        init.__signature__ = signature.replace(parameters=own + added)  # type: ignore[attr-defined]
