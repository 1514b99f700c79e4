"""The process in which large problems are solved."""

import os
import subprocess
import sys
import time
from contextlib import suppress

import psutil
import pytest

SOLVE = """
import cvxpy as cp
from cvxreg.solvers.worker import solve_apart
def solve(**options):
    x = cp.Variable(name="x")
    return solve_apart((cp.Minimize(x), {"floor": x >= 3}, "CLARABEL", options), None)
"""
REPORT = "print(round(float(solve()[1]['x'])))"


def python(script, **environment):
    command = [sys.executable, "-c", SOLVE + script]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | environment, timeout=120)


def test_sys_path_may_hold_a_path():
    assert python("import pathlib, sys; sys.path.append(pathlib.Path.cwd())\n" + REPORT).stdout == "3\n"


def test_start_up_code_may_print(tmp_path):
    (tmp_path / "sitecustomize.py").write_text("print('Welcome\\nto ', end='', flush=True)")
    path = os.pathsep.join([str(tmp_path), *sys.path])
    assert python(REPORT, PYTHONPATH=path).stdout == "Welcome\nto 3\n"


def alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


@pytest.mark.skipif(os.name != "posix", reason="needs fork")
def test_a_busy_worker_ends_with_a_killed_parent_though_a_fork_of_it_lives():
    # Like a factorisation, this work never lets go of the interpreter's lock.
    script = """
import os, sys
solve()
if not (fork := os.fork()):
    sys.stdin.read()
    os._exit(0)
print(fork, flush=True)
class Endless:
    def __reduce__(self):
        return exec, ("import os; os.write(2, b'busy\\\\n'); sum(range(10**18))",)
solve(work=Endless())
"""
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-c", SOLVE + script], **pipes) as parent:
        fork = int(parent.stdout.readline())
        assert b"busy\n" in parent.stderr
        children = [child for child in psutil.Process(parent.pid).children() if child.pid != fork]
        parent.kill()
        for _ in range(300):
            if not any(map(alive, children)):
                break
            time.sleep(0.1)
        survivors = list(filter(alive, children))
    for survivor in survivors:
        survivor.kill()
    assert children
    assert not survivors
