"""What each name in some statements stands for, and those statements in symbols."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from numbers import Real
from typing import Any

import numpy as np

from cvxreg.derivations import inference
from cvxreg.derivations.calling import Arguments, Function, UserCodeError, defaulted, signature
from cvxreg.derivations.declarations import ANY, LABELS, POSITIVE, SYMMETRIC, contains, in_words
from cvxreg.derivations.inference import Attempt, Shapes
from cvxreg.derivations.instances import DATA, INSTANCES, Source, arguments_of
from cvxreg.derivations.reading import check_reading, listing, read_program
from cvxreg.errors import InputError
from cvxreg.models import MODELS
from cvxreg.symbolic import terms
from cvxreg.symbolic.normal import Assumptions
from cvxreg.symbolic.programs import Program
from cvxreg.symbolic.shapes import Shape, ShapeError, Span, UnreadableError, parsed
from cvxreg.symbolic.tracing import Traced, term_of

# What is looked for in the user's own instances, the smallest set first.
_OBSERVED: dict[int, list[Any]] = {
    0: [(0, 1), POSITIVE],
    1: [LABELS, POSITIVE],
    2: ["pd", "psd", "symmetric", POSITIVE],
}
_LARGEST_MATRIX = 10  # rows or columns of a matrix variable, whose cones are slow to solve
_CHECKED = 2  # instances on which a reading is compared with the function


class Setting:
    def __init__(self, statements: Mapping[str, Function], source: Source, seed: int = 0) -> None:
        self.statements, self.source, self.seed = statements, source, seed
        self.declared = source  # as the user gave it
        self.held: Arguments = {}  # the arguments that are the same in all instances, and are not symbols
        self.sizes: dict[str, int] = {}  # those that are the same in all instances
        self.reasons: dict[str, str] = {}  # why each statement that has no formula has none
        if source.instances is None:
            self._infer()
        else:
            self._observe()
        self.programs = self._read()
        if source.instances is None:
            self._complete()
        self._check()

    def traced(self, shapes: Shapes) -> Arguments:
        values = {name: Traced(terms.symbol(name, shape)) for name, shape in shapes.items()} | self.held
        return values | {alias: values[name] for alias, name in self.source.aliases.items()}

    @property
    def _attempts(self) -> list[Attempt]:
        def attempt(function: Function, shapes: Shapes) -> Program:
            return read_program(function, self.traced(shapes))

        return [partial(attempt, function) for function in self.statements.values()]

    def _infer(self) -> None:
        source = self.source
        known = {name: source.shape(name) for name in source.names if name in (*source.shapes, *DATA)}
        unknown = [name for name in source.names if name not in known]
        found = inference.inferred(self._attempts, known, unknown)
        # A statement that is itself at fault is shown so on the shapes that suit the first.
        found = found or inference.inferred(self._attempts[:1], known, unknown) or dict.fromkeys(unknown, ())
        self.shapes = inference.named({name: {**known, **found}[name] for name in source.names})
        self.source = source.declaring({}, {name: self.shapes[name] for name in unknown if self.shapes[name]})
        self.sets = {name: self.source.allowed(name) for name in source.names}

    def _complete(self) -> None:
        """What convexity and slices demand of the generated data."""
        forms = [
            t.args[1] for program in self.programs.values() for t in program.walk() if t.op == "quad_form"
        ]
        matrices = [form.args[0] if form.op == "inv" else form for form in forms]
        needed = {M.data: "psd" for M in matrices if M.op == "symbol" and self.sets[M.data] == ANY}
        matrix_variable = any(
            x.ndim > 1 for program in self.programs.values() for x in program.variables.values()
        )
        most = _LARGEST_MATRIX if matrix_variable else None
        self.source = replace(self.source.declaring(needed), least=self.least, most=most)
        self.sets |= needed

    def _observe(self) -> None:
        samples = [instance.arguments for instance in self.source.draw(self.seed, INSTANCES)]
        names = [name for name in self.source.names if samples and all(name in s for s in samples)]
        values = {name: [sample[name] for sample in samples] for name in names}
        same = {
            name: found[0] for name, found in values.items() if len({repr(value) for value in found}) == 1
        }
        values = {name: found for name, found in values.items() if all(map(_is_numeric, found))}
        self.held = {name: value for name, value in same.items() if name not in values}
        self._fit(values)
        whole = {
            name: same[name] for name in values if name in same and np.asarray(same[name]).dtype.kind == "i"
        }
        if whole and len(self._read()) < len(self.statements):  # they may count or index something
            self.held |= whole
            self._fit({name: found for name, found in values.items() if name not in whole})

    def _fit(self, values: Mapping[str, Sequence[Any]]) -> None:
        """The most general shapes, and the smallest sets, that suit these values."""
        shapes = {name: inference.unnamed(name, np.ndim(found[0])) for name, found in values.items()}
        usual = [name for name in DATA if len(shapes.get(name, ())) == len(DATA[name])]
        declared = [name for name in shapes if name in self.source.shapes]
        shapes |= {name: self.source.shape(name) for name in declared or usual[:1]}
        free = [] if declared else ["p"]
        self.shapes = inference.named(inference.fitted(self._attempts, shapes, free)[0])
        lengths: dict[str, set[int]] = {}
        for name, found in values.items():
            for value in found:
                for (size, by), length in zip(map(parsed, self.shapes[name]), np.shape(value), strict=False):
                    lengths.setdefault(size, set()).add(length - by)
        self.sizes = {size: found.pop() for size, found in lengths.items() if size and len(found) == 1}
        self.sets = {}
        for name, found in values.items():
            square = len({*self.shapes[name]}) == 1
            candidates = [one for one in _OBSERVED[np.ndim(found[0])] if square or one not in SYMMETRIC]
            seen = (allowed for allowed in candidates if all(contains(allowed, value) for value in found))
            self.sets[name] = self.source.parameters.get(name) or next(seen, ANY)
        if len(self.shapes.get("X", ())) == 2 and "K" in values and "K" not in self.source.parameters:
            pairs = zip(values["X"], values["K"], strict=True)
            if all(np.shape(K) == (len(X),) * 2 and np.allclose(K, X @ X.T, atol=0) for X, K in pairs):
                self.sets["K"], self.shapes["K"] = "linear", self.shapes["X"][:1] * 2

    def _read(self) -> dict[str, Program]:
        programs, self.reasons = {}, {}
        for side, function in self.statements.items():
            try:
                programs[side] = read_program(function, self.traced(self.shapes))
            except (UnreadableError, InputError, ShapeError) as error:
                cause = error.original if isinstance(error, UserCodeError) else error
                known = isinstance(cause, UnreadableError)
                self.reasons[side] = str(cause) if known else f"code that fails on symbols ({cause})"
        return programs

    def _check(self) -> None:
        samples = [instance.arguments for instance in self.source.draw(self.seed, _CHECKED)][:_CHECKED]
        for side, program in list(self.programs.items()):
            try:
                check_reading(self.statements[side], program, self.shapes, samples)
            except UnreadableError as error:
                self.reasons[side] = str(error)
                del self.programs[side]

    @property
    def least(self) -> dict[str, int]:
        """The least value of each size at which no slice is empty or cut short."""
        least: dict[str, int] = {}
        for term in (term for program in self.programs.values() for term in program.walk()):
            if term.op in ("index", "difference"):
                size, by = parsed(term.args[0].shape[term.axis or 0] if term.args else term.shape[1])
                needed = _reach(term.data) if term.args else 2
                if size and needed - by > 1:
                    least[size] = max(least.get(size, 1), needed - by)
        return least

    def vectors(self) -> dict[str, Shape]:
        """The names that were taken for numbers, and that could as well be vectors."""
        ours = any(model.derivation.primal in self.statements.values() for model in MODELS.values())
        if self.source.instances is not None or self.reasons or ours:
            return {}
        numbers = [
            name for name, shape in self.shapes.items() if not shape and name not in self.declared.shapes
        ]
        found = {name: inference.as_vector(self._attempts, self.shapes, name) for name in numbers}
        return {name: shape for name, shape in found.items() if shape}

    @cached_property
    def facts(self) -> Assumptions:
        ranges, definitions = {}, {}
        for name, allowed in self.sets.items():
            if isinstance(allowed, tuple | list):
                ranges[name] = (allowed[0], allowed[1])
            elif isinstance(allowed, set | range) and all(isinstance(choice, Real) for choice in allowed):
                ranges[name] = (min(allowed), max(allowed)) if min(allowed) > 0 else ANY
                if len(allowed) == 1:
                    definitions[name] = terms.broadcast(term_of(min(allowed)), self.shapes[name])
            elif allowed == "linear" and "X" in self.shapes:
                X = terms.symbol("X", self.shapes["X"])
                definitions[name] = terms.matmul(X, terms.transpose(X))
        return Assumptions(
            ranges,
            labels=self._having([LABELS]),
            symmetric=self._having(SYMMETRIC),
            invertible=self._having(["pd"]),
            definitions=definitions,
            sizes=self.sizes,
        )

    def _having(self, sets: Collection[Any]) -> list[str]:
        return [name for name, allowed in self.sets.items() if any(allowed == one for one in sets)]

    @property
    def names(self) -> dict[str, str]:
        """What each argument was taken to be."""
        found = {name: in_words(shape, self.sets[name]) for name, shape in self.shapes.items()}
        found |= {name: f"always {value!r}" for name, value in self.held.items()}
        return found | defaults(self.statements.values(), [*found, *self.source.aliases])

    def explained(self, error: UserCodeError) -> InputError:
        """An error in the user's code, with what it was given if a wrong shape may be the cause."""
        guessed = [name for name in self.shapes if name not in (*DATA, *self.declared.shapes)]
        if self.source.instances is not None or not guessed or not self.reasons:
            return error
        meanings = "; ".join(f"{name} to be {self.names[name]}" for name in guessed)
        return InputError(
            f"{error}\nWe took {meanings}. To say otherwise, add shapes={{'{guessed[0]}': 'n'}}."
        )

    def formulas(self) -> dict[str, Program | str]:
        return {
            side: self.programs.get(side) or listing(function) for side, function in self.statements.items()
        }


def written(statement: Function, shapes: Mapping[str, Any] | None = None) -> Program | str:
    """A statement by itself, in symbols, or as its source if it has no formula."""
    source = Source(arguments_of(statement, also=defaulted(statement)), shapes=shapes or {})
    try:
        return Setting({"statement": statement}, source).formulas()["statement"]
    except InputError:  # it does not take generated data
        return listing(statement)


def defaults(functions: Collection[Function], varied: Collection[str]) -> dict[str, str]:
    """The numbers that are left at their defaults."""
    return {
        name: f"only its default, {name} = {signature(function)[name]:g}"
        for function in functions
        for name in defaulted(function)
        if name not in varied
    }


def _is_numeric(value: Any) -> bool:
    array = isinstance(value, np.ndarray) and value.dtype.kind in "fi" and value.ndim <= 2
    return array or (isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value))


def _reach(key: Any) -> int:
    """The length that an axis needs for a key."""
    if not isinstance(key, Span):
        return max(position + 1 if position >= 0 else -position for position in map(int, str(key).split(",")))
    if key.start < 0:
        return -key.start
    return key.stop if key.stop and key.stop > 0 else key.start + 1 - (key.stop or 0)
