"""Kernel SVR by decomposition: SMO on blocks of the worst rows, and Newton's steps once they are cheaper.

Nothing n-by-n is stored. Rows that sit safely at a bound are set aside while the rest converge, and are
brought up to date by one product afterwards. The search runs in float32 where the kernel allows it, and the
rows that are still active are recomputed in float64 when that rounding would begin to matter.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from cvxreg.kernels.functions import Polynomial
from cvxreg.kernels.gram import ALL, ComputedGram, Gram
from cvxreg.numerics.arithmetic import EPS
from cvxreg.progress import announce
from cvxreg.proof import scale
from cvxreg.proof.answer import Point
from cvxreg.proof.problem import Problem
from cvxreg.proof.repair import feasible
from cvxreg.solvers.active_set import bounded_step
from cvxreg.solvers.attempts import Judge
from cvxreg.solvers.interior_point import by_rows
from cvxreg.solvers.smo import WORK_ROWS, smo, survey

BLOCK = 512  # rows for SMO: their float32 kernel matrix stays in the second-level cache
_LARGEST_BLOCK = 1536  # a block grows with the free rows, since those left out of it undo its work
_NEWTON_ROWS = 7000  # the most that are factored at once: 0.4 GB
_INTERIOR_ROWS = 4000  # the most for the last resort
_NEARLY = 1e-2  # a gap from which the scale is worth measuring
_PATIENCE = 40  # Newton's steps and dead ends before the search gives up
_STRIDE = 7919  # a prime, by which each step starts elsewhere among the same random draws
_SKEW = 16  # the power of those draws; the higher, the less a row's chance depends on its violation
_SETTLED = 1.35  # the free rows have settled when few more than they want to move
_ROUGH_DAMPING = 1e-8  # for each row; with more than this, float32 factors the damped matrix well enough
_ROUGH_ERROR = 1.5e-8  # the typical error of a float32 kernel entry, relative to the largest

# Measured costs, in float32 kernel entries.
_STEP_COST = 3e5  # of the Python in any step
_PAIR_COST = 200  # of SMO's bookkeeping for each pair
_CUBIC_COST, _SQUARE_COST = 0.006, 6  # of Newton's step on m rows, for each m³ and m²
_ROUGH_COST, _EXACT_COST = 0.6, 1.5  # of an entry in a product, which is never stored


@dataclass
class Rows:
    """Some rows, with their multipliers a, their box, and g = y − Ka."""

    index: np.ndarray
    a: np.ndarray
    C: np.ndarray
    g: np.ndarray
    gram: Gram  # that keeps g up to date
    error: float = 0.0  # about what rounding has left in g
    checked: bool = False  # the rows near the tube's edge have been recomputed since the last rough step

    def take(self, chosen: np.ndarray) -> Rows:
        return Rows(self.index[chosen], self.a[chosen], self.C[chosen], self.g[chosen], self.gram, self.error)


class Decomposition:
    """Effort is counted in kernel entries, never in seconds, so that the same input takes the same path."""

    left: float | None = None  # what Σ|a| may still grow by, where it has a budget

    def __init__(self, judge: Judge, problem: Problem, gram: Gram) -> None:
        self.judge, self.problem, self.exact = judge, problem, gram
        self.epsilon, self.unit = problem.loss.epsilon, problem.y_unit
        self.y, self.a = problem.data.y - problem.level, np.zeros(len(problem.c))
        # Digits are nearly free on a small problem, and users expect them.
        self.tol = min(judge.settings.tol, 1e-11) if len(self.y) <= BLOCK else 0.85 * judge.settings.tol
        self.b, self.dual = 0.0, 0.0  # dual: the objective so far
        self.beyond = 0.0  # the part of it that the certificate's scale leaves out
        self.measured = len(self.y) <= BLOCK  # a certificate has given the scale, or `tol` has room to spare
        self.violation, self.gap, self.free = math.inf, math.inf, 0
        self.effort, self.unsettled = 0.0, 0.0  # in all, and until the free rows settled
        self.damping, self.setbacks, self.stalls = math.inf, 0.0, 0

    @cached_property
    def draws(self) -> np.ndarray:
        return np.random.default_rng(0).uniform(size=2 * len(self.y)) ** _SKEW

    def spend(self, amount: float) -> None:
        """Σ|a| has grown by this much."""
        self.dual -= self.epsilon * amount

    def look(self, rows: Rows) -> tuple[np.ndarray, np.ndarray]:
        """Each row's gain from raising and from lowering its a. Updates b, the gap and the violation."""
        rise, fall = np.empty((2, len(rows.a)))
        self.gap, edge, self.free = survey(rows.g, rows.a, rows.C, self.epsilon, self.b, rise, fall)
        top, bottom = rise.max(), fall.max()
        self.violation = top + bottom
        b = edge if self.free > 1 else self.b + (top - bottom) / 2 if abs(top - bottom) < 1e25 else self.b
        if abs(b - self.b) > 0.01 * abs(self.violation):
            self.gap = survey(rows.g, rows.a, rows.C, self.epsilon, b, rise, fall)[0]
            self.b = b
        return rise, fall

    def rescale(self, rows: Rows) -> None:
        """Measure `beyond`, from all the rows."""
        r, sample = rows.g - self.b, self.problem.data.sample
        reach = self.epsilon + scale.caps(self.problem, r[None, sample], rows.a[sample] / rows.C[sample])[0]
        beyond = np.abs(rows.a) @ np.maximum(np.abs(r) - reach, 0)
        self.beyond = min(beyond, max(self.dual - rows.a @ (self.y - rows.g) / 2, 0.0))

    def descend(self, rows: Rows, floor: float = 0.0, share: float = 1.0) -> bool:
        """Until these rows meet their share of the goal, or their violation is under `floor`.

        False if stuck.
        """
        last = np.empty(0, int)
        while True:
            rise, fall = self.look(rows)
            if share == 1 and not self.measured and self.gap < _NEARLY * self.dual:
                self.rescale(rows)
            goal, noise = share * self.tol * (self.dual - self.beyond), 5 * rows.error + 8 * EPS * self.unit
            met = self.gap <= goal and self.violation <= self.unit * math.sqrt(self.tol) / 2
            spent = met or self.violation <= noise  # nothing more can be seen in this g
            too_rough = rows.gram is not self.exact and (
                self.violation <= noise or rows.error * self.free * rows.C.mean() > goal / 2
            )
            if self.violation <= floor or (spent and not too_rough) or (met and rows.checked):
                return True
            if self.stalls > _PATIENCE or not self.judge.proceed():
                return False
            announce(f"native: gap {self.gap / (self.dual + self.gap):.0e} on {len(rows.a):,} active rows")

            closeness = np.maximum(rise, fall)
            near = closeness > -max(self.violation / 2, noise)
            if len(rows.a) > BLOCK and np.count_nonzero(near) < 0.6 * len(near):
                part = rows.take(near := np.flatnonzero(near))
                going = self.descend(part, 0.0 if spent else max(floor, self.violation / 10), share / 1.1)
                self.merge(rows, near, part, current=True)
                self.stalls += rows.checked
                if not going:
                    return False
                continue

            moving = (closeness > 0) | ((rows.a != 0) & (np.abs(rows.a) < rows.C))
            count = int(np.count_nonzero(moving))
            newton = self.newton_pays(count, goal)
            if too_rough and (spent or newton):
                self.refresh(rows)
                floor = 0.0
            elif not (newton and self.newton(rows, np.flatnonzero(moving), rise, closeness)):
                scatter = count > 2 * self.free + BLOCK
                last = self.choose(rows, rise, fall, last, scatter)
                # The rows left out will change a block's answer, so it is not worth many digits.
                depth = 1e-3 if len(rows.a) <= BLOCK else 0.2 if scatter else 0.1
                # Under a budget the best pair may show only half of the violation.
                self.smo(rows, last, max(depth * self.violation, min(floor / 1.2, 0.45 * self.violation)))

    def choose(
        self, rows: Rows, rise: np.ndarray, fall: np.ndarray, last: np.ndarray, scatter: bool
    ) -> np.ndarray:
        """The worst rows on each side, and some free rows of the last block, which stop SMO zigzagging."""
        block = min(max(BLOCK, self.free), _LARGEST_BLOCK)
        if len(rows.a) <= block:
            return np.arange(len(rows.a))
        if scatter:  # early on the worst rows lie together, and moving a few of them settles all
            draws = self.draws[self.judge.steps * _STRIDE % len(self.y) :][: len(rise)]
            rise, fall = np.minimum(rise, rise * draws), np.minimum(fall, fall * draws)
        size = np.abs(rows.a[last])
        kept = last[(size > 0) & (size < rows.C[last])][: block // 3]
        rise[kept] = fall[kept] = -np.inf
        count = (block - len(kept)) // 2
        up = np.argpartition(rise, -count)[-count:]
        fall[up] = -np.inf
        return np.concatenate([up, np.argpartition(fall, -count)[-count:], kept])

    def smo(self, rows: Rows, chosen: np.ndarray, enough: float) -> None:
        """On the chosen rows alone, until their violation is under `enough`."""
        part = rows.take(chosen)
        K = rows.gram.block(ALL if len(chosen) == len(self.a) else part.index)
        # Powers of two bring K and the violation near 1, and leave the bounds exact.
        size = 2.0 ** round(math.log2(rows.gram.largest or 1.0))
        stretch = 2.0 ** round(math.log2(size / self.violation))
        if size != 1:
            K /= size
        unit, a, work = size / stretch, part.a * stretch, np.empty((WORK_ROWS, max(len(K), 6)), K.dtype)
        g, steps = (part.g - self.b) / unit, 10 * max(len(K), 100)
        left = None if self.left is None else self.left * stretch
        taken = smo(K, g, a, part.C * stretch, self.epsilon / unit, enough / unit, steps, work, left)
        part.a = a / stretch
        self.effort += (len(K) * (len(K) + 2 * taken) + _PAIR_COST * taken) * K.itemsize / 4 + _STEP_COST
        self.stalls += 10 * np.array_equal(part.a, rows.a[chosen])
        self.merge(rows, chosen, part, current=False)

    def newton_pays(self, m: int, goal: float) -> bool:
        """Whether some four of Newton's steps on m rows cost less than SMO would.

        Once the free rows have settled, SMO needs about as much effort for each digit as it has spent since.
        """
        steps, factored = 4 * max(1, m / _NEWTON_ROWS) ** 3, min(m, _NEWTON_ROWS)
        cost = (
            steps * (_CUBIC_COST * factored**3 + _SQUARE_COST * factored**2 + _STEP_COST) * 2**self.setbacks
        )
        if m > _SETTLED * self.free + 50 and self.effort < 30 * cost:
            self.unsettled = self.effort
            return False
        digits = min(math.log10(max(self.gap / (goal + 1e-300), 1.0)), 6)
        begun = self.damping < math.inf and not self.setbacks
        return m > 1 and (begun or (self.effort - self.unsettled) * digits > cost)

    def newton(self, rows: Rows, chosen: np.ndarray, rise: np.ndarray, closeness: np.ndarray) -> bool:
        """Each chosen row moves within the half of its box that it is in, or wants to enter."""
        if len(chosen) > _NEWTON_ROWS:
            chosen = chosen[np.argpartition(-closeness[chosen], _NEWTON_ROWS)[:_NEWTON_ROWS]]
        else:
            self.stalls += 1
        part = rows.take(chosen)
        side = np.where(part.a != 0, np.sign(part.a), np.where(rise[chosen] > 0, 1.0, -1.0))
        floor, ceiling = np.minimum(side * part.C, 0), np.maximum(side * part.C, 0)
        q, low, high = part.g - self.b - side * self.epsilon, floor - part.a, ceiling - part.a
        # Damped so that a step along a flat direction is about the size of the multipliers.
        wanted = 2 * 4**self.setbacks * np.sqrt(q @ q / len(q)) / (np.abs(part.a).max() or part.C.max())
        self.damping = wanted if self.setbacks else min(self.damping / 2, wanted)

        largest = self.exact.largest
        rough = len(q) > BLOCK and not self.setbacks and self.damping > _ROUGH_DAMPING * len(q) * largest

        def fill(jitter: float) -> np.ndarray:
            K = (self.exact.rough() if rough else self.exact).block(part.index)
            rounding = (jitter / EPS + 4) * float(np.finfo(K.dtype).eps) * largest
            K.flat[:: len(K) + 1] += self.damping + self.exact.deficit + rounding
            return K

        # Once a budget is spent, each side of the tube keeps its own sum.
        d = bounded_step(fill, q, low, high, side > 0 if self.left == 0 else np.zeros(len(q), bool))
        if d is None or not q @ d > 0:
            self.setbacks += 1
            return False
        if self.left and side @ d > self.left:
            d *= self.left / (side @ d)
        self.setbacks = max(self.setbacks - 0.5, 0)
        part.a = np.where(d == high, ceiling, np.where(d == low, floor, part.a + d))
        self.merge(rows, chosen, part, current=False)
        return True

    def merge(self, rows: Rows, chosen: np.ndarray, part: Rows, current: bool) -> None:
        """Take over a part's multipliers and bring g up to date. `current`: the part's own g already is."""
        moved = np.flatnonzero(part.a != rows.a[chosen])
        where, change = chosen[moved], part.a[moved] - rows.a[chosen[moved]]
        stale = np.delete(np.arange(len(rows.a)), chosen) if current else ALL
        before, rough = rows.g[where], rows.gram is not self.exact
        if len(moved):
            index = ALL if stale is ALL and len(rows.a) == len(self.a) else rows.index[stale]
            rows.g[stale] -= rows.gram.product(index, rows.index[where], change)
            error = np.linalg.norm(change) * rows.gram.largest * (_ROUGH_ERROR if rough else EPS / 4)
            rows.error = math.hypot(rows.error, error)
        rows.checked = rough and (part.checked or part.gram is self.exact)
        if current:
            rows.g[chosen], rows.error = part.g, max(rows.error, part.error)
        else:
            self.dual += change @ (before + rows.g[where]) / 2
            self.spend((np.abs(part.a[moved]) - np.abs(rows.a[where])).sum())
            self.effort += len(rows.a) * len(moved) * (_ROUGH_COST if rough else _EXACT_COST)
        rows.a[chosen] = self.a[part.index] = part.a

    def refresh(self, rows: Rows) -> None:
        support = np.flatnonzero(self.a != 0)
        rows.g = self.y[rows.index] - self.exact.product(rows.index, support, self.a[support])
        rows.gram, rows.error = self.exact, 0.0


def _warm_start(judge: Judge, problem: Problem) -> np.ndarray | None:
    """An earlier answer's multipliers, made feasible here."""
    a = judge.start.u if judge.start else None
    if a is None or len(a) != len(problem.c) or not a.any():
        return None
    # Most multipliers sit at their bound, so they move with it.
    fill = np.abs(a) / problem.c
    bounded = fill >= fill.max() * (1 - 1e-9)
    a = np.where(bounded, np.sign(a) * problem.c, a / fill.max()) if bounded.sum() > 1 else a
    return problem.c * feasible(problem, a)


def decompose(
    judge: Judge,
    problem: Problem,
    gram: Gram,
    complete: Callable[[np.ndarray], Point] = lambda a: Point(u=a),
    kind: type[Decomposition] = Decomposition,
) -> None:
    """`complete` turns the multipliers into a point."""
    n, gram = len(problem.c), gram.for_search(BLOCK)
    search = kind(judge, problem, gram)
    rows = Rows(np.arange(n), np.zeros(n), problem.c, search.y.copy(), gram.rough() if n > BLOCK else gram)
    if (start := _warm_start(judge, problem)) is not None:
        search.merge(rows, rows.index, replace(rows, a=start), current=False)
    for attempt in range(5):
        stuck = not search.descend(rows) or attempt == 2
        if stuck and search.left is None and n <= _INTERIOR_ROWS and not judge.exhausted:
            # It takes the same few steps however ill-conditioned K is.
            search.a = by_rows(gram.block(), problem, search.epsilon, judge.proceed)[1]
        solve = judge.propose(complete(search.a))
        if judge.finished or solve.answer is None or (stuck and search.left is not None):
            return
        # Go on from the certificate's residuals, which are exact.
        rows = Rows(rows.index, search.a.copy(), problem.c, judge.residuals(solve.answer), gram)
        if search.left is None:
            search.epsilon = problem.loss.epsilon - problem.margin(solve.answer)
        search.b, search.stalls, search.tol = 0.0, 0, search.tol / 2
        search.dual = min(solve.answer.certificate.dual, solve.answer.certificate.scale)
        search.beyond, search.measured = 0.0, True


def decompose_linear(judge: Judge, problem: Problem, kind: type[Decomposition] = Decomposition) -> None:
    X = problem.moments.shifted
    decompose(
        judge, problem, ComputedGram(Polynomial(), X, problem.data.centre), lambda a: Point(a @ X, a), kind
    )
