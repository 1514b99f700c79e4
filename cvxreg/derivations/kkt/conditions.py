"""The KKT conditions of any continuous convex CVXPY problem, at its current values."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import cvxpy as cp
import numpy as np

from cvxreg.certificate import Certificate, Condition
from cvxreg.derivations.kkt.scales import Scaled
from cvxreg.derivations.lagrangian import Multipliers, excess, is_cone, is_equality, lagrangian
from cvxreg.derivations.solving import Solution, largest, multiplier_parts, solve, solvers
from cvxreg.derivations.statements import Statement, dense
from cvxreg.derivations.trees import outline
from cvxreg.errors import InputError
from cvxreg.solvers.silence import no_warnings


@dataclass(frozen=True, repr=False)
class KKTCertificate(Certificate):
    """`primal` is the objective's value. No bound is proven, so `dual` and `gap` are NaN."""

    @property
    def gap(self) -> float:
        return math.nan

    @property
    def ok(self) -> bool:
        return not self.failed

    @property
    def verdict(self) -> str:
        if self.ok:
            return (
                f"Certified: every KKT condition holds to {self.tolerance:.1e} (√tol). No bound is claimed."
            )
        return f"Not certified: these conditions fail: {', '.join(self.failed)}."

    def bounds(self) -> dict[str, str]:
        return {"objective": f"{self.primal:.12g}"}

    def to_dict(self) -> dict[str, Any]:
        return {**super().to_dict(), "dual": None, "gap": None}


def check_kkt(problem: cp.Problem, tol: float = 1e-6) -> KKTCertificate:
    """Test the KKT conditions at the variables' and multipliers' current values, which are left as they are.

    Each residual is relative to the size of its own terms, and must be at most √tol. Where the constraints
    carry no multipliers, those of a separate solve are used: any optimal multipliers serve any optimal point.
    """
    if not isinstance(problem, cp.Problem):
        raise InputError(f"check_kkt needs a cvxpy.Problem, not a {type(problem).__name__}.")
    if not (isinstance(tol, int | float) and 0 < tol < 1):
        raise InputError(f"tol must be a number between 0 and 1, not {tol!r}.")
    with no_warnings(), np.errstate(all="ignore"):
        original = _admitted(problem)
        point = _Point(original)
        notes = []
        multipliers: Multipliers = {
            name: multiplier_parts(c) or [] for name, c in original.constraints.items()
        }
        if not all(multipliers.values()):
            multipliers = point.solved_multipliers()
            notes.append("The constraints carried no multipliers, so they were found by a separate solve.")
        checks = [
            *point.feasibility(),
            *point.slackness(multipliers),
            *point.stationarity(multipliers),
            point.unbeaten(),
        ]
        value = float(np.real(dense(original.objective.value)).item())
    return KKTCertificate(value, math.nan, point.scale, tol, tuple(checks), notes=tuple(notes))


def _admitted(problem: cp.Problem) -> Statement:
    statement = Statement.of(problem)
    if unset := [parameter.name() for parameter in problem.parameters() if parameter.value is None]:
        raise InputError(f"The parameter {unset[0]} has no value.")
    part = statement.nonconvex()
    if isinstance(part, cp.Variable | cp.FiniteSet):
        raise InputError(f"KKT conditions do not certify integer problems, and {part} is integer or boolean.")
    if part is not None:
        raise InputError(
            "KKT conditions certify only convex problems, and this one is not convex by CVXPY's rules (DCP), "
            f"or has an indefinite matrix, in: {_brief(statement, part)}"
        )
    if not statement.variables:
        raise InputError("The problem has no variables.")
    for name, variable in statement.variables.items():
        if variable.value is None or not np.isfinite(dense(variable.value)).all():
            status = f" Its status is {problem.status}." if problem.status else ""
            raise InputError(
                f"The variable {name} has no value. Solve the problem, or set its value.{status}"
            )
    return statement


class _Point:
    """The user's point, in the scaled copy of their problem."""

    def __init__(self, original: Statement) -> None:
        self.original, self.scaled = original, Scaled.of(original)
        self.statement = self.scaled.statement
        terms = [term for term in self.statement.terms() if not term.is_constant()]
        own = np.nansum([abs(np.nan_to_num(self.scaled.value(term), posinf=0, neginf=0)) for term in terms])
        reach = sum(self.scaled.variation(term).item() for term in terms)
        # The objective's own size, unless it is zero at the optimum or is swollen by a constant.
        self.scale = float(np.clip(own, 1e-3 * reach, reach)) or 1.0
        self.bounds = {
            f"#{name} {i}": b for name, bounds in self.scaled.bounds.items() for i, b in enumerate(bounds)
        }
        whole = {**self.statement.constraints, **self.bounds}
        self.reference = self._solved(self.statement.sense * self.statement.objective / self.scale, whole)

    def _solved(self, objective: cp.Expression, constraints: dict[str, cp.Constraint]) -> Solution:
        statement = self.scaled.balanced(Statement(1, objective, constraints, self.statement.variables))
        for solver in solvers():
            if (solution := solve(statement, solver)).solved and solution.accurate:
                break
        return solution

    def solved_multipliers(self) -> Multipliers:
        found = {}
        for name, constraint in self.statement.constraints.items():
            parts = self.reference.parts.get(name) or [np.full(e.shape, np.nan) for e in excess(constraint)]
            found[name] = [part * self.scale / self.scaled.row_size(constraint) for part in parts]
        return found

    def feasibility(self) -> Iterator[Condition]:
        for name, constraint in self.statement.constraints.items():
            yield self._feasible(
                _label(name), _brief(self.original, self.original.constraints[name]), [constraint]
            )
        for name, bounds in self.scaled.bounds.items():
            if bounds:
                yield self._feasible(f"attributes of {name}", "within its declared bounds", bounds)
        sides = [
            self.statement.objective,
            *(side for c in self.statement.constraints.values() for side in c.args),
        ]
        if domains := [domain for side in sides for domain in _domains(side)]:
            yield self._feasible("domains", "every function is defined", domains)

    def _feasible(self, name: str, formula: str, constraints: list[cp.Constraint]) -> Condition:
        measured = []
        for constraint in constraints:
            values = [self.scaled.value(part) for part in excess(constraint)]
            if is_cone(constraint):
                violation: Any = _outside(constraint, [-value for value in values], dual=False)
            else:
                violation = abs(values[0]) if is_equality(constraint) else values[0]
            size = self.scaled.row_size(constraint)
            measured.append(Condition.measure(f"primal feasibility: {name}", formula, violation, size))
        return max(measured, key=lambda condition: condition.residual)

    def slackness(self, multipliers: Multipliers) -> Iterator[Condition]:
        for name, constraint in self.statement.constraints.items():
            parts, label = multipliers[name], _label(name)
            pairs = zip(parts, map(self.scaled.value, excess(constraint)), strict=True)
            products = [np.real(np.conj(part) * value) for part, value in pairs]
            # What the constraint adds to the gap. An equality adds only as far as it is violated.
            gap = abs(sum(map(np.sum, products))) if is_cone(constraint) else abs(products[0]).sum()
            if not is_equality(constraint):
                size = np.maximum(max(map(largest, parts)), self.scale / self.scaled.row_size(constraint))
                outside = _outside(constraint, list(parts), dual=True) if is_cone(constraint) else -parts[0]
                formula = "λ in the dual cone" if is_cone(constraint) else "λ ≥ 0"
                yield Condition.measure(f"dual feasibility: {label}", formula, outside, size)
            condition = Condition.measure(f"complementary slackness: {label}", "λ·g(x) = 0", gap, self.scale)
            by_row = condition.residual and products[0].ndim and not is_cone(constraint)
            yield replace(condition, worst_row=int(abs(products[0]).argmax()) if by_row else None)

    def stationarity(self, multipliers: Multipliers) -> Iterator[Condition]:
        """Take a proximal step on the Lagrangian, which needs no derivative at a kink.

        The point is stationary exactly when the step is zero. It is judged by its length, and by how far the
        Lagrangian falls along it: a short step can go a long way down when the problem is ill-conditioned.
        """
        here, variables = self.scaled.point, self.statement.variables
        moved = None
        if all(np.isfinite(part).all() for parts in multipliers.values() for part in parts):
            function = lagrangian(self.statement, multipliers) / self.scale
            # Each entry is held by its share of the objective, so that one wrong entry among many shows.
            pull = sum(cp.sum_squares(z - here[name]) for name, z in variables.items())
            pull /= 2 * sum(z.size for z in variables.values())
            step = self._solved(function + pull, self.bounds)
            moved = {**here, **step.variables} if step.solved else None
        for name in variables:
            length = abs(moved[name] - here[name]) if moved else np.nan
            yield Condition.measure(f"stationarity: {name}", f"0 ∈ ∂L/∂{name}", length, 1.0)
        if moved:
            halfway = {name: (here[name] + moved[name]) / 2 for name in here}
            start, middle, end = (
                self.scaled.value(function, point).item() for point in (here, halfway, moved)
            )
            # The part of the fall that is due to curvature is of second order, like a gap.
            fall, curved = start - end, 2 * (start + end - 2 * middle)
            if math.isfinite(
                fall
            ):  # else the point is a rounding error outside a domain, and the step decides
                residual = max(fall, math.sqrt(max(min(fall, curved), 0)))
                yield Condition.measure("stationarity: all variables", "x minimises L", residual, 1.0)

    def unbeaten(self) -> Condition:
        """A small gradient proves little along a flat direction. A better point disproves optimality."""
        value = self.statement.sense * self.scaled.value(self.statement.objective).item() / self.scale
        lead = value - self.reference.value
        undecided = math.isnan(lead) or not math.isfinite(value)
        return Condition.measure(
            "optimality", "a separate solve does no better", 0.0 if undecided else lead, 1.0
        )


def _outside(cone: cp.Constraint, parts: list[np.ndarray], dual: bool) -> float:
    """The distance of a point from a cone, or from its dual cone."""
    size = max(map(largest, parts))
    if not 0 < size < math.inf:
        return size
    if isinstance(cone, cp.constraints.PSD):
        return -float(np.linalg.eigvalsh((parts[0] + np.swapaxes(parts[0], -1, -2).conj()) / 2).min())
    members = [cp.Variable(part.shape) for part in parts]
    member, point = (
        cp.hstack([cp.vec(m, order="C") for m in members]),
        np.concatenate([p.ravel() for p in parts]) / size,
    )
    constraints = {"cone": cone.copy(members)}
    if dual:  # by Moreau's decomposition, the most that a unit vector of the cone opposes the point
        statement = Statement(-1, -point @ member, {**constraints, "ball": cp.norm(member) <= 1}, {})
    else:
        statement = Statement(1, cp.norm(member - point), constraints, {})
    values = (solve(statement, solver).value for solver in solvers())
    return size * next(filter(math.isfinite, values), math.nan)


def _domains(node: Any) -> Iterator[cp.Constraint]:
    if node.args and not node.is_affine():
        yield from (domain for domain in node._domain() if domain.variables())
        for argument in node.args:
            yield from _domains(argument)


def _label(name: str) -> str:
    return name.replace("#", "constraint ")


def _brief(statement: Statement, part: Any) -> str:
    text = outline(statement, part)
    return text if len(text) <= 44 else f"{text[:21]} … {text[-20:]}"
