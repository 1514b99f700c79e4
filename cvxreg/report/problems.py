"""What the report on a comparison of CVXPY problems holds."""

from collections.abc import Iterator
from functools import partial

import pandas as pd

from cvxreg.comparison.problems import ProblemComparison
from cvxreg.report import sections, solving
from cvxreg.report.digits import objective_digits, significant
from cvxreg.report.document import Block, Bullets, Document, Exports, Figure, Heading, Table, Verdict
from cvxreg.report.figures import solvers

_WORDS = {**ProblemComparison.verdicts, "primal": "objective", "dual": "bound"}


def _overview(result: ProblemComparison) -> Table:
    rows = []
    for size in result.sizes.to_dict("records"):
        ran, best = result.ran[result.ran.problem == size["problem"]], result.best.get(size["problem"])
        rows.append(
            size
            | {
                "accepted": f"{ran.certified.sum()} of {len(ran)}",
                "optimum": best.summary()["primal"] if best else float("nan"),
                "fastest": ran[ran.certified].sort_values(["tol", "seconds"]).solver.iloc[0]
                if best
                else None,
            }
        )
    optimum = significant(objective_digits(result.table.tol.min()))
    caption = "Each problem at a glance. Variables and constraints are counted by their entries."
    return Table("overview", pd.DataFrame(rows), caption, {"optimum": optimum}, max_rows=len(rows))


def _profile(result: ProblemComparison) -> Iterator[Block]:
    """A solver that was skipped on a problem has not solved it; one skipped on them all is left out."""
    table = result.table[result.table.solver.isin(result.ran.solver)]
    table = table.assign(seconds=table.seconds.where(table.certified))
    seconds = table.pivot(index=["problem", "tol"], columns="solver", values="seconds")[table.solver.unique()]
    caption = (
        "The share of problems on which a solver's answer is accepted, within a multiple of the fastest time."
    )
    if "tol" in result.keys:
        caption += " Each tol counts as a problem."
    yield Figure("performance-profile", caption, partial(solvers.performance_profile, seconds, "accepted"))


def _problem(result: ProblemComparison, name: str, suffix: str) -> Iterator[Block]:
    yield Heading(name if suffix else "The solvers")
    if len(ran := result.ran[result.ran.problem == name]):
        caption = (
            "What each solver claimed, and what the check found. KKT is the worst residual, and the bound "
        )
        caption += f"is a proven one from the dual, where there is one. {solving.TIMES}"
        yield solving.solver_table(result, ran, f"solvers{suffix}", _WORDS, caption)
    if notes := result.notes(result.table[result.table.problem == name]):
        yield Bullets(notes)
    if len(result.conditions) and len(conditions := result.conditions[result.conditions.problem == name]):
        named = conditions.assign(formula=conditions.condition.str.partition(": ")[2])
        yield solving.conditions_table(result, named, suffix)


def document(result: ProblemComparison) -> Document:
    names, table = list(result.sizes.problem), result.table
    blocks: list[Block] = [Verdict(result.verdict, result.ok, solving.CHECKED), _overview(result)]
    if len(names) > 1 and result.best:
        blocks += _profile(result)
    for k, name in enumerate(names):
        blocks += _problem(result, name, f"-{k + 1}" if len(names) > 1 else "")
    if len(result.conditions) and table.gap.notna().any():
        blocks += solving.side_by_side(result, "gap, as checked")
    record = sections.provenance(None, {"Settings": solving.asked(result.trials)})
    blocks += solving.reproduce(result, record)
    paper = solving.for_a_paper(result, dict(zip(names, names, strict=True)), _WORDS, f"{result.title}.")
    return Document(result.title, blocks, Exports(table, result.to_dict() | record, paper))
