"""What the functions of CVXPY and NumPy mean, as formulas."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from cvxreg.symbolic import terms
from cvxreg.symbolic.loops import in_loop, stacked
from cvxreg.symbolic.shapes import ShapeError, Span, UnreadableError, shifted
from cvxreg.symbolic.terms import HALF, INFINITY, MINUS_ONE, ONE, TWO, ZERO, Term, entrywise, neg, reduction
from cvxreg.symbolic.tracing import Traced, axis_of, product, raised, shape_of, size_of, term_of


@dataclass(frozen=True, eq=False)
class Declaration:
    """Stands for a variable's name until the function has returned, and its local names are known."""

    name: str | None
    bounds: tuple[tuple[str, Term], ...]  # each a relation's sign and its right side


@dataclass(frozen=True)
class Objective:
    sense: int
    expr: Traced


def _variable(shape: Any = (), name: str | None = None, *, bounds: Any = None, **attributes: Any) -> Term:
    signs = {"nonneg": "≥", "pos": "≥", "nonpos": "≤", "neg": "≤", "PSD": "⪰", "NSD": "⪯"}
    chosen = [attribute for attribute, value in attributes.items() if value]
    if unknown := {*chosen} - {*signs, "symmetric"}:
        raise UnreadableError(f"a variable with the attribute {unknown.pop()}")
    limits = [(signs[attribute], ZERO) for attribute in chosen if attribute in signs]
    for sign, end in zip("≥≤", bounds or (), strict=False):
        if end is not None and term_of(end) != (INFINITY if sign == "≤" else neg(INFINITY)):
            limits.append((sign, term_of(end)))
    symmetric = bool({*chosen} & {"symmetric", "PSD", "NSD"})
    declared = terms.variable(Declaration(name, tuple(limits)), shape_of(shape), symmetric)
    if symmetric:
        terms.side(declared)
    return declared


def _objective(sense: int, expr: Any) -> Objective:
    term = term_of(expr)
    if any(size != 1 for size in term.shape):
        raise ShapeError(term.symbols)
    return Objective(sense, Traced(terms.reshape(term, ())))


def _on_terms(build: Callable[..., Term]) -> Callable[..., Term]:
    return lambda *values: build(*map(term_of, values))


def _reducing(build: Callable[[Term, int | None], Term]) -> Callable[..., Term]:
    def reduce(value: Any, axis: int | None = None, keepdims: bool = False) -> Term:
        term = term_of(value)
        axis = axis_of(term, axis)
        result = build(term, axis)
        kept = tuple(1 if axis in (None, position) else size for position, size in enumerate(term.shape))
        return terms.reshape(result, kept) if keepdims else result

    return reduce


def total(values: Any, *options: Any, **named: Any) -> Term:
    """The sum of an array's entries, or of a list that a loop may have made."""
    if isinstance(values, list):
        parts = map(term_of, values)
        return terms.add(*(terms.total(stacked(part), 0) if in_loop(part) else part for part in parts))
    return _reducing(terms.total)(values, *options, **named)


def _stack(values: Any) -> Term:
    if len(values) != 1 or not in_loop(body := term_of(values[0])):
        raise UnreadableError("arrays that are stacked")
    return stacked(body)


def _pnorm(value: Any, p: Any = 2, axis: int | None = None, keepdims: bool = False) -> Term:
    order = {"inf": INFINITY, "fro": TWO}[p.lower()] if isinstance(p, str) else term_of(p)
    if order.op == "number" and order.data < 1:
        raise UnreadableError("a p-norm with p below 1")
    return _reducing(lambda x, along: reduction("norm", x, order, axis=along))(value, axis, keepdims)


def _norm(value: Any, p: Any = 2, axis: int | None = None, keepdims: bool = False) -> Term:
    """Of a matrix, the norm that the vector norm induces."""
    term = term_of(value)
    if axis is not None or term.ndim < 2 or 1 in term.shape[1:] or (isinstance(p, str) and p == "fro"):
        return _pnorm(term, p, axis, keepdims)
    if isinstance(p, str) and p == "nuc":
        return reduction("normNuc", term)
    order = _pnorm(term, p).args[1]
    if order == TWO:
        return reduction("sigma_max", term)
    return reduction("max", _pnorm(term, 1, {ONE: 0, INFINITY: 1}[order]))


def _sum_squares(x: Term) -> Term:
    if x.op == "matmul" and x.ndim == 1 and (factor := terms.transpose(x.args[0])).op == "cholesky":
        return reduction("quad_form", x.args[1], factor.args[0])
    return reduction("sum_squares", x)


def _quad_form(x: Any, P: Any, assume_PSD: bool = False) -> Term:
    vector, matrix = term_of(x), term_of(P)
    terms.side(matrix)
    if terms.matmul(matrix, vector).ndim != 1:
        raise ShapeError(vector.symbols)
    return reduction("quad_form", vector, matrix)


def _quad_over_lin(x: Term, below: Term) -> Term:
    return reduction("quad_over_lin", x, below) if below.variables else terms.div(_sum_squares(x), below)


def _square_matrix(name: str, matrix: Term) -> Term:
    terms.side(matrix)
    return Term(name, (matrix,), shape=matrix.shape if name in ("inv", "cholesky") else ())


def _maximum(*values: Term) -> Term:
    if len(values) == 2 and ZERO in values:
        return entrywise("pos", terms.add(*values))
    return entrywise("maximum", *values)


def _huber(x: Any, M: Any = 1) -> Term:
    if (threshold := term_of(M)).ndim:
        raise ShapeError(threshold.symbols)
    return entrywise("huber", term_of(x), threshold)


def _diff(value: Any, k: int = 1, axis: int = 0) -> Term:
    term = term_of(value)
    for _ in range(k):
        along = axis_of(term, axis) or 0
        size = term.shape[along]
        steps = Term("difference", shape=(shifted(size, -1), size))
        term = terms.matmul(term, terms.transpose(steps)) if along else terms.matmul(steps, term)
    return term


def _eye(N: Any, M: Any = None, k: int = 0) -> Term:
    rows, columns = size_of(N), size_of(N if M is None else M)
    if rows == columns and not k:
        return terms.identity(rows)
    if shifted(rows, 1) != columns or k not in (0, 1):
        raise UnreadableError("np.eye that is neither square nor one row short")
    return terms.index(terms.identity(columns), Span(1, None) if k else Span(0, -1))


def outer(left: Term, right: Term) -> Term:
    if (left.ndim, right.ndim) != (1, 1):
        raise ShapeError(left.symbols | right.symbols)
    return terms.matmul(terms.reshape(left, (*left.shape, 1)), terms.reshape(right, (1, *right.shape)))


def _filled(shape: Any, value: Any) -> Term:
    return terms.broadcast(term_of(value), shape_of(shape))


def _method(name: str) -> Callable[..., Traced]:
    return lambda value, *options, **named: getattr(Traced(term_of(value)), name)(*options, **named)


_inverse = partial(_square_matrix, "inv")
_largest = _reducing(lambda x, axis: reduction("max", x, axis=axis))

# Functions of formulas alone. The tables below add those that take options.
_OF_TERMS: dict[str, Callable[..., Term]] = {
    **{name: partial(entrywise, name) for name in ("abs", "exp", "log")},
    "log1p": lambda x: entrywise("log", terms.add(ONE, x)),
    "sqrt": lambda x: raised(x, HALF),
    "square": lambda x: raised(x, TWO),
    "power": raised,
    "multiply": terms.mul,
    "matmul": product,
    "transpose": terms.transpose,
    "trace": terms.trace,
    "diag": terms.diag,
    "outer": outer,
    "maximum": _maximum,
    "minimum": lambda *values: neg(_maximum(*map(neg, values))),
}
_CVXPY_OF_TERMS: dict[str, Callable[..., Term]] = {
    **{name: partial(entrywise, name) for name in ("pos", "entr", "rel_entr", "logistic")},
    **{name: partial(reduction, name) for name in ("normNuc", "sigma_max")},
    **{name: partial(_square_matrix, name) for name in ("lambda_max", "log_det")},
    **dict.fromkeys(("psd_wrap", "Constant"), lambda x: x),
    "lambda_min": lambda x: neg(_square_matrix("lambda_max", neg(x))),
    "neg": lambda x: entrywise("pos", neg(x)),
    "inv_pos": lambda x: raised(x, MINUS_ONE),
    "kl_div": lambda x, y: terms.add(entrywise("rel_entr", x, y), neg(x), y),
    "sum_squares": _sum_squares,
    "quad_over_lin": _quad_over_lin,
    "matrix_frac": lambda x, P: _quad_form(x, _inverse(P)),
    "scalar_product": lambda x, y: terms.total(terms.mul(x, y)),
}
_NUMPY_OF_TERMS: dict[str, Callable[..., Term]] = {
    **dict.fromkeys(("asarray", "array"), lambda x: x),
    "dot": product,
    "absolute": _OF_TERMS["abs"],
    "ones_like": lambda x: terms.broadcast(ONE, x.shape),
    "zeros_like": lambda x: terms.broadcast(ZERO, x.shape),
    "inv": _inverse,
    "solve": lambda A, b: terms.matmul(_inverse(A), b),
    "cholesky": partial(_square_matrix, "cholesky"),
}
_SHARED: dict[str, Callable[..., Any]] = {
    **{name: _on_terms(build) for name, build in _OF_TERMS.items()},
    **{name: _method(name) for name in ("mean", "reshape")},
    **dict.fromkeys(("hstack", "vstack"), _stack),
    "sum": total,
    "max": _largest,
    "min": lambda x, *options, **named: neg(_largest(neg(term_of(x)), *options, **named)),
}
CVXPY: dict[str, Callable[..., Any]] = {
    **_SHARED,
    **{name: _on_terms(build) for name, build in _CVXPY_OF_TERMS.items()},
    "Variable": _variable,
    "Minimize": partial(_objective, 1),
    "Maximize": partial(_objective, -1),
    "Problem": lambda objective, constraints=(): (objective, constraints),
    "SOC": lambda t, X, axis=0: terms.relation(_pnorm(X, 2, axis), "≤", term_of(t)),
    "norm": _norm,
    "norm2": lambda x, axis=None: _norm(x, 2, axis),
    "pnorm": _pnorm,
    "norm1": lambda x, axis=None: _pnorm(x, 1, axis),
    "norm_inf": lambda x, axis=None: _pnorm(x, "inf", axis),
    "mixed_norm": lambda X, p=2, q=1: _pnorm(_pnorm(X, p, 1), q),
    "log_sum_exp": _reducing(lambda x, axis: reduction("log_sum_exp", x, axis=axis)),
    "quad_form": _quad_form,
    "huber": _huber,
    "diff": _diff,
    "tv": lambda x: _pnorm(_diff(Traced(term_of(x)).flatten()), 1),
}
NUMPY: dict[str, Callable[..., Any]] = {
    **_SHARED,
    **{name: _on_terms(build) for name, build in _NUMPY_OF_TERMS.items()},
    **dict.fromkeys(("eye", "identity"), _eye),
    "ones": lambda shape: _filled(shape, 1),
    "zeros": lambda shape: _filled(shape, 0),
    "full": _filled,
    "tile": lambda x, reps: terms.mul(_filled(reps, 1), term_of(x)),
    "norm": lambda x, ord=None, axis=None: _norm(x, "fro" if ord is None else ord, axis),
    "diff": lambda x, n=1, axis=-1: _diff(x, n, axis),
    "isscalar": lambda x: not term_of(x).ndim,
    "ndim": lambda x: term_of(x).ndim,
    "shape": lambda x: Traced(term_of(x)).shape,
}
