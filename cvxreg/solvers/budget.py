"""ν-SVR by one decomposition, in which ε is the multiplier of the budget Σ|a| ≤ Cnν.

The budget is kept by an augmented Lagrangian. While each row stays on its side s of the tube, its term
½ρ(sᵀa − Cnν)² only adds ρssᵀ to K, so the steps of ε-SVR serve as they are.
"""

import numpy as np

from cvxreg.kernels.gram import Gram
from cvxreg.proof.problem import Problem
from cvxreg.solvers.attempts import Judge
from cvxreg.solvers.decomposition import Rows, Search

_GAPS = 4  # between neighbouring residuals, that one row's worth of overspending should move ε by


class BudgetSearch(Search):
    fixed_width = False

    def __init__(self, judge: Judge, problem: Problem, gram: Gram) -> None:
        super().__init__(judge, problem, gram)
        self.excess = -problem.loss.budget(problem.c)
        self.rho = max(problem.space.variance, _GAPS * self.unit / problem.c.sum())
        self.epsilon = 0.0

    @property
    def stiffness(self) -> float:
        return self.rho if self.epsilon + self.rho * self.excess > 0 else 0.0

    @property
    def width(self) -> float:
        return max(self.epsilon + self.rho * self.excess, 0.0)

    def _edge(self, g: np.ndarray, a: np.ndarray, C: np.ndarray, b: float) -> float:
        """The level of the tube's upper edge: at its free rows, or else between the rows on either side."""
        if (free := (a > 0) & (a < C)).any():
            return float(g[free].mean())
        inside = g[(a == 0) & (g > b)].max(initial=b)
        return float((inside + g[a > 0].min()) / 2 if (a > 0).any() else inside)

    def look(self, rows: Rows) -> tuple[np.ndarray, np.ndarray]:
        upper, lower = (
            self._edge(rows.g, rows.a, rows.C, self.b),
            -self._edge(-rows.g, -rows.a, rows.C, -self.b),
        )
        self.epsilon = max(upper - lower, 0.0) / 2
        if self.stiffness:
            self.b = (upper + lower) / 2
        else:  # the budget is not spent yet, so the tube is worth nothing
            self.epsilon = 0.0
        found = super().look(rows)
        if self.stiffness:
            self.gap += abs(self.excess) * (self.epsilon + self.unit)
            self.violation = max(self.violation, self.rho * abs(self.excess))
        return found

    def spend(self, amount: float) -> None:
        self.excess += amount
