"""What every model provides, and all that solvers, comparisons and reports may know of it."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from cvxreg.arithmetic import Matrix
from cvxreg.certificate import Certificate
from cvxreg.data.dataset import Dataset
from cvxreg.data.preprocessing import Transform
from cvxreg.errors import InputError
from cvxreg.kernels.functions import Kernel

if TYPE_CHECKING:
    import cvxpy as cp

# Variables and multipliers in the user's units, by their textbook names. What is missing is derived.
Point = dict[str, Any]
# An objective, and each constraint under its multiplier's name.
Stated = tuple[Any, dict[str, Any]]


@dataclass(frozen=True)
class Derivation:
    """A model's algebra, in the shape that `verify` checks."""

    primal: Callable[..., Stated]
    dual: Callable[..., Stated]
    relations: Mapping[str, Callable[..., Any]]
    parameters: Mapping[str, tuple[float, float]] = field(default_factory=dict)


@dataclass(frozen=True)
class Statement:
    """A CVXPY problem, and the way from its values back to a point."""

    objective: Any
    constraints: dict[str, Any]
    restore: Callable[[dict[str, Any]], Point]
    unit: float = 1.0  # of the objective
    settings: Mapping[str, Any] = field(default_factory=dict)

    def problem(self) -> cp.Problem:
        import cvxpy as cp

        return cp.Problem(self.objective, list(self.constraints.values()))


@dataclass(frozen=True)
class Plan:
    """How one attempt is to be stated."""

    form: str
    rescale: bool = True
    quadratic: bool = True  # the solver takes a quadratic objective as it is
    attempt: int = 0
    previous: Answer | None = None  # the best answer so far, which shows the solution's true size


@dataclass(frozen=True, eq=False)
class Predictor:
    """f(x) = wᵀx + b, or Σaᵢk(xᵢ, x) + b."""

    intercept: float
    coef: np.ndarray | None = None
    support: np.ndarray | None = None  # rows of the user's data
    dual_coef: np.ndarray | None = None
    kernel: Kernel | None = None
    anchors: Any = None  # the support vectors, as the kernel takes them
    epsilon: float | None = None  # the tube's half-width
    interval: tuple[float, float] | None = None  # of equally good intercepts

    def __call__(self, X: Matrix) -> np.ndarray:
        if self.kernel is not None and self.dual_coef is not None:
            return self.kernel.product(X, self.anchors, self.dual_coef) + self.intercept
        return X @ self.coef + self.intercept

    def terms(self, names: Sequence[str], transform: Transform) -> list[tuple[str, float]]:
        """A linear predictor's intercept and coefficients, in the units before standardising."""
        if self.coef is None:
            return []
        coef, intercept = transform.original(self.coef, self.intercept)
        return [("(intercept)", intercept), *zip(names, coef.tolist(), strict=True)]


@dataclass(frozen=True, eq=False)
class Answer:
    predictor: Predictor
    certificate: Certificate
    residuals: np.ndarray | None = None  # of the training rows, where the certificate computed them
    multipliers: np.ndarray | None = None  # α − α* for every training row

    def fitted(self, data: Dataset) -> np.ndarray:
        """The predictions for the training rows, without another pass where the residuals are known."""
        return self.predictor(data.X) if self.residuals is None else data.y - self.residuals

    def start(self) -> Point:
        """What a later solve can start from."""
        parts = {"a": self.multipliers, "w": self.predictor.coef, "b": self.predictor.intercept}
        return {name: part for name, part in parts.items() if part is not None}

    @property
    def shortfall(self) -> float:
        """At most 1 for a certified answer; lower is better."""
        certificate = self.certificate
        return max(certificate.gap / certificate.tol, (certificate.worst.residual / certificate.tolerance))


class Instance(ABC):
    """A model on one data set."""

    data: Dataset
    forms: tuple[str, ...] = ("primal", "dual")  # the easier one first
    structure: str | None = None  # what a native solver needs to know; None leaves it to CVXPY's

    @abstractmethod
    def state(self, plan: Plan) -> Statement:
        """The primal or the dual for a solver: in the user's units, or exactly rescaled."""

    @abstractmethod
    def entries(self, form: str) -> float:
        """About how many nonzeros the statement has."""

    @abstractmethod
    def certify(self, point: Point, tol: float) -> Answer:
        """Complete a point to a predictor, and judge it."""

    def rebuild(self, coef: np.ndarray | None, multipliers: np.ndarray | None, b: float) -> Predictor:
        """The predictor of a stored answer."""
        return Predictor(b, coef)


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
    limits = [f"{'>' if open else '≥'} {low:g}"] * (low > -math.inf) + [f"≤ {high:g}"] * (high < math.inf)
    wanted = f"{'a whole' if whole else 'a finite'} number {' and '.join(limits)}".strip()
    raise InputError(f"{name} must be {wanted}, not {value!r}.")


@dataclass(frozen=True)
class Model(ABC):
    """A model's parameters, checked."""

    name: ClassVar[str]
    title: ClassVar[str]
    derivation: ClassVar[Derivation]
    path: ClassVar[str] = ""  # a parameter whose values can all be solved from one factorisation
    chain: ClassVar[str] = ""  # a parameter along which each answer is a good start for the next

    @abstractmethod
    def bind(self, data: Dataset) -> Instance: ...

    def parameters(self) -> dict[str, Any]:
        """Those that bear on the answer."""
        return {item.name: getattr(self, item.name) for item in fields(self)}

    def statements(self) -> dict[str, Callable[..., Stated]]:
        """The primal and the dual as a report should print them."""
        return {"primal": self.derivation.primal, "dual": self.derivation.dual}

    def remark(self) -> str:
        """What a reader of those formulas also needs to know."""
        return ""

    @property
    def pairwise(self) -> bool:
        """Whether X is a kernel matrix, whose columns are training rows."""
        return False

    @property
    def label(self) -> str:
        def shown(value: Any) -> str:
            return f"{value:g}" if isinstance(value, float) else getattr(value, "__name__", str(value))

        settings = [
            f"{name}={shown(value)}"
            for name, value in self.parameters().items()
            if value is not True  # a switch is named only when it is off
        ]
        return f"{self.name}({', '.join(settings)})" if settings else self.name
