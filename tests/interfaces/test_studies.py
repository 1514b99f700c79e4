import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

import cvxreg
from cvxreg import fitting
from cvxreg.data.generated import houses
from cvxreg.studies.schema import FIGURES, read_study

STUDIES = Path(__file__).parents[2] / "problems" / "studies"
RIDGE = {"model": "ridge", "alpha": [0.1, 10]}
SVR = {"model": "svr", "C": [1e3, 1e5, 1e4], "epsilon": 1e4}


def study(*models, **sections):
    base = {
        "format": 1,
        "data": {"generated": "houses"},
        "preprocess": {"standardize": True},
        "output": {"formats": []},
    }
    return base | {"models": list(models or (RIDGE, SVR))} | sections


def results(result):
    return result.table.drop(columns=["seconds", "parallel"])


@pytest.mark.parametrize("path", sorted(STUDIES.glob("*.toml")), ids=lambda path: path.stem)
def test_each_study_to_copy_runs_and_draws_what_it_names(path, tmp_path):
    result = cvxreg.run_study(path, tmp_path)
    assert result.ok
    assert "generated" in result.data.notes[0]
    assert (tmp_path / "report.pdf").read_bytes().startswith(b"%PDF")
    assert {figure.stem for figure in tmp_path.glob("figures/*.png")} - {"scores"} == set(
        result.study.output.figures
    )


def test_a_flag_points_a_study_at_other_files(shared, cli):
    files = shared / "data/stanford"
    assert (
        cli(
            "run",
            STUDIES / "houses.toml",
            "--data",
            files / "ex3x.dat",
            "--target-file",
            files / "ex3y.dat",
            "--out",
            "out",
        )[0]
        == 0
    )
    assert pd.read_csv("out/tables/predictions.csv")["least-squares"][0] == pytest.approx(293081.464335)


def test_scores_are_held_out_and_preprocessing_is_fitted_in_each_fold():
    result = cvxreg.run_study(study(RIDGE | {"polynomial": 2}))
    X, y = houses().drop(columns="price"), houses().price
    for alpha in RIDGE["alpha"]:
        pipeline = make_pipeline(PolynomialFeatures(2, include_bias=False), StandardScaler(), Ridge(alpha))
        rows = result.table.query("alpha == @alpha and fold != 'all'")
        for column, scoring in (
            ("rmse", "neg_root_mean_squared_error"),
            ("mae", "neg_mean_absolute_error"),
            ("r2", "r2"),
        ):
            expected = cross_val_score(
                pipeline, X, y, cv=KFold(5, shuffle=True, random_state=0), scoring=scoring
            )
            assert rows[column].tolist() == pytest.approx(-expected if "neg" in scoring else expected)
    assert result.best.label == result.summary.model.iloc[0]
    assert result.best.label in result.verdict


def test_paths_are_relative_to_the_file_and_points_are_predicted(tmp_path):
    houses().to_csv(tmp_path / "h.csv", index=False, sep=";")
    (tmp_path / "s.toml").write_text(
        'format = 1\n[data]\nfile = "h.csv"\ntarget = "price"\nsep = ";"\n[[models]]\nmodel = '
        '"svr"\nC = 1e5\n'
        "[split]\nholdout = 0.3\n[predict]\npoints = [{bedrooms = 3, area = "
        '1650}]\n[output]\nformats = ["json"]'
    )
    result = cvxreg.run_study(tmp_path / "s.toml")
    expected = cvxreg.SVR(C=1e5).fit(houses().to_numpy()[:, :2], houses().price).predict([[1650, 3]])
    assert result.predictions.prediction.tolist() == pytest.approx(expected)
    assert result.table.test_rows.tolist() == [15, 0]
    assert (tmp_path / "s-output/report.json").exists()


def test_a_changed_study_redoes_only_what_changed(tmp_path):
    assert cvxreg.run_study(study(), tmp_path).reused == 0
    changed = cvxreg.run_study(study(RIDGE, SVR | {"C": [*SVR["C"], 1e6]}), tmp_path)
    assert (changed.reused, len(changed.table)) == (30, 36)
    assert cvxreg.run_study(study(data={"generated": "houses", "seed": 1}), tmp_path).reused == 0
    assert cvxreg.run_study(study(split={"seed": 1}), tmp_path).reused == 0


@pytest.mark.skipif(os.name != "posix", reason="needs SIGKILL")
def test_a_killed_study_resumes_to_the_same_results(tmp_path):
    script = f"""
import os, signal, cvxreg
from cvxreg.progress import listening
with listening(lambda message: message.startswith("17 of") and os.kill(os.getpid(), signal.SIGKILL)):
    cvxreg.run_study({study()}, {str(tmp_path)!r})
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == -signal.SIGKILL
    resumed = cvxreg.run_study(study(), tmp_path)
    assert resumed.reused == 17
    pd.testing.assert_frame_equal(results(resumed), results(cvxreg.run_study(study())), check_exact=True)


@pytest.mark.parametrize("solver", ["auto", "CLARABEL"])
def test_parallel_runs_are_marked_and_equal(solver):
    serial, parallel = (cvxreg.run_study(study(SVR | {"solver": solver}), jobs=jobs) for jobs in (1, 2))
    pd.testing.assert_frame_equal(results(serial), results(parallel), check_exact=True)
    assert (serial.table.parallel.any(), parallel.table.parallel.any()) == (False, True)


def test_a_cluster_gives_the_same_results():
    distributed = pytest.importorskip("distributed", reason="the dask extra is not installed")
    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ) as cluster:
        remote = cvxreg.run_study(study(), scheduler=cluster.scheduler_address)
        assert cluster.scheduler.n_tasks > 0
    pd.testing.assert_frame_equal(results(remote), results(cvxreg.run_study(study())), check_exact=True)


def test_one_failed_run_never_loses_the_rest(tmp_path, monkeypatch):
    solve = fitting.solve
    with monkeypatch.context() as patch:
        patch.setattr(
            fitting,
            "solve",
            lambda instance, *rest: 1 / 0 if instance.model.C == 1e4 else solve(instance, *rest),
        )
        result = cvxreg.run_study(study(SVR, output={"figures": list(FIGURES)}), tmp_path)
    assert (result.ok, result.table.certified.sum()) == (False, 12)
    assert result.table.query("not certified").note.str.contains("ZeroDivisionError").all()
    assert cvxreg.run_study(study(SVR), tmp_path).ok


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (study(splitt={}), "Unknown key 'splitt'. Did you mean 'split'"),
        (study({"model": "ridge", "alpah": 1}), r"models\[1\]: Unknown key 'alpah'. Did you mean 'alpha'"),
        (study({"model": "svr", "C": [1, -1]}), r"models\[1\]: C must be"),
        (study({"model": "svr", "C": {"from": 1, "to": 2, "cuont": 3}}), "Did you mean 'count'"),
        (study(output={"figures": ["ridge_path"]}), "Did you mean 'ridge-path'"),
        (study(split={"folds": 51}), "too few"),
        (study(split={"folds": "five"}), "split.folds"),
        (study(predict={"points": [[1]]}), "area, bedrooms"),
        (study(format=3), "reads formats 1 to 2"),
        (study(RIDGE | {"polynomial": 5000}), "Lower the degree"),
        (
            study(
                {
                    "model": "svr",
                    **{name: {"from": 1, "to": 2, "count": 9999} for name in ("C", "gamma", "epsilon")},
                }
            ),
            "limit is 100,000",
        ),
    ],
)
def test_mistakes_are_named(content, message):
    with pytest.raises(cvxreg.InputError, match=message):
        cvxreg.run_study(content)


KEYS = {
    "data": "file generated seed target features weights sep skip header missing categorical format",
    "preprocess": "standardize polynomial",
    "split": "folds holdout shuffle seed sizes",
    "predict": "points file",
    "models": "model name solver form tol max_iter solver_options alpha fit_intercept polynomial",
    "gradient_descent": "learning_rates iterations",
}
scalars = (
    st.integers(-2, 4)
    | st.floats()
    | st.booleans()
    | st.text(max_size=3)
    | st.sampled_from(["svr", "area", 10**30])
)
values = st.recursive(
    scalars,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["from", "area"]), inner),
)


@pytest.mark.parametrize("section", KEYS)
@given(st.data())
def test_any_value_gives_a_result_or_a_message(section, data):
    content = study(dict(RIDGE))
    table = content["models"][0] if section == "models" else content.setdefault(section, {})
    table[data.draw(st.sampled_from(KEYS[section].split()))] = data.draw(values)
    with suppress(cvxreg.InputError):
        assert len(cvxreg.run_study(content).table)


@given(
    st.integers(0, 800),
    st.integers(0, 30),
    st.binary(max_size=6) | st.text("[]{}=\"'.,\n-09e", max_size=6).map(str.encode),
)
def test_a_damaged_file_gives_a_study_or_a_message(tmp_path_factory, at, length, insert):
    whole, path = (STUDIES / "houses.toml").read_bytes(), tmp_path_factory.getbasetemp() / "damaged.toml"
    path.write_bytes(whole[:at] + insert + whole[at + length :])
    with suppress(cvxreg.InputError):
        assert read_study(path).format == 2


class Fatal:
    """Kills the worker that receives it."""

    def __reduce__(self):
        return os._exit, (1,)

    def __repr__(self):
        return "Fatal"


def test_a_run_that_kills_its_worker_loses_no_other():
    fatal = {"model": "ridge", "solver": "SCS", "solver_options": {"x": Fatal()}}
    result = cvxreg.run_study(study(fatal, RIDGE | {"solver": "OSQP"}, split={"folds": 0}), jobs=2)
    assert result.table.certified.tolist() == [False, True, True]
    assert "died" in result.table.note[0]
