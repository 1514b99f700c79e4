"""Groups of a vector's entries, as in the group lasso."""

from __future__ import annotations

from cvxreg.symbolic.normal import Assumptions
from cvxreg.symbolic.shapes import Key, Span
from cvxreg.symbolic.terms import Term


def remainder(x: Term, groups: list[Term], facts: Assumptions) -> list[Key] | None:
    """The entries of `x` that lie in none of the groups; None if these overlap, or we cannot tell."""
    keys = [group.data for group in groups]
    length = facts.sizes.get(str(x.shape[0]), x.shape[0])
    if all(map(_counts_from_the_start, keys)):
        rest: list[Key] = []
        reached: int | None = 0
        for key in sorted(keys, key=lambda key: key.start):
            if reached is None or key.start < reached:
                return None
            if key.start > reached:
                rest.append(Span(reached, key.start))
            reached = key.stop
        return rest if reached is None or reached == length else [*rest, Span(reached, None)]
    if not isinstance(length, int):
        return None
    used = [position for key in keys for position in _positions(key, length)]
    if len({*used}) < len(used):
        return None
    left = [str(position) for position in range(length) if position not in used]
    return [",".join(left)] if left else []


def is_open_ended(groups: list[Term]) -> bool:
    """Whether groups that cover a vector of one length cover those of every length."""
    keys = [group.data for group in groups]
    return all(map(_counts_from_the_start, keys)) and any(key.stop is None for key in keys)


def _counts_from_the_start(key: Key) -> bool:
    return isinstance(key, Span) and key.start >= 0 and (key.stop or 0) >= 0


def _positions(key: Key, length: int) -> list[int]:
    if isinstance(key, Span):
        return list(range(length)[key.start : key.stop])
    return [int(position) % length for position in str(key).split(",")]
