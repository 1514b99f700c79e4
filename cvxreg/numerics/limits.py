"""Refusing work that cannot fit in memory, before it starts."""

import sys
from contextlib import suppress
from pathlib import Path

import psutil

from cvxreg.errors import TooLargeError

_TRIVIAL = 2**25  # bytes; asking the system costs more than a small fit does
_CONTAINER_CAPS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")  # v2, and v1


def available_memory() -> float:
    """The bytes that this process may still take, under the machine's, its own and its container's caps."""
    free = [float(psutil.virtual_memory().available)]
    if sys.platform == "linux":
        process = psutil.Process()
        used = process.memory_info()
        for resource, taken in ((psutil.RLIMIT_AS, used.vms), (psutil.RLIMIT_DATA, used.data)):
            cap = process.rlimit(resource)[0]
            if cap != psutil.RLIM_INFINITY:
                free.append(cap - taken)
        for path in _CONTAINER_CAPS:
            with suppress(OSError, ValueError):  # no container, or one with no cap
                free.append(int(Path(path).read_text()) - used.rss)
    return max(0.0, min(free))


def require_memory(needed: float, work: str, remedy: str) -> None:
    """Raise unless `needed` bytes are free. `work` is a noun phrase and `remedy` a sentence."""
    if needed > _TRIVIAL and needed > (free := available_memory()):
        raise TooLargeError(
            f"{work} needs about {needed / 1e9:,.1f} GB of memory, and {free / 1e9:,.1f} GB is free. {remedy}"
        )
