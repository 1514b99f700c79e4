"""A problem as CVXPY takes it: exactly rescaled, or as its model writes it. Each comes with its way back."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse

from cvxreg.data.dataset import FLAT
from cvxreg.kernels.gram import factor
from cvxreg.numerics.arithmetic import Matrix
from cvxreg.numerics.jit import frozen
from cvxreg.proof.answer import Answer, Point, Side
from cvxreg.proof.problem import Problem, Stated
from cvxreg.proof.spaces import KernelSpace, LinearSpace

if TYPE_CHECKING:
    import cvxpy as cp

Values = dict[str, Any]  # each variable and multiplier, by name
_STARS = ("", "_star")


@dataclass(frozen=True)
class Reversible:
    """A CVXPY problem, and the way from its values back to a point."""

    objective: Any
    constraints: dict[str, Any]
    restore: Callable[[Values], Point]
    unit: float = 1.0  # of the objective
    constant: float = 0.0  # that was left out of it
    settings: Mapping[str, Any] = field(default_factory=dict)

    def problem(self) -> cp.Problem:
        import cvxpy as cp

        return cp.Problem(self.objective, list(self.constraints.values()))


def _point(values: Values, y_unit: float, u_unit: float) -> Point:
    """All but w and b, from the names that every statement uses."""

    def read(name: str, unit: float) -> Any:
        return values[name] * unit if name in values else None

    if "alpha" not in values:
        return Point(u=values["u"] * u_unit, r=read("r", y_unit))
    above, below = (
        Side(read("alpha" + star, u_unit), read("xi" + star, y_unit), read("beta" + star, u_unit))
        for star in _STARS
    )
    return Point(u=above.alpha - below.alpha, sides=(above, below), epsilon=read("epsilon", y_unit))


def _weights(values: Values) -> np.ndarray | None:
    """w, as a variable or as the multiplier of the constraints on Xᵀu."""
    if "w_plus" in values:
        return values["w_plus"] - values.get("w_minus", 0.0)
    return values.get("w")


def plain(problem: Problem, form: str) -> Reversible:
    """The model's own statement, in the user's units."""
    data, space, penalty = problem.data, problem.space, problem.penalty
    X = data.X if data.is_sparse else frozen(data.X)  # so that no solver can change the user's array
    if isinstance(space, KernelSpace):
        space.require_room()
        X = factor(space.gram.convex())
    write, arguments = problem.model.statements()[form], problem.model.arguments(data)
    if form == "dual" and isinstance(space, KernelSpace):
        objective, constraints = write(space.gram.convex(), data.y, **arguments)
    else:
        objective, constraints = write(X, data.y, **arguments)

    def restore(values: Values) -> Point:
        point, w = _point(values, 1.0, 1 / problem.unit), _weights(values)
        point = replace(point, b=float(values["b"]) if "b" in values else None)
        if isinstance(space, KernelSpace):
            return point if form == "dual" else replace(point, w=w, factor=X)
        if w is None:  # this dual gives w only through stationarity
            v = X.T @ point.u
            w = (v - penalty.subgradient(np.zeros_like(v), v)) / penalty.l2
        return replace(point, w=w)

    return Reversible(objective, constraints, restore)


@dataclass(frozen=True, eq=False)
class _Scaled:
    """The same problem with y in units of σ, the multipliers in units of A, and each column of size 1."""

    problem: Problem
    X: Matrix
    y: np.ndarray
    c: np.ndarray
    delta: float  # where a smooth loss turns linear
    epsilon: float
    budget: float
    l1: np.ndarray
    root: np.ndarray  # of l2
    K: np.ndarray | None  # XXᵀ, where that is the faster way to state the dual

    def primal(self, quadratic: bool) -> Stated:
        import cvxpy as cp

        (n, p), loss, penalty = self.X.shape, self.problem.loss, self.problem.penalty
        w = cp.Variable(p, name="w")
        residual = self.y - (self.X @ w + cp.Variable(name="b") if self.problem.intercept else self.X @ w)
        terms, constraints = [], {"z": w >= 0} if penalty.positive else {}
        if penalty.l2:
            terms.append(cp.sum_squares(cp.multiply(self.root, w)) / 2)
        if penalty.l1:
            terms.append(self.l1 @ (w if penalty.positive else cp.abs(w)))
        if loss.smooth:
            r = residual  # in a cone, a variable for it would only add n rows
            if quadratic or loss.bounded or not penalty.smooth or isinstance(self.problem.space, KernelSpace):
                r = cp.Variable(n, name="r")
                constraints["u"] = residual == r
            if loss.bounded:
                return cp.Minimize(sum(terms) + self.c @ cp.huber(r, self.delta) / 2), constraints
            uniform = np.ptp(self.c) == 0
            squares = (
                self.c[0] * cp.sum_squares(r) if uniform else cp.sum_squares(cp.multiply(np.sqrt(self.c), r))
            )
            return cp.Minimize(sum(terms) + squares / 2), constraints
        xi, xi_star, epsilon = cp.Variable(n, name="xi"), cp.Variable(n, name="xi_star"), self.epsilon
        if self.budget < np.inf:
            epsilon = cp.Variable(name="epsilon")
            terms.append(self.budget * epsilon)
            constraints["eta"] = epsilon >= 0
        objective = cp.Minimize(sum(terms) + loss.high * self.c @ xi - loss.low * self.c @ xi_star)
        return objective, constraints | {
            "alpha": residual <= epsilon + xi,
            "alpha_star": -residual <= epsilon + xi_star,
            "beta": xi >= 0,
            "beta_star": xi_star >= 0,
        }

    def dual(self) -> Stated:
        import cvxpy as cp

        (n, p), loss, penalty = self.X.shape, self.problem.loss, self.problem.penalty
        constraints: dict[str, Any] = {}
        if loss.smooth:
            u = cp.Variable(n, name="u")
            uniform = np.ptp(self.c) == 0
            cost = (cp.sum_squares(u) / self.c[0] if uniform else cp.sum_squares(u / np.sqrt(self.c))) / 2
            if loss.bounded:
                constraints = {"above": u <= self.delta * self.c, "below": -u <= self.delta * self.c}
        else:
            alpha, alpha_star = cp.Variable(n, name="alpha"), cp.Variable(n, name="alpha_star")
            u, cost = alpha - alpha_star, self.epsilon * cp.sum(alpha + alpha_star)
            constraints = {"xi": alpha <= loss.high * self.c, "xi_star": alpha_star <= -loss.low * self.c}
            constraints |= {"t": alpha >= 0, "t_star": alpha_star >= 0}
            if self.budget < np.inf:
                constraints["epsilon"] = cp.sum(alpha + alpha_star) <= self.budget
        if self.problem.intercept:
            constraints["b"] = cp.sum(u) == 0
        if isinstance(self.problem.space, KernelSpace):
            norm = cp.sum_squares(self.X.T @ u) if self.K is None else cp.quad_form(u, cp.psd_wrap(self.K))
            return cp.Maximize(self.y @ u - cost - norm / 2), constraints
        # w is then a multiplier, to the solver's full accuracy. Forming Xᵀu afterwards would multiply the
        # solver's error by the size of X.
        correlation = self.X.T @ u
        if penalty.l2:
            v = cp.Variable(p, name="v")
            correlation, cost = correlation - cp.multiply(self.root, v), cost + cp.sum_squares(v) / 2
        if penalty.smooth:
            constraints["w"] = correlation == 0
        else:
            constraints["w_plus"] = correlation <= self.l1
            if not penalty.positive:
                constraints["w_minus"] = -correlation <= self.l1
        return cp.Maximize(self.y @ u - cost), constraints


def _units(problem: Problem, attempt: int, previous: Answer | None) -> tuple[float, float]:
    """σ and A: guesses at the sizes of the residuals and the multipliers, or the sizes already seen."""
    data, loss, space, mean = problem.data, problem.loss, problem.space, problem.c.mean()
    sigma = problem.y_unit
    if not loss.bounded:
        sigma = float(np.hypot(data.y_spread, data.y_mean - problem.level)) or sigma
        if previous is not None and attempt % 2:
            sigma = np.sqrt(2 * previous.certificate.scale / problem.unit / problem.c.sum()) or sigma
    if loss.smooth:
        A = mean * min(sigma, loss.high)
        if isinstance(space, KernelSpace):  # a strong kernel fits most of y with small multipliers
            A = min(A, np.sqrt(A * sigma / (space.centred[0].diagonal().mean() or 1.0)))
        return sigma, A
    if previous is not None and previous.multipliers is not None and previous.multipliers.any():
        return sigma, min(np.abs(previous.multipliers).max(), problem.c.max())
    variance = space.centred[0].diagonal().mean() if isinstance(space, KernelSpace) else space.variance
    # With more rows than coefficients some row leaves the tube, and its multiplier is at its bound.
    tall = isinstance(space, LinearSpace) and data.shape[0] > data.shape[1] + 1
    if tall or not variance > 0 or not problem.penalty.l2:
        return sigma, mean
    return sigma, min(mean, np.sqrt(mean * sigma / variance))


def rescaled(
    problem: Problem,
    y: np.ndarray,
    form: str,
    quadratic: bool = True,
    attempt: int = 0,
    previous: Answer | None = None,
) -> Reversible:
    """The problem in units where its numbers are near 1, from its loss and its penalty.

    `y` is the target with any far rows brought in. `quadratic`: the solver takes a quadratic objective as it
    is. `previous` is the best answer so far, which shows the solution's true size.
    """
    data, loss, space, penalty = problem.data, problem.loss, problem.space, problem.penalty
    sigma, A = _units(problem, attempt, previous)
    c, margin, K, means = problem.c, 0.0, None, np.zeros(len(y))
    if problem.model.has_support_vectors and previous is not None and not problem.flat:
        c = np.minimum(c, 10 * A)  # a box that nothing reaches may as well be near
        margin = problem.margin(previous)
    # A solver that puts a square in a cone sets it beside the number 1, so whole vectors get length 1.
    length = 1.0 if quadratic or loss.bounded else np.sqrt(len(y))
    sigma, A = sigma * length, A * length
    if isinstance(space, KernelSpace):
        X, means = space.factor * np.sqrt(A / sigma), space.centred[1]
        d, shift = np.full(X.shape[1], np.sqrt(sigma / A)), np.zeros(X.shape[1])
        # quad_form is faster on a K of full rank, and the factor is more robust.
        if form == "dual" and quadratic and attempt % 2 == 0 and 3 * X.shape[1] > len(X):
            K = space.centred[0] * (A / sigma)
    else:
        assert isinstance(space, LinearSpace)
        # The larger of a column's size and its penalty's.
        d = np.sqrt(space.spread**2 + penalty.l2 * sigma / (A * (len(y) if loss.smooth else 1)))
        d = np.maximum(d, penalty.l1 * length / (A * len(y)))
        d[(d <= FLAT * np.abs(space.centre)) | (d == 0)] = np.inf  # a constant column drops out
        d *= length
        X, shift = space.moments.shifted, space.moments.offsets
        X = X @ sparse.diags_array(1 / d) if data.is_sparse else X / d
    scaled = _Scaled(
        problem,
        X,
        (y - problem.level) / sigma,
        c * (sigma if loss.smooth else 1.0) / A,
        loss.high / sigma,
        (loss.epsilon - margin) / sigma,
        loss.budget(problem.c) / A,
        penalty.l1 / (A * d),
        np.sqrt(penalty.l2 * sigma / A) / d,
        K,
    )
    objective, constraints = scaled.primal(quadratic) if form == "primal" else scaled.dual()
    beyond = data.y - y

    def restore(values: Values) -> Point:
        point = _point(values, sigma, A) if values.keys() & {"u", "alpha"} else Point()
        w, b = _weights(values), None
        w = None if w is None else w * sigma / d
        offset = means @ point.u if isinstance(space, KernelSpace) and point.u is not None else 0.0
        if "b" in values:
            b = problem.level + sigma * float(values["b"]) - offset - (0.0 if w is None else shift @ w)
        sides = point.sides
        if sides is not None:
            above, below = (
                Side(
                    side.alpha,
                    None if side.xi is None else side.xi + np.maximum(sign * beyond, 0),
                    None if side.beta is None else side.beta + (problem.c - c),
                )
                for side, sign in zip(sides, (1, -1), strict=True)
            )
            sides = above, below
        point = replace(point, w=w, b=b, sides=sides, r=None if point.r is None else point.r + beyond)
        if isinstance(space, KernelSpace) and w is not None:
            return replace(point, factor=space.factor, shift=offset)
        return point

    settings: dict[str, Any] = {"tube margin": margin} if margin else {}
    if c.max() < problem.c.max():
        settings["box"] = float(c.max())
    constant = 0.0
    if beyond.any():  # a far row's loss falls by its slope times the distance that it was moved
        settings["far rows brought in"] = int(np.count_nonzero(beyond))
        constant = problem.c @ np.maximum(loss.high * beyond, loss.low * beyond) * problem.unit
    return Reversible(objective, constraints, restore, A * sigma * problem.unit, constant, settings)
