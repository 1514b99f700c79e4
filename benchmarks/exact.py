"""Every model's optimum and objective in 200-digit arithmetic, by code that shares nothing with the proof."""

from decimal import Decimal, localcontext
from functools import wraps

import numpy as np
from scipy import sparse

DIGITS = 200
RESOLUTION = Decimal("1e-60")  # of `optimum`, relative to the size of the problem
_REGULAR = Decimal("1e-130")  # lets dependent equations be solved
INFINITY = Decimal("inf")


def precise(function):
    @wraps(function)
    def wrapped(*arguments, **options):
        with localcontext(prec=DIGITS):
            return function(*arguments, **options)

    return wrapped


def decimals(values):
    values = values.toarray() if sparse.issparse(values) else values
    return np.vectorize(Decimal, otypes=[object])(np.asarray(values, dtype=float))


def _factor(H):
    """L with LLᵀ = H, after a shift far below the digits that matter."""
    L, H = np.full(H.shape, Decimal(0)), H + np.diag(H.diagonal() * _REGULAR + _REGULAR**2)
    for j in range(len(H)):
        column = H[j:, j] - L[j:, :j] @ L[j, :j] if j else H[:, 0]
        L[j:, j] = column / column[0].sqrt()
    return L


def _solve(L, right):
    x = right.copy()
    for j in range(len(x)):
        x[j] = (x[j] - sum(L[j, :j] * x[:j])) / L[j, j]
    for j in reversed(range(len(x))):
        x[j] = (x[j] - sum(L[j + 1 :, j] * x[j + 1 :])) / L[j, j]
    return x


def _maximise(gain, curvature, low, high, A, right):
    """gainᵀx − ½Σcurvature·x² for Ax = right and low ≤ x ≤ high, by an interior-point method."""
    sides = [(k, 1, low[k]) for k in range(len(low)) if low[k] > -INFINITY]
    sides += [(k, -1, high[k]) for k in range(len(high)) if high[k] < INFINITY]
    index, sign, bound = (
        (np.array(part) for part in zip(*sides, strict=True)) if sides else [np.empty(0, int)] * 3
    )
    size = max(Decimal(1), *abs(gain), *abs(bound))
    x, prices = np.full(len(gain), Decimal(0)), np.full(len(A), Decimal(0))
    room, force = np.full((2, len(sides)), size * 100)
    left = Decimal(1)  # the share of the first infeasibility that remains
    for _ in range(400):
        D = curvature + _REGULAR**2
        np.add.at(D, index, force / room)
        L = _factor((A / D) @ A.T)

        def newton(aim, D=D, L=L, x=x, prices=prices, room=room, force=force):
            off, correlation = sign * (x[index] - bound) - room, gain - curvature * x - prices @ A
            np.add.at(correlation, index, sign * (aim - force * off) / room)
            dp = _solve(L, A @ (x + correlation / D) - right)
            dx = (correlation - dp @ A) / D
            droom = sign * dx[index] + off
            dforce = (aim - force * droom) / room - force
            return dx, dp, droom, dforce, max([Decimal(1), *(-droom / room), *(-dforce / force)])

        dx, dp, droom, dforce, steep = newton(0)
        if not sides:
            x = x + dx
            break
        gap = room @ force
        share = (room + droom / steep) @ (force + dforce / steep) / gap
        dx, dp, droom, dforce, steep = newton(
            max(share**2, Decimal("1e-6")) * gap / len(sides) - droom * dforce / steep**2
        )
        length = (1 - max(min(share, Decimal("0.05")), Decimal("1e-5"))) / steep
        x, prices, room, force = (
            x + length * dx,
            prices + length * dp,
            room + length * droom,
            force + length * dforce,
        )
        left *= 1 - length
        if gap < RESOLUTION / 10**10 and left * size**2 < RESOLUTION / 10**10:
            break
    else:
        raise ArithmeticError("the reference did not converge")
    return gain @ x - curvature @ x**2 / 2


class Exact:
    """An estimator's problem: minimise Σc·ℓ(r) + l1·‖w‖₁ + ½·l2·‖w‖². A kernel needs a number for gamma."""

    @precise
    def __init__(self, estimator, X, y, weights=None):
        name, given = type(estimator).__name__, estimator.get_params()
        self.X, self.y = decimals(X), decimals(y)
        s = decimals(np.ones(len(y)) if weights is None else weights)
        number = {
            key: Decimal(float(value)) for key, value in given.items() if isinstance(value, int | float)
        }
        alpha, ratio = number.get("alpha", Decimal(0)), number.get("l1_ratio", Decimal(1))
        self.intercept, self.positive = given.get("fit_intercept", True), given.get("positive", False)
        self.c, self.l1, self.l2 = s, Decimal(0), alpha
        self.smooth, self.epsilon, self.nu = True, number.get("epsilon", Decimal(0)), number.get("nu")
        self.high = number.get("delta", INFINITY)
        self.low = -self.high
        if name in ("Lasso", "ElasticNet", "QuantileRegressor"):
            self.c, self.l1, self.l2 = s / s.sum(), alpha * ratio, alpha * (1 - ratio)
        if name == "QuantileRegressor":
            self.smooth, self.low, self.high = False, number["quantile"] - 1, number["quantile"]
        if name in ("SVR", "NuSVR"):
            self.smooth, self.low, self.high = False, Decimal(-1), Decimal(1)
            self.c, self.l2 = s * number["C"], Decimal(1)
        self.K, kernel, X = None, given.get("kernel", "linear"), self.X
        if kernel == "rbf":
            self.K = np.exp(-number["gamma"] * ((X[:, None] - X) ** 2).sum(axis=2))
        elif kernel == "poly":
            self.K = (number["gamma"] * (X @ X.T) + number["coef0"]) ** given["degree"]
        elif kernel == "precomputed":
            self.K = (X + X.T) / 2

    @precise
    def optimum(self):
        """As the optimum of the dual."""
        X = self.X if self.K is None else _factor(self.K)
        p, zero, blocks = X.shape[1], Decimal(0), []

        def add(gain, curvature, low, high, *columns):
            blocks.append(
                (
                    gain,
                    curvature,
                    low,
                    high,
                    np.array([entry for part in columns for entry in part], dtype=object),
                )
            )

        for x, y, c in zip(X[self.c > 0], self.y[self.c > 0], self.c[self.c > 0], strict=True):
            if self.smooth:
                add(y, 1 / c, c * self.low, c * self.high, x, [self.intercept * 1, zero])
            else:
                budgeted = int(self.nu is not None)
                add(y - self.epsilon, zero, zero, c * self.high, x, [self.intercept * 1, budgeted])
                add(-y - self.epsilon, zero, zero, -c * self.low, -x, [-self.intercept * 1, budgeted])
        for unit in np.eye(p + 2, dtype=int)[:p].tolist():
            if self.l2:
                add(zero, 1 / self.l2, -INFINITY, INFINITY, unit)
            if self.l1 or self.positive:
                add(zero, zero, -self.l1, INFINITY if self.positive else self.l1, unit)
        if self.nu is not None:
            add(zero, zero, zero, INFINITY, [0] * (p + 1), [1])
        gain, curvature, low, high, A = (np.array(part) for part in zip(*blocks, strict=True))
        return _maximise(
            gain, curvature, low, high, A.T, np.append([zero] * (p + 1), (self.nu or 0) * self.c.sum())
        )

    @precise
    def objective(self, predictor, predicted=None):
        """Of a predictor as an exact function, or with these values in place of that function's."""
        if predictor.coef is not None:
            w = decimals(predictor.coef)
            assert not self.positive or w.min() >= 0
            f, penalty = self.X @ w, self.l1 * abs(w).sum() + self.l2 * (w @ w) / 2
        else:
            a = np.full(len(self.y), Decimal(0))
            a[predictor.support] = decimals(predictor.dual_coef)
            f = self.K @ a
            penalty = self.l2 * (a @ f) / 2
        r = self.y - (f + Decimal(predictor.intercept) if predicted is None else decimals(predicted))
        epsilon = self.epsilon if self.nu is None else Decimal(predictor.epsilon)
        if self.smooth:
            slope = np.minimum(np.maximum(r, self.low), self.high)
            loss = slope * (r - slope / 2)
        else:
            loss = self.high * np.maximum(r - epsilon, 0) + self.low * np.minimum(r + epsilon, 0)
        return penalty + self.c @ (loss + (self.nu or 0) * epsilon)


@precise
def faults(exact, optimum, answer, X):
    """Each claim of a certificate that is false."""
    proof, predictor = answer.certificate, answer.predictor
    objective, found = exact.objective(predictor), []
    # Under a dependence the optimum is that of a neighbouring problem.
    stated = not any("dependent" in premise for premise in proof.premises)
    if stated and Decimal(proof.dual) > optimum + RESOLUTION:
        found.append("the lower bound is above the optimum")
    if objective > Decimal(proof.primal) + RESOLUTION:
        found.append("the upper bound is below the model's objective")
    if exact.objective(predictor, predictor(X)) > Decimal(proof.primal) + RESOLUTION:
        found.append("the upper bound is below the objective of what predict returns")
    if stated and objective - optimum > Decimal(proof.excess) + RESOLUTION:
        found.append("the gap is too small")
    if (
        proof.ok
        and stated
        and proof.scale > 1.001 * float(optimum) + proof.excess
        and float(optimum)
        > 1e-20 * float(exact.c @ abs(exact.y) ** (1 + exact.smooth)) * 1e10 ** (not exact.smooth)
    ):
        found.append("the scale exceeds an optimum that is not zero")
    return found
