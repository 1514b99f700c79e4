"""Whether a claimed kernel is one: its matrix must be symmetric and positive semidefinite."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from cvxreg.derivations.calling import Function, call, numbers, required, signature, title
from cvxreg.derivations.docstrings import documented
from cvxreg.derivations.exporting import Reproduction
from cvxreg.derivations.instances import Instance, Instances, Source
from cvxreg.derivations.meanings import OtherMeaning
from cvxreg.derivations.outcome import Finding, Outcome, shown
from cvxreg.derivations.solving import largest
from cvxreg.derivations.steps.common import concluded, described
from cvxreg.derivations.trials import Trial, graded
from cvxreg.errors import InputError

_DEGREES = {1, 2, 3, 4, 5}


@documented
def verify_kernel(
    kernel: Function,
    parameters: Mapping[str, Any] | None = None,
    *,
    instances: Instances = None,
    seed: int = 0,
) -> Outcome:
    """Test that a kernel's matrix is symmetric and positive semidefinite.

    Parameters
    ----------
    kernel : callable
        `kernel(x, z, …)` takes two rows, `kernel(X, Z, …)` two matrices of rows, and `kernel(X, …)` returns
        the matrix of X with itself. Capitals tell matrices from rows. Further arguments are parameters.
    $parameters
    $instances
    $seed

    Returns
    -------
    $outcome

    Examples
    --------
    >>> import cvxreg
    >>> import numpy as np
    >>> cvxreg.verify_kernel(lambda x, z, gamma: np.tanh(gamma * x @ z)).verdict
    'refuted'
    """
    names = list(signature(kernel))
    if not names or (len(names) < 2 and not names[0][0].isupper()):
        raise InputError(f"{title(kernel)}() must take two rows (x, z), two matrices (X, Z), or a matrix X.")
    matrices = names[0][0].isupper()
    points = 1 if matrices and not (names[1:] and names[1][0].isupper()) else 2
    scalars = [name for name in names[points:] if name in (*required(kernel), *(parameters or {}))]
    source = Source(("X", *scalars), parameters or {}, instances=instances)

    def matrix(instance: Instance) -> np.ndarray:
        values = instance.arguments
        X = values["X"]
        rows = (
            call(kernel, values, *[X] * points)
            if matrices
            else [[call(kernel, values, x, z) for z in X] for x in X]
        )
        if (K := numbers(rows, f"{title(kernel)}()")).size != len(X) ** 2:
            raise InputError(
                f"{title(kernel)}() must give one number for each pair of rows, not shape {K.shape}."
            )
        return K.reshape(len(X), len(X))

    def judge(instance: Instance) -> Trial:
        if not np.isfinite(K := matrix(instance)).all():
            remark = "the kernel is not finite there (give a degree as a set of choices, such as {2, 3})"
            return Trial(instance, "skipped", remark=remark)
        size = largest(K) or 1.0
        if (asymmetry := largest(K - K.T)) > 1e-5 * size:
            return Trial(instance, "fails", "symmetry", K, asymmetry, asymmetry / size)
        lowest = float(np.linalg.eigvalsh((K + K.T) / 2)[0])
        error = max(-lowest, 0.0) / size
        # Squared distances from the expansion lose half their digits under a square root.
        return Trial(
            instance,
            graded(error, 1e-6, 1e-5),
            "smallest eigenvalue",
            K,
            lowest,
            error,
            telling=bool(K.any()),
        )

    def explain(failures: list[Trial]) -> tuple[str, list[Finding]]:
        if failures[0].claim == "symmetry":
            return "the kernel's matrix is not symmetric.", [
                Finding("asymmetric", "k(x, z) differs from k(z, x).")
            ]
        text = (
            f"The matrix is indefinite: on {len(failures[0].expected)} rows it has the eigenvalue "
            f"{shown(failures[0].found)}. No feature map has these inner products, and a dual built on "
            "them is not concave."
        )
        findings = [Finding("indefinite", text)]
        if all(_depends_on_products_alone(matrix, failure.instance) for failure in failures):
            text = "It sees two rows only through their product: is k(x·z) written where k(x, z) was meant?"
            findings.append(Finding("product", text))
        return "the kernel's matrix is not positive semidefinite.", findings

    claim = "the kernel's matrix is symmetric and positive semidefinite"
    recipe = Reproduction("verify_kernel", {"kernel": kernel, "parameters": parameters})
    whole = [
        OtherMeaning({name: _DEGREES}) for name in scalars if name not in source.parameters and not instances
    ]
    sides = ("matrix", "smallest eigenvalue")
    outcome = concluded("The kernel", claim, judge, source, seed, explain, sides, recipe, whole)
    pair = dict.fromkeys(names[:points], ("n", "p") if matrices else "p")
    outcome = described(outcome, Source((*pair, *scalars), source.parameters, pair), {"The kernel": kernel})
    if (example := outcome.counterexample) and outcome.findings[0].kind == "asymmetric":
        results = dict(zip(("matrix", "largest asymmetry"), example.results.values(), strict=True))
        return replace(outcome, counterexample=replace(example, results=results))
    return outcome


def _depends_on_products_alone(matrix: Function, instance: Instance) -> bool:
    """Doubling one row and halving another keeps their product, and changes their distance."""
    X = instance.values["X"].astype(float)
    if len(X) < 2:
        return False
    before = matrix(instance)
    X[0], X[-1] = 2 * X[0], X[-1] / 2
    after = matrix(instance.having({"X": X}))
    return bool(
        np.isclose(before[0, -1], after[0, -1], rtol=1e-9, atol=0) and not np.array_equal(before, after)
    )
