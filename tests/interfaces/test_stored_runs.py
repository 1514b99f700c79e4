"""The file of finished runs: damage, and formats older and newer."""

import shutil
import sqlite3
from contextlib import closing

import pandas as pd
import pytest

import cvxreg

STUDY = {
    "format": 1,
    "data": {"generated": "houses"},
    "models": [{"model": "svr", "kernel": "linear", "C": 10.0}],
    "split": {"folds": 2},
    "predict": {"points": [[1650, 3]]},
    "output": {"formats": []},
}


def sql(folder, statement):
    with closing(sqlite3.connect(folder / "runs.sqlite")) as connection, connection:
        return connection.execute(statement).fetchall()


@pytest.mark.parametrize(
    "damage",
    [
        "row = CAST(replace(row, '\"intercept\":', '\"intercept\":1') AS BLOB)",
        "row = substr(row, 1, 20)",
        "row = CAST(x'ff' AS TEXT)",
        "coef = zeroblob(length(coef))",
        "coef = NULL",
        "coef = 7",
        "multipliers = substr(multipliers, 2)",
        "checksum = NULL",
        "(row, coef, multipliers, checksum) = (SELECT row, coef, multipliers, checksum FROM runs LIMIT 1)",
    ],
)
def test_a_damaged_run_is_done_again(tmp_path, damage):
    first = cvxreg.run_study(STUDY, tmp_path)
    sql(tmp_path, f"UPDATE runs SET {damage} WHERE rowid = 3")
    second = cvxreg.run_study(STUDY, tmp_path)
    assert second.reused == 2
    pd.testing.assert_frame_equal(second.predictions, first.predictions)
    assert cvxreg.run_study(STUDY, tmp_path).reused == 3


def test_a_newer_format_is_refused_and_left_alone(tmp_path):
    sql(tmp_path, "PRAGMA user_version = 2")
    before = (tmp_path / "runs.sqlite").read_bytes()
    with pytest.raises(cvxreg.InputError, match=r"has format 2.*Upgrade cvxreg"):
        cvxreg.run_study(STUDY, tmp_path)
    assert (tmp_path / "runs.sqlite").read_bytes() == before


def test_no_run_of_format_0_is_reused_whatever_its_key(tmp_path):
    cvxreg.run_study(STUDY, tmp_path)
    sql(tmp_path, "ALTER TABLE runs DROP COLUMN checksum")
    sql(tmp_path, "PRAGMA user_version = 0")
    assert [cvxreg.run_study(STUDY, tmp_path).reused for _ in range(2)] == [0, 3]


def test_a_study_stored_by_the_first_release_keeps_its_runs_and_its_predictions(shared, tmp_path):
    (folder := tmp_path / "study-output").mkdir()
    for name in ("study.toml", "study-output/runs.sqlite"):
        shutil.copyfile(shared / "cases/stored" / name, tmp_path / name)
    everything = "SELECT key, row, coef, multipliers FROM runs"
    stored = set(sql(folder, everything))
    for reused in (0, len(stored)):
        result = cvxreg.run_study(tmp_path / "study.toml")
        assert (result.ok, result.reused) == (True, reused)
        predicted = result.predictions.prediction.tolist()
        assert predicted == pytest.approx([301043.111936, 301986.145075, 306248.694141])
    assert stored < set(sql(folder, everything))
    assert sql(folder, "PRAGMA user_version") == [(1,)]
