"""When a release of CVXPY moves something that we rely on, these say what."""

import ast
import pkgutil
import re
from pathlib import Path

import cvxpy as cp
import pytest

import cvxreg

PACKAGE = Path(cvxreg.__file__).parent
SOURCE = (PACKAGE / "cvxpy_internals.py").read_text("utf-8")
IMPORTED = [
    f"{node.module}:{name.name}"
    for node in ast.parse(SOURCE).body
    if isinstance(node, ast.ImportFrom) and node.module.startswith("cvxpy.")
    for name in node.names
]
REACHED = [
    *(f"cvxpy.settings:{name}" for name in re.findall(r"settings\.(\w+)", SOURCE)),
    *("cvxpy:Variable.save_value", "cvxpy:Problem.unpack", "cvxpy.problems.problem:SolverStats.from_dict"),
    "cvxpy.lin_ops.lin_utils:ID_COUNTER.count",
]
# Atoms that have gone by two names; one of each set must be there.
RENAMED = [{"Power", "power"}, {"HuberAtom", "huber"}, {"PerspectiveAtom", "perspective"}, {"Trace", "trace"}]


@pytest.mark.parametrize("name", IMPORTED + REACHED)
def test_each_name_is_still_there(name):
    pkgutil.resolve_name(name)


def test_the_atoms_that_we_know_by_name_still_have_those_names():
    from cvxreg.general import affine, curved, outline, slopes

    def below(kind):
        return {kind.__name__}.union(*map(below, kind.__subclasses__()))

    there = below(cp.Expression) | below(cp.Constraint)
    known = affine._MOVING | curved._OF_DEGREE_ONE | slopes._ENTRYWISE | slopes._ALONG_AN_AXIS | slopes._WHOLE
    known |= {*outline._UNSEEN, *outline._SIGNS, *outline._OPERATORS}
    assert known - there - {name for names in RENAMED if names & there for name in names} == set()


def test_a_result_that_we_set_reads_as_cvxpys_own():
    from cvxreg.cvxpy_internals import set_result

    x = cp.Variable()
    set_result(problem := cp.Problem(cp.Minimize(2 * x)), "optimal", 6.0, {x.id: 3.0}, "SCS", 0.5, 7)
    statistics = problem.solver_stats
    assert (problem.status, problem.value, x.value) == ("optimal", 6, 3)
    assert (statistics.solver_name, statistics.solve_time, statistics.num_iters) == ("SCS", 0.5, 7)


def test_no_other_module_reaches_inside():
    inside = re.compile(
        r"(from|import) cvxpy\.|cp\.(settings|reductions|atoms)\b|\.save_value\(|\._solver_stats"
    )
    modules = [path for path in PACKAGE.rglob("*.py") if inside.search(path.read_text("utf-8"))]
    assert modules == [PACKAGE / "cvxpy_internals.py"]
