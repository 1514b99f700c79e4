"""Kernel SVR by decomposition: SMO on blocks of the worst rows, and an interior-point finish.

Nothing n-by-n is stored. Rows that sit safely at a bound are set aside while the rest converge, and are
brought up to date by one product afterwards. The search runs in float32 where the kernel allows it; each
certificate recomputes the residuals in float64, and the search goes on from those.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from cvxreg.arithmetic import EPS
from cvxreg.kernels.gram import ALL, Gram
from cvxreg.models.base import Point
from cvxreg.models.tube import Tube
from cvxreg.progress import announce
from cvxreg.solvers.attempts import Judge
from cvxreg.solvers.interior_point import KernelSystem, interior_point, settle
from cvxreg.solvers.smo import smo, survey

import os

BLOCK = int(os.environ.get("BLOCK", 512))
INNER = float(os.environ.get("INNER", 0.1))
DEPTH = float(os.environ.get("DEPTH", 0.5))
FALL = float(os.environ.get("FALL", 30))
KEEP = float(os.environ.get("KEEP", 0.5))
STATS = {}
NOISE = float(os.environ.get("NOISE", 1e-7))
SAFE = float(os.environ.get("SAFE", 4))
PAT = float(os.environ.get("PAT", 1))
_FEW = 200
_ATTEMPTS = 6
_FINISH_ROWS = 6000  # the most that the interior-point method takes: two such blocks are 0.6 GB


@dataclass
class Rows:
    """Some rows, with their multipliers a, their box, and g = y − Ka."""

    index: np.ndarray
    a: np.ndarray
    C: np.ndarray
    g: np.ndarray

    def take(self, chosen: np.ndarray) -> Rows:
        return Rows(self.index[chosen], self.a[chosen], self.C[chosen], self.g[chosen])


class Search:
    def __init__(self, judge: Judge, tube: Tube, gram: Gram) -> None:
        self.judge, self.tube, self.exact, self.gram = judge, tube, gram, gram
        small = len(tube.C) <= BLOCK
        if not small:
            self.gram = gram.rough()
        # Digits are nearly free on a small problem, and users expect them.
        self.tol = min(judge.settings.tol, 1e-11) if small else 0.8 * judge.settings.tol
        self.limit = tube.y_unit * np.sqrt(self.tol) / 2  # on the violation, for the KKT conditions
        self.blur = 0.0  # the length of all the moves since g was exact, times the size of K
        self.epsilon = tube.epsilon
        self.b, self.dual = 0.0, 0.0  # dual: the objective so far, which a gap is relative to
        self.violation, self.gap = np.inf, np.inf
        self.effort = 0.0  # in kernel entries

    def look(self, rows: Rows) -> tuple[np.ndarray, np.ndarray]:
        """Each row's gain from raising and from lowering its a. Updates b, the gap and the violation."""
        rise, fall = np.empty((2, len(rows.a)))
        self.gap, edge, free = survey(rows.g, rows.a, rows.C, self.epsilon, self.b, rise, fall)
        top, bottom = rise.max(), fall.max()
        self.violation = top + bottom
        b = edge if free > 1 else self.b + (top - bottom) / 2 if abs(top - bottom) < 1e25 else self.b
        if abs(b - self.b) > 0.01 * abs(self.violation):
            self.gap = survey(rows.g, rows.a, rows.C, self.epsilon, b, rise, fall)[0]
            self.b = b
        return rise, fall

    def improve(self, rows: Rows, enough: float) -> None:
        """SMO on these rows alone, until their violation is under `enough`."""
        K, unit = self.gram.block(rows.index), self.violation
        size = 2.0 ** np.round(np.log2(self.gram.largest or 1.0))
        if size != 1:
            K /= size
        scale = 2.0 ** np.round(np.log2(size / unit))  # powers of two, so that bounds stay exact
        unit = size / scale
        a, work = rows.a * scale, np.empty((4, max(len(K), 3)), K.dtype)
        taken, gained = smo(
            K,
            (rows.g - self.b) / unit,
            a,
            rows.C * scale,
            self.epsilon / unit,
            enough / unit,
            20 * BLOCK,
            work,
        )
        rows.a = a / scale
        self.dual += gained * unit / scale
        self.effort += len(K) * (len(K) + 3 * taken)
        STATS["smo"] = STATS.get("smo", 0) + taken
        STATS["blocks"] = STATS.get("blocks", 0) + 1

    def merge(self, rows: Rows, chosen: np.ndarray, part: Rows, current: bool) -> None:
        """Take over a part's multipliers and bring g up to date. `current`: the part's own g already is."""
        change = part.a - rows.a[chosen]
        moved = np.flatnonzero(change)
        rows.a[chosen] = part.a
        stale = np.delete(np.arange(len(rows.a)), chosen) if current else ALL
        whole = not current and len(rows.a) == len(self.tube.C)
        if len(moved):
            update = self.gram.product(ALL if whole else rows.index[stale], part.index[moved], change[moved])
            rows.g[stale] -= update
            if not current:
                self.blur = np.hypot(self.blur, np.linalg.norm(change) * self.gram.largest)
            self.effort += len(update) * len(moved)
            STATS["entries"] = STATS.get("entries", 0) + len(update) * len(moved) / 1e6
        if current:
            rows.g[chosen] = part.g

    def descend(self, rows: Rows, floor: float = 0.0, share: float = 1.0) -> bool:
        """Until these rows meet their share of the goal or their violation is under `floor`.

        False if SMO stalled, or has cost as much as the interior-point method would.
        """
        last = np.empty(0, int)
        while True:
            rise, fall = self.look(rows)
            if self.met(share) or self.violation <= max(floor, self.noise):
                return True
            near = np.flatnonzero(np.maximum(rise, fall) > -DEPTH * self.violation)
            if self.impatient(len(near)) or not self.judge.proceed():
                return False
            announce(f"native: gap {self.gap / (self.dual + self.gap):.0e} on {len(rows.a):,} active rows")
            if len(rows.a) > BLOCK and len(near) < 0.6 * len(rows.a):
                part = rows.take(near)
                finished = self.descend(part, max(floor, self.violation / FALL), share / 1.3)
                self.merge(rows, near, part, current=True)
                if not finished:
                    return False
                continue
            last = _worst(rows, rise, fall, last) if len(rows.a) > BLOCK else np.arange(len(rows.a))
            part = rows.take(last)
            self.improve(part, max(self.violation * (INNER if len(rows.a) > BLOCK else 1e-2), floor / 1.2))
            if np.array_equal(part.a, rows.a[last]):
                return False
            self.merge(rows, last, part, current=False)

    def met(self, share: float = 1.0) -> bool:
        return self.gap <= share * self.tol * self.dual and self.violation <= self.limit

    @property
    def noise(self) -> float:
        """The violation below which g is only rounding."""
        return self.blur * (NOISE if self.gram is not self.exact else 4 * EPS) + 4 * EPS * self.tube.y_unit

    def impatient(self, near: int) -> bool:
        """Whether the finish on `near` rows is now the cheaper way. It needs a search that is nearly done."""
        cost = (0.17 * near**3 + 100 * near**2 + 4e6) * PAT
        ready = self.violation < 0.02 * self.tube.y_unit or self.effort > 10 * cost
        # SMO's effort for each further digit is about what it has spent so far.
        digits = np.log10(max(self.gap / (self.tol * self.dual + 1e-300), 1.0))
        return near <= _FINISH_ROWS and ready and self.effort * min(digits, 4) > cost

    def near(self, rows: Rows) -> np.ndarray:
        """The rows whose place is still in doubt."""
        if len(rows.a) <= _FEW:
            return np.arange(len(rows.a))
        closeness = np.maximum(*self.look(rows))
        count = (closeness > -max(self.violation, 3 * self.noise, 1e-3 * self.tube.y_unit)).sum()
        count = min(max(count, _FEW), max(_FINISH_ROWS, count * (not self.impatient(_FINISH_ROWS))))
        return np.argpartition(closeness, -count)[-count:]

    def finish(self, rows: Rows, enough: float) -> None:
        """The interior-point method on these rows, with the others held."""
        K, width = self.exact.block(rows.index), self.tube.y_unit
        system = KernelSystem(K, rows.g + K @ rows.a, self.b, rows.a.sum())
        announce(f"native: interior-point finish on {len(K):,} rows")
        state = interior_point(
            system,
            rows.C,
            self.epsilon,
            min(width, 3 * abs(self.violation) + 1e-6 * width),
            enough,
            self.judge.proceed,
        )
        if not self.judge.exhausted:
            rows.a, self.b = settle(system.a, state, rows.C, width), system.b
        STATS.setdefault("ipm", []).append(len(K))


def _worst(rows: Rows, rise: np.ndarray, fall: np.ndarray, last: np.ndarray) -> np.ndarray:
    """The worst rows on each side, and the last block's free rows, which keep SMO from zigzagging."""
    size = np.abs(rows.a[last])
    kept = last[(size > 0) & (size < rows.C[last])][: int(BLOCK * KEEP)]
    rise[kept] = fall[kept] = -np.inf
    count = (BLOCK - len(kept)) // 2
    up = np.argpartition(rise, -count)[-count:]
    fall[up] = -np.inf
    return np.concatenate([up, np.argpartition(fall, -count)[-count:], kept])


def multipliers(a: np.ndarray) -> Point:
    return {"alpha": np.maximum(a, 0), "alpha_star": np.maximum(-a, 0)}


def decompose(
    judge: Judge, tube: Tube, gram: Gram, complete: Callable[[np.ndarray], Point] = multipliers
) -> None:
    """`complete` turns the multipliers into a point."""
    n, y = len(tube.C), tube.data.y - tube.data.y_mean
    search = Search(judge, tube, gram)
    rows = Rows(np.arange(n), np.zeros(n), tube.C, y.copy())
    if (start := warm_start(judge, tube)) is not None:
        search.merge(rows, rows.index, Rows(rows.index, start, tube.C, y), current=False)
        search.dual = max(start @ (y + rows.g) / 2 - tube.epsilon * np.abs(start).sum(), 0.0)
    converged = search.descend(rows)
    for attempt in range(_ATTEMPTS):
        search.look(rows)
        # The rough search is enough if its noise is far below the violation that it stopped at.
        if not judge.exhausted and (attempt or not (search.met() and search.noise < search.violation / SAFE)):
            near = search.near(rows)
            part, support = rows.take(near), np.flatnonzero(rows.a)
            if not attempt and search.gram is not gram:
                part.g = y[near] - gram.product(near, support, rows.a[support])
            search.gram, search.blur = gram, 0.0
            if attempt and len(near) > BLOCK:
                search.effort /= 4
            if not (converged or attempt == 1) or not search.descend(part, share=0.5) or attempt > 2:
                search.finish(part, search.tol * search.dual / 100)
            rows.a[near] = part.a
        solve = judge.propose(complete(rows.a))
        if solve.ok or judge.exhausted or solve.answer is None:
            return
        rows.g, search.b = solve.answer.residuals.copy(), 0.0
        search.epsilon = tube.epsilon - tube.margin(solve.answer)
        search.tol /= 2
        search.gram, search.blur = gram, 0.0


def warm_start(judge: Judge, tube: Tube) -> np.ndarray | None:
    """An earlier answer's multipliers, made feasible here."""
    a = judge.start.get("a") if judge.start else None
    if a is None or len(a) != len(tube.C) or not a.any():
        return None
    # Most multipliers sit at their bound, so they move with it.
    fill = np.abs(a) / tube.C
    bounded = (fill >= fill.max() * (1 - 1e-9)).sum() > 1
    return tube.repair(a / fill.max() if bounded else a)
