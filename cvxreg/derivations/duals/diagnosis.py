"""Why a claimed dual is wrong, read from the primal's Lagrangian and from the edits that mend it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import cvxpy as cp
import numpy as np

from cvxreg.derivations import factors
from cvxreg.derivations.duals import repairs
from cvxreg.derivations.duals.claims import Claim
from cvxreg.derivations.duals.edits import Edit, Editor
from cvxreg.derivations.duals.matching import Meaning, attains, meanings
from cvxreg.derivations.factors import OPPOSITE, UNIT, Factor
from cvxreg.derivations.instances import Instance
from cvxreg.derivations.lagrangian import is_cone, is_equality, lagrangian
from cvxreg.derivations.outcome import Finding, denoised, shown
from cvxreg.derivations.solving import Solution, largest, solve
from cvxreg.derivations.statements import Statement, dense
from cvxreg.derivations.symbols.notation import plain, symbol
from cvxreg.derivations.symbols.reading import Reader
from cvxreg.derivations.symbols.stationarity import condition, is_intercept, multiplier
from cvxreg.derivations.trials import Trial


class Diagnosis:
    """`instances` begins with those that failed; a cause must fit the rest too."""

    def __init__(
        self,
        claim: Claim,
        failures: Sequence[Trial],
        instances: Sequence[Instance],
        readers: dict[str, Reader],
    ) -> None:
        self.claim, self.failures, self.instances, self.readers = claim, failures, instances, readers
        self.repair: Edit | None = None

    def findings(self) -> list[Finding]:
        if self.failures[0].claim != "value":
            return list(self._of_relation(self.failures[0].claim))
        if whole := self._whole_objective():
            return [whole]
        self.repair = repairs.repair(self.claim, self._editor("dual"), self.instances)
        # Once a change to the objective mends the dual, its constraints are known to be right.
        sound = self.repair and self.repair.kind in ("factor", "missing square", "extra square", "extra term")
        found = [] if sound else list({finding.text: finding for finding in self._of_constraints()}.values())
        explained = bool(found)
        if self.repair and not (explained and self.repair.kind == "lost constraint"):
            found.append(_mended(self.repair))
        if other := repairs.convention(self.claim, self._editor("primal"), self.instances):
            edit, factor = other
            if edit.fixed and not explained:  # the dual's variables could not be read as multipliers
                found.insert(0, self._stationarity(edit.fixed, []))
            if self.repair and self.repair.convention == edit.convention:  # named once is enough
                edit = replace(edit, convention="")
            found.append(other_primal("Your dual is exactly the dual of", edit, factor))
        return found or [self._unexplained()]

    def _editor(self, side: str) -> Editor:
        return Editor(getattr(self.claim, side), self.readers[side], self.instances[0])

    def _whole_objective(self) -> Finding | None:
        trials = [self.claim.values(instance) for instance in self.instances]
        if factor := factors.between([(trial.instance, trial.expected, trial.found) for trial in trials]):
            cause = f" This is {factor.convention}." if factor.convention else ""
            return Finding(
                "factor", f"Your optimum is always the primal's times a constant factor, {factor}.{cause}"
            )
        if all("y" in trial.instance.values for trial in trials):
            offsets = [
                (t.instance, np.sum(np.square(t.instance.values["y"])), t.expected - t.found) for t in trials
            ]
            if factor := factors.between(offsets):
                return Finding(
                    "constant", f"A constant is missing: add {factor} times ‖y‖² to the dual's value."
                )
        return None

    @cached_property
    def _points(self) -> dict[Instance, tuple[Solution, Solution]]:
        """Both optima; for an unbounded dual, a point far along its ascent."""
        points = {}
        for instance in self.instances:
            primal, dual = self.claim.pair(instance)
            if primal.solved and dual.state == "unbounded":
                reach = 10 * max([1.0, *map(largest, primal.multipliers.values())])
                box = {f"#box {name}": cp.abs(v) <= reach for name, v in dual.statement.variables.items()}
                dual = solve(replace(dual.statement, constraints={**dual.statement.constraints, **box}))
            if primal.solved and dual.solved:
                points[instance] = primal, dual
        return points

    @cached_property
    def _meanings(self) -> dict[str, Meaning]:
        if self._points:
            return meanings(list(self._points.values()))
        primal, dual = self.claim.pair(self.instances[0])
        shapes = {name: value.shape for name, value in primal.multipliers.items()}
        return {
            name: Meaning(name) for name, v in dual.statement.variables.items() if shapes.get(name) == v.shape
        }

    @property
    def _reading(self) -> str:
        renamed = [
            f"your {name} as {plain(meaning.term)}"
            for name, meaning in self._meanings.items()
            if meaning != Meaning(name)
        ]
        return f" (This reads {' and '.join(renamed)}.)" if renamed else ""

    def _true_point(self, instance: Instance) -> dict[str, np.ndarray]:
        multipliers = self.claim.pair(instance)[0].multipliers
        return {
            name: m.value(multipliers) for name, m in self._meanings.items() if {*m.names} <= {*multipliers}
        }

    def _of_constraints(self) -> Iterator[Finding]:
        for failure in self.failures:
            primal = self.claim.pair(failure.instance)[0]
            if primal.statement.sense * (failure.found - failure.expected) < 0:
                yield from self._violated(failure.instance)
            elif failure.instance in self._points:
                yield from self._lost(*self._points[failure.instance])

    def _lost(self, primal: Solution, dual: Solution) -> Iterator[Finding]:
        """Put the claimed optimum into the Lagrangian, and see in which variable it then has no minimum."""
        held = {k: v for name, m in self._meanings.items() for k, v in m.split(dual.variables[name]).items()}
        constraints = primal.statement.constraints
        signed = [key for key in held if not (is_equality(constraints[key]) or is_cone(constraints[key]))]
        negative = [key for key in signed if held[key].min() < -1e-4 * max(largest(held[key]), 1e-2)]
        for key in negative:
            name = plain(multiplier(key))
            text = (
                f"The constraint {name} ≥ 0 is missing: the multiplier of an inequality cannot be negative."
            )
            yield Finding("lost constraint", text + self._reading)
        formulas = self.readers["primal"].formulas()
        for name in primal.variables if held and not negative else ():
            if name in formulas.variables and _falls_for_ever(primal, held, name):
                yield self._stationarity(name, [key for key in formulas.constraints if key not in held])

    def _stationarity(self, name: str, eliminated: list[str]) -> Finding:
        formulas = self.readers["primal"].formulas()
        needed = condition(formulas, name, eliminated)
        in_multipliers = needed and not needed.variables & {*formulas.variables}
        lost = f"The constraint {plain(needed)}" if needed and in_multipliers else "A constraint"
        how = "not enforced" if self.repair and self.repair.kind != "lost constraint" else "missing"
        role = "the intercept " if is_intercept(formulas, name) else ""
        return Finding(
            "lost constraint",
            f"{lost} is {how}. It comes from stationarity in {role}{symbol(name)}: without it the "
            f"Lagrangian is unbounded in {symbol(name)}.{self._reading}",
        )

    def _violated(self, instance: Instance) -> Iterator[Finding]:
        """The claimed constraints that cut off the true multipliers."""
        dual, reader = self.claim.pair(instance)[1].statement, self.readers["dual"]
        point = self._true_point(instance)
        size = max([1e-2, *map(largest, point.values())])
        for constraint, formula in zip(_restrictions(dual), _restrictions(reader.statement), strict=False):
            at = dual.at(constraint, point)
            if not at.variables() and largest(dense(at.violation())) > 1e-4 * size:
                text = f"The true multipliers violate your constraint {plain(reader.read(formula))}."
                yield Finding("violated constraint", text + self._reading)

    def _unexplained(self) -> Finding:
        text = "No single sign, factor, square or constraint accounts for it, so there may be several slips."
        instance = self.instances[0]
        (primal, dual), point = self.claim.pair(instance), self._true_point(instance)
        if {*point} == {*dual.statement.variables}:
            right = attains(primal, dual.statement, point)
            text += (
                f" At the true multipliers your objective {'has' if right else 'does not have'} the primal's "
                f"value, so look first at {'the constraints' if right else 'its terms'}.{self._reading}"
            )
        return Finding("unexplained", text)

    def _of_relation(self, name: str) -> Iterator[Finding]:
        first, shown_name = self.failures[0], symbol(name)
        factor = factors.between([(t.instance, t.expected, t.found) for t in self.failures], rtol=1e-3)
        if factor:
            how = "the opposite sign" if factor == OPPOSITE else f"{factor} times the true value"
            yield Finding(
                "sign" if factor == OPPOSITE else "factor", f"The relation gives {shown_name} with {how}."
            )
        elif np.shape(first.found) != np.shape(first.expected):
            empty = any(trial.found[0] > trial.found[1] for trial in self.failures)
            how = (
                "is empty: its lower end is above its upper end"
                if empty
                else "has an end that is not optimal"
            )
            yield Finding("relation", f"The interval for {shown_name} {how}.")
        elif np.size(first.found) == 1:
            bias = factors.between(
                [(t.instance, 1.0, (t.found - t.expected).item()) for t in self.failures], 1e-3
            )
            amounts = (
                ", ".join(shown(denoised(t.found - t.expected)) for t in self.failures) + " where it fails"
            )
            yield Finding(
                "relation",
                f"The formula for {shown_name} is biased: it is off by {bias or amounts}.",
            )

        def with_dual(edit: Edit, instance: Instance) -> Trial:
            return replace(self.claim, dual=edit.builder).read(instance)

        def with_primal(edit: Edit, instance: Instance) -> Trial:
            return replace(self.claim, primal=edit.builder).relation(name, instance)

        if self.claim.dual and (flip := repairs.first_mending(with_dual, self._flips(), self.instances)):
            self.repair = flip
            yield _mended(flip)
            yield Finding(
                "sign", "If your multipliers have the opposite sign on purpose, give relations that say so."
            )
        elif not factor:
            # Without a term of its objective, a primal has so many optima that any formula finds one.
            edits = (edit for edit in self._editor("primal").conventions() if edit.kind != "extra term")
            if edit := repairs.first_mending(with_primal, edits, self.instances):
                yield other_primal("The relation is right for", edit)

    def _flips(self) -> list[Edit]:
        return [edit for edit in self._editor("dual").repairs() if edit.kind == "sign"]


def other_primal(opening: str, edit: Edit, factor: Factor = UNIT) -> Finding:
    scaled = "" if factor == UNIT else f" and the objective is multiplied by {factor}"
    named = edit.convention or factor.convention
    ending = f" ({named})" if named else ""
    return Finding("convention", f"{opening} another primal, in which {edit.phrase}{scaled}{ending}.")


def _mended(edit: Edit) -> Finding:
    hint = f" This is {edit.convention}." if edit.convention else ""
    return Finding(edit.kind, f"Your dual becomes right if {edit.phrase}.{hint}")


def _restrictions(statement: Statement) -> list[cp.Constraint]:
    return [
        *statement.constraints.values(),
        *(bound for v in statement.variables.values() for bound in v.domain),
    ]


def _falls_for_ever(primal: Solution, held: dict[str, np.ndarray], name: str) -> bool:
    """Whether the Lagrangian keeps falling as one variable is given more room.

    Constraints whose multipliers the dual has eliminated stay constraints.
    """
    statement, variable = primal.statement, primal.statement.variables[name]
    others = {key: value for key, value in primal.variables.items() if key != name}
    function = statement.at(lagrangian(statement, {key: [value] for key, value in held.items()}), others)
    kept = {key: statement.at(c, others) for key, c in statement.constraints.items() if key not in held}
    kept = {key: constraint for key, constraint in kept.items() if constraint.variables()}
    unit = max(1.0, *map(largest, primal.variables.values()))
    minima = [
        solve(
            Statement(1, function, {**kept, "#room": cp.abs(variable) <= room * unit}, {name: variable})
        ).value
        for room in (1e2, 1e3, 1e4)
    ]
    first, second = -np.diff(minima)
    return bool(first > 1e-2 * max(primal.size, 1e-2) and second > 9 * first)
