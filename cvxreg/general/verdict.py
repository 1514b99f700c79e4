"""The certificate of any convex problem."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from cvxreg.certificate import Certificate, Condition
from cvxreg.text import jsonable

SIGNS = (
    "The Lagrangian is the objective (negated, for a maximum) plus λ·(left − right) for each = and ≤, "
    "plus λ·(right − left) for each ≥, minus λ·x for each x in a cone. These are CVXPY's signs."
)


def label(constraint: str) -> str:
    """What to call a `Statement`'s constraint, which may have only a number."""
    return f"constraint {constraint[1:]}" if constraint.startswith("#") else constraint


class ProvenBounds(NamedTuple):
    """Bounds on the optimum of the minimisation, in exact arithmetic. NaN where there is none."""

    lower: float = math.nan
    upper: float = math.nan
    premises: tuple[str, ...] = ()


class Checked(Certificate):
    """The certificate of any convex problem: checked numerically, with any bounds that are proven.

    It has all that a `Certificate` has.

    Attributes
    ----------
    ok : bool
        The gap is at most `tol`, and each condition's residual at most its square root.
    proven : bool
        It is `ok`, and `primal` and `dual` both bound the optimum in exact arithmetic.
    primal, dual : float
        The objective's value, widened to a bound if `proven`; and a proven bound from the other side, or NaN.
    multipliers : dict
        By constraint, those of attributes such as `nonneg=True` included.
    signs : str
        The convention for their signs.
    status : {"optimal", "infeasible", "unbounded"}
        The claim that was checked. For the last two, `ok` is False.
    confirmed : bool
        Whether that claim holds.
    conflict, direction : dict
        The entries of the constraints that cannot all hold; or each variable's move along a runaway ray.
    """

    signs = SIGNS
    objective: float
    sense: int
    status: str
    multipliers: Mapping[str, Any]
    entries: Mapping[str, tuple[int, ...]]  # the worst of each condition
    conflict: Mapping[str, list[tuple[int, ...]]]  # the entries of each constraint that take part
    direction: Mapping[str, np.ndarray]
    finding: str  # what was found of a claim, or why the gap is unknown
    prove: Callable[[], ProvenBounds]

    def __init__(self, tol: float, **known: Any) -> None:
        # Not a dataclass's own, since the bounds are worked out only if they are asked for.
        unknown = {
            "objective": math.nan,
            "scale": math.nan,
            "excess": math.inf,
            "checks": (),
            "prove": ProvenBounds,
        }
        empty = {"multipliers": {}, "entries": {}, "conflict": {}, "direction": {}, "finding": ""}
        vars(self).update(unknown | empty | {"tol": tol, "sense": 1, "status": "optimal"} | known)

    def changed(self, **known: Any) -> Checked:
        return Checked(**{name: value for name, value in vars(self).items() if name != "proof"} | known)

    def settled(self) -> Checked:
        """With its bounds worked out, so that it no longer holds the problem's data."""
        return self.changed(proof=self.proof, prove=ProvenBounds)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self.settled())

    @cached_property
    def proof(self) -> ProvenBounds:
        with np.errstate(all="ignore"):
            return self.prove()

    @property
    def primal(self) -> float:  # type: ignore[override]
        return self.sense * self.proof.upper if self.proven else self.objective

    @property
    def dual(self) -> float:  # type: ignore[override]
        return self.sense * self.proof.lower

    @property
    def gap(self) -> float:
        assert self.excess is not None
        return self.excess / self.scale if self.excess < math.inf else math.inf

    @property
    def proven(self) -> bool:
        if not self.ok:
            return False
        # A large constant in the objective leaves the bounds no digits to show a small gap with.
        return bool(
            self.proof.upper - self.proof.lower <= self.tol * self.scale + 16 * math.ulp(self.objective)
        )

    def parts(self, constraint: str) -> list[np.ndarray]:
        """Of the multiplier of a `Statement`'s constraint; only a cone's has several."""
        found = self.multipliers[label(constraint)]
        return found if isinstance(found, list) else [found]

    @property
    def confirmed(self) -> bool:
        return self.ok or bool(self.conflict or self.direction)

    @property
    def worst(self) -> Condition:
        return super().worst if self.checks else Condition("", "", math.nan)

    @property
    def verdict(self) -> str:
        if self.status != "optimal":
            return self.finding
        premises = "".join(f" {premise}." for premise in self.premises)
        holds = f"the objective is within {self.gap:.1e} of the optimum (tol {self.tol:g}) "
        holds += "and every KKT condition holds."
        if self.proven:
            return f"Proven: {holds}{premises}" + "".join(f" {premise}." for premise in self.proof.premises)
        if self.ok:
            bounded = (
                "Only the dual's bound is proven." if math.isfinite(self.dual) else "No bound is proven."
            )
            return f"Checked numerically: {holds}{premises} {bounded}"
        reasons = [self.finding] if self.finding else []
        if not (self.gap <= self.tol or self.finding):
            reasons.append(f"the objective is {self.gap:.1e} from the optimum, above tol {self.tol:g}")
        if self.failed:
            worst = self.worst
            entry = f", at entry {list(at)}" if (at := self.entries.get(worst.name)) else ""
            others = f", and so do {len(self.failed) - 1} more" if len(self.failed) > 1 else ""
            reasons.append(f"{worst.name} ({worst.formula}) fails{entry}{others}")
        return f"Not accepted: {'; '.join(reasons)}.{premises}"

    def bounds(self) -> dict[str, str]:
        if self.status != "optimal":
            return {}
        shown = {"objective": f"{self.primal:.12g}"}
        if math.isfinite(self.dual):
            shown[f"proven {'lower' if self.sense > 0 else 'upper'} bound"] = f"{self.dual:.12g}"
        return shown | {"relative gap": f"{self.gap:.1e}", "relative to": f"{self.scale:.3g}"}

    def to_dict(self) -> dict[str, Any]:
        found = super().to_dict() | {"proven": self.proven, "status": self.status, "verdict": self.verdict}
        found |= {"multipliers": self.multipliers, "signs": self.signs}
        return dict(jsonable(found | {"conflict": self.conflict, "direction": self.direction}))

    def __repr__(self) -> str:
        return super().__repr__() if self.checks else self.verdict
