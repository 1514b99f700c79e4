"""The manual's examples run as they are written, and its reference is complete."""

import doctest
import inspect
import pkgutil
import re
import shutil
from pathlib import Path

import pytest
from manual import run_examples

import cvxreg
from cvxreg.data.generated import houses

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
PUBLIC = [name for name in cvxreg.__all__ if not name.endswith("Error")]


def entries(docstring, section):
    """The names that a section of a numpydoc docstring describes."""
    found = re.search(rf"^{section}\n-+\n(.*?)(?=^\w+\n---|\Z)", docstring, re.M | re.S)
    lines = re.findall(r"^(\S.*?) : \S.*\n +\S", found[1], re.M) if found else []
    return {name.lstrip("*") for line in lines for name in line.split(", ")}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, cli):
    shutil.copytree(ROOT / "problems", "problems")
    houses().to_csv("houses.csv", index=False)

    def command(arguments):
        status, _, errors = cli(*arguments)
        assert status == any("mistakes" in argument for argument in arguments), errors

    run_examples(page, command)
    text = page.read_text("utf-8")
    for link in re.findall(r"\]\(([^)#]+)", text):
        assert (page.parent / link).exists()
    assert not re.search(r"pip install ['\"]?cvxreg(?! @|\[\w+\] @)", text)  # a stranger's package on PyPI


def test_every_public_name_loads_and_is_in_the_reference():
    assert set(cvxreg.__all__) == set(cvxreg._HOMES)
    listed = re.findall(r"^ +(?:cvxreg\.)?(\w+)$", (ROOT / "docs/reference.md").read_text("utf-8"), re.M)
    assert set(cvxreg.__all__) <= set(listed)


@pytest.mark.parametrize("name", PUBLIC)
def test_a_public_name_describes_its_parameters_and_has_an_example_that_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    docstring = inspect.getdoc(public := getattr(cvxreg, name))
    if name != "Certificate":  # users do not make these
        any_others = {"parameters"} if name == "Regressor" else set()
        assert entries(docstring, "Parameters") == set(inspect.signature(public).parameters) | any_others
    example = doctest.DocTestParser().get_doctest(docstring, {}, name, None, 0)
    failed, attempted = doctest.DocTestRunner().run(example)
    assert attempted and not failed


@pytest.mark.parametrize("name", [name for name in PUBLIC if name[0].isupper() and name != "Regressor"])
def test_the_attributes_described_are_those_that_there_are(name, sample):
    import pandas as pd

    X, y = pd.DataFrame(sample[0], columns=list("abc")), sample[1]
    described = entries(inspect.getdoc(kind := getattr(cvxreg, name)), "Attributes")
    if name == "Certificate":
        assert described <= set(dir(cvxreg.Ridge().fit(X, y).certificate_))
    else:
        found = {*dir(kind().fit(X, y)), *dir(kind)}  # some are there only with some kernels
        assert described == {one for one in found if one.endswith("_") and not one.startswith("_")}


def test_the_functions_that_the_proof_names_exist():
    named = re.findall(
        r"`((?:proof|numerics|kernels)\.[\w.]+)`", (ROOT / "docs/bounds.md").read_text("utf-8")
    )
    assert len(named) > 20
    for name in named:
        assert pkgutil.resolve_name(f"cvxreg.{name}")
