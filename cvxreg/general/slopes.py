"""The slopes of smooth atoms, and their curvature. The curvature only steers a step, so it may be rough."""

from __future__ import annotations

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

from cvxreg.cvxpy_internals import set_value
from cvxreg.general.affine import flat, reduced_to, selection
from cvxreg.general.curved import Argument, Curved, kind_of

_ENTRYWISE = {"exp", "log", "log1p", "entr", "logistic", "xexp", "Power", "power", "huber", "HuberAtom"}
_ALONG_AN_AXIS = {"Pnorm", "quad_over_lin", "log_sum_exp"}
_WHOLE = {"QuadForm", "log_det"}
_STEP = 1e-6  # relative, for a difference of slopes


def is_smooth(part: Curved) -> bool:
    first, *others = part.arguments
    plain = isinstance(first, Argument) and not (
        first.is_complex or any(isinstance(x, Argument) for x in others)
    )
    return plain and kind_of(part.node) in _ENTRYWISE | _ALONG_AN_AXIS | _WHOLE


def owners(part: Curved) -> np.ndarray:
    """For each entry of t, the entry of e that depends on it."""
    kind, count = kind_of(part.node), len(part.columns)
    if kind in _ENTRYWISE:
        return np.arange(count)
    return np.zeros(count, int) if kind in _WHOLE else reduced_to(part.node)


def _lengths(part: Curved, t: np.ndarray) -> np.ndarray:
    """For each entry, that of its group."""
    return np.sqrt(np.bincount(into := owners(part), t * t))[into]


def at_kink(part: Curved, t: np.ndarray, weights: np.ndarray, small: float) -> np.ndarray:
    """The entries of t in a 2-norm so near zero that any slope within the unit ball will do."""
    if kind_of(part.node) != "Pnorm" or part.node.p != 2:
        return np.zeros(len(t), bool)
    return _lengths(part, t) * weights[owners(part)] < small


def within_ball(part: Curved, v: np.ndarray, radii: np.ndarray) -> np.ndarray:
    return v * np.fmin(radii[owners(part)] / _lengths(part, v), 1.0)


def slopes(part: Curved, t: np.ndarray) -> np.ndarray:
    """For each entry of t, that of its own entry of e. NaN outside the domain."""
    kind, node = kind_of(part.node), part.node
    if kind == "Pnorm" and node.p == 2:  # CVXPY's own is slow along an axis
        lengths = _lengths(part, t)
        return np.divide(t, lengths, out=np.zeros(len(t)), where=lengths > 0)
    if kind == "quad_over_lin":
        return 2 * t / flat(part.arguments[1].value)
    x = cp.Variable(part.arguments[0].shape)
    set_value(x, t.reshape(x.shape, order="F"))
    gradient = node.copy([x, *part.arguments[1:]]).grad[x]
    if gradient is None:
        return np.full(len(t), np.nan)
    return flat(gradient.sum(axis=1) if np.ndim(gradient) == 2 else gradient)


def curvature(part: Curved, t: np.ndarray, weights: np.ndarray, small: float) -> sp.csr_array:
    """The Hessian of Σ weights·e in t, followed by any further columns that it takes to keep it sparse.

    A norm does not bend along t, nor log-sum-exp along 1. Such a direction gets a free column of its own.
    """
    kind, into, g = kind_of(part.node), owners(part), slopes(part, t)
    if kind == "QuadForm":
        return 2 * weights[0] * sp.csr_array(part.arguments[1].value)
    if kind == "log_det":
        inverse = g.reshape(part.arguments[0].shape)
        return sp.csr_array(abs(weights[0]) * np.kron(inverse, inverse))
    if kind in _ENTRYWISE or kind == "quad_over_lin":
        step = _STEP * np.maximum(np.abs(t), _STEP * np.abs(t).max() or 1.0)
        return sp.diags_array(np.abs((slopes(part, t + step) - g) / step * weights[into]), format="csr")
    if kind == "Pnorm":
        bend, free = (float(part.node.p) - 1) * np.divide(g, t, out=np.zeros(len(t)), where=t != 0), t
        # At a kink it is held by a parabola that is as stiff in every direction.
        kink = at_kink(part, t, weights, small)
        bend[kink], free = (weights[into] / small / _STEP)[kink], free * ~kink
    else:
        bend, free = g, np.ones(len(t))
    free = free / np.sqrt(np.bincount(into, free * free)).clip(min=1e-300)[into]
    moves = sp.hstack([sp.eye_array(len(t)), selection(into, len(weights), -free)], format="csr")
    return moves.T @ sp.diags_array(np.abs(bend * weights[into])) @ moves
