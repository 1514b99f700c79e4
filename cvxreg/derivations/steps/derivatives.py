"""Claimed derivatives and gradient steps, against finite differences of the function itself."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import minimize

from cvxreg.derivations.calling import Arguments, Function, call, numbers, signature, title
from cvxreg.derivations.docstrings import documented
from cvxreg.derivations.exporting import Reproduction
from cvxreg.derivations.instances import Instance, Instances
from cvxreg.derivations.outcome import Finding, Outcome, shown
from cvxreg.derivations.solving import largest
from cvxreg.derivations.steps.common import compared, concluded, described, mismatch, step_source
from cvxreg.derivations.trials import Trial
from cvxreg.errors import InputError, unknown
from cvxreg.symbolic.notation import symbol

_RATES = ("rate", "learning_rate", "lr", "eta", "step", "step_size", "alpha")


@documented
def verify_derivative(
    function: Function,
    derivative: Function,
    wrt: str | None = None,
    shapes: Mapping[str, Any] | None = None,
    parameters: Mapping[str, Any] | None = None,
    *,
    instances: Instances = None,
    seed: int = 0,
) -> Outcome:
    """Test that one function is the gradient, or the Jacobian, of another.

    Parameters
    ----------
    function : callable
        A NumPy function, whose arguments are filled by name.
    derivative : callable
        Its claimed derivative.
    wrt : str, optional
        The argument to differentiate in. It is a scalar unless it is in `shapes`, and may be left out when
        that has one entry.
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
    >>> def cost(X, y, w):
    ...     return ((X @ w - y) ** 2).sum() / 2
    >>> cvxreg.verify_derivative(cost, lambda X, y, w: X.T @ (X @ w - y), shapes={"w": "p"}).verdict
    'holds'
    """
    inputs = {
        "function": function,
        "derivative": derivative,
        "wrt": wrt,
        "shapes": shapes,
        "parameters": parameters,
    }
    slope, shapes = _Slope.of(function, wrt, shapes, parameters)
    variable = symbol(slope.wrt)

    def judge(instance: Instance) -> Trial:
        true, noise = slope.gradient(instance.arguments)
        return _compared(instance, true, _value(derivative, instance.arguments), noise)

    def explain(failures: list[Trial]) -> tuple[str, list[Finding]]:
        simple = mismatch(failures, "The claimed derivative", "the true one")
        findings = [simple] if simple else list(slope.faults(derivative, failures))
        return f"the claimed derivative is not the function's derivative in {variable}.", findings

    source = step_source([function, derivative], shapes, parameters, instances)
    claim = f"the derivative in {variable} matches the function's differences"
    sides = ("true derivative", "claimed derivative")
    recipe = Reproduction("verify_derivative", inputs)
    outcome = concluded("The derivative", claim, judge, source, seed, explain, sides, recipe)
    return described(
        outcome, source, {"The function": function, f"Its claimed derivative in {variable}": derivative}
    )


@documented
def verify_update(
    function: Function,
    update: Function,
    wrt: str | None = None,
    shapes: Mapping[str, Any] | None = None,
    parameters: Mapping[str, Any] | None = None,
    *,
    rate: str | None = None,
    instances: Instances = None,
    seed: int = 0,
) -> Outcome:
    """Test that an update is one step of gradient descent: the point less the rate times the gradient.

    Parameters
    ----------
    function : callable
        A NumPy function, whose arguments are filled by name.
    update : callable
        It returns the next point.
    wrt : str, optional
        The argument to differentiate in. It is a scalar unless it is in `shapes`, and may be left out when
        that has one entry.
    $numpy_shapes
    $parameters
    rate : str, optional
        The step size's name. By default it is the argument that `update` has and `function` lacks.
    $instances
    $seed

    Returns
    -------
    $outcome

    Examples
    --------
    >>> import cvxreg
    >>> def cost(X, y, w):
    ...     return ((X @ w - y) ** 2).mean() / 2
    >>> def step(X, y, w, eta):
    ...     return w - eta * X.T @ (X @ w - y)  # it has lost its 1/n
    >>> cvxreg.verify_update(cost, step, shapes={"w": "p"}).verdict
    'refuted'
    """
    inputs = {"function": function, "update": update, "wrt": wrt, "shapes": shapes, "parameters": parameters}
    slope, shapes = _Slope.of(function, wrt, shapes, parameters)
    extra = [name for name in signature(update) if name not in signature(function)]
    usual = extra if len(extra) == 1 else [name for name in _RATES if name in extra]
    if (size := rate or next(iter(usual), "")) not in signature(update):
        raise InputError(f"Say which argument of {title(update)}() is the step size, with rate='its name'.")

    def judge(instance: Instance) -> Trial:
        values = instance.arguments
        gradient, noise = slope.gradient(values)
        new, old = _value(update, values), values[slope.wrt]
        # The steps are compared, since a short one would be lost beside the point that it starts from.
        step = new.reshape(np.shape(old)) - old if new.size == np.size(old) else new
        return _compared(
            instance, -values[size] * gradient, step, values[size] * noise + 1e-14 * largest(old)
        )

    def in_place(trial: Trial) -> bool:
        values = trial.instance.arguments
        point = np.array(values[slope.wrt], dtype=float)
        for index in np.ndindex(point.shape):
            point[index] -= values[size] * slope.gradient({**values, slope.wrt: point})[0][index]
        return largest(point - values[slope.wrt] - trial.found) <= 1e-5 * largest(trial.found)

    def explain(failures: list[Trial]) -> tuple[str, list[Finding]]:
        finding = mismatch(failures, "The step", "the gradient step")
        if not finding and all(map(in_place, failures)):
            finding = Finding(
                "coordinate descent",
                f"The rule updates {symbol(slope.wrt)} in place, so each entry sees the new values of "
                "those before it. That is coordinate descent, which can converge at rates where gradient "
                "descent diverges. Compute the whole gradient first, then update every entry at once.",
            )
        findings = [finding] if finding else list(_entries(failures))
        return "the update is not a step of gradient descent.", findings

    source = step_source([function, update], shapes, {size: (1e-3, 2), **(parameters or {})}, instances)
    recipe = Reproduction("verify_update", {**inputs, "rate": rate})
    claim = "the update is a step of gradient descent"
    sides = ("gradient step", "your step")
    outcome = concluded("The update rule", claim, judge, source, seed, explain, sides, recipe)
    return described(
        outcome, source, {"The function": function, f"The update of {symbol(slope.wrt)}": update}
    )


@dataclass(frozen=True)
class _Slope:
    """A function, seen as one of a single argument."""

    function: Function
    wrt: str

    @classmethod
    def of(
        cls,
        function: Function,
        wrt: str | None,
        shapes: Mapping[str, Any] | None,
        parameters: Mapping[str, Any] | None,
    ) -> tuple[_Slope, dict[str, Any]]:
        shapes = dict(shapes or {})
        if wrt is None and len(shapes) != 1:
            raise InputError("Say which argument the derivative is taken in, with wrt='its name'.")
        if (wrt := wrt or next(iter(shapes))) not in signature(function):
            raise unknown("argument", wrt, signature(function))
        if wrt not in (*(parameters or {}), "X", "y", "K"):
            shapes = {wrt: (), **shapes}  # a scalar, unless it is declared
        return cls(function, wrt), shapes

    def at(self, values: Arguments) -> Callable[[np.ndarray], np.ndarray]:
        return lambda point: _value(
            self.function, {**values, self.wrt: point if point.ndim else float(point)}
        )

    def gradient(self, values: Arguments) -> tuple[np.ndarray, float]:
        """Central differences at two steps, extrapolated, and a bound on their error."""
        f, point = self.at(values), np.asarray(values[self.wrt], dtype=float)
        centre = f(point)
        columns, noise = [], 0.0
        for index in np.ndindex(point.shape):
            h = np.zeros(point.shape)
            h[index] = length = 1e-4 * (max(float(abs(point[index])), 1e-2 * largest(point)) or 1.0)
            far, near = ([f(point + t * h) - centre, f(point - t * h) - centre] for t in (1, 0.5))
            coarse, fine = (far[0] - far[1]) / (2 * length), (near[0] - near[1]) / length
            columns.append((4 * fine - coarse) / 3)
            # Exactly at a kink the central differences agree, but the second differences do not.
            kink = largest(4 * (near[0] + near[1]) - (far[0] + far[1])) / length
            noise = max(noise, largest(fine - coarse) + kink + 2e-15 * largest(centre) / length)
        return np.stack(columns, axis=-1).reshape(centre.shape + point.shape), noise

    def faults(self, derivative: Function, failures: list[Trial]) -> Iterator[Finding]:
        yield from _entries(failures)
        first = failures[0]
        values, entry = first.instance.arguments, np.abs(first.found - first.expected).argmax()
        for name, moved in self._moves(first.instance):
            true = (self.gradient(moved)[0] - first.expected).flat[entry]
            claimed = (_value(derivative, moved).reshape(first.found.shape) - first.found).flat[entry]
            changes = [abs(change) > 1e-6 * largest(first.expected) for change in (true, claimed)]
            if changes == [True, False]:
                yield Finding("dependence", f"The true derivative changes with {name}, and yours does not.")
            elif changes == [False, True]:
                yield Finding("dependence", f"Yours changes with {name}, and the true derivative does not.")
        f, shape = self.at(values), np.shape(values[self.wrt])
        if first.expected.shape == shape:
            with np.errstate(all="ignore"):
                best = minimize(lambda z: f(z.reshape(shape)), np.ravel(values[self.wrt])).x.reshape(shape)
            there = {**values, self.wrt: best if shape else float(best)}
            claimed, size = largest(_value(derivative, there)), largest(first.expected)
            if largest(self.gradient(there)[0]) < 1e-5 * size and claimed > 1e-3 * size:
                text = (
                    f"It is not zero at the optimum: at the function's minimum its size is {shown(claimed)}."
                )
                yield Finding("optimum", text)

    def _moves(self, instance: Instance) -> Iterator[tuple[str, Arguments]]:
        values = instance.arguments
        for name, value in instance.scalars.items():
            yield symbol(name), {**values, name: value * 0.9}
        point = values[self.wrt]
        if np.ndim(point) == 1:
            for index in range(len(point)):
                moved = np.where(np.arange(len(point)) == index, 0.9 * point, point)
                yield f"{symbol(self.wrt)}[{index}]", {**values, self.wrt: moved}


def _value(function: Function, values: Arguments) -> np.ndarray:
    return numbers(call(function, values), f"{title(function)}()")


def _compared(instance: Instance, true: np.ndarray, claimed: np.ndarray, noise: float) -> Trial:
    if not noise <= 1e-5 * max(largest(true), largest(claimed)):
        return Trial(instance, "skipped", remark="the function has a kink there, or is not finite")
    return compared(instance, "derivative", true, claimed, 3 * noise)


def _entries(failures: list[Trial]) -> Iterator[Finding]:
    """The entries that are wrong, when they are the same few on every instance."""
    wrong = [np.flatnonzero(abs(t.found - t.expected) > 1e-5 * largest(t.expected)) for t in failures]
    same = len({tuple(entries) for entries in wrong}) == 1
    if same and failures[0].found.ndim == 1 and 0 < len(wrong[0]) < max(t.found.size for t in failures):
        listed = ", ".join(map(str, wrong[0]))
        yield Finding(
            "entries",
            f"Only {'entry' if len(wrong[0]) == 1 else 'entries'} {listed} (from 0) can be at fault.",
        )
