"""What the report of one fit holds."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

from cvxreg.report import sections
from cvxreg.report.digits import significant
from cvxreg.report.document import Block, Document, Exports, Facts, Figure, Heading, Paragraph, Table, Verdict
from cvxreg.report.figures import diagnostics, fits
from cvxreg.studies.single import SingleFit

_BEST = 6  # rows of the search's table


def _scores(result: SingleFit, found: dict[str, Any]) -> Table:
    rows = [("fitted", found["rows"], found["scores"])]
    caption = "Scores on the rows that the model was fitted to, which flatter it."
    if result.held_out is not None:
        rows.append(("held out", len(result.held_out.y), result.held_out.scores))
        caption += f" Held out are {result.held_out.rows}."
    frame = pd.DataFrame(
        [(name, count, scores["rmse"], scores["mae"], scores["r2"]) for name, count, scores in rows],
        columns=["rows", "count", "RMSE", "MAE", "R²"],
    )
    return Table("scores", frame, caption, {"count": ",d"} | sections.score_formats(frame))


def _residuals(result: SingleFit) -> Iterator[Block]:
    data, held, trained = result.data, result.held_out, result.trained
    yield Heading("Residuals")
    if data.shape[1] == 1:
        curves = {"fit": lambda X: trained.answer.predictor(trained.transform(X))}
        yield Figure("fit", "The fit over its one feature.", partial(fits.curves, data, curves))
    y, predicted, rows = data.y, result.fitted, "the rows that were fitted"
    if held is not None:
        y, predicted, rows = held.y, held.predicted, "the held-out rows"
    caption = (
        f"Residuals, actual less predicted, of {rows}. A curve, a funnel or a drift along the rows is "
        "structure that the model has missed."
    )
    if len(y) > fits.MOST_POINTS:
        caption += f" A random {fits.MOST_POINTS:,} are drawn as points."
    yield Figure("residuals", caption, partial(diagnostics.residuals, y, predicted, data.target))


def _tuning(result: SingleFit) -> Iterator[Block]:
    if (search := result.search) is None:
        return
    criterion = search.model.criterion.name
    yield Heading("Tuning")
    yield Paragraph(search.summary)
    caption = "The validation curve along each parameter"
    caption += (
        ", with the rest held near their best. Grey points have other values of those."
        if len(search.names) > 1
        else "."
    )
    if search.tried.estimated.any():
        caption += " The error of a candidate that fell well behind is estimated from its first folds."
    yield Figure(
        "validation",
        caption,
        partial(diagnostics.validation, search.tried.drop(columns="estimated"), criterion),
    )
    frame = search.tried[~search.tried.estimated].drop(columns="estimated")
    frame = frame.sort_values("error", kind="stable").rename(columns={"error": criterion})
    caption = "The best that were tried. The JSON report has them all."
    yield Table(
        "tuning",
        frame.head(_BEST),
        caption,
        dict.fromkeys(frame, significant(3)) | {criterion: significant(4)},
    )


def _proof(result: SingleFit) -> Iterator[Block]:
    certificate = result.trained.certificate
    conditions = certificate.conditions.rename(columns={"ok": "holds", "worst_row": "worst row"})
    yield Heading("Certificate")
    yield Facts(certificate.bounds())
    formats = {"residual": ".1e", "tolerance": ".1e"}
    yield Table("kkt", conditions, "The KKT conditions.", formats, {"holds": ~conditions.holds})
    yield from map(Paragraph, certificate.notes)


def document(result: SingleFit) -> Document:
    found, trained, settings = result.to_dict(), result.trained, result.settings
    facts = {
        "File": result.source,
        "Model": result.model.label,
        "Preprocessing": "none" if trained.transform.scale is None else "standardised",
        "Solver": f"{result.solve.solver} ({result.solve.form})",
    }
    record = sections.provenance(result.data, {"tol": f"{settings.tol:g}"})
    scores = _scores(result, found)
    blocks: list[Block] = [
        Verdict(
            trained.certificate.verdict,
            None if result.ok and trained.cautions else result.ok,
            " ".join([*result.warnings, *trained.cautions]),
        ),
        Facts(facts),
        scores,
        *_residuals(result),
        *_tuning(result),
    ]
    table = scores  # the one that the CSV and LaTeX forms hold
    if "coef" in found:
        terms = pd.DataFrame(
            [("(intercept)", found["intercept"]), *found["coef"].items()], columns=["term", "coefficient"]
        )
        table = Table(
            "coefficients",
            terms,
            "Coefficients, in the file's own units.",
            {"coefficient": sections.COEFFICIENT},
        )
        blocks += [Heading("Coefficients"), table]
    blocks += [
        *sections.describe(replace(result.data, notes=tuple(result.notes))),
        *_proof(result),
        *sections.reproduce(record),
    ]
    whole = found | record | {"file": result.source}
    return Document(
        f"{result.model.title} of {result.data.target}", blocks, Exports(table.frame, whole, table)
    )
