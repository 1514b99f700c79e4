"""A user's function as a formula, for all data and sizes, and the test that it was read rightly."""

from __future__ import annotations

import inspect
import textwrap
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import cvxpy as cp
import numpy as np

from cvxreg.derivations.calling import (
    Arguments,
    Function,
    UserCodeError,
    build,
    call,
    call_with_locals,
    title,
)
from cvxreg.general.statement import Statement, dense, named_constraints, unused
from cvxreg.symbolic import terms
from cvxreg.symbolic.library import Objective
from cvxreg.symbolic.loops import in_loop, stacked
from cvxreg.symbolic.programs import Constraint, Program
from cvxreg.symbolic.python import IMPORTS, Python
from cvxreg.symbolic.rebinding import rebound
from cvxreg.symbolic.shapes import Shape, UnreadableError
from cvxreg.symbolic.terms import Term
from cvxreg.symbolic.tracing import Traced, term_of

_AGREES = 1e-8  # the relative difference between a formula's value and the function's


def checked_formula(function: Function, shapes: Mapping[str, Shape], arguments: Arguments) -> Term | None:
    """What a NumPy function computes, if it has a formula and that gives its value at these arguments."""
    symbols = {name: Traced(terms.symbol(name, shape)) for name, shape in shapes.items()}
    try:
        formula = term_of(_one_sided(call(rebound(function), symbols)))
        if in_loop(formula):
            return None
        ours = compiled(f"formula = {Python(shapes, ()).formula(formula)}", "formula")
        expected = _one_sided(call(function, arguments))
        same = np.allclose(call(ours, arguments), expected, rtol=_AGREES, equal_nan=True)
    except (UnreadableError, ValueError):
        return None
    return formula if same else None


def _one_sided(result: Any) -> Any:
    """The two sides of an equation as their difference."""
    return result[0] - result[1] if isinstance(result, tuple) and len(result) == 2 else result


def read_program(function: Function, values: Arguments) -> Program:
    """`values` holds traced arguments. A mismatch of shapes arrives inside a `UserCodeError`."""
    stated, scope = call_with_locals(rebound(function), values)
    objective, listed = stated if isinstance(stated, tuple | list) and len(stated) == 2 else (stated, [])
    if not isinstance(objective, Objective) or in_loop(objective.expr.term):
        raise UnreadableError("an objective that is not one formula")
    constraints = []
    for name, constraint in named_constraints(listed, scope).items():
        if (relation := term_of(constraint)).op != "relation":
            raise UnreadableError("a constraint that is not a comparison")
        relation = stacked(relation) if in_loop(relation) else relation
        constraints.append(Constraint(relation, "" if name.startswith("#") else name))
    program = Program(objective.sense, objective.expr.term, tuple(constraints))
    local_names = {value.term: name for name, value in scope.items() if isinstance(value, Traced)}
    renamed: dict[str, Term] = {}
    for declaration, x in program.variables.items():
        declared: Any = declaration
        renamed[unused(declared.name or local_names.get(x, f"var{len(renamed) + 1}"), renamed)] = x
        constraints += [Constraint(terms.relation(x, *bound), attribute=True) for bound in declared.bounds]
    names = {x: replace(x, data=name) for name, x in renamed.items()}
    return replace(program, constraints=tuple(constraints)).substituted(names)


def compiled(source: str, name: str) -> Any:
    """What some source of our own defines."""
    scope: Arguments = {}
    exec(IMPORTS + source, scope)
    return scope[name]


def as_function(program: Program, shapes: Mapping[str, Shape]) -> Function:
    return compiled(
        Python(shapes, program.variables).statement("stated", ", ".join(shapes), program), "stated"
    )


def check_reading(
    function: Function, program: Program, shapes: Mapping[str, Shape], samples: Iterable[Arguments]
) -> None:
    """Raise unless the program and the function have the same values at a random point of each sample.

    A loop's body is traced once, so one that carries something from row to row is misread. This finds it.
    """
    stated = tuple(constraint for constraint in program.constraints if not constraint.attribute)
    ours = as_function(replace(program, constraints=stated), shapes)
    rng = np.random.default_rng(0)
    for arguments in samples:
        try:
            real = build(function, arguments)
        except UserCodeError as error:
            if error.singular:
                continue
            raise
        point = {name: rng.uniform(0.1, 0.9, x.shape) / x.size for name, x in real.variables.items()}
        for name, x in real.variables.items():
            if x.ndim == 2 and x.is_symmetric():
                point[name] = point[name] @ point[name].T
        try:
            expected, found = _values(real, point), _values(build(ours, arguments), point)
        except (UserCodeError, KeyError, ValueError):
            raise UnreadableError("code whose formula CVXPY cannot evaluate") from None
        if not np.allclose(expected, found, rtol=_AGREES, atol=0, equal_nan=True):
            raise UnreadableError("code that does not do the same for every row")


def _values(statement: Statement, point: Mapping[str, np.ndarray]) -> list[float]:
    """The objective, and the sum of the squared gaps between the sides of the constraints."""
    own = {name: point[name] for name in statement.variables}
    excesses = [
        cp.norm(c.args[1], 2, axis=c.axis if c.args[1].ndim > 1 else None) - c.args[0]
        if isinstance(c, cp.SOC)
        else c.expr
        for c in statement.constraints.values()
    ]
    with np.errstate(all="ignore"):
        objective, *sides = (dense(statement.at(x, own).value) for x in (statement.objective, *excesses))
    return [objective.item(), sum(np.square(side).sum() for side in sides)]


def listing(function: Function) -> str:
    """A function as its author wrote it."""
    try:
        return textwrap.dedent(inspect.getsource(function)).strip()
    except (OSError, TypeError):
        return title(function)
