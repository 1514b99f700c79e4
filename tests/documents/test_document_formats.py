import csv
import io
import json
import re
import shutil
import subprocess
import warnings
from html import unescape

import matplotlib
import matplotlib.figure
import numpy as np
import pandas as pd
import pytest
from PIL import Image

from cvxreg.errors import InputError
from cvxreg.report import fonts
from cvxreg.report.document import (
    SUFFIXES,
    Bullets,
    Code,
    Document,
    Exports,
    Facts,
    Figure,
    Heading,
    Maths,
    Paragraph,
    Table,
    Verdict,
)
from cvxreg.report.exports import display, to_csv
from cvxreg.text import to_json

HOSTILE = ["#panic()", "$a_$ and $b$", "_x_ *y*", "<script>alert(1)</script>", "=1+1", "a--b \\ @c"]


def bars(labels, drawn=None):
    def draw():
        if drawn is not None:
            drawn.append(labels)
        figure = matplotlib.figure.Figure()
        axes = figure.subplots()
        axes.barh(labels, np.logspace(-6, 0, len(labels)))
        axes.set(xscale="log", xlabel=labels[0])
        return figure

    return Figure("bars", labels[0], draw)


def report(names, drawn=None):
    frame = pd.DataFrame(
        {"name": names, names[0]: np.linspace(-1, 1, len(names)), "ok": np.arange(len(names)) > 0}
    )
    blocks = [
        Verdict(names[0], np.False_, names[-1]),
        Heading(names[-1]),
        *map(Paragraph, names),
        Bullets(names),
        Facts(dict.fromkeys(names, 0.5)),
        Maths(r'"minimise" & norm(w)^2 \ "subject to" & xi >= 0'),
        Table("names", frame, names[0], {names[0]: ".2f"}, failed={"ok": ~frame["ok"]}),
        bars(names, drawn),
        Code("x = 1", "python"),
    ]
    return Document(names[0], blocks, Exports(frame, {"rows": frame}, frame))


def tool(name):
    return shutil.which(name) or pytest.skip(f"{name} is not installed")


def pdf_text(document, *flags):
    command = [tool("pdftotext"), *flags, "-", "-"]
    return subprocess.run(
        command, input=document.render(".pdf"), capture_output=True, check=True
    ).stdout.decode()


def test_each_format_is_one_file_and_equal_input_gives_equal_bytes(tmp_path):
    drawn = []
    first, second = report(HOSTILE, drawn), report(HOSTILE)
    for suffix in (".csv", ".json", ".tex"):
        first.render(suffix)
    assert not drawn
    paths = [first.save(tmp_path / f"report{suffix}") for suffix in SUFFIXES]
    assert len(drawn) == 1
    assert sorted(tmp_path.iterdir()) == sorted(paths)
    for path in reversed(paths):
        assert path.read_bytes() == second.render(path.suffix)


def test_text_stays_text_in_pdf():
    text = pdf_text(report(HOSTILE))
    for name in HOSTILE:
        assert text.count(name) >= 4
    assert re.search(r"^1 ?/ ?\d$", text, re.MULTILINE)  # the page number


def test_html_is_literal_and_self_contained():
    page = report(HOSTILE).render(".html").decode()
    assert "<script" not in page
    for name in HOSTILE:
        assert f"<td>{name}</td>" in unescape(page)
    assert "<math" in page
    assert page.count('class="failed"') == 1
    assert [source[:10] for source in re.findall(r'(?:src|href)="([^"]*)', page)] == ["data:image"]


def test_png_holds_the_whole_report():
    picture = Image.open(io.BytesIO(Document("Long", [Paragraph("word " * 100)] * 40).render(".png")))
    assert picture.height > 3 * picture.width


def test_wide_and_long_tables_stay_on_the_page():
    frame = pd.DataFrame({f"column_{n}": [1000.5 + n] * 70 for n in range(30)})
    frame.insert(0, "key", ["x" * 300, "many words " * 500] + ["k"] * 68)
    document = Document("Wide", [Table("wide", frame, max_rows=5), Facts({"y" * 200: "z" * 200})])
    boxes = pdf_text(document, "-bbox")
    assert max(map(float, re.findall(r'xMax="([\d.]+)"', boxes))) < 535  # the right margin, in points
    for n in range(30):
        assert boxes.count(f">{1000.5 + n}<") == 5
    assert "first 5 of 70 rows" in pdf_text(document)


def test_tables_and_figures_as_their_own_files(tmp_path):
    frame = pd.DataFrame({"x": np.arange(100) / 3})
    document = Document("T", [Table("../a b", frame, max_rows=2), Table("A/b", frame), bars(["a", "b"])])
    paths = document.save_tables(tmp_path) + document.save_figures(tmp_path, "svg")
    assert [path.relative_to(tmp_path).name for path in paths] == ["a-b.csv", "A-b-2.csv", "bars.svg"]
    assert [float(line) for line in paths[0].read_text().split()[1:]] == frame["x"].tolist()


def test_unknown_formats(tmp_path):
    document = Document("T", [])
    for name, message in [("a.docx", r"\.pdf, \.png"), ("a.csv", r"no \.csv form")]:
        with pytest.raises(InputError, match=message):
            document.save(tmp_path / name)
    with pytest.raises(InputError, match="figure format"):
        document.save_figures(tmp_path, ".gif")


def test_csv_cannot_act_as_a_formula():
    cells = ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "\t=1", "a\r=1", "-1.5", "plain"]
    rows = list(csv.reader(io.StringIO(to_csv(pd.DataFrame({"=name": cells, "n": -1.5})), newline="")))
    assert [row[0] for row in rows] == ["'=name", *(f"'{cell}" for cell in cells[:6]), *cells[6:]]
    assert rows[1][1] == "-1.5"


def test_json_is_strict():
    value = {
        1: np.array([np.nan, np.inf, 0.1]),
        "b": (np.True_, np.int8(2), pd.NA),
        "c": pd.DataFrame({"x": [1]}),
    }
    assert json.loads(to_json(value)) == {"1": [None, None, 0.1], "b": [True, 2, None], "c": [{"x": 1}]}


@pytest.mark.parametrize(
    ("value", "style", "text"),
    [
        (-0.5, None, "−0.5"),
        (1200.0, ",d", "1,200"),
        (np.inf, ".1e", "∞"),
        (None, ".1e", "–"),
        ("n/a", "d", "n/a"),
    ],
)
def test_cells(value, style, text):
    assert display(value, style) == text


def test_latex_compiles(tmp_path):
    report([*HOSTILE, "[α] ≤ λ‖ξ‖² & 5% ~ é ß °", "货运量 ą"]).save(tmp_path / "table.tex")
    paper = r"\documentclass{article}\usepackage{booktabs}\begin{document}\input{table}\end{document}"
    (tmp_path / "paper.tex").write_text(paper)
    command = [tool("pdflatex"), "-interaction=nonstopmode", "-halt-on-error", "paper.tex"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True)
    assert run.returncode == 0, run.stdout.decode(errors="replace")


def test_a_figure_keeps_its_style_when_the_user_saves_it():
    with matplotlib.rc_context({"font.size": 30}):
        before = dict(matplotlib.rcParams)
        figure = report(HOSTILE).figures()["bars"]
        assert dict(matplotlib.rcParams) == before
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        figure.savefig(svg := io.StringIO(), format="svg")
    for label in [*HOSTILE, "10⁻⁴"]:
        assert f">{label}<" in unescape(svg.getvalue())


def test_many_points_stay_small():
    def draw():
        figure = matplotlib.figure.Figure()
        figure.subplots().scatter(*np.random.default_rng(0).normal(size=(2, 30_000)), s=2)
        return figure

    assert len(Document("Cloud", [Figure("cloud", "", draw)]).render(".html")) < 600_000


def test_chinese_with_a_font():
    with warnings.catch_warnings(action="ignore"):
        if fonts.cover("货运量").missing:
            pytest.skip("no Chinese font is installed")
    document = report(["货运量", "b"])
    with warnings.catch_warnings(action="error"):  # matplotlib warns of each glyph that it lacks
        document.figures()["bars"].savefig(io.BytesIO(), format="png")
        assert "货运量" in pdf_text(document)


def test_chinese_without_a_font_says_what_to_install(monkeypatch):
    monkeypatch.setattr(fonts, "_system_fonts", list)
    document = report(["货", "b"])
    with pytest.warns(fonts.MissingFontWarning, match="fonts-noto-cjk"):
        page, text = document.render(".html").decode(), pdf_text(document)
    assert "[U+8D27]" in text
    assert "Noto Sans CJK" in page
    assert "<td>货</td>" in page
    assert document.figures()["bars"].axes[0].get_yticklabels()[0].get_text() == "[U+8D27]"
