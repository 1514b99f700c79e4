"""Defaults from the data, tuning, held-out scores and cautions, as `cvxreg fit` gives them."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.metrics import r2_score
from sklearn.model_selection import KFold, TimeSeriesSplit, train_test_split

from cvxreg import fitting, models
from cvxreg.cli.arguments import named_models, suited_models
from cvxreg.data.dataset import dataset
from cvxreg.data.design import design, load
from cvxreg.data.generated import friedman, houses
from cvxreg.solvers.attempts import Settings
from cvxreg.studies import splits
from cvxreg.studies.schema import Split
from cvxreg.studies.single import Recipe, fit_table

WITH_UNITS = [name for name, kind in models.MODELS.items() if kind.with_units]


@pytest.fixture
def fit(cli):
    def run(frame, *flags):
        frame.to_csv("t.csv", index=False)
        status, out, err = cli("fit", "t.csv", "--target", frame.columns[-1], "--json", *flags)
        assert status == 0, err
        return json.loads(out)

    return run


def test_the_default_svr_comes_from_the_robust_spread(fit):
    frame = houses()
    s = 1.4826 * (frame.price - frame.price.median()).abs().median()
    found = fit(frame, "--model", "svr")
    assert found["parameters"] == pytest.approx(
        {"kernel": "rbf", "C": 3 * s, "epsilon": s / 10, "gamma": 0.25}
    )
    assert f"C = {3 * s:.6g}" in " ".join(found["notes"])
    tied = frame.assign(price=frame.price.where(frame.index < 10, 0))
    assert fit(tied, "--model", "svr")["parameters"]["C"] == pytest.approx(3 * tied.price.std(ddof=0))


@pytest.mark.parametrize("flag", ["--C=1", "--epsilon=0.1", "--gamma=scale"])
def test_one_value_with_units_keeps_the_fixed_defaults(fit, flag):
    found = fit(houses(), "--model", "svr", flag)
    assert found["parameters"] == {"kernel": "rbf", "C": 1, "epsilon": 0.1, "gamma": "scale"}
    assert not found["notes"]


@pytest.mark.parametrize("name", WITH_UNITS)
def test_a_change_of_units_changes_no_score(fit, name):
    frame = houses()
    other = frame.assign(area=frame.area / 10.76 + 5, price=frame.price / 1e8 + 1)
    first, second = (fit(table, "--model", name)["scores"]["r2"] for table in (frame, other))
    assert first > 0.6
    assert second == pytest.approx(first, abs=1e-4)
    if name != "nu-svr":  # the slowest, and its ladders are SVR's
        first, second = (fit(table, "--model", name, "--tune")["tuning"] for table in (frame, other))
        assert second["selection_error"] * 1e8 == pytest.approx(first["selection_error"], rel=1e-4)


def test_compared_models_each_get_their_own_defaults():
    data = dataset(houses()[["area", "bedrooms"]], houses().price)
    (svr, ridge), noted, standardize = suited_models(named_models(["svr", "ridge"], {}), data, None)
    assert (svr.C, ridge.alpha, standardize, len(noted.notes)) == (3 * data.y_scale, 1, [True, False], 1)
    assert suited_models(named_models(["svr", "ridge"], {}), data, True)[2] == [True, True]


def test_the_default_svr_beats_least_squares_on_real_tables(shared):
    for file, target in (
        ("concrete.csv", 9),
        ("winequality-red.csv", "quality"),
        ("abalone_scale.libsvm", None),
    ):
        whole = load(shared / "data/real" / file, target)
        frame = pd.DataFrame(whole.X).add_prefix("x").assign(y=whole.y)
        train, test = train_test_split(frame, test_size=0.25, random_state=0)
        made = design(train, "y")
        plain, svr = (
            fit_table(Recipe(kind, {}, Settings()), made, "", made.encoding.read(test)).held_out.scores["r2"]
            for kind in (models.LeastSquares, models.SVR)
        )
        assert svr > plain


@given(st.integers(4, 12), st.integers(1, 15), st.booleans(), st.sampled_from([1e-6, 0.1, 50.0]))
def test_ridges_leave_one_out_is_exact(n, p, intercept, alpha):
    rng = np.random.default_rng(n * p)
    X, y, s = rng.normal(3, 1, (n, p)), rng.normal(5, 1, n), rng.uniform(0.5, 2, n)
    model, expected = models.Ridge(intercept, alpha), []
    for k in range(n):
        peer = Ridge(alpha, fit_intercept=intercept, solver="svd").fit(
            *(np.delete(v, k, 0) for v in (X, y, s))
        )
        expected.append(y[k] - peer.predict(X[[k]])[0])
    assert model.leave_one_out(dataset(X, y, s))(model) == pytest.approx(expected, rel=1e-6, abs=1e-8)


def test_the_search_goes_past_its_first_range_and_encloses_its_best(fit):
    x = np.linspace(0, 6, 150)
    wiggly = pd.DataFrame({"x": x, "y": np.sin(6 * x) + np.random.default_rng(0).normal(0, 0.2, 150)})
    found = fit(wiggly, "--model", "svr", "--tune")
    gammas, chosen = [row["gamma"] for row in found["tuning"]["tried"]], found["parameters"]["gamma"]
    assert 10 < chosen < max(gammas)
    assert found["held_out"]["r2"] > 0.8 > fit(wiggly, "--model", "svr")["scores"]["r2"]
    assert (found["certificate"]["ok"], found["certificate"]["tol"]) == (True, 1e-6)


def test_a_candidate_far_behind_is_dropped_early_and_never_wins(fit):
    search = fit(friedman(rows=1000), "--model", "svr", "--tune")["tuning"]
    tried = pd.DataFrame(search["tried"])
    assert tried.estimated.any()
    assert search["fits"] == 2 * tried.estimated.sum() + 5 * (~tried.estimated).sum()
    assert (
        search["selection_error"] == tried.error[~tried.estimated].min() < tried.error[tried.estimated].min()
    )


def test_a_given_value_is_not_tuned(fit):
    found = fit(houses(), "--model", "svr", "--tune", "--C", "1e5")
    assert (found["parameters"]["C"], list(found["tuning"]["chosen"])) == (1e5, ["gamma"])


def test_a_quantile_is_tuned_and_judged_by_its_own_loss(fit):
    found = fit(friedman(), "--model", "quantile", "--quantile", "0.98", "--tune")
    assert found["scores"]["r2"] < 0
    assert (found["tuning"]["criterion"], found["cautions"]) == ("pinball loss", [])
    assert found["tuning"]["selection_error"] < 0.3


@pytest.mark.parametrize("flags", [[], ["--ordered"]])
def test_no_held_out_row_reaches_the_fit_that_predicts_it(fit, flags):
    frame = friedman(rows=60)
    test = splits.holdout(Split(ordered=bool(flags)), 60, None).test
    frame.iloc[test].to_csv("test.csv", index=False)
    outer = fit(frame, "--model", "lasso", "--tune", *flags)["held_out"]
    apart = fit(frame.drop(index=test), "--model", "lasso", "--tune", "--test", "test.csv", *flags)[
        "held_out"
    ]
    assert outer["rmse"] == pytest.approx(apart["rmse"])


def test_a_test_file_is_scored_and_its_bad_rows_are_counted(fit):
    train, test = houses(), houses(1)
    peer = LinearRegression().fit(train.iloc[:, :2], train.price)
    expected = r2_score(test.price[2:], peer.predict(test.iloc[2:, :2]))
    test.loc[0, "area"] = test.loc[1, "price"] = np.nan
    test.iloc[:, ::-1].to_csv("test.csv", index=False)
    found = fit(train, "--test", "test.csv")
    assert (found["held_out"]["r2"], found["held_out"]["rows"]) == (pytest.approx(expected), 48)
    assert "'area' is missing in 1 row (line 2)" in " ".join(found["notes"])
    assert "1 row with no target" in " ".join(found["notes"])


def test_groups_expose_a_model_that_only_remembers_them(fit):
    rng = np.random.default_rng(0)
    people = pd.DataFrame(rng.normal(size=(30, 5))).add_prefix("x").rename_axis("person").reset_index()
    visits = people.loc[people.index.repeat(4)]
    assert fit(visits, "--model", "svr", "--tune", "--exclude", "person")["held_out"]["r2"] > 0.9
    grouped = fit(visits, "--model", "svr", "--group", "person")
    assert grouped["held_out"]["r2"] < 0.1
    assert "no better than the mean" in grouped["cautions"][0]


def test_a_group_typed_two_ways_is_one_and_is_no_feature():
    frame = pd.DataFrame({"g": ["Oslo", "Rome", "oslo ", None], "x": [1, 2, 3, 4], "y": [1, 2, 4, 8]})
    made = design(frame, "y", group="g")
    assert (made.groups.tolist(), made.feature_names) == ([0, 1, 0], ["x"])


@given(st.integers(7, 60), st.integers(2, 6), st.integers(0, 9), st.booleans())
def test_folds_are_scikit_learns(n, count, seed, shuffle):
    rows, state = np.arange(n), seed if shuffle else None
    for split, expected in (
        (
            Split(folds=count, seed=seed, shuffle=shuffle),
            KFold(count, shuffle=shuffle, random_state=state).split(rows),
        ),
        (Split(folds=count, ordered=True), TimeSeriesSplit(count).split(rows)),
        (
            Split(holdout=0.3, seed=seed, shuffle=shuffle),
            [train_test_split(rows, test_size=0.3, shuffle=shuffle, random_state=state)],
        ),
    ):
        found = [(fold.train(n).tolist(), fold.test.tolist()) for fold in splits.folds(split, n)]
        assert found == [(sorted(train), sorted(test)) for train, test in expected]


@given(st.lists(st.integers(0, 9), min_size=8).filter(lambda groups: len(set(groups)) > 2))
def test_no_group_is_split_and_an_inner_fold_never_sees_the_outer(groups):
    groups, n = np.array(groups), len(groups)
    folds, (outer, inner) = splits.folds(Split(), n, groups), splits.nested(Split(), n, groups)
    assert sorted(np.concatenate([fold.test for fold in folds])) == list(range(n))
    for fold in (*folds, outer, inner):
        assert not set(groups[fold.test]) & set(groups[fold.train(n)])
    assert not {*inner.test, *inner.train(n)} & set(outer.test)


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        ("--model svr", ""),
        ("--model lasso", ""),
        ("--model svr --C 1", "no better than the mean"),
        ("--model svr --C 1", "flat: C = 1 is small"),
        ("--model svr --C 1e5 --epsilon 1e6", "flat: ε = 1e+06"),
        ("--model svr --C 1e5 --gamma 1e-15", "flat: γ = 1e-15 is so small"),
        ("--model svr --C 1e6 --gamma 10", "γ = 10 is so large"),
        ("--model lasso --alpha 1e12", "flat: alpha"),
    ],
)
def test_cautions_name_the_cause(fit, flags, said):
    cautions = " ".join(fit(houses(), *flags.split())["cautions"])
    assert said in cautions if said else not cautions


def test_a_fit_that_is_too_good_or_only_noise_is_said_beside_the_proof(fit, cli):
    frame = houses()
    frame.insert(0, "thousands", frame.price / 1000)
    assert "'thousands' copies the target" in fit(frame, "--model", "svr")["cautions"][0]
    lines = cli("fit", "t.csv", "--target", "price")[1].splitlines()
    assert lines[[line[:9] for line in lines].index("Certified") + 1].startswith("Caution: 'thousands'")
    noise = pd.DataFrame(np.random.default_rng(1).normal(size=(60, 9))).add_prefix("x")
    assert "no better than the mean" in fit(noise)["cautions"][0]
    assert "computed from the features" in fit(noise.assign(y=noise.x0 + noise.x1))["cautions"][0]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--tune", "no parameter to tune"),
        ("--model ridge --alpha 1 --tune", "Leave one out"),
        ("--group bedrooms --ordered", "not both"),
        ("--group street", "needs at least 2 groups"),
        ("--group nowhere", "Unknown column"),
        ("--test new.csv", "has no column 'price'"),
        ("--test new.csv --save new.csv", "overwrite the input"),
        ("--save a.json --report a.json", "Two outputs"),
        ("--report a.doc", ".pdf"),
    ],
)
def test_bad_input_is_refused_before_any_solve(cli, monkeypatch, flags, message):
    houses().assign(street=7).to_csv("t.csv", index=False)
    Path("new.csv").write_text("area,bedrooms,street\n1000,2,7\n")
    monkeypatch.setattr(fitting, "solve", None)
    status, _, err = cli("fit", "t.csv", "--target", "price", *flags.split())
    assert (status, message in err) == (2, True)


def test_a_search_with_no_proof_is_an_error(cli, monkeypatch):
    houses().to_csv("t.csv", index=False)
    solve = fitting.solve
    monkeypatch.setattr(fitting, "solve", lambda *given: replace(solve(*given), answer=None))
    status, _, err = cli("fit", "t.csv", "--target", "price", "--model", "svr", "--tune")
    assert (status, "no parameters that could be proven" in err) == (1, True)


def test_the_report_has_residuals_and_the_validation_curve(fit):
    found = fit(houses(), "--model", "svr", "--tune", "--report", "r.html", "--report", "r.json")
    page = Path("r.html").read_text("utf-8")
    assert all(words in page for words in ("t.csv", "Residuals", "validation curve", "optimistic"))
    assert json.loads(Path("r.json").read_text())["held_out"] == found["held_out"]
