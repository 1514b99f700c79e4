"""Seeded instances, chosen so that mistakes cannot hide behind symmetric data or parameters near 1."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

from cvxreg.derivations.calling import Arguments, Function, call, defaulted, required, signature
from cvxreg.errors import InputError, unknown

Instances = Callable[[np.random.Generator], Mapping[str, Any]] | Sequence[Mapping[str, Any]] | None

DATA = ("X", "y", "K")
KERNELS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "linear": lambda X: X @ X.T,
    "RBF": lambda X: np.exp(-cdist(X, X, "sqeuclidean") / (2 * X.shape[1])),
    "polynomial": lambda X: (1 + X @ X.T / (4 * X.shape[1])) ** 2,
}
# Each family with the ranges of its rows and its features. Their number is odd, so that it does not fall
# into step with the pattern of large and small parameters.
_FAMILIES = (
    ("offset data", (7, 13), (2, 4)),
    ("skewed noise", (7, 13), (1, 4)),
    ("more features than rows", (3, 6), (6, 9)),
    ("duplicate rows", (7, 11), (2, 4)),
    ("an outlier", (7, 13), (2, 5)),
    ("nearly exact fit", (7, 11), (1, 3)),
    ("few rows", (3, 5), (1, 3)),
)


@dataclass(frozen=True, eq=False)
class Instance:
    values: Arguments
    family: str
    kernel: str | None = None  # set when K is to be computed from X
    aliases: Mapping[str, str] = field(default_factory=dict)  # second names of some values

    @property
    def arguments(self) -> Arguments:
        values = {**self.values, "K": KERNELS[self.kernel](self.values["X"])} if self.kernel else self.values
        return {**values, **{alias: values[name] for alias, name in self.aliases.items()}}

    def having(self, changed: Mapping[str, Any]) -> Instance:
        return replace(self, values={**self.values, **changed})

    @property
    def scalars(self) -> dict[str, float]:
        return {name: value for name, value in self.values.items() if isinstance(value, float)}


@dataclass(frozen=True, eq=False)
class Source:
    """Where the arguments of some functions come from."""

    names: tuple[str, ...]
    parameters: Mapping[str, Any] = field(default_factory=dict)  # an open range, or a set of choices
    shapes: Mapping[str, Any] = field(default_factory=dict)  # arrays of either sign
    instances: Instances = None
    kernels: tuple[str, ...] = ("linear",)
    aliases: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name, allowed in self.parameters.items():
            if name not in self.names:
                raise unknown("parameter", name, self.names)
            pair = isinstance(allowed, tuple | list) and len(allowed) == 2
            ordered = pair and all(isinstance(end, Real) for end in allowed) and allowed[0] < allowed[1]
            if not (ordered or (isinstance(allowed, set | range) and allowed)):
                raise InputError(
                    f"parameters[{name!r}] must be an open range such as (0, 1), or a set of choices such "
                    f"as {{2, 3}}; got {allowed!r}."
                )

    @property
    def scalars(self) -> list[str]:
        return [name for name in self.names if name not in DATA and name not in self.shapes]

    def draw(self, seed: int, count: int) -> Iterator[Instance]:
        if isinstance(self.instances, Sequence):
            yield from (Instance(_checked(given), "given") for given in self.instances)
            return
        rng = np.random.default_rng(seed)
        for index in range(count):
            if self.instances is None:
                family, rows, features = _FAMILIES[index % len(_FAMILIES)]
                yield self.generate(
                    rng, index, family, int(rng.integers(*rows)), int(rng.integers(*features))
                )
            else:
                values = _checked(call(self.instances, {}, rng))
                ranged = [name for name in self.parameters if name not in values]
                yield Instance({**self._scalars(rng, index, ranged), **values}, "yours")

    def generate(self, rng: np.random.Generator, index: int, family: str, n: int, p: int) -> Instance:
        values = _data(rng, family, n, p) if {*DATA} & {*self.names} else {}
        if "y" not in self.names:
            values.pop("y", None)
        for name, shape in self.shapes.items():
            if name in self.names:
                drawn = rng.normal(0.5, 2.0, _shape(name, shape, n, p))
                values[name] = drawn if drawn.ndim else float(drawn)
        kernel = self.kernels[index % len(self.kernels)] if "K" in self.names else None
        return Instance({**values, **self._scalars(rng, index, self.scalars)}, family, kernel, self.aliases)

    def allows(self, name: str, value: float) -> bool:
        allowed = self.parameters.get(name, (-math.inf if name in self.shapes else 0, math.inf))
        return value in allowed if isinstance(allowed, set | range) else allowed[0] < value < allowed[1]

    def _scalars(self, rng: np.random.Generator, index: int, names: Sequence[str]) -> Arguments:
        values: Arguments = {}
        for position, name in enumerate(names):
            # The bits of the index run through every pattern of large and small.
            large = bool((index >> position) & 1) if position < 3 else bool(rng.integers(2))
            for _ in range(20):
                value = _scalar(rng, self.parameters.get(name, (0, math.inf)), large)
                if not any(math.isclose(value, other, rel_tol=0.3) for other in values.values()):
                    break
            values[name] = value
        return values


def arguments_of(*functions: Function, also: Collection[str] = ()) -> tuple[str, ...]:
    """The names to draw. One with a default is drawn if any function needs it, or all of several share it."""
    signatures = [signature(function) for function in functions]
    needed = {*DATA, *also, *(name for function in functions for name in required(function))}

    def shared(name: str) -> bool:
        return len(functions) > 1 and all(name in defaulted(function) for function in functions)

    names = dict.fromkeys(name for taken in signatures for name in taken)
    return tuple(name for name in names if name in needed or shared(name))


def _scalar(rng: np.random.Generator, allowed: Any, large: bool) -> float:
    if isinstance(allowed, set | range):
        return sorted(allowed)[rng.integers(len(allowed))]
    low, high = allowed
    if math.isfinite(low) and math.isfinite(high):
        share = rng.uniform(0.55, 0.97) if large else rng.uniform(0.03, 0.45)
        # A range of several decades is searched by decade.
        value = low * (high / low) ** share if 0 < 100 * low < high else low + share * (high - low)
    else:
        size = math.exp(rng.uniform(0.5, 3.0) * (1 if large else -1))
        value = low + size if math.isfinite(low) else high - size
        if not math.isfinite(value):
            value = size * rng.choice([-1, 1])
    rounded = float(f"{value:.3g}")
    return rounded if low < rounded < high else float(value)


def _data(rng: np.random.Generator, family: str, n: int, p: int) -> Arguments:
    X = rng.normal(rng.uniform(-1, 2, p), rng.uniform(0.5, 2, p), (n, p))
    noise = 3 * rng.exponential(size=n) if family == "skewed noise" else rng.normal(0, 2, n)
    if family == "nearly exact fit":
        noise /= 20
    y = X @ rng.normal(0, 2, p) + rng.choice([-1, 1]) * rng.uniform(3, 9) + noise
    if family == "an outlier":
        y[0] += rng.choice([-25, 25])
    if family == "duplicate rows":
        X[1], y[1], X[3] = X[0], y[0], X[2]  # one pair agrees on y, and one does not
    return {"X": X, "y": y}


def _shape(name: str, shape: Any, n: int, p: int) -> tuple[int, ...]:
    sizes = {"n": n, "p": p, "p+1": p + 1}
    axes: list[Any] = [
        sizes.get(str(axis).replace(" ", ""), axis)
        for axis in (shape if isinstance(shape, tuple) else [shape])
    ]
    if not all(isinstance(axis, int | np.integer) and axis > 0 for axis in axes):
        raise InputError(
            f"shapes[{name!r}] must be 'n', 'p', 'p+1', a length, a tuple of these, or () for a scalar; "
            f"got {shape!r}."
        )
    return tuple(axes)


def _checked(values: Any) -> Arguments:
    if not isinstance(values, Mapping):
        raise InputError(f"Each instance must be a dict of arguments by name, not a {type(values).__name__}.")
    return dict(values)
