"""Matching the dual's names to the primal's: its parameters by spelling, its variables by their values."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import islice, permutations, product

import numpy as np

from cvxreg.derivations.instances import DATA
from cvxreg.derivations.lagrangian import is_equality
from cvxreg.derivations.solving import Solution, largest
from cvxreg.derivations.statements import Statement, dense
from cvxreg.derivations.symbols import terms
from cvxreg.derivations.symbols.notation import spelled
from cvxreg.derivations.symbols.stationarity import multiplier
from cvxreg.derivations.symbols.terms import Term

_PENALTY = {"λ", "α", "reg", "penalty"}  # scikit-learn calls λ alpha


def aliases(
    primal: Sequence[str], dual: Sequence[str], primal_optional: Sequence[str], dual_optional: Sequence[str]
) -> tuple[dict[str, str], list[str]]:
    """The primal's name for each argument that the dual spells otherwise, and those with no sure partner.

    An optional argument keeps its default, unless the other side has a parameter left for it.
    """
    spare = [name for name in (*primal, *primal_optional) if name not in dual]
    found, strange = {}, []
    for name in (name for name in (*dual, *dual_optional) if name not in (*primal, *DATA)):
        twins = [other for other in spare if _letter(other) == _letter(name)]
        if len(twins) == 1:
            found[name] = twins[0]
            spare.remove(twins[0])
        else:
            strange.append(name)
    spare = [name for name in spare if name in primal and name not in DATA]
    strange = [name for name in strange if name in dual] or (strange if spare else [])
    if len(strange) == len(spare) == 1:
        found[strange[0]] = spare[0]
    return found, strange


def _letter(name: str) -> tuple[str, ...]:
    stem, *marks = spelled(name.lower())
    return ("λ" if stem in _PENALTY else stem, *marks)


@dataclass(frozen=True)
class Meaning:
    """A dual variable as one multiplier, its negative, or the difference of two."""

    plus: str | None
    minus: str | None = None

    @property
    def names(self) -> list[str]:
        return [name for name in (self.plus, self.minus) if name]

    def value(self, multipliers: Mapping[str, np.ndarray]) -> np.ndarray:
        plus, minus = (multipliers[name] if name else 0.0 for name in (self.plus, self.minus))
        return np.asarray(plus - minus)

    def split(self, value: np.ndarray) -> dict[str, np.ndarray]:
        if self.plus and self.minus:
            return {self.plus: np.maximum(value, 0), self.minus: np.maximum(-value, 0)}
        return {self.names[0]: value if self.plus else -value}

    @property
    def term(self) -> Term:
        plus, minus = (multiplier(name) if name else terms.ZERO for name in (self.plus, self.minus))
        return terms.add([plus, terms.negative(minus)])


def meanings(pairs: Sequence[tuple[Solution, Solution]]) -> dict[str, Meaning]:
    """What each of the dual's variables stands for, from solved (primal, dual) pairs.

    Best is a reading under which the true multipliers give the dual's objective the primal's value. If the
    objective is wrong there is none: then names are believed, and other variables go by resemblance.
    """
    primal, dual = pairs[0]
    signed = [name for name in primal.multipliers if not is_equality(primal.statement.constraints[name])]
    ranked: dict[str, list[Meaning]] = {}
    believed: dict[str, Meaning] = {}
    for name in sorted(dual.variables, key=lambda name: name not in primal.multipliers):
        alike = [
            key
            for key in primal.multipliers
            if all(
                key in p.multipliers and p.multipliers[key].shape == d.variables[name].shape for p, d in pairs
            )
        ]
        options = [Meaning(key) for key in alike] + [Meaning(None, key) for key in alike if key not in signed]
        options += [Meaning(*pair) for pair in permutations([key for key in alike if key in signed][:6], 2)]
        # α − α* and β* − β are equal. Those meant belong to the constraints that tie more variables.
        ties = {key: len(primal.statement.constraints[key].variables()) for key in alike}
        scores = {o: _likeness(o, name, pairs) + 1e-3 * min(ties[key] for key in o.names) for o in options}
        ranked[name] = sorted(options, key=lambda option: (option != Meaning(name), -scores[option]))
        negative = any((d.variables[name] < -1e-6).any() for _, d in pairs)
        for option in sorted(options, key=lambda option: -scores[option] - 0.1 * (option == Meaning(name))):
            named = name in option.names
            plausible = named or (scores[option] > 0.6 and name not in alike)
            free = _distinct([option, *believed.values()]) and not {*option.names} & (
                {*dual.variables} - {name}
            )
            if plausible and free and (negative or len(option.names) == 1):
                believed[name] = option
                break
    for choice in filter(_distinct, islice(product(*ranked.values()), 300)):
        if all(_attains(reading := dict(zip(ranked, choice, strict=True)), *pair) for pair in pairs[:7]):
            return reading
    return believed


def _distinct(choice: Sequence[Meaning]) -> bool:
    names = [name for meaning in choice for name in meaning.names]
    return len(names) == len(set(names))


def _attains(reading: Mapping[str, Meaning], primal: Solution, dual: Solution) -> bool:
    point = {name: meaning.value(primal.multipliers) for name, meaning in reading.items()}
    return attains(primal, dual.statement, point)


def attains(primal: Solution, dual: Statement, point: Mapping[str, np.ndarray]) -> bool:
    """Whether the dual's objective has the primal's optimal value at a point."""
    with np.errstate(all="ignore"):
        value = -primal.statement.sense * dual.sense * dense(dual.at(dual.objective, point).value).item()
    return bool(abs(value - primal.value) <= 1e-5 * max(primal.size, 1e-2))


def _likeness(meaning: Meaning, name: str, pairs: Sequence[tuple[Solution, Solution]]) -> float:
    """The mean cosine between the variable and the multipliers."""
    cosines = []
    for primal, dual in pairs:
        true, claimed = meaning.value(primal.multipliers).ravel(), dual.variables[name].ravel()
        if min(largest(true), largest(claimed)) > 1e-6:
            cosines.append(true @ claimed / np.linalg.norm(true) / np.linalg.norm(claimed))
    return float(np.mean(cosines)) if cosines else 0.0
