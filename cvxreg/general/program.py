"""Any convex problem in one form, which is all that the solving and the checking see.

    minimise ½zᵀPz + qᵀz + constant  subject to  Az + b = 0 or ≤ 0, row by row, and the curved parts.

z holds the user's variables, and then the arguments and values of atoms. The Lagrangian adds λᵀ(Az + b).
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp

from cvxreg.general.affine import flat
from cvxreg.general.curved import Argument, Curved
from cvxreg.general.definite import EPS
from cvxreg.general.verdict import label

_BALANCING_ROUNDS = 20


@dataclass(frozen=True, eq=False)
class Variable:
    """One of the user's. Its entries are `basis` times its columns, which are fewer if it has a structure."""

    columns: slice
    shape: tuple[int, ...]
    basis: sp.csr_array

    def of(self, z: np.ndarray) -> np.ndarray:
        return (self.basis @ z[self.columns]).reshape(self.shape, order="F")

    def coordinates(self, value: Any) -> np.ndarray:
        return np.real(self.basis.conj().T @ flat(value)) / abs(self.basis).sum(axis=0)

    def entry(self, column: int) -> int:
        """The first that this column of its own stands for."""
        return int(self.basis[:, [column]].nonzero()[0][0])


@dataclass(frozen=True, eq=False)
class ConstraintRows:
    """One of the user's, or what a variable's attributes require."""

    name: str
    source: Any
    parts: list[Argument]  # the rows of each part of its multiplier; only a cone has several
    cone: Curved | None = None
    declared: bool = False  # it comes from attributes

    @property
    def rows(self) -> slice:
        return slice(self.parts[0].columns.start, self.parts[-1].columns.stop)

    @property
    def label(self) -> str:
        return label(self.name)


@dataclass(frozen=True, eq=False)
class Squares:
    """The term ½tᵀQt of the objective, for t = z[columns]."""

    columns: np.ndarray
    Q: sp.csr_array
    rows: slice | None  # that define t, unless it is made of columns that were there already


@dataclass(frozen=True, eq=False)
class Rounded:
    """Bounds on what forming a program's numbers has rounded, entry by entry."""

    P: sp.csr_array
    q: np.ndarray
    constant: float
    A: sp.csr_array
    b: np.ndarray


@dataclass(frozen=True, eq=False)
class NumericProgram:
    P: sp.csr_array
    q: np.ndarray
    A: sp.csr_array
    b: np.ndarray
    equal: np.ndarray  # which rows are equalities
    curved: list[Curved] = field(default_factory=list)
    # The rest ties it to the user's problem.
    constant: float = 0.0
    sense: int = 1
    variables: dict[str, Variable] = field(default_factory=dict)
    constraints: list[ConstraintRows] = field(default_factory=list)
    squares: list[Squares] = field(default_factory=list)
    defines: np.ndarray = field(default_factory=lambda: np.empty(0, int))  # each row's own column, or −1
    definitions: list[slice] = field(default_factory=list)  # those rows, each lot after what it depends on
    complete: Callable[[np.ndarray], np.ndarray] = lambda z: z  # sets the atoms' columns from the user's
    rounded: Callable[[], Rounded] | None = None

    @cached_property
    def own(self) -> int:
        """How many columns are the user's."""
        return max((x.columns.stop for x in self.variables.values()), default=len(self.q))

    @cached_property
    def sizes(self) -> sp.csr_array:
        """|A|."""
        return abs(self.A)

    @cached_property
    def counts(self) -> np.ndarray:
        """Of each row's entries."""
        return np.diff(self.A.indptr)

    @cached_property
    def in_curved(self) -> np.ndarray:
        """The columns whose stationarity is a matter for an atom or a cone."""
        found = np.zeros(len(self.q), bool)
        for part in self.curved:
            found[part.columns] = found[part.result or slice(0)] = True
        return found

    def point(self, values: Mapping[str, Any]) -> np.ndarray:
        z = np.zeros(len(self.q))
        for name, x in self.variables.items():
            z[x.columns] = x.coordinates(values[name])
        return self.complete(z)

    def values(self, z: np.ndarray) -> dict[str, np.ndarray]:
        return {name: x.of(z) for name, x in self.variables.items()}

    def gradient(self, z: np.ndarray) -> np.ndarray:
        return self.P @ z + self.q

    def objective(self, z: np.ndarray) -> float:
        return float(z @ (self.P @ z) / 2 + self.q @ z + self.constant)

    def rows(self, z: np.ndarray) -> np.ndarray:
        return self.A @ z + self.b

    def row_noise(self, z: np.ndarray) -> np.ndarray:
        """About what rounding z, and evaluating the rows, can leave in them."""
        return 2 * EPS * (self.sizes @ np.abs(z) + np.abs(self.b))

    def violations(self, z: np.ndarray) -> np.ndarray:
        r = self.rows(z)
        return np.maximum(np.where(self.equal, np.abs(r), r) - self.row_noise(z), 0)

    @cached_property
    def proportions(self) -> np.ndarray:
        """A unit for each column, up to a common factor, under which the coefficients are most alike.

        It is Curtis and Reid's scaling, which is least squares in the logarithms. It follows any change of
        the user's units, and no shift changes it.
        """
        h, n = self.P.diagonal(), len(self.q)
        ties = [np.sqrt(h), np.abs(self.q) * (h == 0)]
        links = [sp.csr_array(np.array(ties))]
        for part in self.curved:
            tied = np.append(
                part.columns, np.arange(n)[part.result if part.degree == 1 and part.result else slice(0)]
            )
            links.append(sp.csr_array((np.ones(len(tied)), tied, [0, len(tied)]), shape=(1, n)))
        logs = sp.vstack([self.sizes, *links], format="csr")
        pattern = sp.csr_array((np.ones(logs.nnz), logs.indices, logs.indptr), shape=logs.shape)
        logs.data = np.log(logs.data)
        by_row, by_column, transposed = logs @ np.ones(n), np.ones(logs.shape[0]) @ logs, pattern.T
        in_row = np.maximum(np.diff(logs.indptr), 1)
        in_column = np.maximum(np.bincount(logs.indices, minlength=n), 1)
        columns = np.zeros(n)
        for _ in range(_BALANCING_ROUNDS):
            rows = -(by_row + pattern @ columns) / in_row
            before, columns = columns, -(by_column + transposed @ rows) / in_column
            if np.abs(columns - before).max() < 0.02:
                break
        return np.exp(columns)
