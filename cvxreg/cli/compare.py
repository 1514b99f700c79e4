"""`cvxreg compare`."""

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
    Weights,
    check_reports,
    is_latex,
    load_design,
    named_models,
    save_reports,
    suited_models,
)
from cvxreg.cli.terminal import progress, show
from cvxreg.errors import InputError
from cvxreg.files import check_destination, check_folder
from cvxreg.saving import COLUMN_WIDTH, FIGURE_SUFFIXES, require_figure_width


def compare(
    file: File,
    target: Target = None,
    target_file: TargetFile = None,
    features: Features = None,
    weights: Weights = None,
    model: Annotated[
        list[str] | None, Option(help=f"{MODEL_NAMES} Repeat it for several. By default the first.")
    ] = None,
    standardize: Standardize = None,
    solver: Annotated[
        list[str] | None,
        Option(help="A solver, such as LIBSVM; repeat it. By default native, OSQP, ECOS, SCS, CLARABEL."),
    ] = None,
    form: Annotated[list[str] | None, Option(help="primal or dual. By default both.")] = None,
    tol: Annotated[
        list[float] | None,
        Option(help="The relative gap to prove, by default 1e-6. Repeat it for time against accuracy."),
    ] = None,
    repeats: Annotated[
        int | None,
        Option(
            help="Timed runs of every solve, after one to warm up. By default 3 or 7 of each short solve."
        ),
    ] = None,
    solver_defaults: Annotated[
        bool, Option("--solver-defaults", help="Leave each solver at its own tolerances and settings.")
    ] = False,
    max_iter: MaxIter = None,
    time_limit: Annotated[
        float | None, Option(help="Seconds for each solve. By default 30 for CVXPY's solvers.")
    ] = None,
    rescale: Annotated[
        bool, Option(help="Rescale exactly before solving, or hand over the plain statement.")
    ] = True,
    out: Reports = None,
    figures: Annotated[
        Path | None, Option(help="A folder for each figure as its own PNG, PDF and SVG.")
    ] = None,
    figure_width: Annotated[
        float, Option(help="Of those files, in inches. By default a journal's column; a page is 6.5.")
    ] = COLUMN_WIDTH,
    columns: Annotated[
        str | None, Option(help="The columns of a .tex table, such as solver,form,gap,ms.")
    ] = None,
    tables: Annotated[Path | None, Option(help="A folder for each table as its own CSV.")] = None,
    title: Annotated[str, Option(help="The report's title.")] = "Solver comparison",
    as_json: Json = False,
    *,
    parameters: dict[str, Any],
    reading: dict[str, Any],
) -> int:
    """Solve the primal and the dual with each solver, and certify every answer."""
    from cvxreg.comparison import Plan, compare_models
    from cvxreg.data.dataset import from_design
    from cvxreg.solvers.attempts import Settings

    settings = Settings(
        max_iter=max_iter, time_limit=time_limit, rescale=rescale, solver_defaults=solver_defaults
    )
    plan = Plan(solver or None, None, tol or None, repeats)
    named = named_models(model or ["least-squares"], parameters)
    check_reports(out, file, target_file)
    require_figure_width(figure_width)
    if columns and not any(map(is_latex, out or [])):
        raise InputError("--columns is for a LaTeX table. Add --out table.tex.")
    for folder in filter(None, (figures, tables)):
        check_folder(folder)
    with progress():
        data = from_design(load_design(reading, file, target, features, target_file, weights))
        models, data, scaled = suited_models(named, data, standardize)
        result = compare_models([(one, settings) for one in models], data, plan, form, scaled, title)
    if not as_json:
        print("".join(f"Note: {note}\n" for note in result.data.notes), end="")
    if out or figures or tables:
        document = result.document()
        if tables:
            for path in document.table_paths(tables):
                check_destination(path, [file, target_file])
        save_reports(document, out or [], [name.strip() for name in columns.split(",")] if columns else None)
        if figures:
            for suffix in FIGURE_SUFFIXES:
                document.save_figures(figures, suffix, figure_width)
        if tables:
            document.save_tables(tables)
    show(result, as_json)
    return int(not result.ok)
