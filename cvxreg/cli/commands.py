"""The commands. Each imports what it needs when it runs, which keeps `--help` instant."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from cvxreg.cli.terminal import progress, say, show
from cvxreg.errors import InputError
from cvxreg.files import check_destination, check_folder, write_atomically

File = Annotated[
    str,
    Argument(help="A table: CSV, TSV, whitespace-separated, LIBSVM, xlsx or Parquet; - for standard input."),
]
Target = Annotated[str | None, Option(help="The column to predict, by name or by position from 1.")]
TargetFile = Annotated[str | None, Option(help="A file of its own that holds the target.")]
Features = Annotated[
    list[str] | None, Option(help="A column to predict from; repeat it. By default, every usable one.")
]
Weights = Annotated[str | None, Option(help="A column of sample weights.")]
Standardize = Annotated[
    bool, Option("--standardize", help="Give each feature mean 0 and standard deviation 1 first.")
]
Tol = Annotated[float, Option(help="The relative duality gap to prove.")]
MaxIter = Annotated[int | None, Option(help="A limit on the solver's iterations.")]
Reports = Annotated[
    list[Path] | None, Option(help="A report to write: .pdf, .png, .html, .csv, .json or .tex; repeat it.")
]
Json = Annotated[bool, Option("--json", help="Print one JSON document and nothing else.")]
_MODEL = "least-squares, ridge, lasso, elastic-net, quantile, huber, kernel-ridge, svr or nu-svr."


def _models(names: list[str], parameters: dict[str, Any]) -> list[Any]:
    from cvxreg.models import model_class, parameters_of

    with suppress(KeyError, ValueError):  # gamma may also be a word
        parameters["gamma"] = float(parameters["gamma"])
    kinds = [model_class(name) for name in dict.fromkeys(names)]
    for name in parameters.keys() - {name for kind in kinds for name in parameters_of(kind, parameters)}:
        raise InputError(
            f"--{name.replace('_', '-')} is not a parameter of {' or '.join(names)}. Check --model."
        )
    return [kind(**parameters_of(kind, parameters)) for kind in kinds]


def _load(
    reading: dict[str, Any],
    file: str,
    target: str | None,
    features: list[str] | None,
    target_file: str | None,
    weights: str | None,
) -> Any:
    from cvxreg.data.design import load
    from cvxreg.data.options import ReadOptions

    return load(file, target, features or (), target_file, weights, ReadOptions(**reading))


def _check_reports(paths: list[Path] | None, *inputs: Any) -> None:
    from cvxreg.report.document import SUFFIXES

    for path in paths or ():
        check_destination(path, inputs, SUFFIXES)


def _save(document: Any, paths: list[Path]) -> None:
    for path in paths:
        say(f"Wrote {document.save(path)}")


def demo(out: Annotated[Path, Option(help="The folder to write to.")] = Path("cvxreg-demo")) -> int:
    """Compare solvers on two built-in data sets, and write the reports."""
    from cvxreg.cli.demo import NAMES, comparisons

    files = {name: [out / f"{name}.{suffix}" for suffix in ("pdf", "html")] for name in NAMES}
    check_folder(out, [path.name for paths in files.values() for path in paths])
    with progress():
        results = comparisons()
    for name, result in zip(NAMES, results, strict=True):
        print(f"{result.title}\n{result.verdict}")
        _save(result.document(), files[name])
    return int(not all(result.ok for result in results))


def fit(
    file: File,
    target: Target = None,
    target_file: TargetFile = None,
    features: Features = None,
    weights: Weights = None,
    model: Annotated[str, Option(help=_MODEL)] = "least-squares",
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
        _models([model], parameters),
        Settings(fitting.solver_name(solver), form, tol, max_iter, time_limit),
    )
    if out is not None:
        if predict is None:
            raise InputError("--out holds the predictions of --predict. For a report, use cvxreg compare.")
        check_destination(out, [file, target_file, predict], [".csv"])
    with progress():
        design = _load(reading, file, target, features, target_file, weights)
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


def compare(
    file: File,
    target: Target = None,
    target_file: TargetFile = None,
    features: Features = None,
    weights: Weights = None,
    model: Annotated[
        list[str] | None, Option(help=f"{_MODEL} Repeat it for several. By default the first.")
    ] = None,
    standardize: Standardize = False,
    solver: Annotated[
        list[str] | None, Option(help="A solver; repeat it. By default native, OSQP, ECOS, SCS and CLARABEL.")
    ] = None,
    form: Annotated[list[str] | None, Option(help="primal or dual. By default both.")] = None,
    tol: Tol = 1e-6,
    max_iter: MaxIter = None,
    time_limit: Annotated[
        float | None, Option(help="Seconds for each solve. By default 30 for CVXPY's solvers.")
    ] = None,
    rescale: Annotated[
        bool, Option(help="Rescale exactly before solving, or hand over the plain statement.")
    ] = True,
    out: Reports = None,
    figures: Annotated[Path | None, Option(help="A folder for each figure as its own PNG and PDF.")] = None,
    tables: Annotated[Path | None, Option(help="A folder for each table as its own CSV.")] = None,
    title: Annotated[str, Option(help="The report's title.")] = "Solver comparison",
    as_json: Json = False,
    *,
    parameters: dict[str, Any],
    reading: dict[str, Any],
) -> int:
    """Solve the primal and the dual with each solver, and certify every answer."""
    from cvxreg.comparison import compare_models
    from cvxreg.data.dataset import from_design
    from cvxreg.solvers.attempts import Settings

    settings = Settings(tol=tol, max_iter=max_iter, time_limit=time_limit, rescale=rescale)
    specifications = [(chosen, settings) for chosen in _models(model or ["least-squares"], parameters)]
    _check_reports(out, file, target_file)
    for folder in filter(None, (figures, tables)):
        check_folder(folder)
    with progress():
        data = from_design(_load(reading, file, target, features, target_file, weights))
        result = compare_models(specifications, data, solver or None, form, None, standardize, title)
    if not as_json:
        print("".join(f"Note: {note}\n" for note in result.data.notes), end="")
    if out or figures or tables:
        document = result.document()
        for path in document.table_paths(tables) if tables else ():
            check_destination(path, [file, target_file])
        _save(document, out or [])
        for suffix in (".png", ".pdf") if figures else ():
            document.save_figures(figures, suffix)
        if tables:
            document.save_tables(tables)
    show(result, as_json)
    return int(not result.ok)


def run(
    study: Annotated[Path, Argument(help="A study file, in TOML.")],
    out: Annotated[
        Path | None, Option(help="The folder to write to. By default NAME-output beside the file.")
    ] = None,
    data: Annotated[str | None, Option(help="A table to use in place of the study's own data.")] = None,
    target: Target = None,
    target_file: TargetFile = None,
    features: Features = None,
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

    source = {"target": target, "target_file": target_file, "features": features or None, **reading}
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
        print("".join(f"Note: {note}\n" for note in result.data.notes), end="")
    show(result, as_json)
    say(f"Wrote {result.folder}" + f", with {result.reused:,} runs kept from before" * bool(result.reused))
    return int(not result.ok)
