"""Shrinking a counterexample to a few small round numbers, which a reader can check by hand."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

import numpy as np

from cvxreg.derivations.instances import Instance, Source
from cvxreg.derivations.trials import Tester, Trial
from cvxreg.errors import InputError
from cvxreg.progress import announce

_BUDGET = 150  # instances tried; a count, so that the result does not depend on the machine
_ROUND = (1.0, 2.0, 0.5, 0.1, 3.0, 0.2, 5.0, 10.0)
_TINY = ((1, 1, 5), (2, 1, 12), (3, 1, 20), (3, 2, 8), (4, 1, 12))  # rows, features, attempts


def shrink(
    failure: Trial, judge: Tester, source: Source, admits: Callable[[Instance], bool] | None = None
) -> Trial:
    """A simpler instance that fails in the same way. `admits` may veto one."""
    announce("Shrinking the counterexample")
    best, budget = failure, _BUDGET

    def adopt(instance: Instance) -> bool:
        nonlocal best, budget
        if budget <= 0 or not _legal(instance, failure.instance, source):
            return False
        budget -= 1
        try:
            trial = judge(instance)
            if not _alike(trial, failure) or (admits and not admits(instance)):
                return False
        except InputError:  # the user's code need not work on an instance this small
            return False
        best = trial
        return True

    if source.instances is None:
        any(map(adopt, _tiny(failure.instance, source)))
    else:
        any(map(adopt, islice(sorted(source.draw(1, 40), key=_count), 6)))
    while any(map(adopt, _cut(best.instance))):
        pass
    for name in best.instance.values:
        any(adopt(best.instance.having({name: value})) for value in _rounded(best.instance.values[name]))
    for name, values in best.instance.values.items():
        for index in np.ndindex(values.shape) if isinstance(values, np.ndarray) and values.size <= 8 else ():
            current = best.instance.values[name]
            any(adopt(best.instance.having({name: value})) for value in _plainer(current, index))
    return best


def _alike(trial: Trial, failure: Trial) -> bool:
    finite = [(np.isfinite(t.expected).all(), np.isfinite(t.found).all()) for t in (trial, failure)]
    crossed = trial.claim == "value" and (trial.found > trial.expected) != (failure.found > failure.expected)
    visible = trial.error >= min(1e-2, failure.error / 2)
    return (
        trial.status == "fails"
        and trial.claim == failure.claim
        and finite[0] == finite[1]
        and visible
        and not crossed
    )


def _tiny(original: Instance, source: Source) -> Iterator[Instance]:
    rng = np.random.default_rng(0)
    for n, p, attempts in _TINY:
        for attempt in range(attempts):
            drawn = source.generate(rng, attempt, "shrunk", n, p)
            values = {}
            for name, value in drawn.values.items():
                if isinstance(value, np.ndarray):
                    small = rng.integers(-1, 5, value.shape).astype(float)
                    values[name] = small if source.allows(name, small) else value
                elif isinstance(value, float):
                    allowed = [choice for choice in _ROUND[:4] if source.allows(name, choice)]
                    values[name] = float(rng.choice(allowed or [value]))
            yield Instance(
                {**drawn.values, **values}, "shrunk", original.kernel and "linear", original.aliases
            )
            if original.kernel not in (None, "linear") and attempt % 3 == 0:
                yield original.having(values)


def _arrays(instance: Instance) -> dict[str, np.ndarray]:
    return {name: value for name, value in instance.values.items() if isinstance(value, np.ndarray)}


def _count(instance: Instance) -> int:
    return sum(array.size for array in _arrays(instance).values())


def _cut(instance: Instance) -> Iterator[Instance]:
    """The instance without one row or column. Axes of equal length are taken to index the same things."""
    arrays = _arrays(instance)
    for length in sorted(
        {size for array in arrays.values() for size in array.shape if size > 1}, reverse=True
    ):
        halves = [range(length // 2), range(length // 2, length)] if length > 5 else []
        for dropped in (*halves, *([index] for index in range(length))):
            kept = np.delete(np.arange(length), dropped)
            smaller = {}
            for name, array in arrays.items():
                if array.ndim:
                    axes = [kept if size == length else np.arange(size) for size in array.shape]
                    smaller[name] = array[np.ix_(*axes)]
            yield instance.having(smaller)


def _rounded(value: Any) -> Iterator[Any]:
    """Rounder values, the roundest first, as far as the value itself."""
    if isinstance(value, float):
        options: list[Any] = [*_ROUND[:4], float(f"{value:.1g}"), float(f"{value:.2g}")]
    elif isinstance(value, np.ndarray) and value.dtype.kind == "f":
        options = [value.round(digits) + 0.0 for digits in range(3)]
    else:
        return
    for option in options:
        if np.array_equal(option, value):
            return
        yield option


def _plainer(values: np.ndarray, index: tuple[int, ...]) -> Iterator[np.ndarray]:
    for entry in (0, 1, np.round(values[index])):
        if entry == values[index]:
            return
        changed = values.copy()
        changed[index] = entry
        yield changed


def _legal(instance: Instance, original: Instance, source: Source) -> bool:
    """Whether the claim was made about such an instance. Of the user's own we know only what we can see."""
    if source.instances is None:
        return all(
            source.allows(name, value) for name, value in instance.values.items() if name in source.names
        )
    ranged = all(
        source.allows(name, instance.values[name]) for name in source.parameters if name in instance.values
    )
    return ranged and all(
        _traits(instance.values[name]) >= _traits(value) for name, value in original.values.items()
    )


def _traits(value: Any) -> set[str]:
    if not isinstance(value, float | np.ndarray) or np.asarray(value).dtype.kind not in "fi":
        return set()
    array = np.asarray(value)
    traits = {
        "positive": (array > 0).all(),
        "not negative": (array >= 0).all(),
        "negative": (array < 0).all(),
        "signs": array.size > 1 and (abs(array) == 1).all(),
        "sums to one": array.size > 1 and np.allclose(array.sum(axis=-1), 1),
        "below one": array.ndim == 0 and 0 < array < 1,
    }
    if array.ndim == 2:
        traits["full rank"] = np.linalg.matrix_rank(array) == min(array.shape)
        if array.shape == array.T.shape and np.allclose(array, array.T):
            traits |= {"symmetric": True, "semidefinite": np.linalg.eigvalsh(array)[0] > -1e-12}
    return {trait for trait, holds in traits.items() if holds}
