"""The weighted squares ½Σs·r², in centred coordinates: its value and gradient, with their errors.

Z = [X − centre, 1] and θ = (w, b + centreᵀw − ȳ), so that r = y − ȳ − Zθ. Without an intercept nothing is
centred and the last entry of θ stays 0.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from cvxreg.arithmetic import EPS, SUM_ERROR, compiled, correlations, residuals
from cvxreg.data.dataset import Dataset
from cvxreg.limits import require_memory
from cvxreg.linalg import gram
from cvxreg.threads import over_slices, rows_per_slice


@dataclass(frozen=True)
class Evaluation:
    """The loss and Zᵀ(s·r) at some predictors, one to a row."""

    w: np.ndarray
    b: np.ndarray
    loss: np.ndarray
    loss_error: np.ndarray
    pull: np.ndarray  # Zᵀ(s·r), which is minus the gradient
    pull_error: np.ndarray


@compiled
def _sparse_gram(values: Any, columns: Any, starts: Any, s: Any, one: float, y: Any, G: Any) -> None:
    """The upper triangle of the Gram matrix of √S[X, one, y], for rows whose columns are in order."""
    for i in range(len(y)):
        for k in range(starts[i], starts[i + 1]):
            row, weighted = G[columns[k]], s[i] * values[k]
            for m in range(k, starts[i + 1]):
                row[columns[m]] += weighted * values[m]
            row[-2] += weighted * one
            row[-1] += weighted * y[i]
        G[-2, -2] += s[i] * one
        G[-2, -1] += s[i] * one * y[i]
        G[-1, -1] += s[i] * y[i] * y[i]


class Moments:
    """All that least squares and ridge need of one data set. Every λ shares it."""

    def __init__(self, data: Dataset, intercept: bool) -> None:
        self.data, self.intercept = data, intercept
        self.n, self.p = data.shape
        self.centre = data.centre if intercept else np.zeros(self.p)
        self.level = data.y_mean if intercept else 0.0
        # The Gram matrix is worth forming when it is no larger than the data, or small anyway.
        self.tall = self.p <= (min(self.n, 1000) if data.is_sparse else max(self.n, 16))
        self.anchor: Evaluation | None = None  # the last exact evaluation
        self.curvatures: dict[float, Any] = {}  # by λ, as they are factored

    @cached_property
    def least_scale(self) -> float:
        """The floor on what a gap is relative to, for optima at zero."""
        data = self.data
        squares = data.y_spread**2 + (0.0 if self.intercept and data.y_spread else data.y_mean**2)
        return 1e-6 * data.total_weight * squares / 2

    def block(self, rows: slice) -> np.ndarray:
        """Rows of √S[Z, y − ȳ]."""
        X = self.data.dense(rows)
        block = np.empty((len(X), self.p + 2))
        np.subtract(X, self.centre, out=block[:, : self.p])
        block[:, -2], block[:, -1] = self.intercept, self.data.y[rows] - self.level
        if self.data.weighted:
            block *= np.sqrt(self.data.weights[rows, None])
        return block

    @cached_property
    def bounded_gram(self) -> tuple[np.ndarray, np.ndarray, float]:
        """G = [Z, y − ȳ]ᵀS[Z, y − ȳ], with m and γ such that Gⱼₖ is off by at most γ·mⱼ·mₖ."""
        data, p = self.data, self.p
        require_memory(
            48 * p**2, f"The Gram matrix of {p:,} features", "Use ridge, which needs none, or fewer features."
        )
        if data.is_sparse:
            G, X = np.zeros((p + 2, p + 2)), data.X
            _sparse_gram(
                X.data, X.indices, X.indptr, data.weights, float(self.intercept), data.y - self.level, G
            )
            G += np.triu(G, 1).T
            shift = np.append(self.centre, [0, 0])
            sizes = np.sqrt(G.diagonal()) + np.abs(shift) * np.sqrt(G[p, p])
            G -= np.outer(shift, G[p])
            G -= np.outer(G[:, p], shift)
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
        X, root, centre = self.data.X, np.sqrt(self.data.weights), self.centre
        if not self.data.is_sparse:
            A = X - centre
            return np.multiply(A, root[:, None], out=A) if self.data.weighted else A
        from scipy.sparse.linalg import LinearOperator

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
            return gram(self.centred.T)
        X, root = self.data.X, np.sqrt(self.data.weights)
        overlap = X @ self.centre
        K = (X @ X.T).toarray() - overlap - (overlap - self.centre @ self.centre)[:, None]
        return K * np.outer(root, root)

    @cached_property
    def norms(self) -> np.ndarray:
        """Of the columns of √S·Z."""
        if self.tall and not self.data.is_sparse:
            return np.sqrt(self.gram.diagonal()[:-1])
        spread = np.hypot(self.data.spread, self.data.centre - self.centre)
        return np.sqrt(self.data.total_weight) * np.append(spread, float(self.intercept))

    @cached_property
    def sums(self) -> np.ndarray:
        """Σs(x − centre), which rounding keeps from being zero, then Σs."""
        if self.tall and not self.data.is_sparse:
            return self.gram[self.p, :-1]
        return correlations(self.data.X, self.centre, self.data.weights)

    def exact(self, w: np.ndarray, b: float) -> tuple[Evaluation, np.ndarray]:
        """One predictor, evaluated on the data in twice the working precision; and its residuals."""
        s = self.data.weights
        r, tail, error = residuals(self.data.X, w, self.data.y, b)
        pull = correlations(self.data.X, self.centre, r, tail, s)
        pull[-1] *= self.intercept
        length, slack = np.sqrt((s * r * r).sum()), error.max() * np.sqrt(self.data.total_weight)
        uncentred = self.norms + np.append(np.abs(self.centre), 0) * np.sqrt(self.data.total_weight)
        self.anchor = Evaluation(
            w[None],
            np.array([b]),
            np.array([length**2 / 2]),
            np.array([SUM_ERROR * length**2 / 2 + slack * (length + slack)]),
            pull[None],
            (EPS * np.abs(pull) + self.norms * slack + 2 * (self.n * EPS) ** 2 * uncentred * length)[None],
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
        b, blur = np.zeros(len(W)), np.zeros(len(W))
        if self.intercept:
            drift = step[:, :-1] @ self.centre
            b = anchor.b + ((anchor.pull[0, -1] - step @ G[-1]) / G[-1, -1] - drift)
            step[:, -1] = (b - anchor.b) + drift  # with b as it was rounded
            blur = (
                EPS
                * sizes[-1]
                * (np.abs(b - anchor.b) + (self.p + 2) * np.abs(step[:, :-1]) @ np.abs(self.centre))
            )
        reach, push = np.abs(step) @ sizes, step @ G
        loss = anchor.loss - step @ anchor.pull[0] + np.einsum("ij,ij->i", step, push) / 2
        anchor_error = anchor.pull_error + gamma * np.abs(anchor.pull)
        error = anchor.loss_error + EPS * anchor.loss + np.abs(step) @ anchor_error[0] + gamma * reach**2
        error += blur * (np.sqrt(2 * (np.abs(loss) + error)) + blur)
        return Evaluation(
            W, b, loss, error, anchor.pull - push, anchor_error + np.outer(gamma * reach + blur, sizes)
        )

    def along(self, W: np.ndarray) -> Evaluation:
        """Many w, each with its best b, without another pass over the data."""
        return self._near(self.origin, W)

    def at(self, w: np.ndarray) -> Evaluation:
        """One w with its best b, as exactly as float64 can state it."""
        anchor = self.anchor
        if anchor is None or not np.abs(w - anchor.w[0]) @ self.norms[:-1] <= np.sqrt(
            1e-6 * self.least_scale
        ):
            anchor, _ = self.exact(w, self.level - self.centre @ w)
        if self.tall:
            return self._near(anchor, w[None])
        b = anchor.b[0]
        if self.intercept:
            b += anchor.pull[0, -1] / self.sums[-1] - self.centre @ (w - anchor.w[0])
        return anchor if b == anchor.b[0] and np.array_equal(w, anchor.w[0]) else self.exact(w, b)[0]
