"""Study format 2: its defaults, its splits, its honest scores, its saved model and its several data sets."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.metrics import mean_absolute_error, r2_score, root_mean_squared_error
from sklearn.model_selection import KFold, LeaveOneGroupOut, TimeSeriesSplit

import cvxreg
from cvxreg.data.generated import houses
from cvxreg.studies import splits
from cvxreg.studies.schema import Split

PLAIN, RIDGE = {"model": "least-squares"}, {"model": "ridge", "alpha": [0.1, 1e7, 1e9]}


def study(*models, **sections):
    base = {"format": 2, "data": {"generated": "houses"}, "models": list(models), "output": {"formats": []}}
    return base | sections


def written(frame, path):
    frame.to_csv(path, index=False)
    return str(path)


def test_format_1_keeps_its_meaning_and_format_2_takes_defaults_from_the_data():
    old, kept, new = (
        cvxreg.run_study(study({"model": "svr"}, **keys))
        for keys in ({"format": 1}, {"defaults": "fixed"}, {})
    )
    fixed = {"C": 1.0, "epsilon": 0.1, "gamma": "scale", "standardize": False}
    assert fixed.items() <= old.best.columns.items()
    assert kept.best.columns == old.best.columns
    assert "no better than the mean" in old.verdict
    assert (new.best.standardize, new.best.model.C) == (True, 3 * new.data.y_scale)
    assert "Defaults from the data" in new.notes[-1]
    assert new.summary.r2[0] > 0.5
    assert not cvxreg.run_study(study({"model": "svr"}, preprocess={"standardize": False})).best.standardize


@pytest.mark.parametrize(
    ("split", "splitter"),
    [
        ({"folds": 50}, KFold(50)),
        ({"folds": 7}, KFold(7, shuffle=True, random_state=0)),
        ({"ordered": True}, TimeSeriesSplit()),
        ({"group": "street"}, LeaveOneGroupOut()),
    ],
)
def test_errors_are_pooled_before_the_root(tmp_path, split, splitter):
    frame = houses().assign(w=np.arange(50) % 3 + 1, street=np.arange(50) ** 2 % 7)
    X, y, w = frame[["area", "bedrooms"]].to_numpy(), frame.price.to_numpy(), frame.w.to_numpy()
    predicted = np.full(50, np.nan)
    for train, test in splitter.split(X, y, frame.street if "group" in split else None):
        predicted[test] = LinearRegression().fit(X[train], y[train], w[train]).predict(X[test])
    held = ~np.isnan(predicted)
    data = {
        "file": written(frame, tmp_path / "t.csv"),
        "target": "price",
        "weights": "w",
        "exclude": "street",
    }
    found = cvxreg.run_study(study(PLAIN, data=data, split=split)).summary.iloc[0]
    for name, metric in (("rmse", root_mean_squared_error), ("mae", mean_absolute_error), ("r2", r2_score)):
        assert found[name] == pytest.approx(metric(y[held], predicted[held], sample_weight=w[held]))


def test_stored_runs_are_not_reused_under_other_groups(tmp_path):
    frame = houses().assign(a=np.arange(50) % 5, b=np.arange(50) // 10)
    data = {"file": written(frame, tmp_path / "t.csv"), "target": "price", "features": "area"}
    splits = ({"group": "a"}, {"group": "b"}, {"ordered": True}, {"group": "a"})
    reused = [cvxreg.run_study(study(PLAIN, data=data, split=split), tmp_path).reused for split in splits]
    assert reused == [0, 1, 1, 6]  # the fit to every row is shared


def test_the_winner_is_labelled_and_its_honest_figure_ignores_the_rows_it_is_scored_on(tmp_path):
    frame, test = houses(), splits.holdout(Split(), 50, None).test
    result = cvxreg.run_study(study(RIDGE))
    assert "optimistic" in result.verdict
    assert f"{result.held_out.scores['rmse']:,.6g}" in result.verdict
    frame.loc[test, "price"] *= -9
    spoilt = cvxreg.run_study(
        study(RIDGE, data={"file": written(frame, tmp_path / "t.csv"), "target": "price"})
    )
    assert spoilt.best.label != result.best.label
    np.testing.assert_array_equal(spoilt.held_out.predicted, result.held_out.predicted)
    assert "optimistic" not in cvxreg.run_study(study(PLAIN)).verdict


def test_the_best_model_is_saved_and_scored_on_the_test_file(tmp_path):
    new = houses(1)
    data = {"generated": "houses", "test": written(new, tmp_path / "test.csv")}
    content = study(
        RIDGE,
        {"model": "svr", "kernel": "poly"},
        data=data,
        predict={"file": data["test"]},
        preprocess={"polynomial": 2, "standardize": True},
    )
    for _ in range(2):  # and from stored runs
        result, model = cvxreg.run_study(content, tmp_path), cvxreg.load(tmp_path / "best.model")
        predicted = model.predict(new)
        assert model.certificate.ok
        assert (
            predicted.tolist() == result.predictions.query("model == @result.best.label").prediction.tolist()
        )
        assert result.held_out.scores["r2"] == pytest.approx(r2_score(new.price, predicted))
        (tmp_path / "best.model").unlink()


def test_a_point_that_cannot_be_predicted_is_explained(tmp_path):
    data = {"file": written(houses().assign(side=["n", "s"] * 25), tmp_path / "t.csv"), "target": "price"}
    points = [{"area": 900, "bedrooms": 2, "side": side} for side in "wn"]
    result = cvxreg.run_study(study(PLAIN, data=data, predict={"points": points}))
    assert result.predictions.prediction.isna().tolist() == [True, False]
    assert "never saw ('w')" in result.notes[-1]


def test_several_data_sets_share_one_report_and_one_profile(tmp_path):
    sets = [{"file": written(houses(), tmp_path / "town.csv"), "target": "price"}, {"generated": "wave"}]
    model = {"model": "ridge", "solver": ["native", "closed-form"], "standardize": True}
    output = {"formats": ["json"], "figures": ["performance-profile"]}
    result = cvxreg.run_study(study(model, data=sets, split={"folds": 2}, output=output), tmp_path)
    alone = cvxreg.run_study(study(model, data=sets[1], split={"folds": 2}))
    pd.testing.assert_series_equal(result["wave"].summary.rmse, alone.summary.rmse)
    assert result.table.data.tolist() == ["town"] * 6 + ["wave"] * 6
    assert "6 problems on 2 data sets" in next(
        block.caption
        for block in result.document().blocks
        if getattr(block, "name", "") == "performance-profile"
    )
    assert [cvxreg.load(path).target for path in sorted(tmp_path.glob("*.model"))] == ["price", "y"]
    origin = json.loads((tmp_path / "report.json").read_text())["origins"]["town"]
    assert (origin["File"], origin["Preprocessing"]) == (sets[0]["file"], "standardised")


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"data": [{"generated": "wave"}] * 2}, "Two data sets are called 'wave'"),
        ({"data": [{"generated": "wave"}, {"flie": "a"}]}, r"data\[2\]: Unknown key"),
        ({"data": {"flie": "a"}}, "data: Unknown key"),
        ({"split": {"group": "bedrooms", "ordered": True}}, "not both"),
        ({"split": {"group": "bedrooms", "folds": 9}}, "groups are too few"),
    ],
)
def test_mistakes_are_named(keys, message):
    with pytest.raises(cvxreg.InputError, match=message):
        cvxreg.run_study(study(PLAIN, **keys))
