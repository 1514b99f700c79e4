import json

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import cvxreg

MODELS = [cvxreg.LeastSquares(), cvxreg.Ridge(), cvxreg.SVR("linear")]


def test_houses_are_certified_under_every_solver(houses):
    result = cvxreg.compare([*MODELS, cvxreg.SVR()], *houses)
    ran = result.table.query("status != 'skipped'")
    assert result.ok
    assert {"native", "OSQP", "SCS", "CLARABEL"} <= set(ran.solver)
    assert ran.primal_dual_objective.max() < 1e-5
    assert ran.closed_form_predictions.max() < 1e-3
    assert result.coefficients.coefficient[:3].tolist() == pytest.approx(
        [89597.9095428, 139.21067402, -8738.01911233]
    )


def test_concrete_is_certified_under_every_solver(shared, cli):
    status, out, _ = cli(
        "compare",
        shared / "data/real/concrete.csv",
        "--target",
        "9",
        "--model",
        "svr",
        "--kernel",
        "linear",
        "--json",
    )
    assert status == 0
    assert sum(row["certified"] for row in json.loads(out)["table"]) >= 7


def test_the_plain_statement_fails_in_its_row(houses):
    pytest.importorskip("ecos", reason="the ecos extra is not installed")
    result = cvxreg.compare(cvxreg.LeastSquares(), *houses, ["ECOS", "CLARABEL"], rescale=False)
    assert not result.ok
    assert not result.table.query("solver == 'ECOS'").certified.all()
    assert result.table.query("solver == 'CLARABEL'").certified.any()
    assert "ECOS" in result.verdict
    assert result.document().render(".pdf").startswith(b"%PDF")


def test_disagreement_is_measured(sample):
    table = cvxreg.compare(
        cvxreg.SVR(), *sample, ["CLARABEL", "SCS"], solver_options={"scs": {"max_iters": 3}}
    ).table
    good, bad = table.query("solver == 'CLARABEL'"), table.query("solver == 'SCS'")
    measures = table.filter(regex="^(primal_dual|best)_").columns
    assert len(measures) >= 2
    for column in measures:
        assert good[column].max() < 1e-4 < bad[column].min()
    assert bad.settings.str.contains("max_iters=3").all()


def test_non_uniqueness_is_not_disagreement(sample):
    X, y = np.tile(sample[0], (2, 2)), np.tile(sample[1], 2)
    table = cvxreg.compare([cvxreg.LeastSquares(), cvxreg.SVR(C=0.01)], X, y).table
    assert table.filter(regex="^(primal_dual|best)_").max().max() < 1e-3


def test_a_large_table_skips_what_cannot_cope():
    X = np.random.default_rng(0).normal(size=(4000, 3))
    result = cvxreg.compare(cvxreg.SVR(), X, X[:, 0])
    assert result.ok
    assert result.table.query("status != 'skipped'").solver.tolist() == ["native"]
    assert "skipped" in result.verdict
    assert result.document().render(".pdf").startswith(b"%PDF")


def test_every_format_and_figure(sample, tmp_path):
    X = pd.DataFrame(sample[0], columns=["=1+1", "<script>", "_$a$ #b"])
    result = cvxreg.compare(
        [cvxreg.Ridge(fit_intercept=False), cvxreg.NuSVR("poly")], X, sample[1], ["SCS"], title="#title"
    )
    document = result.document()
    saved = {
        suffix: document.save(tmp_path / f"report.{suffix}").read_bytes()
        for suffix in ("pdf", "png", "html", "csv", "json", "tex")
    }
    assert saved["pdf"].startswith(b"%PDF")
    assert saved["png"].startswith(b"\x89PNG")
    assert b"<script>" not in saved["html"]
    assert b"uncentred" in saved["html"]
    assert result.data.digest.encode() in saved["json"]
    assert pd.read_csv(tmp_path / "report.csv").gap.tolist() == pytest.approx(result.table.gap.tolist())
    figures = document.figures()
    assert list(figures) == [
        "fit-1-ridge",
        "fit-2-nu-svr",
        "slackness-2-nu-svr",
        "kkt-residuals",
        "time-accuracy",
    ]
    assert all(isinstance(figure, Figure) for figure in figures.values())
    assert figures["kkt-residuals"]._repr_png_().startswith(b"\x89PNG")


def test_results_print_in_a_terminal_and_a_notebook(sample):
    result, certificate = cvxreg.compare(MODELS, *sample, "native"), MODELS[2].fit(*sample).certificate_
    for shown in (str(result), result._repr_html_()):
        assert "All 3 answers are proven optimal" in shown
    for shown in (str(certificate), certificate._repr_html_()):
        assert "Certified" in shown
        assert "stationarity: w" in shown
