"""What the terminal shows: progress, errors, and JSON."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any

import typer

from cvxreg.errors import CvxregError, InputError
from cvxreg.progress import listening, occasionally
from cvxreg.text import to_json


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def _working_seconds() -> float:
    """A clock that stops while our loops compile: a short job is not made long by being the first."""
    from cvxreg.numerics.jit import compile_seconds

    return time.monotonic() - compile_seconds()


@contextmanager
def progress() -> Iterator[None]:
    """A spinner on a terminal, and elsewhere a line every few seconds. Both go to standard error."""
    if not sys.stderr.isatty():
        with listening(occasionally(say, 3.0, at_once=False, clock=_working_seconds)):
            yield
        return
    from rich.console import Console
    from rich.live import Live
    from rich.spinner import Spinner
    from rich.text import Text

    spinner = Spinner("dots", "working")
    with (
        Live(
            spinner,
            console=Console(stderr=True),
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
        ),
        listening(lambda message: spinner.update(text=Text(message))),
    ):
        yield


def show_json(content: dict[str, Any]) -> None:
    print(to_json(content), end="")


def show(result: Any, as_json: bool) -> None:
    if as_json:
        show_json(result.to_dict())
    else:
        print(result)


def guarded(command: Callable[..., int]) -> Callable[..., None]:
    """Turn a command's result, or its error, into an exit status."""

    @wraps(command)
    def run(**arguments: Any) -> None:
        try:
            status = command(**arguments)
        except KeyboardInterrupt:
            say("Interrupted.")
            status = 130
        except (CvxregError, MemoryError) as error:
            message = (
                str(error) if isinstance(error, CvxregError) else f"Out of memory. {error} Use fewer rows."
            )
            say(f"Error: {message}")
            if arguments.get("as_json"):
                show_json({"ok": False, "error": message})
            status = 2 if isinstance(error, InputError | MemoryError) else 1
        raise typer.Exit(status)

    return run
