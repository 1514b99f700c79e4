"""The shapes of the arguments, from how the statements use them.

Each name starts as a number. When an operation fails, a name in it gains an axis, or two sizes become one.
"""

from __future__ import annotations

import heapq
import traceback
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from itertools import chain, count

from cvxreg.derivations.calling import UserCodeError, is_users
from cvxreg.symbolic.shapes import Shape, ShapeError, Size, UnreadableError, parsed, shifted

Shapes = dict[str, Shape]
Attempt = Callable[[Shapes], object]  # traces one statement

_MOST_ATTEMPTS = 200
_UNNAMED = "size_"  # begins a size that has no name yet


def unnamed(name: str, ndim: int) -> Shape:
    return tuple(f"{_UNNAMED}{name}_{axis}" for axis in range(ndim))


def _joined(shapes: Shapes, sizes: Sequence[Size], free: Collection[str]) -> Shapes | None:
    """The shapes with one of two sizes put in terms of the other. Only a size that is `free` may go."""
    for old, new in sorted([sizes[::-1], sizes], key=lambda pair: not str(pair[0]).startswith(_UNNAMED)):
        (name, by), other = parsed(old), parsed(new)[0]
        if name and name != other and (name.startswith(_UNNAMED) or name in free):
            return {
                key: tuple(shifted(new, parsed(s)[1] - by) if parsed(s)[0] == name else s for s in shape)
                for key, shape in shapes.items()
            }
    return None


def fitted(
    attempts: Sequence[Attempt], shapes: Shapes, free: Collection[str] = ()
) -> tuple[Shapes, tuple[int, ...], Exception | None]:
    """The shapes with the sizes joined that must be; and if that is not enough, how far it got and why."""
    for position, attempt in enumerate(attempts):
        while True:
            try:
                attempt(shapes)
            except UnreadableError:  # nothing further can be learnt from this one
                pass
            except (UserCodeError, ShapeError) as failure:
                error = failure.original if isinstance(failure, UserCodeError) else failure
                assert isinstance(error, Exception)
                sizes = error.sizes if isinstance(error, ShapeError) else None
                if sizes and (joined := _joined(shapes, sizes, free)):
                    shapes = joined
                    continue
                return shapes, (position, *_progress(error)), error
            break
    return shapes, (), None


def _progress(error: Exception) -> Iterator[int]:
    """How far the user's code had run, in each frame."""
    step = error.__traceback__
    for frame, _ in traceback.walk_tb(step):
        assert step is not None
        if is_users(frame.f_code.co_filename):
            yield step.tb_lasti
        step = step.tb_next


def inferred(attempts: Sequence[Attempt], known: Shapes, unknown: Sequence[str]) -> Shapes | None:
    """The shapes with the fewest axes under which every statement can be traced."""

    def tried(ranks: Mapping[str, int]) -> tuple[Shapes, tuple[int, ...], Exception | None]:
        return fitted(attempts, {**known, **{name: unnamed(name, rank) for name, rank in ranks.items()}})

    start = (0,) * len(unknown)
    # The furthest first, and then those with the fewest axes.
    queue: list[tuple[tuple[int, ...], int, tuple[int, ...]]] = [((), 0, start)]
    seen = {start}
    while queue and len(seen) < _MOST_ATTEMPTS:
        ranks = dict(zip(unknown, heapq.heappop(queue)[2], strict=True))
        shapes, progress, error = tried(ranks)
        if error is None:
            for name in unknown:
                while ranks[name] and (lower := tried({**ranks, name: ranks[name] - 1}))[2] is None:
                    shapes, ranks[name] = lower[0], ranks[name] - 1
            # In A @ x <= b, a vector would do for A, but a capital letter means a matrix.
            for name in (name for name in unknown if name[0].isupper() and ranks[name] == 1):
                if (higher := tried({**ranks, name: 2}))[2] is None:
                    shapes, ranks[name] = higher[0], 2
            return shapes
        for name in unknown:
            raised = tuple({**ranks, name: ranks[name] + 1}.values())
            blamed = not isinstance(error, ShapeError) or name in error.names
            if blamed and ranks[name] < 2 and raised not in seen:
                seen.add(raised)
                heapq.heappush(queue, ((*(-place for place in progress), 1), sum(raised), raised))
    return None


def as_vector(attempts: Sequence[Attempt], shapes: Shapes, name: str) -> Shape | None:
    """The shape of a number that could as well be a vector, with an entry for each of some others."""
    joined, _, error = fitted(attempts, {**shapes, name: unnamed(name, 1)})
    return None if error or joined[name] == unnamed(name, 1) else joined[name]


def named(shapes: Shapes) -> Shapes:
    """With a letter for each size that has none. A matrix is m × n, where those are free."""
    taken = {*shapes, *(parsed(size)[0] for shape in shapes.values() for size in shape)}
    letters = (
        "mnpqkd" if any(len(shape) > 1 and shape[0] != shape[1] for shape in shapes.values()) else "nmpqkd"
    )
    spare = (name for name in chain(letters, (f"n{number}" for number in count(1))) if name not in taken)
    for key in sorted(shapes, key=lambda key: -len({*shapes[key]})):
        for axis in range(len(shapes[key])):
            if (size := parsed(shapes[key][axis])[0]).startswith(_UNNAMED):
                shapes = _joined(shapes, (size, next(spare)), ()) or shapes
    return shapes
