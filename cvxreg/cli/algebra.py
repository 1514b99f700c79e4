"""The commands that derive and verify. Each imports what it needs when it runs."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from cvxreg.cli.arguments import Json, Reports
from cvxreg.cli.terminal import progress, say, show
from cvxreg.errors import InputError
from cvxreg.files import check_destination

Seed = Annotated[int, Option(help="The seed of the generated instances.", min=0)]


def derive(
    file: Annotated[
        Path, Argument(help="A Python file with a primal, which is run; or the name of a model.")
    ],
    out: Annotated[
        list[Path] | None, Option(help="A file to write: .pdf, .png, .html, .tex, .py or .json; repeat it.")
    ] = None,
    kernel: Annotated[bool, Option("--kernel", help="Write ‖Xᵀa‖² as aᵀKa.")] = False,
    seed: Seed = 0,
    as_json: Json = False,
) -> int:
    """Derive the dual of a primal, with the working."""
    from cvxreg.derivations import deriving
    from cvxreg.derivations.files import primal_in

    for path in out or ():
        check_destination(path, [file], deriving.SUFFIXES)
    with progress(), redirect_stdout(sys.stderr if as_json else sys.stdout):  # the user's file may print
        is_model = not (file.exists() or file.suffix)
        problem: dict[str, Any] = {"primal": str(file)} if is_model else primal_in(file)
        result = deriving.derive(**problem, kernel=kernel, seed=seed)
    for path in out or ():
        say(f"Wrote {result.save(path)}")
    show(result, as_json)
    return 0


def verify(
    files: Annotated[
        list[Path], Argument(help="Python files with primal and dual, or with steps to check. They are run.")
    ],
    against: Annotated[
        Path | None, Option(help="An assignment: check each file's dual against this file's primal.")
    ] = None,
    out: Reports = None,
    export: Annotated[
        Path | None, Option(help="A .py file for the counterexample, as a runnable test.")
    ] = None,
    time_limit: Annotated[float, Option(help="Seconds for each file, where there are several.")] = 60,
    seed: Seed = 0,
    as_json: Json = False,
) -> int:
    """Check hand-made derivations, and say what is wrong with them."""
    from cvxreg.derivations import verify_file
    from cvxreg.derivations.marking import mark
    from cvxreg.report.document import SUFFIXES

    several = against is not None or len(files) > 1
    for path in out or ():
        check_destination(path, [*files, against], SUFFIXES)
    if export is not None:
        if several:
            raise InputError("--export takes the counterexample of one file, checked by itself.")
        check_destination(export, files, [".py"])
    with progress(), redirect_stdout(sys.stderr if as_json else sys.stdout):  # the user's file may print
        result: Any = mark(files, against, seed, time_limit) if several else verify_file(files[0], seed)
    if out:
        document = result.document()
        for path in out:
            say(f"Wrote {document.save(path)}")
    if export is not None and result.verdict == "refuted":
        say(f"Wrote {result.save_test(export)}")
    show(result, as_json)
    return int(not result.ok)
