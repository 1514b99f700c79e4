"""Columns that are combinations of others, in every row and to within that row's own rounding."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.linalg import qr, solve_triangular

from cvxreg.numerics.arithmetic import EPS, Matrix, correlations, residuals
from cvxreg.numerics.linalg import triangle
from cvxreg.proof.moments import Moments

_SUSPECT = 1e-9  # a column with less than this share of its length outside the others' span is tested
_NEGLIGIBLE = 1e-9  # of a relation's largest term
_WORKED = 64  # roundings in a value that was computed, or saved with 15 digits
_CENTRED = 1e-9  # a column whose mean is under this share of its spread has had it subtracted


@dataclass(frozen=True, eq=False)
class Dependence:
    """X[:, dependent] = X[:, basis]·relations + a constant + E, where E is only rounding."""

    basis: np.ndarray
    dependent: np.ndarray
    relations: np.ndarray
    discrepancy: np.ndarray  # at least the length of each column of √S·E
    scales: np.ndarray  # of every column

    @classmethod
    def none(cls, p: int) -> Dependence:
        return cls(np.arange(p), np.empty(0, int), np.empty((p, 0)), np.empty(0), np.ones(p))

    @cached_property
    def columns(self) -> np.ndarray:
        """All that take part in a relation."""
        return np.append(self.basis[self.relations.any(axis=1)], self.dependent)

    @cached_property
    def _span(self) -> tuple[np.ndarray, np.ndarray]:
        """The columns in a relation, and an orthonormal basis of the w on them that X does not annul."""
        used = self.relations[self.relations.any(axis=1)]
        spanning = np.vstack([np.eye(len(used)), used.T])
        order = np.argsort(-self.scales[self.columns])  # Householder QR is accurate with large rows first
        if len(used):
            spanning = qr(spanning[order], mode="economic", pivoting=True)[0]
        return self.columns[order], spanning

    def shortest(self, w: np.ndarray) -> np.ndarray:
        """The w of least norm with the same predictions, but for a constant."""
        if not len(self.dependent):
            return w
        (columns, span), w = self._span, w.copy()
        w[columns] = span @ (span.T @ w[columns])
        return w

    def defect(self, w: np.ndarray) -> float:
        """At least how far √S·Xw moves when the dependence is made exact. Infinite if it was not tested."""
        return (
            float(np.abs(w[self.dependent]) @ self.discrepancy)
            if np.isfinite(self.discrepancy).all()
            else np.inf
        )


def _constant(moments: Moments) -> tuple[np.ndarray, np.ndarray]:
    """Which columns the intercept explains, or are zero without one; and their discrepancies."""
    X, centre = moments.data.X, moments.centre
    suspects = np.flatnonzero(moments.norms[:-1] <= _SUSPECT * np.abs(centre) * moments.norms[-1])
    ends = (X[:, suspects].min(axis=0), X[:, suspects].max(axis=0))
    low, high = (end.toarray().ravel() if sparse.issparse(end) else end for end in ends)
    constant = high - low <= EPS * np.abs(high)
    return suspects[constant], (high - low)[constant] * np.sqrt(moments.data.total_weight)


def _discrepancy(moments: Moments, R: np.ndarray, columns: np.ndarray, target: int, c: np.ndarray) -> float:
    """Refine c in place. Then the length of X[:, target] − X[:, columns]·c, or NaN if a row breaks that."""
    data, members = moments.data, np.append(columns, target)
    X, centre, zeros = data.X[:, members], moments.centre[members], np.zeros(moments.n)
    X = X if data.is_sparse else np.ascontiguousarray(X)
    own = triangle(R[:, columns])
    spread = data.spread[members]
    # Subtracting a mean left an error of the size of the column, even in a row that came out near zero.
    centred = np.abs(data.centre[members]) < _CENTRED * spread
    worked: Matrix = abs(X)
    if data.is_sparse:
        worked.data = np.minimum(worked.data, spread[worked.indices])
    else:
        worked = np.where(centred, spread, np.minimum(worked, spread))
    sizes = abs(X) + _WORKED * worked
    for _ in range(4):
        v = np.append(-c, 1.0)
        offset = float(centre @ v)
        e, tail, _ = residuals(X, -v, zeros, offset)
        constant = offset + moments.intercept * np.average(e, weights=data.weights)
        # First with no constant, which is all that rows of zeros allow.
        for b in (0.0, constant) if moments.intercept else (0.0,):
            off, _, error = residuals(X, -v, zeros, b)
            if (np.abs(off) <= EPS * (sizes @ np.abs(v) + abs(b))).all():
                return float(np.sqrt(data.weights @ (np.abs(off) + error) ** 2) * (1 + moments.n * EPS))
        if not len(columns) or not own.diagonal().all():
            break
        correlation = correlations(X, centre, e - (constant - offset), tail, data.weights)[:-2]
        c += solve_triangular(own, solve_triangular(own, correlation, trans="T"))
        terms = np.abs(c) * moments.norms[columns]
        c[terms < EPS * terms.max()] = 0
    return np.nan


def find(moments: Moments, R: np.ndarray) -> Dependence:
    """`R` is the triangular factor of the centred columns. Rounding only suggests; the rows decide."""
    scales = moments.norms[:-1]
    constant, discrepancy = _constant(moments)
    varying = np.setdiff1d(np.arange(moments.p), constant)
    if not len(varying):
        return Dependence(varying, constant, np.empty((0, len(constant))), discrepancy, scales)
    lengths = np.where(scales[varying] > 0, scales[varying], 1.0)
    pivoted, order = qr(R[:, varying] / lengths, mode="r", pivoting=True)
    # A large offset leaves few digits in the variation.
    noise = EPS * (np.abs(moments.centre[varying]) * moments.norms[-1] / lengths).max()
    strong = int((np.abs(pivoted.diagonal()) > _SUSPECT + min(4 * noise, 1e-3)).sum())
    strong = min(strong, moments.n - moments.intercept)
    basis, suspects, lengths = varying[order[:strong]], varying[order[strong:]], lengths[order]
    guesses = solve_triangular(pivoted[:strong, :strong], pivoted[:strong, strong:])
    guesses *= lengths[strong:] / lengths[:strong, None]
    if strong == moments.n - moments.intercept:  # the basis fits any column exactly, y included
        dependent = np.append(constant, suspects)
        relations = np.hstack([np.zeros((strong, len(constant))), guesses])
        return Dependence(
            basis, dependent, relations, np.append(discrepancy, np.full(len(suspects), np.inf)), scales
        )

    found: dict[int, tuple[np.ndarray, np.ndarray, float]] = {}
    for target, guess in zip(suspects.tolist(), guesses.T, strict=True):
        terms = np.abs(guess) * lengths[:strong]
        few = np.flatnonzero(terms > _NEGLIGIBLE * terms.max(initial=0))
        whole = np.append(guess, np.zeros(len(basis) - strong))
        for support in (few, np.arange(len(basis))):
            c = whole[support]
            if len(support) <= len(R) and (size := _discrepancy(moments, R, basis[support], target, c)) >= 0:
                found[target] = support, c, size
                break
        else:
            basis = np.append(basis, target)
    relations = np.zeros((len(basis), len(constant) + len(found)))
    for k, (support, c, _) in enumerate(found.values(), len(constant)):
        relations[support, k] = c
    dependent = np.append(constant, list(found)).astype(int)
    return Dependence(
        basis, dependent, relations, np.append(discrepancy, [size for *_, size in found.values()]), scales
    )


def statement(moments: Moments, columns: np.ndarray) -> str:
    """What a verdict says when it rests on a dependence."""
    return (
        "These columns are constant or linearly dependent in every row, to within its rounding: "
        f"{moments.data.listed(columns)}. The bounds are for the problem in which that is exact"
    )
