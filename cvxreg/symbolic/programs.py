"""An optimisation problem in symbols."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from cvxreg.symbolic.terms import Term, neg, sub, substituted


@dataclass(frozen=True)
class Constraint:
    relation: Term
    name: str = ""  # of its multiplier
    attribute: bool = False  # declared with the variable, as in `nonneg=True`
    origin: str = ""  # in a derived dual, the primal variable whose stationarity gives it
    written: Term | None = None  # the author's constraint, if this is one case of it

    @property
    def kind(self) -> str:
        """How `excess` compares with zero: "≤", "=" or "⪯"."""
        return {"≥": "≤", "⪰": "⪯"}.get(self.relation.data, self.relation.data)

    @cached_property
    def excess(self) -> Term:
        left, right = self.relation.args
        return sub(left, right) if self.kind == self.relation.data else sub(right, left)

    @property
    def shown(self) -> Term:
        return self.written or self.relation


@dataclass(frozen=True)
class Program:
    sense: int  # 1 to minimise, −1 to maximise
    objective: Term
    constraints: tuple[Constraint, ...] = ()

    @property
    def cost(self) -> Term:
        """The function to minimise."""
        return self.objective if self.sense > 0 else neg(self.objective)

    def walk(self) -> Iterator[Term]:
        for formula in (self.objective, *(constraint.relation for constraint in self.constraints)):
            yield from formula.walk()

    @property
    def variables(self) -> dict[str, Term]:
        return {term.data: term for term in self.walk() if term.op == "variable"}

    def lines(self) -> list[tuple[Term, list[str]]]:
        """Each constraint as shown, with its multiplier's name. Two bounds on one thing share a line."""
        lines: list[tuple[Term, list[str]]] = []
        for formula, name in {c.shown: c.name for c in self.constraints}.items():
            names = [name] if name else []
            for position, (earlier, named) in enumerate(lines):
                lower, upper = (earlier, formula) if earlier.data == "≥" else (formula, earlier)
                if (
                    (lower.data, upper.data) == ("≥", "≤")
                    and len(earlier.args) == 2
                    and lower.args[0] == upper.args[0]
                ):
                    lines[position] = Term("relation", (lower.args[1], *upper.args), "≤"), [*named, *names]
                    break
            else:
                lines.append((formula, names))
        return lines

    def mapped(self, change: Callable[[Term], Term]) -> Program:
        constraints = tuple(
            replace(old, relation=change(old.relation), written=old.written and change(old.written))
            for old in self.constraints
        )
        return Program(self.sense, change(self.objective), constraints)

    def substituted(self, replacements: Mapping[Term, Term]) -> Program:
        return self.mapped(lambda formula: substituted(formula, replacements))
