"""From a user's statement to a `NumericProgram`. Nothing of the user's is changed."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

from cvxreg.cvxpy_internals import AffAtom, Atom, Cone
from cvxreg.errors import InputError
from cvxreg.general import attributes
from cvxreg.general.affine import Affine, applied, flat, numbered, reduced_to, selection, stacked, summed
from cvxreg.general.curved import Argument, Curved, kind_of
from cvxreg.general.definite import EPS
from cvxreg.general.program import ConstraintRows, NumericProgram, Rounded, Squares, Variable
from cvxreg.general.statement import Statement, children, vetted

_COLUMNS_PER_ENTRY = 4  # the most that an entry of any node can need


def lowered(statement: Statement) -> NumericProgram:
    return _Lowering(statement.rewritten(vetted)).program()


class _Lowering:
    """Its matrices have a first column for the constant 1, and room for all the columns that may follow."""

    def __init__(self, statement: Statement) -> None:
        self.statement = statement
        self.required = attributes.requirements(statement)
        self.width = 1 + _COLUMNS_PER_ENTRY * _entries(
            [statement.objective, *statement.constraints.values(), *self.required.values()]
        )
        # The values of the objective's squares need no columns, so theirs are borrowed from the far end.
        self.used, self.borrowed = 0, self.width
        self.blocks: list[tuple[Affine, bool, np.ndarray]] = []  # rows; whether equalities; what each defines
        self.height = 0
        self.definitions: list[slice] = []
        self.steps: list[Callable[[np.ndarray], None]] = []
        self.curved: list[Curved] = []
        self.squares: list[tuple[Squares, np.ndarray]] = []  # each with the borrowed column of each entry
        self.known: dict[tuple[int, bool], Affine] = {}
        self.variables, self.leaves = {}, {}
        for name, x in statement.variables.items():
            basis = attributes.basis(x)
            columns, own = self.columns(basis.shape[1])
            self.variables[name], self.leaves[x.id] = Variable(columns, x.shape, basis), Affine(basis @ own.M)

    def columns(self, count: int) -> tuple[slice, Affine]:
        start, self.used = self.used, self.used + count
        return slice(start, self.used), Affine(selection(1 + np.arange(start, self.used), self.width))

    def rows(self, x: Affine, equal: bool, defines: np.ndarray | None = None) -> slice:
        rows = slice(self.height, self.height + x.size)
        self.height = rows.stop
        self.blocks.append((x, equal, np.full(x.size, -1) if defines is None else defines))
        if defines is not None:
            self.definitions.append(rows)
        return rows

    def computed(self, count: int, value: Callable[[np.ndarray], np.ndarray]) -> tuple[slice, Affine]:
        """New columns, and how to fill them from the earlier ones."""
        columns, own = self.columns(count)

        def step(z: np.ndarray) -> None:
            z[1:][columns] = value(z)

        self.steps.append(step)
        return columns, own

    def read(self, node: Any, top: bool = False) -> Affine:
        """`top` says that only affine atoms stand between it and the objective."""
        if (key := (id(node), top)) not in self.known:
            self.known[key] = self._read(node, top)
        return self.known[key]

    def _read(self, node: Any, top: bool) -> Affine:
        if isinstance(node, cp.Variable):
            return self.leaves[node.id]
        if not isinstance(node, Atom) and node.variables():
            raise InputError(f"cvxreg cannot look inside {type(node).__name__}. State it with constraints.")
        if not node.variables():
            return Affine.constant(node.value, self.width)
        kind = kind_of(node)
        if kind == "cumsum" and node.ndim == 1 and node.is_real():
            return self.running_total(self.read(node.args[0]))
        if isinstance(node, AffAtom) or (node.is_atom_convex() and node.is_atom_concave()):
            return applied(node, partial(self.read, top=top))
        if not any(arg.is_complex() for arg in node.args) and (found := self.piecewise_linear(node)):
            return found
        return (top and self.quadratic(node)) or self.atom(node)

    def running_total(self, x: Affine) -> Affine:
        """By differences, since its own matrix is a full triangle."""
        columns, total = self.computed(x.size, lambda z: np.cumsum(x.at(z)))
        self.rows(total - total.take(np.arange(x.size) - 1) - x, True, np.arange(columns.start, columns.stop))
        return total

    def largest(self, pieces: Affine, into: np.ndarray, size: int) -> Affine:
        """An e that is at least each of its pieces."""

        def value(z: np.ndarray) -> np.ndarray:
            found = np.full(size, -np.inf)
            np.maximum.at(found, into, pieces.at(z))
            return found

        columns, e = self.computed(size, value)
        self.rows(pieces - e.take(into), False, columns.start + into)
        return e

    def absolute(self, x: Affine, into: np.ndarray | None = None, size: int = 0) -> Affine:
        into = np.arange(x.size) if into is None else into
        return self.largest(stacked([x, -x]), np.tile(into, 2), size or x.size)

    def piecewise_linear(self, node: Any) -> Affine | None:
        kind = kind_of(node)
        if kind in ("maximum", "minimum"):
            pieces = stacked([self.read(arg).broadcast(arg.shape, node.shape) for arg in node.args])
            into = np.tile(np.arange(node.size), len(node.args))
        elif kind in ("max", "min"):
            pieces, into = self.read(node.args[0]), reduced_to(node)
        elif kind == "abs":
            return self.absolute(self.read(node.args[0]))
        elif kind == "norm_inf":
            return self.absolute(self.read(node.args[0]), reduced_to(node), node.size)
        elif kind == "norm1":
            return summed(self.absolute(self.read(node.args[0])), reduced_to(node), node.size)
        else:
            return None
        if kind.startswith("max"):
            return self.largest(pieces, into, node.size)
        return -self.largest(-pieces, into, node.size)

    def quadratic(self, node: Any) -> Affine | None:
        kind, (arg, *others) = kind_of(node), node.args
        if any(other.variables() for other in others):
            return None
        if kind == "quad_over_lin":
            x, into = self.read(arg), reduced_to(node)
            if x.is_complex:
                x, into = _real(x), np.tile(into, 2)
            return self.square(x, sp.eye_array(x.size) / float(flat(others[0].value)[0]), into, node.size)
        if arg.is_complex():
            return None
        each, identity = np.arange(arg.size), sp.eye_array(arg.size)
        if kind == "QuadForm" and others[0].is_real():
            Q = sp.csr_array(others[0].value)
            return self.square(self.read(arg), (Q + Q.T) / 2, 0 * each, 1)
        if kind.lower() == "power" and node.p.value == 2:
            return self.square(self.read(arg), identity, each, arg.size)
        if kind in ("huber", "HuberAtom"):  # the least of n² + 2M|x − n|
            x, M = self.read(arg), float(node.M.value)
            _, n = self.computed(x.size, lambda z: np.clip(x.at(z), -M, M))
            return self.square(n, identity, each, x.size) + self.absolute(x - n).scaled(
                np.full(x.size, 2 * M)
            )
        return None

    def square(self, x: Affine, Q: Any, into: np.ndarray, size: int) -> Affine:
        """Borrowed columns for xᵀQx, whose coefficients in the objective will become its weights."""
        M, rows = x.M, None
        if x.error is None and (np.diff(M.indptr) == 1).all() and (M.data == 1).all() and M.indices.all():
            columns = M.indices - 1
        else:
            t, rows = self.argument(x, (x.size,))
            columns = np.arange(t.columns.start, t.columns.stop)
        self.borrowed -= size
        self.squares.append((Squares(columns, sp.csr_array(Q), rows), self.borrowed + into))
        return Affine(selection(self.borrowed + np.arange(size), self.width))

    def argument(self, x: Affine, shape: tuple[int, ...]) -> tuple[Argument, slice]:
        """Columns t of its own, and the rows t − x = 0."""
        parts = _real(x)
        columns, t = self.computed(parts.size, parts.at)
        rows = self.rows(t - parts, True, np.arange(columns.start, columns.stop))
        return Argument(columns, shape, x.is_complex), rows

    def atom(self, node: Any) -> Affine:
        read = [self.read(arg) if arg.variables() else None for arg in node.args]
        arguments = [
            self.argument(x, arg.shape)[0] if x else _frozen(arg)
            for x, arg in zip(read, node.args, strict=True)
        ]
        columns, e = self.columns(node.size)
        self.curved.append(part := Curved(node, arguments, columns))
        self.steps.append(lambda z: part.lift(z[1:]))
        return e

    def constraint(self, name: str, source: Any, declared: bool) -> ConstraintRows:
        if isinstance(source, Cone):
            read = [self.read(arg) for arg in source.args]  # first, so that the cone's rows stand together
            pairs = [self.argument(x, arg.shape) for x, arg in zip(read, source.args, strict=True)]
            self.curved.append(cone := Curved(source, [t for t, _ in pairs]))
            parts = [Argument(rows, t.shape, t.is_complex) for t, rows in pairs]
            return ConstraintRows(name, source, parts, cone, declared)
        x = self.read(source.expr)
        equal = isinstance(source, cp.constraints.Equality | cp.constraints.Zero)
        x = -x if isinstance(source, cp.constraints.NonNeg) else x
        limits = x.at(np.eye(1, self.width)[0]) if np.isinf(x.M.data).any() else np.zeros(1)
        if not equal and (limits == -np.inf).any():  # no limit at all
            x = x.take(np.where(limits == -np.inf, -1, np.arange(x.size)))
        return ConstraintRows(
            name, source, [Argument(self.rows(_real(x), equal), source.shape, x.is_complex)], None, declared
        )

    def program(self) -> NumericProgram:
        statement = self.statement
        objective = self.read(statement.objective, top=True).part("real")
        constraints = [self.constraint(name, source, False) for name, source in statement.constraints.items()]
        constraints += [self.constraint(name, source, True) for name, source in self.required.items()]
        self.rows(Affine.constant(np.empty(0), self.width), False)  # so that there is something to stack

        n, rows = self.used, stacked([x for x, _, _ in self.blocks])
        rows.M.eliminate_zeros()
        weights = statement.sense * objective.M.toarray()[0]
        errors = np.zeros(self.width) if objective.error is None else objective.error.toarray()[0]
        if not (np.isfinite(rows.M.data).all() and np.isfinite(weights).all()):
            raise InputError("The problem's data holds NaN, or an infinity that is not a mere absent limit.")
        squares = [
            Squares(one.columns, selection(numbered(at.shape), len(at), 2 * weights[at]) @ one.Q, one.rows)
            for one, at in self.squares
        ]
        unweighted, steps, width = self.squares, self.steps, self.width

        def complete(z: np.ndarray) -> np.ndarray:
            whole = np.zeros(width)
            whole[0], whole[1 : n + 1] = 1, z
            for step in steps:
                step(whole)
            return whole[1 : n + 1]

        def rounded() -> Rounded:
            E = sp.csr_array(rows.M.shape) if rows.error is None else rows.error
            share = 2 * (errors + (len(unweighted) + 4) * EPS * np.abs(weights))
            terms = [(one.columns, sp.diags_array(share[at]) @ abs(one.Q)) for one, at in unweighted]
            return Rounded(_placed(terms, n), errors[1 : n + 1], errors[0], E[:, 1 : n + 1], flat(E[:, :1]))

        return NumericProgram(
            P=_placed([(one.columns, one.Q) for one in squares], n),
            q=weights[1 : n + 1],
            A=rows.M[:, 1 : n + 1],
            b=flat(rows.M[:, :1]),
            equal=np.concatenate([np.full(x.size, equal) for x, equal, _ in self.blocks]),
            curved=self.curved,
            constant=weights[0],
            sense=statement.sense,
            variables=self.variables,
            constraints=constraints,
            squares=squares,
            defines=np.concatenate([defines for _, _, defines in self.blocks]),
            definitions=self.definitions,
            complete=complete,
            rounded=rounded,
        )


def _entries(nodes: list[Any]) -> int:
    """Of all the nodes under these that are not plain constants."""
    sizes: dict[int, int] = {}
    while nodes:
        if id(node := nodes.pop()) not in sizes:
            needs_columns = isinstance(node, Cone) or not isinstance(node, AffAtom | cp.Constant)
            own = node.size + sum(
                arg.size for arg in children(node) if arg.variables() or isinstance(node, cp.Constraint)
            )
            sizes[id(node)] = own if needs_columns or kind_of(node) == "cumsum" else 0
            nodes += [arg for arg in children(node) if arg.variables()]
    return sum(sizes.values())


def _real(x: Affine) -> Affine:
    return stacked([x.part("real"), x.part("imag")]) if x.is_complex else x


def _frozen(constant: Any) -> Any:
    """At its parameters' present values."""
    return cp.Constant(constant.value) if constant.parameters() else constant


def _placed(terms: list[tuple[np.ndarray, Any]], n: int) -> sp.csr_array:
    """The sum of these matrices, each in its own rows and columns."""
    entries = [(columns, Q.tocoo()) for columns, Q in terms]
    if not entries:
        return sp.csr_array((n, n))
    data = np.concatenate([Q.data for _, Q in entries])
    rows = np.concatenate([columns[Q.row] for columns, Q in entries])
    return sp.csr_array(
        (data, (rows, np.concatenate([columns[Q.col] for columns, Q in entries]))), shape=(n, n)
    )
