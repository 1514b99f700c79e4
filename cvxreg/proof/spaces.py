"""Where w lives: in the columns of X, or in a kernel's feature space Φ."""

from __future__ import annotations

from abc import ABC, abstractmethod
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from cvxreg.data.dataset import FLAT, Dataset, median
from cvxreg.errors import InputError
from cvxreg.kernels.functions import RBF, Custom, Kernel, Polynomial, Precomputed
from cvxreg.kernels.gram import ComputedGram, Gram, TestedGram, centred, factor, require_testable, tested
from cvxreg.numerics.arithmetic import EPS, correlations, residuals, sum_error
from cvxreg.numerics.limits import require_memory
from cvxreg.proof.answer import Point, Predictor
from cvxreg.proof.moments import Moments
from cvxreg.proof.penalties import Penalty

# The dual point is c·t in exact arithmetic, for the exact weights and box. Its floats are within this of it.
DUAL_ERROR = 3 * EPS


@dataclass(frozen=True, eq=False)
class Fit:
    """A predictor on the training rows."""

    weights: np.ndarray  # w, or a kernel's multipliers
    b: float
    r: np.ndarray
    error: np.ndarray  # of r
    penalty: tuple[float, float]  # bounds on g(w)
    kernel_error: np.ndarray | None = None  # how far `predict` may be from the exact function
    precise: bool = False

    def at(self, b: float) -> Fit:
        """With another intercept."""
        r = self.r - (b - self.b)
        return replace(self, b=b, r=r, error=self.error + EPS * (np.abs(r) + abs(b - self.b)))


class Balance(NamedTuple):
    """Floats cannot sum to zero exactly, so one of these rows takes up an `excess` of at most this much."""

    excess: float = 0.0
    rows: tuple[int, ...] = ()


class Space(ABC):
    forms: tuple[str, ...]  # the easier one first

    def __init__(self, data: Dataset, intercept: bool) -> None:
        self.data, self.intercept = data, bool(intercept)
        self.factors: dict[Any, Any] = {}  # that solvers have made, and can use again for another y

    @property
    @abstractmethod
    def entries(self) -> float: ...

    @property
    @abstractmethod
    def variance(self) -> float:
        """About the mean squared length of a row's features."""

    @abstractmethod
    def retargeted(self, data: Dataset) -> Space:
        """For another y on the same X and weights, with all the work on X kept."""

    @abstractmethod
    def copy(self) -> Space:
        """One that keeps to itself whatever is worked out on it from now on."""

    @abstractmethod
    def weights(self, point: Point) -> np.ndarray:
        """Those of a point's numbers that make its predictor."""

    @abstractmethod
    def evaluate(self, weights: np.ndarray, penalty: Penalty, precise: bool = False) -> Fit:
        """With an intercept near enough to the best that the residuals keep their digits."""

    @abstractmethod
    def bracket(
        self, fit: Fit, penalty: Penalty, u: np.ndarray, balance: Balance, enough: float
    ) -> tuple[float, float]:
        """κ, and a bound on the penalty's bracket at κu. A bound under `enough` need not be improved."""

    @abstractmethod
    def predictor(self, weights: np.ndarray, u: np.ndarray | None, b: float) -> Predictor:
        """`u` names the support vectors, if the model has such."""


class LinearSpace(Space):
    forms = ("primal", "dual")
    _last: tuple[np.ndarray, np.ndarray] | None = None  # the last u whose image was taken, and that image

    @cached_property
    def moments(self) -> Moments:
        return Moments(self.data, self.intercept)

    @cached_property
    def centre(self) -> np.ndarray:
        return self.data.centre if self.intercept else np.zeros_like(self.data.centre)

    @cached_property
    def spread(self) -> np.ndarray:
        """Each column's root mean square about `centre`."""
        if "moments" in vars(self) and "bounded_gram" in vars(self.moments):
            return self.moments.norms[:-1] / np.sqrt(self.data.total_weight)
        return self.data.root_mean_square(self.intercept)

    @cached_property
    def norms(self) -> np.ndarray:
        """Of the columns of √S(X − centre)."""
        return self.spread * np.sqrt(self.data.total_weight)

    @property
    def entries(self) -> float:
        return self.data.entries

    @property
    def variance(self) -> float:
        return float(self.spread @ self.spread)

    def retargeted(self, data: Dataset) -> Space:
        other = LinearSpace(data, self.intercept)
        other.spread, other.factors = self.spread, self.factors
        if "moments" in vars(self):
            other.moments = self.moments.retargeted(data)
        return other

    def copy(self) -> Space:
        return LinearSpace(replace(self.data), self.intercept)

    def weights(self, point: Point) -> np.ndarray:
        assert point.w is not None
        return point.w

    def evaluate(self, weights: np.ndarray, penalty: Penalty, precise: bool = False) -> Fit:
        data, b = self.data, 0.0
        if self.intercept:
            b = float(median(data.y[data.sample] - data.X[data.sample] @ weights))
        r, tail, error = residuals(data.X, weights, data.y, b)
        return Fit(weights, b, r.copy(), np.abs(tail) + error, penalty.value(weights))

    def image(self, u: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(X − centre)ᵀu, which is Xᵀu where Σu = 0; and its error, for the exact point that u stands for."""
        data = self.data
        v, length = correlations(data.X, self.centre, u)[:-1], np.sqrt(u @ (u / data.weights))
        self._last = u.copy(), v
        uncentred = self.norms + np.abs(self.centre) * np.sqrt(data.total_weight)
        return v, length * ((DUAL_ERROR + EPS) * self.norms + 2 * ((len(u) + 2) * EPS) ** 2 * uncentred)

    def nearby_image(self, u: np.ndarray) -> np.ndarray:
        """`image` without its error, and without a pass over X if only a few rows differ from the last."""
        if self._last is not None:
            (last, v), rows = self._last, np.flatnonzero(u != self._last[0])
            if len(rows) * len(v) < max(self.data.entries / 10, 10**4):
                return v + (u[rows] - last[rows]) @ (self.data.dense(rows) - self.centre)
        return self.image(u)[0]

    def balanced_image(self, u: np.ndarray, balance: Balance) -> tuple[np.ndarray, np.ndarray]:
        v, error = self.image(u)
        if balance.rows:
            error += balance.excess * np.abs(self.data.dense(list(balance.rows)) - self.centre).max(axis=0)
        return v, error

    def bracket(
        self, fit: Fit, penalty: Penalty, u: np.ndarray, balance: Balance, enough: float
    ) -> tuple[float, float]:
        kappa, bound = penalty.bracket(fit.weights, *self.balanced_image(u, balance))
        return float(kappa), float(bound)

    def predictor(self, weights: np.ndarray, u: np.ndarray | None, b: float) -> Predictor:
        if u is None:
            return Predictor(b, weights)
        support = np.flatnonzero(u != 0)
        return Predictor(b, weights, self.data.rows[support], u[support])


class KernelSpace(Space):
    """w = Φᵀa by definition, and the penalty is ½‖w‖²: the predictor comes from the multipliers."""

    forms = ("dual", "primal")

    def __init__(self, data: Dataset, intercept: bool, kernel: Kernel, gram: Gram) -> None:
        super().__init__(data, intercept)
        self.kernel, self.gram = kernel, gram

    @property
    def entries(self) -> float:
        return float(len(self.data.y)) ** 2

    @property
    def variance(self) -> float:
        return self.gram.largest

    def retargeted(self, data: Dataset) -> Space:
        other = KernelSpace(data, self.intercept, self.kernel, self.gram)
        other.factors = self.factors
        return other

    def copy(self) -> Space:
        return KernelSpace(replace(self.data), self.intercept, self.kernel, copy(self.gram))

    def require_room(self) -> None:
        n = len(self.data.y)
        require_memory(
            40 * n**2, f"A dense kernel matrix of {n:,} rows", 'Use solver="native", which needs none.'
        )

    @cached_property
    def centred(self) -> tuple[np.ndarray, np.ndarray]:
        """K, double-centred if Σu = 0 allows it; and the means that were taken out."""
        self.require_room()
        K = self.gram.block()
        return (centred(K), K.mean(axis=0)) if self.intercept else (K, np.zeros(len(K)))

    @cached_property
    def factor(self) -> np.ndarray:
        return factor(self.centred[0])

    def weights(self, point: Point) -> np.ndarray:
        assert point.u is not None
        return point.u

    def evaluate(self, weights: np.ndarray, penalty: Penalty, precise: bool = False) -> Fit:
        data, size = self.data, np.abs(weights)
        f, tail, error = self.gram.evaluate(weights, precise)
        b = float(median((data.y - f)[data.sample])) if self.intercept else 0.0
        r, small, rest = residuals(np.column_stack([f, tail]), np.ones(2), data.y, b)
        # aᵀKa, summed in twice the precision: f may be far from zero while Σa is not.
        norm = float(correlations(weights[:, None], np.zeros(1), np.array(f), np.array(tail))[0])
        norm_error = size @ error + EPS * abs(norm) + ((len(f) + 2) * EPS) ** 2 * (size @ np.abs(f))
        bounds = (norm - norm_error) / 2, (norm + norm_error) / 2
        return Fit(weights, b, r, error + np.abs(small) + rest, bounds, error, precise)

    def bracket(
        self, fit: Fit, penalty: Penalty, u: np.ndarray, balance: Balance, enough: float
    ) -> tuple[float, float]:
        """½‖Φᵀ(a − u)‖²."""
        move, longest = u - fit.weights, np.sqrt(self.gram.largest) * (1 + sum_error(len(u)))
        length = np.abs(move).sum() * longest
        unknown = (balance.excess + EPS * np.abs(move).sum() + DUAL_ERROR * np.abs(u).sum()) * longest
        if length**2 > enough:
            f, tail, error = self.gram.evaluate(move, precise=False)
            slack = np.abs(move) @ (error + sum_error(len(u)) * np.abs(f))
            length = min(length, np.sqrt(max(move @ (f + tail), 0) + slack))
        return 1.0, float((length + unknown) ** 2 / 2)

    def predictor(self, weights: np.ndarray, u: np.ndarray | None, b: float) -> Predictor:
        support = np.flatnonzero(weights != 0)
        rows = self.data.rows[support]
        anchors = rows if isinstance(self.kernel, Precomputed) else self.data.X[support]
        return Predictor(b, None, rows, weights[support], self.kernel, anchors)


def resolved_gamma(data: Dataset, gamma: Any) -> float:
    """The number that "scale" or "auto" comes to."""
    p = data.shape[1]
    if gamma == "scale":
        variance = (data.spread**2).mean() + data.centre.var()  # of all the entries of X, as in scikit-learn
        return float(1 / (p * variance)) if variance > (FLAT * np.abs(data.centre).max()) ** 2 else 1.0
    return 1 / p if gamma == "auto" else float(gamma)


def space(data: Dataset, intercept: bool, kernel: Any, gamma: Any, degree: int, coef0: float) -> Space:
    """The space for a model's kernel parameters. An indefinite kernel is refused here, before any solve."""
    n, p = data.shape
    if kernel == "linear":
        return LinearSpace(data, intercept)
    if kernel == "precomputed":
        if p != data.given:
            raise InputError(f"A precomputed kernel matrix must be square, but X is {data.given} by {p}.")
        require_testable(n)
        K = Precomputed().block(data.X, data.rows)
        return KernelSpace(data, intercept, Precomputed(), tested(K, intercept))
    if callable(kernel):
        require_testable(n)
        K = Custom(kernel).block(data.X, data.X)
        return KernelSpace(data, intercept, Custom(kernel), tested(K, intercept))
    gamma = resolved_gamma(data, gamma)
    formula = RBF(gamma) if kernel == "rbf" else Polynomial(gamma, int(degree), float(coef0))
    if kernel == "poly" and coef0 < 0:
        require_testable(n)
        return KernelSpace(data, intercept, formula, TestedGram(formula, data.X, data.centre, intercept))
    return KernelSpace(data, intercept, formula, ComputedGram(formula, data.X, data.centre))
