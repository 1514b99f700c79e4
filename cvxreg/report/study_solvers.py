"""The section of a study's report that compares its solvers."""

from collections.abc import Collection, Iterator
from functools import partial

import numpy as np
import pandas as pd

from cvxreg.report.blocks import Format
from cvxreg.report.digits import significant
from cvxreg.report.document import Block, Figure, Heading, Paragraph, Table
from cvxreg.report.figures import fits, solvers


def solver_section(table: pd.DataFrame, wanted: Collection[str], passed: str) -> Iterator[Block]:
    """`table` has a row for each run, on any number of data sets. `wanted` names the figures.

    `passed` is the word for a run that passed its check.
    """
    table = table.assign(solver=table.solver + (", " + table.form).where(table.form != "auto", ""))
    timing = ""
    if table.parallel.eq(True).any():
        timing = " Runs shared the machine, so their times are not comparable with a quiet run's."
    frame = table.groupby("solver", sort=False).agg(
        runs=("certified", "size"),
        proven=("certified", "sum"),
        gap=("gap", "max"),
        kkt=("kkt_residual", "max"),
        median=("seconds", "median"),
        total=("seconds", "sum"),
    )
    headings = {
        "gap": "worst gap",
        "kkt": "worst KKT residual",
        "median": "median seconds",
        "total": "total seconds",
    }
    formats: dict[str, Format] = dict(
        zip(headings.values(), (".0e", ".0e", significant(2), significant(2)), strict=True)
    )
    yield Heading("Solvers")
    frame = frame.rename(columns=headings | {"proven": passed}).reset_index()
    yield Table(
        "solvers",
        frame,
        f"Each solver over all its runs. Times include the certificate.{timing}",
        formats,
        {passed: frame[passed] < frame.runs},
    )
    table = table.assign(
        seconds=table.seconds.where(table.certified), size=table.get("size", 0), data=table.get("data", "")
    )
    if "performance-profile" in wanted:
        seconds = table.pivot(index=["data", "model", "size", "fold"], columns="solver", values="seconds")
        seconds = seconds[table.solver.unique()]
        span = f" on {table.data.nunique()} data sets" if table.data.nunique() > 1 else ""
        caption = (
            f"The share of the {len(seconds):,} problems{span} that each solver certifies within a multiple "
            f"of the fastest time.{timing}"
        )
        yield Figure("performance-profile", caption, partial(solvers.performance_profile, seconds))
    if "time-rows" in wanted and table["size"].nunique() < 2:
        yield Paragraph("Time against rows needs several sizes in [split].")
    elif "time-rows" in wanted:
        rows = table.groupby(["data", "size"]).train_rows.transform("max")
        seconds = np.exp(
            np.log(table.seconds).groupby([rows, table.solver], sort=False).mean().unstack()
        ).sort_index()
        caption = f"Seconds to a certified answer, as the geometric mean over the models.{timing}"
        yield Figure(
            "time-rows",
            caption,
            partial(fits.lines, seconds, "training rows", "seconds", logx=True, logy=True, solvers=True),
        )
