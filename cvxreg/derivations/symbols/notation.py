"""Writing a formula down. One walk places the brackets; a notation supplies the marks."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Mapping
from typing import ClassVar

from cvxreg.derivations.symbols.terms import Term, signed

_SUM, _PRODUCT, _SCRIPTED, _ATOM = range(4)
_BINDING = {
    **dict.fromkeys(("relation", "add", "neg", "hadamard"), _SUM),
    **dict.fromkeys(("mul", "div", "matmul", "sum"), _PRODUCT),
    **dict.fromkeys(("power", "transpose"), _SCRIPTED),
}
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
        "mul": "",
        "hadamard": "{}∘{}",
        "transpose": "{}ᵀ",
        "sum": "Σ{}",
        "abs": "|{}|",
        "sqrt": "√({})",
        "positive": "max({}, 0)",
        "ones": "1",
        "identity": "I",
    }

    def write(self, term: Term, binding: int = _SUM) -> str:
        """The formula, in brackets if it binds less tightly than its place demands."""
        marked = term.op in ("variable", "symbol") and spelled(term.text)[2]
        own = _SCRIPTED if marked else _BINDING.get(term.op, _ATOM)
        text = self._bare(term)
        return self.marks["brackets"].format(text) if own < binding else text

    def _bare(self, term: Term) -> str:
        op, args = term.op, term.args
        if op in ("variable", "symbol"):
            return self.symbol(term.text)
        if op in ("number", "text"):
            return self.number(term.text) if op == "number" else self.words(term.text)
        if op == "relation":
            return f"{self.write(args[0])} {term.text} {self.write(args[1])}"
        if op in ("add", "neg"):
            parts = [signed(part) for part in (args if op == "add" else [term])]
            text = " ".join(
                f"{'+' if sign > 0 else '−'} {self.write(size, _PRODUCT)}" for sign, size in parts
            )
            return text[2:] if parts[0][0] > 0 else f"−{text[2:]}"
        if op in ("mul", "matmul"):
            turned = op == "matmul" and args[0].ndim == 1
            factors = [Term("transpose", args[:1]), args[1]] if turned else list(args)
            return self.juxtapose(factors)
        if op == "div":
            return self.fraction(*args)
        if op == "power":
            return self.power(self.write(args[0], _ATOM), args[1])
        if op == "norm":
            return self.norm(self.write(args[0]), term.text)
        if op == "index":
            return self.index(args[0], term.text)
        if op in ("call", "stack"):
            name = self.function(term.text) if op == "call" else ""
            return name + self.marks["brackets"].format(", ".join(map(self.write, args)))
        binding = {"transpose": _ATOM, "sum": _PRODUCT, "hadamard": _SCRIPTED}.get(op, _SUM)
        return self.marks[op].format(*(self.write(argument, binding) for argument in args))

    def symbol(self, name: str) -> str:
        stem, subscript, mark = spelled(name)
        return stem + _lowered(subscript) + mark

    def number(self, digits: str) -> str:
        return digits

    def words(self, text: str) -> str:
        return text

    def function(self, name: str) -> str:
        return name

    def juxtapose(self, factors: list[Term]) -> str:
        # A sum that is not last would seem to run on over the factors after it.
        texts = [self.write(factor, _SCRIPTED if factor.op == "sum" else _PRODUCT) for factor in factors[:-1]]
        return self.join([*texts, self.write(factors[-1], _PRODUCT)])

    def join(self, factors: list[str]) -> str:
        if "/" in factors[0] and not factors[0].startswith("("):
            factors[0] = "½" if factors[0] == "1/2" else f"({factors[0]})"
        return ("·" if any(re.search("[A-Za-z]{3}", factor) for factor in factors) else "").join(factors)

    def fraction(self, above: Term, below: Term) -> str:
        return f"{self.write(above, _PRODUCT)}/{self.write(below, _SCRIPTED)}"

    def power(self, base: str, exponent: Term) -> str:
        return base + {"2": "²", "3": "³", "−1": "⁻¹"}.get(self.write(exponent), f"^({self.write(exponent)})")

    def norm(self, inner: str, order: str) -> str:
        return f"‖{inner}‖{order if order in '∞*' else _lowered(order)}"

    def index(self, base: Term, key: str) -> str:
        return f"{self.write(base, _SCRIPTED)}[{key}]"


def _lowered(subscript: str) -> str:
    if subscript.isdigit() or not subscript:
        return subscript.translate(str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉"))
    return f"_{subscript}"


plain = Notation().write
symbol = Notation().symbol
