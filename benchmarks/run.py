"""Run the named benchmarks, or all of them, each in its own process. Use a quiet machine."""

import subprocess
import sys
from pathlib import Path

BENCHMARKS = (
    "accuracy",
    "hard_cases",
    "kernel_svr",
    "linear_models",
    "lasso",
    "robust",
    "statements",
    "searches",
    "verify",
    "reading",
    "drop_in",
    "growth",
    "commands",
    "order",
    "tuning",
    "any_problem",
    "maros_meszaros",
)

if __name__ == "__main__":
    for name in sys.argv[1:] or BENCHMARKS:
        print(f"## {name}", flush=True)
        subprocess.run([sys.executable, Path(__file__).with_name(f"{name}.py")], check=True)
