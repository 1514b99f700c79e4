"""Verifying many files, each in a process of its own, so that one that crashes or hangs costs only its row.

The files are run as Python, with the user's rights. The process is no sandbox.
"""

from __future__ import annotations

import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import psutil

from cvxreg.derivations.calling import signature
from cvxreg.derivations.duals.duality import verify
from cvxreg.derivations.files import loaded, primal_in, verify_file
from cvxreg.derivations.pairing import model_derivation
from cvxreg.errors import CvxregError, InputError
from cvxreg.progress import announce
from cvxreg.saving import Reportable


@dataclass(frozen=True)
class Mark:
    file: str
    verdict: str  # an outcome's, "error" or "timeout"
    proven: bool = False
    summary: str = ""
    findings: str = ""


@dataclass(frozen=True, eq=False, repr=False)
class Marks(Reportable):
    report = "marks"
    rows: Sequence[Mark]
    assignment: Path | None = None

    @property
    def ok(self) -> bool:
        return all(row.verdict == "holds" for row in self.rows)

    @property
    def tally(self) -> str:
        counts = Counter(row.verdict for row in self.rows)
        return ", ".join(f"{verdict}: {count}" for verdict, count in counts.items())

    def to_dict(self) -> dict[str, Any]:
        assignment = self.assignment and str(self.assignment)
        return {"assignment": assignment, "ok": self.ok, "files": [asdict(row) for row in self.rows]}

    def __repr__(self) -> str:
        width = max(len(row.file) for row in self.rows)
        lines = []
        for row in self.rows:
            verdict = "proven" if row.proven and row.verdict == "holds" else row.verdict
            cause = "" if row.verdict == "holds" else " ".join((row.findings or row.summary).split())
            lines.append(f"{row.file:<{width}}  {verdict:<12}  {cause}".rstrip())
        # A submission's own error message may hold a terminal's control characters.
        printable = ["".join(c if c.isprintable() else "?" for c in line) for line in lines]
        return "\n".join([*printable, self.tally])


def mark(files: Sequence[Path], assignment: Path | None, seed: int, time_limit: float) -> Marks:
    """Each file's dual against the assignment's primal; or, with no assignment, each file by itself."""
    if not 0 < time_limit < float("inf"):
        raise InputError(f"The time limit must be a positive number of seconds, not {time_limit:g}.")
    if assignment:  # a fault here is the lecturer's, and must not be charged to every student
        primal = primal_in(assignment)["primal"]
        signature(model_derivation(primal).primal if isinstance(primal, str) else primal)
    rows = []
    for number, file in enumerate(files, 1):
        announce(f"File {number} of {len(files)}")
        rows.append(_in_a_process(file, assignment, seed, time_limit))
    return Marks(rows, assignment)


def _in_a_process(file: Path, assignment: Path | None, seed: int, time_limit: float) -> Mark:
    with tempfile.TemporaryDirectory() as folder:
        result = Path(folder, "mark.json")
        # -P, so that a submission called numpy.py in the current folder is not imported in NumPy's place.
        command = [
            sys.executable,
            "-P",
            "-m",
            __name__,
            str(file),
            str(assignment or ""),
            str(seed),
            str(result),
        ]
        silent = subprocess.DEVNULL
        process = psutil.Popen(command, stdin=silent, stdout=silent, stderr=silent)
        try:
            status = process.wait(time_limit)
        except psutil.TimeoutExpired:
            return Mark(str(file), "timeout", summary=f"It was stopped after {time_limit:g} s.")
        finally:
            _end(process)
        try:
            return Mark(**json.loads(result.read_text("utf-8")))
        except (OSError, ValueError, TypeError):
            return Mark(
                str(file), "error", summary=f"Its process ended, with status {status}, before a verdict."
            )


def _end(process: psutil.Popen) -> None:
    with suppress(psutil.NoSuchProcess):
        for member in [*process.children(recursive=True), process]:
            with suppress(psutil.NoSuchProcess):
                member.kill()
        process.wait()


def _marked(file: str, assignment: str, seed: int) -> Mark:
    try:
        if assignment:
            problem, submitted = primal_in(Path(assignment)), loaded(Path(file))
            if not callable(submitted.get("dual")):
                raise InputError(f"{file} defines no function named dual.")
            outcome = verify(
                **problem,
                dual=submitted["dual"],
                relations=submitted.get("relations"),
                seed=seed,
                shrink=False,
            )
            proven = outcome.proven
        else:
            whole = verify_file(file, seed)
            outcome, proven = whole.worst, whole.proven
    except Exception as error:
        text = str(error) if isinstance(error, CvxregError) else f"{type(error).__name__}: {error}"
        return Mark(file, "error", summary=text)
    return Mark(file, outcome.verdict, proven, outcome.summary, " ".join(f.text for f in outcome.findings))


if __name__ == "__main__":
    submission, against, chosen_seed, destination = sys.argv[1:]
    Path(destination).write_text(json.dumps(asdict(_marked(submission, against, int(chosen_seed)))), "utf-8")
    os._exit(0)  # without waiting for any thread that the file has started
