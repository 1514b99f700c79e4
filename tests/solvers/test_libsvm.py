import json

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import svm
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import laplacian_kernel

import cvxreg
from cvxreg.data import dataset as datasets

KERNELS = [
    {"kernel": "linear"},
    {},
    {"kernel": "poly", "coef0": 1.0, "degree": 2},
    {"kernel": laplacian_kernel},
]


@pytest.mark.parametrize("kind", [cvxreg.SVR, cvxreg.NuSVR])
@pytest.mark.parametrize("kernel", KERNELS, ids=["linear", "rbf", "poly", "function"])
@pytest.mark.parametrize("stored", [np.asarray, sparse.csr_array], ids=["dense", "sparse"])
def test_it_reaches_our_optimum(sample, kind, kernel, stored, monkeypatch, capfd):
    monkeypatch.setattr(datasets, "SMALL", 0)
    X, y, weights = stored(sample[0]), sample[1], np.arange(40) % 3
    theirs = kind(solver="libsvm", tol=1e-5, **kernel).fit(X, y, weights)
    assert (theirs.solver_, theirs.form_, theirs.certificate_.ok) == ("LIBSVM", "dual", True)
    assert theirs.predict(X) == pytest.approx(kind(**kernel).fit(X, y, weights).predict(X), abs=1e-2)
    assert capfd.readouterr() == ("", "")


def test_an_offset_and_small_units_are_no_obstacle(sample):
    X, y = sample
    assert cvxreg.SVR("linear", 1e-6, 1e-7, solver="LIBSVM", tol=1e-5).fit(X + 1e6, 1e-6 * y).certificate_.ok


def test_at_its_defaults_it_gives_scikit_learns_own_answer(sample):
    result = cvxreg.compare(cvxreg.SVR(), *sample, "LIBSVM", solver_defaults=True, rescale=False, repeats=0)
    (row,), theirs = result.table.itertuples(), svm.SVR().fit(*sample)
    assert (row.iterations, row.attempts, row.settings) == (theirs.n_iter_, 1, "centred=False")
    assert result.entries[0].best.answer.predictor.dual_coef == pytest.approx(theirs.dual_coef_[0])
    assert (row.status, row.certified) == ("optimal", False)


def test_limits_and_options(sample):
    with pytest.warns(ConvergenceWarning, match="user_limit"):
        assert cvxreg.SVR(solver="LIBSVM", max_iter=3).fit(*sample).n_iter_ == 3
    assert cvxreg.SVR(solver="LIBSVM", solver_options={"shrinking": False}).fit(*sample).certificate_.ok
    for estimator, message in [
        (cvxreg.SVR(solver_options={"C": 2}), "Unknown LIBSVM option 'C'"),
        (cvxreg.SVR(solver_options={"tol": -1}), "'tol' parameter"),
        (cvxreg.SVR(form="primal"), "does not solve the primal"),
        (cvxreg.Ridge(), "does not apply"),
    ]:
        with pytest.raises(cvxreg.InputError, match=message):
            estimator.set_params(solver="LIBSVM").fit(*sample)


def test_in_the_cli_and_a_study(sample, cli):
    pd.DataFrame(sample[0], columns=list("abc")).assign(y=sample[1]).to_csv("data.csv", index=False)
    common = ["data.csv", "--target", "y", "--model", "svr", "--solver", "libsvm", "--json"]
    assert cli("fit", *common)[0] == 0
    _, out, _ = cli("compare", *common, "--model", "ridge")
    assert [row["status"] for row in json.loads(out)["table"]] == ["optimal", "skipped"]
    data, models = {"file": "data.csv", "target": "y"}, [{"model": "svr", "solver": "libsvm"}]
    table = cvxreg.run_study({"format": 1, "data": data, "models": models}).table
    assert (set(table.solved_by), table.certified.all()) == ({"LIBSVM"}, True)


def test_it_is_stopped_at_the_time_limit():
    X = np.random.default_rng(0).normal(size=(2000, 5)) * 1e3
    row = cvxreg.compare(cvxreg.SVR("linear"), X, np.sin(X[:, 0]), "LIBSVM", time_limit=0.5).table.iloc[0]
    assert (row.status, row.certified) == ("stopped at the time limit", False)
