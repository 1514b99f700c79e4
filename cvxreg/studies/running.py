"""Running a study from start to end."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from cvxreg.errors import InputError
from cvxreg.files import StrPath, check_folder
from cvxreg.progress import announce
from cvxreg.saving import FIGURE_SUFFIXES
from cvxreg.studies import planning, splits, store
from cvxreg.studies.inputs import Inputs, files, located, read_inputs
from cvxreg.studies.planning import Candidate
from cvxreg.studies.refits import Refit
from cvxreg.studies.results import StudyResult
from cvxreg.studies.runs import training
from cvxreg.studies.scheduling import Scheduler, cluster
from cvxreg.studies.schema import FIGURES, TABLES, Study, parse, read_study
from cvxreg.studies.scoring import HeldOut, Pool
from cvxreg.studies.several import StudyResults

_FEW = 12  # up to this many candidates, every one is also fitted to all the rows


def _prefixes(study: Study) -> list[str]:
    """What each data set's outputs start with."""
    if len(study.data) == 1:
        return [""]
    return [
        f"{k}-{re.sub(r'[^A-Za-z0-9_]+', '-', source.label)[:30]}-" for k, source in enumerate(study.data, 1)
    ]


def _outputs(study: Study) -> list[str]:
    names = [store.NAME, *(f"report.{suffix}" for suffix in study.output.formats)]
    for prefix in {"", *_prefixes(study)}:
        names += [f"tables/{prefix}{name}.csv" for name in TABLES]
        names += [
            f"figures/{prefix}{name}{suffix}" for name in ("scores", *FIGURES) for suffix in FIGURE_SUFFIXES
        ]
        names.append(f"{prefix}best.model")
    return names


def output_folder(study: Study, path: Path | None, out: StrPath | None) -> Path | None:
    if out is not None:
        return Path(out)
    if study.output.folder is not None:
        return located(path.parent if path else Path(), study.output.folder)
    return path.with_name(f"{path.stem}-output") if path else None


@dataclass(frozen=True, eq=False)
class _Plan:
    """One data set's share of the study, checked and ready to run."""

    study: Study
    inputs: Inputs
    folds: list[splits.Fold]
    candidates: list[Candidate]

    @classmethod
    def of(cls, study: Study, inputs: Inputs, base: Path) -> _Plan:
        folds = splits.folds(study.split, len(inputs.data.y), inputs.groups)
        candidates, notes = planning.candidates(study, inputs.data, len(folds), base)
        data = replace(inputs.data, notes=(*inputs.data.notes, *notes))
        return cls(study, replace(inputs, data=data), folds, candidates)

    def run(self, runner: Scheduler, prefix: str, folder: Path | None) -> StudyResult:
        study, folds, whole = self.study, self.folds, splits.whole(self.study.split.seed)
        runner.run(self.candidates, folds)
        scores = Pool(runner.data, folds).certified(self.candidates, runner.records)
        ranked = sorted(scores, key=lambda candidate: scores[candidate]["rmse"])
        refitted = self.candidates
        if folds and len(self.candidates) > _FEW and not study.output.figures:
            refitted = list({candidate.grid: candidate for candidate in reversed(ranked)}.values())
        runner.run(refitted, [whole])
        outer = None
        if self.inputs.test is None and len({candidate.label for candidate in ranked}) > 1:
            outer = self._outer(replace(runner, records={}), ranked[0].size)
        return StudyResult(
            study,
            self.inputs,
            self.candidates,
            folds,
            whole,
            runner.records,
            outer,
            runner.reused,
            folder,
            prefix,
        )

    def _outer(self, runner: Scheduler, size: int) -> HeldOut | None:
        """Choose again without some rows, and score that choice on them. None if it cannot be done."""
        data = runner.data
        try:
            outer, inner = splits.nested(self.study.split, len(data.y), self.inputs.groups)
        except InputError:
            return None
        # One solver for each model is enough.
        first = {one.label: one for one in reversed(self.candidates) if one.size == size}
        rivals = list(reversed(first.values()))
        runner.run(rivals, [inner])
        if not (scores := Pool(data, [inner]).certified(rivals, runner.records)):
            return None
        winner = min(scores, key=lambda candidate: scores[candidate]["rmse"])
        runner.run([winner], [outer])
        if not (record := runner.records[winner, outer]).row["certified"]:
            return None
        predicted = Refit.of(winner, record, *training(data, winner, outer))(data.X[outer.test])
        source = f"that were kept out of a second search, which chose {winner.label}"
        return HeldOut(source, data.y[outer.test], predicted, data.weights[outer.test])


def _write(result: StudyResult | StudyResults, parts: list[StudyResult], folder: Path) -> None:
    for part in parts:
        if part.model is not None and part.model.storable:
            part.model.save(folder / f"{part.prefix}best.model")
    output = result.study.output
    if output.formats:
        announce("writing the report")
        document = result.document()
        for suffix in output.formats:
            columns = output.columns if suffix == "tex" else None
            document.save(folder / f"report.{suffix}", columns or None)
        if "csv" in output.formats:
            document.save_tables(folder / "tables")
        if output.figures:
            for kind in FIGURE_SUFFIXES:
                document.save_figures(folder / "figures", kind, output.figure_width)


def run_study(
    study: StrPath | Mapping[str, Any],
    out: StrPath | None = None,
    *,
    data: Mapping[str, Any] | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> StudyResult | StudyResults:
    """Run a study: grids of models and solvers, scored on held-out rows, with its report.

    Parameters
    ----------
    study : path-like or dict
        A study file in TOML, or a dict of the same content.
    out : path-like, optional
        The folder to write to. By default the study's own, or NAME-output beside its file; a dict that names
        no folder writes nothing.
    data : dict, optional
        In place of the study's [data] table, with paths from the current folder.
    jobs : int, optional
        Runs at a time. By default one to a core, where that pays.
    scheduler : str, optional
        A Dask scheduler's address, to spread the runs over a cluster.

    Returns
    -------
    StudyResult
        For a study of several data sets, an object whose `parts` has one for each.

    Examples
    --------
    >>> import cvxreg
    >>> models = [{"model": "ridge", "alpha": [0.1, 1e6]}]
    >>> study = {"format": 2, "data": {"generated": "heights"}, "models": models}
    >>> cvxreg.run_study(study).best.label
    'ridge(alpha=0.1)'
    """
    path = None if isinstance(study, Mapping) else Path(study).expanduser()
    plan = parse(study) if isinstance(study, Mapping) else read_study(Path(study).expanduser())
    base = data_base = path.parent if path else Path()
    if data is not None:
        plan, data_base = parse(plan.model_dump(exclude_unset=True) | {"data": dict(data)}), Path()
    if jobs is not None and jobs < 1:
        raise InputError(f"jobs must be at least 1, not {jobs}.")
    if folder := output_folder(plan, path, out):
        folder = check_folder(folder, _outputs(plan), [path, *files(plan, base, data_base)])

    plans = [_Plan.of(plan, read_inputs(plan, source, base, data_base), base) for source in plan.data]
    with store.opened(folder) as kept, cluster(scheduler) as remote:
        parts = [
            one.run(Scheduler(one.inputs.data, kept, jobs or plan.jobs, remote), prefix, folder)
            for one, prefix in zip(plans, _prefixes(plan), strict=True)
        ]
    result: StudyResult | StudyResults = parts[0]
    if len(parts) > 1:
        result = StudyResults(plan, {part.inputs.source.label: part for part in parts}, folder)
    if folder:
        _write(result, parts, folder)
    return result
