"""Long work says how far it is; whoever listens decides how to show it."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Listener = Callable[[str], None]

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


def announce(message: str) -> None:
    if listener := _listener.get():
        listener(message)


@contextmanager
def listening(listener: Listener | None) -> Iterator[None]:
    """Send every progress message inside the block to `listener`, or nowhere."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def occasionally(
    listener: Listener,
    seconds: float = 1.0,
    at_once: bool = True,
    clock: Callable[[], float] = time.monotonic,
) -> Listener:
    """Pass on at most one message in each `seconds`."""
    due = clock() + (0 if at_once else seconds)

    def throttled(message: str) -> None:
        nonlocal due
        if (now := clock()) >= due:
            due = now + seconds
            listener(message)

    return throttled
