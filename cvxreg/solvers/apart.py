"""Calling a function in a process of its own, which can be stopped at any moment."""

import atexit
import os
import pickle
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

from cvxreg.errors import InputError
from cvxreg.solvers.processes import Child, divert_output, reply_pipe

T = TypeVar("T")

_idle: list[Child] = []


class StoppedError(Exception):
    """The process ended with no reply. The message is a solver's status."""

    def __init__(self, status: str, seconds: float) -> None:
        super().__init__(status)
        self.seconds = seconds


def call(function: Callable[..., T], arguments: tuple[Any, ...], seconds: float | None, logs: bool) -> T:
    """The process is killed after `seconds`, or on Ctrl-C. With `logs`, it prints to standard error."""
    child = _take()
    expired, started = threading.Event(), time.perf_counter()

    def expire() -> None:
        expired.set()
        child.process.kill()

    timer = threading.Timer(min(seconds or 0, 1e8), expire)
    try:
        child.send((function, arguments, logs))
        child.receive()  # it has the job: the clock runs from here
        started = time.perf_counter()
        if seconds is not None:
            timer.start()
        reply = child.receive()
    except BaseException as error:
        child.stop()
        if not isinstance(error, EOFError | OSError | pickle.UnpicklingError):
            raise
        status = "stopped at the time limit" if expired.is_set() else "crashed, perhaps out of memory"
        raise StoppedError(status, time.perf_counter() - started) from None
    finally:
        timer.cancel()
    _idle.append(child)
    if isinstance(reply, InputError):
        raise reply
    return reply


def _take() -> Child:
    while True:
        try:
            child = _idle.pop()  # in one step, since other threads take from it too
        except IndexError:
            return Child(__name__)
        if child.process.poll() is None:
            return child
        child.stop()


@atexit.register
def _stop_all() -> None:
    while _idle:
        _idle.pop().stop()


if os.name == "posix":  # a fork that held the pipes open would keep the workers alive after us
    os.register_at_fork(after_in_child=_idle.clear)


def serve() -> None:
    """The other process: a job in and a reply out, until the pipe closes."""
    replies = reply_pipe()

    def send(message: Any) -> None:
        pickle.dump(message, replies)
        replies.flush()

    with suppress(EOFError, KeyboardInterrupt, BrokenPipeError, MemoryError):
        while True:
            function, arguments, logs = pickle.load(sys.stdin.buffer)
            divert_output(to_stderr=logs)
            send("started")
            try:
                send(function(*arguments))
            except InputError as error:
                send(error)
