"""`cvxreg predict`."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from cvxreg.cli.arguments import File, Json
from cvxreg.cli.terminal import progress, say, show_json
from cvxreg.errors import InputError
from cvxreg.files import check_destination, write_atomically
from cvxreg.progress import announce


def deliver(predictions: Any, out: Path | None, as_json: bool) -> None:
    """Write the CSV to `out`, or else print it unless JSON has been; and say what was left blank."""
    from cvxreg.report.exports import to_csv

    table = predictions.rows.table
    for note in table.notes:
        say(f"Note: In {table.source}: {note}")
    if out is not None or not as_json:
        with progress():
            announce(f"Writing {len(predictions.values):,} rows")
            text = to_csv(predictions.frame())
        if out is None:
            sys.stdout.write(text.replace("\r\n", "\n"))
        else:
            say(f"Wrote {write_atomically(out, text.encode(errors='backslashreplace'))}")
    say(predictions.summary)


def predict(
    model: Annotated[Path, Argument(help="A model from fit --save, or a study's best.model.")],
    file: File,
    out: Annotated[
        Path | None, Option(help="A CSV file for the predictions, in place of printing them.")
    ] = None,
    as_json: Json = False,
    *,
    reading: dict[str, Any],
) -> int:
    """Predict each row of a table with a saved model."""
    from cvxreg.data.table import counted
    from cvxreg.scores import in_words
    from cvxreg.trained import load

    if out is not None:
        check_destination(out, [model, file], [".csv"])
    with progress():
        trained = load(model)
        encoding = trained.encoding
        predictions = trained.predictions(encoding.read(file, replace(encoding.options, **reading)))
    notes, scores = list(predictions.rows.table.notes), None
    try:
        scores = predictions.scores
    except InputError as error:  # the predictions need no target, so a fault in it must not lose them
        notes.append(f"The predictions are not scored. {error}")
        say(f"Note: {notes[-1]}")
    if not trained.certificate.ok:
        say(f"Warning: this model was saved without a proof. {trained.certificate.verdict}")
    for caution in trained.cautions:
        say(f"Caution, from when it was fitted: {caution}")
    deliver(predictions, out, as_json)
    if scores is not None:
        say(f"On the {counted(scores['rows'], 'row')} with a target: {in_words(scores)}")
    if as_json:
        found = {"rows": len(predictions.values), "blank": predictions.blank, "reasons": predictions.reasons}
        if scores is not None:
            found["scores"] = scores
        show_json(found | {"notes": notes, "predictions": predictions.values})
    return 0
