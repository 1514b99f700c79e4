"""`cvxreg fit`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from cvxreg.cli.arguments import (
    MODEL_NAMES,
    Features,
    File,
    Json,
    MaxIter,
    Standardize,
    Target,
    TargetFile,
    Tol,
    Weights,
    chosen_models,
    load_design,
)
from cvxreg.cli.terminal import progress, say, show
from cvxreg.errors import InputError
from cvxreg.files import check_destination, write_atomically


def fit(
    file: File,
    target: Target = None,
    target_file: TargetFile = None,
    features: Features = None,
    weights: Weights = None,
    model: Annotated[str, Option(help=MODEL_NAMES)] = "least-squares",
    standardize: Standardize = False,
    solver: Annotated[
        str, Option(help="auto, native, OSQP, ECOS, SCS, CLARABEL, or any other of CVXPY's.")
    ] = "auto",
    form: Annotated[str, Option(help="auto, primal or dual.")] = "auto",
    tol: Tol = 1e-6,
    max_iter: MaxIter = None,
    time_limit: Annotated[float | None, Option(help="A limit on the solver's seconds.")] = None,
    predict: Annotated[str | None, Option(help="A table of new rows to predict.")] = None,
    out: Annotated[
        Path | None, Option(help="A CSV file for those predictions, in place of printing them.")
    ] = None,
    as_json: Json = False,
    *,
    parameters: dict[str, Any],
    reading: dict[str, Any],
) -> int:
    """Fit one model, and print it with its certificate."""
    from cvxreg import fitting
    from cvxreg.cli.fitted import Fitted
    from cvxreg.data.dataset import from_design
    from cvxreg.solvers.attempts import Settings

    (chosen,), settings = (
        chosen_models([model], parameters),
        Settings(fitting.solver_name(solver), form, tol, max_iter, time_limit),
    )
    if out is not None:
        if predict is None:
            raise InputError("--out holds the predictions of --predict. For a report, use cvxreg compare.")
        check_destination(out, [file, target_file, predict], [".csv"])
    with progress():
        design = load_design(reading, file, target, features, target_file, weights)
        new = None if predict is None else design.encode(predict)
        problem, transform = fitting.prepare(chosen, from_design(design), standardize)
        solve = fitting.solve(problem, settings)
    if warning := fitting.warning_or_error(solve, settings):
        say(f"Warning: {warning}")
    result = Fitted(chosen, problem.data, transform, solve, new)
    if out is not None:
        write_atomically(out, result.predictions_csv().encode())
    show(result, as_json)
    if out is not None:
        say(f"Wrote {out}")
    elif new is not None and not as_json:
        print("", *result.predictions_csv().splitlines(), sep="\n")
    return int(not solve.ok)
