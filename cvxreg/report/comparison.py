"""What the report on a comparison of models holds."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from cvxreg.comparison.results import MEASURES, Comparison, Entry
from cvxreg.report import sections, solving
from cvxreg.report.blocks import Format
from cvxreg.report.digits import objective_digits, significant
from cvxreg.report.document import (
    Block,
    Bullets,
    Document,
    Exports,
    Figure,
    Heading,
    Maths,
    Paragraph,
    Table,
    Verdict,
)
from cvxreg.report.figures import fits
from cvxreg.report.formulas import typeset

_SMALL = ".1e"
_INTRODUCTIONS = {"primal": "The primal, with each constraint’s multiplier beside it:", "dual": "The dual:"}
_PROVEN = (
    "A solver's own status is not evidence. An answer is proven when its objective is within tol of a lower "
    "bound from the dual, and every KKT condition holds."
)


def _words(result: Comparison) -> dict[str, str]:
    """The headings of the verdict and of the bounds."""
    if result.proven:
        return {"certified": "proven", "primal": "upper bound", "dual": "lower bound"}
    return {"certified": "accepted", "primal": "objective", "dual": "bound"}


def _overview(result: Comparison) -> Table:
    rows = []
    for entry in result.entries:
        own, best = result.ran[result.ran.model == entry.label], entry.best
        rows.append(
            {
                "model": entry.label,
                _words(result)["certified"]: f"{own.certified.sum()} of {len(own)}",
                "optimum": best.answer.certificate.primal if best and best.answer and best.ok else np.nan,
                "worst gap": own.gap.max(),
                "worst KKT residual": own.kkt_residual.max(),
            }
        )
    optimum = significant(objective_digits(result.table.tol.min()))
    formats: dict[str, Format] = {"optimum": optimum, "worst gap": _SMALL, "worst KKT residual": _SMALL}
    return Table("overview", pd.DataFrame(rows), "Each model at a glance.", formats)


def _agreement(rows: pd.DataFrame, suffix: str) -> Table | None:
    against = {"primal_dual": "other form", "best": "best", "closed_form": "closed form"}
    short = dict(zip(MEASURES, ("objective", "w", "predictions"), strict=True))
    headings = {
        f"{name}_{measure}": f"{label}: {short[measure]}"
        for name, label in against.items()
        for measure in MEASURES
    }
    frame = rows[["solver", "form", *headings]].rename(columns=headings).dropna(axis=1, how="all")
    if "closed form: w" in frame:  # it is the best answer too, to rounding
        frame = frame.loc[:, ~frame.columns.str.startswith("best")]
    caption = (
        "How far each answer is from the same solver's answer to the other form, and from the "
        f"{'closed form' if 'closed form: w' in frame else 'best answer'}. Distances are relative; "
        "predictions are in robust standard deviations of the target."
    )
    return (
        Table(f"agreement{suffix}", frame, caption, dict.fromkeys(frame.columns[2:], solving.rough), keys=2)
        if frame.shape[1] > 2
        else None
    )


def _fit_figures(result: Comparison, entry: Entry, suffix: str) -> Iterator[Block]:
    assert entry.best and entry.best.answer
    answer, a = entry.best.answer, entry.best.answer.multipliers
    source = f"From {entry.best.solver}'s {entry.best.form} solve"
    source += "." if entry.best.ok else ", which is not certified."
    if len(entry.data.y) > fits.MOST_POINTS:
        source += f" A random {fits.MOST_POINTS:,} rows are drawn."
    epsilon = answer.predictor.epsilon
    support = a != 0 if a is not None and entry.model.has_support_vectors else None

    def curve(X: np.ndarray) -> np.ndarray:
        return answer.predictor(entry.transform(X))

    draw = partial(fits.fit, result.data, curve, entry.fitted(entry.best), epsilon, support)
    yield Figure(f"fit{suffix}", f"The fit of {entry.label}. {source}", draw)
    if a is not None and epsilon is not None and answer.residuals is not None:
        caption = (
            "Complementary slackness: a multiplier is 0 inside the tube, ±C outside it, and free only "
            "on its edge."
        )
        draw = partial(
            fits.slackness, answer.residuals, a, entry.model.parameters()["C"] * entry.data.weights, epsilon
        )
        yield Figure(f"slackness{suffix}", f"{caption} {source}", draw)


def _model(result: Comparison, entry: Entry, suffix: str) -> Iterator[Block]:
    rows = result.table[result.table.model == entry.label]
    yield Heading(f"{entry.model.title} {entry.label.removeprefix(entry.model.name)}".strip())
    for form, statement in entry.model.statements().items():
        yield Paragraph(_INTRODUCTIONS[form])
        yield Maths(typeset(statement))
    if remark := entry.model.remark():
        yield Paragraph(remark)
    caption = (
        f"What each solver claimed, and what the check found. KKT is the worst residual. {solving.TIMES}"
    )
    if len(ran := result.ran[result.ran.model == entry.label]):
        yield solving.solver_table(result, ran, f"solvers{suffix}", _words(result), caption)
    notes = result.notes(rows)
    if entry.best and entry.best.answer:
        notes += entry.best.answer.certificate.notes
    if notes:
        yield Bullets(notes)
    if entry.best:
        if "tol" in result.keys:
            yield Paragraph(f"Distances and conditions are shown for the least tol, {ran.tol.min():g}.")
        if agreement := _agreement(solving.tightest(ran), suffix):
            yield agreement
        yield solving.conditions_table(
            result, result.conditions[result.conditions.model == entry.label], suffix
        )
        yield from _fit_figures(result, entry, suffix)


def _fits(result: Comparison) -> Iterator[Block]:
    yield Heading("Coefficients and fit")
    if len(result.coefficients):
        frame = sections.pivoted(result.coefficients, "term", "model", "coefficient")
        yield Table(
            "coefficients",
            frame,
            "The best answer's coefficients, in the data's own units.",
            dict.fromkeys(frame.columns[1:], sections.COEFFICIENT),
        )
    quality = result.quality.rename(
        columns={"rmse": "RMSE", "mae": "MAE", "r2": "R² (centred)", "r2_uncentred": "R² (uncentred)"}
    )
    if all(entry.model.parameters().get("fit_intercept", True) for entry in result.entries):
        quality = quality.drop(columns="R² (uncentred)")
    caption = "Fit to the training rows, which says nothing of new ones."
    yield Table("quality", quality, caption, sections.score_formats(quality))


def _for_a_paper(result: Comparison) -> Table:
    """Each model's parameters go in the caption."""
    labels, names = [entry.label for entry in result.entries], [entry.model.name for entry in result.entries]
    short = names if len(set(names)) == len(names) else [f"({k + 1})" for k in range(len(names))]
    listed = labels if short is names else map(" ".join, zip(short, labels, strict=True))
    caption = f"{result.title}: {'; '.join(listed)}."
    return solving.for_a_paper(result, dict(zip(labels, short, strict=True)), _words(result), caption)


def document(result: Comparison) -> Document:
    several, table = len(result.entries) > 1, result.table
    blocks: list[Block] = [
        Verdict(result.verdict, result.ok, _PROVEN if result.proven else solving.CHECKED),
        _overview(result),
        *sections.describe(result.data),
    ]
    for k, entry in enumerate(result.entries):
        blocks += _model(result, entry, f"-{k + 1}-{entry.model.name}" if several else "")
    if any(entry.best for entry in result.entries):
        blocks += _fits(result)
        blocks += solving.side_by_side(result, "proven gap" if result.proven else "gap, as checked")
    asked = {entry.label: solving.asked(entry.trials) for entry in result.entries}
    record = sections.provenance(result.data, asked)
    blocks += solving.reproduce(result, record)
    return Document(result.title, blocks, Exports(table, result.to_dict() | record, _for_a_paper(result)))
