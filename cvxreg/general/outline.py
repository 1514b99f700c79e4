"""A part of a built CVXPY problem in words, for messages. Its arrays have no names, so they are not shown."""

from __future__ import annotations

from fractions import Fraction
from typing import Any

import cvxpy as cp

from cvxreg.general.statement import Statement, children, dense
from cvxreg.symbolic import terms
from cvxreg.symbolic.notation import plain
from cvxreg.symbolic.terms import Term

_UNSEEN = ("Promote", "broadcast_to", "reshape", "psd_wrap")
_SIGNS = {"Inequality": "≤", "Equality": "=", "Zero": "=", "NonPos": "≤", "NonNeg": "≥", "PSD": "⪰"}
_OPERATORS: dict[str, Any] = {
    "AddExpression": terms.add,
    "NegExpression": terms.neg,
    "MulExpression": terms.mul,
    "multiply": terms.mul,
    "DivExpression": terms.div,
}


def outline(statement: Statement, node: Any) -> str:
    names = {variable.id: name for name, variable in statement.variables.items()}

    def read(node: Any) -> Term:
        kind, parts = type(node).__name__, [read(argument) for argument in children(node)]
        if isinstance(node, cp.Variable | cp.Parameter):
            return terms.variable(names.get(node.id, node.name()))
        if isinstance(node, cp.Constant):
            value = dense(node.value).item() if node.size == 1 else None
            known = isinstance(value, int | float) and abs(value) < float("inf")
            return (
                terms.number(Fraction(f"{value:.6g}"))
                if known
                else Term("text", data=f"[{'×'.join(map(str, node.shape))}]")
            )
        if kind in _SIGNS:
            left, right = parts[0], parts[1] if len(parts) > 1 else terms.ZERO
            if kind == "Inequality" and not node.args[0].variables():  # CVXPY stores ξ ≥ 0 as 0 ≤ ξ
                return terms.relation(right, "≥", left)
            return terms.relation(left, _SIGNS[kind], right)
        if kind == "index":
            keys = ", ".join(map(_key, node.key, node.args[0].shape))
            inner = plain(parts[0]) if isinstance(node.args[0], cp.Variable) else f"({plain(parts[0])})"
            return Term("text", data=f"{inner}[{keys}]")
        if kind in _UNSEEN:
            return parts[0]
        return (
            _OPERATORS[kind](*parts)
            if kind in _OPERATORS
            else Term("call", tuple(parts), kind.lower().removesuffix("approx"))
        )

    return plain(read(node))


def _key(key: slice, length: int) -> str:
    start, stop, step = key.indices(length)
    if stop == start + 1:
        return str(start)
    return f"{start or ''}:{stop if stop != length else ''}" + (f":{step}" if step != 1 else "")


def brief(statement: Statement, node: Any) -> str:
    """Short enough for a cell of a table."""
    text = outline(statement, node)
    return text if len(text) <= 44 else f"{text[:21]} … {text[-20:]}"
