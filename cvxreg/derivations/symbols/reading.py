"""From CVXPY's expressions to formulas, with the data shown by name."""

from __future__ import annotations

from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

import cvxpy as cp
import numpy as np

from cvxreg.derivations.calling import Function, UserCodeError
from cvxreg.derivations.instances import Source, arguments_of
from cvxreg.derivations.statements import Statement, build, children, dense
from cvxreg.derivations.symbols import terms
from cvxreg.derivations.symbols.constants import Constants
from cvxreg.derivations.symbols.terms import TWO, ZERO, Term

_SIZES = {"n": 17, "p": 11}
_UNSEEN = {"Promote", "broadcast_to", "reshape", "psd_wrap", "nsd_wrap", "symmetric_wrap", "nonneg_wrap"}
_SIGNS = {"Inequality": "≤", "Equality": "=", "Zero": "=", "NonPos": "≤", "NonNeg": "≥", "PSD": "⪰"}
_NORMS = {"norm1": "1", "norm_inf": "∞", "normNuc": "*", "sigma_max": "2"}
_ATOMS: dict[str, Any] = {
    "AddExpression": lambda *parts: terms.add(parts),
    "NegExpression": terms.negative,
    "MulExpression": terms.matmul,
    "multiply": terms.entrywise,
    "DivExpression": lambda a, b: terms.product([a], [b]),
    "transpose": terms.transpose,
    "abs": lambda a: terms.apply("abs", a),
    "QuadForm": lambda x, P: terms.matmul(x, terms.matmul(P, x)),
    "Hstack": lambda *parts: Term("stack", parts, ndim=1),
}


@dataclass(frozen=True)
class Formulas:
    """A statement in symbols."""

    sense: int
    objective: Term
    constraints: dict[str, Term]
    domains: list[Term]  # what the variables' attributes require
    variables: dict[str, Term]


class Reader:
    """Reads the parts of one statement as formulas."""

    def __init__(self, statement: Statement, constants: Constants | None = None) -> None:
        self.statement, self.constants = statement, constants or Constants({}, {})
        self._names = {variable.id: name for name, variable in statement.variables.items()}

    @classmethod
    def of(cls, function: Function, source: Source | None = None) -> Reader:
        """A statement function, built once from data that knows its own names."""
        source = source or Source(arguments_of(function))
        if source.instances is None:
            # An RBF matrix has full rank and is no product of X, so it is never mistaken for one.
            generic = replace(source, kernels=("RBF",))
            drawn = generic.generate(np.random.default_rng(0), 0, "offset data", *_SIZES.values())
            # Round parameters would be mistaken for the statement's own numbers.
            nudged = {name: value * (1 - np.pi / 1e5) for name, value in drawn.scalars.items()}
            arguments = drawn.having(
                {k: value for k, value in nudged.items() if source.allows(k, value)}
            ).arguments
        else:
            arguments = next(source.draw(0, 1)).arguments
        constants = Constants(arguments, _SIZES if source.instances is None else {})
        try:
            statement = build(function, constants.traced)
        except UserCodeError:  # code that needs true floats: its constants get plainer names
            statement = build(function, arguments)
        constants.learn(statement.scope)
        return cls(statement, constants)

    def formulas(self) -> Formulas:
        statement = self.statement
        return Formulas(
            statement.sense,
            self.read(statement.objective),
            {name: self.read(constraint) for name, constraint in statement.constraints.items()},
            [self.read(bound) for variable in statement.variables.values() for bound in variable.domain],
            {name: self.read(variable) for name, variable in statement.variables.items()},
        )

    def read(self, node: Any) -> Term:
        kind = type(node).__name__.removesuffix("Atom")
        if isinstance(node, cp.Variable):
            return Term("variable", text=self._names.get(node.id, node.name()), ndim=node.ndim)
        if isinstance(node, cp.Parameter):
            return Term("symbol", text=node.name(), ndim=node.ndim)
        if isinstance(node, cp.Constant):
            large = node.size > 100_000  # perhaps sparse, and not worth a search
            return (
                Term("symbol", text="M", ndim=node.ndim) if large else self.constants.name(dense(node.value))
            )
        if kind == "quad_over_lin" and (form := self._quadratic_form(node.args[0])):
            return terms.product([form], [self.read(node.args[1])])
        parts = [self.read(argument) for argument in children(node)]
        if isinstance(node, cp.Constraint):
            return _constraint(kind, parts)
        if kind in _UNSEEN:
            return parts[0]
        if kind in _ATOMS:
            return _ATOMS[kind](*parts)
        return self._atom(node, kind, parts)

    def _atom(self, node: Any, kind: str, parts: list[Term]) -> Term:
        """An atom that carries data of its own. One that we do not know is written as a call."""
        if not parts:
            return Term("text", text=str(node), ndim=node.ndim)
        if node.ndim == 0:
            if kind == "Sum":
                return terms.total(parts[0])
            if kind == "quad_over_lin":
                size = (
                    Term("norm", (parts[0],), "F" if parts[0].ndim > 1 else "") if parts[0].ndim else parts[0]
                )
                return terms.product([terms.apply("power", size, TWO)], [parts[1]])
            if kind in _NORMS or kind.startswith("Pnorm"):
                order = _NORMS.get(kind) or str(node.p)
                return Term("norm", (parts[0],), "F" if order == "2" and _is_flattened(node) else order)
        if kind.lower().startswith("power"):
            exponent = Fraction(float(node.p.value)).limit_denominator(1000)
            if exponent == Fraction(1, 2):
                return terms.apply("sqrt", parts[0])
            return terms.apply("power", parts[0], terms.number(exponent))
        if kind == "maximum" and parts[1:] == [ZERO]:
            return terms.apply("positive", parts[0])
        if kind in ("index", "special_index"):
            return Term("index", (parts[0],), _key(node), node.ndim)
        if kind == "huber":
            parts.append(self.read(node.M))
        if getattr(node, "axis", None) is not None:
            parts.append(Term("text", text=f"axis={node.axis}"))
        name = {"maximum": "max", "minimum": "min", "Trace": "tr", "trace": "tr"}.get(kind, kind.lower())
        return Term("call", tuple(parts), name, node.ndim)

    def _quadratic_form(self, inner: Any) -> Term | None:
        """‖Lᵀa‖² as aᵀKa, when L is a factor of an argument K."""
        if type(inner).__name__ != "MulExpression" or inner.ndim != 1 or not inner.args[0].is_constant():
            return None
        factor = inner.args[0]
        for name, matrix in self.constants.given.items():
            if matrix.shape == factor.shape[-1:] * 2 and np.allclose(
                matrix, dense((factor.T @ factor).value)
            ):
                return _ATOMS["QuadForm"](self.read(inner.args[1]), Term("symbol", text=name, ndim=2))
        return None


def _constraint(kind: str, parts: list[Term]) -> Term:
    if kind == "SOC":
        return terms.relation(Term("norm", (parts[1],), "2"), "≤", parts[0])
    if kind not in _SIGNS:
        return terms.relation(Term("stack", tuple(parts), ndim=1), "∈", Term("text", text=kind))
    left, right = map(terms.opened, (*parts, ZERO)[:2])
    if kind == "Inequality" and not left.variables:  # CVXPY stores ξ ≥ 0 as 0 ≤ ξ
        return terms.relation(right, "≥", left)
    return terms.relation(left, _SIGNS[kind], right)


def _is_flattened(norm: Any) -> bool:
    inner = norm.args[0]
    return type(inner).__name__ == "reshape" and inner.args[0].ndim > 1


def _key(node: Any) -> str:
    """An index as Python writes it."""
    if type(node).__name__ == "special_index":
        return "…"
    texts = []
    for part, length in zip(node.key, node.args[0].shape, strict=False):
        if part.stop == part.start + 1:
            texts.append(str(part.start))
        else:
            stop = "" if part.stop in (None, length) else part.stop - length if length > 10 else part.stop
            texts.append(f"{part.start or ''}:{stop}" + (f":{part.step}" if part.step != 1 else ""))
    return ",".join(texts)
