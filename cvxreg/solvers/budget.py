"""ν-SVR by one decomposition, in which ε is the multiplier of the budget Σ|a| ≤ Cnν.

No step overspends the budget. While some of it is left the tube is worth nothing, and ε is 0. Once it is
spent, the free rows on each side show where that edge of the tube lies.
"""

import numpy as np

from cvxreg.kernels.gram import Gram
from cvxreg.proof.problem import Problem
from cvxreg.solvers.attempts import Judge
from cvxreg.solvers.decomposition import Decomposition, Rows

_ROUNDING = 1e-12  # of the budget: with less left than this, it is spent


def _upper_edge(g: np.ndarray, a: np.ndarray, C: np.ndarray, b: float) -> float:
    """At the free rows above the tube, or else as high as the rows on either side of it allow."""
    free = g[(a > 0) & (a < C)]
    if len(free):
        return float(free.sum() / len(free))
    if not (a > 0).any():
        return float(g[a == 0].max(initial=b))
    outside = g[a > 0].min()
    return float((g[a == 0].max(initial=outside) + outside) / 2)


class BudgetDecomposition(Decomposition):
    def __init__(self, judge: Judge, problem: Problem, gram: Gram) -> None:
        super().__init__(judge, problem, gram)
        self.budget = self.left = problem.loss.budget(problem.c)
        self.epsilon = 0.0

    def look(self, rows: Rows) -> tuple[np.ndarray, np.ndarray]:
        self.epsilon = 0.0
        if not self.left:
            upper = _upper_edge(rows.g, rows.a, rows.C, self.b)
            lower = -_upper_edge(-rows.g, -rows.a, rows.C, -self.b)
            self.epsilon, self.b = max(upper - lower, 0.0) / 2, (upper + lower) / 2
        return super().look(rows)

    def spend(self, amount: float) -> None:
        assert self.left is not None
        self.left = self.left - amount if self.left - amount > _ROUNDING * self.budget else 0.0
