"""Formulas and programs for the page, in Typst and in LaTeX. No name of the user's can be read as markup."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import ClassVar

from cvxreg.symbolic.loops import ENTRYWISE
from cvxreg.symbolic.notation import PRODUCT, Notation, plain, spelled
from cvxreg.symbolic.programs import Program
from cvxreg.symbolic.terms import Term, add, signed

_LINE = 56  # characters of plain notation that fit beside "minimise"

Row = tuple[str, str, str]  # a label, a formula and a remark


class Typesetting(Notation):
    """What the two have in common: rows of aligned formulas, and sums with their indices."""

    def total(self, term: Term) -> str:
        index = "i,j" if term.ndim > 1 else "i"
        return self.marks["sum"].format(index, self.write(_entry(term, index), PRODUCT))

    def index(self, base: Term, key: str) -> str:
        if base.op in ("variable", "symbol"):
            return self.symbol(base.data, key)
        return self.marks["subscript"].format(self.write(base), key)

    def symbol(self, name: str, index: str = "") -> str:
        stem, subscript, mark = spelled(name)
        below = ", ".join(filter(None, [subscript, index]))
        prime, star = "'" if mark == "′" else "", "^*" if mark == "*" else ""
        return self.letter(stem) + prime + (self.marks["below"].format(below) if below else "") + star

    def letter(self, stem: str) -> str:
        raise NotImplementedError

    def number(self, digits: str) -> str:
        mantissa, _, exponent = digits.partition("e")
        return self.marks["exponent"].format(mantissa, int(exponent)) if exponent else mantissa

    def fraction(self, above: Term, below: Term) -> str:
        return self.marks["fraction"].format(self.write(above), self.write(below))

    def power(self, base: str, exponent: Term) -> str:
        return self.marks["power"].format(base, plain(exponent).replace("−", self.sign("−")))

    def norm(self, inner: str, order: str) -> str:
        return self.marks["norm"].format(inner) + (self.marks["below"].format(order) if order else "")

    def function(self, name: str) -> str:
        return self.marks["operator"].format(self.words(name))

    def aligned(self, rows: Sequence[Row]) -> str:
        quad = self.marks["quad"]
        lines = [
            f"{label} {quad} & {formula}" + (f" && {quad} {remark}" if remark else "")
            for label, formula, remark in rows
        ]
        return self.marks["block"].format(self.marks["newline"].join(lines))

    def wrapped(self, label: str, term: Term) -> list[Row]:
        """A formula after its label, broken between summands where it is long."""
        lines: list[list[Term]] = [[]]
        for summand in term.args if term.op == "add" else [term]:
            if lines[-1] and len(plain(add(*lines[-1], summand))) > _LINE:
                lines.append([])
            lines[-1].append(summand)
        rows = [(label, self.write(add(*lines[0])), "")]
        for line in lines[1:]:
            joint = self.marks["continued"] + (" + " if signed(line[0])[0] > 0 else " ")
            rows.append(("", joint + self.write(add(*line)), ""))
        return rows

    def program(self, program: Program) -> str:
        """The objective, then each constraint with its multiplier's name beside it."""
        verb = self.words("minimise" if program.sense > 0 else "maximise")
        unknowns = ", ".join(map(self.symbol, program.variables))
        rows = self.wrapped(self.marks["under"].format(verb, unknowns), program.objective)
        for position, (formula, names) in enumerate(program.lines()):
            remark = self.marks["brackets"].format(", ".join(map(self.symbol, names))) if names else ""
            rows.append(("" if position else self.words("subject to"), self.write(formula), remark))
        return self.aligned(rows)

    def equation(self, name: str, term: Term) -> str:
        return self.aligned(self.wrapped(f"{self.symbol(name)} =", term))

    def labelled(self, lines: Sequence[tuple[Term | None, Term]]) -> str:
        """One formula to a line, each after its label if it has one."""
        rows = []
        for label, formula in lines:
            rows += self.wrapped(f"{self.write(label)} :" if label else "", formula)
        return self.aligned(rows)


def _entry(term: Term, index: str) -> Term:
    """Σ(ξ + ξ*) is written Σᵢ(ξᵢ + ξᵢ*)."""
    if not term.ndim or (term.axis is not None and term.op in ("norm", "max", "log_sum_exp")):
        return term
    if term.op == "broadcast" and not term.args[0].ndim:
        return term.args[0]
    if term.op in ("add", "mul", "power", *ENTRYWISE) and all(x.shape in ((), term.shape) for x in term.args):
        return replace(term, args=tuple(_entry(x, index) for x in term.args), shape=())
    return Term("entry", (term,), index)


class Typst(Typesetting):
    marks: ClassVar[Mapping[str, str]] = {
        "brackets": "({})",
        "hadamard": " ∘ ",
        "transpose": "{}^top",
        "sum": "sum_({}) {}",
        "abs": "abs({})",
        "sqrt": "sqrt({})",
        "marked": "underbrace({}, {})",
        "ones": "bold(1)",
        "identity": "I",
        "difference": "Delta",
        "infinity": "oo",
        "subscript": "({})_({})",
        "below": "_({})",
        "exponent": "{} dot 10^({})",
        "fraction": "frac({}, {})",
        "power": "{}^({})",
        "norm": "norm({})",
        "operator": "op({})",
        "under": "limits({})_({})",
        "quad": "quad",
        "continued": 'quad ""',
        "newline": " \\\n",
        "block": "{}",
    }

    def letter(self, stem: str) -> str:
        return stem if re.fullmatch("[A-Za-zΑ-Ωα-ω]", stem) else f"italic({self.words(stem)})"

    def words(self, text: str) -> str:
        return '"' + "".join(c if c.isalnum() or c in " _" else f"\\u{{{ord(c):x}}}" for c in text) + '"'

    def join(self, factors: list[str]) -> str:
        return (" thin " if any('"' in factor for factor in factors) else " ").join(factors)


GREEK = {
    letter: (name.capitalize() if letter.isupper() else name.lower())
    for letter in "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΥΦΨΩ"
    for name in [unicodedata.name(letter).split()[-1].replace("LAMDA", "LAMBDA")]
} | {"ε": "varepsilon"}
_SIGNS = {"−": "-", "≤": r"\le", "≥": r"\ge", "⪰": r"\succeq", "⪯": r"\preceq", "∈": r"\in"}


class LaTeX(Typesetting):
    """It needs only amsmath, and MathJax reads it too."""

    marks: ClassVar[Mapping[str, str]] = {
        "brackets": r"\left({}\right)",
        "hadamard": r" \circ ",
        "transpose": r"{}^\top",
        "sum": r"\sum_{{{}}} {}",
        "abs": r"\left|{}\right|",
        "sqrt": r"\sqrt{{{}}}",
        "marked": r"\underbrace{{{}}}_{{{}}}",
        "ones": r"\mathbf{{1}}",
        "identity": "I",
        "difference": r"\Delta",
        "infinity": r"\infty",
        "subscript": r"\left({}\right)_{{{}}}",
        "below": "_{{{}}}",
        "exponent": r"{} \cdot 10^{{{}}}",
        "fraction": r"\frac{{{}}}{{{}}}",
        "power": "{}^{{{}}}",
        "norm": r"\left\|{}\right\|",
        "operator": r"\mathop{{{}}}\nolimits",
        "under": r"\underset{{{1}}}{{{0}}}",
        "quad": r"\quad",
        "continued": r"\quad {}",
        "newline": " \\\\\n",
        "block": "\\begin{{aligned}}\n{}\n\\end{{aligned}}",
    }

    def letter(self, stem: str) -> str:
        if stem in GREEK:
            return f"{{\\{GREEK[stem]}}}"
        return stem if re.fullmatch("[A-Za-z]", stem) else rf"\mathit{{{self._literal(stem)}}}"

    def sign(self, sign: str) -> str:
        return _SIGNS.get(sign, sign)

    def words(self, text: str) -> str:
        return rf"\mathrm{{{self._literal(text)}}}"

    def _literal(self, text: str) -> str:
        def character(c: str) -> str:
            if c in GREEK:
                return self.letter(c)
            if c.isascii() and (c.isalnum() or c in ".,+-"):
                return c
            return f"\\{c}" if c in " _#%&" else f"[U{ord(c):04X}]"

        return "".join(map(character, text))

    def join(self, factors: list[str]) -> str:
        return (r"\, " if any(r"\mathit" in factor for factor in factors) else " ").join(factors)


def plain_program(program: Program) -> str:
    """A program in plain text."""
    lines = [f"{'minimise' if program.sense > 0 else 'maximise':<12}{plain(program.objective)}"]
    for position, (formula, _) in enumerate(program.lines()):
        lines.append(f"{'' if position else 'subject to':<12}{plain(formula)}")
    return "\n".join(lines)
