"""The report of several files: a row for each."""

from __future__ import annotations

import pandas as pd

from cvxreg.derivations.marking import Marks
from cvxreg.report.document import Document, Exports, Paragraph, Table


def document(marks: Marks) -> Document:
    frame = pd.DataFrame(marks.to_dict()["files"])
    shown = frame.assign(summary=frame["findings"].where(frame["findings"] != "", frame["summary"]))
    failed = {"verdict": frame["verdict"] != "holds"}
    table = Table("marks", shown.drop(columns="findings"), failed=failed, max_rows=len(frame))
    title = f"Marks for {marks.assignment.name}" if marks.assignment else "Verdicts"
    return Document(
        title, [Paragraph(marks.tally), table], Exports(csv=frame, json=marks.to_dict(), tex=table)
    )
