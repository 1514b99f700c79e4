"""The report of a derivation: the verdict, the user's own problems, the counterexample and the evidence."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from cvxreg.derivations.outcome import FileOutcome, Outcome, shown
from cvxreg.report.derivation import lagrangian
from cvxreg.report.document import (
    Block,
    Bullets,
    Code,
    Document,
    Exports,
    Facts,
    Heading,
    Paragraph,
    Table,
    Verdict,
)
from cvxreg.report.formulas import maths, shown_as_block
from cvxreg.symbolic.notation import symbol
from cvxreg.symbolic.terms import Term

_COLOURS = {"holds": True, "refuted": False, "inconclusive": None}
_SHOWN = 9  # instances that agree: one from each family of generated data


def document(outcome: Outcome | FileOutcome) -> Document:
    blocks: list[Block] = []
    if isinstance(outcome, FileOutcome):
        title, checks = f"Verification of {outcome.path.name}", outcome.outcomes
        blocks += [Paragraph(" ".join(text.split())) for text in outcome.description.split("\n\n") if text]
    else:
        title, checks = f"Verification of {outcome.subject.lower()}", {outcome.subject: outcome}
    several = len(checks) > 1
    if several:
        verdicts = "; ".join(f"{name}: {check.heading.lower()}" for name, check in checks.items())
        blocks.insert(0, Verdict(outcome.verdict.capitalize(), _COLOURS[outcome.verdict], verdicts))
    for name, check in checks.items():
        if several:
            blocks.append(Heading(name))
        blocks += _section(name, check, level=2 if several else 1)
    evidence = pd.DataFrame(
        [{"check": name, **row} for name, check in checks.items() for row in _rows(check)]
    )
    return Document(title, blocks, Exports(csv=evidence, json=outcome.to_dict(), article=True))


def _section(name: str, check: Outcome, level: int) -> Iterator[Block]:
    # A summary begins with a word of ours, so its capital changes no symbol.
    yield Verdict(check.heading, _COLOURS[check.verdict], check.summary[:1].upper() + check.summary[1:])
    slips = [
        f"Slip {k}. {f.text}" if check.corrected and f.kind != "convention" else f.text
        for k, f in enumerate(check.findings, 1)
    ]
    if remarks := [*slips, *check.notes]:
        yield Bullets(remarks)
    formulas = check.formulas()
    if check.listing:  # a chain
        yield Heading("The lines", level)
        yield from _chain(formulas, check.listing)
    else:
        for title, formula in formulas.items():
            yield Heading(title, level)
            yield shown_as_block(formula)
    if check.corrected:
        yield Heading("The corrected dual", level)
        yield shown_as_block(check.corrected)
    if check.counterexample:
        yield Heading("Counterexample", level)
        yield Code(str(check.counterexample))
    if check.working:
        yield from lagrangian(check.working, level)
    if check.names:
        yield Heading("What each name was taken to be", level)
        yield Facts(check.names)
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


def _chain(lines: Mapping[str, Any], listing: str) -> Iterator[Block]:
    if all(isinstance(line, Term) for line in lines.values()):
        yield maths(
            lambda page: page.labelled([(Term("text", data=title), line) for title, line in lines.items()])
        )
    else:
        yield Code(listing)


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
