"""Checking anyone's derivation, and saying what is wrong with it."""

from cvxreg.derivations.deriving import Derived, derive
from cvxreg.derivations.duals.duality import verify
from cvxreg.derivations.files import verify_file
from cvxreg.derivations.outcome import Counterexample, FileOutcome, Finding, Outcome
from cvxreg.derivations.steps.chains import verify_chain
from cvxreg.derivations.steps.definiteness import verify_kernel
from cvxreg.derivations.steps.derivatives import verify_derivative, verify_update
from cvxreg.derivations.steps.equivalence import verify_equivalence
from cvxreg.general.checking import check_kkt

__all__ = [
    "Counterexample",
    "Derived",
    "FileOutcome",
    "Finding",
    "Outcome",
    "check_kkt",
    "derive",
    "verify",
    "verify_chain",
    "verify_derivative",
    "verify_equivalence",
    "verify_file",
    "verify_kernel",
    "verify_update",
]
