"""Keeping solvers' chatter off standard output. They print from C, past `sys.stdout`."""

import ctypes
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout, suppress

_lock = threading.Lock()
_users = 0  # the descriptor belongs to the process, so threads share one redirection
_undo = ExitStack()


def _flush() -> None:
    if sys.stdout is not None:
        sys.stdout.flush()
    if os.name == "posix":
        ctypes.CDLL(None).fflush(None)


def _redirect(to_stderr: bool) -> None:
    _flush()
    sink = sys.stderr if to_stderr else _undo.enter_context(open(os.devnull, "w"))  # noqa: SIM115
    _undo.enter_context(redirect_stdout(sink))
    with suppress(OSError):  # a process with no standard output has nothing to protect
        saved = os.dup(1)
        _undo.callback(os.close, saved)
        _undo.callback(os.dup2, saved, 1)
        _undo.callback(_flush)
        os.dup2(2 if to_stderr else sink.fileno(), 1)


@contextmanager
def silenced(to_stderr: bool = False) -> Iterator[None]:
    """Discard what the block prints, or send it to standard error."""
    global _users
    with _lock:
        if _users == 0:
            _redirect(to_stderr)
        _users += 1
    try:
        yield
    finally:
        with _lock:
            _users -= 1
            if _users == 0:
                _undo.close()
