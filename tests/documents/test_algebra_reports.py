"""Handouts and verification reports: symbolic, in every form, with the user's text kept as text."""

import shutil
import subprocess
from pathlib import Path

import cvxpy as cp
import numpy as np
import pytest

from cvxreg import derive, verify, verify_file
from cvxreg.derivations.marking import Mark, Marks
from cvxreg.report.document import Heading, Maths
from cvxreg.report.formulas import typeset

PROBLEMS = Path(__file__).resolve().parents[2] / "problems"


def maths(result):
    return "\n".join(block.source for block in result.document().blocks if isinstance(block, Maths))


def test_a_handout_shows_the_working(tmp_path):
    derived = derive("svr")
    headings = [block.text for block in derived.document().blocks if isinstance(block, Heading)]
    assert headings[1:] == [
        "The Lagrangian",
        "Stationarity",
        "Substitution",
        "The dual",
        "The KKT conditions",
    ]
    assert "α + β = C" in maths(derived) and "β = C − α" in maths(derived)
    assert derived.save(tmp_path / "notes.pdf").read_bytes().startswith(b"%PDF")
    assert "<math" in derived.save(tmp_path / "notes.html").read_text("utf-8")
    assert derived.latex() in derived.save(tmp_path / "notes.tex").read_text("utf-8")
    assert derived.latex() in derived._repr_latex_()


def test_constants_are_typeset_as_formulas_and_in_the_users_order():
    def statement(y, C, nu):
        a = cp.Variable(len(y))
        return cp.Maximize(len(y) * C * np.log(C) - cp.sum(a) / (1 - nu) + y @ a)

    assert 'n thin C thin op("log")(C) − frac(1, 1 − ν) sum_(i) a_(i) + y^top a' in typeset(statement)


def test_the_wrong_term_is_marked():
    source = maths(verify_file(PROBLEMS / "mistakes/svr_dropped_half.py"))
    assert source.count("underbrace") == 1 and "−underbrace(norm(X^top (α − α^*))^(2)," in source


def test_a_step_is_shown_under_its_own_title(tmp_path):
    steps = "{'λ doubled': {'chain': [lambda t: t + t, lambda t: t]}, 'same': {'chain': [lambda t: t] * 2}}"
    (path := tmp_path / "steps.py").write_text(f"steps = {steps}", "utf-8")
    result = verify_file(path)
    assert Heading("λ doubled") in result.document().blocks and "t + t" in maths(result)


def test_marks_have_a_row_for_each_file():
    marks = Marks([Mark("a.py", "holds", True, "right"), Mark("#b.py", "refuted", False, "wrong", "A slip.")])
    page = marks.document().render(".html").decode()
    assert all(text in page for text in ("a.py", "#b.py", "A slip.", "holds: 1, refuted: 1"))


def test_names_stay_text_in_latex(tmp_path):
    name = r"}$\input{x}%_^~&#α中"

    def primal(y):
        x = cp.Variable(len(y), name=name)
        return cp.Minimize(cp.sum_squares(x)), {f"{name}2": x >= y}

    def dual(y):
        u = cp.Variable(len(y), name=name, nonneg=True)
        return cp.Maximize(y @ u - cp.sum_squares(u))

    for result in (derive(primal), verify(primal, dual, shrink=False)):
        path = result.save(tmp_path / "report.tex")
        assert r"\input" not in path.read_text("utf-8") and r"\begin{aligned}" in path.read_text("utf-8")
        assert result.save(tmp_path / "report.pdf").exists()
    if not shutil.which("pdflatex") or subprocess.run(["kpsewhich", "booktabs.sty"], check=False).returncode:
        pytest.skip("pdflatex, or its package booktabs, is not installed")
    subprocess.run(["pdflatex", "-halt-on-error", path.name], cwd=tmp_path, check=True, capture_output=True)
