"""How the inner loops are compiled, and the forms in which they take their arrays."""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import binding
from numba import config, njit
from numba.core import event


def compiler(fastmath: set[str] | bool = False) -> Callable[[Callable[..., Any]], Any]:
    """A decorator for a loop that runs without the GIL. Its machine code is kept on disk where it can be."""
    options = {"nogil": True, "error_model": "numpy", "fastmath": fastmath}

    def decorate(function: Callable[..., Any]) -> Any:
        try:
            return njit(cache=True, **options)(function)
        except RuntimeError:  # numba has nowhere to write, as in a read-only container
            return njit(**options)(function)

    return decorate


compiled = compiler()
# Sums in these may be reordered, so that they vectorise; what they inline keeps its own strict order.
summed = compiler({"reassoc", "nsz"})
inlined = njit(
    fastmath=False, error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True, forceinline=True
)


def has_fma() -> bool:
    """Whether the processor that numba compiles for can multiply and add with one rounding."""
    if not binding.get_process_triple().startswith("x86"):
        return True
    features = config.CPU_FEATURES
    if features is None:
        features = binding.get_host_cpu_features().flatten()
    return "+fma" in features.split(",")


_compiling = event.TimingListener()
event.register("numba:compiler_lock", _compiling)


def compile_seconds() -> float:
    """The time that this process has spent compiling our loops or loading them, which it does once."""
    return _compiling.duration if _compiling.done else 0.0


def frozen(array: np.ndarray) -> np.ndarray:
    """A read-only view. numba would otherwise compile once for pandas' arrays and once for the rest."""
    view = array.view()
    view.flags.writeable = False
    return view


def compressed(X: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A CSR matrix's values, their columns, and where each row starts; or the like for CSC.

    The indices are unsigned, which spares a loop its test of each for a count from the end.
    """
    columns, starts = (part.view(f"u{part.itemsize}") for part in (X.indices, X.indptr))
    return frozen(X.data), frozen(columns), frozen(starts)
