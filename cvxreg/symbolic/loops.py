"""From the body of a loop over rows to one formula for all the rows."""

from __future__ import annotations

from dataclasses import replace

from cvxreg.symbolic import terms
from cvxreg.symbolic.shapes import UnreadableError
from cvxreg.symbolic.terms import Term

ENTRYWISE = ("abs", "pos", "maximum", "exp", "log", "entr", "rel_entr", "logistic", "huber")


def in_loop(term: Term) -> bool:
    return any(part.op in ("row", "counter") for part in term.walk())


def stacked(term: Term) -> Term:
    """The term's value at each pass of the loop, along a new first axis."""
    op, args = term.op, term.args
    if op == "row" and not in_loop(args[0]):
        return args[0]
    if term.ndim < 2 and op in ("add", "mul", "power", "relation", *ENTRYWISE):
        parts = [_aligned(argument, term.ndim) for argument in args]
        if op in ("add", "mul"):
            return (terms.add if op == "add" else terms.mul)(*parts)
        return replace(term, args=tuple(parts), shape=terms.joint_shape(*parts))
    if op == "matmul":
        looped, other = args if in_loop(args[0]) else args[::-1]
        if looped.ndim == 1 and not in_loop(other):
            return terms.matmul(stacked(looped), terms.transpose(other))
        if not term.ndim:
            return terms.total(terms.mul(stacked(looped), stacked(other)), 1)
    if args and args[0].ndim == 1:
        if op in ("sum", "sum_squares"):
            return terms.total(terms.power(stacked(args[0]), 1 if op == "sum" else 2), 1)
        if op in ("norm", "max", "log_sum_exp"):
            return terms.reduction(op, stacked(args[0]), *args[1:], axis=1)
    raise UnreadableError(f"{op} inside a loop over rows")


def _aligned(argument: Term, ndim: int) -> Term:
    if not in_loop(argument):
        return argument
    rows = stacked(argument)
    return terms.reshape(rows, (*rows.shape, 1)) if argument.ndim < ndim else rows
