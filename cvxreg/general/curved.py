"""The atoms and cones that no linear row can state. Each has columns of its own for its arguments."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import cvxpy as cp
import numpy as np

from cvxreg.errors import InputError
from cvxreg.general.affine import flat
from cvxreg.general.statement import substituted

_TINY = 1e-300
_OF_DEGREE_ONE = {
    *("abs", "norm1", "norm_inf", "Pnorm", "GeoMean", "sum_largest", "cummax", "SuppFuncAtom"),
    *("lambda_max", "lambda_sum_largest", "sigma_max", "normNuc", "PerspectiveAtom", "perspective"),
}


def kind_of(node: Any) -> str:
    return type(node).__name__.removesuffix("Approx")


@dataclass(frozen=True)
class Argument:
    columns: slice  # a complex one has its real parts and then its imaginary ones
    shape: tuple[int, ...]
    is_complex: bool

    def of(self, z: Any) -> Any:
        """From an array or a CVXPY expression."""
        entries = z[self.columns]
        if self.is_complex:
            half = entries.size // 2
            entries = entries[:half] + 1j * entries[half:]
        return entries.reshape(self.shape, order="F")


@dataclass(frozen=True, eq=False)
class Curved:
    """e ≥ atom(t), or e ≤ it for a concave one; or, with no `result`, t in a cone."""

    node: Any
    arguments: list[Any]  # an `Argument`, or a constant
    result: slice | None = None

    @cached_property
    def columns(self) -> np.ndarray:
        """Of t."""
        own = [x.columns for x in self.arguments if isinstance(x, Argument)]
        return np.concatenate([np.arange(span.start, span.stop) for span in own])

    @cached_property
    def sign(self) -> int:
        return 1 if self.node.is_atom_convex() else -1

    @cached_property
    def degree(self) -> float | None:
        """Of its homogeneity."""
        kind, varying = kind_of(self.node), [isinstance(x, Argument) for x in self.arguments]
        if self.result is None or kind in _OF_DEGREE_ONE:
            return 1.0
        if kind.lower() == "power":
            return float(self.node.p.value)
        if kind in ("quad_over_lin", "QuadForm", "MatrixFrac"):
            return 2.0 * varying[0] + (1 if kind == "QuadForm" else -1) * varying[1]
        if kind in ("rel_entr", "kl_div") and all(varying):
            return 1.0
        return -1.0 if kind == "tr_inv" else None

    def on(self, arguments: list[Any]) -> tuple[Any, list[Any]]:
        """The atom or cone of other arguments, and any constraints that this takes."""
        if not hasattr(self.node, "f_recession"):
            return self.node.copy(arguments), []
        # A perspective takes only bare variables, and holds them in its function too.
        bare = [cp.Variable(x.shape, nonneg=k == 0) for k, x in enumerate(arguments)]
        new = {old.id: x for old, x in zip(self.node.args[1:], bare[1:], strict=True)}
        f, recession = (g if g is None else substituted(g, new) for g in (self.node.f, self.node.f_recession))
        return cp.perspective(f, bare[0], recession), [x == t for x, t in zip(bare, arguments, strict=True)]

    @cached_property
    def alone(self) -> Any:
        """The atom of plain variables."""
        fresh = [
            cp.Variable(x.shape, complex=x.is_complex) if isinstance(x, Argument) else x
            for x in self.arguments
        ]
        return self.on(fresh)[0]

    def values(self, z: np.ndarray) -> list[Any]:
        return [x.of(z) if isinstance(x, Argument) else x.value for x in self.arguments]

    def lift(self, z: np.ndarray) -> None:
        """Set e from t. An argument below its domain is brought to the edge, and its row is then violated."""
        own = {x.id: t for x, t in zip(self.alone.args, self.arguments, strict=True)}
        for limit in self.alone.domain:
            if isinstance(limit, cp.constraints.Inequality) and limit.args[0].is_constant():
                if isinstance(t := own.get(limit.args[1].id), Argument):
                    z[t.columns] = np.maximum(z[t.columns], flat(limit.args[0].value))
        try:
            z[self.result] = np.real(flat(self.alone.numeric(self.values(z))))
        except (ValueError, AssertionError, np.linalg.LinAlgError):  # how CVXPY says "outside the domain"
            z[self.result] = self.sign * math.inf

    def constraints(self, z: Any, size: float) -> list[Any]:
        """On an expression for the columns. t is about `size`, which is divided out where that is exact."""
        kind = kind_of(self.node)
        size = size if self.degree is not None or kind in ("log", "log_det") else 1.0
        node, needed = self.on([x.of(z) / size if isinstance(x, Argument) else x for x in self.arguments])
        if self.result is None:
            return [node]
        if self.degree is not None:
            e = z[self.result] / size**self.degree
        else:
            e = z[self.result] - math.log(size) * (self.arguments[0].shape[0] if kind == "log_det" else 1)
        return [self.sign * (cp.vec(node, order="F") - e) <= 0, *needed]

    def recession(self, d: Any) -> list[Any]:
        """Constraints under which it still holds, however far the columns move along d."""
        if self.degree == 1:
            return self.constraints(d, 1.0)
        found = [self.sign * d[self.result] >= 0]
        for k, x in enumerate(self.arguments):
            if isinstance(x, Argument):
                rises, falls = self.alone.is_incr(k), self.alone.is_decr(k)
                if falls if self.sign > 0 else rises:
                    found.append(d[x.columns] >= 0)
                elif kind_of(self.node) in ("exp", "logistic", "log_sum_exp"):
                    found.append(d[x.columns] <= 0)
                else:
                    found.append(d[x.columns] == 0)
        return found

    def outside(self, z: np.ndarray, dual: bool = False) -> np.ndarray:
        """For a cone: about how far each member of z is from it, or from its dual cone."""
        node, kind, values = self.node, kind_of(self.node), self.values(z)
        if kind == "PSD":
            return -np.linalg.eigvalsh((values[0] + np.swapaxes(values[0], -1, -2).conj()) / 2)[..., 0]
        if kind == "SOC":
            return _length(values[1], node.axis) - flat(values[0])
        if kind == "RSOC":
            t, u = flat(values[0]), flat(values[1])
            return np.hypot(_length(values[2], node.axis), (t - u) / math.sqrt(2)) - (t + u) / math.sqrt(2)
        if kind == "ExpCone":
            x, y, z = (-values[1], -values[0], math.e * values[2]) if dual else values
            near, high = np.maximum(y, _TINY), np.maximum(z, _TINY)
            moves = np.minimum(near * np.exp(x / near) - high, x - near * (np.log(high) - np.log(near)))
            return np.maximum(moves, np.maximum(-y, -z))
        if kind == "PowCone3D":
            alpha = np.broadcast_to(node.alpha.value, values[0].shape or (1,)).reshape(values[0].shape)
            W, alpha, axis = np.array(values[:2]), np.array([alpha, 1 - alpha]), 0
        elif kind == "PowConeND":
            W, alpha, axis = values[0], node.alpha.value, node.axis
        else:
            raise InputError(f"A constraint of the kind {kind} cannot be checked.")
        W = W / alpha if dual else W
        return np.maximum(
            np.abs(values[-1]) - np.prod(np.maximum(W, 0) ** alpha, axis=axis), -W.min(axis=axis)
        )


def _length(X: np.ndarray, axis: int) -> np.ndarray:
    return np.linalg.norm(np.atleast_1d(X), axis=axis)
