"""A fit leaves the process as it found it, and takes nothing from its other threads."""

import os
import subprocess
import sys
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import pytest
from cvxpy.reductions.solvers.solving_chain import SolvingChain
from sklearn.exceptions import ConvergenceWarning

import cvxreg

posix = pytest.mark.skipif(os.name != "posix", reason="needs signals")


def python(script):
    start = """
import os, signal, threading, time, cvxreg, numpy as np
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits it ignored
rng = np.random.default_rng(0)
"""
    return subprocess.run([sys.executable, "-c", start + script], capture_output=True, text=True, timeout=300)


def before_each_solve(monkeypatch, action):
    solve = SolvingChain.solve_via_data

    def preceded(*arguments):
        action()
        return solve(*arguments)

    monkeypatch.setattr(SolvingChain, "solve_via_data", preceded)


def test_overlapping_fits_leave_warnings_and_standard_output_as_they_were(sample, monkeypatch):
    def fit():
        return cvxreg.Ridge(solver="CLARABEL").fit(*sample)

    def state():
        return list(warnings.filters), sys.stdout, os.fstat(1).st_ino

    fit()  # imports add filters of their own
    before = state()
    first_inside, second_inside = threading.Event(), threading.Event()

    def overlap():
        """The fit that starts first also ends first, which undoes nested changes in the wrong order."""
        if not first_inside.is_set():
            first_inside.set()
            assert second_inside.wait(60)
        elif not second_inside.is_set():
            second_inside.set()
            first.result()

    before_each_solve(monkeypatch, overlap)
    with ThreadPoolExecutor(1) as pool:
        first = pool.submit(fit)
        assert first_inside.wait(60)
        fit()
    assert state() == before


def test_other_threads_are_heard_during_a_fit_and_the_solver_is_not(sample, monkeypatch, capfd):
    def speak(who):
        print(f"{who} prints", flush=True)
        warnings.warn(f"{who} warns", stacklevel=1)

    def both_speak():
        speak("the solver")
        with ThreadPoolExecutor(1) as pool:
            pool.submit(speak, "another").result()
            pool.submit(os.write, 1, b"another writes\n").result()

    before_each_solve(monkeypatch, both_speak)
    with pytest.warns(UserWarning) as seen:
        cvxreg.Ridge(solver="OSQP").fit(*sample)
    assert {str(warning.message) for warning in seen} == {"another warns"}
    assert set(capfd.readouterr().out.splitlines()) == {"another prints", "another writes"}


def test_only_our_own_warning_tells_of_a_limit(sample):
    with pytest.warns(ConvergenceWarning) as seen:
        cvxreg.SVR("linear", solver="SCS", max_iter=2).fit(*sample)
    assert len(seen) == 1


def test_a_log_that_is_asked_for_goes_to_standard_error():
    pytest.importorskip("ecos", reason="the ecos extra is not installed")
    done = python("""
for solver in "OSQP", "SCS", "CLARABEL", "ECOS", "HIGHS":
    cvxreg.Ridge(solver=solver, solver_options={"verbose": True}).fit(rng.normal(size=(9, 2)), np.arange(9))
""")
    assert (done.returncode, done.stdout) == (0, "")
    for banner in ("OSQP v", "SCS v", "Clarabel.rs", "ECOS 2", "Running HiGHS"):
        assert banner in done.stderr


@posix
def test_ctrl_c_works_after_fits_in_several_threads():
    done = python("""
from concurrent.futures import ThreadPoolExecutor
X, y = rng.normal(size=(300, 4)), rng.normal(size=300)
def fit(solver):
    cvxreg.compare(cvxreg.SVR("linear", max_iter=2000), X, y, solver, forms="primal")
fit("OSQP"), fit("SCS")
with ThreadPoolExecutor(4) as pool:
    list(pool.map(fit, ["OSQP", "SCS"] * 8))
signal.raise_signal(signal.SIGINT)
""")
    assert done.stderr.endswith("KeyboardInterrupt\n")


# Python's handler is set once, so any other is a solver's: it has begun its work.
INTERRUPT_THE_SOLVER = """
import ctypes
handler = ctypes.pythonapi.PyOS_getsig
handler.restype = ctypes.c_void_p
pythons = handler(signal.SIGINT)
def interrupt(or_when=lambda: False):
    while handler(signal.SIGINT) == pythons and not or_when():
        time.sleep(0.001)
    os.kill(os.getpid(), signal.SIGINT)
"""


@posix
def test_ctrl_c_reaches_the_main_thread_while_another_is_in_a_solver():
    script = """
X = rng.normal(size=(2000, 10))
model = cvxreg.SVR("linear", solver="OSQP", solver_options={"eps_abs": 1e-30, "eps_rel": 1e-30})
fit = threading.Thread(target=model.fit, args=(X, np.sin(X.sum(1))))
fit.start()
try:
    interrupt()
    fit.join()
except KeyboardInterrupt:
    print("interrupted")
"""
    assert python(INTERRUPT_THE_SOLVER + script).stdout == "interrupted\n"


@posix
def test_ctrl_c_during_the_setup_of_scs():
    script = """
import psutil
X = rng.normal(size=(900, 8))
threading.Thread(target=interrupt, args=[psutil.Process().children], daemon=True).start()
cvxreg.compare(cvxreg.SVR(max_iter=1), X, X[:, 0] ** 2, "SCS", forms="dual")
"""
    assert python(INTERRUPT_THE_SOLVER + script).stderr.endswith("KeyboardInterrupt\n")
