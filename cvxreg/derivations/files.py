"""Running everything that a derivation file holds."""

from __future__ import annotations

import ast
import linecache
import re
import sys
from collections.abc import Mapping
from dataclasses import replace
from inspect import signature
from pathlib import Path
from types import FunctionType
from typing import Any

from cvxreg.derivations.calling import Function, UserCodeError
from cvxreg.derivations.docstrings import documented
from cvxreg.derivations.duals.duality import verify
from cvxreg.derivations.exporting import Reproduction
from cvxreg.derivations.instances import Instances
from cvxreg.derivations.outcome import FileOutcome
from cvxreg.derivations.steps.chains import verify_chain
from cvxreg.derivations.steps.definiteness import verify_kernel
from cvxreg.derivations.steps.derivatives import verify_derivative, verify_update
from cvxreg.derivations.steps.equivalence import verify_equivalence
from cvxreg.errors import InputError, unknown
from cvxreg.files import StrPath

# Each check, with the names that ask for it and the one that it cannot do without.
_CHECKS: dict[str, tuple[Function, tuple[str, ...], str]] = {
    "dual": (verify, ("dual", "relations"), "primal"),
    "equivalence": (verify_equivalence, ("equivalent",), "primal"),
    "derivative": (verify_derivative, ("derivative",), "function"),
    "update": (verify_update, ("update",), "function"),
    "chain": (verify_chain, ("chain",), "chain"),
    "kernel": (verify_kernel, ("kernel",), "kernel"),
}
_INHERITED = ("shapes", "parameters", "instances", "wrt", "primal", "function")
_LIKE_A_CLAIM = re.compile(
    r"(?:^|_)(?:primal|dual|relations?|equivalent|derivative|update|chain|kernel)(?:$|[_\d])"
)


@documented
def verify_file(
    path: StrPath, seed: int = 0, *, only: str | None = None, instances: Instances = None
) -> FileOutcome:
    """Run a Python file, then every check whose arguments it defines under their own names.

    Parameters
    ----------
    path : path-like
        It defines `primal` and `dual`, say, or `function` and `derivative`. A dict `steps` holds further
        checks by title, each a dict of such names. It is run with your rights.
    $seed
    only : str, optional
        The title of the one check to run.
    instances : callable or list of dict, optional
        In place of the file's own.

    Returns
    -------
    FileOutcome
        Each check's outcome, and the worst verdict.

    Examples
    --------
    >>> import cvxreg
    >>> from pathlib import Path
    >>> _ = Path("square.py").write_text("def kernel(x, z): return (x @ z) ** 2")
    >>> cvxreg.verify_file("square.py").verdict
    'holds'
    """
    path = Path(path).expanduser()
    names = loaded(path)
    checks = _checks(names, "", path)
    steps = names["steps"] if _asks(names.get("steps")) else {}
    if not isinstance(steps, Mapping) or not all(isinstance(step, Mapping) for step in steps.values()):
        raise InputError(f"{path}: steps must be a dict from a title to a dict such as {{'chain': [...]}}.")
    for title, step in steps.items():
        inherited = {name: names[name] for name in _INHERITED if name in names}
        if not (found := _checks({**inherited, **step}, str(title), path)):
            raise InputError(f"{path}: the step {title!r} has none of: {_askable()}.")
        checks |= found
    _refuse_unused(names, [inputs for _, inputs in checks.values()], path)
    if not checks:
        raise InputError(
            f"{path} has nothing to verify. Define primal and dual, or one of: {_askable()}, steps."
        )
    if only is not None and only not in checks:
        raise unknown("check", only, checks)
    if len(checks) > 1:
        _share_out([inputs for _, inputs in checks.values()])
    outcomes = {}
    for title, (check, inputs) in checks.items():
        if only in (None, title):
            outcome = check(
                **{**inputs, "seed": seed, **({} if instances is None else {"instances": instances})}
            )
            outcomes[title] = replace(outcome, recipe=Reproduction("verify_file", file=path, title=title))
    return FileOutcome(path, (names.get("__doc__") or "").strip(), outcomes)


def _refuse_unused(names: Mapping[str, Any], checks: list[dict[str, Any]], path: Path) -> None:
    """A file must not pass while something in it that looks like a claim goes unchecked."""
    used = [value for inputs in checks for value in inputs.values()]
    tree = ast.parse(path.read_bytes())
    mentioned = {
        node.id for node in ast.walk(tree) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)
    }
    unused = [
        name
        for name, value in names.items()
        if _LIKE_A_CLAIM.search(re.sub("(?<=[a-z])(?=[A-Z])", "_", name).lower())
        and (name == "primal" or (name not in mentioned and _is_defined_in(value, path)))
        and not any(value is one for one in used)
    ]
    if unused:
        raise InputError(
            f"{path} defines {' and '.join(unused)}, which no check uses. A primal is checked against a "
            f"function named dual. The names that ask for a check are: {_askable()}."
        )


def _is_defined_in(value: Any, path: Path) -> bool:
    if isinstance(value, Mapping | list):
        return any(
            _is_defined_in(entry, path) for entry in (value.values() if isinstance(value, Mapping) else value)
        )
    return isinstance(value, FunctionType) and value.__code__.co_filename == str(path)


def _asks(value: Any) -> bool:
    """`kernel = "rbf"` and `from itertools import chain` only share a name with a check."""
    return not (value is None or isinstance(value, str | int | float | type))


def _askable() -> str:
    return ", ".join(name for _, asking, _ in _CHECKS.values() for name in asking)


def _checks(names: Mapping[str, Any], title: str, path: Path) -> dict[str, tuple[Function, dict[str, Any]]]:
    found = {}
    for kind, (check, asking, needed) in _CHECKS.items():
        if asked := [name for name in asking if _asks(names.get(name))]:
            if needed not in names:
                raise InputError(f"{path} defines {asked[0]} but no {needed} to check it against.")
            inputs = {name: names[name] for name in signature(check).parameters if name in names}
            found["relations" if asked == ["relations"] else kind] = check, inputs
    if title and len(found) == 1:
        return {title: found.popitem()[1]}
    return {f"{title}: {kind}" if title else kind: check for kind, check in found.items()}


def _share_out(checks: list[dict[str, Any]]) -> None:
    """Leave each check what is declared of its own arguments. What no check takes stays, to be reported."""

    def taken(value: Any) -> set[str]:
        if isinstance(value, Mapping | list | tuple):
            return {
                name
                for entry in (value.values() if isinstance(value, Mapping) else value)
                for name in taken(entry)
            }
        return {*signature(value).parameters} if callable(value) else set()

    for inputs in checks:
        elsewhere = taken(checks) - taken(inputs)
        # A model's name hides its parameters from us, so a set may be meant for one of those.
        for kind in ("shapes",) if isinstance(inputs.get("primal"), str) else ("shapes", "parameters"):
            if isinstance(declared := inputs.get(kind), Mapping):
                inputs[kind] = {name: value for name, value in declared.items() if name not in elsewhere}


def loaded(path: Path) -> dict[str, Any]:
    try:
        source = path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    linecache.checkcache(str(path))
    names: dict[str, Any] = {"__name__": path.stem, "__file__": str(path)}
    folder = str(path.resolve().parent)
    sys.path.insert(0, folder)  # as for a script, so that it can import its neighbours
    try:
        exec(compile(source, str(path), "exec", dont_inherit=True), names)
    except (Exception, SystemExit) as error:
        raise UserCodeError(error) from None
    finally:
        sys.path.remove(folder)
    return names


def primal_in(path: Path) -> dict[str, Any]:
    """A file's primal, with what it declares of the arguments."""
    names = loaded(path.expanduser())
    if "primal" not in names:
        raise InputError(f"{path} defines no primal: a function of that name, or the name of a model.")
    inputs: dict[str, Any] = {
        name: names[name] for name in ("primal", "parameters", "shapes", "instances") if name in names
    }
    others = {name: value for name, value in names.items() if _is_defined_in(value, path)}
    _share_out([inputs, others | {"primal": ""}])
    return inputs
