"""Formulas as Python source: CVXPY where there are variables, and NumPy elsewhere."""

from __future__ import annotations

import keyword
import re
import unicodedata
from collections.abc import Iterable, Mapping
from fractions import Fraction
from typing import Any

from cvxreg.symbolic import terms
from cvxreg.symbolic.programs import Program
from cvxreg.symbolic.shapes import Shape, parsed, written
from cvxreg.symbolic.terms import Term, signed

IMPORTS = "import cvxpy as cp\nimport numpy as np\n"
_SUM, _PRODUCT, _POWER, _ATOM = range(4)
_SIGNS = {"≤": "<=", "≥": ">=", "=": "==", "⪰": ">>", "⪯": "<<"}
_SHARED = {"abs": "abs", "exp": "exp", "log": "log", "sum": "sum", "max": "max", "trace": "trace"}
_SHARED |= {"diag": "diag", "diagonal": "diag"}
_OF_DATA = {
    "inv": "np.linalg.inv({0})",
    "cholesky": "np.linalg.cholesky({0})",
    # Any R with RᵀR = P, for a P that may be singular.
    "root": "(lambda d, V: np.sqrt(np.maximum(d, 0))[:, None] * V.T)(*np.linalg.eigh({0}))",
}


def identifier(name: str) -> str:
    """The nearest name that generated source can use."""
    if not (name.isidentifier() and unicodedata.is_normalized("NFKC", name)):
        name = re.sub(r"\W|^(?=\d)", "_", name, flags=re.ASCII)
    return f"{name}_" if keyword.iskeyword(name) or name in ("cp", "np", "repr") else name


class Python:
    """Writes functions of some arguments, whose shapes give the sizes."""

    def __init__(self, shapes: Mapping[str, Shape], variables: Iterable[str]) -> None:
        self.shapes, self.names = shapes, dict[tuple[str, str], str]()
        sizes = [parsed(size)[0] for shape in shapes.values() for size in shape]
        for key in [*(("variable", name) for name in variables), *(("size", size) for size in sizes if size)]:
            name = identifier(key[1])
            while name in (*shapes, *self.names.values()):
                name += "_"
            self.names.setdefault(key, name)
        self._sizes: dict[str, None] = {}  # those that the function being written has used
        self._numeric = False  # whether the variables hold numbers

    def statement(self, title: str, signature: str, program: Program, fixed: Mapping[str, Any] = {}) -> str:
        """`fixed` holds the arguments and sizes for whose other values the program would be wrong."""
        self._sizes, self._numeric = {}, False
        lines = []
        for name, value in fixed.items():
            given = self._holder(name)[1] if ("size", name) in self.names else name
            message = f"This dual holds only for {name} = {value!r}."
            lines += [f"if repr({given}) != {repr(value)!r}:", f"    raise ValueError({message!r})"]
        for name, x in program.variables.items():
            options = [*([self._shape(x.shape)] if x.ndim else []), f"name={quoted(name)}"]
            options += ["symmetric=True"] if x.symmetric else []
            lines.append(f"{self.names['variable', name]} = cp.Variable({', '.join(options)})")
        objective = self._spare("objective")
        lines.append(f"{objective} = {self.write(program.objective)}")
        goal = f"cp.{'Minimize' if program.sense > 0 else 'Maximize'}({objective})"
        entries = [
            f"    {quoted(c.name or f'#{position}')}: {self.write(c.relation)},"
            for position, c in enumerate(program.constraints, 1)
        ]
        lines += [f"return {goal}, {{", *entries, "}"] if entries else [f"return {goal}, {{}}"]
        return "\n    ".join([f"def {title}({signature}):", *self._size_lines(), *lines]) + "\n"

    def formula(self, value: Term) -> str:
        """A lambda that computes a value from the data and from numbers for the variables."""
        self._sizes, self._numeric = {}, True
        text = self.write(value)
        holders = [self._holder(size)[0] for size in self._sizes]
        names = [name for name in self.shapes if name in (*value.symbols, *holders)]
        names += [self.names["variable", name] for name in sorted(value.variables)]
        return f"lambda {', '.join(names)}: {text}"

    def _spare(self, name: str) -> str:
        return self._spare(f"{name}_") if name in (*self.shapes, *self.names.values()) else name

    def _holder(self, size: str) -> tuple[str, str]:
        """An argument that has the size, and the way to read it there."""
        for name, shape in self.shapes.items():
            for axis, (own, offset) in enumerate(map(parsed, shape)):
                if own == size:
                    return name, f"({name}.shape[{axis}] - {offset})" if offset else f"{name}.shape[{axis}]"
        raise KeyError(size)

    def _size_lines(self) -> list[str]:
        return [f"{self.names['size', size]} = {self._holder(size)[1]}" for size in self._sizes]

    def _shape(self, shape: Shape) -> str:
        sizes = [self.write(terms.count(size)) for size in shape]
        return sizes[0] if len(sizes) == 1 else f"({', '.join(sizes)})"

    def write(self, term: Term, binding: int = _SUM) -> str:
        own, text = self._bare(term)
        return f"({text})" if own < binding else text

    def _bare(self, term: Term) -> tuple[int, str]:
        op, args = term.op, term.args
        module = "cp" if term.variables and not self._numeric else "np"
        if op == "add" or signed(term)[0] < 0:
            parts = [signed(part) for part in (args if op == "add" else [term])]
            text = " ".join(f"{'+' if sign > 0 else '-'} {self.write(x, _PRODUCT)}" for sign, x in parts)
            return _SUM, text[2:] if parts[0][0] > 0 else f"-{text[2:]}"
        match op:
            case "number" | "mul":
                return self._product(term, module)
            case "power" if module == "np":
                if term.data < 0:
                    return self._product(term, module)
                return _POWER, f"{self.write(args[0], _ATOM)} ** {self.write(terms.number(term.data), _ATOM)}"
            case "matmul":
                return _PRODUCT, f"{self.write(args[0], _PRODUCT)} @ {self.write(args[1], _POWER)}"
            case "relation":
                sides = [self.write(x if term.data in "⪰⪯" and x.args else terms.unspread(x)) for x in args]
                return _SUM, f" {_SIGNS[term.data]} ".join(sides)
        return _ATOM, self._call(term, module)

    def _product(self, term: Term, module: str) -> tuple[int, str]:
        parts = terms.factors(term)
        ratio = parts[0].data if parts[0].op == "number" else Fraction(1)
        above, below = [], [str(ratio.denominator)] if ratio.denominator > 1 else []
        for x in (part for part in parts if part.op != "number"):
            if x.op == "power" and x.data < 0 and (self._numeric or not x.variables):
                below.append(self.write(terms.power(x.args[0], -x.data), _POWER))
            else:
                above.append(x)
        text = "" if ratio.numerator == 1 and above else str(ratio.numerator)
        for position, x in enumerate(above):
            if (
                x.ndim
                and x.variables
                and module == "cp"
                and any(earlier.ndim for earlier in above[:position])
            ):
                text = f"cp.multiply({text}, {self.write(x)})"
            else:
                text = f"{text} * {self.write(x, _POWER)}" if text else self.write(x, _PRODUCT)
        if below:
            text += f" / {below[0]}" if len(below) == 1 else f" / ({' * '.join(below)})"
        return (_ATOM if text.isdigit() else _PRODUCT), text

    def _call(self, term: Term, module: str) -> str:
        op, parts = term.op, [self.write(argument) for argument in term.args]
        match op:
            case "symbol":
                return term.data
            case "variable":
                return self.names[op, term.data]
            case "size":
                self._sizes[term.data] = None
                return self._holder(term.data)[1] if self._numeric else self.names[op, term.data]
            case "infinity":
                return "np.inf"
            case "array":
                return f"np.reshape({list(term.data)}, {term.shape})"
            case "identity":
                return f"np.eye({self._shape(term.shape[:1])})"
            case "difference":
                return f"np.diff(np.eye({self._shape(term.shape[1:])}), axis=0)"
            case "transpose":
                return f"{self.write(term.args[0], _ATOM)}.T"
            case "index":
                return f"{self.write(term.args[0], _ATOM)}[{':, ' if term.axis else ''}{written(term.data)}]"
            case "broadcast":
                return f"{module}.multiply(np.ones({self._shape(term.shape)}), {parts[0]})"
            case "reshape" | "regroup":
                order = term.data or "F"
                return f'{module}.reshape({parts[0]}, {self._shape(term.shape)}, order="{order}")'
            case "power":
                op, parts = ("square", parts) if term.data == 2 else (op, [*parts, repr(float(term.data))])
            case "norm":
                op = {terms.ONE: "norm1", terms.INFINITY: "norm_inf"}.get(term.args[1], "pnorm")
                parts = parts if op == "pnorm" else parts[:1]
            case "quad_form":
                parts[1] = f"cp.psd_wrap({parts[1]})"
        if op in _OF_DATA:
            return _OF_DATA[op].format(*parts)
        listed = ", ".join([*parts, *([] if term.axis is None else [f"axis={term.axis}"])])
        if op in _SHARED:
            return f"{module}.{_SHARED[op]}({listed})"
        return f"cp.{op}({listed})" if module == "cp" else f"cp.{op}({listed}).value"


def quoted(text: str) -> str:
    return f'"{text}"' if re.fullmatch(r"[\w#]+", text) else repr(text)
