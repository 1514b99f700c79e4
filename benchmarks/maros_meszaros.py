"""`check_kkt` and `solve` on the Maros–Meszaros quadratic programs, in ../shared or in a folder given."""

import sys
import warnings
from collections import Counter
from contextlib import redirect_stdout, suppress
from pathlib import Path

import cvxpy as cp
import numpy as np
from common import SHARED, table
from scipy import io, sparse

import cvxreg

NO_LIMIT = 1e19
TIGHT = dict.fromkeys(("tol_gap_abs", "tol_gap_rel", "tol_feas"), 1e-11)
OTHERS = [
    ("CLARABEL", {}),
    ("CLARABEL", dict.fromkeys(TIGHT, 1e-4)),
    ("SCS", {"max_iters": 3000}),
    ("OSQP", {}),
    ("OSQP", {"eps_abs": 1e-3, "eps_rel": 1e-3}),
    ("HIGHS", {"time_limit": 1.0}),
]


def read(path):
    data = io.loadmat(path)
    P, A = (sparse.csr_array(data[name], dtype=float) for name in "PA")
    q, low, high, r = (sparse.csr_array(data[name], dtype=float).toarray().ravel() for name in "qlur")
    x, equal = cp.Variable(len(q), name="x"), low == high
    above, below = ~equal & (low > -NO_LIMIT), ~equal & (high < NO_LIMIT)
    constraints = [A[equal] @ x == low[equal]] if equal.any() else []
    constraints += [A[above] @ x >= low[above]] if above.any() else []
    constraints += [A[below] @ x <= high[below]] if below.any() else []
    return cp.Problem(cp.Minimize(cp.quad_form(x, cp.psd_wrap(P)) / 2 + q @ x + r[0]), constraints)


def accepted(path, solver, options):
    """The objective of this solver's answer if `check_kkt` accepts it; NaN if not; None if it has none."""
    problem = read(path)
    with suppress(cp.SolverError), redirect_stdout(None):
        problem.solve(solver, **options)
    if problem.variables()[0].value is None:
        return None
    return problem.objective.value if cvxreg.check_kkt(problem).ok else np.nan


def main(paths):
    counts, worst = Counter(), 0.0
    for path in paths:
        counts["problems"] += 1
        try:
            certificate, tight = cvxreg.solve(read(path)), accepted(path, "CLARABEL", TIGHT)
        except cvxreg.CvxregError as error:
            print(path.stem, error, file=sys.stderr)
            continue
        counts["Clarabel at 1e-11 accepted"] += int(tight is not None and np.isfinite(tight))
        counts["solved"] += certificate.ok
        counts["with a proven lower bound"] += bool(certificate.ok and np.isfinite(certificate.dual))
        counts["with both bounds"] += certificate.proven
        for value in (tight, *(accepted(path, *other) for other in OTHERS)) if certificate.ok else ():
            counts["answers"] += value is not None
            if value is not None and np.isfinite(value):
                counts["accepted"] += 1
                worst = max(worst, abs(value - certificate.objective) / max(1, abs(certificate.objective)))
    table([{**counts, "furthest accepted from the optimum": worst}])


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main(sorted(Path(sys.argv[1] if sys.argv[1:] else SHARED / "data/qp").glob("*.mat")))
