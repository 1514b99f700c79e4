"""Trying a claim on instance after instance."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from cvxreg.derivations.calling import UserCodeError
from cvxreg.derivations.instances import INSTANCES, Instance, Source
from cvxreg.derivations.solving import solvers
from cvxreg.progress import announce

ENOUGH_JUDGED = 9  # while fewer instances have given an answer, more are drawn
_MOST_DRAWN = 3 * INSTANCES
_ENOUGH = 3  # failures: one to find a cause on, and two to confirm it

# "suspect" is a discrepancy too small, or too poorly confirmed, to refute with.
Status = Literal["agrees", "fails", "suspect", "skipped"]


@dataclass(frozen=True, eq=False)
class Trial:
    instance: Instance
    status: Status
    claim: str = ""  # what was compared: "value", a variable's name, a line's number
    expected: Any = math.nan
    found: Any = math.nan
    error: float = math.nan  # relative
    remark: str = ""
    solvers: tuple[str, ...] = ()
    telling: bool = True  # two zeros agree whatever the algebra


Tester = Callable[[Instance], Trial]


def graded(error: float, agrees: float, fails: float) -> Status:
    if math.isnan(error):
        return "skipped"
    return "agrees" if error <= agrees else "fails" if error >= fails else "suspect"


def search(
    judge: Tester, source: Source, seed: int, failures: int = _ENOUGH, count: int = INSTANCES
) -> list[Trial]:
    trials: list[Trial] = []
    singular: list[UserCodeError] = []
    for instance in source.draw(seed, _MOST_DRAWN):
        announce(f"Trying instance {len(trials) + 1}")
        try:
            trial = judge(instance)
            if trial.status == "suspect" and instance.extreme:
                trial = replace(
                    trial, status="skipped", remark="at extreme parameters too few digits are right"
                )
            trials.append(trial)
        except UserCodeError as error:
            if not error.singular:
                raise
            singular.append(error)
            trials.append(
                Trial(instance, "skipped", remark="your code raised " + " ".join(str(error).split()))
            )
        judged = sum(trial.status != "skipped" for trial in trials)
        enough = len(trials) >= count and judged >= min(ENOUGH_JUDGED, count)
        if sum(trial.status == "fails" for trial in trials) == failures:
            break
        if enough and not isinstance(source.instances, Sequence):
            break
    if singular and len(singular) == len(trials):
        raise singular[0]
    return trials


def confirmed(read: Callable[[Instance, str], Trial], instance: Instance) -> Trial:
    """A discrepancy stands only if two solvers find the same one. One solver that finds none clears it."""
    unsettled: list[Trial] = []
    skipped: list[Trial] = []
    for solver in solvers():
        trial = replace(read(instance, solver), solvers=(solver,))
        if trial.status == "agrees":
            return trial
        for earlier in unsettled:
            if trial.status != "skipped" and _same_discrepancy(earlier, trial):
                status: Status = "fails" if earlier.status == trial.status == "fails" else "suspect"
                remark = (
                    earlier.remark if status == "fails" else "the difference is too small to call a mistake"
                )
                return replace(earlier, status=status, remark=remark, solvers=(*earlier.solvers, solver))
        (skipped if trial.status == "skipped" else unsettled).append(trial)
    if any(trial.status == "fails" for trial in unsettled):
        return replace(unsettled[0], status="suspect", remark="no second solver finds the same difference")
    return skipped[0] if skipped else replace(unsettled[0], status="skipped", remark="the solvers disagree")


def _same_discrepancy(first: Trial, second: Trial) -> bool:
    if first.claim != second.claim:
        return False
    if first.claim != "value":  # solvers may pick different optima, so only the error's order must match
        apart = first.error > 10 * second.error or second.error > 10 * first.error
        return first.status == second.status and not apart
    pairs = ((first.expected, second.expected), (first.found, second.found))
    drift = sum(abs(one - other) for one, other in pairs if one != other)
    return math.isfinite(drift) and drift <= abs(first.expected - first.found) / 10
