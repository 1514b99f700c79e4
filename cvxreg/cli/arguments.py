"""The arguments that commands share. A command imports the rest as it runs, which keeps `--help` instant."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from cvxreg.cli.terminal import say
from cvxreg.errors import InputError
from cvxreg.files import check_destination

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
MODEL_NAMES = "least-squares, ridge, lasso, elastic-net, quantile, huber, kernel-ridge, svr or nu-svr."


def chosen_models(names: list[str], parameters: dict[str, Any]) -> list[Any]:
    from cvxreg.models import model_class, parameters_of

    with suppress(KeyError, ValueError):  # gamma may also be a word
        parameters["gamma"] = float(parameters["gamma"])
    kinds = [model_class(name) for name in dict.fromkeys(names)]
    for name in parameters.keys() - {name for kind in kinds for name in parameters_of(kind, parameters)}:
        raise InputError(
            f"--{name.replace('_', '-')} is not a parameter of {' or '.join(names)}. Check --model."
        )
    return [kind(**parameters_of(kind, parameters)) for kind in kinds]


def load_design(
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


def check_reports(paths: list[Path] | None, *inputs: Any) -> None:
    from cvxreg.report.document import SUFFIXES

    for path in paths or ():
        check_destination(path, inputs, SUFFIXES)


def save_reports(document: Any, paths: list[Path]) -> None:
    for path in paths:
        say(f"Wrote {document.save(path)}")
