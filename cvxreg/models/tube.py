"""What support vector regressions share: the rescaling and the two bounds.

For any w, and any a′ that is feasible for the dual, with r the residuals of (w, b):

    upper = ½‖w‖² + ΣC·max(|r| − ε, 0)
    lower = ½‖w‖² + a′ᵀr − ε‖a′‖₁ − ½‖w − Φᵀa′‖²

The second is the dual objective at a′, rearranged so that offsets in X and y cancel before rounding.
"""

from __future__ import annotations

import math
from abc import abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from cvxreg.arithmetic import EPS, SUM_ERROR, exact_sum
from cvxreg.certificate import Certificate, Condition
from cvxreg.data.dataset import Dataset
from cvxreg.models.base import (
    Answer,
    Instance,
    Plan,
    Point,
    Predictor,
    Statement,
)
from cvxreg.models.kernel_model import KernelModel
from cvxreg.models.spaces import Fitted, Space, space

_KINDS = ("primal feasibility", "dual feasibility", "stationarity", "complementary slackness")


@dataclass(frozen=True)
class Sizes:
    """What residuals and multipliers are measured against."""

    residual: np.ndarray
    multiplier: float


class Tube(Instance):
    """A model completes this with its statement's arguments, its rule for b and its KKT conditions."""

    price = 0.0  # of each unit of ε in the objective, where ε is a variable

    def __init__(
        self, model: KernelModel, data: Dataset, epsilon: float, shared: Space | None = None
    ) -> None:
        self.model, self.data, self.epsilon = model, data, float(epsilon)
        self.C = float(model.C) * data.weights
        self.space: Space = shared or space(data, model.kernel, model.gamma, model.degree, model.coef0)
        self.forms = self.space.forms
        self.structure = f"{model.name}, {'linear' if model.kernel == 'linear' else 'kernel'}"
        self.range = float(np.ptp(data.y))
        self.covers = self.range <= 2 * self.epsilon

    @abstractmethod
    def arguments(self, sigma: float, A: float, margin: float) -> dict[str, Any]:
        """The statement's further arguments, for y in units of σ, α in units of A, and a narrowed tube."""

    @abstractmethod
    def place(self, r: np.ndarray) -> tuple[float, float, float]:
        """For these residuals: the two ends of the interval of best shifts of b, and ε."""

    @abstractmethod
    def conditions(self, point: Point, r: np.ndarray, sizes: Sizes) -> list[Condition]:
        """Every KKT condition but stationarity in w, at a solver's point with residuals r."""

    def quantile(self, values: np.ndarray, share: float) -> tuple[float, float]:
        """The interval of weighted quantiles. `values` runs through the rows once or more."""
        if self.data.weighted:
            order = np.argsort(values)
            below = np.cumsum(self.data.weights[order % len(self.C)])
            ends = np.searchsorted(below, share * below[-1] * np.array([1 - 1e-13, 1 + 1e-13]))
            low, high = values[order[np.minimum(ends, len(values) - 1)]]
            return float(low), float(high)
        rank = share * len(values)
        k = min(math.floor(rank * (1 + 1e-13)), len(values) - 1)
        values = np.partition(values, k)
        return float(values[:k].max() if k >= rank * (1 - 1e-13) and k else values[k]), float(values[k])

    def entries(self, form: str) -> float:
        return (self.space.entries() * (2 if form == "primal" else 1)) + 8 * len(self.C)

    @cached_property
    def y_unit(self) -> float:
        return self.data.y_spread or abs(self.data.y_mean) or self.epsilon or 1.0

    @cached_property
    def residual_sizes(self) -> np.ndarray:
        return np.abs(self.data.y - self.data.y_mean) + (self.y_unit + self.epsilon)

    def margin(self, previous: Answer | None) -> float:
        """How far to narrow the tube, at the cost of a quarter of `tol`.

        Where C dwarfs the multipliers, a row that rounding leaves just outside the tube costs more than
        `tol`. Aiming at a slightly narrower tube keeps every row inside the true one.
        """
        if previous is None or previous.multipliers is None or not previous.multipliers.any():
            return 0.0
        proven = previous.certificate
        return min(proven.tol * proven.dual / (4 * np.abs(previous.multipliers).sum()), self.epsilon)

    def state(self, plan: Plan) -> Statement:
        data, largest = self.data, self.C.max()
        sigma, level, A, C, margin = 1.0, 0.0, 1.0, self.C, 0.0
        if plan.rescale:
            sigma, level = self.y_unit, data.y_mean
            A = self.space.multiplier_size(self.C.mean(), sigma)
            seen = plan.previous.multipliers if plan.previous else None
            if seen is not None and seen.any() and not self.covers:
                A, margin = min(np.abs(seen).max(), largest), self.margin(plan.previous)
                C = np.minimum(C, 10 * A)  # a box that no multiplier reaches may as well be near
        frame = self.space.frame(plan, A / sigma)
        objective, constraints = getattr(self.model.derivation, plan.form)(
            frame.X,
            (data.y - level) / sigma,
            C / A if data.weighted else float(C[0] / A),
            **self.arguments(sigma, A, margin),
            squared_norm=frame.squared_norm,
        )

        def restore(values: dict[str, Any]) -> Point:
            point: Point = {
                name: values[name] * sigma for name in ("xi", "xi_star", "epsilon") if name in values
            }
            for star in ("", "_star"):
                point["alpha" + star] = values["alpha" + star] * A
                if "beta" + star in values:
                    point["beta" + star] = values["beta" + star] * A + (self.C - C)
            weights, shift = frame.restore(values, sigma, point["alpha"] - point["alpha_star"])
            return point | weights | {"b": level + sigma * float(values["b"]) - shift}

        settings = {"tube margin": margin} if margin else {}
        if C.max() < largest:
            settings["box"] = float(C.max())
        return Statement(objective, constraints | frame.constraints, restore, A * sigma, settings)

    def certify(self, point: Point, tol: float) -> Answer:
        a = point["alpha"] - point["alpha_star"]
        b = float(point["b"] if "b" in point else self.space.rough_intercept(point))
        fitted = self.space.evaluate(point, a, b, precise=False)
        answer = self._bound(point, a, fitted, b, tol)
        sizes = self._sizes(a, answer.certificate.scale)

        assert answer.residuals is not None
        own = {"epsilon": answer.predictor.epsilon, **point}
        r = self.space.own_residuals(point, fitted) if "b" in point else answer.residuals
        checks = self.conditions(own, r, sizes) + self.space.stationarity(point, answer.certificate.scale)
        checks.sort(key=lambda check: (_KINDS.index(check.name.partition(":")[0]), check.name))

        # Interior-point and first-order solvers leave dust on rows that are not support vectors.
        dust = np.clip((own["epsilon"] - np.abs(r)) / sizes.residual, 1e-13, math.sqrt(tol))
        dust *= np.minimum(sizes.multiplier, self.C)
        kept = a * (np.abs(a) > dust)
        if not np.array_equal(kept, a):
            swept = self._bound(point, kept, self.space.reevaluate(point, kept, b, fitted), b, tol)
            if swept.certificate.gap <= max(tol, answer.certificate.gap):
                a, answer = kept, swept
        if tol < answer.certificate.gap < tol + 4 * answer.certificate.rounding:
            b = answer.predictor.intercept
            answer = self._bound(point, a, self.space.evaluate(point, a, b, precise=True), b, tol)
        return replace(answer, certificate=replace(answer.certificate, checks=tuple(checks)))

    def rebuild(self, coef: np.ndarray | None, multipliers: np.ndarray | None, b: float) -> Predictor:
        assert multipliers is not None
        return self.space.predictor({"w": coef}, multipliers, b)

    def _sizes(self, a: np.ndarray, scale: float) -> Sizes:
        # The objective is about Σ|a||r|, which gives multipliers a size even when all of them are zero.
        return Sizes(self.residual_sizes, max(np.abs(a).max(), scale / self.residual_sizes.sum()))

    def _bound(self, point: Point, a: np.ndarray, fitted: Fitted, start: float, tol: float) -> Answer:
        """Both bounds, for the predictor with these weights and the best b. `fitted` is for b = start."""
        low, high, epsilon = self.place(fitted.r)
        b = start + (low + high) / 2
        r = fitted.r - (b - start)
        size = np.abs(r)
        error = fitted.error + EPS * (size + 2 * abs(b - start))

        fixed = fitted.norm / 2 + self.price * epsilon
        outside = np.subtract(size, epsilon, out=size)
        upper = (fixed + fitted.norm_error / 2 + (self.C * np.maximum(outside + error, 0)).sum()) * (
            1 + SUM_ERROR
        )
        allowance = upper - fixed - (self.C * np.maximum(outside, 0)).sum()
        scale = self.model.C * (self.range or abs(self.data.y[0])) if self.covers or not self.range else upper

        del size, outside  # at a million rows, each of these is a column of the data
        feasible = self.repair(a)
        lower, slack = self._dual(point, a, feasible, fitted, r, error, tol * scale)
        if (
            upper - lower > tol * scale / 10
            and (aligned := self.space.align(point, feasible, self.C)) is not None
        ):
            aligned = self.repair(aligned)
            better, its_slack = self._dual(point, a, aligned, fitted, r, error, tol * scale)
            if better > lower:
                feasible, lower, slack = aligned, better, its_slack

        interval = (start + low, start + high)
        certificate = Certificate(
            primal=float(upper),
            dual=max(float(lower), 0.0),  # a = 0 is always feasible
            scale=float(scale),
            tol=tol,
            checks=(),
            repair=float(np.abs(feasible - a).max() / (self._sizes(a, scale).multiplier or 1)),
            rounding=float((allowance + slack) / scale) if scale else 0.0,
            notes=self._notes(interval),
        )
        predictor = replace(self.space.predictor(point, a, b), epsilon=epsilon, interval=interval)
        return Answer(predictor, certificate, r, a)

    def _dual(
        self,
        point: Point,
        a: np.ndarray,
        feasible: np.ndarray,
        fitted: Fitted,
        r: np.ndarray,
        error: np.ndarray,
        budget: float,
    ) -> tuple[float, float]:
        """The lower bound at `feasible`, and how much of it was given up to rounding."""
        # Floats cannot sum to zero exactly. Shrinking the heavier side by `excess` would, so allow for that.
        excess, size = abs(exact_sum(feasible)), np.abs(feasible)
        gain, cost = (feasible * r).sum(), self.epsilon * size.sum()
        slack = fitted.norm_error / 2 + size @ error + excess * (np.abs(r).max() + error.max())
        slack += SUM_ERROR * (abs(fitted.norm) + size @ np.abs(r) + cost)
        del size
        distance = self.space.distance(point, a, feasible, excess, self.C, budget)
        return fitted.norm / 2 + gain - cost - distance / 2 - slack, slack

    def repair(self, a: np.ndarray) -> np.ndarray:
        """A nearby point in the box with Σa = 0."""
        a = np.clip(a, -self.C, self.C)
        excess = a.sum()
        room = np.minimum(np.abs(a), self.C - np.abs(a))  # rows on the tube's edge move at no cost
        if abs(excess) < room.sum():
            room *= excess / room.sum()
            return np.clip(np.subtract(a, room, out=a), -self.C, self.C, out=a)
        heavier = a * excess > 0
        return np.where(heavier, a * (1 - excess / a[heavier].sum()), a) if heavier.any() else a

    def _notes(self, interval: tuple[float, float]) -> tuple[str, ...]:
        notes = []
        if self.covers and self.range:
            notes.append(
                f"The tube covers all the data: ε = {self.epsilon:g} exceeds the spread of y, which "
                f"lies within "
                f"±{self.range / 2:g} of its midpoint, so the fit is flat. Lower epsilon, or scale y."
            )
        if interval[1] - interval[0] > 1e-5 * self.y_unit:
            notes.append(
                f"Any intercept in the interval from {interval[0]:.10g} to {interval[1]:.10g} is "
                f"equally good; "
                "its midpoint is used."
            )
        return tuple(notes)
