"""The normal form of a formula. Two formulas with the same one are equal for all data and sizes."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import reduce
from itertools import permutations

from cvxreg.symbolic import terms
from cvxreg.symbolic.polynomials import (
    DELTA,
    Index,
    Monomials,
    Ring,
    Traits,
    constant,
    free_indices,
    frozen,
    minus,
    plus,
    summed_indices,
    times,
)
from cvxreg.symbolic.shapes import Span
from cvxreg.symbolic.terms import HALF, INFINITY, ONE, Term, add, div, entrywise, mul, neg, power, sub, total

_INNER = 9  # the label of the index that a product or a reduction runs over; an array's own are 0 and 1
_MATRIX_NORMS = ("normNuc", "sigma_max")


@dataclass(frozen=True)
class Assumptions:
    """What is assumed of the data, by name."""

    ranges: Mapping[str, tuple[float, float]] = field(default_factory=dict)  # open, and of every entry
    labels: Collection[str] = ()  # every entry is −1 or 1
    symmetric: Collection[str] = ()
    invertible: Collection[str] = ()
    definitions: Mapping[str, Term] = field(default_factory=dict)  # such as K = XXᵀ
    sizes: Mapping[str, int] = field(default_factory=dict)  # those that never vary


def _definition(term: Term) -> Term | None:
    """An atom in terms of simpler ones."""
    if term.op == "difference":
        eye = terms.identity(term.shape[1])
        return sub(terms.index(eye, Span(1, None)), terms.index(eye, Span(0, -1)))
    x, y = (*term.args, ONE, ONE)[:2]
    match term.op:
        case "pos":
            return mul(HALF, add(x, entrywise("abs", x)))
        case "maximum":
            return reduce(lambda a, b: add(b, entrywise("pos", sub(a, b))), term.args)
        case "huber":
            return sub(power(x, 2), power(entrywise("pos", sub(entrywise("abs", x), y)), 2))
        case "entr":
            return neg(mul(x, entrywise("log", x)))
        case "rel_entr":
            return mul(x, sub(entrywise("log", x), entrywise("log", y)))
        case "logistic":
            return entrywise("log", add(ONE, entrywise("exp", x)))
        case "log_sum_exp":
            return entrywise("log", total(entrywise("exp", x), term.axis))
        case "sum_squares" | "quad_over_lin":
            return div(total(power(x, 2)), y)
        case "quad_form":
            return terms.matmul(x, terms.matmul(y, x))
        case "trace":
            return total(terms.diag(x))
        case "norm" if y == INFINITY:
            return terms.reduction("max", entrywise("abs", x), axis=term.axis)
        case "norm" if y.op == "number":
            return power(total(power(entrywise("abs", x), y.data), term.axis), 1 / y.data)
    return None


def _axes(term: Term) -> list[Index]:
    return [(axis, str(size)) for axis, size in enumerate(term.shape) if size != 1]


class Algebra(Ring):
    """Normal forms, under some facts about the data."""

    def __init__(self, facts: Assumptions | None = None) -> None:
        super().__init__()
        self.facts = facts or Assumptions()
        self._known: dict[Term, Monomials] = {}

    def normal(self, term: Term) -> Monomials:
        """An entry of the term. The label of each free index is its axis."""
        if term not in self._known:
            simpler = _definition(term)
            self._known[term] = self.normal(simpler) if simpler else self._computed(term)
        return self._known[term]

    def equal(self, first: Term, second: Term) -> bool:
        return not self.normal(sub(first, second))

    def is_symmetric(self, matrix: Term) -> bool:
        return self.equal(matrix, terms.transpose(matrix))

    def is_nonnegative(self, term: Term, given: Collection[str] = ()) -> bool:
        if term.op in ("pos", "huber", "logistic", "norm", "quad_over_lin"):
            return True
        if term.op in ("add", "mul", "sum", "broadcast", "max", "maximum"):
            test = any if term.op == "maximum" else all
            if test(self.is_nonnegative(argument, given) for argument in term.args):
                return True
        return self.nonnegative(self.normal(term), given)

    def is_invertible(self, term: Term) -> bool:
        """Whether the term is data of which no entry is zero."""
        if len(polynomial := self.normal(term)) != 1:
            return False
        (monomial,) = polynomial
        signs = all(self.traits[name].positive or self.traits[name].label for name, _, _ in monomial)
        return signs and not summed_indices(monomial)

    def scalar(self, polynomial: Monomials) -> Term | None:
        """A polynomial in scalar data as a formula again, if its factors are all plain names."""
        parts = []
        for monomial, coefficient in sorted(polynomial.items(), key=lambda part: part[1] < 0):
            powers = [(self.traits[name].term, exponent) for name, at, exponent in monomial if not at]
            if len(leaves := [power(leaf, e) for leaf, e in powers if leaf]) < len(monomial):
                return None
            parts.append(mul(terms.number(coefficient), *leaves))
        return add(*parts)

    def _computed(self, term: Term) -> Monomials:
        x = term.args[0] if term.args else term
        match term.op:
            case "number":
                return constant(term.data)
            case "size":
                return self.count(term.data)
            case "variable" | "symbol":
                return self._leaf(term)
            case "add" | "broadcast":
                return plus(*self._aligned(term))
            case "mul":
                return self.product(*self._aligned(term))
            case "power":
                return self.power(self.normal(x), term.data)
            case "abs":
                return self._absolute(self.normal(x))
            case "log":
                return self._logarithm(self.normal(x))
            case "exp":
                return self._function("exp", self.normal(x), Traits(low=0))[1]
            case "identity" | "diag":
                delta = self.monomial([(DELTA, tuple(_axes(term)), 1)] if _axes(term) else [])
                return self.product(delta, *map(self.normal, term.args))
            case "transpose":
                return self.renamed(self.normal(x), {0: 1, 1: 0})
            case "diagonal":
                return self.renamed(self.normal(x), {1: 0})
            case "reshape":
                labels = {old[0]: new[0] for old, new in zip(_axes(x), _axes(term), strict=True)}
                return self.renamed(self.normal(x), labels)
            case "matmul":
                left = self.renamed(self.normal(x), {x.ndim - 1: _INNER})
                right = self.renamed(self.normal(term.args[1]), {0: _INNER, 1: x.ndim - 1})
                return self.summed(self.product(left, right), (_INNER, str(x.shape[-1])))
            case "index":
                return self._selection(term)
            case "regroup":
                return self._regrouping(term)
            case "sum" | "max":
                return self._reduced(term)
            case _ if term.op in _MATRIX_NORMS:
                return self._matrix_norm(term)
        return self._opaque(term)

    def _leaf(self, term: Term) -> Monomials:
        name, facts = term.data, self.facts
        if term.op == "variable":
            # A variable of one program may share its name with a symmetric one of another.
            kind = "symmetric" if term.symmetric else "variable"
            traits = Traits(variables=frozenset([name]), symmetric=term.symmetric)
            return self.factor(f"{kind} {name!r}", traits, _axes(term))
        if name in facts.definitions:
            return self.normal(facts.definitions[name])
        low, high = facts.ranges.get(name, (-math.inf, math.inf))
        label, symmetric = name in facts.labels, name in facts.symmetric
        traits = Traits(low, high, positive=low >= 0, label=label, symmetric=symmetric, term=term)
        return self.factor(f"data {name!r}", traits, _axes(term))

    def _aligned(self, term: Term) -> list[Monomials]:
        """The operands, with their last axes together as in broadcasting."""
        return [self.renamed(self.normal(x), {0: 1} if x.ndim < term.ndim else {}) for x in term.args]

    def _selection(self, term: Term) -> Monomials:
        """A slice is a product with rows of the identity."""
        x, axis = term.args[0], term.axis or 0
        inner = (_INNER, str(x.shape[axis]))
        drops = term.ndim < x.ndim
        kept = [] if drops else [index for index in _axes(term) if index[0] == axis]
        rows = self.factor(f"rows {term.data!r}", Traits(0, 1), [*kept, inner])
        entries = self.renamed(self.normal(x), {1: 0, axis: _INNER} if drops else {axis: _INNER})
        return self.summed(self.product(rows, entries), inner)

    def _regrouping(self, term: Term) -> Monomials:
        """A reshape is a sum against the array that is 1 where a matrix's entry is a vector's."""
        x = term.args[0]
        inner = [(_INNER + axis, size) for axis, size in _axes(x)]
        indices = sorted([_axes(term), inner], key=len)
        places = self.factor(f"places {term.data}", Traits(0, 1), [*indices[0], *indices[1]])
        entries = self.renamed(self.normal(x), {0: _INNER, 1: _INNER + 1})
        return reduce(self.summed, inner, self.product(places, entries))

    def _reduced(self, term: Term) -> Monomials:
        x = term.args[0]
        axes = range(x.ndim) if term.axis is None else [term.axis]
        entries = self.renamed(self.normal(x), {1: 0} | {axis: _INNER + axis for axis in axes})
        if term.op == "sum":
            return reduce(self.summed, [(_INNER + axis, str(x.shape[axis])) for axis in axes], entries)
        if x.ndim == 1 or term.axis == 1:  # one label for the axis, whichever it was
            entries = self.renamed(entries, {_INNER + 1: _INNER})
        traits = Traits(low=0) if self.nonnegative(entries) else Traits()
        if any(index[0] >= _INNER for index in free_indices(self.primitive(entries)[0])):
            return self._function("max", entries, traits)[1]
        return self.product(*self._function("max", entries, traits, homogeneous=True))

    def _function(
        self,
        name: str,
        argument: Monomials,
        traits: Traits,
        homogeneous: bool = False,
        unfolds: int = 0,
        exponent: Fraction | int = 1,
    ) -> tuple[Monomials, Monomials]:
        """A function of each entry: the positive monomial taken out of its argument, and the new factor."""
        outer = [index for index in free_indices(argument) if index[0] < _INNER]
        used = free_indices(self.primitive(argument)[1] if homogeneous else argument)
        others = [index for index in outer if index not in used]
        options = []
        for order in permutations(index for index in outer if index in used):
            labels = {index[0]: position for position, index in enumerate([*order, *others])}
            inner = self.renamed(argument, labels)
            scale, inner = self.primitive(inner) if homogeneous else (constant(1), inner)
            if name == "abs" and inner[min(inner)] < 0:
                inner = times(inner, -1)
            options.append((frozen(inner), order, self.renamed(scale, {v: k for k, v in labels.items()})))
        least, order, scale = min(options, key=lambda option: option[0])
        traits = replace(
            traits,
            variables=self.variables(argument),
            unfolds=(unfolds, self.product(*[dict(least)] * unfolds)) if unfolds else None,
        )
        return scale, self.factor(f"{name} {least}", traits, order, exponent)

    def _absolute(self, x: Monomials) -> Monomials:
        for candidate in (x, times(x, -1)):
            if self.nonnegative(candidate):
                return candidate
        return self.product(*self._function("abs", x, Traits(low=0), homogeneous=True, unfolds=2))

    def power(self, base: Monomials, exponent: Fraction | int) -> Monomials:
        whole = exponent.denominator == 1
        if whole and exponent >= 0:
            return self.product(*[base] * int(exponent))
        if len(base) == 1:
            ((monomial, coefficient),) = base.items()
            signless = coefficient > 0 and all(self.traits[name].low >= 0 for name, _, _ in monomial)
            if (whole or signless) and not summed_indices(monomial) and DELTA not in (f[0] for f in monomial):
                return self.product(self._root(coefficient, exponent), self.raised(monomial, exponent))
        traits = Traits(low=0) if self.nonnegative(base) or not whole else Traits()
        name = "base" if whole or self.nonnegative(base) else "radicand"  # which is assumed not negative
        scale, factor = self._function(name, base, traits, homogeneous=True, unfolds=1, exponent=exponent)
        return self.product(self.power(scale, exponent), factor)

    def _root(self, value: Fraction, exponent: Fraction | int) -> Monomials:
        if exponent.denominator == 1:
            return constant(value ** int(exponent))
        parts = []
        for prime, multiplicity in _prime_factors(value).items():
            whole, rest = divmod(multiplicity * exponent, 1)
            name = f"number {prime}"
            self.traits[name] = Traits(
                prime, prime, positive=True, unfolds=(1, constant(prime)), term=terms.number(prime)
            )
            parts.append(times(self.monomial([(name, (), rest)]), Fraction(prime) ** whole))
        return self.product(*parts)

    def _logarithm(self, x: Monomials) -> Monomials:
        scale, factor = self._function("log", x, Traits(), homogeneous=True)
        ((monomial, ratio),) = scale.items()
        parts = [{} if self.primitive(x)[1] == constant(1) else factor]
        parts += [times(self.factor(f"log of {name}", Traits(), at), e) for name, at, e in monomial]
        parts += [
            times(self.factor(f"log of number {p}", Traits()), e) for p, e in _prime_factors(ratio).items()
        ]
        return plus(*parts)

    def _matrix_norm(self, term: Term) -> Monomials:
        options = []
        for matrix in (term.args[0], terms.transpose(term.args[0])):
            scale, inner = self.primitive(self.normal(matrix))
            if free_indices(scale):
                return self._opaque(term)
            options += [((frozen(times(inner, sign)), str(matrix.shape)), scale) for sign in (1, -1)]
        least, scale = min(options, key=lambda option: option[0])
        return self.product(
            scale, self.factor(f"{term.op} {least}", Traits(0, variables=self.variables(inner)))
        )

    def _opaque(self, term: Term) -> Monomials:
        """A function of whole arrays, of which we know only that equal arguments give equal values."""
        inner = [self.normal(argument) for argument in term.args]
        arguments = [
            (frozen(entry), argument.shape) for entry, argument in zip(inner, term.args, strict=True)
        ]
        symmetric = term.op == "inv" and self.is_symmetric(term.args[0])
        traits = Traits(variables=self.variables(m for entry in inner for m in entry), symmetric=symmetric)
        return self.factor(
            f"{term.op} {term.data!r} {term.axis} {term.shape} {arguments}", traits, _axes(term)
        )

    def ratio(self, first: Monomials, second: Monomials) -> Monomials | None:
        """The monomial in scalar data, of known sign, that turns `second` into `first`."""
        if not first or len(first) != len(second):
            return None
        (above, one), (below, other) = self.primitive(first), self.primitive(second)
        quotient = self.product(above, self.power(below, -1))
        if free_indices(quotient) or (minus(one, other) and plus(one, other)):
            return None
        return quotient if one == other else times(quotient, -1)


def _prime_factors(value: Fraction) -> dict[int, int]:
    """The exponent of each small prime. What is left counts as one more."""
    exponents: dict[int, int] = {}
    for whole, sign in ((value.numerator, 1), (value.denominator, -1)):
        for prime in (2, 3, 5, 7):
            while whole % prime == 0:
                whole //= prime
                exponents[prime] = exponents.get(prime, 0) + sign
        if whole > 1:
            exponents[whole] = sign
    return exponents
