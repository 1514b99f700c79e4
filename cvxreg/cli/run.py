"""`cvxreg run`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from cvxreg.cli.arguments import (
    Features,
    Json,
    Target,
    TargetFile,
    Test,
)
from cvxreg.cli.terminal import progress, say, show
from cvxreg.errors import InputError


def run(
    study: Annotated[Path, Argument(help="A study file, in TOML.")],
    out: Annotated[
        Path | None, Option(help="The folder to write to. By default NAME-output beside the file.")
    ] = None,
    data: Annotated[str | None, Option(help="A table to use in place of the study's own data.")] = None,
    target: Target = None,
    target_file: TargetFile = None,
    features: Features = None,
    test: Test = None,
    jobs: Annotated[
        int | None, Option(help="Runs at a time. By default one to a core, where that pays.")
    ] = None,
    scheduler: Annotated[
        str | None, Option(help="A Dask scheduler's address, to spread the runs over a cluster.")
    ] = None,
    as_json: Json = False,
    *,
    reading: dict[str, Any],
) -> int:
    """Run a study: grids of models and solvers, scored on held-out rows."""
    from cvxreg.studies import run_study

    source = {
        "target": target,
        "target_file": target_file,
        "features": features or None,
        "test": test,
        **reading,
    }
    source = {name: value for name, value in source.items() if value is not None}
    if source and data is None:
        raise InputError(
            f"--{next(iter(source)).replace('_', '-')} goes with --data. For the study's own data, "
            f"set it in [data]."
        )
    with progress():
        result = run_study(
            study, out, data={"file": data, **source} if data else None, jobs=jobs, scheduler=scheduler
        )
    if not as_json:
        print("".join(f"Note: {note}\n" for note in result.notes), end="")
    show(result, as_json)
    kept = f", with {result.reused:,} runs kept from before" if result.reused else ""
    say(f"Wrote {result.folder}{kept}")
    return int(not result.ok)
