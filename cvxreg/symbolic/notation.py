"""Writing a formula down. One walk places the brackets; a notation supplies the marks."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import replace
from fractions import Fraction
from typing import ClassVar

from cvxreg.symbolic import terms
from cvxreg.symbolic.shapes import written
from cvxreg.symbolic.terms import ONE, Term, signed

MINUS = " − "  # joins the names of two variables in the name of their difference
SUM, PRODUCT, SCRIPTED, ATOM = range(4)
_BINDING = {
    **dict.fromkeys(("relation", "add"), SUM),
    **dict.fromkeys(("mul", "matmul", "sum", "quad_form", "quad_over_lin"), PRODUCT),
    **dict.fromkeys(("power", "transpose", "inv", "sum_squares"), SCRIPTED),
}
_FUNCTIONS = {"maximum": "max", "trace": "tr", "diagonal": "diag", "log_det": "log det", "lambda_max": "λmax"}
_LARGEST_DENOMINATOR = 9  # past it, a number that has few decimals is written with them
_SPELLINGS = {"eps": "epsilon", **dict.fromkeys(("lam", "lambda", "lmbda", "lambd", "lmb"), "lamda")}


def spelled(name: str) -> tuple[str, str, str]:
    """A name's letter, subscript and mark: `alpha_star` is α with *, and `theta0` is θ with 0."""
    stem, mark = name.strip("_") or name, ""
    for suffix, symbol in (("_star", "*"), ("star", "*"), ("_prime", "′")):
        if stem.endswith(suffix) and stem != suffix:
            stem, mark = stem.removesuffix(suffix), symbol
    subscript = ""
    if match := re.fullmatch(r"([A-Za-z]+)(?:_?(\d+)|_([A-Za-z]))", stem):
        stem, subscript = match[1], match[2] or match[3]
    case = "CAPITAL" if stem.istitle() else "SMALL"
    try:
        stem = unicodedata.lookup(f"GREEK {case} LETTER {_SPELLINGS.get(stem.lower(), stem).upper()}")
    except KeyError:
        if len(stem) > 1:
            return name, "", ""
    return stem, subscript, mark


class Notation:
    """Plain text, for messages."""

    marks: ClassVar[Mapping[str, str]] = {
        "brackets": "({})",
        "hadamard": "∘",
        "transpose": "{}ᵀ",
        "sum": "Σ{}",
        "abs": "|{}|",
        "sqrt": "√({})",
        "marked": "{}",
        "ones": "1",
        "identity": "I",
        "difference": "Δ",
        "infinity": "∞",
    }

    def write(self, term: Term, binding: int = SUM) -> str:
        """The formula, in brackets if it binds less tightly than its place demands."""
        term = _spelled_out(term)
        own = _BINDING.get(term.op, ATOM)
        if signed(term)[0] < 0:
            own = SUM
        elif term.op in ("variable", "symbol") and spelled(term.data)[2]:
            own = SCRIPTED
        elif term.op == "number" and term.data.denominator > 1:
            own = PRODUCT
        text = self._bare(term)
        return self.marks["brackets"].format(text) if own < binding else text

    def _bare(self, term: Term) -> str:
        op, args = term.op, term.args
        if op == "add" or signed(term)[0] < 0:
            parts = [signed(part) for part in (args if op == "add" else [term])]
            text = " ".join(f"{self.sign('+' if s > 0 else '−')} {self.write(x, PRODUCT)}" for s, x in parts)
            return text[2:] if parts[0][0] > 0 else self.sign("−") + text[2:]
        match op:
            case "variable" | "symbol" | "size":
                return self.symbol(term.data)
            case "number" | "mul":
                return self._product(term)
            case "power" if term.data < 0:
                return self._product(term)
            case "power" if term.data == Fraction(1, 2):
                return self.marks["sqrt"].format(self.write(args[0]))
            case "power" | "inv":
                base = self.write(args[0], ATOM)
                return self.power(base, terms.number(term.data if op == "power" else -1))
            case "text":
                return self.words(term.data)
            case "relation":
                return f" {self.sign(term.data)} ".join(self.write(terms.unspread(x)) for x in args)
            case "matmul":
                left = _turned(args[0]) if args[0].ndim == 1 else args[0]
                return self.join([self._factor(left), self._factor(args[1], last=True)])
            case "norm" | "normNuc" | "sigma_max" if term.axis is None:
                order = {"normNuc": self.sign("*"), "sigma_max": "2"}.get(op) or self.write(args[1])
                frobenius = op == "norm" and order == "2" and args[0].ndim > 1
                return self.norm(self.write(args[0]), "F" if frobenius else order)
            case "sum_squares":
                size = self.norm(self.write(args[0]), "F" if args[0].ndim > 1 else "")
                return self.power(size if args[0].ndim else self.write(args[0], ATOM), terms.TWO)
            case "quad_over_lin":
                return self.fraction(terms.reduction("sum_squares", args[0]), args[1])
            case "index":
                return self.index(args[0], (":," if term.axis else "") + written(term.data))
            case "entry":
                return self.index(args[0], term.data)
            case "marked":
                return self.marks[op].format(self.write(args[0]), self.words(term.data))
            case "sum":
                return self.total(args[0])
            case _ if op in self.marks:
                return self.marks[op].format(
                    *(self.write(x, ATOM if op == "transpose" else SUM) for x in args)
                )
        name = self.function(term.data if op == "call" else _FUNCTIONS.get(op, op)) if op != "list" else ""
        return name + self.marks["brackets"].format(", ".join(map(self.write, args)))

    def _factor(self, term: Term, last: bool = False) -> str:
        # A sum that is not last would seem to run on over the factors after it.
        bracketed = term.op in ("mul", "quad_over_lin") or (term.op == "sum" and not last)
        return self.write(term, SCRIPTED if bracketed else PRODUCT)

    def _product(self, term: Term) -> str:
        """One fraction of the scalar data, then the rest."""
        parts = terms.factors(term)
        ratio = parts[0].data if parts[0].op == "number" else Fraction(1)
        parts = tuple(part for part in parts if part.op != "number")
        below = [terms.power(x.args[0], -x.data) for x in parts if x.op == "power" and x.data < 0]
        parts = tuple(x for x in parts if not (x.op == "power" and x.data < 0))
        if ratio.denominator > _LARGEST_DENOMINATOR and Fraction(f"{float(ratio):.15g}") == ratio:
            digits = f"{float(ratio):.15g}"
        else:
            digits = str(ratio.numerator)
            below = [terms.number(ratio.denominator), *below] if ratio.denominator > 1 else below
        entrywise = any(x.ndim for x in below)
        above = [x for x in parts if entrywise or not (x.ndim or x.variables)] if below else []
        rest = [x for x in parts if x not in above]
        if below:
            numerator = terms.mul(terms.number(Fraction(digits)), *above)
            texts = [self.fraction(numerator, terms.mul(*below))]
        else:
            texts = [] if digits == "1" and rest else [self.number(digits)]
        for position, x in enumerate(rest):
            between_arrays = x.ndim and any(earlier.ndim for earlier in rest[:position])
            texts.append(self._factor(x, last=position == len(rest) - 1))
            if between_arrays:
                last = texts.pop() if x.op != "matmul" else self.marks["brackets"].format(texts.pop())
                texts[-1] += self.marks["hadamard"] + last
        return self.join(texts) if len(texts) > 1 else texts[0]

    def symbol(self, name: str) -> str:
        stem, subscript, mark = spelled(name)
        return stem + _lowered(subscript) + mark

    def sign(self, sign: str) -> str:
        return sign

    def number(self, digits: str) -> str:
        return digits

    def words(self, text: str) -> str:
        return text

    def function(self, name: str) -> str:
        return name

    def total(self, term: Term) -> str:
        return self.marks["sum"].format(self._factor(term, last=True))

    def join(self, factors: list[str]) -> str:
        if "/" in factors[0] and not factors[0].startswith("("):
            factors[0] = "½" if factors[0] == "1/2" else f"({factors[0]})"
        return ("·" if any(re.search("[A-Za-z]{3}", factor) for factor in factors) else "").join(factors)

    def fraction(self, above: Term, below: Term) -> str:
        return f"{self.write(above, PRODUCT)}/{self.write(below, SCRIPTED)}"

    def power(self, base: str, exponent: Term) -> str:
        return base + {"2": "²", "3": "³", "−1": "⁻¹"}.get(self.write(exponent), f"^({self.write(exponent)})")

    def norm(self, inner: str, order: str) -> str:
        return f"‖{inner}‖{order if order in '∞*' else _lowered(f'({order})' if '/' in order else order)}"

    def index(self, base: Term, key: str) -> str:
        return f"{self.write(base, SCRIPTED)}[{key}]"


def _repeated(term: Term) -> Term:
    """A column that is broadcast across a matrix is written x1ᵀ, and a row 1xᵀ."""
    if term.op == "mul" and term.ndim == 1 and terms.scaled(term)[1].op != "mul":
        scale, vector = terms.scaled(term)
        return terms.mul(scale, _repeated(vector))
    if term.ndim == 1:
        return Term("matmul", (Term("ones"), Term("transpose", (term,))), shape=(1, *term.shape))
    if term.op != "reshape" or term.shape[1:] != (1,):
        return term
    return Term("matmul", (term, Term("transpose", (Term("ones"),))), shape=term.shape)


def _turned(vector: Term) -> Term:
    """A vector as a row: (Xᵀy)ᵀ is written yᵀX."""
    if vector.op == "matmul" and vector.args[0].op in ("transpose", "symbol"):
        matrix, column = vector.args
        return Term("matmul", (_turned(column), terms.transpose(matrix)), shape=(1, *vector.shape))
    return Term("transpose", (vector,))


def _spelled_out(term: Term) -> Term:
    """A node that has no mark of its own, in those that do."""
    x, y = (*term.args, ONE, ONE)[:2]
    match term.op:
        case "variable" if MINUS in term.data:
            return terms.sub(*(terms.variable(name, term.shape) for name in term.data.split(MINUS, 1)))
        case "broadcast" if not x.ndim and x != terms.ZERO:
            return terms.mul(x, Term("ones", shape=term.shape))
        case "reshape" if term.ndim == 2 and term.shape[0] == 1 and x.ndim == 1:
            return Term("transpose", (x,))
        case "broadcast" | "reshape":
            return _spelled_out(x)
        case "regroup":
            return Term("call", (x, Term("text", data="×".join(map(str, term.shape)))), "reshape")
        case "add" | "mul" if term.ndim == 2:
            return replace(term, args=tuple(map(_repeated, term.args)))
        case "pos":
            return Term("maximum", (x, terms.ZERO))
        case "root":
            return terms.power(x, Fraction(1, 2))
        case "quad_form":
            return Term("matmul", (x, Term("matmul", (y, x), shape=x.shape)))
        case "sum" if term.axis is not None:
            return Term("matmul", (x if term.axis else terms.transpose(x), Term("ones", shape=(1,))))
        case "sum" if x.op == "mul" and [(leaf.ndim, leaf.args) for leaf in x.args] == [(2, ())] * 2:
            return Term("trace", (Term("matmul", (terms.transpose(x.args[0]), x.args[1])),))
        case "rel_entr":
            return Term("mul", (x, terms.entrywise("log", terms.div(x, y))), shape=term.shape)
        case "add" if any(part.op == "entr" for part in term.args):
            return replace(term, args=tuple(_spelled_out(x) if x.op == "entr" else x for x in term.args))
        case "entr":
            return Term("mul", (terms.MINUS_ONE, x, terms.entrywise("log", x)), shape=term.shape)
        case "norm" | "max" | "log_sum_exp" if term.axis is not None:  # of each row i, or each column j
            line = Term("entry", (x,), "i,:" if term.axis else ":,j", shape=(1,))
            return Term(term.op, (line, *term.args[1:]))
        case "array":
            return Term("list", tuple(Term("text", data=f"{entry:g}") for entry in term.data))
    return term


def _lowered(subscript: str) -> str:
    if subscript.isdigit() or not subscript:
        return subscript.translate(str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉"))
    return f"_{subscript}"


plain = Notation().write
symbol = Notation().symbol
