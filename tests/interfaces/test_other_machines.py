"""Processors, containers and consoles that are not this one."""

import io
import os
import subprocess
import sys
from pathlib import Path

import joblib
import numba
import pytest

import cvxreg
from cvxreg.files import check_destination
from cvxreg.numerics import jit, limits, threads


def test_exact_arithmetic_without_fused_multiply_add(tmp_path):
    if not jit.binding.get_process_triple().startswith("x86"):
        pytest.skip("only x86 has processors without FMA")
    generic = os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path)}
    generic.pop("NUMBA_CPU_FEATURES", None)
    script = (
        "import sys, pytest; from cvxreg.numerics import jit; assert not jit.has_fma(); "
        "sys.exit(pytest.main(['-q', '-p', 'no:cacheprovider', '-k', 'cancel or within', sys.argv[1]]))"
    )
    tests = Path(__file__).parents[1] / "models/test_arithmetic.py"
    run = subprocess.run([sys.executable, "-c", script, tests], env=generic, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr


def test_loops_compile_where_no_cache_can_be_written():
    namespace = {}
    exec("def double(x): return 2 * x", namespace)  # numba has no folder for a function with no file
    with pytest.raises(RuntimeError, match="cannot cache"):
        numba.njit(cache=True)(namespace["double"])
    assert jit.compiled(namespace["double"])(21) == 42


@pytest.mark.skipif(sys.platform != "linux", reason="containers' caps are Linux's")
@pytest.mark.parametrize("version", [0, 1])
def test_memory_follows_a_containers_cap(monkeypatch, tmp_path, version):
    caps = [tmp_path / "memory.max", tmp_path / "memory.limit_in_bytes"]
    caps[0].write_text("max\n")
    monkeypatch.setattr(limits, "_CONTAINER_CAPS", caps)
    assert limits.available_memory() > 0
    caps[version].write_text("1000000\n")
    assert limits.available_memory() == 0


def test_threads_follow_a_containers_quota(monkeypatch):
    monkeypatch.setattr(joblib, "cpu_count", lambda: 1)
    monkeypatch.setattr(threads, "cores", threads.cores.__wrapped__)
    assert threads.allowed() == 1


@pytest.mark.parametrize("encoding", ["cp1252", "cp932", "ascii"])
def test_results_print_under_any_code_page(monkeypatch, sample, encoding):
    results = [cvxreg.SVR().fit(*sample).certificate_, cvxreg.derive("lasso")]
    results.append(cvxreg.verify_kernel(lambda x, z: -x @ z))
    monkeypatch.setattr(sys, "stdout", stream := io.TextIOWrapper(io.BytesIO(), encoding, write_through=True))
    print(*results)
    printed = stream.buffer.getvalue().decode(encoding)
    assert "Certified" in printed and "\\u" not in printed
    assert ("r <= epsilon + xi" in printed) == (encoding != "cp932")
    assert "r ≤ ε + ξ" in repr(results[0])


def test_a_folder_that_denies_writing_is_tried_once(monkeypatch, tmp_path):
    tries = []

    def deny(*arguments, **options):
        tries.append(arguments)
        raise PermissionError(13, "Permission denied")

    monkeypatch.setattr(os, "open", deny)
    with pytest.raises(cvxreg.InputError, match="Permission denied"):
        check_destination(tmp_path / "report.pdf")
    assert len(tries) == 1


def test_a_missing_drive_is_named(monkeypatch):
    monkeypatch.setattr(Path, "exists", lambda path: False)
    with pytest.raises(cvxreg.InputError, match="there is no drive"):
        check_destination("/reports/report.pdf")
