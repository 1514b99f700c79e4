"""What a comparison's report holds."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from cvxreg.comparison.results import MEASURES, SKIPPED, Comparison, Entry
from cvxreg.report import sections
from cvxreg.report.document import (
    Block,
    Bullets,
    Data,
    Document,
    Figure,
    Heading,
    Maths,
    Paragraph,
    Table,
    Verdict,
)
from cvxreg.report.figures import fits, solvers
from cvxreg.report.formulas import typeset

_SMALL = ".1e"
_SHORT = {"primal feasibility": "primal", "dual feasibility": "dual", "complementary slackness": "slackness"}


def _rough(value: float) -> str:
    return f"{value:.0e}" if value else "0"


def _milliseconds(seconds: float) -> str:
    return f"{1e3 * seconds:,.{int(seconds < 0.01)}f}"


def _solver_table(name: str, rows: pd.DataFrame, caption: str) -> Table:
    headings = {
        "status": "claim",
        "certified": "proven",
        "primal": "upper bound",
        "dual": "lower bound",
        "gap": "gap",
        "kkt_residual": "KKT",
        "iterations": "steps",
        "compile_time": "compile ms",
        "solve_time": "solve ms",
    }
    frame = rows[["solver", "form", *headings]].rename(columns=headings)
    frame["claim"] = frame.claim.str.replace("optimal_inaccurate", "inaccurate").str.replace(
        "user_limit", "at limit"
    )
    formats: dict[str, Any] = {"upper bound": ".9g", "lower bound": ".9g", "gap": _rough, "KKT": _rough}
    formats |= {"compile ms": _milliseconds, "solve ms": _milliseconds}
    return Table(name, frame, caption, formats, {"proven": ~frame.proven}, keys=2)


def _overview(result: Comparison) -> Table:
    table = result.table[result.table.status != SKIPPED]
    rows = [
        {
            "model": entry.label,
            "proven": f"{(own := table[table.model == entry.label]).certified.sum()} of {len(own)}",
            "optimum": entry.best.answer.certificate.primal
            if entry.best and entry.best.answer and entry.best.ok
            else np.nan,
            "worst gap": own.gap.max(),
            "worst KKT residual": own.kkt_residual.max(),
        }
        for entry in result.entries
    ]
    formats = {"optimum": ".9g", "worst gap": _SMALL, "worst KKT residual": _SMALL}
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
        f"predictions "
        "are in robust standard deviations of the target."
    )
    return (
        Table(f"agreement{suffix}", frame, caption, dict.fromkeys(frame.columns[2:], _rough), keys=2)
        if frame.shape[1] > 2
        else None
    )


def _conditions(conditions: pd.DataFrame, suffix: str) -> Table:
    long = conditions.assign(
        run=conditions.solver + " " + conditions.form,
        condition=conditions.condition.str.split(":").str[0].replace(_SHORT)
        + ": "
        + conditions.formula.str.replace(" ", "\u00a0"),
    )
    frame = sections.pivoted(long, "condition", "run", "residual").sort_values(
        "condition",
        key=lambda names: (
            names.str.split(":").str[0].map({"primal": 0, "dual": 1, "stationarity": 2, "slackness": 3})
        ),
        kind="stable",
    )
    tolerance, runs = conditions.tolerance.iloc[0], frame.columns[1:]
    caption = (
        "The KKT conditions at each solver's own point: primal and dual feasibility, stationarity "
        "and complementary "
        f"slackness. Each residual is relative to its own terms, and must be at most "
        f"{tolerance:.3g}. A dash marks "
        "a condition whose variable that solve does not have."
    )
    formats = dict.fromkeys(runs, _rough)
    return Table(f"kkt{suffix}", frame, caption, formats, {run: frame[run] > tolerance for run in runs})


def _fit_figures(result: Comparison, entry: Entry, suffix: str) -> Iterator[Block]:
    assert entry.best and entry.best.answer
    answer, a = entry.best.answer, entry.best.answer.multipliers
    source = (
        f"From {entry.best.solver}'s {entry.best.form} "
        f"solve{', which is not certified' * (not entry.best.ok)}."
    )
    source += f" A random {fits.MOST_POINTS:,} rows are drawn." * (len(entry.data.y) > fits.MOST_POINTS)
    epsilon, support = (
        answer.predictor.epsilon,
        a != 0 if a is not None and entry.model.has_support_vectors else None,
    )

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
        yield Paragraph(f"The {form}{', with each constraint’s multiplier beside it' * (form == 'primal')}:")
        yield Maths(typeset(statement))
    if remark := entry.model.remark():
        yield Paragraph(remark)
    caption = "What each solver claimed, and what is proven. KKT is the worst residual."
    if len(ran := rows[rows.status != SKIPPED]):
        yield _solver_table(f"solvers{suffix}", ran, caption)
    notes = [
        f"{row.solver}, {row.form}{' (skipped)' * (row.status == SKIPPED)}: {row.note}"
        for row in rows.itertuples()
        if row.note
    ]
    if entry.best and entry.best.answer:
        notes += entry.best.answer.certificate.notes
    if notes:
        yield Bullets(notes)
    if entry.best:
        if agreement := _agreement(ran, suffix):
            yield agreement
        yield _conditions(result.conditions[result.conditions.model == entry.label], suffix)
        yield from _fit_figures(result, entry, suffix)


def _fits(result: Comparison) -> Iterator[Block]:
    yield Heading("Coefficients and fit")
    if len(result.coefficients):
        frame = sections.pivoted(result.coefficients, "term", "model", "coefficient")
        yield Table(
            "coefficients",
            frame,
            "The best answer's coefficients, in the data's own units.",
            dict.fromkeys(frame.columns[1:], ".10g"),
        )
    quality = result.quality.rename(
        columns={"rmse": "RMSE", "mae": "MAE", "r2": "R² (centred)", "r2_uncentred": "R² (uncentred)"}
    )
    if all(entry.model.parameters().get("fit_intercept", True) for entry in result.entries):
        quality = quality.drop(columns="R² (uncentred)")
    caption = "Fit to the training rows, which says nothing of new ones."
    yield Table("quality", quality, caption, dict.fromkeys(quality.columns[1:], ".6g"))

    answered, tols = (
        result.table.dropna(subset="gap"),
        {entry.label: entry.settings.tol for entry in result.entries},
    )
    yield Heading("The solvers side by side")
    caption = f"The worst KKT residual of each kind. Exact zeros are drawn at {solvers.FLOOR:.0e}."
    yield Figure("kkt-residuals", caption, partial(solvers.kkt_residuals, result.conditions))
    caption = "Time against accuracy, from one run. Lower left is better; a hollow marker is not certified."
    yield Figure("time-accuracy", caption, partial(solvers.time_accuracy, answered, tols))


def _for_a_paper(result: Comparison) -> Table:
    """The solver table, narrow enough for a page of LaTeX: each model's parameters go in the caption."""
    ran, labels = result.table[result.table.status != SKIPPED], [entry.label for entry in result.entries]
    names = [entry.model.name for entry in result.entries]
    short = names if len(set(names)) == len(names) else [f"({k + 1})" for k in range(len(names))]
    frame = pd.DataFrame(
        {
            "model": ran.model.map(dict(zip(labels, short, strict=True))),
            **{name: ran[name] for name in ("solver", "form")},
            "proven": ran.certified,
            "objective": ran.primal,
            "gap": ran.gap,
            "KKT": ran.kkt_residual,
            "ms": ran.compile_time + ran.solve_time,
        }
    )
    listed = labels if short is names else map(" ".join, zip(short, labels, strict=True))
    formats: dict[str, Any] = {"objective": ".8g", "gap": _rough, "KKT": _rough, "ms": _milliseconds}
    return Table(
        "solvers", frame.iloc[:, int(len(labels) == 1) :], f"{result.title}: {'; '.join(listed)}.", formats
    )


def document(result: Comparison) -> Document:
    several, table = len(result.entries) > 1, result.table
    blocks: list[Block] = [
        Verdict(
            result.verdict,
            result.ok,
            "A solver's own status is not evidence. An answer is proven when its objective is "
            "within tol of a "
            "lower bound from the dual, and every KKT condition holds.",
        ),
        _overview(result),
        *sections.describe(result.data),
    ]
    for k, entry in enumerate(result.entries):
        blocks += _model(result, entry, f"-{k + 1}-{entry.model.name}" * several)
    if any(entry.best for entry in result.entries):
        blocks += _fits(result)

    used = table[table.settings != ""].groupby(["solver", "settings"], sort=False)
    asked = {
        entry.label: ", ".join(
            f"{name}={value}"
            for name, value in vars(entry.settings).items()
            if name in ("tol", "max_iter", "time_limit", "rescale") and value is not None
        )
        for entry in result.entries
    }
    record = sections.provenance(result.data, asked)
    heading, facts = sections.reproduce(record)
    blocks.append(heading)
    if len(used):
        settings = used.agg(solves=("form", "size"), attempts=("attempts", "sum")).reset_index()
        blocks.append(
            Table("settings", settings, "The settings really passed to each solver, at its best attempt.")
        )
    blocks.append(facts)
    return Document(result.title, blocks, Data(table, result.to_dict() | record, _for_a_paper(result)))
