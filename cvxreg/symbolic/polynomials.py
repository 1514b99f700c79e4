"""Polynomials in index notation, in which equal formulas are equal dicts.

(Xᵀu)ⱼ is the monomial X[i, j]·u[i], summed over i. An index has a label and a size. Negative labels are
summed over, and are numbered in the way that makes the monomial least. A function of a polynomial, such as
|x|, is a factor like any other: its name holds its argument.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import reduce
from itertools import islice, permutations

from cvxreg.symbolic.shapes import parsed
from cvxreg.symbolic.terms import Term

Index = tuple[int, str]
Factor = tuple[str, tuple[Index, ...], Fraction | int]  # a name, its indices and its exponent
Monomial = tuple[Factor, ...]
Monomials = dict[Monomial, Fraction]

DELTA = "δ"  # Kronecker's
_MOST_ORDERS = 720  # of the summed indices; past this, equal monomials may be told apart, which is safe


@dataclass(frozen=True)
class Traits:
    """What is known of a factor."""

    low: float = -math.inf
    high: float = math.inf
    variables: frozenset[str] = frozenset()
    positive: bool = False  # it is data, and never zero or below
    label: bool = False  # it is −1 or 1
    symmetric: bool = False
    unfolds: tuple[int, Monomials] | None = None  # this power of it is that polynomial: |x|² = x²
    term: Term | None = None  # the leaf that it stands for


def constant(value: Fraction | int) -> Monomials:
    return {(): Fraction(value)} if value else {}


def plus(*polynomials: Monomials) -> Monomials:
    total: Monomials = {}
    for polynomial in polynomials:
        for monomial, coefficient in polynomial.items():
            total[monomial] = total.get(monomial, 0) + coefficient
    return {monomial: coefficient for monomial, coefficient in total.items() if coefficient}


def times(polynomial: Monomials, ratio: Fraction | int) -> Monomials:
    return {monomial: coefficient * ratio for monomial, coefficient in polynomial.items() if ratio}


def minus(left: Monomials, right: Monomials) -> Monomials:
    return plus(left, times(right, -1))


def frozen(polynomial: Monomials) -> tuple[tuple[Monomial, Fraction], ...]:
    return tuple(sorted(polynomial.items()))


def free_indices(polynomial: Monomials) -> list[Index]:
    return sorted({index for monomial in polynomial for index in _indices(monomial) if index[0] >= 0})


def _indices(factors: Iterable[Factor]) -> set[Index]:
    return {index for _, indices, _ in factors for index in indices}


def summed_indices(factors: Iterable[Factor]) -> set[Index]:
    return {index for index in _indices(factors) if index[0] < 0}


def _relabelled(factors: Iterable[Factor], labels: Mapping[int, int]) -> list[Factor]:
    return [
        (name, tuple((labels.get(label, label), size) for label, size in indices), exponent)
        for name, indices, exponent in factors
    ]


class Ring:
    """Arithmetic on polynomials. It remembers the traits of the factors that it has made."""

    def __init__(self) -> None:
        self.traits = {DELTA: Traits(0, 1, symmetric=True)}

    def factor(
        self, name: str, traits: Traits, indices: Iterable[Index] = (), exponent: Fraction | int = 1
    ) -> Monomials:
        self.traits[name] = traits
        return self.monomial([(name, tuple(indices), exponent)])

    def count(self, size: str) -> Monomials:
        name, offset = parsed(int(size) if size.isdigit() else size)
        traits = Traits(low=1, positive=True, term=Term("size", data=name))
        return plus(self.factor(f"size {name}", traits) if name else {}, constant(offset))

    def product(self, *polynomials: Monomials) -> Monomials:
        return reduce(self._product, polynomials) if polynomials else constant(1)

    def _product(self, left: Monomials, right: Monomials) -> Monomials:
        parts = []
        for first, a in left.items():
            taken = len(summed_indices(first))
            for second, b in right.items():
                apart = _relabelled(second, {label: label - taken for label, _ in summed_indices(second)})
                whole = (
                    self.monomial([*first, *apart]) if first and second else {first or second: Fraction(1)}
                )
                parts.append(times(whole, a * b))
        return plus(*parts)

    def renamed(self, polynomial: Monomials, labels: Mapping[int, int]) -> Monomials:
        if all(old == new for old, new in labels.items()):
            return polynomial
        return plus(*(times(self.monomial(_relabelled(m, labels)), c) for m, c in polynomial.items()))

    def summed(self, polynomial: Monomials, index: Index) -> Monomials:
        parts = []
        for monomial, coefficient in polynomial.items():
            label = -1 - len(summed_indices(monomial))
            whole = self.monomial(_relabelled(monomial, {index[0]: label}), [(label, index[1])])
            parts.append(times(whole, coefficient))
        return plus(*parts)

    def monomial(self, factors: list[Factor], summed: Iterable[Index] = ()) -> Monomials:
        """The product of some factors, summed over their negative labels and over `summed`."""
        over = {*summed, *summed_indices(factors)}
        factors = self._merged(self._contracted(factors, over))
        for position, (name, indices, exponent) in enumerate(factors):
            if (unfolds := self.traits[name].unfolds) and exponent >= unfolds[0]:
                rest = [*factors[:position], (name, indices, exponent - unfolds[0]), *factors[position + 1 :]]
                return self._unfolded(rest, unfolds[1], indices, over)
        present = sorted(summed_indices(factors))
        orders = islice(permutations(range(-len(present), 0)), _MOST_ORDERS)
        numberings = ({i[0]: k for i, k in zip(present, order, strict=True)} for order in orders)
        least = min(tuple(sorted(self._merged(_relabelled(factors, labels)))) for labels in numberings)
        return self.product({least: Fraction(1)}, *(self.count(size) for _, size in over - {*present}))

    def _unfolded(
        self, rest: list[Factor], inner: Monomials, indices: tuple[Index, ...], over: set[Index]
    ) -> Monomials:
        lowest = min((label for label, _ in over), default=0)
        parts = []
        for monomial, coefficient in inner.items():
            labels = {label: label + lowest for label, _ in summed_indices(monomial)}
            labels |= {position: label for position, (label, _) in enumerate(indices)}
            parts.append(times(self.monomial([*rest, *_relabelled(monomial, labels)], over), coefficient))
        return plus(*parts)

    def _contracted(self, factors: list[Factor], over: set[Index]) -> list[Factor]:
        """Σⱼ δ[i, j]·x[j] is x[i], and δ[i, j]·x[j] is δ[i, j]·x[i]. A sum that is done leaves `over`."""
        kept: list[Factor] = []
        while delta := next((factor for factor in factors if factor[0] == DELTA), None):
            factors = [factor for factor in factors if factor is not delta]
            low, high = sorted(delta[1])
            if low[0] < 0 and low != high:
                over.remove(low)
                factors = _relabelled(factors, {low[0]: high[0]})
            elif low != high:
                factors = _relabelled(factors, {high[0]: low[0]})
                kept.append((DELTA, (low, high), 1))
        return [*factors, *kept]

    def _merged(self, factors: Iterable[Factor]) -> list[Factor]:
        exponents: dict[tuple[str, tuple[Index, ...]], Fraction | int] = defaultdict(int)
        for name, indices, exponent in factors:
            exponents[name, tuple(sorted(indices)) if self.traits[name].symmetric else indices] += exponent
        merged = [(name, at, e % 2 if self.traits[name].label else e) for (name, at), e in exponents.items()]
        # A whole exponent is an int, since names are made from the text of polynomials.
        return [(name, at, int(e) if e.denominator == 1 else e) for name, at, e in merged if e]

    def variables(self, polynomial: Iterable[Monomial]) -> frozenset[str]:
        return frozenset().union(*(self.traits[name].variables for m in polynomial for name, _, _ in m))

    def raised(self, monomial: Iterable[Factor], exponent: Fraction | int) -> Monomials:
        return self.monomial([(name, indices, own * exponent) for name, indices, own in monomial])

    def primitive(self, polynomial: Monomials) -> tuple[Monomials, Monomials]:
        """A positive monomial, and a polynomial that is the same for all positive multiples of this one."""
        if not polynomial:
            return constant(1), polynomial
        exponents = [
            {
                (name, at): e
                for name, at, e in m
                if self.traits[name].positive and not summed_indices([(name, at, e)])
            }
            for m in polynomial
        ]
        shared = [(*key, min(found.get(key, 0) for found in exponents)) for key in set().union(*exponents)]
        rest = self.product(polynomial, self.raised(shared, -1))
        ratio = abs(rest[min(rest)])
        return times(self.raised(shared, 1), ratio), times(rest, 1 / ratio)

    def by_core(self, polynomial: Monomials) -> dict[Monomial, Monomials]:
        """The coefficient, in scalar data, of each product of variables and arrays."""
        groups: dict[Monomial, Monomials] = defaultdict(dict)
        for monomial, coefficient in polynomial.items():
            core = tuple(factor for factor in monomial if factor[1] or self.traits[factor[0]].variables)
            groups[core][tuple(factor for factor in monomial if factor not in core)] = coefficient
        return dict(groups)

    def nonnegative(self, polynomial: Monomials, given: Iterable[str] = ()) -> bool:
        """Whether no entry can be below zero, when no entry of the `given` variables is."""
        known = {f"variable {name!r}" for name in given}
        for core, coefficient in self.by_core(polynomial).items():
            if not all(self.traits[n].low >= 0 or n in known or e % 2 == 0 for n, _, e in core):
                return False
            if sum(self._least(*part) for part in self.primitive(coefficient)[1].items()) < 0:
                return False
        return True

    def _least(self, monomial: Monomial, coefficient: Fraction) -> Fraction | float:
        """A lower bound on a product of scalars, in exact arithmetic."""
        least: Fraction | float = coefficient
        for name, _, exponent in monomial:
            low, high = self.traits[name].low, self.traits[name].high
            if low < 0 and exponent % 2:
                return -math.inf
            end = max(low, 0) if coefficient > 0 else max(high, -low)
            if exponent < 0 or exponent.denominator > 1 or end in (0, math.inf):
                if coefficient < 0:
                    return -math.inf
                end, exponent = 0, 1
            least *= Fraction(end) ** exponent
        return least
