"""A model that the user states: as an estimator, in comparisons, on the command line and in studies."""

import json
import pickle
from pathlib import Path

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import cvxreg
from cvxreg.data import dataset as datasets
from cvxreg.data.generated import houses


def ridge(X, y, lam=1.0):
    w, b, r = cp.Variable(X.shape[1]), cp.Variable(), cp.Variable(len(y))
    return cp.Minimize(cp.sum_squares(r) / 2 + lam * cp.sum_squares(w) / 2), {"u": y - X @ w - b == r}


def ridge_dual(X, y, lam):
    u = cp.Variable(len(y))
    return cp.Maximize(y @ u - cp.sum_squares(u) / 2 - cp.sum_squares(X.T @ u) / (2 * lam)), [cp.sum(u) == 0]


def renamed_dual(X, y, lam):
    nu = cp.Variable(len(y))
    cost = cp.sum_squares(nu) / 2 + cp.sum_squares(X.T @ nu) / (2 * lam) + y @ nu
    return cp.Minimize(cost), [cp.sum(nu) == 0]


def wrong_dual(X, y, lam):
    objective, constraints = ridge_dual(X, y, lam)
    return objective / 2, constraints


def svr(X, y, C, epsilon=0.2):
    w, b, xi = cp.Variable(X.shape[1]), cp.Variable(), cp.Variable(len(y), nonneg=True)
    r = y - X @ w - b
    return cp.Minimize(cp.sum_squares(w) / 2 + C * cp.sum(xi)), [r <= epsilon + xi, -r <= epsilon + xi]


def quantile(X, y, sample_weight, tau=0.3):
    w, b = cp.Variable(X.shape[1]), cp.Variable()
    r = y - X @ w - b
    return cp.Minimize(sample_weight @ cp.maximum(tau * r, (tau - 1) * r))


def root_lasso(X, y, lam=2.0, *, p=2):
    w = cp.Variable(X.shape[1])
    return cp.Problem(cp.Minimize(cp.norm(y - X @ w, p) + lam * cp.norm1(w)))


@pytest.mark.parametrize("form", ["auto", "dual"])
@pytest.mark.parametrize(
    ("ours", "built_in", "weights"),
    [
        (cvxreg.Regressor(ridge, lam=3), cvxreg.Ridge(3), None),
        (cvxreg.Regressor(ridge, ridge_dual), cvxreg.Ridge(), None),
        (cvxreg.Regressor(svr, C=0.5), cvxreg.SVR("linear", 0.5, 0.2), None),
        (cvxreg.Regressor(quantile), cvxreg.QuantileRegressor(0.3, 0), np.arange(40) % 3 / 7),
    ],
)
def test_it_fits_what_the_built_in_model_does(sample, ours, built_in, weights, form):
    X, y = sample
    ours, built_in = clone(ours).set_params(form=form).fit(X, y, weights), built_in.fit(X, y, weights)
    assert ours.certificate_.ok and ours.form_ == form.replace("auto", "primal")
    assert ours.predict(X) == pytest.approx(built_in.predict(X), abs=1e-3)
    loaded = pickle.loads(pickle.dumps(ours))
    assert (loaded.predict(X) == ours.predict(X)).all()
    assert loaded.certificate_.verdict == ours.certificate_.verdict


def test_a_search_sets_its_parameters(sample):
    X, y = pd.DataFrame(sample[0], columns=list("abc")), sample[1]
    grid = {"regressor__lam": [0.1, 100], "regressor__p": [1, 2]}
    search = GridSearchCV(
        make_pipeline(StandardScaler(with_mean=False), cvxreg.Regressor(root_lasso)), grid, cv=2
    )
    scores = search.fit(X, y).cv_results_["mean_test_score"]
    assert search.best_params_["regressor__lam"] == 0.1 and scores[0] != pytest.approx(scores[1])
    assert search.best_estimator_[-1].intercept_ == 0
    assert repr(cvxreg.Regressor(svr, C=2)).endswith(")")


def test_sparse_data(sample, monkeypatch):
    monkeypatch.setattr(datasets, "SMALL", 0)
    X, y = sparse.csr_array(sample[0]), sample[1]
    assert cvxreg.Regressor(ridge).fit(X, y).coef_ == pytest.approx(cvxreg.Ridge().fit(X, y).coef_)


def test_a_comparison_holds_the_derived_dual_against_the_primal(sample):
    result = cvxreg.compare(
        [cvxreg.Regressor(root_lasso), cvxreg.Ridge()], *sample, ["CLARABEL", "SCS"], repeats=0
    )
    assert result.ok and "checked and accepted" in result.verdict
    assert result.table.form.tolist() == ["primal", "dual"] * 4
    assert (
        result.table.primal_dual_objective.max() < 1e-6 and result.table.primal_dual_predictions.max() < 1e-2
    )
    page = result.document().render("html").decode()
    assert "The dual was derived" in page and "proven optimal" not in page


def test_a_dual_that_gives_no_predictor_is_compared_by_its_optimum(sample):
    model = cvxreg.Regressor(ridge, renamed_dual)
    result = cvxreg.compare(model, *sample, repeats=0)
    assert result.ok and result.ran.primal_dual_objective.max() < 1e-6
    assert result.document().render("pdf").startswith(b"%PDF")
    with pytest.raises(cvxreg.InputError, match="No relation gives w"):
        model.set_params(form="dual").fit(*sample)
    model.set_params(relations={"w": lambda X, nu, lam: -X.T @ nu / lam})
    assert model.fit(*sample).coef_ == pytest.approx(cvxreg.Ridge().fit(*sample).coef_)


@pytest.mark.parametrize(
    "model",
    [
        cvxreg.Regressor(ridge, wrong_dual),
        cvxreg.Regressor(ridge, ridge_dual, {"w": lambda X, u: 2 * X.T @ u}),
    ],
)
def test_a_wrong_dual_or_relation_fails_its_row(sample, model):
    assert cvxreg.compare(model, *sample, "CLARABEL", repeats=0).table.certified.tolist() == [True, False]


def test_a_dual_that_cannot_be_derived_is_skipped_with_the_reason(sample):
    def trimmed(X, y):
        w = cp.Variable(X.shape[1])
        return cp.Minimize(cp.lambda_max(cp.diag(cp.hstack([y - X @ w, X @ w - y]))))

    table = cvxreg.compare(
        cvxreg.Regressor(trimmed), sample[0][:6], sample[1][:6], "CLARABEL", repeats=0
    ).table
    assert table.status.tolist()[1] == "skipped" and "none was derived" in table.note[1]


def fitting(prediction):
    def primal(X, y):
        w, b, c = cp.Variable(X.shape[1], name="w"), cp.Variable(name="b"), cp.Variable(name="c")
        return cp.Minimize(cp.sum_squares(prediction(X, w, b, c) - y))

    return primal


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (cvxreg.Regressor(fitting(lambda X, w, b, c: X @ w + c)), r"fits Xw \+ c"),
        (cvxreg.Regressor(fitting(lambda X, w, b, c: X @ w - b)), "fits Xw − b"),
        (cvxreg.Regressor(fitting(lambda X, w, b, c: (X - X.mean(axis=0)) @ w + b)), "centres X itself"),
        (cvxreg.Regressor(fitting(lambda X, w, b, c: X / X.std(axis=0) @ w + b)), "as given"),
        (cvxreg.Regressor(fitting(lambda X, w, b, c: X[:, 0] * c)), "it has c of size 1"),
        (cvxreg.Regressor(svr), "takes C, which has no value"),
        (cvxreg.Regressor(ridge, lamb=1), "Did you mean 'lam'"),
        (cvxreg.Regressor(ridge, lam=-1.0), "not convex"),
        (cvxreg.Regressor(ridge, solver="native"), "only for built-in"),
        (cvxreg.Regressor(lambda A, y: None), "named X and y"),
        (cvxreg.Regressor(lambda X, y, tol: None), "Regressor's own"),
        (cvxreg.Regressor("ridge"), "Expected a function"),
    ],
)
def test_nothing_is_guessed(sample, model, message):
    with pytest.raises(cvxreg.InputError, match=message):
        model.fit(*sample)


def test_weights_are_not_ignored_and_a_conflict_is_named(sample):
    with pytest.raises(cvxreg.InputError, match="sample_weight"):
        cvxreg.Regressor(ridge).fit(*sample, np.arange(40))

    def hard(X, y):
        w = cp.Variable(X.shape[1])
        return cp.Minimize(cp.norm(w)), {"tube": cp.abs(y - X @ w) <= 0.1}

    with pytest.raises(cvxreg.NotCertifiedError, match="cannot all hold: tube"):
        cvxreg.Regressor(hard).fit(*sample)


FILE = """
import cvxpy as cp

def primal(X, y, lam, power=2):
    w, b = cp.Variable(X.shape[1], nonneg=True), cp.Variable()
    return cp.Minimize(cp.norm(y - X @ w - b, power) + lam * cp.sum(w))
"""


def test_a_file_is_fitted_saved_and_compared(cli):
    houses().to_csv("t.csv", index=False)
    Path("mine.py").write_text(FILE)
    common = ["t.csv", "--target", "price", "--model", "mine.py", "--set", "lam=0.5"]
    status, out, _ = cli("fit", *common, "--json", "--save", "m.model", "--report", "r.html", "--standardize")
    found, saved = json.loads(out), cvxreg.load("m.model")
    assert (status, found["parameters"], found["certificate"]["proven"]) == (
        0,
        {"lam": 0.5, "power": 2},
        False,
    )
    assert saved.predict("t.csv") == pytest.approx(
        houses()[list(found["coef"])] @ list(found["coef"].values()) + found["intercept"]
    )
    assert saved.certificate.ok and not saved.certificate.proven and "Checked" in saved.certificate.verdict
    assert "Certified" not in cli("fit", *common)[1]

    status, out, _ = cli("compare", *common, "--solver", "CLARABEL", "--repeats", 0, "--json")
    assert (status, [row["form"] for row in json.loads(out)["table"]]) == (0, ["primal", "dual"])
    for flags, message in [
        (["--set", "lamb=1"], "--set lamb is not a parameter"),
        (["--set", "lam"], "NAME=VALUE"),
        (["--set", "lam=0,5"], "decimal point"),
        (["--set", "lam=much"], "mine.py, line 6"),
        (["--model", "absent.py"], "Cannot read"),
    ]:
        status, _, err = cli("fit", *common, *flags)
        assert (status, message in err, "Traceback" in err) == (2, True, False)


def test_a_study_finds_the_file_beside_it_and_notices_an_edit(tmp_path):
    (tmp_path / "mine.py").write_text(FILE)
    (study := tmp_path / "study.toml").write_text(
        'format = 2\ndata = {generated = "houses"}\nsplit = {folds = 2}\noutput = {formats = ["html"]}\n'
        '[[models]]\nmodel = "mine.py"\nlam = [0.1, 1e4]\n'
    )
    result = cvxreg.run_study(study)
    assert result.ok and result.best.model.lam == 0.1 and "proven" not in result.verdict
    assert ">proven<" not in (result.folder / "report.html").read_text()
    assert pickle.loads(pickle.dumps(result.best.model)) == result.best.model
    assert cvxreg.run_study(study).reused
    (tmp_path / "mine.py").write_text(FILE.replace("lam *", "2 * lam *"))
    assert not cvxreg.run_study(study).reused
    study.write_text(study.read_text().replace("lam =", "lamb ="))
    with pytest.raises(cvxreg.InputError, match="Did you mean 'lam'"):
        cvxreg.run_study(study)
