"""The arguments that commands share. A command imports the rest as it runs, which keeps `--help` instant."""

import ast
import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from cvxreg.cli.terminal import say
from cvxreg.errors import InputError
from cvxreg.files import check_destination

File = Annotated[
    str,
    Argument(help="A table: CSV or other text, LIBSVM, ARFF, xlsx, Parquet, Stata; - for standard input."),
]
Target = Annotated[str | None, Option(help="The column to predict, by name or by position from 1.")]
TargetFile = Annotated[str | None, Option(help="A file of its own that holds the target.")]
Features = Annotated[
    list[str] | None, Option(help="A column to predict from; repeat it. By default, every usable one.")
]
Weights = Annotated[str | None, Option(help="A column of sample weights.")]
Standardize = Annotated[
    bool | None,
    Option(
        "--standardize/--no-standardize",
        help="Give each feature mean 0 and standard deviation 1 first. Defaults from the data do so unasked.",
        show_default=False,
    ),
]
Test = Annotated[str | None, Option(help="A table of held-out rows, with the target, to score on.")]
Tol = Annotated[float, Option(help="The relative duality gap to prove.")]
MaxIter = Annotated[int | None, Option(help="A limit on the solver's iterations.")]
Reports = Annotated[
    list[Path] | None, Option(help="A report to write: .pdf, .png, .html, .csv, .json or .tex; repeat it.")
]
Json = Annotated[bool, Option("--json", help="Print one JSON document and nothing else.")]
MODEL_NAMES = (
    "least-squares, ridge, lasso, elastic-net, quantile, huber, kernel-ridge, svr or nu-svr; "
    "or a Python file with a primal, which is run."
)


def _assignment(text: str) -> tuple[str, Any]:
    """The value is a Python literal, or else a word."""
    name, equals, value = (part.strip() for part in text.partition("="))
    if not (name and equals and value):
        raise InputError(f"--set takes NAME=VALUE, as in --set lam=0.5; not {text!r}.")
    if re.fullmatch(r"[-+\d.]+,\d+", value):
        raise InputError(f"--set {text}: write a number with a decimal point, and a list in brackets.")
    with suppress(ValueError, SyntaxError):
        return name, ast.literal_eval({"true": "True", "false": "False"}.get(value, value))
    return name, value


def named_models(names: list[str], parameters: dict[str, Any]) -> list[tuple[Any, dict[str, Any]]]:
    """Each model's class, with those of the parameters that are its own. Bad ones are refused here."""
    from cvxreg.custom import model_named
    from cvxreg.models import parameters_of

    assigned = dict(map(_assignment, parameters.pop("set", ())))
    parameters = parameters | assigned
    with suppress(KeyError, ValueError):  # gamma may also be a word
        parameters["gamma"] = float(parameters["gamma"])
    named = [(kind, parameters_of(kind, parameters)) for kind in map(model_named, dict.fromkeys(names))]
    for name in parameters.keys() - {name for _, given in named for name in given}:
        flag = f"--set {name}" if name in assigned else f"--{name.replace('_', '-')}"
        raise InputError(f"{flag} is not a parameter of {' or '.join(names)}. Check --model.")
    for kind, given in named:
        kind(**given)
    return named


def suited_models(
    named: list[tuple[Any, dict[str, Any]]], data: Any, standardize: bool | None
) -> tuple[list[Any], Any, list[bool]]:
    """The models with defaults from the data; the data with a note of those; and which to standardise for."""
    from cvxreg.models.defaults import suited

    choices = [suited(kind, given, data, standardize) for kind, given in named]
    notes = [note for choice in choices for note in choice.notes]
    noted = replace(data, notes=(*data.notes, *notes))
    return [choice.model for choice in choices], noted, [choice.standardize for choice in choices]


def load_design(
    reading: dict[str, Any],
    file: str,
    target: str | None,
    features: list[str] | None,
    target_file: str | None,
    weights: str | None,
    group: str | None = None,
) -> Any:
    from cvxreg.data.design import load
    from cvxreg.data.options import ReadOptions

    return load(file, target, features or (), target_file, weights, ReadOptions(**reading), group)


def check_reports(paths: list[Path] | None, *inputs: Any) -> None:
    from cvxreg.report.document import SUFFIXES

    for path in paths or ():
        check_destination(path, inputs, SUFFIXES)


def is_latex(path: Path) -> bool:
    return path.suffix.lower() == ".tex"


def save_reports(document: Any, paths: list[Path], columns: list[str] | None = None) -> None:
    """`columns` are for any LaTeX table."""
    for path in paths:
        say(f"Wrote {document.save(path, columns if is_latex(path) else None)}")
