"""A copy of a problem in units of its own, so that no verdict depends on the user's."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

from cvxreg.derivations.lagrangian import is_cone, is_equality
from cvxreg.derivations.solving import largest
from cvxreg.derivations.statements import Statement, children, dense, factored, rewritten, substituted
from cvxreg.errors import InputError

_STRUCTURE = ("symmetric", "diag", "PSD", "NSD", "hermitian", "complex", "imag")
_SIGNS = ("nonneg", "nonpos", "pos", "neg")
_PROBE = 0.1  # the share of its unit by which a variable is moved to see what depends on it


@dataclass(frozen=True, eq=False)
class Scaled:
    """The problem in new variables z = x / unit. Nothing done to it touches the user's."""

    statement: Statement
    point: dict[str, np.ndarray]  # z at the user's values
    units: dict[str, np.ndarray]
    bounds: dict[str, list[cp.Constraint]]  # what each variable's attributes require

    @classmethod
    def of(cls, original: Statement) -> Scaled:
        units, variables, point, replacements = _units(original), {}, {}, {}
        for name, x in original.variables.items():
            attributes = {key: True for key in (*_STRUCTURE, *_SIGNS) if x.attributes[key]}
            if x.attributes["sparsity"]:
                attributes["sparsity"] = x.attributes["sparsity"]
            z = variables[name] = cp.Variable(x.shape, name=name, **attributes)
            if x.ndim == 0 or any(x.attributes[key] for key in _STRUCTURE):
                units[name] = units[name].max()  # one unit keeps the structure
            replacements[x.id], point[name] = cp.multiply(units[name], z), dense(x.value) / units[name]

        def copy(node: Any) -> Any:
            if isinstance(node, cp.Variable):
                return replacements[node.id]
            if isinstance(node, cp.Parameter):
                return cp.Constant(node.value)
            if hasattr(node, "f_recession"):
                # A perspective must be given a bare variable: s·f(x/s) at s = uz is u times z·f((x/u)/z).
                unit, z = replacements[node.args[0].id].args
                shrunk = {x.id: replacements[x.id] / unit for x in node.f.variables()}
                recession = None if node.f_recession is None else substituted(node.f_recession, shrunk)
                return unit * cp.perspective(substituted(node.f, shrunk), z, recession)
            copied = node.copy([copy(argument) for argument in node.args]) if children(node) else node
            if {x.id for x in copied.variables()} & {*replacements}:
                raise InputError(
                    f"check_kkt cannot look inside {type(node).__name__}. State it with constraints."
                )
            return square if (square := factored(copied)) is not None else copied

        constraints = {name: copy(constraint) for name, constraint in original.constraints.items()}
        bounds = {name: [copy(bound) for bound in x.domain] for name, x in original.variables.items()}
        return cls(
            Statement(original.sense, copy(original.objective), constraints, variables), point, units, bounds
        )

    def value(self, expression: cp.Expression, point: dict[str, np.ndarray] | None = None) -> np.ndarray:
        for name, z in self.statement.variables.items():
            z.save_value((point or self.point)[name])
        return dense(expression.value).reshape(expression.shape)

    def variation(self, expression: cp.Expression) -> np.ndarray:
        """About how much each entry changes when the variables change by one unit."""
        rng = np.random.default_rng(0)
        values = [self.value(expression)]
        for probe in range(6):
            moved = {}
            for name, z in self.statement.variables.items():
                here = self.point[name]
                steps: tuple[Any, ...] = (1.0, -1.0, here, -here, *rng.choice([-1.0, 1.0], (2, *z.shape)))
                definite = z.attributes["PSD"] or z.attributes["NSD"] or z.attributes["diag"]
                step = steps[probe] * np.eye(z.shape[-1]) if definite else steps[probe]
                symmetric = z.attributes["symmetric"] and np.ndim(step)
                moved[name] = here + _PROBE * ((step + np.swapaxes(step, -1, -2)) / 2 if symmetric else step)
            try:
                values.append(self.value(expression, moved))
            except ValueError:  # outside an atom's domain
                continue
        finite = np.where(np.isfinite(values), values, np.nan)
        return np.nan_to_num(np.nanmax(abs(finite - np.nanmedian(finite, axis=0)), axis=0)) / _PROBE

    def balanced(self, statement: Statement) -> Statement:
        """The same problem with its rows, and the arguments of its norms and squares, near 1."""

        def rescale(node: Any) -> cp.Expression | None:
            kind = type(node).__name__
            degree: float | None = (
                2 if kind == "quad_over_lin" else 1 if kind.startswith(("Pnorm", "norm", "abs")) else None
            )
            degree = float(node.p.value) if kind.lower().startswith("power") else degree
            if degree is None or node.is_constant() or kind == "normcdf":
                return None
            size = largest(self.variation(node.args[0])) or 1.0
            return size**degree * node.copy([node.args[0] / size, *node.args[1:]])

        constraints = {}
        for name, constraint in statement.constraints.items():
            inner = rewritten(constraint, rescale)
            constraints[name] = inner.copy([side / self.row_size(constraint) for side in inner.args])
        return replace(statement, objective=rewritten(statement.objective, rescale), constraints=constraints)

    def row_size(self, constraint: cp.Constraint) -> Any:
        """The size of the terms of each row, or one size for a whole cone."""
        sizes = [np.nan_to_num(abs(self.value(side))) + self.variation(side) for side in constraint.args]
        size = np.asarray(max(map(largest, sizes)) if is_cone(constraint) else sum(sizes))
        return np.where(size > 0, size, 1.0)


def _units(statement: Statement) -> dict[str, np.ndarray]:
    """A unit for each entry of each variable: its own size, unless that is mere noise about zero.

    What counts as noise comes from the entry's natural size: that at which it would balance the constants
    in the affine expressions that hold it, or failing those the other variables there.
    """
    sizes = {x.id: abs(dense(x.value)).ravel(order="F") for x in statement.variables.values()}
    natural = {key: np.zeros(size.shape) for key, size in sizes.items()}
    blocks = [_linear(block, rows) for block, rows in _blocks(statement) if not block.is_complex()]
    for _ in range(3):
        known = {
            key: np.where(value > 0, np.maximum(sizes[key], value / 100), 0) for key, value in natural.items()
        }
        for constant, slopes in blocks:
            rows = constant + sum(known[key] @ slope for key, slope in slopes.items())
            for key, slope in slopes.items():
                balance = slope @ rows / np.maximum(slope.power(2) @ np.ones(len(rows)), 1e-300)
                natural[key] = np.where(known[key] > 0, natural[key], np.maximum(natural[key], balance))
    units = {}
    for name, x in statement.variables.items():
        size = sizes[x.id]
        usual = np.where(natural[x.id] > 0, natural[x.id], size.max() if size.max() > 1e-6 else 1.0)
        units[name] = np.maximum(size, np.clip(size.max(), usual / 30, usual)).reshape(x.shape, order="F")
    return units


def _blocks(statement: Statement) -> Iterator[tuple[cp.Expression, Any]]:
    """The affine expressions that set a scale, each with the rows that count."""

    def inside(node: cp.Expression) -> Iterator[tuple[cp.Expression, Any]]:
        for argument in () if node.is_affine() else children(node):
            if not argument.is_affine():
                yield from inside(argument)
            elif not (argument.is_constant() or type(node).__name__ == "AddExpression"):
                yield argument, True

    yield from inside(statement.objective)
    bounds = [bound for x in statement.variables.values() for bound in x.domain]
    for constraint in (*statement.constraints.values(), *bounds):
        if is_cone(constraint):
            yield from ((argument, True) for argument in constraint.args if not argument.is_constant())
        elif not constraint.expr.is_affine():
            yield from inside(constraint.expr)
        elif not constraint.expr.is_constant():
            yield constraint.expr, is_equality(constraint) or None


def _linear(block: cp.Expression, rows: Any) -> tuple[np.ndarray, dict[int, Any]]:
    """|c| and each |A|ᵀ of Ax + c. With `rows` None only tight rows count: a far bound says nothing."""
    value = dense(block.value).ravel(order="F")
    gradients = {
        x: sp.csr_array(g if sp.issparse(g) else np.reshape(g, (x.size, -1))) for x, g in block.grad.items()
    }
    points = {x: dense(x.value).ravel(order="F") for x in gradients}
    constant = abs(value - sum(points[x] @ gradient for x, gradient in gradients.items()))
    varying = sum(abs(points[x]) @ abs(gradient) for x, gradient in gradients.items())
    constant[constant <= 1e-12 * varying] = 0
    counted = sp.diags_array(
        np.asarray(rows or abs(value) <= 0.9 * (constant + varying), dtype=float) * np.ones(len(value))
    )
    return constant, {x.id: abs(gradient) @ counted for x, gradient in gradients.items()}
