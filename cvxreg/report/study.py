"""What a study's report holds."""

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial

import numpy as np
import pandas as pd

from cvxreg.proof.moments import Moments
from cvxreg.report import sections
from cvxreg.report.document import Block, Data, Document, Figure, Heading, Paragraph, Table, Verdict
from cvxreg.report.figures import descent as descent_figures
from cvxreg.report.figures import fits, solvers
from cvxreg.solvers.gradient_descent import descend
from cvxreg.studies import StudyResult
from cvxreg.studies.planning import Candidate

_MOST_LINES = 14
_HEADINGS = {
    "rmse": "RMSE",
    "rmse_sd": "± sd",
    "mae": "MAE",
    "r2": "R²",
    "certified": "proven",
    "gap": "worst gap",
}


def _split(result: StudyResult) -> str:
    split = result.study.split
    if not result.folds:
        return "none"
    kind = f"{split.holdout:.0%} held out" if split.holdout else f"{len(result.folds)}-fold cross-validation"
    return f"{kind}, " + (f"shuffled with seed {split.seed}" if split.shuffle else "in the file's order")


def _summary(result: StudyResult) -> Table:
    frame = result.brief().rename(columns=_HEADINGS)
    caption = "Each model, fitted to every row."
    if result.folds:
        caption = (
            f"Scores on held-out rows ({_split(result)}), best first. Preprocessing is fitted "
            f"inside each fold."
        )
    formats = {
        "RMSE": ",.5g",
        "± sd": ",.5g",
        "MAE": ",.5g",
        "R²": ".4f",
        "worst gap": ".0e",
        "seconds": ".2g",
    }
    return Table("summary", frame, caption, formats, {"proven": ~frame.proven}, max_rows=20)


def _by_solver(result: StudyResult) -> pd.DataFrame:
    table = result.table
    return table.assign(solver=table.solver + (", " + table.form).where(table.form != "auto", ""))


def _models(result: StudyResult) -> Iterator[Block]:
    yield Heading("Models")
    yield _summary(result)
    ranked = result.summary[result.summary.certified].drop_duplicates("model")
    if len(ranked) > 20 and len(result.study.models) > 1:  # one large grid must not crowd the others out
        ranked = ranked[ranked.model.isin(_leading(result, result.candidates))]
    ranked = ranked.head(20)
    if result.folds and len(ranked) > 1:
        caption = (
            "Held-out error" + ", with its standard deviation over the folds" * (len(result.folds) > 1) + "."
        )
        draw = partial(
            fits.ranking,
            list(ranked.model),
            ranked.rmse.to_numpy(),
            ranked.rmse_sd.to_numpy(),
            result.data.target,
        )
        yield Figure("scores", caption, draw)
    if len(failures := result.table[~result.table.certified]):
        yield Table(
            "failures",
            failures[["model", "solver", "fold", "note"]],
            "The runs that are not proven.",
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
            yield Table(name, frame, caption, dict.fromkeys(frame.columns[1:], ".9g"), max_rows=30)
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
    caption += f" The {_MOST_LINES} largest are drawn." * (frame.shape[1] > _MOST_LINES)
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


def _solvers(result: StudyResult) -> Iterator[Block]:
    table, wanted = _by_solver(result), result.study.output.figures
    timing = " Runs shared the machine, so their times are not comparable with a quiet run's." * bool(
        table.parallel.eq(True).any()
    )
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
    formats = dict(zip(headings.values(), (".0e", ".0e", ".2g", ".3g"), strict=True))
    yield Heading("Solvers")
    frame = frame.rename(columns=headings).reset_index()
    yield Table(
        "solvers",
        frame,
        f"Each solver over all its runs. Times include the certificate.{timing}",
        formats,
        {"proven": frame.proven < frame.runs},
    )
    table = table.assign(seconds=table.seconds.where(table.certified), size=table.get("size", 0))
    if "performance-profile" in wanted:
        seconds = table.pivot(index=["model", "size", "fold"], columns="solver", values="seconds")[
            table.solver.unique()
        ]
        caption = (
            f"The share of problems that each solver certifies within a multiple of the fastest time.{timing}"
        )
        yield Figure("performance-profile", caption, partial(solvers.performance_profile, seconds))
    if "time-rows" in wanted and table["size"].nunique() < 2:
        yield Paragraph("Time against rows needs several sizes in [split].")
    elif "time-rows" in wanted:
        rows = table.groupby("size").train_rows.transform("max")
        seconds = np.exp(
            np.log(table.seconds).groupby([rows, table.solver], sort=False).mean().unstack()
        ).sort_index()
        caption = f"Seconds to a certified answer, as the geometric mean over the models.{timing}"
        yield Figure(
            "time-rows",
            caption,
            partial(fits.lines, seconds, "training rows", "seconds", logx=True, logy=True),
        )


def _descent(result: StudyResult) -> Iterator[Block]:
    wanted, settings = result.study.output.figures, result.study.gradient_descent
    if not ({"cost-surface", "learning-rates"} & set(wanted) or settings.learning_rates):
        return
    run = partial(
        descend,
        Moments(result.data, True),
        0.0,
        iterations=settings.iterations,
        standardize=settings.standardize,
    )
    rates = settings.learning_rates or run(iterations=0).limit * np.array([0.01, 0.1, 0.5, 0.9, 1.02])
    descents = [run(float(rate)) for rate in rates]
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
        {"rate": ".4g", **dict.fromkeys(frame.columns[3:], ".8g")},
        {"outcome": frame.outcome == "diverges"},
    )
    if "cost-surface" in wanted:
        fastest = min(descents, key=lambda descent: (descent.diverged, descent.costs[-1]))
        caption = f"The cost over the intercept θ₀ and the first coefficient θ₁, with {units}."
        caption += " The other coefficients are held at their best." * (result.data.shape[1] > 1)
        yield Figure("cost-surface", caption, partial(descent_figures.cost_surface, fastest))
    if "learning-rates" in wanted:
        yield Figure(
            "learning-rates",
            "The cost at each step, for each rate.",
            partial(descent_figures.learning_rates, descents),
        )


def document(result: StudyResult) -> Document:
    tols = sorted({candidate.settings.tol for candidate in result.candidates})
    record = sections.provenance(
        result.data, {"Split": _split(result), "tol": ", ".join(f"{tol:g}" for tol in tols)}
    )
    blocks = [
        Verdict(result.verdict, result.ok),
        *sections.describe(result.data),
        *_models(result),
        *_fits(result),
        *_descent(result),
        *_solvers(result),
        *sections.reproduce(record),
    ]
    whole = result.to_dict() | record | {"study": result.study.model_dump(exclude_unset=True)}
    return Document(result.study.title, blocks, Data(result.table, whole, _summary(result)))
