"""What errors are relative to: a scale for the objective, and a length for each column and row.

All come from distances that the problem itself sets, near its optimum: residuals, slacks and curvature. So no
shift, no change of units and no constant in the objective changes a verdict. Only a problem that sets no
distance, such as minimising (x − c)², is measured by the sizes of its variables.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from cvxreg.general.curved import Curved
from cvxreg.general.definite import EPS
from cvxreg.general.program import NumericProgram

_IDLE = 1e-4  # a row whose multiplier is under this share of the forces on its columns holds nothing back
_CLEAR = 1e4  # how far above the noise a term must stand to count
# A term counts for at most so many times this quantile, lest a far outlier excuse errors in all the rest.
_CAP, _BULK = 1e2, 0.9
_FAR = 1e-12  # of an outlier: the least size at which the other terms are still looked for
_NARROWEST = 1e-3  # of the usual length
_ROUNDINGS = 2.0**12  # a distance of fewer than this is no distance
_NO_DISTANCE = 1e-11  # of the variables' sizes: a problem whose own distances are less has no scale
BY_SIZE = (
    "The problem has no scale of its own, so errors are relative to {scale:.3g}, "
    "the cost of moving a variable by {step}"
)


@dataclass(frozen=True, eq=False)
class Units:
    scale: float
    columns: np.ndarray
    rows: np.ndarray
    share: float  # of the scale, for a typical term
    length: float  # the usual multiple of `NumericProgram.proportions`
    settled: bool = True  # False while the noise hides whether the problem has a scale of its own
    premise: str = ""
    # A few terms make the scale. They may be outliers, beside which the noise still hides all the others.
    lopsided: bool = False

    def outside(self, cone: Curved, z: np.ndarray) -> np.ndarray:
        """How far each member of a cone is outside it, relative to its size."""
        return cone.outside(z) / max(np.abs(z[cone.columns]).max(), median(self.columns[cone.columns]))


def median(values: np.ndarray) -> float:
    """The lower one."""
    return float(np.partition(values, (len(values) - 1) // 2)[(len(values) - 1) // 2])


def _ratio(top: np.ndarray | float, bottom: np.ndarray) -> np.ndarray:
    """Infinite where the bottom is zero."""
    return np.divide(top, bottom, out=np.full(len(bottom), np.inf), where=bottom > 0)


class _Surroundings:
    """The forces and the free room on each column, at a point near the optimum."""

    def __init__(self, program: NumericProgram, z: np.ndarray, multipliers: np.ndarray) -> None:
        self.program, self.z, self.magnitudes = program, z, np.abs(multipliers)
        sizes, proportions = program.sizes, program.proportions
        g, h, r = program.gradient(z), program.P.diagonal(), program.rows(z)
        self.curvature, self.row_noise = h, program.row_noise(z)
        self.noise = float(self.magnitudes @ np.abs(r))

        # The objective's slope and curvature in each column, seen through the arguments of squares.
        through, bent = np.zeros(len(r)), np.zeros(len(r))
        for one in program.squares:
            if one.rows:
                through[one.rows], bent[one.rows] = multipliers[one.rows], h[one.columns]
        self.slope, self.bend = np.abs(g + through @ program.A), h
        if bent.any():
            self.bend = h + bent @ sizes.power(2)
            for one in program.squares:
                if one.rows:
                    self.slope[one.columns] = 0

        # A column that the objective ignores still needs a force to compare multipliers with.
        usual = (np.abs(g) * proportions).sum() / max(np.count_nonzero(g), 1)
        force = np.abs(g) + self.magnitudes @ sizes + usual / proportions / 100
        idle = self.magnitudes * (sizes @ _ratio(1.0, force).clip(max=1e300)) < _IDLE
        loose = ~program.equal & idle & (-r > _ROUNDINGS * self.row_noise)
        self.pinned = np.zeros(len(z), bool)
        self.pinned[program.A.indices[program.A.indptr[:-1][(program.counts == 1) & ~loose]]] = True
        # The harmonic mean of the distances to the loose rows, which no far limit inflates.
        nearness = np.where(loose, _ratio(1.0, -r), 0) @ sizes
        reaching = np.bincount(sizes.indices, np.repeat(loose, program.counts), len(z))
        self.room = _ratio(reaching, nearness)

    def terms(self) -> np.ndarray:
        """The objective's: its squares, its other atoms, and how much it varies over each column's room."""
        program, z, found = self.program, self.z, []
        linear = program.q != 0
        linear[program.own :] = False
        touched = program.sizes @ linear > 0
        free = np.isfinite(self.room) & ~self.pinned
        for one in program.squares:
            # Beside a linear term in the same variables, a square's zero depends on how it is written.
            if not (touched[one.rows] if one.rows else linear[one.columns]).any():
                found.append(self._square(one.columns, one.Q, one.rows))
        for part in program.curved:
            rows = np.flatnonzero(np.isin(program.defines, part.columns))
            t = np.abs(z[program.defines[rows]])
            found.append(self.magnitudes[rows] * t * (t > _ROUNDINGS * self.row_noise[rows]))
        reach = np.minimum(self.room, _ratio(self.slope, self.bend))
        return np.concatenate([*found, self.slope[free] * reach[free]])

    def held(self, noise: float) -> tuple[np.ndarray, np.ndarray]:
        """The same for each column with no room, over a length that others lend; and which of them bend."""
        program, known = self.program, np.isfinite(lengths := self.lengths(np.inf))
        known &= ~program.in_curved | (self.slope.max(initial=0) * lengths > noise)
        lenders = known & ~self.pinned if (known & ~self.pinned).any() else known
        lent = (
            median((lengths / program.proportions)[lenders]) * program.proportions if known.any() else np.inf
        )
        reach = np.minimum(np.minimum(lent, self.room), _ratio(self.slope, self.bend))
        real = np.isfinite(reach) & (reach > _ROUNDINGS * EPS * np.abs(self.z))
        real &= self.pinned | np.isinf(self.room)
        return self.slope[real] * reach[real], self.bend[real] > 0

    def _square(self, columns: np.ndarray, Q: np.ndarray, rows: slice | None) -> np.ndarray:
        t = self.z[columns]
        if rows:
            t = t * (np.abs(t) > _ROUNDINGS * self.row_noise[rows])
        each = t * (Q @ t) / 2
        return each if (each >= 0).all() else np.full(len(t), max(each.mean(), 0.0))

    def cost(self, step: np.ndarray) -> np.ndarray:
        """Of moving each column alone by this much, where the objective has no slope to go by."""
        program = self.program
        prices = (np.abs(program.q) * program.proportions)[(program.q != 0) & (self.curvature == 0)]
        price = median(prices) if len(prices) else 0.0
        return np.where(self.bend > 0, self.bend * step**2 / 2, price * step / program.proportions)

    def lengths(self, share: float) -> np.ndarray:
        """Infinite for a column of which nothing is known."""
        found = np.minimum(self.room, np.sqrt(_ratio(2 * share, self.bend)))
        for part in self.program.curved:
            for columns in (part.columns, part.result or slice(0)):
                if (t := self.z[columns]).any():
                    found[columns] = np.sqrt(np.mean(t**2))
        return found


def units(program: NumericProgram, z: np.ndarray, multipliers: np.ndarray, error: float) -> Units:
    """At a point and multipliers whose objective is within about `error` of the optimum."""
    here, proportions = _Surroundings(program, z, multipliers), program.proportions
    noise, all_terms = here.noise + error, here.terms()
    least = _CLEAR * noise / len(z)
    own = all_terms[all_terms > least]
    if len(own):
        own = np.minimum(own, _CAP * np.quantile(own, _BULK, method="lower"))
    held, bent = here.held(_CLEAR * noise)
    curved, straight = held[bent & (held > least)], held[~bent & (held > _CLEAR * noise)]
    terms = np.append(own, np.minimum(curved, median(curved)) if len(curved) else [])
    if not terms.sum() > _CLEAR * noise:
        if not len(straight):
            return _by_size(here, noise + all_terms.sum())
        # Such a slope may be a mere penalty, like a hard margin's C, so it is a last resort and counts once.
        own, terms = own[:0], np.array([median(straight)])
    share = float(terms.mean())
    known = np.isfinite(lengths := here.lengths(share))
    priced = here.slope > 0
    length = median(
        (lengths / proportions)[known] if known.any() else share / (here.slope * proportions)[priced]
    )
    # Rows that are tight only by implication leave a solver's noise as room, so there is a floor.
    columns = np.where(known, np.maximum(lengths, _NARROWEST * length * proportions), length * proportions)
    scale, costed = float(terms.sum()), int(np.count_nonzero((program.q != 0) | (here.curvature > 0)))
    few = len(terms) <= min(costed - 1, max(1, (1 - _BULK) * costed))
    lopsided = few and own.sum() > scale / 2 and noise > _FAR * scale
    return Units(scale, columns, _rows(program, columns), share, length, lopsided=lopsided)


def _by_size(here: _Surroundings, noise: float) -> Units:
    program, proportions = here.program, here.program.proportions
    sizes, own = np.abs(here.z), np.arange(len(here.z)) < program.own
    costs, step = here.cost(sizes), "its own size"
    clear = (
        own & (costs > _CLEAR**2 * noise) & (sizes > _NO_DISTANCE * (sizes / proportions).max() * proportions)
    )
    if not clear.any():
        sizes, clear, step = np.ones(len(sizes)), own, "1"
    length = median((sizes / proportions)[clear])
    columns = length * proportions
    scale = median(here.cost(columns)[clear]) or here.cost(columns).max() or 1.0
    # Without a proof that no distance hides under the noise, an offset could excuse any error.
    largest = max((sizes / proportions)[own].max(), length)
    settled = noise <= here.cost(_NO_DISTANCE * largest * proportions).sum() or (
        not costs.any() and step != "1"
    )
    if not (program.q.any() or program.P.nnz):
        settled = True
    elif not settled:  # so that the next solve looks as closely as the noise calls for
        power = 2 if here.bend.any() else 1
        length *= (noise / len(sizes) / scale) ** (1 / power)
    return Units(
        scale,
        columns,
        _rows(program, columns),
        scale,
        length,
        settled,
        BY_SIZE.format(scale=scale, step=step),
    )


def _rows(program: NumericProgram, columns: np.ndarray) -> np.ndarray:
    """The geometric mean of each row's terms."""
    logs = program.sizes.copy()
    logs.data = np.log(logs.data * columns[logs.indices])
    found = np.exp(logs @ np.ones(len(columns)) / np.maximum(program.counts, 1))
    return np.where(program.counts > 0, found, np.abs(program.b) + (program.b == 0))
