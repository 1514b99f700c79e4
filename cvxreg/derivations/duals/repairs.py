"""Searching the edits for one under which a refuted claim holds on every instance tried."""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace

from scipy.optimize import brentq

from cvxreg.derivations import factors
from cvxreg.derivations.duals.claims import Claim, NotConvexError
from cvxreg.derivations.duals.edits import Dial, Edit, Editor
from cvxreg.derivations.factors import UNIT, Factor
from cvxreg.derivations.instances import Instance
from cvxreg.derivations.trials import Trial

Reading = Callable[[Edit, Instance], Trial]

# An edit may break the statement's shapes or its convexity, or leave a parameter's range.
_UNSTATABLE = (NotConvexError, ValueError, LookupError, ArithmeticError)


def tried(read: Reading, edit: Edit, instance: Instance) -> Trial:
    try:
        return read(edit, instance)
    except _UNSTATABLE:
        return Trial(instance, "skipped")


def mends(read: Reading, edit: Edit, instances: Sequence[Instance]) -> bool:
    """Whether the first instance, which failed, now agrees, and no other fails."""
    if tried(read, edit, instances[0]).status != "agrees":
        return False
    return all(tried(read, edit, other).status != "fails" for other in instances[1:])


def first_mending(read: Reading, edits: Iterable[Edit], instances: Sequence[Instance]) -> Edit | None:
    return next((edit for edit in edits if mends(read, edit, instances)), None)


def repair(claim: Claim, editor: Editor, instances: Sequence[Instance]) -> Edit | None:
    """An edit of the dual that gives it the primal's value."""

    def read(edit: Edit, instance: Instance) -> Trial:
        return replace(claim, dual=edit.builder).values(instance)

    brackets = []
    for dial in editor.dials():
        for near, far, same in _crossings(read, dial, instances[0], claim.values(instances[0])):
            if found := first_mending(read, map(dial, same), instances):
                return found
            brackets.append((dial, near, far))
    if found := first_mending(read, [*editor.repairs(), *editor.balances()], instances):
        return found
    for dial, near, far in brackets:  # a factor that is no simple fraction
        with suppress(ValueError, RuntimeError):
            root = brentq(
                lambda c, dial=dial: _gap(tried(read, dial(Factor(c)), instances[0])),
                near,
                far,
                rtol=1e-7,
                maxiter=15,
            )
            if mends(read, edit := dial(Factor(float(f"{root:.6g}"))), instances):
                return edit
    return None


def convention(claim: Claim, editor: Editor, instances: Sequence[Instance]) -> tuple[Edit, Factor] | None:
    """Another primal of which the claimed dual is the dual, and the factor on its objective."""

    def read(edit: Edit, instance: Instance) -> Trial:
        return replace(claim, primal=edit.builder).values(instance)

    scaled = []
    for edit in editor.conventions():
        if mends(read, edit, instances):
            return edit, UNIT
        trial = tried(read, edit, instances[0])
        options = [factor.at(instances[0]) * trial.expected for factor in factors.likely(instances[0])]
        if trial.telling and any(math.isclose(trial.found, value, rel_tol=1e-6) for value in options):
            scaled.append(edit)
    for edit in scaled:
        trials = [tried(read, edit, instance) for instance in instances]
        if factor := factors.between([(t.instance, t.expected, t.found) for t in trials]):
            return edit, factor
    return None


def _crossings(
    read: Reading, dial: Dial, instance: Instance, failure: Trial
) -> Iterable[tuple[float, float, list[Factor]]]:
    """Where the gap closes as a factor grows or shrinks from 1: the bracket, and the factors at its far end.

    The optimum moves one way with a term's weight or a bound, so bisection finds the place.
    """

    def closed(value: float) -> bool:
        trial = tried(read, dial(Factor(value)), instance)
        return trial.status == "agrees" or _gap(trial) * _gap(failure) < 0

    options = factors.likely(instance)
    values = sorted({factor.at(instance) for factor in options})
    for side in ([v for v in values if v > 1], [v for v in reversed(values) if v < 1]):
        if closed(side[-1]):
            place = bisect_left(side, True, hi=len(side) - 1, key=closed)
            same = [factor for factor in options if math.isclose(factor.at(instance), side[place])]
            yield side[place - 1] if place else 1.0, side[place], same


def _gap(trial: Trial) -> float:
    return float(trial.found - trial.expected)
