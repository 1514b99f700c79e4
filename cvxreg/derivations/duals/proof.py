"""A claimed dual beside the one that we derive: a proof if they are the same, else the slips."""

from __future__ import annotations

from dataclasses import dataclass, replace

from cvxreg.derivations import factors
from cvxreg.derivations.outcome import Finding
from cvxreg.derivations.setting import Setting
from cvxreg.symbolic import terms
from cvxreg.symbolic.differences import Difference
from cvxreg.symbolic.lagrange import Lagrangian
from cvxreg.symbolic.linear import summands
from cvxreg.symbolic.matching import Match, as_written, nearest
from cvxreg.symbolic.normal import Algebra
from cvxreg.symbolic.notation import MINUS, plain, symbol
from cvxreg.symbolic.programs import Constraint, Program
from cvxreg.symbolic.shapes import UnreadableError
from cvxreg.symbolic.terms import MINUS_ONE, ZERO, Term
from cvxreg.symbolic.textbook import Working, derived


@dataclass(frozen=True, eq=False)
class Proof:
    setting: Setting
    working: Working | None = None
    match: Match | None = None
    obstacle: str = ""  # why there is no match, as a sentence

    @classmethod
    def of(cls, setting: Setting) -> Proof:
        primal, claimed = setting.programs.get("primal"), setting.programs.get("dual")
        reasons = [f"the {side} has {reason}" for side, reason in setting.reasons.items()]
        obstacle = f"No proof was tried, since {reasons[0]}, for which we have no formula." if reasons else ""
        if not primal:
            return cls(setting, obstacle=obstacle)
        # A dual that inverts a matrix is a claim about those that can be inverted.
        invertible = {*setting.facts.invertible, *_inverted(claimed)}
        facts = replace(setting.facts, invertible=invertible if _inverted(claimed) else ())
        algebra = Algebra(facts)
        try:
            working = derived(primal, algebra, setting.shapes)
            every_multiplier = Lagrangian(primal, algebra, setting.shapes).dual()
        except UnreadableError as error:
            return cls(setting, obstacle=f"No proof was tried, since the primal has {error}.")
        match = nearest(claimed, [working.dual, every_multiplier], algebra) if claimed else None
        return cls(setting, working, match, obstacle)

    @property
    def complete(self) -> bool:
        return self.match is not None and not self.match.differences

    @property
    def assumptions(self) -> str:
        assert self.working is not None
        inverted = [f"{name} is invertible" for name in sorted(_inverted(self.setting.programs.get("dual")))]
        return assumptions(self.working, self.setting, inverted)

    @property
    def _meanings(self) -> dict[str, Term]:
        """Those of the claimed variables that are not simply the multiplier of the same name."""
        if not (self.match and self.working):
            return {}
        named = {c.name for c in self.working.lagrangian.primal.constraints}
        return {
            name: value
            for name, value in self.match.meanings.items()
            if value != terms.variable(name, value.shape, value.symmetric) and value.variables <= named
        }

    @property
    def renaming(self) -> str:
        meanings = self._meanings.items()
        return " and ".join(f"your {name} behaves as {plain(value)}" for name, value in meanings)

    @property
    def renames(self) -> bool:
        """Whether the proof needs some variable to be other than the multiplier of its name."""
        return self.complete and bool(self._meanings)

    @property
    def exchanged(self) -> list[str]:
        """The claimed variables that take two of the primal's inequality multipliers the other way round."""
        if not (self.complete and self.working):
            return []
        order = [c.name for c in self.working.lagrangian.primal.constraints if c.name and c.kind == "≤"]
        found = []
        for name, value in self._meanings.items():
            parts = sorted(summands(value), key=lambda part: terms.signed(part)[0] < 0)
            names = [next(iter(part.variables)) for part in parts]
            if not {*names} <= {*order}:
                continue
            if len(names) > 1:
                backwards = names != sorted(names, key=order.index)
            else:
                other = self._meanings.get(names[0], ZERO)
                starred = {"star" in one for one in order} == {True, False} and any(
                    "star" in one for one in self._meanings
                )
                backwards = names != [name] and (
                    name in other.variables or (starred and ("star" in name) != ("star" in names[0]))
                )
            if backwards:
                found += name.split(MINUS)
        return found

    @property
    def constant(self) -> Difference | None:
        """The one difference, if the objective leaves out a constant, and perhaps a factor."""
        found = self.match.differences if self.match else []
        return found[0] if len(found) == 1 and found[0].place == "objective" and found[0].right else None

    @property
    def corrected(self) -> Program | None:
        """The true dual, in the claimed one's variables if they can be matched."""
        if not self.match:
            return self.working.dual if self.working else None
        true, sense = self.match.true, self.match.claimed.sense
        objective = true.objective if true.sense == sense else terms.add(*summands(terms.neg(true.objective)))
        shown = {c.shown: Constraint(c.shown) for c in true.constraints}
        return Program(sense, objective, tuple(shown.values()))

    @property
    def intercepts(self) -> list[str]:
        """The free scalars that cost nothing in the primal."""
        steps = self.working.lagrangian.steps if self.working else []
        free = [step for step in steps if not step.variable.ndim and step.curved == ZERO]
        return [s.name for s in free if all(part.variables and part.args for part in summands(s.slope))]

    def literally(self) -> Proof:
        """With each claimed variable taken for the multiplier of its name."""
        assert self.working is not None
        claimed, algebra = self.setting.programs["dual"], self.working.lagrangian.algebra
        return replace(self, match=as_written(claimed, self.working.dual, algebra))

    def findings(self) -> list[Finding]:
        found = [self._finding(difference) for difference in self.match.differences] if self.match else []
        if found and self.renaming:
            found[-1] = replace(found[-1], text=f"{found[-1].text} (Here {self.renaming}.)")
        return found

    def lost(self, name: str) -> Finding:
        """The constraint that one variable of the primal gives."""
        own = [c.relation for c in self.working.dual.constraints if c.origin == name] if self.working else []
        return self._finding(Difference("constraint", right=own[0] if own else None, origin=name))

    def _finding(self, slip: Difference) -> Finding:
        written = plain(
            next(iter(slip.written), ZERO) if slip.place == "constraint" else terms.add(*slip.written)
        )
        right = plain(slip.right) if slip.right else ""
        convention = factors.convention(slip.factor) if slip.factor else ""
        ending = f" This is {convention}." if convention else ""
        if slip.place == "objective" and slip.factor:
            if slip.right:
                return Finding(
                    "constant",
                    f"The objective must be multiplied by {plain(slip.factor)}, and lacks {right}.",
                )
            excess = plain(terms.power(slip.factor, -1))
            text = f"Your objective is the true one times a constant factor, {excess}."
            return Finding("factor", text + ending)
        if slip.place == "constraint":
            return self._of_constraint(slip, written, right, ending)
        if not slip.written:
            return Finding("lost term", f"The term {right} is missing from the objective.")
        if not slip.right:
            return Finding("extra term", f"The term {written} should not be in the objective.")
        if slip.factor == MINUS_ONE:
            return Finding("sign", f"The term {written} has the wrong sign: it should be {right}.")
        if slip.factor:
            text = f"The term {written} must be multiplied by {plain(slip.factor)}, to give {right}."
            return Finding("factor", text + ending)
        as_many_terms = len(summands(slip.right)) == len(slip.written)
        if as_many_terms and _squares(slip.right) > sum(map(_squares, slip.written)):
            return Finding(
                "missing square", f"The term {written} needs the square that it lacks: it should be {right}."
            )
        return Finding("term", f"The term {written} should be {right}.")

    def _of_constraint(self, slip: Difference, written: str, right: str, ending: str) -> Finding:
        role = "the intercept " if slip.origin in self.intercepts else ""
        source = f" It comes from stationarity in {role}{symbol(slip.origin)}" if slip.origin else ""
        if not slip.written:
            lost = f"The constraint {right} is missing" if right else "A constraint is missing"
            if source:
                text = f"{lost}.{source}: without it the Lagrangian is unbounded in {symbol(slip.origin)}."
                return Finding("lost constraint", text)
            return Finding("lost constraint", f"{lost}: the multiplier of an inequality has a sign.")
        if not slip.right:
            return Finding("extra constraint", f"The constraint {written} is not in the true dual.")
        source += "." if source else ""
        if slip.factor:
            text = f"The bound in {written} must be multiplied by {plain(slip.factor)}, to give {right}."
            return Finding("bound", text + source + ending)
        return Finding("constraint", f"The constraint {written} should be {right}.{source}")

    def formulas(self, marked: bool) -> dict[str, Program | str]:
        """The statements by title. If `marked`, each slip has the number of its finding under it."""
        found = self.setting.formulas()
        if marked and self.match and isinstance(dual := found["dual"], Program):
            slips = enumerate(self.match.differences, 1)
            labels = {part: f"slip {number}" for number, slip in slips for part in slip.written}

            def mark(term: Term) -> Term:
                sign, size = terms.signed(term)
                braced = terms.mul(terms.number(sign), Term("marked", (size,), labels.get(term)))
                return braced if term in labels else term

            objective = (
                mark(dual.objective)
                if dual.objective in labels
                else terms.add(*map(mark, summands(dual.objective)))
            )
            constraints = tuple(replace(c, relation=mark(c.relation)) for c in dual.constraints)
            found["dual"] = Program(dual.sense, objective, constraints)
        return {f"The {side}": formula for side, formula in found.items()}


def assumptions(working: Working, setting: Setting, more: list[str]) -> str:
    """What the dual rests on besides the names' sets, and when its optimum is the primal's."""
    fixed = working.lagrangian.fixed_sizes
    sizes = [f"{size} ≥ {least}" for size, least in setting.least.items() if size not in fixed]
    needed = [*more, *sizes, *(f"{size} = {value}" for size, value in fixed.items())]
    return (f"It assumes that {' and '.join(needed)}. " if needed else "") + working.strong_duality


def _inverted(program: Program | None) -> set[str]:
    inverses = [term.args[0] for term in program.walk() if term.op == "inv"] if program else []
    return {matrix.data for matrix in inverses if matrix.op == "symbol"}


def _squares(term: Term) -> int:
    return sum(part.op == "sum_squares" or (part.op == "power" and part.data == 2) for part in term.walk())
