"""Running a study from start to end."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cvxreg.data.dataset import from_design
from cvxreg.data.design import Design, design, load
from cvxreg.data.generated import GENERATORS
from cvxreg.errors import InputError
from cvxreg.files import StrPath, check_folder
from cvxreg.progress import announce
from cvxreg.studies import planning, store
from cvxreg.studies.results import StudyResult, held_out_errors
from cvxreg.studies.scheduling import Scheduler, cluster
from cvxreg.studies.schema import FIGURES, TABLES, Data, Predict, Study, parse, read_study

_FEW = 12  # up to this many candidates, every one is also fitted to all the rows


def _design(source: Data, base: Path) -> tuple[Design, list[str]]:
    if source.generated is not None:
        frame = GENERATORS[source.generated](source.seed)
        made = design(
            frame, source.target or frame.columns[-1], source.features, source.weights, source.options
        )
        return made, [f"The data is generated (“{source.generated}”, seed {source.seed}), not measured."]
    file, target_file = _inputs(base, source.file, source.target_file)
    return load(str(file), source.target, source.features, target_file, source.weights, source.options), []


def _inputs(base: Path, *names: str | None) -> list[Path | None]:
    if any("\0" in name for name in names if name):
        raise InputError("A path in the study holds a NUL character.")
    return [
        None if name is None else Path(name) if name == "-" else base / Path(name).expanduser()
        for name in names
    ]


def _points(predict: Predict, fitted: Design, base: Path) -> tuple[Any, np.ndarray]:
    if predict.file is not None:
        if predict.points:
            raise InputError("predict: give points or file, not both.")
        return fitted.encode(str(_inputs(base, predict.file)[0]))
    if not predict.points:
        return None, np.empty(0, bool)
    if all(isinstance(point, dict) for point in predict.points):
        return fitted.encode(pd.DataFrame(predict.points))
    if any(isinstance(point, dict) or len(point) != len(fitted.feature_names) for point in predict.points):
        raise InputError(
            f"predict.points: each point must list these features, in order: "
            f"{', '.join(fitted.feature_names)}."
        )
    return np.array(predict.points, dtype=float), np.ones(len(predict.points), bool)


def _outputs(study: Study) -> list[str]:
    tables = [f"tables/{name}.csv" for name in TABLES]
    figures = [f"figures/{name}.png" for name in ("scores", *FIGURES)]
    return [store.NAME, *(f"report.{suffix}" for suffix in study.output.formats), *tables, *figures]


def output_folder(study: Study, path: Path | None, out: StrPath | None) -> Path | None:
    if out is not None:
        return Path(out)
    if study.output.folder is not None:
        return _inputs(path.parent if path else Path(), study.output.folder)[0]
    return path.with_name(f"{path.stem}-output") if path else None


def run_study(
    study: StrPath | Mapping[str, Any],
    out: StrPath | None = None,
    *,
    data: Mapping[str, Any] | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> StudyResult:
    """Run a study file, or a dict of the same content, and write its outputs.

    They go to `out`, or the study's own folder, or beside the file in NAME-output; a dict that names no
    folder writes nothing. `data` replaces the [data] table, with paths from the current folder. `scheduler`
    is a Dask scheduler's address.
    """
    path = None if isinstance(study, Mapping) else Path(study).expanduser()
    plan = parse(study) if isinstance(study, Mapping) else read_study(Path(study).expanduser())
    base = data_base = path.parent if path else Path()
    if data is not None:
        plan, data_base = parse(plan.model_dump(exclude_unset=True) | {"data": dict(data)}), Path()
    if jobs is not None and jobs < 1:
        raise InputError(f"jobs must be at least 1, not {jobs}.")
    if folder := output_folder(plan, path, out):
        inputs = [
            path,
            *_inputs(data_base, plan.data.file, plan.data.target_file),
            *_inputs(base, plan.predict.file),
        ]
        folder = check_folder(folder, _outputs(plan), inputs)

    fitted, notes = _design(plan.data, data_base)
    rows = from_design(fitted, notes)
    points, complete = _points(plan.predict, fitted, base)
    folds, whole = planning.folds(plan.split, len(rows.y))
    candidates = planning.candidates(plan, rows, len(folds))
    with store.opened(folder) as kept, cluster(scheduler) as remote:
        runner = Scheduler(rows, kept, jobs or plan.jobs, remote)
        runner.run(candidates, folds)
        refitted = candidates
        if folds and len(candidates) > _FEW and not plan.output.figures:
            errors = held_out_errors(candidates, folds, runner.records)
            worst_first = sorted(errors, key=errors.__getitem__)[::-1]
            refitted = list({candidate.grid: candidate for candidate in worst_first}.values())
        runner.run(refitted, [whole])
    result = StudyResult(
        plan, rows, candidates, folds, whole, runner.records, points, complete, runner.reused, folder
    )
    if folder and plan.output.formats:
        announce("writing the report")
        document = result.document()
        for suffix in plan.output.formats:
            document.save(folder / f"report.{suffix}")
        if "csv" in plan.output.formats:
            document.save_tables(folder / "tables")
        if plan.output.figures:
            document.save_figures(folder / "figures")
    return result
