"""Small changes to a statement. The one that makes a wrong derivation right says what was wrong with it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial
from itertools import combinations
from operator import is_
from typing import Any

import cvxpy as cp
import numpy as np

from cvxreg.derivations.duals.claims import Builder
from cvxreg.derivations.factors import DOUBLE, HALF, OPPOSITE, Factor, likely
from cvxreg.derivations.instances import Instance
from cvxreg.derivations.statements import Statement, dense, rewritten, substituted
from cvxreg.derivations.symbols.notation import plain, symbol
from cvxreg.derivations.symbols.reading import Reader
from cvxreg.derivations.symbols.stationarity import is_intercept
from cvxreg.derivations.symbols.terms import Term

_MOST = 10  # terms or constraints; a statement written row by row has too many to try
_NOTHING = Factor(Fraction(0))


@dataclass(frozen=True)
class Edit:
    kind: str
    builder: Builder
    phrase: str  # completes "if …": "the term ‖w‖² is multiplied by 1/2"
    convention: str = ""
    fixed: str = ""  # the variable that the edit holds at zero


Dial = Callable[[Factor], Edit]  # an edit that takes a factor


class Editor:
    """The edits of one statement. `reader` holds the same statement in symbols, for the wording."""

    def __init__(self, builder: Builder, reader: Reader, instance: Instance) -> None:
        self.builder, self.reader, self.instance = builder, reader, instance
        self.statement = reader.statement
        self.terms = self.statement.terms() if len(self.statement.terms()) <= _MOST else []
        self.constraints = self.statement.constraints if len(self.statement.constraints) <= _MOST else {}

    def repairs(self) -> Iterator[Edit]:
        """Slips of a dual that involve no positive factor."""
        for index, term in enumerate(self.terms):
            if term.is_affine():
                yield self.scale_term(index, OPPOSITE)
            yield from self._term_edit("missing square", index, _squared)
            yield from self._term_edit("extra square", index, _unsquared)
            yield self.scale_term(index, _NOTHING)
        yield from self.swaps()
        yield from (self.scale_parameter(name, _inverting(name)) for name in self.instance.scalars)
        for name, constraint in self.constraints.items():
            yield self.drop(name)
            if isinstance(constraint, cp.constraints.Inequality):
                yield self._constraint_edit("sign", name, lambda old: old.args[1] <= old.args[0])
            if type(constraint).__name__ == "Equality":
                yield self._constraint_edit("constraint", name, lambda old: old.args[0] <= old.args[1])

    def balances(self) -> Iterator[Edit]:
        """Added constraints of the kind that a free scalar in the primal demands."""
        vectors = [name for name, variable in self.statement.variables.items() if variable.ndim == 1]
        for names in [*combinations(vectors[:4], 1), *combinations(vectors[:4], 2)]:

            def balance(statement: Statement, names: tuple[str, ...] = names) -> cp.Constraint:
                first, *rest = (statement.variables[name] for name in names)
                return cp.sum(first - rest[0] if rest else first) == 0

            if len({self.statement.variables[name].shape for name in names}) == 1:
                added = self._then(lambda old, _, new=balance: _constrained(old, new(old)))
                yield Edit(
                    "lost constraint", added, f"the constraint {self._text(balance(self.statement))} is added"
                )

    def dials(self) -> Iterator[Dial]:
        """Each term of the objective, and each bound. Equal bounds move together."""
        yield from (partial(self.scale_term, index) for index in range(len(self.terms)))
        groups: dict[float, list[str]] = {}
        for name, constraint in self.constraints.items():
            if (bound := _bound(constraint)) is not None:
                groups.setdefault(bound, []).append(name)
        for names in groups.values():
            yield partial(self.scale_bounds, names)
            yield from (partial(self.scale_bounds, [name]) for name in names if len(names) > 1)

    def conventions(self) -> Iterator[Edit]:
        """Other primals that the same words might describe."""
        yield from self._variable_edits()
        usual = [DOUBLE, HALF, *(f for f in likely(self.instance) if f.name == "n" and abs(f.power) == 1)]
        for name in self.instance.scalars:
            yield from (self.scale_parameter(name, f) for f in [*usual[:4], _inverting(name), _NOTHING])
        for index in range(len(self.terms)):
            yield from (self.scale_term(index, factor) for factor in [*usual, _NOTHING])

    def scale_term(self, index: int, factor: Factor) -> Edit:
        old = self.reader.read(self.terms[index])
        phrase = f"the term {plain(old)} is multiplied by {factor}, to give {plain(factor.times(old))}"
        kind = "factor"
        if factor == OPPOSITE:
            kind, phrase = "sign", f"the sign of the term {plain(old)} is flipped"
        elif factor == _NOTHING:
            kind, phrase = "extra term", f"the term {plain(old)} is removed"
        builder = self._then(lambda stated, at: _with_term(stated, index, lambda term: factor.at(at) * term))
        return Edit(kind, builder, phrase, factor.convention)

    def scale_bounds(self, names: list[str], factor: Factor) -> Edit:
        def change(old: Statement, instance: Instance) -> Statement:
            scaled = {
                name: constraint.copy(
                    [factor.at(instance) * s if s.is_constant() else s for s in constraint.args]
                )
                for name, constraint in old.constraints.items()
                if name in names
            }
            return replace(old, constraints={**old.constraints, **scaled})

        before = [self.reader.read(self.constraints[name]) for name in names]
        after = [
            replace(c, args=tuple(s if s.variables else factor.times(s) for s in c.args)) for c in before
        ]
        old, new = (" and ".join(map(plain, formulas)) for formulas in (before, after))
        phrase = f"the bound in {old} is multiplied by {factor}, to give {new}"
        return Edit("bound", self._then(change), phrase, factor.convention)

    def scale_parameter(self, name: str, factor: Factor) -> Edit:
        def builder(instance: Instance) -> Statement:
            return self.builder(instance.having({name: instance.values[name] * factor.at(instance)}))

        new = "0" if factor == _NOTHING else plain(factor.times(Term("symbol", text=name)))
        kind = "extra term" if factor == _NOTHING else "factor"
        return Edit(kind, builder, f"{symbol(name)} is replaced by {new}", factor.convention)

    def swaps(self) -> Iterator[Edit]:
        for first, second in combinations(self.instance.scalars, 2):

            def builder(instance: Instance, first: str = first, second: str = second) -> Statement:
                return self.builder(
                    instance.having({first: instance.values[second], second: instance.values[first]})
                )

            yield Edit("swapped parameters", builder, f"{symbol(first)} and {symbol(second)} are swapped")

    def drop(self, name: str) -> Edit:
        def change(old: Statement, _: Instance) -> Statement:
            return replace(
                old, constraints={key: kept for key, kept in old.constraints.items() if key != name}
            )

        phrase = f"the constraint {self._text(self.constraints[name])} is removed"
        return Edit("extra constraint", self._then(change), phrase)

    def _variable_edits(self) -> Iterator[Edit]:
        formulas, variables = self.reader.formulas(), self.statement.variables
        for name in list(variables)[:_MOST]:
            intercept = is_intercept(formulas, name)
            fixed = self._then(lambda old, _, name=name: _constrained(old, old.variables[name] == 0))
            yield Edit(
                "lost constraint",
                fixed,
                f"{symbol(name)} is fixed at 0",
                "no intercept" if intercept else "",
                name,
            )
            for other in variables:
                if variables[other].ndim == 1 and variables[name].ndim == 0:
                    joined = self._penalised(other, lambda v, all_, name=name: cp.hstack([v, all_[name]]))
                    phrase = f"{symbol(name)} is penalised together with {symbol(other)}"
                    yield Edit("convention", joined, phrase, "a penalised intercept" if intercept else "")
            if variables[name].ndim == 1:
                phrase = f"the penalty covers every entry of {symbol(name)}"
                yield Edit("convention", self._penalised(name, None), phrase, "a penalised intercept")
                for end, kept in (("first", slice(1, None)), ("last", slice(-1))):
                    spared = self._penalised(name, lambda v, _, kept=kept: v[kept])
                    phrase = f"the penalty spares the {end} entry of {symbol(name)}"
                    yield Edit("convention", spared, phrase, "an intercept that is not penalised")

    def _penalised(self, name: str, new: Callable[..., cp.Expression] | None) -> Builder:
        """Put `new` for a variable, or the whole of it for a slice, in terms that hold it and no data."""

        def change(old: Statement, _: Instance) -> Statement:
            variable = old.variables[name]

            def edited(term: cp.Expression) -> cp.Expression:
                if [v.id for v in term.variables()] != [variable.id] or any(c.ndim for c in term.constants()):
                    return term
                if new:
                    return substituted(term, {variable.id: new(variable, old.variables)})
                return rewritten(term, lambda node: variable if type(node).__name__ == "index" else None)

            before = old.terms()
            after = [edited(term) for term in before]
            if all(map(is_, before, after)):
                raise ValueError("the variable has no such penalty")
            return replace(old, objective=sum(after))

        return self._then(change)

    def _term_edit(self, kind: str, index: int, rule: Callable[[Any], Any]) -> Iterator[Edit]:
        old = self.terms[index]
        if (new := rewritten(old, rule)) is not old:
            builder = self._then(
                lambda stated, _: _with_term(stated, index, lambda term: rewritten(term, rule))
            )
            how = "is given the square that it lacks" if rule is _squared else "loses its square"
            yield Edit(kind, builder, f"the term {self._text(old)} {how}, to become {self._text(new)}")

    def _constraint_edit(self, kind: str, name: str, new: Callable[[cp.Constraint], cp.Constraint]) -> Edit:
        builder = self._then(
            lambda old, _: replace(old, constraints={**old.constraints, name: new(old.constraints[name])})
        )
        old = self.constraints[name]
        return Edit(kind, builder, f"the constraint {self._text(old)} becomes {self._text(new(old))}")

    def _then(self, change: Callable[..., Statement]) -> Builder:
        return lambda instance: change(self.builder(instance), instance)

    def _text(self, node: Any) -> str:
        return plain(self.reader.read(node))


def _inverting(name: str) -> Factor:
    return Factor(Fraction(1), name, -2)


def _with_term(
    statement: Statement, index: int, change: Callable[[cp.Expression], cp.Expression]
) -> Statement:
    summands = statement.terms()
    summands[index] = change(summands[index])
    return replace(statement, objective=sum(summands))


def _constrained(statement: Statement, constraint: cp.Constraint) -> Statement:
    return replace(statement, constraints={**statement.constraints, "#added": constraint})


def _bound(constraint: cp.Constraint) -> float | None:
    """The size of a constraint's constant side, unless that is zero."""
    sizes = [float(np.abs(dense(side.value)).max()) for side in constraint.args if side.is_constant()]
    return sizes[0] if len(constraint.args) == 2 and sizes and sizes[0] else None


def _squared(node: Any) -> cp.Expression | None:
    kind = type(node).__name__
    unsquared = kind in ("Sum", "norm1") or (kind.startswith("Pnorm") and node.p == 2)
    return cp.sum_squares(node.args[0]) if unsquared and node.ndim == 0 and not node.is_affine() else None


def _unsquared(node: Any) -> cp.Expression | None:
    return (
        cp.norm(node.args[0], 2) / node.args[1]
        if type(node).__name__ == "quad_over_lin" and not node.ndim
        else None
    )
