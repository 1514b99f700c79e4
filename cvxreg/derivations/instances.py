"""Seeded instances, chosen so that mistakes cannot hide behind symmetric data or parameters near 1."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

from cvxreg.derivations.calling import Arguments, Function, call, defaulted, required, signature
from cvxreg.derivations.declarations import ANY, POSITIVE, SYMMETRIC, check_set, checked_shape, contains
from cvxreg.errors import InputError, unknown
from cvxreg.symbolic.shapes import Shape, parsed

Instances = Callable[[np.random.Generator], Mapping[str, Any]] | Sequence[Mapping[str, Any]] | None

DATA: dict[str, Shape] = {"X": ("n", "p"), "y": ("n",), "K": ("n", "n")}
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
    ("many rows", (30, 61), (2, 6)),
    ("many features", (14, 25), (12, 31)),
)
INSTANCES = 28
_FIRST_EXTREME = 12  # the instance from which parameters are far from 1
# The ranges of |log| of a parameter: from 1.6 to 20 or its inverse, and from 20 to 665.
_MODERATE, _EXTREME = (0.5, 3.0), (3.0, 6.5)


@dataclass(frozen=True, eq=False)
class Instance:
    values: Arguments
    family: str
    kernel: str | None = None  # set when K is to be computed from X
    aliases: Mapping[str, str] = field(default_factory=dict)  # second names of some values
    extreme: bool = False  # its parameters are so far from 1 that solvers lose digits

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
    parameters: Mapping[str, Any] = field(default_factory=dict)  # the set that each lies in
    shapes: Mapping[str, Any] = field(default_factory=dict)  # of either sign, unless `parameters` has them
    instances: Instances = None
    aliases: Mapping[str, str] = field(default_factory=dict)
    least: Mapping[str, int] = field(default_factory=dict)  # of each size that is sliced
    most: int | None = None  # of any size

    def __post_init__(self) -> None:
        for name, allowed in self.parameters.items():
            if name not in self.names:
                raise unknown("parameter", name, self.names)
            check_set(name, allowed)
        for name, shape in self.shapes.items():
            checked_shape(name, shape)

    def shape(self, name: str) -> Shape:
        return checked_shape(name, self.shapes[name]) if name in self.shapes else DATA.get(name, ())

    def allowed(self, name: str) -> Any:
        if name in self.parameters:
            return self.parameters[name]
        if name == "K" and self.shape(name) == DATA["K"]:
            return "linear" if "X" in self.names else "psd"
        return ANY if name in DATA or name in self.shapes else POSITIVE

    def declaring(self, parameters: Mapping[str, Any], shapes: Mapping[str, Any] | None = None) -> Source:
        return replace(
            self,
            names=tuple(dict.fromkeys([*self.names, *parameters])),
            parameters={**self.parameters, **parameters},
            shapes={**self.shapes, **(shapes or {})},
        )

    @property
    def scalars(self) -> list[str]:
        numbers = [name for name in self.names if not self.shape(name)]
        return [
            name for name in numbers if self.allowed(name) != ANY and not isinstance(self.allowed(name), str)
        ]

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
                ranged = [name for name in self.scalars if name in self.parameters and name not in values]
                scalars = self._scalars(rng, index, ranged)
                yield Instance({**scalars, **values}, "yours", extreme=bool(ranged) and _is_extreme(index))

    def generate(self, rng: np.random.Generator, index: int, family: str, n: int, p: int) -> Instance:
        sizes = self._sizes(rng, n, p)
        usual = [name for name in DATA if name in self.names and self.shape(name) == DATA[name]]
        values = _data(rng, family, sizes["n"], sizes["p"]) if usual else {}
        if "y" not in usual:
            values.pop("y", None)
        kernels = {"linear": ["linear"], "psd": list(KERNELS)}.get(str(self.allowed("K")), [])
        # Families and kernels must not fall into step.
        kernel = (
            kernels[(index + index // len(_FAMILIES)) % len(kernels)] if kernels and "K" in usual else None
        )
        for name in self.names:
            if name in self.scalars or (name == "K" and kernel):
                continue
            shape = tuple(sizes.get(size, 0) + by for size, by in map(parsed, self.shape(name)))
            drawn = values[name] if name in usual and name in values else rng.normal(0.5, 2.0, shape)
            # Positive data make many problems feasible and bounded that others do not.
            drawn = abs(drawn) if name not in usual and drawn.ndim and index % 3 == 2 else drawn
            drawn = _moved_into(rng, name, drawn, self.allowed(name))
            values[name] = drawn if drawn.ndim else float(drawn)
        values |= self._scalars(rng, index, self.scalars)
        return Instance(values, family, kernel, self.aliases, bool(self.scalars) and _is_extreme(index))

    def _sizes(self, rng: np.random.Generator, n: int, p: int) -> dict[str, int]:
        n, p = (min(size, self.most or size) for size in (n, p))
        sizes = {"n": n, "p": p}
        axes = [parsed(axis) for name in self.names for axis in self.shape(name)]
        for size, by in [*axes, *((size, 1 - least) for size, least in self.least.items())]:
            if size:
                sizes[size] = max(sizes.get(size) or int(rng.choice([n, p, p + 1])), 1 - by)
        for name in self.names:
            if self.allowed(name) in ("full-rank", "full-row-rank") and len(self.shape(name)) == 2:
                (long, _), (short, by) = map(
                    parsed, self.shape(name)[:: 1 if self.allowed(name) == "full-rank" else -1]
                )
                if long and long != short:  # with rows to spare, since some are duplicates
                    sizes[long] = max(sizes[long], sizes.get(short, 0) + by + 3)
        return sizes

    def allows(self, name: str, value: Any) -> bool:
        return contains(self.allowed(name), value)

    def _scalars(self, rng: np.random.Generator, index: int, names: Sequence[str]) -> Arguments:
        values: Arguments = {}
        for position, name in enumerate(names):
            # The bits of the index run through every pattern of large and small.
            large = bool((index >> position) & 1) if position < 3 else bool(rng.integers(2))
            for _ in range(20):
                value = _scalar(rng, self.allowed(name), large, _is_extreme(index))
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


def _is_extreme(index: int) -> bool:
    return index % INSTANCES >= _FIRST_EXTREME


def _moved_into(rng: np.random.Generator, name: str, drawn: np.ndarray, allowed: Any) -> np.ndarray:
    """An array like the one drawn, in the set that was declared."""
    if isinstance(allowed, str):
        if drawn.ndim != 2 or (allowed in SYMMETRIC and drawn.shape != drawn.T.shape):
            raise InputError(
                f"{name} is declared {allowed!r}, but it does not have the shape for that. See shapes."
            )
        if allowed in ("psd", "pd"):
            return drawn @ drawn.T / len(drawn) + rng.uniform(0.2, 1) * np.eye(len(drawn))
        return (drawn + drawn.T) / 2 if allowed == "symmetric" else drawn
    if isinstance(allowed, set | range):  # by rank, so that labels follow the features and all occur
        ranks = drawn.ravel().argsort().argsort().reshape(drawn.shape)
        cuts = np.linspace(0, 1, len(allowed) + 1)[1:-1] + rng.uniform(-0.3, 0.3) / len(allowed)
        return np.array(sorted(allowed), dtype=float)[np.searchsorted(cuts, (ranks + 0.5) / drawn.size)]
    if tuple(allowed) == ANY:
        return drawn
    return np.reshape(
        [_scalar(rng, allowed, bool(large)) for large in rng.integers(2, size=drawn.size)], drawn.shape
    )


def _scalar(rng: np.random.Generator, allowed: Any, large: bool, extreme: bool = False) -> float:
    if isinstance(allowed, set | range):
        return sorted(allowed)[rng.integers(len(allowed))]
    low, high = allowed
    if math.isfinite(low) and math.isfinite(high):
        share = rng.uniform(0.55, 0.97) if large else rng.uniform(0.03, 0.45)
        # A range of several decades is searched by decade.
        value = low * (high / low) ** share if 0 < 100 * low < high else low + share * (high - low)
    else:
        size = math.exp(rng.uniform(*(_EXTREME if extreme else _MODERATE)) * (1 if large else -1))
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
    if family == "duplicate rows" and n > 3:
        X[1], y[1], X[3] = X[0], y[0], X[2]  # one pair agrees on y, and one does not
    return {"X": X, "y": y}


def _checked(values: Any) -> Arguments:
    if not isinstance(values, Mapping):
        raise InputError(f"Each instance must be a dict of arguments by name, not a {type(values).__name__}.")
    return dict(values)
