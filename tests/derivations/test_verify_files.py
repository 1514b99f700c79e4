"""Derivation files, exported tests and reports."""

import json
import runpy
from pathlib import Path

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cvxreg.derivations import verify, verify_chain, verify_file
from cvxreg.errors import InputError
from cvxreg.models import MODELS
from cvxreg.report.document import Document, Maths
from cvxreg.report.formulas import typeset

PROBLEMS = Path(__file__).resolve().parents[2] / "problems"
LOST = (PROBLEMS / "mistakes" / "svr_lost_equality.py").read_text(encoding="utf-8")


def written(folder, text):
    (path := folder / "mine.py").write_text(text, encoding="utf-8")
    return path


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (LOST.replace("X.T @ a", "X @ a"), ["mine.py, line 11:", "cp.sum_squares(X @ a)", "ValueError"]),
        ("x = 1\ndef dual(:\n", ["mine.py, line 2:", "def dual(:", "SyntaxError"]),
        ("import numpy\nnumpy.nothing\n", ["mine.py, line 2:", "AttributeError"]),
        ("def dual(X): ...\n", ["dual but no primal"]),
        ("x = 1\n", ["nothing to verify"]),
        ("steps = {'one': {'lines': []}}\n", ["the step 'one'"]),
    ],
)
def test_an_error_is_shown_at_the_users_line(tmp_path, text, expected):
    with pytest.raises(InputError) as raised:
        verify_file(written(tmp_path, text))
    assert all(part in str(raised.value) for part in expected), raised.value
    assert "cvxreg" not in str(raised.value).replace(str(tmp_path), "")


def test_a_missing_file(tmp_path):
    with pytest.raises(InputError, match="Cannot read"):
        verify_file(tmp_path / "absent.py")


def test_one_wrong_step_refutes_the_file(tmp_path):
    text = (
        "parameters = {'t': (0, 1)}\n"
        "steps = {'right': {'chain': [lambda t: abs(t - 1), lambda t: 1 - t]},\n"
        "         'wrong': {'chain': [lambda s: s + s, lambda s: s * s]}}\n"
    )
    result = verify_file(written(tmp_path, text))
    assert result.verdict == "refuted"
    assert [check["verdict"] for check in result.to_dict()["checks"]] == ["holds", "refuted"]


def test_the_exported_test_fails_until_the_file_is_mended(tmp_path):
    result = verify_file(path := written(tmp_path, LOST))
    test = runpy.run_path(str(result.save_test(tmp_path / "test_mine.py")))["test_counterexample"]
    with pytest.raises(AssertionError, match="Refuted"):
        test()
    written(tmp_path, LOST.replace("[alpha >= 0", "[cp.sum(a) == 0, alpha >= 0"))
    test()
    with pytest.raises(InputError, match="overwrite"):
        result.save_test(path)
    with pytest.raises(InputError, match="no counterexample"):
        verify_file(path).to_test()


def squared(v):
    return cp.sum_squares(v)


def test_loose_functions_are_copied_into_the_exported_test(tmp_path):
    weight = 0.5

    def dual(X, y, lam):
        u = cp.Variable(len(y))
        return cp.Maximize(y @ u - weight * squared(u) - squared(X.T @ u) / lam), [cp.sum(u) == 0]

    refuted = [
        verify("ridge", dual, {"r": lambda u: u, "w": lambda X, u, lam: np.dot(X.T, u) / lam}),
        verify_chain([lambda t: (t + 1) ** 2, lambda t: t**2 + 1]),
    ]
    for outcome, (slip, mended) in zip(
        refuted, [("u) / lam), [", "u) / lam / 2), ["), ("2 + 1]", "2 + 2 * t + 1]")], strict=True
    ):
        source = outcome.to_test()
        with pytest.raises(AssertionError, match="Refuted"):
            runpy.run_path(str(written(tmp_path, source)), run_name="__main__")
        runpy.run_path(str(written(tmp_path, source.replace(slip, mended))), run_name="__main__")


def test_the_report_holds_the_users_own_problem_and_the_counterexample(tmp_path):
    result = verify_file(written(tmp_path, LOST))
    maths = [block.source for block in result.document().blocks if isinstance(block, Maths)]
    assert (
        sum("sum_(i) (α_(i) − α_(i)^*) = 0" in source for source in maths) == 2
    )  # in the corrected dual and in stationarity, but not in the user's
    assert result.save(tmp_path / "report.pdf").read_bytes().startswith(b"%PDF")
    saved = json.loads(result.save(tmp_path / "report.json").read_text(encoding="utf-8"))["checks"][0]
    example = saved["counterexample"]
    y, C, epsilon = (example["arguments"][name] for name in ("y", "C", "epsilon"))
    assert example["arguments"]["X"] == [[0]]
    assert example["results"] == pytest.approx(
        {"primal optimum": 0, "dual optimum": C * (abs(y[0]) - epsilon)}
    )


@pytest.mark.parametrize(
    "name", ["derivations/normal_equation", "derivations/svr", "mistakes/kernel_of_product"]
)
def test_every_kind_of_check_has_a_report(name):
    result = verify_file(PROBLEMS / f"{name}.py")
    assert result.verdict.capitalize() in result.document().render(".html").decode()


def test_data_and_parameters_are_typeset_by_name():
    source = typeset(MODELS["svr"].derivation.primal)
    assert "frac(1, 2) norm(w)^(2) + C sum_(i) (ξ_(i) + ξ_(i)^*)" in source
    assert "y − (X w + b) ≤ ε + ξ && quad (α)" in source

    def statement(K, y, C, nu):
        a = cp.Variable(len(y))
        objective = cp.sum_squares(np.linalg.cholesky(K).T @ a) + (1 - nu) * cp.log_sum_exp(a) / (2 * len(y))
        return cp.Minimize(objective), [a <= C / len(y), cp.quad_form(a, K + np.eye(len(y)) / C) <= 0.1]

    source = typeset(statement)
    for part in (
        "a^top K a",
        "frac(1 − ν, 2 n)",
        '"log_sum_exp"',
        "a ≤ frac(C, n)",
        "(K + frac(1, C) I)",
        "0.1",
    ):
        assert part in source


@settings(max_examples=15)
@given(st.text('#$"\\_^&()[]/*@<\n aα1', min_size=1, max_size=6))
def test_names_stay_text(name):
    def statement(y):
        x = cp.Variable(len(y), name=name + '#panic("x")')
        return cp.Minimize(cp.sum(x) + x[0]), {name: x >= y}

    assert Document("", [Maths(typeset(statement))]).render(".pdf").startswith(b"%PDF")
