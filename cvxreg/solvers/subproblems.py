"""The squared loss and a kinked penalty on a few columns.

Coordinate descent finds which coefficients are zero, and the signs of the rest. The objective is then a
quadratic, which Newton's step minimises however correlated the columns are.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from cvxreg.limits import require_memory
from cvxreg.numerics.arithmetic import compiled, inlined, summed
from cvxreg.numerics.linalg import cholesky, cholesky_solve, gram
from cvxreg.proof.moments import Evaluation, Moments
from cvxreg.proof.penalties import Penalty
from cvxreg.threads import over_slices, rows_per_slice

_SWEEPS = 5  # between extrapolations
_ROUNDS = 4000
_STALLS = 3  # of Newton's steps that gain nothing
_FACTORED = 5000  # the most coefficients in Newton's step
_DAMPING = 1e-13  # of Newton's step, since more columns than rows may be in use
_EXACT_FIT = 1e-8  # of y's squares, against which a loss near zero is measured
_BLAS_GAIN = 12  # how much faster a factorisation does its arithmetic than a sweep


@inlined
def _shrunk(z: float, curvature: float, l1: float, l2: float, positive: bool) -> float:
    size = max((z if positive else abs(z)) - l1, 0.0)
    return np.copysign(size / (curvature + l2), z) if size > 0 and curvature > 0 else 0.0


@compiled
def _gram_sweeps(G: Any, l1: float, l2: float, positive: bool, W: Any, V: Any) -> None:
    """Each row of W becomes the one before after a sweep, and V keeps v = Xᵀu for it."""
    for k in range(1, len(W)):
        w, v = W[k], V[k]
        for j in range(len(w)):
            w[j], v[j] = W[k - 1, j], V[k - 1, j]
        for j in range(len(w)):
            new = _shrunk(v[j] + G[j, j] * w[j], G[j, j], l1, l2, positive)
            if new != w[j]:
                change, w[j], column = new - w[j], new, G[j]
                for i in range(len(w)):
                    v[i] -= change * column[i]


@summed
def _sparse_sweeps(
    values: Any,
    rows: Any,
    starts: Any,
    means: Any,
    squares: Any,
    l1: float,
    l2: float,
    positive: bool,
    W: Any,
    R: Any,
) -> None:
    """Likewise, with R keeping the residuals √S(y − Xw) and, last, the intercept's share of them."""
    for k in range(1, len(W)):
        w, r = W[k], R[k]
        for i in range(len(r)):
            r[i] = R[k - 1, i]
        for j in range(len(w)):
            w[j], v = W[k - 1, j], -means[j] * r[-1]
            for m in range(np.uint64(starts[j]), np.uint64(starts[j + 1])):
                v += values[m] * r[np.uint32(rows[m])]
            new = _shrunk(v + squares[j] * w[j], squares[j], l1, l2, positive)
            if new != w[j]:
                change, w[j] = new - w[j], new
                for m in range(np.uint64(starts[j]), np.uint64(starts[j + 1])):
                    r[np.uint32(rows[m])] -= change * values[m]
                r[-1] -= change * means[j]


def _inverse(H: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    def fill(jitter: float) -> np.ndarray:
        damped = H.copy()
        damped.flat[:: len(H) + 1] *= 1 + _DAMPING + jitter
        return damped

    return partial(cholesky_solve, cholesky(fill))


def newton(inverse: Callable[[np.ndarray], np.ndarray], w: np.ndarray, descent: np.ndarray) -> np.ndarray:
    """Towards the minimum of the quadratic. A coefficient that reaches zero stays there; the rest go on."""
    w, step, held = w.copy(), inverse(descent), np.empty((min(len(w), 20 + len(w) // 4), len(w)))
    for count in range(len(held) + 1):
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            lengths = np.where(np.sign(w) * step < 0, -w / step, np.inf)
        if (length := lengths[j := int(lengths.argmin())]) >= 1:
            return w + step
        w += length * step
        w[j] = 0
        # The inverse with w[j] held is the inverse less one more outer product.
        column = inverse(np.eye(1, len(w), j)[0]) - held[:count, j] @ held[:count]
        if count == len(held) or not column[j] > 0:
            break
        held[count] = column / np.sqrt(column[j])
        step = (1 - length) * (step - step[j] / column[j] * column) * (w != 0)
    return w


class Subproblem(ABC):
    """Its state is whatever a sweep keeps up to date: an affine function of w."""

    def __init__(self, moments: Moments) -> None:
        self.moments = moments
        self.y = np.sqrt(moments.data.weights) * (moments.data.y - moments.level)
        self.columns = np.empty(0, int)

    @property
    def norms(self) -> np.ndarray:
        return self.moments.norms[:-1]

    @abstractmethod
    def restrict(self, columns: np.ndarray) -> np.ndarray:
        """Work in these columns from now on. Returns them in its own order."""

    @abstractmethod
    def gradient(self, w: np.ndarray) -> tuple[np.ndarray, float]:
        """Xᵀu for every column, and the loss."""

    @abstractmethod
    def state(self, w: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def sweeps(self, penalty: Penalty, W: np.ndarray, states: np.ndarray) -> float:
        """Returns about how many multiplications that took."""

    @abstractmethod
    def loss(self, w: np.ndarray, state: np.ndarray) -> float: ...

    @abstractmethod
    def pull(self, state: np.ndarray) -> np.ndarray:
        """Xᵀu for its own columns."""

    @abstractmethod
    def hessian(self, support: np.ndarray) -> np.ndarray: ...

    def correct(self, w: np.ndarray, exact: Evaluation) -> None:  # noqa: B027
        """Take up an exact evaluation at w, if its own arithmetic can gain from one."""

    def gap(
        self, penalty: Penalty, w: np.ndarray, v: np.ndarray, loss: float, columns: Any = slice(None)
    ) -> float:
        """An estimate of the relative gap, which only decides when to ask for the certificate."""
        size = np.abs(w)
        objective = loss + size @ (penalty.l1 + penalty.l2 / 2 * size)
        if penalty.l2:
            beyond = np.maximum(penalty.pull(v) - penalty.l1, 0)
            return float((objective - loss - w @ v + beyond @ beyond / (2 * penalty.l2)) / (objective or 1))
        if not penalty.l1:
            norms = self.norms[columns]
            off = (v - penalty.subgradient(w, v)) / np.where(norms > 0, norms, 1)
            gap = np.abs(off).max() / np.sqrt(objective or 1)
            if self.moments.p >= self.moments.n:  # the optimum may be zero
                gap = min(
                    gap,
                    objective
                    / (_EXACT_FIT * self.moments.data.total_weight * self.moments.data.y_size**2 or 1),
                )
            return float(gap)
        kappa = penalty.l1 / max(penalty.pull(v).max(), penalty.l1)
        return float(((1 - kappa) ** 2 * loss + objective - loss - kappa * w @ v) / (objective or 1))

    def minimise(
        self, penalty: Penalty, w: np.ndarray, tol: float, proceed: Callable[[], bool]
    ) -> np.ndarray:
        def objective(w: np.ndarray, state: np.ndarray) -> float:
            size = np.abs(w)
            return self.loss(w, state) + size @ (penalty.l1 + penalty.l2 / 2 * size)

        state = self.state(w)
        W, states = np.empty((_SWEEPS + 1, len(w))), np.empty((_SWEEPS + 1, len(state)))
        effort, stalls, least, last = 0.0, 0, np.inf, np.inf
        for _ in range(_ROUNDS):
            if not proceed():
                break
            W[0], states[0] = w, state
            effort += (cost := self.sweeps(penalty, W, states))
            w, state = W[-1].copy(), states[-1].copy()
            v = self.pull(state)
            if (gap := self.gap(penalty, w, v, self.loss(w, state), self.columns)) <= tol or stalls > _STALLS:
                break
            support = np.flatnonzero(w)
            # At the present rate, the sweeps would cost this much more.
            ahead = cost * np.log(gap / tol) / np.log(last / gap) if gap < last < np.inf else effort
            last, price = gap, len(support) ** 3 / (6 * _BLAS_GAIN) + 3 * len(support) ** 2
            if 0 < len(support) <= _FACTORED and min(ahead, 4 * effort) > price:
                H = self.hessian(support)
                H.flat[:: len(H) + 1] += penalty.l2
                trial = w.copy()
                trial[support] = newton(_inverse(H), w[support], (v - penalty.subgradient(w, v))[support])
                trial_state, effort, last = self.state(trial), 0.0, np.inf
                stalls += (
                    not gap < least * 0.99
                    and np.array_equal(trial != 0, w != 0)
                    and np.array_equal(W[0] != 0, w != 0)
                )
                least = min(least, gap)
                margin = 1e-12 * abs(objective(w, state))
            else:
                trial, trial_state, margin = *_extrapolated(W, states), 0.0
            if (
                not (penalty.positive and trial.min() < 0)
                and objective(trial, trial_state) <= objective(w, state) + margin
            ):
                w, state = trial, trial_state
        return w


def _extrapolated(W: np.ndarray, states: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Anderson's: the mix of the last iterates whose steps cancel best."""
    steps = np.diff(W, axis=0)
    products = steps @ steps.T
    products.flat[:: len(products) + 1] += 1e-12 * products.trace() + 1e-300
    mix = np.linalg.solve(products / products.trace(), np.ones(len(products)))
    mix /= mix.sum()
    return mix @ W[1:], mix @ states[1:]


class _Gram(Subproblem):
    """The state is v = q − Gw."""

    G: np.ndarray
    q: np.ndarray
    flat: float  # the loss at w = 0

    def state(self, w: np.ndarray) -> np.ndarray:
        return self.q - self.G @ w

    def sweeps(self, penalty: Penalty, W: np.ndarray, states: np.ndarray) -> float:
        _gram_sweeps(self.G, penalty.l1, penalty.l2, penalty.positive, W, states)
        return _SWEEPS * len(self.G) * np.count_nonzero(W[-1]) + 2e5

    def loss(self, w: np.ndarray, state: np.ndarray) -> float:
        return float(max(self.flat - w @ (self.q + state) / 2, 0.0))

    def pull(self, state: np.ndarray) -> np.ndarray:
        return state

    def hessian(self, support: np.ndarray) -> np.ndarray:
        return self.G.take(support, axis=0).take(support, axis=1)


class Whole(_Gram):
    """Every column, from the Gram matrix that the certificate also uses."""

    def __init__(self, moments: Moments) -> None:
        self.moments, self.columns = moments, np.arange(moments.p)
        G, p = moments.gram, moments.p
        self.G, self.q, self.flat = G[:p, :p].copy(), G[-1, :p].copy(), G[-1, -1] / 2
        if moments.intercept:  # the centre is the mean only to rounding
            self.G -= np.outer(G[p, :p], G[p, :p] / G[p, p])
            self.q -= G[p, :p] * G[-1, p] / G[p, p]
        self.origin = np.zeros(p)

    def restrict(self, columns: np.ndarray) -> np.ndarray:
        return self.columns

    def gradient(self, w: np.ndarray) -> tuple[np.ndarray, float]:
        return (v := self.state(w)), self.loss(w, v)

    def state(self, w: np.ndarray) -> np.ndarray:
        return self.q - self.G @ (w - self.origin)

    def loss(self, w: np.ndarray, state: np.ndarray) -> float:
        return float(max(self.flat - (w - self.origin) @ (self.q + state) / 2, 0.0))

    def correct(self, w: np.ndarray, exact: Evaluation) -> None:
        self.origin, self.q, self.flat = w, exact.pull[0, :-1], exact.loss[0]


class Dense(_Gram):
    """A copy of its columns, centred, and their Gram matrix. Both are kept as the columns change."""

    def __init__(self, moments: Moments) -> None:
        super().__init__(moments)
        self.A, self.G, self.q = np.empty((0, moments.n)), np.empty((0, 0)), np.empty(0)
        self.flat = float(self.y @ self.y / 2)
        self.known: tuple[np.ndarray, np.ndarray, float] | None = None

    def restrict(self, columns: np.ndarray) -> np.ndarray:
        data, new = self.moments.data, np.setdiff1d(columns, self.columns, assume_unique=True)
        if len(self.columns) + len(new) > 1.25 * len(columns):  # dropping costs a copy, so it waits
            kept = np.flatnonzero(np.isin(self.columns, columns, assume_unique=True))
            self.A, self.G, self.q, self.columns = (
                self.A[kept],
                self.hessian(kept),
                self.q[kept],
                self.columns[kept],
            )
        if not len(new):
            return self.columns
        count = len(self.columns) + len(new)
        require_memory(
            16 * count * (count + len(self.y)), f"A working set of {count:,} columns", "Raise alpha."
        )
        B = data.X.take(new, axis=1) - self.moments.centre[new]
        if data.weighted:
            B *= np.sqrt(data.weights)[:, None]
        cross = np.vstack(
            [
                np.empty((0, len(new))),
                *over_slices(
                    lambda part: self.A[part] @ B, len(self.A), max(64, 10**7 // B.size, -(-len(self.A) // 2))
                ),
            ]
        )
        self.G = np.block([[self.G, cross], [cross.T, gram(B)]])
        self.A, self.q = np.vstack([self.A, B.T]), np.append(self.q, self.y @ B)
        self.columns = np.append(self.columns, new)
        return self.columns

    def gradient(self, w: np.ndarray) -> tuple[np.ndarray, float]:
        if self.known is None or not np.array_equal(self.known[0], w):
            data = self.moments.data
            if np.count_nonzero(w) > np.count_nonzero(w[self.columns]):
                self.restrict(np.flatnonzero(w))
            r = self.y - w[self.columns] @ self.A
            u = r * np.sqrt(data.weights)
            v = sum(over_slices(lambda part: u[part] @ data.X[part], len(u), rows_per_slice(len(w))))
            self.known = w.copy(), v - u.sum() * self.moments.centre, float(r @ r / 2)
        return self.known[1:]


class Sparse(Subproblem):
    """The columns stay sparse, and so are not centred: the intercept's share is carried along."""

    def __init__(self, moments: Moments) -> None:
        super().__init__(moments)
        data = moments.data
        X = sparse.diags_array(np.sqrt(data.weights)) @ moments.shifted if data.weighted else moments.shifted
        self.X, self.ones = X.tocsc(), np.sqrt(data.weights / data.total_weight) * moments.intercept
        self.all_means = (moments.centre - moments.offsets) * np.sqrt(data.total_weight)
        self.restrict(self.columns)

    def restrict(self, columns: np.ndarray) -> np.ndarray:
        self.columns, self.A = columns, self.X[:, columns]
        self.means, self.squares = self.all_means[columns], self.norms[columns] ** 2
        return columns

    def gradient(self, w: np.ndarray) -> tuple[np.ndarray, float]:
        r = self.y - self.X @ w
        r -= (r @ self.ones) * self.ones
        return r @ self.X, float(r @ r / 2)

    def state(self, w: np.ndarray) -> np.ndarray:
        r = self.y - self.A @ w
        return np.append(r, r @ self.ones)

    def sweeps(self, penalty: Penalty, W: np.ndarray, states: np.ndarray) -> float:
        A = self.A
        _sparse_sweeps(
            A.data,
            A.indices,
            A.indptr,
            self.means,
            self.squares,
            penalty.l1,
            penalty.l2,
            penalty.positive,
            W,
            states,
        )
        return 10 * _SWEEPS * A.nnz + 2e5  # scattered entries cost ten times as much

    def loss(self, w: np.ndarray, state: np.ndarray) -> float:
        return float(max(state[:-1] @ state[:-1] - state[-1] ** 2, 0.0) / 2)

    def pull(self, state: np.ndarray) -> np.ndarray:
        return state[:-1] @ self.A - self.means * state[-1]

    def hessian(self, support: np.ndarray) -> np.ndarray:
        A, means = self.A[:, support], self.means[support]
        return (A.T @ A).toarray() - np.outer(means, means)
