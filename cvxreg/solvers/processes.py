"""A Python process that we talk to through pipes, and that never outlives this one."""

import os
import pickle
import subprocess
import sys
from contextlib import suppress
from typing import Any, BinaryIO

_READY = b"cvxreg: replies follow\n"

# Its input ends when we do, however we die. A thread in the child could not keep this watch, because
# solvers hold the interpreter's lock while they factorise.
_WATCH = "import os, sys; sys.stdin.read(); os.kill(int(sys.argv[1]), 9)"


class Child:
    """Runs `serve()` of the named module, which answers through `reply_pipe()`."""

    def __init__(self, module: str) -> None:
        # Not multiprocessing, which would run the user's script again and is barred inside Dask's workers.
        code = f"import sys; sys.path[:] = sys.argv[1:]; from {module} import serve; serve()"
        path = [entry for entry in sys.path if isinstance(entry, str)]  # imports ignore the others too
        self.process = subprocess.Popen(
            [sys.executable, "-u", "-c", code, *path], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        self.watcher = subprocess.Popen(
            [sys.executable, "-I", "-S", "-c", _WATCH, str(self.process.pid)],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,  # out of reach of the terminal's Ctrl-C
        )
        self.ready = False

    def send(self, message: Any) -> None:
        assert self.process.stdin and self.process.stdout
        while not self.ready:  # past whatever start-up code has printed
            line = self.process.stdout.readline()
            if not line:
                raise EOFError
            self.ready = line.endswith(_READY)
        pickle.dump(message, self.process.stdin)
        self.process.stdin.flush()

    def receive(self) -> Any:
        assert self.process.stdout
        return pickle.load(self.process.stdout)

    def stop(self) -> None:
        for process in (self.watcher, self.process):
            process.kill()
            with suppress(OSError), process:  # closes the pipes and waits
                pass


def reply_pipe() -> BinaryIO:
    """In the child: take the pipe to the parent away from standard output, so that no print can enter it."""
    pipe = os.fdopen(os.dup(1), "wb")
    divert_output(to_stderr=False)
    pipe.write(_READY)
    pipe.flush()
    return pipe


def divert_output(to_stderr: bool) -> None:
    """In the child: discard all that is printed from now on, or send it to standard error."""
    with open(os.devnull, "wb") as nowhere:
        os.dup2(2 if to_stderr else nowhere.fileno(), 1)
