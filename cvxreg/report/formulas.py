"""Typst maths for optimisation problems, read from their CVXPY statements."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import ClassVar

from cvxreg.derivations.calling import Function
from cvxreg.derivations.symbols.notation import Notation, plain, spelled
from cvxreg.derivations.symbols.reading import Formulas, Reader
from cvxreg.derivations.symbols.stationarity import multiplier
from cvxreg.derivations.symbols.terms import Term, add, signed

_LINE = 56  # characters of plain notation that fit beside "minimise"
_ENTRYWISE = ("add", "neg", "mul", "hadamard", "abs", "positive", "power", "sqrt")


def typeset(statement: Function) -> str:
    """Typst maths, without the dollars, for a statement function such as a model's `derivation.primal`."""
    return problem(Reader.of(statement).formulas())


def problem(formulas: Formulas) -> str:
    """The objective, then each constraint with its multiplier's name beside it."""
    verb = "minimise" if formulas.sense > 0 else "maximise"
    unknowns = ", ".join(map(formula, formulas.variables.values()))
    first, *rest = _wrapped(formulas.objective)
    lines = [f'limits("{verb}")_({unknowns}) quad & {first}', *(f"& quad {line}" for line in rest)]
    constraints = [
        formula(constraint) + ("" if name.startswith("#") else f" && quad ({formula(multiplier(name))})")
        for name, constraint in formulas.constraints.items()
    ]
    for position, line in enumerate([*constraints, *map(formula, formulas.domains)]):
        lines.append(("& " if position else '"subject to" quad & ') + line)
    return " \\\n".join(lines)


def equation(name: str, term: Term) -> str:
    """`name = term`, broken between summands where it is long."""
    first, *rest = _wrapped(term)
    return " \\\n".join(
        [f"{formula(Term('symbol', text=name))} & = {first}", *(f"& quad {line}" for line in rest)]
    )


def labelled(lines: Sequence[tuple[Term, Term]]) -> str:
    """One formula to a line, each after its label."""
    return " \\\n".join(f"{formula(label)} : quad & {formula(line)}" for label, line in lines)


def formula(term: Term) -> str:
    return _Typst().write(_with_indices(term))


class _Typst(Notation):
    """Every name of the user's is one letter or a quoted string, so none can be read as markup."""

    marks: ClassVar[Mapping[str, str]] = {
        "brackets": "({})",
        "hadamard": "{} ∘ {}",
        "transpose": "{}^top",
        "sum": "sum_i {}",
        "abs": "abs({})",
        "sqrt": "sqrt({})",
        "positive": "max({}, 0)",
        "ones": "bold(1)",
        "identity": "I",
    }

    def symbol(self, name: str, index: str = "") -> str:
        stem, subscript, mark = spelled(name)
        letter = stem if re.fullmatch("[A-Za-zΑ-Ωα-ω]", stem) else f"italic({self.words(stem)})"
        below = ", ".join(filter(None, [subscript, index]))
        return (
            letter
            + ("'" if mark == "′" else "")
            + (f"_({below})" if below else "")
            + ("^*" if mark == "*" else "")
        )

    def number(self, digits: str) -> str:
        mantissa, _, exponent = digits.partition("e")
        if not mantissa[0].isdigit():
            return "oo" if digits == "inf" else self.words(digits)
        power = f"10^({int(exponent)})" if exponent else ""
        return power if exponent and mantissa == "1" else " dot ".join(filter(None, [mantissa, power]))

    def words(self, text: str) -> str:
        return '"' + "".join(c if c.isalnum() or c in " _" else f"\\u{{{ord(c):x}}}" for c in text) + '"'

    def function(self, name: str) -> str:
        return f"op({self.words(name)})"

    def join(self, factors: list[str]) -> str:
        return (" thin " if any('"' in factor for factor in factors) else " ").join(factors)

    def fraction(self, above: Term, below: Term) -> str:
        return f"frac({self.write(above)}, {self.write(below)})"

    def power(self, base: str, exponent: Term) -> str:
        return f"{base}^({self.write(exponent)})"

    def norm(self, inner: str, order: str) -> str:
        return f"norm({inner})" + (f"_({order})" if order else "")

    def index(self, base: Term, key: str) -> str:
        if base.op in ("variable", "symbol"):
            return self.symbol(base.text, key)
        return f"({self.write(base)})_({key})"


def _with_indices(term: Term) -> Term:
    """Σ(ξ + ξ*) as Σᵢ(ξᵢ + ξᵢ*)."""
    args = tuple(map(_with_indices, term.args))
    return replace(term, args=(_entry(args[0]),) if term.op == "sum" else args)


def _entry(term: Term) -> Term:
    if not term.ndim:
        return term
    if term.op in _ENTRYWISE or (
        term.op == "call" and term.ndim == term.args[0].ndim and term.text != "cumsum"
    ):
        return replace(
            term, op="mul" if term.op == "hadamard" else term.op, args=tuple(map(_entry, term.args))
        )
    return Term("index", (term,), "i")


def _wrapped(term: Term) -> list[str]:
    lines: list[list[Term]] = [[]]
    for summand in term.args if term.op == "add" else [term]:
        if lines[-1] and len(plain(add([*lines[-1], summand]))) > _LINE:
            lines.append([])
        lines[-1].append(summand)
    return [
        ("" if not position else '"" + ' if signed(line[0])[0] > 0 else '"" ') + formula(add(line))
        for position, line in enumerate(lines)
    ]
