"""Other primals that the same words might describe. A claim that is right for one differs by a convention."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from operator import is_

import cvxpy as cp

from cvxreg.derivations import factors
from cvxreg.derivations.duals.claims import Builder, NotConvexError
from cvxreg.derivations.factors import DOUBLE, HALF, UNIT, Factor
from cvxreg.derivations.instances import Instance
from cvxreg.derivations.outcome import Finding
from cvxreg.derivations.trials import Trial
from cvxreg.general.statement import Statement, rewritten, substituted
from cvxreg.symbolic import terms
from cvxreg.symbolic.notation import plain, symbol

_MOST = 10  # terms or variables; a statement written row by row has too many to try
# A variant may break the statement's shapes or its convexity, or leave a parameter's range.
_UNSTATABLE = (NotConvexError, ValueError, LookupError, ArithmeticError)


@dataclass(frozen=True)
class Variant:
    builder: Builder
    phrase: str  # completes "in which …"
    convention: str = ""
    fixed: str = ""  # the variable that it holds at zero

    def finding(self, opening: str, factor: Factor = UNIT) -> Finding:
        scaled = "" if factor == UNIT else f" and the objective is multiplied by {factor}"
        named = self.convention or factor.convention
        ending = f" ({named})" if named else ""
        return Finding("convention", f"{opening} another primal, in which {self.phrase}{scaled}{ending}.")


Reading = Callable[[Builder, Instance], Trial]  # the claim, with another primal


def _tried(read: Reading, variant: Variant, instance: Instance) -> Trial:
    try:
        return read(variant.builder, instance)
    except _UNSTATABLE:
        return Trial(instance, "skipped")


class Variants:
    """Those of one primal. `instances` begins with one on which the claim failed."""

    def __init__(self, builder: Builder, instances: Sequence[Instance], intercepts: Collection[str]) -> None:
        self.builder, self.instances, self.intercepts = builder, instances, intercepts
        self.statement = builder(instances[0])

    def fitting(self, read: Reading) -> Variant | None:
        """The first for which the claim holds on the failed instance, and fails on no other."""
        for variant in self._all():
            first, others = self.instances[0], self.instances[1:]
            if _tried(read, variant, first).status == "agrees" and all(
                _tried(read, variant, other).status != "fails" for other in others
            ):
                return variant
        return None

    def proportional(self, read: Reading) -> tuple[Variant, Factor] | None:
        """The first whose optimal value is the claimed one over a simple factor."""
        first = self.instances[0]
        for variant in self._all():
            trial = _tried(read, variant, first)
            options = [factor.at(first) * trial.expected for factor in factors.likely(first)]
            if trial.telling and any(math.isclose(trial.found, value, rel_tol=1e-6) for value in options):
                trials = [_tried(read, variant, instance) for instance in self.instances]
                if factor := factors.between([(t.instance, t.expected, t.found) for t in trials]):
                    return variant, factor
        return None

    def _all(self) -> Iterator[Variant]:
        yield from self._of_variables()
        likely = factors.likely(self.instances[0])
        usual = [DOUBLE, HALF, *(f for f in likely if f.name == "n" and abs(f.power) == 1)]
        for name in self.instances[0].scalars:
            changes = [*usual[:4], Factor(Fraction(1), name, -2), Factor(Fraction(0))]
            yield from (self._with_parameter(name, factor) for factor in changes)
        for position in range(min(len(self.statement.terms()), _MOST)):
            yield from (self._with_term(position, factor) for factor in usual)

    def _with_term(self, position: int, factor: Factor) -> Variant:
        def change(old: Statement, instance: Instance) -> Statement:
            summands = old.terms()
            summands[position] = factor.at(instance) * summands[position]
            return replace(old, objective=sum(summands))

        held = {x.id for x in self.statement.terms()[position].variables()}
        names = ", ".join(symbol(name) for name, x in self.statement.variables.items() if x.id in held)
        phrase = f"the term in {names or 'no variable'} is multiplied by {factor}"
        return Variant(self._then(change), phrase, factor.convention)

    def _with_parameter(self, name: str, factor: Factor) -> Variant:
        def builder(instance: Instance) -> Statement:
            return self.builder(instance.having({name: instance.values[name] * factor.at(instance)}))

        phrase = f"{symbol(name)} is replaced by {plain(factor.times(terms.symbol(name)))}"
        return Variant(builder, phrase, factor.convention)

    def _of_variables(self) -> Iterator[Variant]:
        variables = self.statement.variables
        for name in list(variables)[:_MOST]:
            intercept = name in self.intercepts
            fixed = self._then(lambda old, _, name=name: _constrained(old, old.variables[name] == 0))
            yield Variant(fixed, f"{symbol(name)} is fixed at 0", "no intercept" if intercept else "", name)
            for other in variables:
                if variables[other].ndim == 1 and variables[name].ndim == 0:
                    joined = self._penalised(other, lambda v, all_, name=name: cp.hstack([v, all_[name]]))
                    phrase = f"{symbol(name)} is penalised together with {symbol(other)}"
                    yield Variant(joined, phrase, "a penalised intercept" if intercept else "")
            if variables[name].ndim == 1:
                phrase = f"the penalty covers every entry of {symbol(name)}"
                yield Variant(self._penalised(name, None), phrase, "a penalised intercept")
                for end, kept in (("first", slice(1, None)), ("last", slice(-1))):
                    spared = self._penalised(name, lambda v, _, kept=kept: v[kept])
                    phrase = f"the penalty spares the {end} entry of {symbol(name)}"
                    yield Variant(spared, phrase, "an intercept that is not penalised")

    def _penalised(self, name: str, new: Callable[..., cp.Expression] | None) -> Builder:
        """Put `new` for a variable, or the whole of it for a slice, in terms that hold it and no data."""

        def change(old: Statement, _: Instance) -> Statement:
            variable = old.variables[name]

            def edited(term: cp.Expression) -> cp.Expression:
                if [v.id for v in term.variables()] != [variable.id] or any(c.ndim for c in term.constants()):
                    return term
                whole = rewritten(term, lambda node: variable if type(node).__name__ == "index" else None)
                if not new:
                    return whole
                # A slice of a shorter vector would reach past its end, which crashes CVXPY.
                return (
                    substituted(term, {variable.id: new(variable, old.variables)}) if whole is term else term
                )

            before = old.terms()
            after = [edited(term) for term in before]
            if all(map(is_, before, after)):
                raise ValueError("the variable has no such penalty")
            return replace(old, objective=sum(after))

        return self._then(change)

    def _then(self, change: Callable[..., Statement]) -> Builder:
        return lambda instance: change(self.builder(instance), instance)


def _constrained(statement: Statement, constraint: cp.Constraint) -> Statement:
    return replace(statement, constraints={**statement.constraints, "#added": constraint})
