"""What a variable's attributes mean: a structure, and constraints that have multipliers like any others."""

from typing import Any

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

from cvxreg.general.affine import flat, numbered, selection
from cvxreg.general.statement import Statement, dense


def basis(x: cp.Variable) -> sp.csr_array:
    """A column for each real number that is free to vary, with the entries that it makes."""
    given, entries = x.attributes, numbered(x.shape)

    def picked(chosen: Any) -> sp.csr_array:
        return selection(np.ravel(chosen), x.size).T.tocsr()

    if given["hermitian"] or given["symmetric"] or given["PSD"] or given["NSD"]:
        mirror = np.swapaxes(entries, -1, -2)
        above = picked(entries[entries > mirror]), picked(mirror[entries > mirror])
        parts = [picked(entries[entries == mirror]), above[0] + above[1]]
        if x.is_complex():
            parts.append(1j * (above[0] - above[1]))
        return sp.hstack(parts, format="csr")
    if given["diag"]:
        real = picked(entries.diagonal())
    else:
        real = picked(entries[x.sparse_idx] if given["sparsity"] else flat(entries))
    if given["imag"]:
        return 1j * real
    return sp.hstack([real, 1j * real], format="csr") if given["complex"] else real


def requirements(statement: Statement) -> dict[str, cp.Constraint]:
    """Each under a name such as "w ≥ 0"."""
    found = {}
    for name, x in statement.variables.items():
        given = x.attributes
        if given["nonneg"] or given["pos"]:
            found[f"{name} ≥ 0"] = x >= 0
        if given["nonpos"] or given["neg"]:
            found[f"{name} ≤ 0"] = x <= 0
        if given["bounds"] is not None:
            low, high = (dense(getattr(limit, "value", limit)) for limit in x.bounds)
            if (low > -np.inf).any():
                found[f"{name} ≥ its lower bound"] = x >= low
            if (high < np.inf).any():
                found[f"{name} ≤ its upper bound"] = x <= high
        if given["PSD"]:
            found[f"{name} ⪰ 0"] = x >> 0
        if given["NSD"]:
            found[f"{name} ⪯ 0"] = x << 0
    return found
