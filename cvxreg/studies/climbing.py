"""A search that walks to the best parameters.

Each parameter has a ladder of values, from its model's file. The search scores the rungs on each side of the
best point so far, and moves, until that point is enclosed: so the range grows wherever the best is on its
edge. It ends with one point between the rungs. A grid would spend most of its time where C is large, whether
or not that helps.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import combinations

from cvxreg.models.base import Ladder, Model

Rungs = tuple[float, ...]  # a point of the search: its place on each ladder
Scorer = Callable[[list[Model]], list[float]]  # held-out mean losses; infinite where a fit is not proven

_RELATIVE_GAIN = 0.03  # of the loss that is left: a gain that is always worth more fits


def _moved(point: Rungs, axis: int, by: int) -> Rungs:
    return (*point[:axis], point[axis] + by, *point[axis + 1 :])


class Climb:
    """It moves only for a gain in loss that is `worthwhile`, but the best of all that it saw wins."""

    def __init__(self, model: Model, ladders: dict[str, Ladder], score: Scorer, worthwhile: float) -> None:
        self.model, self.ladders, self.score, self.worthwhile = model, ladders, score, worthwhile
        self.losses: dict[Rungs, float] = {}
        self.centre: Rungs = (0,) * len(ladders)

    def values(self, point: Rungs) -> dict[str, float]:
        return {name: ladder.value(k) for (name, ladder), k in zip(self.ladders.items(), point, strict=True)}

    def at(self, point: Rungs) -> Model:
        return replace(self.model, **self.values(point))

    @property
    def best(self) -> Rungs:
        return min(self.losses, key=self.losses.__getitem__)

    def visit(self, points: Sequence[Rungs]) -> bool:
        """Score those that are new, and say whether the centre moved."""
        ladders = self.ladders.values()
        new = [
            point
            for point in dict.fromkeys([self.centre, *points])
            if point not in self.losses
            if all(ladder.lowest <= k <= ladder.highest for ladder, k in zip(ladders, point, strict=True))
        ]
        if new:
            self.losses.update(zip(new, self.score([self.at(point) for point in new]), strict=True))
        least = self.losses[self.best]
        if not least + min(self.worthwhile, _RELATIVE_GAIN * least) < self.losses[self.centre]:
            return False
        self.centre = self.best
        return True

    def _axes(self) -> dict[int, Ladder]:
        """Those that are worth searching by now; or all, if the user has fixed the rest."""
        every, least = dict(enumerate(self.ladders.values())), self.losses[self.best]
        return {axis: ladder for axis, ladder in every.items() if least <= ladder.matters_under} or every

    def _along(self, axis: int, reach: int) -> list[Rungs]:
        return [_moved(self.centre, axis, by) for by in range(-reach, reach + 1)]

    def _diagonals(self) -> Iterator[Rungs]:
        """For each two parameters, the corner between their better sides: valleys often run that way."""

        def side(axis: int) -> int:
            return min((-1, 1), key=lambda by: self.losses.get(_moved(self.centre, axis, by), math.inf))

        for first, second in combinations(self._axes(), 2):
            yield _moved(_moved(self.centre, first, side(first)), second, side(second))

    def _vertex(self, point: Rungs, axis: int) -> float:
        """The lowest place on the parabola through a point and its neighbours."""
        below, here, above = (self.losses.get(_moved(point, axis, by), math.inf) for by in (-1, 0, 1))
        bend = below - 2 * here + above
        return point[axis] + ((below - above) / (2 * bend) if 0 < bend < math.inf else 0.0)

    def run(self) -> None:
        self.visit([])
        self.visit(
            [_moved(self.centre, axis, k) for axis, ladder in self._axes().items() for k in ladder.probes]
        )
        moved = True
        while moved:
            moved = False
            for axis, ladder in self._axes().items():
                while self.visit(self._along(axis, ladder.reach)):
                    moved = True
            moved = moved or self.visit(list(self._diagonals()))
        self.visit([tuple(self._vertex(self.best, axis) for axis in range(len(self.ladders)))])
