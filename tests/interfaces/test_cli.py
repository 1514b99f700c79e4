import json
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import pytest
from numba.core import event

from cvxreg import fitting
from cvxreg.cli.terminal import progress
from cvxreg.data.generated import houses
from cvxreg.progress import announce

PROBLEMS = Path(__file__).parents[2] / "problems"
FIT = ("fit", "houses.csv", "--target", "price")


@pytest.fixture(autouse=True)
def table(tmp_path):
    houses().to_csv(tmp_path / "houses.csv", index=False)


def test_fit_as_json(cli):
    status, out, _ = cli(*FIT, "--json", "--solver", "scs")
    found = json.loads(out)
    assert (status, found["rows"], list(found["coef"])) == (0, 50, ["area", "bedrooms"])
    assert found["certificate"]["ok"]
    assert found["certificate"].keys() >= {"primal", "dual", "gap", "conditions"}


def test_standardising_changes_neither_least_squares_nor_its_units(cli):
    plain, scaled = (
        json.loads(cli(*FIT, "--json", "--predict", "houses.csv", *flag)[1])
        for flag in ([], ["--standardize"])
    )
    for key in ("coef", "intercept", "predictions"):
        assert scaled[key] == pytest.approx(plain[key])
    assert scaled["standardized"]["intercept"] == pytest.approx(houses().price.mean())


@pytest.mark.parametrize(
    "model", [["svr", "--C", "1e5", "--gamma", "0.5"], ["nu-svr", "--nu", "0.3"], ["ridge", "--alpha", "2"]]
)
def test_predictions_line_up_with_their_rows(cli, model):
    Path("new.csv").write_text("Bedrooms,area\n3,1650\nNA,900\n2,1000\n")
    assert cli(*FIT, "--model", *model, "--standardize", "--predict", "new.csv", "--out", "out.csv")[0] == 0
    assert pd.read_csv("out.csv").prediction.isna().tolist() == [False, True, False]


def test_an_unproven_answer_exits_with_1(cli):
    status, out, err = cli(*FIT, "--model", "svr", "--kernel", "linear", "--max-iter", "1")
    assert (status, "Not certified" in out, "Warning" in err) == (1, True, True)
    assert cli("compare", *FIT[1:], "--model", "svr", "--solver", "SCS", "--max-iter", "1")[0] == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("fit", "absent.csv", "--target", "y"), "absent.csv"),
        (("fit", "houses.csv", "--target", "prise"), "price"),
        ((*FIT, "--model", "forest"), "Unknown model"),
        ((*FIT, "--model", "svr", "--C", "-1"), "C must be"),
        ((*FIT, "--C", "2"), "not a parameter of least-squares"),
        ((*FIT, "--solver", "none"), "Unknown solver"),
        ((*FIT, "--predict", "houses.csv", "--out", "houses.csv"), "overwrite the input"),
        (("compare", *FIT[1:], "--out", "houses.csv"), "overwrite the input"),
        (("compare", *FIT[1:], "--out", "houses.csv/report.pdf"), "Cannot write"),
        (("compare", *FIT[1:], "--out", "report.doc"), ".pdf"),
        (("run", "houses.csv"), "not valid TOML"),
        (("verify", "absent.py"), "absent.py"),
    ],
)
def test_bad_input_is_refused_before_any_solve(cli, monkeypatch, arguments, message):
    monkeypatch.setattr(fitting, "solve", None)
    status, out, err = cli(*arguments, "--json")
    assert (status, message in err, json.loads(out)["ok"]) == (2, True, False)


def test_compare_writes_reports_figures_and_tables(cli):
    flags = ("--out", "a/report.pdf", "--out", "a/table.tex", "--figures", "f", "--tables", "t")
    status, out, _ = cli("compare", *FIT[1:], "--model", "ridge", "--solver", "OSQP", *flags)
    assert (status, "All 2 answers are proven optimal" in out) == (0, True)
    assert all(
        Path(name).stat().st_size
        for name in ("a/report.pdf", "a/table.tex", "f/fit.pdf", "f/fit.png", "t/kkt.csv")
    )


def test_compare_takes_the_defaults_of_fit(cli):
    fitted = json.loads(cli(*FIT, "--model", "svr", "--json")[1])
    status, out, _ = cli("compare", *FIT[1:], "--model", "svr", "--model", "ridge", "--solver", "native")
    assert (status, fitted["notes"][-1] in out, "ridge(alpha=1)" in out) == (0, True, True)


def test_ctrl_c_leaves_an_earlier_report_whole(cli, monkeypatch):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    Path("report.pdf").write_text("earlier")
    monkeypatch.setattr(fitting, "solve", interrupt)
    assert cli("compare", *FIT[1:], "--out", "report.pdf")[0] == 130
    assert Path("report.pdf").read_text() == "earlier"


def test_long_work_shows_progress_but_compiling_is_not_work(monkeypatch, capsys):
    now = 0.0
    with monkeypatch.context() as patch:
        patch.setattr(time, "monotonic", lambda: now)
        patch.setattr(event, "timer", lambda: now)
        with progress():
            with event.trigger_event("numba:compiler_lock"):
                now += 4
            announce("after compiling")
            now += 4
            announce("after working")
    assert capsys.readouterr().err == "after working\n"


def test_demo(cli):
    assert cli("demo")[0] == 0
    assert Path("cvxreg-demo/diabetes.pdf").read_bytes().startswith(b"%PDF")


@pytest.mark.parametrize(
    ("arguments", "heavy"),
    [
        (["--help"], "numpy pandas scipy numba cvxpy sklearn matplotlib"),
        (list(FIT), "cvxpy sklearn matplotlib typst"),
    ],
)
def test_heavy_libraries_load_only_when_needed(tmp_path, arguments, heavy):
    script = (
        f"import atexit, sys, cvxreg.cli; atexit.register(lambda: print(*sys.modules)); "
        f"cvxreg.cli.main({arguments})"
    )
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, check=True
    )
    loaded = set(done.stdout.splitlines()[-1].split())
    assert "cvxreg.cli" in loaded
    assert not loaded & set(heavy.split())
