"""What `cvxreg fit` prints."""

from collections.abc import Iterator, Mapping
from typing import Any

from cvxreg.scores import in_words
from cvxreg.studies.single import SingleFit

_LISTED = 60  # coefficients; the JSON has them all


def _terms(found: dict[str, Any]) -> Iterator[str]:
    terms = [("(intercept)", found["intercept"]), *found.get("coef", {}).items()]
    width = max(len(name) for name, _ in terms[:_LISTED])
    for name, value in terms[:_LISTED]:
        yield f"  {name:<{width}}  {value: .12g}"
    if len(terms) > _LISTED:
        yield f"  … and {len(terms) - _LISTED:,} more, which --json lists"
    if "standardized" in found:
        yield "  (in the file's own units)"
    if "support_vectors" in found:
        yield f"  {found['support_vectors']:,} support vectors"


def _scores(result: SingleFit, own: Mapping[str, float]) -> Iterator[str]:
    if result.search is not None:
        yield result.search.summary
    kinds = (
        ""
        if result.model.intercept or result.trained.answer.predictor.intercept
        else f" centred, {own['r2_uncentred']:.6g} uncentred"
    )
    yield f"On these rows: {in_words(own)}{kinds}"
    if result.held_out is not None:
        yield f"Held out: {in_words(result.held_out.scores)}, on {result.held_out.rows}"


def described(result: SingleFit) -> str:
    found, solve = result.to_dict(), result.solve
    verdict, *proof = str(result.trained.certificate).splitlines()
    lines = [
        f"{result.model.label} of {found['target']} on {found['rows']:,} rows, "
        f"by {solve.solver} ({solve.form})",
        *(f"Note: {note}" for note in result.notes),
        "",
        *_terms(found),
        "",
        *_scores(result, found["scores"]),
        "",
        verdict,
        *(f"Caution: {caution}" for caution in result.trained.cautions),
        *proof,
    ]
    return "\n".join(lines)
