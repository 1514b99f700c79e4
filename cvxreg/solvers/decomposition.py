"""Kernel SVR by decomposition: SMO on blocks of the worst rows, and Newton's steps once they are cheaper.

Nothing n-by-n is stored. Rows that sit safely at a bound are set aside while the rest converge, and are
brought up to date by one product afterwards. The search runs in float32 where the kernel allows it, and the
rows that are still active are recomputed in float64 when that rounding would begin to matter.
"""

from __future__ import annotations

import math
import os
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from cvxreg.arithmetic import EPS
from cvxreg.kernels.gram import ALL, Gram
from cvxreg.linalg import cholesky
from cvxreg.models.base import Point
from cvxreg.models.tube import Tube
from cvxreg.progress import announce
from cvxreg.solvers.active_set import bounded_step
from cvxreg.solvers.attempts import Judge
from cvxreg.solvers.interior_point import by_rows, multipliers
from cvxreg.solvers.smo import smo, survey

BLOCK = int(os.environ.get("BLOCK", 512))
INNER = float(os.environ.get("INNER", 0.1))
DEPTH = float(os.environ.get("DEPTH", 0.5))
FALL = float(os.environ.get("FALL", 30))
KEEP = float(os.environ.get("KEEP", 0.5))
PAT = float(os.environ.get("PAT", 1))
STEPS = float(os.environ.get("STEPS", 10))
KAP = float(os.environ.get("KAP", 2))
STATS = {}
_NEWTON_ROWS = 7000  # the most that are factored at once: 0.4 GB
_INTERIOR_ROWS = 2000  # the most for the last resort


@dataclass
class Rows:
    """Some rows, with their multipliers a, their box, and g = y − Ka."""

    index: np.ndarray
    a: np.ndarray
    C: np.ndarray
    g: np.ndarray
    gram: Gram  # that keeps g up to date
    blur: float = 0.0  # the error that rounding has left in g

    def take(self, chosen: np.ndarray) -> Rows:
        return replace(self, index=self.index[chosen], a=self.a[chosen], C=self.C[chosen], g=self.g[chosen])


class Search:
    """Effort is counted in kernel entries, never in seconds, so that the same input takes the same path."""

    def __init__(self, judge: Judge, tube: Tube, gram: Gram) -> None:
        self.judge, self.tube, self.exact, self.epsilon = judge, tube, gram, tube.epsilon
        self.y, self.a = tube.data.y - tube.data.y_mean, np.zeros(len(tube.C))
        # Digits are nearly free on a small problem, and users expect them.
        self.tol = min(judge.settings.tol, 1e-11) if len(self.y) <= BLOCK else 0.85 * judge.settings.tol
        self.b, self.dual = 0.0, 0.0  # dual: the objective so far, which a gap is relative to
        self.violation, self.gap, self.free = math.inf, math.inf, 0
        self.effort, self.pace, self.milestone = 0.0, 0.0, (0.0, math.inf)
        self.damping, self.setbacks, self.stalls = math.inf, 0, 0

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

    def descend(self, rows: Rows, floor: float = 0.0, share: float = 1.0) -> bool:
        """Until these rows meet their share of the goal, or their violation is under `floor`.

        False if stuck.
        """
        last, unit = np.empty(0, int), self.tube.y_unit
        while True:
            rise, fall = self.look(rows)
            goal = share * self.tol * self.dual
            met = self.gap <= goal and self.violation <= unit * math.sqrt(self.tol) / 2
            noise = 5 * rows.blur + 8 * EPS * unit
            blurred = rows.gram is not self.exact and (
                self.violation <= noise or rows.blur * self.free * rows.C[0] > goal / 2
            )
            if self.violation <= floor or ((met or self.violation <= noise) and not blurred):
                return True
            if self.stalls > 30 or not self.judge.proceed():
                return False
            announce(f"native: gap {self.gap / (self.dual + self.gap):.0e} on {len(rows.a):,} active rows")
            closeness = np.maximum(rise, fall)
            near = np.flatnonzero(closeness > -max(DEPTH * self.violation, noise))
            if len(rows.a) > BLOCK and len(near) < 0.6 * len(rows.a):
                part = rows.take(near)
                going = self.descend(part, 0.0 if met else max(floor, self.violation / FALL), share / 1.2)
                self.merge(rows, near, part, current=True)
                if not going:
                    return False
                if part.gram is not rows.gram:
                    self.look(rows)
                    if self.gap <= goal and self.violation <= unit * math.sqrt(self.tol) / 2:
                        rows.gram = self.exact if rows.index is not self.everything else rows.gram
                        return True
                    self.stalls += 1
                continue

            moving = np.flatnonzero((closeness > 0) | ((rows.a != 0) & (np.abs(rows.a) < rows.C)))
            newton = self.newton_pays(len(moving), goal)
            if blurred and (met or newton or self.violation <= noise):
                self.refresh(rows)
                floor = 0.0
                continue
            if newton and len(moving) > _NEWTON_ROWS:
                moving = moving[np.argpartition(-closeness[moving], _NEWTON_ROWS)[:_NEWTON_ROWS]]
            if newton and (part := self.newton(rows.take(moving), rise[moving] > 0)):
                self.merge(rows, moving, part, current=False)
                continue
            whole = len(rows.a) <= BLOCK
            last = np.arange(len(rows.a)) if whole else _worst(rows, rise, fall, last)
            part = self.smo(rows.take(last), max(self.violation * (1e-3 if whole else INNER), floor / 1.2))
            self.stalls += 10 * np.array_equal(part.a, rows.a[last])
            self.merge(rows, last, part, current=False)

    def newton_pays(self, m: int, goal: float) -> bool:
        """Whether some four of Newton's steps on m rows cost less than SMO will at its recent pace."""
        effort, gap = self.milestone
        if self.gap < gap / 3:
            self.pace = max(
                self.pace * (self.damping < math.inf),
                (self.effort - effort) / math.log(gap / max(self.gap, 1e-3 * gap, 1e-300))
                if gap < math.inf
                else 0,
            )
            self.milestone = self.effort, self.gap
        pace = max(self.pace, self.effort - self.milestone[0])
        ahead = pace * min(math.log(max(self.gap / (goal + 1e-300), 2.0)), 12)
        rounds, m = 4 * max(1, m / _NEWTON_ROWS) ** 3, min(m, _NEWTON_ROWS)
        ready = m < 2 * self.free + 50
        return m > 1 and ready and ahead > PAT * 2**self.setbacks * rounds * (0.02 * m**3 + 15 * m**2 + 4e5)

    def newton(self, rows: Rows, rising: np.ndarray) -> Rows | None:
        """Each row moves within the half of its box that it is in, or wants to enter."""
        side = np.where(rows.a != 0, np.sign(rows.a), np.where(rising, 1.0, -1.0))
        floor, ceiling = np.minimum(side * rows.C, 0), np.maximum(side * rows.C, 0)
        q = rows.g - self.b - side * self.epsilon
        # Damped so that a step along a flat direction is about the size of the multipliers.
        wanted = KAP * 4**self.setbacks * np.sqrt(q @ q / len(q)) / (np.abs(rows.a).max() or rows.C.max())
        self.damping = min(self.damping / 2, wanted) if not self.setbacks else wanted

        def fill(jitter: float) -> np.ndarray:
            K = self.exact.block(rows.index)
            K.flat[:: len(K) + 1] += self.damping + (jitter + 4 * EPS) * self.exact.largest
            return K

        STATS.setdefault("newton", []).append(len(q))
        L, low, high = cholesky(fill), floor - rows.a, ceiling - rows.a
        d = bounded_step(L, q, low, high)
        if d is None or not q @ d > 0 or abs(d.sum()) > 1e-6 * np.abs(d).sum():
            self.setbacks += 1
            STATS["newton"][-1] *= -1
            return None
        self.stalls += len(q) < _NEWTON_ROWS
        self.setbacks = max(self.setbacks - 0.5, 0)
        rows.a = np.where(d == high, ceiling, np.where(d == low, floor, rows.a + d))
        return rows

    def smo(self, rows: Rows, enough: float) -> Rows:
        """On these rows alone, until their violation is under `enough`."""
        K = rows.gram.block(rows.index)
        # Powers of two bring K and the violation near 1, and leave the bounds exact.
        size = 2.0 ** round(math.log2(rows.gram.largest or 1.0))
        scale = 2.0 ** round(math.log2(size / self.violation))
        if size != 1:
            K /= size
        unit, a, work = size / scale, rows.a * scale, np.empty((4, max(len(K), 3)), K.dtype)
        g, steps = (rows.g - self.b) / unit, int(STEPS * max(len(K), 100))
        taken = smo(K, g, a, rows.C * scale, self.epsilon / unit, enough / unit, steps, work)
        rows.a = a / scale
        self.effort += (len(K) * (len(K) + 2 * taken) + 200 * taken) * K.itemsize / 4 + 3e5
        STATS["smo"] = STATS.get("smo", 0) + taken
        STATS["blocks"] = STATS.get("blocks", 0) + 1
        return rows

    def merge(self, rows: Rows, chosen: np.ndarray, part: Rows, current: bool) -> None:
        """Take over a part's multipliers and bring g up to date. `current`: the part's own g already is."""
        moved = np.flatnonzero(part.a != rows.a[chosen])
        where, change = chosen[moved], part.a[moved] - rows.a[chosen[moved]]
        stale = np.delete(np.arange(len(rows.a)), chosen) if current else ALL
        before = rows.g[where]
        if len(moved):
            index = ALL if stale is ALL and len(rows.a) == len(self.a) else rows.index[stale]
            rows.g[stale] -= (update := rows.gram.product(index, rows.index[where], change))
            rough = rows.gram is not self.exact
            rows.blur = math.hypot(
                rows.blur, np.linalg.norm(change) * rows.gram.largest * (1.5e-8 if rough else EPS / 4)
            )
            self.effort += len(update) * len(moved) * (0.6 if rough else 1.5) * (not current)
            STATS["entries"] = STATS.get("entries", 0) + len(update) * len(moved) / 1e6
        if current:
            rows.g[chosen] = part.g
            rows.blur = max(rows.blur, part.blur)
        else:
            spent = np.abs(part.a[moved]).sum() - np.abs(rows.a[where]).sum()
            self.dual += change @ (before + rows.g[where]) / 2 - self.epsilon * spent
        rows.a[chosen] = self.a[part.index] = part.a

    def refresh(self, rows: Rows) -> None:
        support = np.flatnonzero(self.a)
        rows.g = self.y[rows.index] - self.exact.product(rows.index, support, self.a[support])
        rows.gram, rows.blur = self.exact, 0.0
        STATS.setdefault("refresh", []).append(len(rows.a))


def _worst(rows: Rows, rise: np.ndarray, fall: np.ndarray, last: np.ndarray) -> np.ndarray:
    """The worst rows on each side, and the last block's free rows, which keep SMO from zigzagging."""
    size = np.abs(rows.a[last])
    kept = last[(size > 0) & (size < rows.C[last])][: int(BLOCK * KEEP)]
    rise[kept] = fall[kept] = -np.inf
    count = (BLOCK - len(kept)) // 2
    up = np.argpartition(rise, -count)[-count:]
    fall[up] = -np.inf
    return np.concatenate([up, np.argpartition(fall, -count)[-count:], kept])


def _warm_start(judge: Judge, tube: Tube) -> np.ndarray | None:
    """An earlier answer's multipliers, made feasible here."""
    a = judge.start.get("a") if judge.start else None
    if a is None or len(a) != len(tube.C) or not a.any():
        return None
    # Most multipliers sit at their bound, so they move with it.
    fill = np.abs(a) / tube.C
    bounded = fill >= fill.max() * (1 - 1e-9)
    return tube.repair(np.where(bounded, np.sign(a) * tube.C, a / fill.max()) if bounded.sum() > 1 else a)


def decompose(
    judge: Judge, tube: Tube, gram: Gram, complete: Callable[[np.ndarray], Point] = multipliers
) -> None:
    """`complete` turns the multipliers into a point."""
    n, search = len(tube.C), Search(judge, tube, gram)
    rows = Rows(np.arange(n), np.zeros(n), tube.C, search.y.copy(), gram.rough() if n > BLOCK else gram)
    search.everything = rows.index
    if (start := _warm_start(judge, tube)) is not None:
        search.merge(rows, rows.index, replace(rows, a=start), current=False)
    for attempt in range(5):
        if (not search.descend(rows) or attempt == 2) and n <= _INTERIOR_ROWS and not judge.exhausted:
            # It takes the same few steps however ill-conditioned K is.
            search.a = by_rows(gram.block(), search.y, tube.C, search.epsilon, tube.y_unit, judge.proceed)[1]
            STATS["ipm"] = 1
        solve = judge.propose(complete(search.a))
        if solve.ok or judge.exhausted or solve.answer is None or solve.answer.residuals is None:
            return
        # Go on from the certificate's residuals, which are exact.
        rows = Rows(rows.index, search.a.copy(), tube.C, solve.answer.residuals.copy(), gram)
        search.epsilon = tube.epsilon - tube.margin(solve.answer)
        search.b, search.dual, search.stalls, search.tol = (
            0.0,
            solve.answer.certificate.dual,
            0,
            search.tol / 2,
        )
