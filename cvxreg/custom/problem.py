"""The user's model on one data set: either form is solved as any problem is, and gives a predictor."""

from __future__ import annotations

import inspect
import math
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from cvxreg.custom.predictor import check_predictor
from cvxreg.data.dataset import Dataset
from cvxreg.derivations.calling import Function, build, call, numbers, required, signature
from cvxreg.derivations.deriving import derive
from cvxreg.errors import CvxregError, InputError
from cvxreg.fitting import StatedProblem
from cvxreg.general.admission import admitted
from cvxreg.general.checking import Checker
from cvxreg.general.solving import Solved, solved
from cvxreg.general.statement import Statement, dense
from cvxreg.general.verdict import Checked, ProvenBounds
from cvxreg.models.base import Model
from cvxreg.proof.answer import Answer, Predictor
from cvxreg.proof.spaces import LinearSpace
from cvxreg.solvers.attempts import Settings, Solve, clock
from cvxreg.solvers.backends import UnsuitedError
from cvxreg.solvers.methods import METHODS
from cvxreg.solvers.silence import no_warnings

_COMPLETED = "w comes from the dual, and the primal's other variables from a solve by Clarabel with w fixed."
_ONLY_VALUE = "No relation gives w from this dual, so only its optimum is compared with the primal's."


class DerivedDual(NamedTuple):
    dual: Function | None = None
    relations: Mapping[str, Function] = {}
    obstacle: str = ""


@dataclass(frozen=True, eq=False)
class Statements:
    primal: Function
    dual: Function | None = None
    relations: Mapping[str, Function] = field(default_factory=dict)
    _derived: dict[str, DerivedDual] = field(default_factory=dict)

    def __reduce__(self) -> tuple[Any, ...]:
        return Statements, (self.primal, self.dual, self.relations)

    def derived(self, values: Mapping[str, Any]) -> DerivedDual:
        """Of the parameters, the positive numbers and the arrays stay symbols, and the rest are fixed."""
        ranges, fixed = {}, {}
        for name, value in values.items():
            if name not in signature(self.primal) or np.ndim(value) == 0:
                symbol = isinstance(value, Real) and not isinstance(value, bool) and float(value) > 0
                whole = isinstance(value, Integral) and isinstance(signature(self.primal).get(name), int)
                if symbol and not whole and name in signature(self.primal):
                    ranges[name] = (0, 1) if value < 1 else (0, math.inf)
                else:
                    fixed[name] = value
        if (key := repr((ranges, fixed))) not in self._derived:
            shapes: dict[str, Any] = dict.fromkeys(ranges, ())
            if "sample_weight" in required(self.primal):
                ranges["sample_weight"], shapes["sample_weight"] = (0, math.inf), "n"
            try:
                found = derive(partial(self.primal, **fixed) if fixed else self.primal, ranges, shapes=shapes)
                self._derived[key] = DerivedDual(found.dual, found.relations)
            except CvxregError as error:
                self._derived[key] = DerivedDual(obstacle=str(error))
        return self._derived[key]


def _built(function: Function, arguments: Mapping[str, Any]) -> Statement:
    """`build` leaves keyword-only arguments at their defaults, and a model's may be set."""
    taken = inspect.signature(function).parameters
    keywords = {
        name: value for name, value in arguments.items() if name in taken and name not in signature(function)
    }
    return build(partial(function, **keywords) if keywords else function, arguments)


@dataclass(frozen=True, eq=False, kw_only=True)
class CustomProblem(StatedProblem):
    own: Statements
    arguments: dict[str, Any]
    parameters: dict[str, Any]
    primal: Statement

    @classmethod
    def of(cls, model: Model, own: Statements, data: Dataset) -> CustomProblem:
        arguments = {"X": data.X, "y": data.y, **model.arguments(data)}
        primal = admitted(_built(own.primal, arguments))
        check_predictor(primal, lambda X: _built(own.primal, arguments | {"X": X}), data.X)
        space = LinearSpace(data, "b" in primal.variables)
        return cls(model, space, own=own, arguments=arguments, parameters=model.parameters(), primal=primal)

    def solve(self, settings: Settings, value_suffices: bool = False) -> Solve:
        if settings.solver.lower() in map(str.lower, METHODS):
            raise UnsuitedError(
                f'The {settings.solver} solver is only for built-in models. Use solver="auto".'
            )
        if settings.form != "dual":
            result = solved(self.primal, settings)
            return self._solve(result, "primal", result.values, result.certificate)
        dual = self.own.dual or self.own.derived(self.parameters).dual
        if dual is None:
            obstacle = self.own.derived(self.parameters).obstacle
            raise UnsuitedError(f"The model has no dual of its own, and none was derived. {obstacle}")
        statement = admitted(_built(dual, self.arguments))
        result, started = solved(statement, settings), clock()
        if result.values is None or result.certificate is None:
            return self._solve(result, "dual", None, None)
        # A dual that has the primal's sense was negated to be written so.
        value = result.certificate.objective * -statement.sense * self.primal.sense
        with no_warnings(), np.errstate(all="ignore"):
            values, certificate = self._recovered(result.values, result.certificate, value, settings.tol)
        if values is None and not value_suffices:
            raise InputError(
                'No relation gives w from this dual. Give one in relations, or use form="primal".'
            )
        result = replace(result, certify_time=result.certify_time + clock() - started)
        return replace(self._solve(result, "dual", values, certificate), objective=value)

    def _solve(self, result: Solved, form: str, values: Any, certificate: Checked | None) -> Solve:
        solve = Solve(result.solver, form, result.run, None, math.nan, result.attempts, result.certify_time)
        if certificate is None or not math.isfinite(certificate.objective):
            return replace(solve, problem=result.verdict)
        if values is None:
            return replace(solve, without_predictor=certificate.settled())
        predictor = Predictor(float(np.ravel(values.get("b", 0.0))[0]), np.array(values["w"], float).ravel())
        answer = Answer(predictor, certificate.settled(), self.data.y - predictor(self.data.X))
        return replace(solve, answer=answer, objective=certificate.objective)

    def _recovered(
        self, values: dict[str, np.ndarray], own: Checked, value: float, tol: float
    ) -> tuple[dict[str, np.ndarray] | None, Checked]:
        """The primal's variables from a dual answer, judged as a primal answer; and the dual's value too."""
        checker = Checker.of(self.primal, tol)
        point, certificate = None, own.changed(notes=(_ONLY_VALUE,), prove=ProvenBounds)
        for w, claimed in self._weights(self.arguments | dict(own.multipliers) | values):
            if (completed := self._completed(w, tol)) is not None:
                found = checker.check(completed, checker.carried({}))
                if found.ok or claimed:
                    point, certificate = (
                        completed,
                        found.changed(notes=(_COMPLETED,) if len(completed) > 1 else ()),
                    )
                    break
        optimum, error, scale = checker.optimum()
        if abs(value - optimum) + error <= tol * scale:
            return point, certificate
        finding = f"the dual's objective, {value:.9g}, is not the primal's optimum, {optimum:.9g}"
        excess = np.nan_to_num(abs(value - optimum) + error, nan=math.inf)
        return point, certificate.changed(excess=excess, scale=scale, finding=finding)

    def _weights(self, known: dict[str, Any]) -> Iterator[tuple[np.ndarray, bool]]:
        """Each w that the dual may give, and whether it was claimed. A guess stands only if it is optimal."""
        if "w" in self.own.relations:
            yield numbers(call(self.own.relations["w"], known), "The relation for w"), True
            return
        for sign in (1, -1) if "w" in known and self.own.dual else ():
            yield sign * known["w"], False
        if relation := self.own.derived(self.parameters).relations.get("w"):
            with suppress(InputError):  # the user's dual may have other names
                w = numbers(call(relation, known), "The relation for w")
                yield w, not self.own.dual
                yield -w, False

    def _completed(self, w: np.ndarray, tol: float) -> dict[str, np.ndarray] | None:
        """The best values of the other variables, for this w."""
        primal, variable = self.primal, self.primal.variables["w"]
        if w.size != variable.size or not np.isfinite(w).all():
            return None
        fixed = {"w": dense(variable.project(w.reshape(variable.shape)))}
        others = {name: x for name, x in primal.variables.items() if name != "w"}
        if not others:
            return fixed
        constraints = {name: primal.at(constraint, fixed) for name, constraint in primal.constraints.items()}
        constraints = {name: constraint for name, constraint in constraints.items() if constraint.variables()}
        rest = Statement(primal.sense, primal.at(primal.objective, fixed), constraints, others)
        values = solved(rest, Settings(tol=tol / 100)).values
        return None if values is None else fixed | values
