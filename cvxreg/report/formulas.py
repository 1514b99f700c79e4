"""Formulas as blocks of a report."""

from __future__ import annotations

from collections.abc import Callable

from cvxreg.derivations.calling import Function
from cvxreg.derivations.setting import written
from cvxreg.report.blocks import Code, Maths
from cvxreg.symbolic.programs import Program
from cvxreg.symbolic.terms import Term
from cvxreg.symbolic.typesetting import LaTeX, Typesetting, Typst


def typeset(statement: Function) -> str:
    """Typst maths, without the dollars, for a statement function such as a model's `derivation.primal`."""
    page, program = Typst(), written(statement)
    if isinstance(program, str):
        return page.aligned([("", page.words(line), "") for line in program.splitlines()])
    return page.program(program)


def maths(write: Callable[[Typesetting], str]) -> Maths:
    return Maths(write(Typst()), write(LaTeX()))


def shown_as_block(formula: Program | Term | str) -> Maths | Code:
    """A string is the source of something that has no formula."""
    if isinstance(formula, str):
        return Code(formula, "python")
    if isinstance(formula, Program):
        return maths(lambda page: page.program(formula))
    return maths(lambda page: page.labelled([(None, formula)]))
