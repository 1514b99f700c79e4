"""The manual's examples run as they are written."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

import cvxreg
from cvxreg.data.generated import houses

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, cli):
    shutil.copytree(ROOT / "problems", "problems")
    houses().to_csv("houses.csv", index=False)
    text, names = page.read_text("utf-8"), {"__name__": "__main__"}
    for number, (language, code) in enumerate(re.findall(r"^```(\w+)\n(.*?)^```", text, re.M | re.S)):
        if language == "python":
            (script := Path(f"example{number}.py")).write_text(code, "utf-8")
            exec(compile(code, script.resolve(), "exec"), names)
        elif language == "toml":
            Path("study.toml").write_text(code, "utf-8")
        elif language == "sh":
            for command in re.findall(r"^cvxreg (.*(?:houses\.csv|study\.toml|problems/).*)", code, re.M):
                assert cli(*shlex.split(command, comments=True))[0] == ("mistakes" in command)
    for link in re.findall(r"\]\(([^)#]+)", text):
        assert (page.parent / link).exists()
    assert not re.search(r"pip install ['\"]?cvxreg", text)  # that name is a stranger's package


def test_every_public_name_loads():
    assert set(cvxreg.__all__) == set(cvxreg._HOMES)
    assert all(getattr(cvxreg, name).__doc__ for name in cvxreg.__all__)
