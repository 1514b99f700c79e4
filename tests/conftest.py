from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")

SHARED = Path(__file__).resolve().parents[2] / "shared"


@pytest.fixture(scope="session")
def shared():
    """The folder of public data, which the project does not ship."""
    if not SHARED.is_dir():
        pytest.skip("the public data folder ../shared is absent")
    return SHARED


@pytest.fixture(params=["native", "CLARABEL", "OSQP", "SCS", "ECOS"])
def solver(request):
    if request.param == "ECOS":
        pytest.importorskip("ecos", reason="the ecos extra is not installed")
    return request.param


@pytest.fixture
def sample():
    """Forty rows of three features, with offsets and unequal scales."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(40, 3)) * [1, 2, 0.5] + [0, 3, -1]
    return X, X @ [1.0, -0.5, 2.0] + 4 + rng.normal(size=40)


@pytest.fixture(scope="session")
def houses(shared):
    return np.loadtxt(shared / "data/stanford/ex3x.dat"), np.loadtxt(shared / "data/stanford/ex3y.dat")


@pytest.fixture
def cli(capfd, tmp_path, monkeypatch):
    """Run a command in an empty folder; gives its exit status, standard output and standard error."""
    from cvxreg.cli import main

    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        with pytest.raises(SystemExit) as ended:
            main([str(argument) for argument in arguments])
        return ended.value.code, *capfd.readouterr()

    return run
