"""Living with solvers that take Ctrl-C over while they run.

Each keeps the handler that it replaced in a global variable. Of two solves that overlap, the later would save
the earlier's handler and put that one back, for good. So they take turns.
"""

from __future__ import annotations

import os
import signal
import threading
from typing import NoReturn

_turn = threading.RLock()


def turn() -> threading.RLock:
    """The lock to hold while a solver changes what belongs to the whole process."""
    return _turn


def pass_on() -> NoReturn:
    """Give a Ctrl-C that a solver caught to the program's own handler, and end this solve."""
    if os.name == "posix":  # aimed at the main thread, to wake it if it is waiting
        signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)
    else:
        signal.raise_signal(signal.SIGINT)
    raise KeyboardInterrupt


def _renew() -> None:
    """A forked child has none of the threads that could release the lock."""
    global _turn
    _turn = threading.RLock()


if os.name == "posix":
    os.register_at_fork(after_in_child=_renew)
