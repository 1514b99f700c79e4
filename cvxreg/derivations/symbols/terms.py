"""Formulas as small trees, between CVXPY's expressions and the page."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction


@dataclass(frozen=True)
class Term:
    op: str  # "variable", "symbol", "number", "text", or an operation on `args`
    args: tuple[Term, ...] = ()
    text: str = ""  # a leaf's name or digits, a function's name, a norm's subscript, a relation's sign
    ndim: int = 0

    def walk(self) -> Iterator[Term]:
        yield self
        for argument in self.args:
            yield from argument.walk()

    @property
    def variables(self) -> set[str]:
        return {term.text for term in self.walk() if term.op == "variable"}


def number(value: Fraction | float) -> Term:
    if value < 0:
        return negative(number(-value))
    return Term("number", text=str(value) if isinstance(value, Fraction) else f"{value:.6g}")


ZERO, ONE, TWO = (number(Fraction(value)) for value in range(3))
IDENTITY = Term("identity", ndim=2)


def apply(op: str, *args: Term, text: str = "") -> Term:
    """An operation that acts on each entry."""
    return Term(op, args, text, max(argument.ndim for argument in args))


def negative(term: Term) -> Term:
    return term.args[0] if term.op == "neg" else term if term == ZERO else apply("neg", term)


def signed(term: Term) -> tuple[int, Term]:
    return (-1, term.args[0]) if term.op == "neg" else (1, term)


def add(terms: Iterable[Term]) -> Term:
    flat = [part for term in terms for part in (term.args if term.op == "add" else [term]) if part != ZERO]
    return apply("add", *flat) if len(flat) > 1 else flat[0] if flat else ZERO


def expanded(term: Term) -> list[Term]:
    """The summands, with minus signs taken inside brackets."""
    if term.op == "neg":
        return [negative(part) for part in expanded(term.args[0])]
    return [part for argument in term.args for part in expanded(argument)] if term.op == "add" else [term]


def opened(term: Term) -> Term:
    """−(y − (Xw + b)) as Xw + b − y."""
    parts = expanded(term)
    return add(sorted(parts, key=lambda part: part.op == "neg") if parts[0].op == "neg" else parts)


def product(factors: Iterable[Term], divisors: Iterable[Term] = ()) -> Term:
    """A product as a textbook has it: the sign, one fraction of the constant scalars, then the rest."""
    ratio, above, below = Fraction(1), [], []
    pending = [*((factor, 1) for factor in factors), *((divisor, -1) for divisor in divisors)]
    while pending:
        term, power = pending.pop(0)
        if term.op == "neg":
            ratio = -ratio
        if term.op in ("neg", "mul"):
            pending[:0] = [(argument, power) for argument in term.args]
        elif term.op == "div":
            pending[:0] = [(term.args[0], power), (term.args[1], -power)]
        elif term.op == "number" and term != ZERO and term.text.replace("/", "").isdigit():
            ratio *= Fraction(term.text) ** power
        elif power > 0:
            above.append(term)
        else:
            below.append(term)
    for term in [*below]:
        if term in above:
            above.remove(term)
            below.remove(term)
    scalars = [term for term in above if not (term.ndim or term.variables)]
    coefficient = _juxtaposed([number(Fraction(abs(ratio.numerator))), *scalars])
    if below or ratio.denominator > 1:
        coefficient = apply("div", coefficient, _juxtaposed([number(Fraction(ratio.denominator)), *below]))
    whole = _juxtaposed([coefficient, *(term for term in above if term not in scalars)])
    return negative(whole) if ratio < 0 else whole


def entrywise(left: Term, right: Term) -> Term:
    """NumPy's `*`."""
    if not (left.ndim and right.ndim):
        return product([left, right])
    (first, left), (second, right) = signed(left), signed(right)
    whole = apply("hadamard", left, right)
    return whole if first == second else negative(whole)


def transpose(term: Term) -> Term:
    if term.op == "neg":
        return negative(transpose(term.args[0]))
    return term.args[0] if term.op == "transpose" else apply("transpose", term) if term.ndim else term


def matmul(left: Term, right: Term) -> Term:
    """NumPy's `@`. Vectors are columns on the page, so a vector on the left is turned."""
    if not (left.ndim and right.ndim):
        return product([left, right])
    if IDENTITY in (left, right):
        return right if left == IDENTITY else left
    if "neg" in (left.op, right.op):
        (first, left), (second, right) = signed(left), signed(right)
        return matmul(left, right) if first == second else negative(matmul(left, right))
    if left.op == "mul" and not any(factor.ndim for factor in left.args[:-1]):
        return product([*left.args[:-1], matmul(left.args[-1], right)])
    if right.ndim == 1 and left.op == "matmul" and left.ndim == 1 and left.args[0].op == "transpose":
        return matmul(left.args[1], matmul(transpose(left.args[0]), right))  # (Kᵀa)ᵀa as aᵀKa
    if (left.ndim, right.ndim) == (1, 2):
        left, right = transpose(right), left
    return Term("matmul", (left, right), ndim=left.ndim + right.ndim - 2)


def total(term: Term) -> Term:
    sign, size = signed(term)
    if sign < 0:
        return negative(total(size))
    if term.op == "hadamard" and term.ndim == 1:
        return matmul(*term.args)
    return Term("sum", (term,)) if term.ndim else term


def relation(left: Term, sign: str, right: Term) -> Term:
    return Term("relation", (left, right), sign)


def _juxtaposed(factors: list[Term]) -> Term:
    counts = Counter(factor for factor in factors if factor != ONE)
    factors = [term if count == 1 else apply("power", term, number(count)) for term, count in counts.items()]
    return apply("mul", *factors) if len(factors) > 1 else factors[0] if factors else ONE
