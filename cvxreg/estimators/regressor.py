"""The estimator of a model that the user states."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from cvxreg.errors import InputError, unknown
from cvxreg.estimators import keywords
from cvxreg.estimators.base import CertifiedRegressor
from cvxreg.models.base import Model
from cvxreg.solvers.attempts import Settings

_OURS = ("primal", "dual", "relations", *keywords.SHARED)


class Regressor(CertifiedRegressor):
    """A scikit-learn estimator that predicts Xw + b, from a convex problem of your own.

    Parameters
    ----------
    primal : callable
        A function of `X`, `y` and your parameters, and of `sample_weight` if it takes weights. It returns a
        CVXPY problem, or an objective and its constraints, with a variable `w` and perhaps `b`.
    dual : callable, optional
        Its dual, for `form="dual"` and `compare`. By default it is derived, if it can be.
    relations : dict, optional
        As `verify` takes them. The one for `w` recovers the model from the dual.
    **parameters : dict
        The primal's other arguments, which `set_params` and `GridSearchCV` can then set.
    $solving

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,)
        The weights w.
    intercept_ : float
        The intercept b, or 0.
    certificate_ : Checked
        As `check_kkt` gives: checked numerically, and `proven` where both bounds are.
    solver_, form_ : str
        The solver and the form that gave the answer.

    Examples
    --------
    >>> import cvxpy as cp
    >>> import cvxreg
    >>> def primal(X, y, limit=1.0):
    ...     w, b = cp.Variable(X.shape[1]), cp.Variable()
    ...     return cp.Minimize(cp.sum_squares(X @ w + b - y)), [cp.norm1(w) <= limit]
    >>> cvxreg.Regressor(primal, limit=0.5).fit([[0], [1], [2]], [0, 1, 2]).coef_.round(3)
    array([0.5])
    """

    def __init__(
        self,
        primal: Callable[..., Any],
        dual: Callable[..., Any] | None = None,
        relations: Mapping[str, Callable[..., Any]] | None = None,
        **parameters: Any,
    ) -> None:
        options = {name: parameters.pop(name) for name in keywords.SHARED if name in parameters}
        self._keep(options, primal=primal, dual=dual, relations=relations, _given=parameters)

    def _defaults(self) -> dict[str, Any]:
        from cvxreg.custom.model import parameters

        return parameters(self.primal)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return self._defaults() | self._given | super().get_params(deep)

    def set_params(self, **parameters: Any) -> Regressor:
        super().set_params(**{name: parameters.pop(name) for name in _OURS if name in parameters})
        for name in parameters.keys() - self.get_params():
            raise unknown("parameter", name, self.get_params())
        self._given: dict[str, Any] = self._given | parameters
        return self

    def _settings(self) -> Settings:
        return self._solver_settings()

    def specification(self) -> tuple[Model, Settings]:
        return self._models(1)[0], self._settings()

    def _models(self, targets: int) -> list[Model]:
        from cvxreg.custom.model import model_of
        from cvxreg.custom.problem import Statements

        defaults = self._defaults()
        for name in defaults.keys() & set(_OURS):
            raise InputError(f"{name} is one of Regressor's own parameters. Give your primal's another name.")
        for name in self._given.keys() - defaults:
            raise unknown("parameter", name, [*defaults, *keywords.SHARED])
        kind = model_of(Statements(self.primal, vars(self)["dual"], self.relations or {}))  # type: ignore[attr-defined]
        changed = {name: value for name, value in self._given.items() if value is not defaults[name]}
        for name in changed.keys() - kind.__dataclass_fields__:
            raise InputError(f"A model's parameter cannot be called {name}. Rename it.")
        return [kind(**changed)]
