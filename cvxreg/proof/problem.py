"""A model on one data set: minimise Σcᵢℓ(rᵢ) + g(w), with r = y − Φw − b.

The dual is: maximise yᵀu − Σcᵢℓ*(uᵢ/cᵢ) − g*(Φᵀu), subject to Σu = 0 where there is an intercept.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Protocol

import numpy as np

from cvxreg.certificate import Condition
from cvxreg.data.dataset import Dataset
from cvxreg.proof.answer import Answer
from cvxreg.proof.losses import Loss
from cvxreg.proof.moments import Moments
from cvxreg.proof.penalties import Penalty
from cvxreg.proof.spaces import LinearSpace, Space

if TYPE_CHECKING:
    from cvxreg.proof.conditions import OwnPoint

# An objective, and each constraint under its multiplier's name.
Stated = tuple[Any, dict[str, Any]]


class Textbook(Protocol):
    """What a model's own file says of it."""

    has_support_vectors: ClassVar[bool]

    def formulas(self) -> Mapping[str, str]: ...

    def conditions(self, own: OwnPoint) -> list[Condition]: ...

    def statements(self) -> dict[str, Callable[..., Stated]]: ...

    def arguments(self, data: Dataset) -> dict[str, Any]: ...


@dataclass(frozen=True, eq=False)
class Problem:
    model: Textbook
    space: Space
    loss: Loss
    penalty: Penalty = field(default_factory=Penalty)
    C: float = 1.0  # c = C·s, for sample weights s
    unit: float = 1.0  # the model's own objective is this multiple of the one above

    @property
    def data(self) -> Dataset:
        return self.space.data

    @property
    def intercept(self) -> bool:
        return self.space.intercept

    @property
    def moments(self) -> Moments:
        """Of a linear model's data."""
        assert isinstance(self.space, LinearSpace)
        return self.space.moments

    @cached_property
    def c(self) -> np.ndarray:
        return self.data.weights if self.C == 1 else self.C * self.data.weights

    @cached_property
    def level(self) -> float:
        """A typical y, to be taken out before solving."""
        if not self.intercept:
            return 0.0
        return self.data.y_median if self.loss.bounded else self.data.y_mean

    @cached_property
    def y_unit(self) -> float:
        """A typical distance of y from `level`, which no far row inflates."""
        data = self.data
        spread = data.y_robust_spread
        if data.y_tied and self.loss.bounded and self.penalty.l2:
            # The rows off the tie may all be far, so they count for no more than they can move the fit.
            spread = min(
                spread, self.c.sum() * self.loss.high * self.space.variance / self.penalty.l2 or spread
            )
        offset = 0.0 if self.intercept else abs(data.y_median)
        return float(max(spread, offset) or abs(data.y_median) or self.loss.epsilon or 1.0)

    @cached_property
    def flat(self) -> bool:
        """Whether a constant fits every row at no loss, so that w = 0 is optimal."""
        low, high = self.data.y_range
        if not self.intercept:
            return low == high == 0
        # A tube that has a price is no free fit.
        return low == high or (high - low <= 2 * self.loss.epsilon and self.loss.budget(self.c) == np.inf)

    def entries(self, form: str) -> float:
        """About how many nonzeros a statement has."""
        if self.loss.smooth:
            return self.space.entries
        return self.space.entries * (2 if form == "primal" else 1) + 8 * len(self.c)

    def margin(self, previous: Answer | None) -> float:
        """How far to narrow the tube, at the cost of a quarter of `tol`.

        Where C dwarfs the multipliers, a row that rounding leaves just outside the tube costs more than
        `tol`. Aiming at a slightly narrower tube keeps every row inside the true one.
        """
        if previous is None or previous.multipliers is None or not previous.multipliers.any():
            return 0.0
        proof = previous.certificate
        affordable = proof.tol * min(proof.dual, proof.scale) / self.unit
        return min(affordable / (4 * np.abs(previous.multipliers).sum()), self.loss.epsilon)
