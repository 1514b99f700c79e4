"""The certificate and the rescaling that least squares (λ = 0) and ridge share.

Primal: minimise ½Σs·r² + ½λ‖w‖² subject to r = y − Xw − b (multiplier u).
Dual: maximise yᵀu − ½Σu²/s − ‖Xᵀu‖²/2λ subject to Σu = 0; for λ = 0, subject to Xᵀu = 0.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from cvxreg.arithmetic import SUM_ERROR, correlations
from cvxreg.certificate import Certificate, Condition
from cvxreg.data.dataset import FLAT
from cvxreg.errors import TooLargeError
from cvxreg.models.base import Answer, Derivation, Instance, Plan, Point, Predictor, Statement
from cvxreg.models.curvature import MOST_COLUMNS, can_factor, curvature
from cvxreg.models.moments import Evaluation, Moments
from cvxreg.models.units import Lifted, plain_columns, scaled_columns, weighted_norm


class Squares(Instance):
    structure = "squares"

    def __init__(self, moments: Moments, lam: float, derivation: Derivation) -> None:
        self.data, self.moments, self.lam, self.derivation = moments.data, moments, float(lam), derivation
        if lam == 0 and moments.n > moments.p and not can_factor(moments, 0.0):
            raise TooLargeError(
                "Least squares can be proven only by factoring X, which for sparse data is limited to "
                f"{MOST_COLUMNS:,} features; there are {moments.p:,}. Use ridge with a small alpha."
            )

    def entries(self, form: str) -> float:
        return self.data.entries

    def state(self, plan: Plan) -> Statement:
        data, moments, lam = self.data, self.moments, self.lam
        write = getattr(self.derivation, plan.form)
        if not plan.rescale:
            weights = data.weights if data.weighted else None
            objective, constraints = write(
                plain_columns(data), data.y, *[lam][: lam > 0], s=weights, intercept=moments.intercept
            )
            return Statement(objective, constraints, lambda values: self._shortest(self._multiplied(values)))

        # Weights of mean 1, columns of size 1 with their penalty counted in, and y in units of σ.
        mean_weight = data.total_weight / moments.n
        sigma = np.sqrt(2e6 * moments.least_scale / data.total_weight) or 1.0
        if plan.previous is not None and plan.attempt % 2:  # or of the residual, now that it is known
            sigma = np.sqrt(2 * plan.previous.certificate.scale / data.total_weight) or sigma
        d = np.sqrt((moments.norms[:-1] ** 2 + lam) / data.total_weight)
        d[(d <= FLAT * np.abs(moments.centre)) | (d == 0)] = np.inf  # a constant column drops out
        X, shift = scaled_columns(data, moments.centre, d)
        penalty = np.sqrt(lam / mean_weight) / d
        lifted = Lifted(X, penalty)
        hook: dict[str, Any] = {"s": data.weights / mean_weight if data.weighted else None}
        if lam > 0:
            hook |= {"lam": 1.0, "squared_norm": weighted_norm(penalty) if plan.form == "primal" else lifted}
        objective, constraints = write(
            X, (data.y - moments.level) / sigma, intercept=moments.intercept, **hook
        )
        if plan.form == "primal" and not plan.quadratic:  # in a cone, r would only add n variables and rows
            residual, r = constraints.pop("u").args
            objective = objective.tree_copy({id(r): residual})

        def restore(values: dict[str, Any]) -> Point:
            units = {"u": sigma * mean_weight, "r": sigma}
            point = {name: values[name] * unit for name, unit in units.items() if name in values}
            point["w"] = values["w"] * sigma / d
            if "b" in values:
                point["b"] = moments.level + sigma * values["b"] - shift @ point["w"]
            return self._shortest(point)

        return Statement(objective, constraints | lifted.constraints, restore, sigma**2 * mean_weight)

    def _multiplied(self, values: dict[str, Any]) -> Point:
        """The textbook ridge dual gives w only through λw = Xᵀu."""
        return values if "w" in values else values | {"w": self.data.X.T @ values["u"] / self.lam}

    def _shortest(self, point: Point) -> Point:
        if self.lam > 0 or not can_factor(self.moments, 0.0):
            return point
        w = curvature(self.moments, 0.0).shortest(point["w"])
        moved = {"b": point["b"] + self.moments.centre @ (point["w"] - w)} if "b" in point else {}
        return point | {"w": w} | moved

    def certify(self, point: Point, tol: float) -> Answer:
        return certify_all(self.moments, np.array([self.lam]), self.moments.at(point["w"]), tol, point)[0]


def certify_all(
    moments: Moments, lams: np.ndarray, at: Evaluation, tol: float, point: Point | None = None
) -> list[Answer]:
    """A certificate for each λ and its row of `at`. `point` is a solver's own, for a single λ."""
    objective = at.loss + lams * np.einsum("ij,ij->i", at.w, at.w) / 2
    allowance = at.loss_error + SUM_ERROR * np.abs(objective)
    upper = objective + allowance
    scale = np.maximum(upper, moments.least_scale)
    descent, error = at.pull.copy(), at.pull_error.copy()  # minus the objective's gradient
    descent[:, :-1] -= lams[:, None] * at.w
    error[:, :-1] += SUM_ERROR * lams[:, None] * np.abs(at.w)

    # The dual point is u = s·r with its mean removed; the dual objective there is `drop` below the primal.
    mean = (np.abs(descent[:, -1]) + error[:, -1]) / moments.data.total_weight
    leftover = np.abs(descent[:, :-1]) + error[:, :-1] + 2 * np.outer(mean, np.abs(moments.sums[:-1]))
    moved = moments.data.total_weight * mean**2 / 2
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        drop = moved + np.where(lams > 0, (leftover**2).sum(axis=1) / (2 * lams), np.inf)

    checks = _stationarity(moments, lams, descent, scale)
    tight = tol * (1e-6 if moments.tall else 1e-2)  # a gap that is not worth a factorisation to improve
    answers = []
    for k, lam in enumerate(lams.tolist()):
        notes: list[str] = []
        interpolates = moments.p >= moments.n and upper[k] <= tight * scale[k]  # then u = 0 is the best
        if not interpolates and not drop[k] <= tight * scale[k] and can_factor(moments, lam):
            # A small gradient proves nothing on ill-conditioned X: project r onto the dual's feasible set.
            factored = curvature(moments, lam)
            reach = np.abs(factored.T).T @ (error[k] + SUM_ERROR * np.abs(descent[k]))
            length = np.linalg.norm(factored.T.T @ descent[k]) + np.linalg.norm(reach)
            if (projected := length**2 / (2 * (1 - factored.error))) < drop[k]:
                drop[k] = moved[k] = projected
                notes += _dependence(moments, factored.dependent)
        if lam == 0 and moments.p >= moments.n:
            notes = [
                "There are more coefficients than rows, so many w fit equally well: this is the shortest."
            ]
        size = np.sqrt(2 * scale[k]) or 1.0
        repair = np.sqrt(2 * moved[k]) / size
        if point is not None and point.keys() - {"w"}:
            checks[k], distance = _conditions(moments, lam, point, at.b[k], size)
            repair += distance
        certificate = Certificate(
            primal=float(upper[k]),
            dual=max(float(objective[k] - allowance[k] - drop[k]), 0.0),
            scale=float(scale[k]),
            tol=tol,
            checks=tuple(checks[k]),
            repair=float(repair),
            rounding=float(2 * allowance[k] / scale[k]) if scale[k] else 0.0,
            notes=tuple(notes),
        )
        answers.append(Answer(Predictor(float(at.b[k]), at.w[k]), certificate))
    return answers


def _stationarity(
    moments: Moments, lams: np.ndarray, descent: np.ndarray, scale: np.ndarray
) -> list[list[Condition]]:
    """Each column's Xᵀu − λw and Σu, against the most that terms of this objective's size could give."""
    sizes = np.sqrt(
        (moments.norms**2 + np.outer(lams, np.arange(moments.p + 1) < moments.p)) * 2 * scale[:, None]
    )
    constant = moments.norms[:-1] <= FLAT * np.abs(moments.centre) * moments.norms[-1]
    sizes[:, :-1] += constant * np.abs(moments.centre) * sizes[:, -1:]  # centring leaves it only rounding
    with np.errstate(divide="ignore", invalid="ignore"):
        relative = np.nan_to_num(
            np.where(descent == 0, 0, np.abs(descent) / sizes), nan=np.inf, posinf=np.inf
        )
    worst = relative[:, :-1].argmax(axis=1).tolist()
    return [
        [Condition("stationarity: w", "λw = Xᵀu" if lam else "Xᵀu = 0", float(row[j]), j)]
        + [Condition("stationarity: b", "Σu = 0", float(row[-1]))] * moments.intercept
        for lam, row, j in zip(lams, relative, worst, strict=True)
    ]


def _conditions(
    moments: Moments, lam: float, point: Point, b: float, size: float
) -> tuple[list[Condition], float]:
    """The conditions at a solver's own w, b, r and u; and how far its u is from s·r."""
    data, w = moments.data, point["w"]
    root = np.sqrt(data.weights)
    true = moments.exact(w, float(point.get("b", b)))[1]
    r = point.get("r", true)
    u = point.get("u", data.weights * r)
    descent = correlations(data.X, moments.centre, np.array(u))
    descent[:-1] -= lam * w
    checks = [
        Condition.measure(
            "primal feasibility: r", "r = y − Xw − b", root * np.abs(r - true), size, data.rows
        ),
        Condition.measure("stationarity: r", "u = s·r", np.abs(u / root - root * r), size, data.rows),
    ]
    checks = [check for check, name in zip(checks, "ru", strict=True) if name in point]
    checks += _stationarity(moments, np.array([lam]), descent[None], np.array([size**2 / 2]))[0]
    return checks, float(np.linalg.norm(u / root - root * true) / size)


def _dependence(moments: Moments, columns: np.ndarray) -> list[str]:
    if len(columns) == 0:
        return []
    names = moments.data.listed(columns)
    return [
        f"These columns are constant or linearly dependent, to within rounding: {names}. The dependence is "
        "taken as exact, and w is the minimum-norm solution."
    ]
