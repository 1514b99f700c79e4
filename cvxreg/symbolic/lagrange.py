"""The Lagrange dual of a program, with the working.

The Lagrangian is collected by variable. Each variable keeps at most one atom, and any other atom gets a
variable of its own for its argument. The minimum in each variable is then minus a conjugate.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, replace
from itertools import chain, count

from cvxreg.symbolic import terms
from cvxreg.symbolic.conjugates import ATOMS, Conjugate
from cvxreg.symbolic.groups import is_open_ended, remainder
from cvxreg.symbolic.linear import balanced, inner, pairings, split, summands, tidied
from cvxreg.symbolic.normal import Algebra
from cvxreg.symbolic.notation import plain, symbol
from cvxreg.symbolic.programs import Constraint, Program
from cvxreg.symbolic.python import identifier
from cvxreg.symbolic.shapes import Shape, UnreadableError
from cvxreg.symbolic.terms import HALF, ONE, TWO, ZERO, Term, add, div, mul, neg, relation, sub

_NAMES = {
    "≤": ("alpha", "beta", "mu", "eta", "lam"),
    "=": ("nu", "mu", "eta"),
    "⪯": ("S", "Z"),
    "atom": ("u", "v", "q"),
    "argument": ("z", "t", "r"),
}
# Which atom a variable keeps. A norm then bounds its coefficient, as in a textbook.
_PRIORITY = {"log_det": 0, "entr": 0, "norm": 1, "abs": 1}


@dataclass(frozen=True)
class Step:
    """The minimum of the Lagrangian in one variable, or in one group of its entries."""

    variable: Term
    slope: Term  # the variable's coefficient
    curved: Term  # its atom, weighted
    conjugate: Conjugate

    @property
    def name(self) -> str:
        return next(iter(self.variable.variables))


class Lagrangian:
    def __init__(self, primal: Program, algebra: Algebra, reserved: Collection[str] = ()) -> None:
        self.primal, self.algebra = primal, algebra
        self.taken = {symbol(name) for name in (*reserved, *primal.variables)}
        self.taken |= {symbol(term.data) for term in primal.walk() if term.op in ("symbol", "size")}
        self.constraints: list[tuple[Constraint, Term]] = []  # each with its multiplier
        self.auxiliary: list[str] = []  # the multipliers of the constraints that are added here
        self.arguments: dict[Term, Term] = {}  # each new variable, and the argument that it stands for
        self.fixed_sizes: dict[str, int] = {}  # those on which a split into groups rests
        self.settled: set[str] = set()  # the variables whose stationarity has simplified the objective
        self._restated: dict[Term, Term] = {}
        self._constant: list[Term] = []
        self._slopes: dict[Term, list[Term]] = defaultdict(list)
        self._atoms: dict[Term, tuple[Term, Term]] = {}  # by argument: the atom and its weight
        self._pending: list[tuple[Term, Term]] = []
        self._expand()
        self.steps = self._steps()

    @property
    def restated(self) -> Program:
        """The primal with the new variables, and a name for every multiplier."""

        def restate(formula: Term) -> Term:
            if formula in self._restated:
                return restate(self._restated[formula])
            return replace(formula, args=tuple(map(restate, formula.args)))

        constraints = [replace(c, name=multiplier.data) for c, multiplier in self.constraints]
        return replace(self.primal, constraints=tuple(constraints)).mapped(restate)

    @property
    def formula(self) -> Term:
        parts = [self.restated.cost]
        for constraint, (_, multiplier) in zip(self.restated.constraints, self.constraints, strict=True):
            parts.append(
                inner(multiplier, terms.broadcast(add(*summands(constraint.excess)), multiplier.shape))
            )
        return add(*parts)

    @property
    def signs(self) -> list[Constraint]:
        opposite = {"≤": "≥", "⪯": "⪰"}
        return [Constraint(relation(m, opposite[c.kind], ZERO)) for c, m in self.constraints if c.kind != "="]

    def dual(self) -> Program:
        """With every multiplier still in it."""
        value = tidied(add(*self._constant, *(neg(step.conjugate.value) for step in self.steps)))
        conditions = [
            Constraint(balanced(Constraint(condition).excess, Constraint(condition).kind), origin=step.name)
            for step in self.steps
            for condition in step.conjugate.domain
        ]
        objective = value if self.primal.sense > 0 else tidied(neg(value))
        return Program(-self.primal.sense, objective, (*conditions, *self.signs))

    def _fresh(self, kind: str, shape: Shape, wanted: str = "", symmetric: bool = False) -> Term:
        usual = [name.capitalize() if len(shape) > 1 and len(name) == 1 else name for name in _NAMES[kind]]
        names = chain(
            [identifier(wanted)] if wanted else [], usual, (f"{usual[0]}{number}" for number in count(2))
        )
        name = next(name for name in names if symbol(name) not in self.taken)
        self.taken.add(symbol(name))
        return terms.variable(name, shape, symmetric)

    def _expand(self) -> None:
        constraints = self.primal.constraints
        order = sorted(range(len(constraints)), key=lambda position: not constraints[position].name)
        multipliers = {}
        for position in order:  # the author's names come first
            c = constraints[position]
            multipliers[position] = self._fresh(c.kind, c.relation.shape, c.name, c.kind == "⪯")
        self._pair(ONE, self.primal.cost)
        for position, constraint in enumerate(constraints):
            self._constrain(constraint, multipliers[position])
        while self._pending:
            weights: dict[Term, list[Term]] = defaultdict(list)
            for weight, atom in self._pending:
                weights[atom].append(weight)
            self._pending = []
            for atom in sorted(weights, key=lambda atom: _PRIORITY.get(atom.op, len(_PRIORITY))):
                self._place(tidied(add(*weights[atom])), atom)

    def _constrain(self, constraint: Constraint, multiplier: Term) -> None:
        self.constraints.append((constraint, multiplier))
        self._pair(multiplier, constraint.excess)

    def _pair(self, weight: Term, term: Term) -> None:
        for own, part in pairings(weight, term):
            if not part.variables:
                self._constant.append(inner(part, own))
            elif part.op == "variable":
                self._slopes[part].append(own)
            elif simpler := _expanded(part, own):
                self._restated[part] = simpler
                self._pair(own, simpler)
            else:
                self._pending.append((own, part))

    def _is_nonnegative(self, weight: Term) -> bool:
        given = [multiplier.data for constraint, multiplier in self.constraints if constraint.kind == "≤"]
        return self.algebra.is_nonnegative(weight, given)

    def _place(self, weight: Term, atom: Term) -> None:
        if atom.op not in (*ATOMS, "maximum") or any(x.variables for x in atom.args[1:] if atom.op in ATOMS):
            raise UnreadableError(f"{plain(atom)}, which is not in the table of conjugates")
        entry = ATOMS.get(atom.op, ATOMS["max"])
        if not self._is_nonnegative(mul(terms.number(entry.curvature), weight)):
            raise UnreadableError(
                f"{plain(atom)} with the weight {plain(weight)}, which is not known to make it convex"
            )
        if atom.op == "maximum":
            self._restated[atom] = z = self._fresh("argument", atom.shape)
            self._slopes[z].append(weight)
            for argument in atom.args:
                self._define(argument, "≤", z)
            return
        x = atom.args[0]
        if entry.symmetric and not self.algebra.is_symmetric(x):
            raise UnreadableError(f"{atom.op} of {plain(x)}, which is not known to be symmetric")
        # An atom that does not tell a matrix from its transpose has the same conjugate on symmetric ones.
        square = x.ndim == 2 and x.shape[0] == x.shape[1] and atom.axis is None
        symmetric = square and self.algebra.is_symmetric(x) and self.algebra.is_symmetric(weight)
        if not self._is_free(x) or (x.symmetric and not symmetric):
            z = self._fresh("argument", x.shape, symmetric=symmetric)
            sign = self._tie(x, atom)
            self._define(x, sign, z)
            if sign == "=":
                self.arguments[z] = x
            self._restated[atom] = replace(atom, args=(z, *atom.args[1:]))
            x = z
        self._atoms[x] = atom, weight

    def _define(self, argument: Term, sign: str, z: Term) -> None:
        multiplier = self._fresh("atom", z.shape, symmetric=z.symmetric)
        self.auxiliary.append(multiplier.data)
        self._constrain(Constraint(relation(argument, sign, z)), multiplier)

    def _tie(self, x: Term, atom: Term) -> str:
        """How an argument is tied to its new variable: by "=" if it is affine, and else by a bound."""
        parts = [part for _, part in pairings(terms.broadcast(ONE, x.shape), x)]
        if all(part.op == "variable" or not part.variables for part in parts):
            return "="
        entry = ATOMS[atom.op]
        everywhere = atom.op not in ("quad_form", "normNuc", "sigma_max", "entr") and not entry.symmetric
        if not (entry.increasing or (everywhere and self.algebra.is_nonnegative(x))):
            raise UnreadableError(f"{atom.op} of {plain(x)}, in which it is not known to increase")
        return "≤" if entry.curvature > 0 else "≥"

    def _is_free(self, x: Term) -> bool:
        """Whether `x` is a variable, or a group of one's entries, that has no atom yet."""
        others = [other for other in self._atoms if other.variables == x.variables]
        if x.op == "variable" or (x.op == "regroup" and x.args[0].op == "variable"):
            return not others
        if x.op != "index" or x.args[0].op != "variable" or x.args[0].ndim > 1:
            return False
        return (
            all(other.op == "index" for other in others)
            and remainder(x.args[0], [x, *others], self.algebra.facts) is not None
        )

    def _steps(self) -> list[Step]:
        steps = []
        for x in dict.fromkeys([*self.primal.variables.values(), *self._slopes]):
            slope = tidied(terms.broadcast(add(*self._slopes[x]), x.shape))
            slope = terms.mapped(slope, self._unturned)
            if x.symmetric and not self.algebra.is_symmetric(slope):
                parts = [
                    p if self.algebra.is_symmetric(p) else mul(HALF, add(p, terms.transpose(p)))
                    for p in summands(slope)
                ]
                slope = add(*parts)
            if matrix := next((m for m in self._atoms if m.op == "regroup" and m.args[0] == x), None):
                steps.append(self._step(matrix, terms.regrouped(slope, matrix.shape, matrix.data)))
                continue
            groups = [group for group in self._atoms if group.op == "index" and group.args[0] == x]
            if not groups:
                steps.append(self._step(x, slope))
                continue
            groups += [terms.index(x, key) for key in remainder(x, groups, self.algebra.facts) or ()]
            if (size := str(x.shape[0])) in self.algebra.facts.sizes and not is_open_ended(groups):
                self.fixed_sizes[size] = self.algebra.facts.sizes[size]
            steps += [self._step(group, terms.index(slope, group.data)) for group in groups]
        return steps

    def _unturned(self, term: Term) -> Term:
        return (
            term.args[0]
            if term.op == "transpose" and term.args[0].data in self.algebra.facts.symmetric
            else term
        )

    def _step(self, x: Term, slope: Term) -> Step:
        if x not in self._atoms:
            return Step(x, slope, ZERO, Conjugate(domain=(relation(neg(slope), "=", ZERO),)))
        atom, weight = self._atoms[x]
        atom = replace(atom, args=(x, *atom.args[1:]))
        curved, entry = inner(weight, atom), ATOMS[atom.op]
        weight = self._known(mul(terms.number(entry.curvature), weight))
        v = tidied(neg(slope))
        if atom.op == "quad_form":
            P = atom.args[1]
            if not self.algebra.is_symmetric(P):
                raise UnreadableError(f"a quadratic form in {plain(P)}, which is not known to be symmetric")
            invertible = P.op == "inv" or (P.op == "symbol" and P.data in self.algebra.facts.invertible)
            if weight.variables or not invertible:
                return Step(x, slope, curved, self._semidefinite(x, v, weight, P))
        if entry.epigraph and weight.variables:
            t = self._fresh("argument", x.shape)
            return Step(x, slope, curved, Conjugate(terms.total(t), (entry.epigraph(v, weight, t),)))
        return Step(x, slope, curved, entry.conjugate(atom, v, weight))

    def _semidefinite(self, x: Term, v: Term, weight: Term, P: Term) -> Conjugate:
        """The conjugate of w·xᵀPx with no inverse: it is hᵀPh/4w where v = Ph, and infinite elsewhere."""
        parts = [terms.scaled(part) for part in summands(v)]
        domain: tuple[Term, ...] = ()
        if all(rest.op == "matmul" and self.algebra.equal(rest.args[0], P) for _, rest in parts) and parts:
            h = add(*(mul(scale, rest.args[1]) for scale, rest in parts))
        else:
            h = self._fresh("atom", x.shape)
            domain = (relation(terms.matmul(P, h), "=", v),)
        if weight.variables:
            root = terms.matmul(Term("root", (P,), shape=P.shape), h)
            return Conjugate(div(terms.reduction("quad_over_lin", root, weight), terms.number(4)), domain)
        value = div(terms.reduction("quad_form", h, P), mul(TWO, TWO, weight))
        return Conjugate(value, domain, div(h, mul(TWO, weight)))

    def _known(self, weight: Term) -> Term:
        """A weight such as Σα as a number, where stationarity in a variable without an atom fixes it."""
        for x, slopes in self._slopes.items():
            if weight.variables and not x.ndim and x not in self._atoms:
                for sign in (ONE, neg(ONE)):
                    if not (rest := tidied(add(weight, mul(sign, add(*slopes))))).variables:
                        self.settled.add(x.data)
                        return rest
        return weight

    def recovered(self) -> dict[str, Term]:
        """Formulas for the primal's variables, in the multipliers."""
        found = {s.variable: s.conjugate.argument for s in self.steps if s.conjugate.argument is not None}
        for z, argument in self.arguments.items():
            for x in self.primal.variables.values():
                parts = split(argument, x) if z in found and argument.shape == x.shape else None
                if parts and self.algebra.is_invertible(parts[0]) and not parts[1].variables:
                    found.setdefault(x, div(sub(found[z], parts[1]), parts[0]))
        return {x.data: tidied(value) for x, value in found.items() if x in self.primal.variables.values()}


def _expanded(atom: Term, weight: Term) -> Term | None:
    """An atom in terms of those in the table."""
    if atom.op == "rel_entr" and not atom.args[1].variables:
        x, q = atom.args
        return neg(add(terms.entrywise("entr", x), mul(terms.entrywise("log", q), x)))
    if atom.op == "max" and atom.args[0].op == "abs":
        return terms.reduction("norm", atom.args[0].args[0], terms.INFINITY, axis=atom.axis)
    if atom.op == "maximum" and len(atom.args) == 2 and not all(x.variables for x in atom.args):
        floor, x = sorted(atom.args, key=lambda x: bool(x.variables))
        return add(floor, terms.entrywise("pos", sub(x, floor)))
    if atom.op == "power" and atom.data == 2 and weight.variables and atom.ndim == 2:
        # The squared distances from many points to one centre.
        parts = summands(atom.args[0])
        centre, points = add(*(p for p in parts if p.variables)), add(*(p for p in parts if not p.variables))
        scale, c = terms.scaled(centre)
        c = c.args[0] if c.op == "reshape" and c.shape[0] == 1 else c
        if c.op == "variable" and c.ndim == 1:
            return add(
                terms.power(points, 2), mul(TWO, scale, points, c), mul(scale, scale, terms.power(c, 2))
            )
    return None
