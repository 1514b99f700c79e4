"""The factors that algebra tends to lose: a sign, a half, the number of rows, a parameter."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from cvxreg.derivations.instances import Instance
from cvxreg.symbolic import terms
from cvxreg.symbolic.notation import plain
from cvxreg.symbolic.terms import Term


@dataclass(frozen=True)
class Factor:
    """ratio × name ^ power."""

    ratio: Fraction | float
    name: str = ""
    power: int = 0

    def at(self, instance: Instance) -> float:
        return float(self.ratio) * (_quantities(instance)[self.name] ** self.power if self.power else 1)

    def times(self, term: Term) -> Term:
        scale = terms.power(terms.symbol(self.name), self.power) if self.power else terms.ONE
        return terms.mul(terms.number(Fraction(str(self.ratio))), scale, term)

    @property
    def convention(self) -> str:
        return convention(self.times(terms.ONE))

    def __str__(self) -> str:
        return plain(self.times(terms.ONE))


def convention(factor: Term) -> str:
    """The well-known difference of conventions that a factor amounts to, if any."""
    if any(part.op in ("size", "symbol") and part.data == "n" for part in factor.walk()):
        return "the 1/n convention: a mean over the rows in one place and a sum in the other"
    return "the ½ convention" if factor in (terms.TWO, terms.HALF) else ""


UNIT, OPPOSITE, HALF, DOUBLE = (Factor(Fraction(ratio)) for ratio in ("1", "-1", "1/2", "2"))


def likely(instance: Instance) -> list[Factor]:
    """Positive factors, the simplest first."""
    simple = [UNIT, DOUBLE, HALF]
    return [
        *simple,
        Factor(Fraction(4)),
        Factor(Fraction(1, 4)),
        *(
            Factor(factor.ratio, name, power)
            for factor in simple
            for power in (1, -1, 2, -2)
            for name in _quantities(instance)
        ),
    ]


def between(samples: Sequence[tuple[Instance, Any, Any]], rtol: float = 1e-4) -> Factor | None:
    """The one factor with found = factor × expected in every (instance, expected, found), if there is one."""
    ratios = []
    for instance, expected, found in samples:
        if np.shape(expected) != np.shape(found) or not np.isfinite([expected, found]).all():
            return None
        size = float(np.linalg.norm(np.ravel(expected)))
        if max(size, float(np.linalg.norm(np.ravel(found)))) < 1e-5:
            continue
        ratio = float(np.vdot(expected, found)) / size**2 if size else 0.0
        if not ratio or np.linalg.norm(np.ravel(found - ratio * expected)) > rtol * abs(ratio) * size:
            return None
        ratios.append((instance, ratio))
    if len(ratios) < 2:  # one pair of numbers always has a ratio
        return None
    first, ratio = ratios[0]
    signed = [
        Factor(factor.ratio * int(np.sign(ratio)), factor.name, factor.power) for factor in likely(first)
    ]
    for factor in [*signed, Factor(float(f"{ratio:.5g}"))]:
        if all(math.isclose(factor.at(instance), ratio, rel_tol=rtol) for instance, ratio in ratios):
            return factor
    return None


def _quantities(instance: Instance) -> dict[str, float]:
    rows = [len(instance.values[name]) for name in ("y", "X") if np.ndim(instance.values.get(name, 0))]
    positive = {name: value for name, value in instance.scalars.items() if value > 0}
    return {"n": rows[0], **positive} if rows else positive
