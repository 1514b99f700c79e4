"""What every model provides: its parameters, its textbook statements, and its loss, penalty and space."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, fields
from functools import partial
from numbers import Integral, Real
from typing import Any, ClassVar

import numpy as np

from cvxreg.certificate import Condition
from cvxreg.data.dataset import Dataset
from cvxreg.errors import InputError

# Estimators pickled by version 0.1 look for these two classes here.
from cvxreg.proof.answer import Answer, Predictor  # noqa: F401
from cvxreg.proof.conditions import OwnPoint
from cvxreg.proof.problem import Problem, Stated
from cvxreg.proof.spaces import LinearSpace, Space
from cvxreg.scores import RMSE, Criterion


@dataclass(frozen=True)
class Derivation:
    """A model's algebra, in the shape that `verify` checks."""

    primal: Callable[..., Stated]
    dual: Callable[..., Stated]
    relations: Mapping[str, Callable[..., Any]]
    parameters: Mapping[str, tuple[float, float]] = field(default_factory=dict)


@dataclass(frozen=True)
class Ladder:
    """The values that tuning may try for one parameter: start × ratioᵏ, for k from `lowest` to `highest`."""

    start: float
    ratio: float
    lowest: int
    highest: int
    reach: int = 1  # the rungs to try on each side of the best so far
    probes: tuple[int, ...] = ()  # far rungs to try at the start, where a second valley may lie
    matters_under: float = math.inf  # the held-out loss above which this parameter is not worth any fits

    def value(self, rung: float) -> float:
        return self.start * self.ratio**rung


def path_ladder(start: float) -> Ladder:
    """For a penalty whose values are solved together, and so come cheap: four to a decade."""
    return Ladder(start, 10**0.25, -24, 24, reach=8)


def parameter(default: Any, help: str, type: type = float) -> Any:
    """A model's parameter. It becomes a flag of the CLI and a key of study files."""
    return field(default=default, metadata={"help": help, "type": type})


def require(
    name: str, value: Any, low: float, high: float = math.inf, *, open: bool = False, whole: bool = False
) -> None:
    """Refuse anything but a finite number from `low` (left out if `open`) to `high`."""
    kind = Integral if whole else Real
    if isinstance(value, kind) and not isinstance(value, bool):
        number = float(value)
        if math.isfinite(number) and (number > low if open else number >= low) and number <= high:
            return
    limits = []
    if low > -math.inf:
        limits.append(f"{'>' if open else '≥'} {low:g}")
    if high < math.inf:
        limits.append(f"≤ {high:g}")
    wanted = f"{'a whole' if whole else 'a finite'} number {' and '.join(limits)}".strip()
    raise InputError(f"{name} must be {wanted}, not {value!r}.")


def residual(X: Any, y: Any, intercept: bool, positive: bool = False) -> tuple[Any, Any, dict[str, Any]]:
    """The variables w and r of a primal, and the constraints that make r = y − Xw − b."""
    import cvxpy as cp

    n, p = X.shape
    w, r = cp.Variable(p, name="w"), cp.Variable(n, name="r")
    fitted = X @ w + cp.Variable(name="b") if intercept else X @ w
    return w, r, {"u": y - fitted == r} | ({"z": w >= 0} if positive else {})


def multiplier(y: Any, intercept: bool) -> tuple[Any, dict[str, Any]]:
    """The variable u of a dual, and the constraint that an intercept puts on it."""
    import cvxpy as cp

    u = cp.Variable(len(y), name="u")
    return u, {"b": cp.sum(u) == 0} if intercept else {}


@dataclass(frozen=True)
class Model(ABC):
    """A model's parameters, checked."""

    name: ClassVar[str]
    title: ClassVar[str]
    derivation: ClassVar[Derivation]
    path: ClassVar[str] = ""  # a parameter whose values are best solved together
    chain: ClassVar[str] = ""  # a parameter along which each answer is a good start for the next
    has_support_vectors: ClassVar[bool] = False
    digest: ClassVar[str] = ""  # of a user's code, so that stored runs do not outlive an edit to it
    # The parameters whose fixed defaults mean nothing on a raw table. Given none of them, it gets `defaults`.
    with_units: ClassVar[tuple[str, ...]] = ()
    defaults_standardize: ClassVar[bool] = True  # whether the features are then standardised too

    def __post_init__(self) -> None:
        for item in fields(self):
            value = getattr(self, item.name)
            if item.metadata["type"] is bool and not isinstance(value, bool | np.bool_):
                raise InputError(f"{item.name} must be True or False, not {value!r}.")

    @property
    def intercept(self) -> bool:
        return bool(getattr(self, "fit_intercept", True))

    def space(self, data: Dataset) -> Space:
        return LinearSpace(data, self.intercept)

    @abstractmethod
    def problem(self, space: Space) -> Problem:
        """The model's loss and penalty on this space."""

    def bind(self, data: Dataset) -> Problem:
        return self.problem(self.space(data))

    @abstractmethod
    def formulas(self) -> Mapping[str, str]:
        """The KKT conditions that `OwnPoint` measures for it, each with its formula."""

    def conditions(self, own: OwnPoint) -> list[Condition]:
        """Any further ones, which it measures itself."""
        return []

    @abstractmethod
    def arguments(self, data: Dataset) -> dict[str, Any]:
        """What its statements take, after X and y."""

    def statements(self) -> dict[str, Callable[..., Stated]]:
        """The primal and the dual, with this model's switches set."""
        return self._switched(self.derivation.primal, self.derivation.dual)

    def _switched(
        self, primal: Callable[..., Stated], dual: Callable[..., Stated]
    ) -> dict[str, Callable[..., Stated]]:
        switches = {} if self.intercept else {"intercept": False}
        if getattr(self, "positive", False):
            switches["positive"] = True
        return {"primal": partial(primal, **switches), "dual": partial(dual, **switches)}

    def parameters(self) -> dict[str, Any]:
        """Those that bear on the answer."""
        given = {item.name: getattr(self, item.name) for item in fields(self)}
        return {name: value for name, value in given.items() if name != "positive" or value}

    def defaults(self, data: Dataset, given: Collection[str]) -> dict[str, Any]:
        """Parameters that suit this preprocessed data. Those `given` will keep their values."""
        return {}

    def ladders(self, data: Dataset) -> dict[str, Ladder]:
        """The parameters to tune on this preprocessed data, for a model that has its `defaults`."""
        return {}

    @property
    def search_tol(self) -> float:
        """A gap that moves a held-out score far less than one rung of a ladder does."""
        return 1e-5

    @property
    def criterion(self) -> Criterion:
        return RMSE

    def leave_one_out(self, data: Dataset) -> Callable[[Any], np.ndarray] | None:
        """Where a formula has them: a function from a model on this one's path to its held-out residuals."""
        return None

    def out_of_scale(self, data: Dataset, flat: bool) -> str:
        """The parameter that makes its predictions `flat` on these rows, or flat between them; or nothing."""
        return ""

    def remark(self) -> str:
        """What a reader of its formulas also needs to know."""
        return ""

    @property
    def pairwise(self) -> bool:
        """Whether X is a kernel matrix, whose columns are training rows."""
        return False

    @property
    def label(self) -> str:
        def shown(value: Any) -> str:
            return f"{value:g}" if isinstance(value, float) else getattr(value, "__name__", str(value))

        usual = {item.name: item.default for item in fields(self) if item.metadata["type"] is bool}
        settings = [
            f"{name}={shown(value)}"
            for name, value in self.parameters().items()
            if name not in usual or value != usual[name]
        ]
        return f"{self.name}({', '.join(settings)})" if settings else self.name


def weights(data: Dataset) -> dict[str, Any]:
    """The argument `s` of a statement."""
    return {"s": data.weights if data.weighted else None}
