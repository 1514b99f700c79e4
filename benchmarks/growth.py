"""How a fit's time and memory grow at ten times the rows, and what a processor without FMA costs."""

import os
import subprocess
import sys
import tempfile
import tracemalloc
from functools import partial

from common import linear, table, text, timed
from drop_in import pairs

LINEAR = ("Ridge", "Lasso", "ElasticNet", "Huber", "SVR, linear")
KERNEL = ("SVR, RBF", "NuSVR", "KernelRidge, RBF")
CASES = {
    "200,000 × 20": (lambda k: linear(k * 200_000, 20), ("LeastSquares", *LINEAR, "QuantileRegressor")),
    "text, 10,000 × 5,000": (lambda k: text(k * 10_000, k * 5000), LINEAR),
    "5,000 × 6": (lambda k: linear(k * 5000, 6), KERNEL),
}


def cost(name, X, y):
    fit = partial(pairs(X, y)[name][0].fit, X, y)
    tracemalloc.start()
    fit()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return timed(fit, 3, 1)[0], peak


def growth():
    for data, (generate, names) in CASES.items():
        small, large = generate(1), generate(10)
        for name in names:
            cost(name, *small)  # so that compiling counts for neither
            (seconds, peak), (more_seconds, higher_peak) = cost(name, *small), cost(name, *large)
            yield {"model": name, "data": data, "ms": 1e3 * seconds, "MB": peak / 1e6} | {
                "time, ×": more_seconds / seconds,
                "memory, ×": higher_peak / peak,
            }


def without_fma():
    for name, shape in (("SVR, RBF", (10_000, 6)), ("Ridge", (200_000, 20))):
        script = f"from growth import *; print(cost({name!r}, *linear{shape})[0])"
        with tempfile.TemporaryDirectory() as cache:
            seconds = [
                float(
                    subprocess.check_output(
                        [sys.executable, "-c", script], cwd=sys.path[0], env=os.environ | cpu
                    )
                )
                for cpu in ({}, {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": cache})
            ]
        yield {"model": name, "time with SSE2 alone, ×": seconds[1] / seconds[0]}


if __name__ == "__main__":
    table(growth())
    table(without_fma())
