"""Where a support vector model's w lives: in the columns of X, or in a kernel's feature space Φ."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from cvxreg.arithmetic import EPS, SUM_ERROR, Matrix, correlations, residuals
from cvxreg.certificate import Condition
from cvxreg.data.dataset import FLAT, Dataset
from cvxreg.errors import InputError
from cvxreg.kernels.functions import RBF, Custom, Kernel, Polynomial, Precomputed
from cvxreg.kernels.gram import ComputedGram, Gram, TestedGram, centred, factor, require_testable, tested
from cvxreg.limits import require_memory
from cvxreg.models.base import Plan, Point, Predictor
from cvxreg.models.units import Lifted, plain_columns, scaled_columns, weighted_norm


@dataclass(frozen=True)
class Fitted:
    """A predictor's residuals and ‖w‖², each with a bound on its error."""

    r: np.ndarray
    error: np.ndarray
    norm: float
    norm_error: float


@dataclass(frozen=True)
class Frame:
    """What a statement gets for X and ‖w‖², and the way back.

    `restore` takes the solver's values, y's unit and a. It gives the weights, and what centring added to b.
    """

    X: Matrix
    squared_norm: Callable[[Any], Any] | None
    restore: Callable[[dict[str, Any], float, np.ndarray], tuple[Point, float]]
    constraints: dict[str, Any] = field(default_factory=dict)


class Space(ABC):
    data: Dataset
    forms: tuple[str, ...]

    @abstractmethod
    def entries(self) -> float: ...

    @abstractmethod
    def multiplier_size(self, C: float, sigma: float) -> float:
        """A guess at the size of α before anything is solved."""

    @abstractmethod
    def frame(self, plan: Plan, ratio: float) -> Frame:
        """`ratio` is α's unit over y's, by which K is multiplied."""

    @abstractmethod
    def evaluate(self, point: Point, a: np.ndarray, b: float, precise: bool) -> Fitted: ...

    @abstractmethod
    def distance(
        self, point: Point, a: np.ndarray, feasible: np.ndarray, excess: float, C: np.ndarray, budget: float
    ) -> float:
        """A bound on ‖w − Φᵀa′‖² for any a′ with Σa′ = 0 within `excess` of `feasible`, in the 1-norm."""

    @abstractmethod
    def stationarity(self, point: Point, scale: float) -> list[Condition]: ...

    @abstractmethod
    def predictor(self, point: Point, a: np.ndarray, b: float) -> Predictor: ...

    def rough_intercept(self, point: Point) -> float:
        """Near enough to the best b that residuals taken from it keep their digits."""
        return self.data.y_mean

    def reevaluate(self, point: Point, a: np.ndarray, b: float, fitted: Fitted) -> Fitted:
        """After a has changed."""
        return self.evaluate(point, a, b, precise=False)

    def own_residuals(self, point: Point, fitted: Fitted) -> np.ndarray:
        """Of the solver's own variables."""
        return fitted.r

    def align(self, point: Point, a: np.ndarray, C: np.ndarray) -> np.ndarray | None:
        """A dual point that meets w = Φᵀa better, where w is given apart from a."""
        return None


def _stationarity(
    formula: str, w: np.ndarray, image: np.ndarray, norms: np.ndarray, point: Point, scale: float
) -> Condition:
    reach = np.linalg.norm(np.abs(point["alpha"]) + np.abs(point["alpha_star"]))
    return Condition.measure(
        "stationarity: w", formula, np.abs(w - image), norms * reach + np.sqrt(2 * scale)
    )


class LinearSpace(Space):
    def __init__(self, data: Dataset) -> None:
        self.data = data
        self.forms = ("primal", "dual")

    @cached_property
    def norms(self) -> np.ndarray:
        """At least the length of each centred column, whatever the weights."""
        return self.data.spread * np.sqrt(self.data.total_weight / self.data.weights.min())

    def entries(self) -> float:
        return self.data.entries

    def multiplier_size(self, C: float, sigma: float) -> float:
        n, p = self.data.shape
        variance = (self.data.spread**2).sum()
        # With more rows than coefficients some row leaves the tube, and its multiplier is C.
        return C if n > p + 1 or not variance else min(C, np.sqrt(C * sigma / variance))

    def frame(self, plan: Plan, ratio: float) -> Frame:
        data = self.data
        if not plan.rescale:
            X = plain_columns(data)
            return Frame(X, None, lambda values, sigma, a: ({"w": values.get("w", X.T @ a)}, 0.0))
        d = np.hypot(data.spread, ratio**-0.5)  # the larger of a column's size and its penalty's
        X, shift = scaled_columns(data, data.centre, d)
        lifted = Lifted(X, ratio**-0.5 / d)

        def restore(values: dict[str, Any], sigma: float, a: np.ndarray) -> tuple[Point, float]:
            w = values["w"] * sigma / d
            return {"w": w}, shift @ w

        squared_norm = weighted_norm(lifted.penalty) if plan.form == "primal" else lifted
        return Frame(X, squared_norm, restore, lifted.constraints)

    def evaluate(self, point: Point, a: np.ndarray, b: float, precise: bool) -> Fitted:
        w = point["w"]
        r, tail, error = residuals(self.data.X, w, self.data.y, b)
        norm = float((w * w).sum())
        return Fitted(r.copy(), np.abs(tail) + error, norm, SUM_ERROR * norm)

    def reevaluate(self, point: Point, a: np.ndarray, b: float, fitted: Fitted) -> Fitted:
        return fitted

    def rough_intercept(self, point: Point) -> float:
        return self.data.y_mean - self.data.centre @ point["w"]

    def image(self, a: np.ndarray) -> np.ndarray:
        """(X − centre)ᵀa, which is Xᵀa where Σa = 0."""
        return correlations(self.data.X, self.data.centre, a)[:-1]

    def distance(
        self, point: Point, a: np.ndarray, feasible: np.ndarray, excess: float, C: np.ndarray, budget: float
    ) -> float:
        image = self.image(feasible)
        uncentred = np.linalg.norm(self.norms + np.abs(self.data.centre))
        error = EPS * np.linalg.norm(image) + 2 * (len(a) * EPS) ** 2 * uncentred * np.abs(feasible).sum()
        length = np.linalg.norm(point["w"] - image) + error + excess * np.linalg.norm(self.norms)
        return float(length**2 * (1 + EPS * (len(image) + 8)))

    def align(self, point: Point, a: np.ndarray, C: np.ndarray) -> np.ndarray | None:
        p = self.data.shape[1]
        room = np.minimum(np.abs(a), C - np.abs(a))
        rows = np.argsort(-room)[: 4 * p + 50]
        if len(rows) * p > 10**7 or not room.any() or not self.norms.any():
            return None
        # The smallest move of the free multipliers that meets both w = Xᵀa and Σa = 0.
        Z = np.column_stack([self.data.dense(rows) - self.data.centre, np.full(len(rows), self.norms.max())])
        a = a.copy()
        for _ in range(2):
            missing = np.append(point["w"] - self.image(a), -a.sum() * self.norms.max())
            a[rows] += room[rows] * np.linalg.lstsq(Z.T * room[rows], missing, rcond=1e-14)[0]
        return a

    def stationarity(self, point: Point, scale: float) -> list[Condition]:
        image = self.image(point["alpha"] - point["alpha_star"])
        return [_stationarity("w = Xᵀ(α − α*)", point["w"], image, self.norms, point, scale)]

    def predictor(self, point: Point, a: np.ndarray, b: float) -> Predictor:
        support = np.flatnonzero(a != 0)
        return Predictor(b, point["w"], self.data.rows[support], a[support])


class KernelSpace(Space):
    """w = Φᵀa by definition: the predictor comes from the multipliers."""

    def __init__(self, data: Dataset, kernel: Kernel, gram: Gram) -> None:
        self.data, self.kernel, self.gram = data, kernel, gram
        self.forms = ("dual", "primal")

    def entries(self) -> float:
        return float(len(self.data.y)) ** 2

    def _require_room(self) -> None:
        n = len(self.data.y)
        require_memory(
            40 * n**2, f"A dense kernel matrix of {n:,} rows", 'Use solver="native", which needs none.'
        )

    @cached_property
    def _centred(self) -> tuple[np.ndarray, np.ndarray]:
        """The centred K, and the means that were taken out."""
        self._require_room()
        K = self.gram.block()
        return centred(K), K.mean(axis=0)

    @cached_property
    def _factor(self) -> np.ndarray:
        return factor(self._centred[0])

    def multiplier_size(self, C: float, sigma: float) -> float:
        variance = self._centred[0].diagonal().mean()
        return min(C, np.sqrt(C * sigma / variance)) if variance > 0 else C

    def frame(self, plan: Plan, ratio: float) -> Frame:
        import cvxpy as cp

        self._require_room()
        K, means = self._centred if plan.rescale else (self.gram.convex(), np.zeros(len(self.data.y)))
        L = (self._factor if plan.rescale else factor(K)) * np.sqrt(ratio)

        def restore(values: dict[str, Any], sigma: float, a: np.ndarray) -> tuple[Point, float]:
            if plan.form == "dual":
                return {}, means @ a
            return {
                "L": L / np.sqrt(ratio),
                "w": values["w"] * sigma * np.sqrt(ratio),
                "shift": means @ a,
            }, means @ a

        # quad_form is faster on a K of full rank, and the factor is more robust.
        if plan.form == "dual" and plan.quadratic and plan.attempt % 2 == 0 and 3 * L.shape[1] > len(L):
            return Frame(L, lambda a: cp.quad_form(a, cp.psd_wrap(K * ratio)), restore)
        return Frame(L, None, restore)

    def evaluate(self, point: Point, a: np.ndarray, b: float, precise: bool) -> Fitted:
        f, tail, error = self.gram.evaluate(a, precise)
        r, small, _ = residuals(np.column_stack([f, tail]), np.ones(2), self.data.y, b)
        size = np.abs(a)
        # aᵀKa, summed in twice the precision: f may be far from zero while Σa is not.
        norm = float(correlations(a[:, None], np.zeros(1), np.array(f), np.array(tail))[0])
        norm_error = size @ error + EPS * abs(norm) + (len(a) * EPS) ** 2 * (size @ np.abs(f))
        return Fitted(
            r,
            error + np.abs(small) + 16 * EPS**2 * (np.abs(f) + np.abs(self.data.y) + abs(b)),
            norm,
            norm_error,
        )

    def own_residuals(self, point: Point, fitted: Fitted) -> np.ndarray:
        if "L" not in point:
            return fitted.r
        return self.data.y - (point["b"] + point["shift"]) - point["L"] @ point["w"]

    def distance(
        self, point: Point, a: np.ndarray, feasible: np.ndarray, excess: float, C: np.ndarray, budget: float
    ) -> float:
        move = feasible - a
        reach = np.sqrt(self.gram.largest)
        length, blur = np.abs(move).sum() * reach, (excess + EPS * np.abs(move).sum()) * reach
        if length**2 > 1e-4 * budget:
            f, tail, error = self.gram.evaluate(move, precise=False)
            slack = np.abs(move) @ (error + len(a) * EPS * np.abs(f))
            length = min(length, np.sqrt(max(move @ (f + tail), 0) + slack))
        # An eigenvalue below zero lets any other point in the box undercut the bound by this much.
        return float((length + blur) ** 2 + self.gram.deficit * ((C + np.abs(feasible)) ** 2).sum())

    def stationarity(self, point: Point, scale: float) -> list[Condition]:
        if "L" not in point:
            return []
        L, a = point["L"], point["alpha"] - point["alpha_star"]
        return [_stationarity("w = Lᵀ(α − α*)", point["w"], L.T @ a, np.linalg.norm(L, axis=0), point, scale)]

    def predictor(self, point: Point, a: np.ndarray, b: float) -> Predictor:
        support = np.flatnonzero(a != 0)
        rows = self.data.rows[support]
        anchors = rows if isinstance(self.kernel, Precomputed) else self.data.X[support]
        return Predictor(b, None, rows, a[support], self.kernel, anchors)


def space(data: Dataset, kernel: Any, gamma: Any, degree: int, coef0: float) -> Space:
    """The space for a model's kernel parameters. An indefinite kernel is refused here, before any solve."""
    n, p = data.shape
    if kernel == "linear":
        return LinearSpace(data)
    if kernel == "precomputed":
        if p != data.given:
            raise InputError(f"A precomputed kernel matrix must be square, but X is {data.given} by {p}.")
        require_testable(n)
        return KernelSpace(data, Precomputed(), tested(Precomputed().block(data.X, data.rows)))
    if callable(kernel):
        require_testable(n)
        return KernelSpace(data, Custom(kernel), tested(Custom(kernel).block(data.X, data.X)))
    if gamma == "scale":
        variance = (data.spread**2).mean() + data.centre.var()  # of all the entries of X, as in scikit-learn
        gamma = 1 / (p * variance) if variance > (FLAT * np.abs(data.centre).max()) ** 2 else 1.0
    elif gamma == "auto":
        gamma = 1 / p
    formula = RBF(float(gamma)) if kernel == "rbf" else Polynomial(float(gamma), int(degree), float(coef0))
    if kernel == "poly" and coef0 < 0:
        require_testable(n)
        return KernelSpace(data, formula, TestedGram(formula, data.X, data.centre))
    return KernelSpace(data, formula, ComputedGram(formula, data.X, data.centre))
