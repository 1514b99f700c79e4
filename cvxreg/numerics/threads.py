"""Running slices of work on the cores that the user allows.

Slices never depend on the number of threads, so neither do results.
"""

import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

T = TypeVar("T")

_team = threading.RLock()  # one caller at a time gets helpers; other threads' work runs where it is
_granted: list[int] = []


@cache
def cores() -> int:
    """Those that this process may use, under its affinity and any container's quota."""
    from joblib import cpu_count

    return int(cpu_count())


@cache
def _blas() -> Any:
    import scipy.linalg  # noqa: F401  SciPy has a BLAS of its own, which must be loaded to be found
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """Keyed by process, because a forked child has none of its parent's threads."""
    return ThreadPoolExecutor(cores(), thread_name_prefix="cvxreg")


def allowed() -> int:
    """BLAS's thread limit, which the environment, threadpoolctl and joblib's workers all set."""
    # SCS and CVXPY's other packages bring a BLAS that is built without threads, which is no user's limit.
    threaded = [one for one in _blas().lib_controllers if getattr(one, "threading_layer", "") != "disabled"]
    limits = [library.num_threads for library in threaded]
    for variable in ("OMP_NUM_THREADS", "NUMBA_NUM_THREADS"):
        if (value := os.environ.get(variable, "")).isdigit():
            limits.append(int(value))
    return max(1, min([*limits, cores()]))


@contextmanager
def team() -> Iterator[int]:
    """Take the allowed threads over from BLAS, whose idle threads would spin against ours."""
    if not _team.acquire(blocking=False):
        yield 1
        return
    try:
        if _granted:
            yield _granted[0]
        else:
            _granted.append(allowed())
            before = [(library, library.num_threads) for library in _blas().lib_controllers]
            try:
                for library, _ in before:
                    library.set_num_threads(1)
                yield _granted[0]
            finally:
                for library, count in before:
                    library.set_num_threads(count)
                _granted.clear()
    finally:
        _team.release()


def over_slices(work: Callable[[slice], T], length: int, step: int) -> list[T]:
    """`work` on consecutive slices of range(length), in order. It must release the GIL to gain."""
    if 0 < length <= step:
        return [work(slice(0, length))]
    slices = [slice(start, min(start + step, length)) for start in range(0, length, step)]
    results: list[Any] = [None] * len(slices)
    waiting = list(range(len(slices)))[::-1]

    def drain() -> None:
        while True:
            try:
                index = waiting.pop()
            except IndexError:
                return
            results[index] = work(slices[index])

    with team() as count:
        helpers = [_pool(os.getpid()).submit(drain) for _ in range(min(count, len(slices)) - 1)]
        try:
            drain()
        finally:
            waiting.clear()  # on Ctrl-C the helpers stop after their current slice
            for helper in helpers:
                if not helper.cancel():
                    helper.result()
    return results


def rows_per_slice(width: int, elements: int = 2**19) -> int:
    return max(16, elements // max(1, width))
