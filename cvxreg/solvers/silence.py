"""Muting what one thread prints and warns, while every other thread is heard as usual.

`sys.stdout` and the warning filters belong to the whole process. So what stands in for them during a solve
asks which thread is calling, and is transparent to all but the muted ones.
"""

import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, TextIO


class _ThisThread(threading.local):
    sink: TextIO | None = None  # where its printing goes in place of standard output
    ignores_warnings: bool = False


_thread = _ThisThread()


class _Switch:
    """Stands in for `sys.stdout`."""

    def __init__(self, stream: Any) -> None:
        self.original = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self.original if _thread.sink is None else _thread.sink, name)


_lock = threading.Lock()
_users = 0
# It outlives its use, because `print` in another thread may hold it without owning a reference.
_switch = _Switch(None)


@contextmanager
def printing_to(sink: TextIO) -> Iterator[None]:
    """Send what this thread writes to `sys.stdout` to `sink`."""
    global _switch, _users
    outer = _thread.sink
    with _lock:
        if sys.stdout is not None and sys.stdout is not _switch:
            if _switch.original is not sys.stdout:
                _switch = _Switch(sys.stdout)
            sys.stdout = _switch
        _users += 1
    try:
        _thread.sink = sink
        yield
    finally:
        _thread.sink = outer
        with _lock:
            _users -= 1
            while _users == 0 and isinstance(sys.stdout, _Switch):
                sys.stdout = sys.stdout.original


class _ByThread(type):
    def __subclasscheck__(cls, category: type) -> bool:
        return _thread.ignores_warnings


class _Muted(Warning, metaclass=_ByThread):
    """As a filter's category it matches every warning of a muted thread, and none of any other."""


@contextmanager
def no_warnings() -> Iterator[None]:
    """Ignore this thread's warnings. `warnings.catch_warnings` would ignore every thread's, even for good."""
    entry = ("ignore", None, _Muted, None, 0)
    filters: Any = warnings.filters
    outer = _thread.ignores_warnings
    filters.insert(0, entry)
    try:
        _thread.ignores_warnings = True
        yield
    finally:
        _thread.ignores_warnings = outer
        with suppress(ValueError):  # another thread has reset the filters
            filters.remove(entry)
