"""What a study's report holds."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from cvxreg.report import sections
from cvxreg.report.blocks import Format
from cvxreg.report.digits import significant
from cvxreg.report.document import Block, Document, Exports, Facts, Figure, Heading, Paragraph, Table, Verdict
from cvxreg.report.figures import descent as descent_figures
from cvxreg.report.figures import fits
from cvxreg.report.study_solvers import solver_section
from cvxreg.studies import StudyResult, StudyResults, splits
from cvxreg.studies.planning import Candidate

_MOST_LINES = 14
_HEADINGS = {
    "rmse": "RMSE",
    "rmse_sd": "± sd",
    "mae": "MAE",
    "r2": "R²",
    "gap": "worst gap",
}


def _formats(frame: pd.DataFrame) -> dict[str, Format]:
    return sections.score_formats(frame) | {"worst gap": ".0e", "seconds": significant(2)}


def _split(result: StudyResult) -> str:
    return splits.described(result.study.split, len(result.folds))


def _preprocessing(result: StudyResult) -> str:
    """Each kind that the study uses, with its models where they differ."""
    kinds: dict[str, dict[str, None]] = {}
    for candidate in result.candidates:
        steps = []
        if candidate.polynomial > 1:
            steps.append(f"polynomial terms of degree {candidate.polynomial}")
        if candidate.standardize:
            steps.append("standardised")
        name = result.study.models[candidate.grid].name or candidate.model.name
        kinds.setdefault(", then ".join(steps) or "none", {})[name] = None
    if len(kinds) == 1:
        return next(iter(kinds))
    return "; ".join(f"{kind} ({', '.join(names)})" for kind, names in kinds.items())


def _origin(result: StudyResult) -> dict[str, str]:
    source = result.inputs.source
    facts = {
        "File": source.file or f"none: generated ({source.generated})",
        "Target file": source.target_file,
        "Test file": source.test,
        "Preprocessing": _preprocessing(result),
        "Split": _split(result),
    }
    return {name: value for name, value in facts.items() if value is not None}


def _passed(*parts: StudyResult) -> str:
    return "proven" if all(part.proven for part in parts) else "accepted"


def _summary(result: StudyResult) -> Table:
    passed = _passed(result)
    frame = result.brief().rename(columns=_HEADINGS | {"certified": passed})
    caption = "Each model, fitted to every row."
    if result.folds:
        caption = (
            f"Scores on held-out rows ({_split(result)}), pooled, best first. Preprocessing is fitted "
            f"inside each fold."
        )
        if frame.model.nunique() > 1:
            caption += " The first was selected on these rows, so its scores are optimistic."
    return Table(
        "summary",
        frame,
        caption,
        _formats(frame),
        {passed: ~frame[passed]},
        max_rows=20,
        spare=result.summary,
        aliases=_HEADINGS | {"certified": passed},
    )


def _models(result: StudyResult) -> Iterator[Block]:
    yield Heading("Models")
    yield _summary(result)
    ranked = result.summary[result.summary.certified].drop_duplicates("model")
    if len(ranked) > 20 and len(result.study.models) > 1:  # one large grid must not crowd the others out
        ranked = ranked[ranked.model.isin(_leading(result, result.candidates))]
    ranked = ranked.head(20)
    if result.folds and len(ranked) > 1:
        caption = "Held-out error."
        if len(result.folds) > 1:
            caption = "Held-out error, with its standard deviation over the folds."
        draw = partial(
            fits.ranking,
            list(ranked.model),
            ranked.rmse.to_numpy(),
            ranked.rmse_sd.to_numpy(),
            result.data.target,
        )
        yield Figure("scores", caption, draw)
    if len(result.test):
        caption = f"Each fit to every row, scored on {result.inputs.source.test}."
        frame = result.test.rename(columns=_HEADINGS)
        yield Table("test", frame, caption, _formats(frame), max_rows=20)
    if len(failures := result.table[~result.table.certified]):
        yield Table(
            "failures",
            failures[["model", "solver", "fold", "note"]],
            f"The runs that are not {_passed(result)}.",
            max_rows=20,
        )


def _leading(result: StudyResult, candidates: Iterable[Candidate]) -> list[str]:
    """The models that are worth a line or a column: all of a small grid, and the best of a large one."""
    grids = {candidate.label: candidate.grid for candidate in candidates}
    sizes = Counter(grids.values())
    best = {grids[label]: label for label in result.summary.model.unique()[::-1] if label in grids}
    return [label for label, grid in grids.items() if sizes[grid] <= 6 or best[grid] == label]


def _fits(result: StudyResult) -> Iterator[Block]:
    if not result.refits:
        return
    yield Heading("Fits to the largest sample" if result.study.split.sizes else "Fits to every row")
    leading, wanted = (
        _leading(result, (fit.candidate for fit in result.refits))[:_MOST_LINES],
        result.study.output.figures,
    )
    if "fits" in wanted:
        curves = {fit.candidate.label: fit for fit in result.refits if fit.candidate.label in leading}
        yield Figure(
            "fits",
            "The fitted models. A large grid shows its best.",
            partial(fits.curves, result.data, curves),
        )
    for name, long, rows, values, caption in (
        (
            "coefficients",
            result.coefficients,
            "term",
            "coefficient",
            "Coefficients, in the data's own units.",
        ),
        (
            "predictions",
            result.predictions,
            "point",
            "prediction",
            "Predictions at the study's points, in order.",
        ),
    ):
        if len(long := long[long.model.isin(leading)]):
            frame = sections.pivoted(long, rows, "model", values)
            yield Table(
                name, frame, caption, dict.fromkeys(frame.columns[1:], sections.COEFFICIENT), max_rows=30
            )
    if "ridge-path" in wanted:
        yield _ridge_path(result)
    if "support-vectors" in wanted:
        yield _support_vectors(result)


def _ridge_path(result: StudyResult) -> Block:
    paths: dict[str, list] = {}
    for fit in result.refits:
        if (name := fit.candidate.model.path) and getattr(fit.candidate.model, name) > 0:
            paths.setdefault(fit.candidate.identity(without=name), []).append(fit)
    path = max(paths.values(), key=len, default=[])
    if len(path) < 2:
        return Paragraph("The ridge path needs a ridge model with several values of alpha.")
    penalties = {fit.candidate.label: getattr(fit.candidate.model, fit.candidate.model.path) for fit in path}
    frame = pd.DataFrame(
        [fit.predictor.coef for fit in path], list(penalties.values()), path[0].names
    ).sort_index()
    largest = np.sort(np.argsort(-frame.abs().max().to_numpy())[:_MOST_LINES])
    best = (
        next(penalties[label] for label in result.summary.model if label in penalties)
        if result.folds
        else None
    )
    label = "standardised coefficient" if path[0].candidate.standardize else "coefficient"
    caption = "The ridge path: the penalty shrinks every coefficient towards zero."
    if frame.shape[1] > _MOST_LINES:
        caption += f" The {_MOST_LINES} largest are drawn."
    return Figure(
        "ridge-path",
        caption,
        partial(fits.lines, frame.iloc[:, largest], "penalty λ", label, logx=True, marked=best),
    )


def _support_vectors(result: StudyResult) -> Block:
    table = result.table[(result.table.fold == result.whole.name) & result.table.certified]
    if "epsilon" in table:
        table = table.assign(
            model=table.model.str.replace(r"(, )?epsilon=[^,)]*", "", regex=True)
            .str.replace("(, ", "(")
            .str.removesuffix("()")
        )
        counts = table.pivot_table("support_vectors", "epsilon", "model")
        if (counts := counts.loc[:, counts.count() > 1].iloc[:, :_MOST_LINES]).size:
            caption = "A wider tube leaves fewer rows on or outside it."
            return Figure("support-vectors", caption, partial(fits.lines, counts, "ε", "support vectors"))
    return Paragraph("Support vectors against ε need an SVR model with several values of epsilon.")


def _descent(result: StudyResult) -> Iterator[Block]:
    wanted, settings = result.study.output.figures, result.study.gradient_descent
    if not (descents := result.descents):
        return
    units = "standardised features" if settings.standardize else "the features as given"
    frame = pd.DataFrame(
        {
            "rate": descent.learning_rate,
            "steps": len(descent.costs) - 1,
            "outcome": "diverges" if descent.diverged else "converged" if descent.converged else "stable",
            "cost": descent.costs[-1],
            **{f"θ{k}": value for k, value in enumerate(descent.theta[:4])},
        }
        for descent in descents
    )
    yield Heading("Gradient descent")
    caption = (
        f"Batch gradient descent on least squares, with {units}. The stable limit on the rate is "
        f"{descents[0].limit:.4g}."
    )
    yield Table(
        "descent",
        frame,
        caption,
        {"rate": ".4g", **dict.fromkeys(frame.columns[3:], sections.COEFFICIENT)},
        {"outcome": frame.outcome == "diverges"},
    )
    if "cost-surface" in wanted:
        fastest = min(descents, key=lambda descent: (descent.diverged, descent.costs[-1]))
        caption = f"The cost over the intercept θ₀ and the first coefficient θ₁, with {units}."
        if result.data.shape[1] > 1:
            caption += " The other coefficients are held at their best."
        yield Figure("cost-surface", caption, partial(descent_figures.cost_surface, fastest))
    if "learning-rates" in wanted:
        yield Figure(
            "learning-rates",
            "The cost at each step, for each rate.",
            partial(descent_figures.learning_rates, descents),
        )


def _part(result: StudyResult) -> list[Block]:
    """All that is said of one data set."""
    heading, *description = sections.describe(replace(result.data, notes=tuple(result.notes)))
    cautioned = result.model is not None and result.model.cautions
    return [
        Verdict(result.verdict, None if result.ok and cautioned else result.ok),
        heading,
        Facts(_origin(result)),
        *description,
        *_models(result),
        *_fits(result),
        *_descent(result),
    ]


def _nested(name: str, result: StudyResult) -> Iterator[Block]:
    """The same as one of several: under a heading, and with files of its own."""
    yield Heading(name)
    for block in _part(result):
        if isinstance(block, Heading):
            block = replace(block, level=2)
        elif isinstance(block, Table | Figure):
            block = replace(block, name=result.prefix + block.name)
        yield block


def document(result: StudyResult | StudyResults) -> Document:
    study = result.study
    settings = {"tol": ", ".join(f"{tol:g}" for tol in sorted({grid.tol for grid in study.models}))}
    if isinstance(result, StudyResult):
        blocks, summary = _part(result), _summary(result)
        record = sections.provenance(result.data, settings)
        origin: dict[str, Any] = {"settings": _origin(result) | record["settings"]}
    else:
        parts = result.parts
        blocks = [block for name, part in parts.items() for block in _nested(name, part)]
        frames = {name: _summary(part).frame for name, part in parts.items()}
        frame = pd.concat(frames, names=["data"]).reset_index("data")
        summary = Table("summary", frame, "Each model on each data set.", _formats(frame), aliases=_HEADINGS)
        digests = "; ".join(f"{name}: {part.data.digest}" for name, part in parts.items())
        record = sections.provenance(next(iter(parts.values())).data, settings) | {"data_sha256": digests}
        origin = {"origins": {name: _origin(part) for name, part in parts.items()}}
    passed = _passed(result) if isinstance(result, StudyResult) else _passed(*result.parts.values())
    blocks += [*solver_section(result.table, study.output.figures, passed), *sections.reproduce(record)]
    whole = result.to_dict() | record | origin | {"study": study.model_dump(exclude_unset=True)}
    return Document(study.title, blocks, Exports(result.table, whole, summary))
