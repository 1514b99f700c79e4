"""The Lagrangian of a statement at given multipliers, with CVXPY's signs."""

from collections.abc import Mapping, Sequence

import cvxpy as cp
import numpy as np

from cvxreg.derivations.statements import Statement

Multipliers = Mapping[str, Sequence[np.ndarray]]  # a cone's multiplier has a part for each of its arguments


def is_cone(constraint: cp.Constraint) -> bool:
    return isinstance(constraint, cp.constraints.cones.Cone)


def is_equality(constraint: cp.Constraint) -> bool:
    return isinstance(constraint, cp.constraints.Equality | cp.constraints.Zero)


def excess(constraint: cp.Constraint) -> list[cp.Expression]:
    """What the multiplier's parts multiply: left − right, or minus what must lie in a cone."""
    if is_cone(constraint) or isinstance(constraint, cp.constraints.NonNeg):
        return [-argument for argument in constraint.args]
    return [constraint.expr]


def lagrangian(statement: Statement, multipliers: Multipliers) -> cp.Expression:
    """The function to minimise. Negative multipliers of inequalities count as zero, to keep it convex."""
    total = statement.sense * statement.objective
    for name, parts in multipliers.items():
        constraint = statement.constraints[name]
        for part, expression in zip(parts, excess(constraint), strict=True):
            weight = part if is_cone(constraint) or is_equality(constraint) else np.maximum(part, 0)
            paired = cp.sum(cp.multiply(np.conj(weight), expression))
            total += cp.real(paired) if paired.is_complex() else paired
    return total
