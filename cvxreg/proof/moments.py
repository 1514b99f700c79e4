"""The weighted squares ½Σs·r², in centred coordinates: its value and gradient, with their errors.

Z = [X − centre, 1] and θ = (w, b + centreᵀw − ȳ), so that r = y − ȳ − Zθ. Without an intercept nothing is
centred and the last entry of θ stays 0.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.linalg import blas

from cvxreg.data.dataset import Dataset, dataset
from cvxreg.numerics import csr
from cvxreg.numerics.arithmetic import EPS, affine, correlations, exact_sum, residuals, sum_error
from cvxreg.numerics.jit import compiled, frozen
from cvxreg.numerics.limits import require_memory
from cvxreg.numerics.linalg import row_gram, shifted
from cvxreg.numerics.threads import over_slices, rows_per_slice

CHEAP_GRAM = 1000  # columns up to which one Gram matrix of them all is quicker than a working set


@dataclass(frozen=True)
class Evaluation:
    """The loss and Zᵀ(s·r) at some predictors, one to a row."""

    w: np.ndarray
    b: np.ndarray
    loss: np.ndarray
    loss_error: np.ndarray
    correlation: np.ndarray  # Zᵀ(s·r), which is minus the gradient
    correlation_error: np.ndarray


@compiled
def _fill_block(X: Any, centre: Any, y: Any, s: Any, one: float, block: Any) -> None:
    for i in range(len(X)):
        root, row = np.sqrt(s[i]), block[i]
        for j in range(X.shape[1]):
            row[j] = (X[i, j] - centre[j]) * root
        row[-2], row[-1] = one * root, y[i] * root


class Moments:
    """All that the squares need of one data set. Every penalty shares it."""

    def __init__(self, data: Dataset, intercept: bool) -> None:
        self.data, self.intercept = data, intercept
        self.n, self.p = data.shape
        self.centre = data.centre if intercept else np.zeros(self.p)
        self.level = data.y_mean if intercept else 0.0
        # The Gram matrix is worth forming when it is no larger than the data, or small anyway.
        self.tall = self.p <= (min(self.n, 1000) if data.is_sparse else max(self.n, 16))
        self.narrow = self.tall and self.p <= CHEAP_GRAM and not data.is_sparse
        self.anchor: Evaluation | None = None  # the last exact evaluation
        self.curvatures: dict[tuple[float, bool], Any] = {}  # as they are factored

    def retargeted(self, data: Dataset) -> Moments:
        """For another y on the same X and weights, with all the work on X kept."""
        other = Moments(data, self.intercept)
        other.curvatures = self.curvatures
        known = vars(self)
        vars(other).update(
            {name: known[name] for name in ("centred", "row_gram", "norms", "sums") if name in known}
        )
        if "bounded_gram" in known:
            G, sizes, gamma = self.bounded_gram
            G, sizes, y = G.copy(), sizes.copy(), data.y - other.level
            G[-1, :-1] = G[:-1, -1] = correlations(data.X, self.centre, y, None, data.weights)
            G[-1, -2] = G[-2, -1] = G[-1, -2] * self.intercept
            G[-1, -1] = exact_sum(data.weights * y * y)
            sizes[-1] = np.sqrt(G[-1, -1])
            other.bounded_gram = G, sizes, gamma
        return other

    @cached_property
    def offsets(self) -> np.ndarray:
        return self.data.offsets * self.intercept

    @cached_property
    def shifted(self) -> Any:
        """X − offsets: as near to centred as it can be without filling sparse X."""
        return shifted(self.data.X, self.offsets)

    def block(self, rows: slice) -> np.ndarray:
        """Rows of √S[Z, y − ȳ]."""
        X = self.data.dense(rows)
        block = np.empty((len(X), self.p + 2))
        y, s = self.data.y[rows] - self.level, self.data.weights[rows]
        _fill_block(*map(frozen, (X, self.centre, y, s)), float(self.intercept), block)
        return block

    @cached_property
    def bounded_gram(self) -> tuple[np.ndarray, np.ndarray, float]:
        """G = [Z, y − ȳ]ᵀS[Z, y − ȳ], with m and γ such that Gⱼₖ is off by at most γ·mⱼ·mₖ."""
        data, p = self.data, self.p
        require_memory(
            48 * p**2, f"The Gram matrix of {p:,} features", "Use ridge, which needs none, or fewer features."
        )
        if data.is_sparse:
            X, y = self.shifted, data.y - self.level
            last = np.array([np.full(self.n, float(self.intercept)), y])
            G, weighted = csr.gram(X, data.weights, spare=2), last * data.weights
            G[p:, :p], G[p:, p:] = weighted @ X, weighted @ last.T
            G[:p, p:] = G[p:, :p].T
            shift = np.append(self.centre - self.offsets, [0, 0])
            sizes = np.sqrt(G.diagonal()) + np.abs(shift) * np.sqrt(G[p, p])
            blas.dger(-1.0, G[p].copy(), shift, a=G.T, overwrite_a=True)  # G −= shift·G[p]ᵀ, in place
            blas.dger(-1.0, shift, G[:, p].copy(), a=G.T, overwrite_a=True)
            return G, sizes, EPS * (self.n / 2 + 8)
        step = max(1024, rows_per_slice(p, 2**16))

        def share(part: slice) -> np.ndarray:
            G = np.zeros((p + 2, p + 2))
            for start in range(part.start, part.stop, step):
                block = self.block(slice(start, min(start + step, part.stop)))
                G += block.T @ block
            return G

        G = np.asarray(sum(over_slices(share, self.n, step * max(2, -(-self.n // (step * 16))))))
        return G, np.sqrt(G.diagonal()), EPS * (min(step, self.n) + self.n / step + 8) / 2

    @property
    def gram(self) -> np.ndarray:
        return self.bounded_gram[0]

    @cached_property
    def centred(self) -> Any:
        """A = √S(X − centre): a matrix, or an operator that leaves sparse X as it is."""
        root = np.sqrt(self.data.weights)
        if not self.data.is_sparse:
            A = self.data.X - self.centre
            return np.multiply(A, root[:, None], out=A) if self.data.weighted else A
        from scipy.sparse.linalg import LinearOperator

        X, centre = self.shifted, self.centre - self.offsets
        return LinearOperator(
            X.shape,
            lambda w: root * (X @ w.ravel() - centre @ w.ravel()),
            lambda u: (root * u.ravel()) @ X - (root @ u.ravel()) * centre,
            dtype=float,
        )

    @cached_property
    def row_gram(self) -> np.ndarray:
        """AAᵀ, the smaller Gram matrix when features outnumber rows."""
        require_memory(40 * self.n**2, f"The Gram matrix of {self.n:,} rows", "Use fewer rows.")
        if not self.data.is_sparse:
            return row_gram(self.centred)
        X, centre, root = self.shifted, self.centre - self.offsets, np.sqrt(self.data.weights)
        overlap = X @ centre
        K = row_gram(X) - overlap - (overlap - centre @ centre)[:, None]
        return K * np.outer(root, root)

    @cached_property
    def norms(self) -> np.ndarray:
        """Of the columns of √S·Z."""
        if self.narrow:
            return np.sqrt(self.gram.diagonal()[:-1])
        spread = self.data.root_mean_square(self.intercept)
        return np.sqrt(self.data.total_weight) * np.append(spread, float(self.intercept))

    @cached_property
    def sums(self) -> np.ndarray:
        """Σs(x − centre), which rounding keeps from being zero, then Σs."""
        if self.narrow:
            return self.gram[self.p, :-1]
        return np.append(self.data.deviations[0], self.data.total_weight) * self.intercept

    @cached_property
    def repeats(self) -> np.ndarray:
        """For each row, the first that is identical to it."""
        X = self.data.X
        some = X if self.data.is_sparse else X[:, :: max(1, self.p // 64)]
        prints = affine(some, np.sin(np.arange(1, some.shape[1] + 1)), 0.0)
        if len(np.unique(prints)) < self.n:  # only then can any two be the same
            prints = affine(X, np.sin(np.arange(1, self.p + 1)), 0.0)
        _, first, kind = np.unique(prints, return_index=True, return_inverse=True)
        first, later = first[kind], np.flatnonzero(first[kind] != np.arange(self.n))
        different = later[np.asarray((X[later] != X[first[later]]).sum(axis=1)).ravel() > 0]
        first[different] = different
        return first

    def restricted(self, rows: Any, columns: np.ndarray) -> Moments:
        """Of some rows and columns. With no column, one of zeros stands in."""
        data = self.data
        X = data.X[rows][:, columns] if len(columns) else np.zeros((len(data.y[rows]), 1))
        names = [data.feature_names[j] for j in columns] or None
        return Moments(dataset(X, data.y[rows], data.weights[rows], names=names), self.intercept)

    @cached_property
    def sum_bounds(self) -> np.ndarray:
        """At least each |Σs(x − centre)|."""
        terms = self.uncentred_norms if self.data.is_sparse else self.norms
        return (np.abs(self.sums) + 2 * sum_error(self.n) * terms * self.norms[-1])[:-1]

    @cached_property
    def uncentred_norms(self) -> np.ndarray:
        return self.norms + np.append(np.abs(self.centre), 0) * np.sqrt(self.data.total_weight)

    def exact(self, w: np.ndarray, b: float) -> tuple[Evaluation, np.ndarray]:
        """One predictor, evaluated on the data in twice the working precision; and its residuals."""
        s = self.data.weights
        r, tail, error = residuals(self.data.X, w, self.data.y, b)
        correlation = correlations(self.data.X, self.centre, r, tail, s)
        correlation[-1] *= self.intercept
        length, slack = np.sqrt(s @ (r * r)), np.sqrt(s @ (error * error))
        tiny = 2 * ((self.n + 2) * EPS) ** 2 * self.uncentred_norms
        self.anchor = Evaluation(
            w[None],
            np.array([b]),
            np.array([length**2 / 2]),
            np.array([sum_error(self.n) * length**2 / 2 + slack * (length + slack)]),
            correlation[None],
            (EPS * np.abs(correlation) + self.norms * slack + tiny * length)[None],
        )
        return self.anchor, r

    @cached_property
    def origin(self) -> Evaluation:
        """The flat predictor ȳ, read off the Gram matrix."""
        G, sizes, gamma = self.bounded_gram
        errors = gamma * sizes[-1] * sizes[None]
        return Evaluation(
            np.zeros((1, self.p)),
            np.array([self.level]),
            G[-1:, -1] / 2,
            errors[:, -1],
            G[-1:, :-1],
            errors[:, :-1],
        )

    def _near(self, anchor: Evaluation, W: np.ndarray) -> Evaluation:
        """A quadratic is known everywhere from one point and its Hessian; errors grow with the step."""
        G, sizes, gamma = self.bounded_gram
        G, sizes, gamma = G[:-1, :-1], sizes[:-1], gamma + EPS * (self.p + 4)
        step = np.zeros((len(W), self.p + 1))
        step[:, :-1] = W - anchor.w
        b, shift_error = np.zeros(len(W)), np.zeros(len(W))
        if self.intercept:
            drift = step[:, :-1] @ self.centre
            b = anchor.b + ((anchor.correlation[0, -1] - step @ G[-1]) / G[-1, -1] - drift)
            step[:, -1] = (b - anchor.b) + drift  # with b as it was rounded
            shift_error = (
                EPS
                * sizes[-1]
                * (np.abs(b - anchor.b) + (self.p + 2) * np.abs(step[:, :-1]) @ np.abs(self.centre))
            )
        reach, push = np.abs(step) @ sizes, step @ G
        loss = anchor.loss - step @ anchor.correlation[0] + np.einsum("ij,ij->i", step, push) / 2
        anchor_error = anchor.correlation_error + gamma * np.abs(anchor.correlation)
        error = anchor.loss_error + EPS * anchor.loss + np.abs(step) @ anchor_error[0] + gamma * reach**2
        error += shift_error * (np.sqrt(2 * (np.abs(loss) + error)) + shift_error)
        return Evaluation(
            W,
            b,
            loss,
            error,
            anchor.correlation - push,
            anchor_error + np.outer(gamma * reach + shift_error, sizes),
        )

    def _by_products(self, W: np.ndarray) -> Evaluation:
        """In float64, by two products with X for all the rows of W together."""
        X, s, root = self.data.X, self.data.weights, np.sqrt(self.data.total_weight)
        used = np.flatnonzero(W.any(axis=0))
        few = 4 * len(used) < self.p and not self.data.is_sparse
        R = self.data.y - (W[:, used] @ X[:, used].T if few else W @ X.T)
        b = R @ s / self.data.total_weight * self.intercept
        R -= b[:, None]
        U, length = R * s, np.sqrt(np.square(R) @ s)
        total = U.sum(axis=1, keepdims=True)
        correlation = np.hstack([U @ X - total * self.centre, total * self.intercept])
        terms = np.abs(W) @ self.uncentred_norms[:-1] + np.abs(b) * root + length
        slack = sum_error(np.count_nonzero(W, axis=1)) * terms  # the length of the error in √S·r
        loss_error = sum_error(self.n) * length**2 / 2 + slack * (length + slack)
        correlation_error = np.outer(slack, self.norms) + np.outer(
            2 * sum_error(self.n) * length, self.uncentred_norms
        )
        return Evaluation(W, b, length**2 / 2, loss_error, correlation, correlation_error)

    def along(self, W: np.ndarray) -> Evaluation:
        """Many w, each with its best b, as cheaply as they can be had."""
        if self.tall and "bounded_gram" in vars(self):
            return self._near(self.anchor or self.origin, W)
        return self._by_products(W)

    def at(self, w: np.ndarray) -> Evaluation:
        """One w with its best b, as exactly as float64 can state it."""
        anchor, _ = self.exact(w, self.level - self.centre @ w)
        b = anchor.b[0] + (anchor.correlation[0, -1] / self.sums[-1] if self.intercept else 0.0)
        if b == anchor.b[0]:
            return anchor
        return self._near(anchor, w[None]) if self.tall else self.exact(w, b)[0]
