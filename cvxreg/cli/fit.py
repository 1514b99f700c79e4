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
    Reports,
    Standardize,
    Target,
    TargetFile,
    Test,
    Tol,
    Weights,
    check_reports,
    load_design,
    named_models,
    save_reports,
)
from cvxreg.cli.terminal import progress, say, show_json
from cvxreg.errors import InputError
from cvxreg.files import check_destination


def _check_outputs(
    out: Path | None, save: Path | None, reports: list[Path], inputs: list[str | None]
) -> None:
    if out is not None:
        check_destination(out, inputs, [".csv"])
    if save is not None:
        check_destination(save, inputs)
    if reports:  # the check loads the reporting code
        check_reports(reports, *inputs)
    places = [path.expanduser().resolve() for path in (out, save, *reports) if path is not None]
    for place in {place for place in places if places.count(place) > 1}:
        raise InputError(f"Two outputs would both be written to {place}. Give each a name of its own.")


def fit(
    file: File,
    target: Target = None,
    target_file: TargetFile = None,
    features: Features = None,
    weights: Weights = None,
    model: Annotated[str, Option(help=MODEL_NAMES)] = "least-squares",
    standardize: Standardize = None,
    tune: Annotated[
        bool, Option("--tune", help="Choose the parameters that you do not give by cross-validation.")
    ] = False,
    test: Test = None,
    group: Annotated[
        str | None, Option(help="Cross-validate, keeping together the rows that share this column's value.")
    ] = None,
    ordered: Annotated[
        bool, Option("--ordered", help="Cross-validate, training only on rows that come earlier in the file.")
    ] = False,
    save: Annotated[Path | None, Option(help="A file to keep the model in, for cvxreg predict.")] = None,
    report: Reports = None,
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
    from cvxreg.cli.fitted import described
    from cvxreg.cli.predict import deliver
    from cvxreg.solvers.attempts import Settings
    from cvxreg.studies.schema import Split
    from cvxreg.studies.single import Recipe, fit_table

    ((kind, given),) = named_models([model], parameters)
    settings = Settings(fitting.solver_name(solver), form, tol, max_iter, time_limit)
    if ordered and group is not None:
        raise InputError("Give --group or --ordered, not both.")
    if out is not None and predict is None:
        raise InputError("--out holds the predictions of --predict. For a report, use --report.")
    _check_outputs(out, save, report or [], [file, target_file, test, predict])
    recipe = Recipe(kind, given, settings, standardize, tune, Split(group=group, ordered=ordered))
    with progress():
        design = load_design(reading, file, target, features, target_file, weights, group)
        held, new = (None if path is None else design.encoding.read(path) for path in (test, predict))
        result = fit_table(recipe, design, file, held)
        predictions = None if new is None else result.trained.predictions(new)
    for warning in result.warnings:
        say(f"Warning: {warning}")
    if save is not None:
        say(f"Wrote {result.trained.save(save)}")
    if report:
        save_reports(result.document(), report)
    if as_json:
        show_json(result.to_dict() | ({} if predictions is None else {"predictions": predictions.values}))
    else:
        print(described(result), end="\n\n" if predictions is not None and out is None else "\n")
    if predictions is not None:
        deliver(predictions, out, as_json)
    return int(not result.ok)
