"""A chain of expressions claimed equal, checked line by line at random points."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from cvxreg.derivations.calling import Arguments, Function, call, numbers, signature, title
from cvxreg.derivations.docstrings import documented
from cvxreg.derivations.exporting import Reproduction, source_of
from cvxreg.derivations.instances import DATA, Instance, Instances, Source
from cvxreg.derivations.outcome import Finding, Outcome
from cvxreg.derivations.solving import largest
from cvxreg.derivations.steps.common import compared, concluded, described, mismatch, step_source
from cvxreg.derivations.trials import Trial
from cvxreg.errors import InputError


@documented
def verify_chain(
    chain: Sequence[Function],
    assumptions: Sequence[Function] | None = None,
    shapes: Mapping[str, Any] | None = None,
    parameters: Mapping[str, Any] | None = None,
    *,
    instances: Instances = None,
    seed: int = 0,
) -> Outcome:
    """Test that every line of a chain of algebra equals the one before, and mark the first that does not.

    Parameters
    ----------
    chain : list of callable
        The lines, as NumPy functions whose arguments are filled by name.
    assumptions : list of callable, optional
        Each returns something that is zero, or the two sides of an equation. The arguments in `shapes` are
        moved from a random point to a nearby one where they all hold.
    $numpy_shapes
    $parameters
    $instances
    $seed

    Returns
    -------
    $outcome

    Examples
    --------
    >>> import cvxreg
    >>> lines, shapes = [lambda y, u, b: u @ (y - b), lambda y, u: u @ y], {"u": "n", "b": ()}
    >>> cvxreg.verify_chain(lines, shapes=shapes).verdict
    'refuted'
    >>> cvxreg.verify_chain(lines, [lambda u: u.sum()], shapes).verdict
    'holds'
    """
    if not isinstance(chain, Sequence) or len(chain) < 2:
        raise InputError("A chain is a list of at least two functions, one for each line.")
    inputs = {"chain": chain, "assumptions": assumptions, "shapes": shapes, "parameters": parameters}
    assumed = list(assumptions.values() if isinstance(assumptions, Mapping) else assumptions or [])
    source = step_source([*chain, *assumed], shapes, parameters, instances)

    def judge(instance: Instance) -> Trial:
        if not (point := _satisfying(assumed, instance, source)):
            return Trial(instance, "skipped", remark="no point was found where the assumptions hold")
        values = point.arguments
        lines = [numbers(call(line, values), f"Line {number}") for number, line in enumerate(chain, 1)]
        trials = []
        for number, (above, here) in enumerate(pairwise(lines), 2):
            trial = compared(point, f"line {number}", above, here)
            if trial.status in ("fails", "suspect") and trial.remark != "shape":
                noise = sum(_rounding(line, values) for line in chain[number - 2 : number])
                trial = compared(point, trial.claim, above, here, noise)
            trials.append(trial)
        for status in ("fails", "suspect", "skipped"):
            if first := next((trial for trial in trials if trial.status == status), None):
                return first
        return max(trials, key=lambda trial: trial.error)

    def explain(failures: list[Trial]) -> tuple[str, list[Finding]]:
        number = int(failures[0].claim.split()[1])
        finding = mismatch(failures, f"Line {number}", f"line {number - 1}")
        summary = f"line {number} is the first that does not follow from the line before."
        return summary, [finding] if finding else _difference(chain[number - 2 : number], failures[0])

    claim = f"all {len(chain)} lines agree" + (" under the assumptions" if assumed else "")
    sides = ("the line before", "this line")
    outcome = concluded(
        "The chain", claim, judge, source, seed, explain, sides, Reproduction("verify_chain", inputs)
    )
    wrong = min((int(t.claim.split()[1]) for t in outcome.trials if t.status == "fails"), default=0)
    listing = [
        f"{'→' if number == wrong else ' '} {number:>2} {'=' if number > 1 else ' '} "
        + (source_of(line) or title(line))
        for number, line in enumerate(chain, 1)
    ]
    lines = {f"Line {k}{' (wrong)' if k == wrong else ''}": line for k, line in enumerate(chain, 1)}
    lines |= {f"Assumed zero {number}": assumption for number, assumption in enumerate(assumed, 1)}
    return described(replace(outcome, listing="\n".join(listing)), source, lines)


def _rounding(line: Function, values: Arguments) -> float:
    """How much a line moves when its inputs move in their eleventh digit: a line that should be 0 is not."""
    rng = np.random.default_rng(0)
    here = numbers(call(line, values), "A line")
    moves = []
    for _ in range(3):
        moved = {k: v * (1 + 1e-11 * rng.normal(size=np.shape(v))) for k, v in values.items() if _is_float(v)}
        moves.append(largest(numbers(call(line, {**values, **moved}), "A line") - here))
    return max(moves)


def _is_float(value: Any) -> bool:
    return isinstance(value, float | np.ndarray) and np.asarray(value).dtype.kind == "f"


def _difference(lines: Sequence[Function], failure: Trial) -> list[Finding]:
    """The arguments on which the error depends, which narrows down the term at fault."""
    values, error = failure.instance.arguments, failure.found - failure.expected
    involved = []
    for name in dict.fromkeys(
        name for line in lines for name in signature(line) if _is_float(values.get(name))
    ):
        above, here = (numbers(call(line, {**values, name: values[name] * 0.9}), "A line") for line in lines)
        if largest(here - above - error) > 1e-6 * largest(error):
            involved.append(name)
    if not involved:
        return [Finding("constant", "The two lines differ by a constant.")]
    return [Finding("dependence", f"The difference between the two lines depends on {', '.join(involved)}.")]


def _satisfying(assumptions: Sequence[Function], instance: Instance, source: Source) -> Instance | None:
    """A nearby instance where the assumptions hold, by Gauss-Newton steps of least norm."""
    if not assumptions:
        return instance
    used = {name for assumption in assumptions for name in signature(assumption)}
    arrays = [name for name, value in instance.values.items() if np.ndim(value) and name not in DATA]
    free = [name for name in source.shapes or arrays if name in used]
    if not free:
        raise InputError(
            "The assumptions involve no variable. Name the variables in shapes, such as {'w': 'p'}."
        )
    shapes = [np.shape(instance.values[name]) for name in free]
    ends = np.cumsum([int(np.prod(shape)) for shape in shapes])[:-1]
    fixed = instance.arguments

    def unpacked(z: np.ndarray) -> Arguments:
        parts = zip(free, np.split(z, ends), shapes, strict=True)
        return {name: part.reshape(shape) if shape else float(part[0]) for name, part, shape in parts}

    def residual(z: np.ndarray) -> np.ndarray:
        values = {**fixed, **unpacked(z)}
        return np.concatenate([_excess(call(assumption, values)).ravel() for assumption in assumptions])

    z = np.concatenate([np.ravel(instance.values[name]) for name in free]).astype(float)
    jacobian, before = None, np.inf
    for _ in range(30):
        size = largest(excess := residual(z))
        if jacobian is None or size > before / 100:  # a linear system keeps its first Jacobian
            h = 1e-7 * max(largest(z), 1e-3)
            jacobian = np.transpose([(residual(z + step) - excess) / h for step in h * np.eye(len(z))])
        if not (np.isfinite(jacobian).all() and np.isfinite(size)):
            return None
        if (abs(excess) <= 1e-13 * abs(jacobian).sum(axis=1) * largest(z)).all():
            return instance.having(unpacked(z))
        z, before = z - np.linalg.lstsq(jacobian, excess, rcond=1e-7)[0], size
    return None


def _excess(result: Any) -> np.ndarray:
    if np.asarray(result[0] if isinstance(result, tuple) else result).dtype == bool:
        raise InputError(
            "An assumption must return left − right, or the pair (left, right), not a comparison."
        )
    if isinstance(result, tuple) and len(result) == 2:
        return numbers(result[0], "An assumption") - numbers(result[1], "An assumption")
    return numbers(result, "An assumption")
