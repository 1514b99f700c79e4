"""The commands `derive` and `verify`, on one file and on a class."""

import csv
import json
from pathlib import Path

import pytest

PROBLEMS = Path(__file__).resolve().parents[2] / "problems"
LOST = (PROBLEMS / "mistakes/svr_lost_equality.py").read_text("utf-8")
# Right for its own primal, which is not the assignment's.
OWN_PRIMAL = (PROBLEMS / "derivations/squared_svr.py").read_text("utf-8")


def test_a_class_is_marked_against_the_assignment(cli):
    submissions = {
        "right.py": (PROBLEMS / "derivations/svr.py").read_text("utf-8"),
        "own.py": OWN_PRIMAL,
        "=crash.py": "import os\nos._exit(3)\n",
        "nameless.py": "def my_answer(): ...\n",
    }
    for name, text in {**submissions, "assignment.py": "primal = 'svr'\n"}.items():
        Path(name).write_text(text, "utf-8")
    status, output, _ = cli("verify", *submissions, "--against", "assignment.py", "--out", "marks.csv")
    rows = list(csv.DictReader(Path("marks.csv").read_text("utf-8").splitlines()))
    assert status == 1 and "holds: 1, refuted: 1, error: 2" in output
    assert [(row["file"], row["verdict"], row["proven"]) for row in rows] == [
        ("right.py", "holds", "True"),
        ("own.py", "refuted", "False"),
        ("'=crash.py", "error", "False"),
        ("nameless.py", "error", "False"),
    ]


def test_a_file_that_hangs_costs_only_its_row(cli):
    Path("hangs.py").write_text("import threading\nthreading.Event().wait()\n")
    status, output, _ = cli("verify", "hangs.py", "hangs.py", "--time-limit", 0.3, "--json")
    assert status == 1 and [row["verdict"] for row in json.loads(output)["files"]] == ["timeout"] * 2


def test_derive_writes_a_dual_that_verify_proves(cli):
    Path("mine.py").write_text(OWN_PRIMAL.partition("def dual")[0], "utf-8")
    status, output, _ = cli("derive", "mine.py", "--out", "dual.py", "--out", "notes.tex")
    assert status == 0 and "w = Xᵀ(α − α*)" in output
    Path("both.py").write_text("from mine import primal\n" + Path("dual.py").read_text("utf-8"), "utf-8")
    assert cli("verify", "both.py")[1].startswith("Proven")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("derive", "empty.py"), "defines no primal"),
        (("derive", "svm"), "Did you mean 'svr'"),
        (("derive", "lost.py", "--out", "lost.py"), "overwrite the input"),
        (("derive", "lost.py", "--out", "notes.csv"), "must end in"),
        (("verify", "lost.py", "--against", "empty.py"), "defines no primal"),
        (("verify", "lost.py", "lost.py", "--export", "test.py"), "one file"),
        (("verify", "lost.py", "lost.py", "--time-limit", "0"), "positive"),
    ],
)
def test_bad_input(cli, arguments, message):
    Path("empty.py").touch()
    Path("lost.py").write_text(LOST, "utf-8")
    status, _, error = cli(*arguments)
    assert status == 2 and message in error
