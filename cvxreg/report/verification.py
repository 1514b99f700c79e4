"""The report of a derivation: the verdict, the user's own problems, the counterexample and the evidence."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import pandas as pd

from cvxreg.derivations.outcome import FileOutcome, Outcome, shown
from cvxreg.derivations.symbols.notation import symbol
from cvxreg.derivations.symbols.reading import Formulas
from cvxreg.derivations.symbols.stationarity import condition, lagrangian
from cvxreg.report import formulas
from cvxreg.report.document import (
    Block,
    Bullets,
    Code,
    Data,
    Document,
    Heading,
    Maths,
    Paragraph,
    Table,
    Verdict,
)

_COLOURS = {"holds": True, "refuted": False, "inconclusive": None}
_SHOWN = 7  # instances that agree: one from each family of generated data


def document(outcome: Outcome | FileOutcome) -> Document:
    blocks: list[Block] = []
    if isinstance(outcome, FileOutcome):
        title, checks = f"Verification of {outcome.path.name}", outcome.outcomes
        blocks += [Paragraph(" ".join(text.split())) for text in outcome.description.split("\n\n") if text]
    else:
        title, checks = f"Verification of {outcome.subject.lower()}", {outcome.subject: outcome}
    several = len(checks) > 1
    if several:
        verdicts = "; ".join(f"{name}: {check.verdict}" for name, check in checks.items())
        blocks.insert(0, Verdict(outcome.verdict.capitalize(), _COLOURS[outcome.verdict], verdicts))
    for name, check in checks.items():
        blocks += [Heading(name[:1].upper() + name[1:])] * several
        blocks += _section(name, check, level=1 + several)
    evidence = pd.DataFrame(
        [{"check": name, **row} for name, check in checks.items() for row in _rows(check)]
    )
    return Document(title, blocks, Data(csv=evidence, json=outcome.to_dict(), tex=evidence))


def _section(name: str, check: Outcome, level: int) -> Iterator[Block]:
    summary = (
        check.summary if check.summary.startswith("CVXPY") else check.summary[:1].upper() + check.summary[1:]
    )
    yield Verdict(check.verdict.capitalize(), _COLOURS[check.verdict], summary)
    if remarks := [*(finding.text for finding in check.findings), *check.notes]:
        yield Bullets(remarks)
    if check.listing:
        yield Code(check.listing)
    if check.counterexample:
        yield Heading("Counterexample", level)
        yield Code(str(check.counterexample))
    for side, problem in check.formulas().items():
        yield Heading(f"The {side}", level)
        yield Maths(formulas.problem(problem))
        if side == "primal" and problem.constraints:
            yield Heading("Its Lagrangian", level)
            yield from _lagrangian(problem)
    if check.trials:
        yield Heading("Evidence", level)
        whole = pd.DataFrame(_rows(check)).rename(
            columns=dict(zip(("expected", "found"), check.sides, strict=True))
        )
        frame = whole[(whole.index < _SHOWN) | whole["result"].isin(["fails", "suspect"])]
        frame = frame.loc[:, (frame != "").any()]
        caption = f"The {len(whole)} instances tried, with the relative error on each."
        if len(frame) < len(whole):
            caption = (
                f"Shown are {len(frame)} of the {len(whole)} instances; the CSV and JSON forms hold all. "
                f"The largest relative error is {whole['error'].max():.1e}."
            )
        failed = {"result": frame["result"] == "fails"}
        yield Table(f"evidence {name}", frame, caption, {"error": ".1e"}, failed)


def _lagrangian(primal: Formulas) -> Iterator[Block]:
    yield Maths(formulas.equation("L", lagrangian(primal)))
    conditions = {name: found for name in primal.variables if (found := condition(primal, name))}
    if conditions:
        yield Paragraph("Stationarity in each variable requires:")
        yield Maths(
            formulas.labelled([(primal.variables[name], found) for name, found in conditions.items()])
        )


def _rows(check: Outcome) -> list[dict[str, Any]]:
    """The evidence with only numbers that fit a cell: arrays are in the counterexample and the JSON."""

    def cell(value: Any) -> Any:
        return (
            ""
            if isinstance(value, list) or value is None
            else shown(round(value, 9) + 0.0 if isinstance(value, float) else value)
        )

    return [
        {
            **row,
            "parameters": ", ".join(
                f"{symbol(name)} = {value:.3g}" for name, value in row["parameters"].items()
            ),
            "expected": cell(row["expected"]),
            "found": cell(row["found"]),
            "error": float("nan" if row["error"] is None else row["error"]),
        }
        for row in check.evidence()
    ]
