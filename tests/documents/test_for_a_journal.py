"""Tables and figures that can go into a paper untouched."""

import re
import shutil
import subprocess
from fractions import Fraction
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.text import Text

import cvxreg
from cvxreg.data.generated import houses
from cvxreg.report import digits, looks
from cvxreg.report.document import Table
from cvxreg.report.exports import columns
from cvxreg.report.figures.fits import slackness
from cvxreg.report.latex import to_latex
from cvxreg.solvers.methods import METHODS


@pytest.fixture(scope="module")
def compared():
    table = houses()
    models, solvers = [cvxreg.Ridge(), cvxreg.SVR("linear", 1e4, 1e4)], ["native", "OSQP", "CLARABEL"]
    return cvxreg.compare(models, table[["area", "bedrooms"]], table.price, solvers, repeats=0)


@given(st.floats(-1e200, 1e200), st.sampled_from([0.1, 1e-3, 1e-6, 1e-12]))
def test_a_printed_bound_is_still_a_bound(value, tol):
    low, high = (
        Fraction(form(tol)(value).replace(",", "")) for form in (digits.lower_bound, digits.upper_bound)
    )
    assert low <= Fraction(value) <= high <= low + abs(Fraction(value)) * Fraction(tol) * Fraction(101, 100)


@pytest.mark.parametrize(
    ("value", "text"),
    [(58397.4, "58,400"), (0.5, "0.5000"), (9.99996, "10.00"), (-3e-7, "-3.000e-07"), (-0.0, "0")],
)
def test_significant_digits(value, text):
    assert digits.significant(4)(value) == text


def test_decimal_points_line_up():
    (column,) = columns(Table("t", pd.DataFrame({"x": [1234.5, 0.125, 7.0, -2.5e-9, np.nan]})))
    padded = [cell + padding for cell, padding in zip(column["cells"], column["paddings"], strict=True)]
    assert len({len(re.sub(r"^(−?\d+|–)", "", text)) for text in padded}) == 1


def test_no_two_solvers_need_colour_to_tell_them_apart():
    names = ["auto", *METHODS, "OSQP", "ECOS", "SCS", "CLARABEL", "HIGHS", "CVXOPT", "MOSEK"]
    assert len({looks.of_solver(name).marker for name in names}) == len(names)


def test_a_solver_looks_the_same_in_every_figure_whoever_else_ran(compared):
    table = houses()
    alone = cvxreg.compare(cvxreg.Ridge(), table[["area"]], table.price, ["CLARABEL", "SCS"], repeats=0)
    seen = set()
    for result in (compared, alone):
        for name in ("kkt-residuals", "time-accuracy"):
            figure = result.figures()[name]
            (handle,) = (one for one in figure.legends[0].legend_handles if one.get_label() == "CLARABEL")
            seen.add(look := (handle.get_color(), handle.get_marker()))
            assert look in {(line.get_color(), line.get_marker()) for line in figure.axes[0].lines}
    assert len(seen) == 1


@pytest.mark.parametrize("width", [3.4, 6.5])
def test_figures_have_the_width_asked_for_and_nothing_is_cut_off(compared, width):
    for figure in (compared.figures() if width == 3.4 else compared.figures(width)).values():
        figure.draw_without_rendering()
        box = figure.get_tightbbox()
        assert figure.get_figwidth() == width and box.x0 >= -0.01 and box.x1 <= width + 0.01
        assert min(text.get_fontsize() for text in figure.findobj(Text) if text.get_text()) >= 6.5
    with pytest.raises(cvxreg.InputError, match="inches"):
        compared.figures(85)


def test_a_study_writes_its_figures_in_three_formats_and_its_table_with_chosen_columns(tmp_path):
    output = {"formats": ["tex"], "figures": ["fits"], "columns": ["model", "rmse", "R²"]}
    study = {"format": 2, "data": {"generated": "heights"}, "models": [{"model": "ridge"}], "output": output}
    cvxreg.run_study(study, tmp_path)
    assert {path.name for path in (tmp_path / "figures").iterdir()} == {"fits.png", "fits.pdf", "fits.svg"}
    assert r"model & RMSE & R\textsuperscript{2} \\" in (tmp_path / "report.tex").read_text()


def test_columns_are_chosen_by_heading_or_by_name(compared, tmp_path):
    path = compared.save(tmp_path / "t.tex", columns=["Solver", "dual", "ms", "attempts"])
    assert r"solver & lower bound & ms & attempts \\" in path.read_text()
    with pytest.raises(cvxreg.InputError, match="Did you mean 'gap'"):
        compared.save(path, columns=["gaps"])
    with pytest.raises(cvxreg.InputError, match="only for a LaTeX table"):
        compared.save(tmp_path / "t.pdf", columns=["gap"])
    assert "attempts" in path.read_text()


def test_columns_on_the_command_line(cli):
    houses().to_csv("houses.csv", index=False)
    command = ("compare", "houses.csv", "--target", "price", "--solver", "native", "--columns", "solver, gap")
    assert cli(*command)[0] == 2
    assert cli(*command, "--out", "t.tex", "--out", "t.csv")[0] == 0
    assert r"solver & gap \\" in Path("t.tex").read_text()


def test_a_long_table_breaks_across_pages(compared, tmp_path):
    frame = pd.DataFrame({"row": range(96), "gap": np.geomspace(1e-12, 10, 96)})
    (tmp_path / "long.tex").write_text(text := to_latex(Table("long", frame, "Many rows.", note="A note.")))
    assert r"\begin{longtable}" in text and r"\begin{table}" not in text
    if not shutil.which("pdflatex"):
        pytest.skip("pdflatex is not installed")
    compared.save(tmp_path / "short.tex")
    body = r"\usepackage{booktabs,longtable}\begin{document}\input{long}\input{short}\end{document}"
    (tmp_path / "paper.tex").write_text(r"\documentclass{article}" + body)
    run = subprocess.run(
        ["pdflatex", "-halt-on-error", "paper.tex"], cwd=tmp_path, capture_output=True, check=True
    )
    assert b"Overfull" not in run.stdout and b"(3 pages" in run.stdout


def test_a_far_row_leaves_the_tube_wide_enough_to_see():
    r = np.append(np.linspace(-5, 5, 50), 1e9)
    (axes,) = slackness(r, np.sign(r) * (np.abs(r) > 3), np.ones(len(r)), 3.0).axes
    low, high = axes.get_xlim()
    start, left, right, end = axes.xaxis.get_transform().transform([low, -3, 3, high])
    assert high >= 1e9 and right - left > (end - start) / 5
