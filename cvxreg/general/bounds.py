"""Bounds on the optimum that hold in exact arithmetic, for a program with no curved parts.

Neither a dual point nor an equality can be met exactly in floats. So each bound shows that an exact point
lies near the one that we have, and charges for the distance.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np
import scipy.sparse as sp

from cvxreg.general.definite import EPS, least_eigenvalue
from cvxreg.general.program import NumericProgram
from cvxreg.general.verdict import ProvenBounds
from cvxreg.general.witness import Witness

_ROUNDS = 3  # of passing limits from row to row, and of adding rows to those that must be put right
_MOST_PRODUCTS = 2e9  # in forming a Gram matrix; a proof is not worth more
_ROOM = 1e-9  # of the scale: the most that a repair of the multipliers may cost
_OWN_ROUNDING = 1 + 1e-6  # on a sum of allowances, which are all positive
SEMIDEFINITE = "A quadratic form's matrix is taken to be semidefinite, which it is to within rounding"


def proof(program: NumericProgram, z: np.ndarray, witness: Witness) -> ProvenBounds:
    if program.curved:
        return ProvenBounds()
    exact = _Exact(program)
    lower = exact.lower(witness, *exact.limits())
    if not lower >= program.objective(witness.z) - witness.error - 100 * _ROOM * witness.units.scale:
        free = np.full(len(z), np.inf)  # limits that are far away cost more than they save
        lower = np.fmax(lower, exact.lower(witness, -free, free))
    definite = all(_is_definite(one.Q) for one in program.squares)
    return ProvenBounds(
        float(lower), exact.upper(z, witness.units.columns), () if definite else (SEMIDEFINITE,)
    )


def _is_definite(Q: sp.csr_array) -> bool:
    """On the columns that it has."""
    used = np.flatnonzero(Q.diagonal())
    if Q.count_nonzero() == len(used):
        return True
    return _inverse_length(Q[used][:, used], 4 * EPS * abs(Q[used][:, used]), np.ones(len(used))) < math.inf


def _inverse_length(M: sp.csr_array, error: Any, v: np.ndarray) -> float:
    """At least √(uᵀN⁻¹u), for any |u| ≤ v and any symmetric N with |N − M| ≤ error. Infinite unless N ≻ 0."""
    if not len(v):
        return 0.0
    if not (M.diagonal() > 0).all():
        return math.inf
    s = 2.0 ** -np.round(np.log2(M.diagonal()) / 2)  # powers of two, which round nothing
    S = sp.diags_array(s)
    least = least_eigenvalue(sp.csr_array(S @ M @ S), _OWN_ROUNDING * (s * (error @ s)).max())
    return _OWN_ROUNDING * float(np.linalg.norm(s * v)) / math.sqrt(least) if least > 0 else math.inf


def _gram(B: sp.csr_array, error: sp.csr_array, weights: np.ndarray) -> tuple[sp.csr_array, Any] | None:
    """BᵀWB, and a bound on its error for any B within `error`, as an operator. None if it is too large."""
    from scipy.sparse.linalg import aslinearoperator as operator

    if (np.diff(B.indptr) ** 2.0).sum() > _MOST_PRODUCTS:
        return None
    W = sp.diags_array(weights)
    M = sp.csr_array(B.T @ (W @ B))
    most, off = operator(abs(B) + error), operator(error + (B.shape[0] + 4) * EPS * abs(B))
    return (M + M.T) / 2, most.T @ operator(W) @ off + off.T @ operator(W) @ most


class _Exact:
    """The program's exact data is known only to within `rounded`."""

    def __init__(self, program: NumericProgram) -> None:
        assert program.rounded is not None
        self.program, self.rounded = program, program.rounded()
        self.most_A, self.most_P = program.sizes + self.rounded.A, abs(program.P) + self.rounded.P

    def rows(self, z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Az + b, and its error."""
        program, r = self.program, self.program.rows(z)
        error = (program.counts + 2) * EPS * (program.sizes @ np.abs(z) + np.abs(program.b))
        simple = (program.counts <= 1) & (program.sizes @ np.ones(len(z)) == program.counts)
        error[simple] = EPS * np.abs(r[simple])  # ±z + b is rounded once
        return r, error + self.rounded.A @ np.abs(z) + self.rounded.b

    def objective(self, z: np.ndarray) -> tuple[float, float]:
        """Its value and error."""
        program, rounded, size = self.program, self.rounded, np.abs(z)
        terms = size @ (abs(program.P) @ size) / 2 + np.abs(program.q) @ size
        error = (2 * len(z) + 4) * EPS * terms + EPS * abs(program.constant)
        error += size @ (rounded.P @ size) / 2 + rounded.q @ size + rounded.constant
        return program.objective(z), error

    def gradient(self, z: np.ndarray, multipliers: np.ndarray) -> np.ndarray:
        """At least the size of each entry of the Lagrangian's."""
        program, rounded, size, magnitudes = self.program, self.rounded, np.abs(z), np.abs(multipliers)
        terms = np.bincount(program.A.indices, minlength=len(z)) + np.diff(program.P.indptr) + 4
        error = terms * EPS * (abs(program.P) @ size + np.abs(program.q) + magnitudes @ program.sizes)
        error += rounded.P @ size + rounded.q + magnitudes @ rounded.A
        return np.abs(program.gradient(z) + multipliers @ program.A) + error

    def limits(self) -> tuple[np.ndarray, np.ndarray]:
        """A box that holds every feasible point. A row limits a column once its others are limited."""
        program, n = self.program, len(self.program.q)
        usable = self.rounded.A @ np.ones(n) == 0
        both = usable & program.equal
        A = sp.vstack([program.A[usable], -program.A[both]], format="coo")
        b = np.append((program.b - self.rounded.b)[usable], (-program.b - self.rounded.b)[both])
        low, high, rising = np.full(n, -np.inf), np.full(n, np.inf), A.data > 0

        def by_row(values: np.ndarray) -> np.ndarray:
            return np.bincount(A.row, values, len(b))[A.row]

        for _ in range(_ROUNDS):
            least = A.data * np.where(rising, low[A.col], high[A.col])
            unlimited = np.isinf(least)
            least[unlimited] = 0
            error = (by_row(np.ones(len(least))) + 4) * EPS * (by_row(np.abs(least)) + np.abs(b[A.row]))
            left = np.where(by_row(unlimited) > unlimited, np.inf, least - by_row(least) - b[A.row] + error)
            np.minimum.at(high, A.col[rising], (left / A.data)[rising])
            np.maximum.at(low, A.col[~rising], (left / A.data)[~rising])
        return low, high

    def lower(self, witness: Witness, low: np.ndarray, high: np.ndarray) -> float:
        """The Lagrangian's least value, for multipliers repaired to balance the free columns exactly.

        With gradient ρ on those, M = P + AᵀDA and w = M⁻¹ρ, the repair is −DAw and the point moves by −w.
        Both are at most η = √(ρᵀM⁻¹ρ) in their own norms. A boxed column's gradient is charged over its box.
        """
        from scipy.sparse.linalg import aslinearoperator as operator

        program, y, units = self.program, witness.z, witness.units
        multipliers = np.where(program.equal, witness.multipliers, np.maximum(witness.multipliers, 0))
        (r, r_error), gradient = self.rows(y), self.gradient(y, multipliers)
        reach = np.maximum(np.abs(high - y), np.abs(y - low))
        used = (np.ones(len(r)) @ self.most_A > 0) | (self.most_P.diagonal() > 0) | (gradient > 0)
        boxed, free = np.isfinite(reach), np.flatnonzero(used & np.isinf(reach))
        D = units.share / units.rows**2
        D = np.where(program.equal, D, np.minimum(D, multipliers**2 / (_ROOM * units.scale)))
        if (gram := _gram(program.A[:, free], self.rounded.A[:, free], D)) is None:
            return math.nan
        P, P_error = program.P[free][:, free], (self.rounded.P + 2 * EPS * abs(program.P))[free][:, free]
        eta = _inverse_length(gram[0] + P, gram[1] + operator(P_error), gradient[free]) if len(free) else 0.0
        repair = eta * np.sqrt(D)
        if not eta < math.inf or (repair > multipliers)[~program.equal].any():
            return math.nan
        gradient += repair @ self.most_A + eta * np.sqrt(self.most_P.diagonal())
        value, error = self.objective(y)
        error += np.abs(multipliers) @ (r_error + (len(r) + 2) * EPS * np.abs(r))
        error += repair @ (np.abs(r) + r_error)
        error += eta**2 / 2 + gradient[boxed] @ reach[boxed]
        return math.nextafter(math.fsum([value, multipliers @ r, -_OWN_ROUNDING * error]), -math.inf)

    def spread(self, radius: np.ndarray, r: np.ndarray, error: np.ndarray) -> np.ndarray:
        """How far the atoms' columns must move for their rows to hold, if the user's move by this much."""
        program, radius = self.program, radius.copy()
        missing = np.where(program.equal, np.abs(r), r) + error
        for rows in program.definitions:
            columns = program.defines[rows]
            needed = _OWN_ROUNDING * (self.most_A[rows] @ radius + error[rows]) + missing[rows]
            if program.A[rows][:, np.unique(columns)].nnz > len(columns):  # a running total
                needed = _OWN_ROUNDING * np.cumsum(needed)
            np.maximum.at(radius, columns, needed)
        return radius

    def upper(self, z: np.ndarray, lengths: np.ndarray) -> float:
        """At least the objective at z, and at a point near it that is exactly feasible."""
        program, (r, error) = self.program, self.rows(z)
        stated, radius = program.defines < 0, np.zeros(len(z))
        missing = np.where(program.equal, np.abs(r), r) + error
        # A column moves in proportion to its distance from its own limit, so as not to cross it.
        lengths = lengths.copy()
        limit = stated & (program.counts == 1) & (missing <= 0)
        np.minimum.at(lengths, program.A[limit].indices, -missing[limit] / program.sizes[limit].data)
        tight = np.zeros(len(r), bool)
        for _ in range(_ROUNDS + 1):
            moved = self.spread(radius, r, error)
            broken = stated & ~tight & ~(missing + _OWN_ROUNDING * (self.most_A @ moved) <= 0)
            if not broken.any():
                value, off = self.objective(z)
                off += moved @ (self.gradient(z, np.zeros(len(r))) + self.most_P @ moved / 2)
                return math.nextafter(value + _OWN_ROUNDING * off, math.inf)
            # The shortest step that makes each of these rows exactly zero, in the user's columns.
            tight |= broken
            if self.most_A[tight][:, program.own :].nnz:
                break
            gram = _gram(program.A[tight].T.tocsr(), self.rounded.A[tight].T.tocsr(), lengths**2)
            if gram is None or (step := _inverse_length(*gram, (np.abs(r) + error)[tight])) == math.inf:
                break
            radius = step * lengths * (tight @ self.most_A > 0)
        return math.nan
