"""Writing a counterexample as a test that runs on its own."""

from __future__ import annotations

import ast
import inspect
import linecache
import sys
import textwrap
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from cvxreg.derivations.calling import Arguments, is_users
from cvxreg.errors import InputError


@dataclass(frozen=True, eq=False)
class Reproduction:
    """How to run a check again. A derivation file is loaded afresh; loose functions are copied in."""

    check: str
    inputs: Mapping[str, Any] = field(default_factory=dict)
    file: Path | None = None
    title: str = ""

    def files(self) -> list[Any]:
        return [
            value.__code__.co_filename for value in self.inputs.values() if isinstance(value, FunctionType)
        ]

    def test(self, arguments: Arguments, summary: str) -> str:
        writer = _Writer()
        writer.imports |= {"from cvxreg import derivations"}
        instance = "".join(f"    {name!r}: {writer.literal(value)},\n" for name, value in arguments.items())
        if self.file:
            inputs = [repr(str(self.file.resolve())), f"only={self.title!r}"]
        else:
            inputs = [f"{name}={writer.literal(value)}" for name, value in self.inputs.items() if value]
        listed = "".join(f"        {entry},\n" for entry in [*inputs, "instances=[COUNTEREXAMPLE]"])
        parts = [
            textwrap.fill(
                " ".join(f"Refuted: {summary}".split()), 100, initial_indent="# ", subsequent_indent="# "
            )
            + "\n\n"
            + "\n".join(sorted(writer.imports, key=lambda line: (line.startswith("from"), line))),
            *writer.definitions,
            f"COUNTEREXAMPLE = {{\n{instance}}}",
            "def test_counterexample():\n"
            f"    outcome = derivations.{self.check}(\n{listed}    )\n"
            '    assert outcome.verdict != "refuted", str(outcome)',
            'if __name__ == "__main__":\n    test_counterexample()',
        ]
        return "\n\n\n".join(parts) + "\n"


class _Writer:
    """Python source for values, with the imports and definitions that it needs."""

    def __init__(self) -> None:
        self.imports: set[str] = set()
        self.definitions: list[str] = []
        self.bound: dict[str, Any] = {}

    def literal(self, value: Any) -> str:
        if isinstance(value, np.ndarray):
            self.imports.add("import numpy as np")
            return f"np.array({self.literal(value.tolist())})"
        if isinstance(value, np.generic):
            return self.literal(value.item())
        if isinstance(value, float) and not np.isfinite(value):
            return f"float('{value}')"
        if isinstance(value, Mapping):
            return "{" + ", ".join(f"{key!r}: {self.literal(entry)}" for key, entry in value.items()) + "}"
        if isinstance(value, list | tuple):
            entries = ", ".join(map(self.literal, value))
            if isinstance(value, list):
                return f"[{entries}]"
            return f"({entries},)" if len(value) == 1 else f"({entries})"
        if value is None or isinstance(value, int | float | str | set | range):
            return repr(value)
        if isinstance(value, FunctionType) and is_users(value.__code__.co_filename):
            return self._copied(value)
        module, name = getattr(value, "__module__", None) or "", getattr(value, "__name__", "")
        if getattr(sys.modules.get(module), name, None) is value:
            self.imports.add(f"import {module}")
            return f"{module}.{name}"
        raise _cannot(f"a {type(value).__name__} that the derivation uses cannot be written as source")

    def bind(self, name: str, value: Any) -> None:
        if isinstance(value, ModuleType):
            self.imports.add(f"import {value.__name__}" + (f" as {name}" if name != value.__name__ else ""))
        elif name not in self.bound and (source := self.literal(value)) != name:
            self.definitions.append(f"{name} = {source}")
        if self.bound.setdefault(name, value) is not value:
            raise _cannot(f"two different things in the derivation are both called {name!r}")

    def _copied(self, function: FunctionType) -> str:
        node, name = _definition(function.__code__), function.__name__
        if self.bound.get(name) is function:
            return name
        if isinstance(node, ast.FunctionDef):
            while name in self.bound:
                name += "_"
            self.bound[name], node.name = function, name
            node.decorator_list, node.returns = [], None
        # Annotations and defaults were evaluated in a scope that is gone.
        for argument in ast.walk(node.args):
            if isinstance(argument, ast.arg):
                argument.annotation = None
        keywords = function.__kwdefaults__ or {}
        node.args.defaults = [ast.Name(self.literal(value)) for value in function.__defaults__ or ()]
        node.args.kw_defaults = [
            ast.Name(self.literal(keywords[only.arg])) if only.arg in keywords else None
            for only in node.args.kwonlyargs
        ]
        outside = {**function.__globals__, **inspect.getclosurevars(function).nonlocals}
        used = {part.id for part in ast.walk(node) if isinstance(part, ast.Name)}
        for free in sorted(used & {*_names(function.__code__), *function.__code__.co_freevars} & {*outside}):
            self.bind(free, outside[free])
        if isinstance(node, ast.Lambda):
            return ast.unparse(node)
        self.definitions.append(ast.unparse(node))
        return name


def source_of(function: Any) -> str | None:
    """What a one-expression function returns, as its author wrote it."""
    try:
        node = _definition(function.__code__)
    except (InputError, AttributeError):
        return None
    if isinstance(node, ast.Lambda):
        return ast.unparse(node.body)
    last = node.body[-1]
    return ast.unparse(last.value) if isinstance(last, ast.Return) and last.value else None


def _definition(code: CodeType) -> ast.FunctionDef | ast.Lambda:
    try:
        tree = ast.parse("".join(linecache.getlines(code.co_filename)))
    except SyntaxError:
        tree = ast.parse("")
    spans = [(line, column) for line, _, column, end in code.co_positions() if line and end]
    found = [
        node
        for node in ast.walk(tree)
        if isinstance(node, ast.FunctionDef | ast.Lambda)
        and getattr(node, "name", "<lambda>") == code.co_name
        and min(part.lineno for part in [node, *getattr(node, "decorator_list", [])]) == code.co_firstlineno
    ]
    if len(found) > 1:  # several lambdas on one line: take the one whose body holds the code
        found = [node for node in found if (node.lineno, node.col_offset) < min(spans)][-1:]
    if not found:
        raise _cannot(f"the source of {code.co_name} cannot be read")
    return found[0]


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


def _cannot(reason: str) -> InputError:
    return InputError(f"Cannot export a test: {reason}. Put the derivation in a file and use verify_file.")
