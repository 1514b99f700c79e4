"""What the report of any comparison says of the solvers: claims, conditions, times and settings."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

from cvxreg.comparison.table import Compared
from cvxreg.comparison.timing import TimedSolve
from cvxreg.report import sections
from cvxreg.report.digits import lower_bound, objective_digits, significant, upper_bound
from cvxreg.report.document import Block, Figure, Heading, Table
from cvxreg.report.figures import solvers

TIMES = (
    "Times are to compile and solve: the median of the runs after a warm-up, and their spread from least to "
    "greatest. One with no spread was timed once."
)
CHECKED = (
    "A solver's own status is not evidence. An answer is accepted when its gap and every KKT condition pass "
    "a numerical check. It is proven only if bounds on both sides of the optimum hold in exact arithmetic."
)
_KINDS = {
    "primal feasibility": "primal",
    "dual feasibility": "dual",
    "stationarity": "stationarity",
    "complementary slackness": "slackness",
}
_MOST_PANELS = 6  # beyond this many subjects, a figure pools them


def rough(value: float) -> str:
    return f"{value:.0e}" if value else "0"


def _milliseconds(seconds: float) -> str:
    return f"{1e3 * seconds:,.{1 if seconds < 0.01 else 0}f}"


def solver_table(
    result: Compared, rows: pd.DataFrame, name: str, words: Mapping[str, str], caption: str
) -> Table:
    """`words` has the headings of the verdicts and the bounds, which depend on what can be proven."""
    headings = {"status": "claim", **words, "gap": "gap", "kkt_residual": "KKT", "iterations": "steps"}
    headings |= {"seconds": "ms", "spread": "spread"}
    if "tol" not in result.keys:  # the page has room for only one of the two
        headings["compile_time"] = "compiling"
    frame = rows[[*result.keys, *headings]].rename(columns=headings)
    frame["claim"] = frame.claim.replace({"optimal_inaccurate": "inaccurate", "user_limit": "at limit"})
    tol = rows.tol.min()
    formats: dict[str, Any] = {words["primal"]: upper_bound(tol), words["dual"]: lower_bound(tol)}
    if words["primal"] == "objective":  # of a problem that may be maximised, so neither way is outwards
        formats = dict.fromkeys(formats, significant(objective_digits(tol)))
    formats |= {"gap": rough, "KKT": rough}
    formats |= {
        "tol": lambda tol: f"{tol:.0e}" if float(f"{tol:.0e}") == tol else f"{tol:g}"
    } | dict.fromkeys(("ms", "spread", "compiling"), _milliseconds)
    failed = {words["certified"]: ~rows.certified & rows.index.isin(result.judged.index)}
    return Table(name, frame, caption, formats, failed, keys=len(result.keys), aliases=headings)


def tightest(rows: pd.DataFrame) -> pd.DataFrame:
    return rows[rows.tol == rows.tol.min()]


def conditions_table(result: Compared, conditions: pd.DataFrame, suffix: str) -> Table:
    """For one subject, at its least tol. `conditions.formula` tells apart the conditions of one kind."""
    long = tightest(conditions)
    kinds = long.condition.str.split(":").str[0].replace(_KINDS)
    long = long.assign(
        run=long[[key for key in result.keys if key != "tol"]].agg(" ".join, axis=1),
        condition=kinds + ": " + long.formula.str.replace(" ", "\u00a0"),
    )
    places = {kind: k for k, kind in enumerate(_KINDS.values())}
    frame = sections.pivoted(long, "condition", "run", "residual").sort_values(
        "condition", key=lambda names: names.str.split(":").str[0].map(places), kind="stable"
    )
    tolerance, runs = long.tolerance.iloc[0], frame.columns[1:]
    caption = (
        "The KKT conditions at each solver's own point: primal and dual feasibility, stationarity and "
        "complementary slackness. Each residual is relative to its own terms, and must be at most "
        f"{tolerance:.3g}. A dash marks a condition whose variable that solve does not have."
    )
    formats = dict.fromkeys(runs, rough)
    return Table(f"kkt{suffix}", frame, caption, formats, {run: frame[run] > tolerance for run in runs})


def side_by_side(result: Compared, measure: str) -> Iterator[Block]:
    """`measure` is what to call the gap."""

    def panelled(rows: pd.DataFrame) -> pd.DataFrame:
        return rows.assign(panel="" if pooled else rows[result.subject], subject=rows[result.subject])

    pooled = result.table[result.subject].nunique() > _MOST_PANELS
    conditions = result.conditions
    conditions = conditions[conditions.tol == conditions.groupby(result.subject).tol.transform("min")]
    yield Heading("The solvers side by side")
    scope = f", over every {result.subject}" if pooled else ""
    caption = f"The worst KKT residual of each kind{scope}. Exact zeros are drawn at {solvers.FLOOR:.0e}."
    yield Figure("kkt-residuals", caption, partial(solvers.kkt_residuals, panelled(conditions)))

    answered = result.table.dropna(subset="gap")
    caption = f"Time against accuracy{scope}. Lower left is better; a hollow marker fell short of its tol."
    if "tol" in result.keys:
        caption += " A line joins one solver's answers from the loosest tol to the tightest."
    yield Figure("time-accuracy", caption, partial(solvers.time_accuracy, panelled(answered), measure))


def for_a_paper(result: Compared, short: Mapping[str, str], words: Mapping[str, str], caption: str) -> Table:
    """The solver table, narrow enough for a page of LaTeX, with each subject under its `short` name."""
    ran = result.ran
    table = solver_table(result, ran, "solvers", words, "")
    spare = pd.DataFrame(dict(ran.items()) | dict(table.frame.items()))
    spare[result.subject] = ran[result.subject].map(short)
    left_out = ["claim", words["dual"], "steps", "compiling"]
    if ran.spread.isna().all():
        left_out.append("spread")
    shown = [name for name in table.frame if name not in left_out]
    if len(short) > 1:
        shown.insert(0, result.subject)
    note = " ".join([TIMES, *_all_settings(ran)])
    formats = dict.fromkeys(ran.select_dtypes(float), ".1e") | dict(table.formats)
    formats["objective"] = significant(objective_digits(ran.tol.min()))
    return replace(
        table, frame=spare[shown], spare=spare, caption=caption, note=note, formats=formats, failed={}
    )


def _all_settings(ran: pd.DataFrame) -> Iterator[str]:
    """For each solver, a sentence with every value that each setting took."""
    for solver, rows in ran[ran.settings != ""].groupby("solver", sort=False):
        values = defaultdict(list)
        for setting in dict.fromkeys(", ".join(rows.settings).split(", ")):
            name, _, value = setting.partition("=")
            values[name].append(value)
        yield f"{solver}: {', '.join(name + '=' + ' or '.join(taken) for name, taken in values.items())}."


def asked(trials: Sequence[TimedSolve]) -> str:
    """What the user set for these rows."""
    parts = []
    for name in ("tol", "max_iter", "time_limit", "rescale", "solver_defaults"):
        values = dict.fromkeys(getattr(trial.settings, name) for trial in trials)
        if given := [str(value) for value in values if value is not None]:
            parts.append(f"{name}={' and '.join(given)}")
    return ", ".join(parts)


def reproduce(result: Compared, record: Mapping[str, Any]) -> Iterator[Block]:
    heading, facts = sections.reproduce(record)
    yield heading
    used = result.table[result.table.settings != ""].groupby(["solver", "settings"], sort=False)
    if len(used):
        settings = used.agg(solves=("attempts", "size"), attempts=("attempts", "sum")).reset_index()
        yield Table(
            "settings", settings, "Every setting that was not the solver's own default, at its best attempt."
        )
    yield facts
