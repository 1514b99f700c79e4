"""What `cvxreg fit` prints."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from cvxreg.data.dataset import Dataset
from cvxreg.data.design import lined_up
from cvxreg.data.preprocessing import Transform
from cvxreg.models.base import Model
from cvxreg.proof.answer import Answer
from cvxreg.report.exports import to_csv
from cvxreg.scores import scores
from cvxreg.solvers.attempts import Solve

_LISTED = 60  # coefficients; the JSON has them all


@dataclass(frozen=True, eq=False)
class Fitted:
    model: Model
    data: Dataset
    transform: Transform
    solve: Solve
    new: tuple[Any, np.ndarray] | None  # X of the complete rows to predict, and which those are

    @property
    def answer(self) -> Answer:
        assert self.solve.answer is not None
        return self.solve.answer

    @cached_property
    def predictions(self) -> np.ndarray:
        """One for each new row; NaN where a feature is missing."""
        assert self.new is not None
        X, complete = self.new
        return lined_up(self.answer.predictor(self.transform(X)), complete)

    def predictions_csv(self) -> str:
        return to_csv(
            pd.DataFrame({"row": np.arange(len(self.predictions)) + 1, "prediction": self.predictions})
        )

    def to_dict(self) -> dict[str, Any]:
        predictor, data, run = self.answer.predictor, self.data, self.solve.run
        fitted = self.answer.fitted(data.X, data.y)
        found: dict[str, Any] = {
            "model": self.model.name,
            "parameters": self.model.parameters(),
            "target": data.target,
            "rows": data.shape[0],
            "notes": list(data.notes),
            "solver": {
                "name": self.solve.solver,
                "form": self.solve.form,
                "status": run.status,
                "iterations": run.iterations,
            },
            "intercept": predictor.intercept,
        }
        if terms := self.transform.terms(predictor.coef, predictor.intercept, data.feature_names):
            found |= {"intercept": terms[0][1], "coef": dict(terms[1:])}
            if self.transform.scale is not None:
                scaled = dict(Transform().terms(predictor.coef, predictor.intercept, data.feature_names)[1:])
                found["standardized"] = {"intercept": predictor.intercept, "coef": scaled}
        if predictor.epsilon is not None and predictor.support is not None:
            found |= {"support_vectors": len(predictor.support), "epsilon": predictor.epsilon}
        found["scores"] = {name: float(value) for name, value in scores(data.y, fitted, data.weights).items()}
        found["certificate"] = self.answer.certificate.to_dict()
        return found | ({"predictions": self.predictions} if self.new else {})

    def __str__(self) -> str:
        found = self.to_dict()
        solver, score = found["solver"], found["scores"]
        terms = [("(intercept)", found["intercept"]), *found.get("coef", {}).items()]
        width = max(len(name) for name, _ in terms[:_LISTED])
        r2 = f"R² {score['r2']:.6g}"
        if not self.model.parameters().get("fit_intercept", True):
            r2 += f" centred, {score['r2_uncentred']:.6g} uncentred"
        lines = [
            f"{self.model.label} of {found['target']} on {found['rows']:,} rows, by "
            f"{solver['name']} ({solver['form']})",
            *(f"Note: {note}" for note in found["notes"]),
            "",
            *(f"  {name:<{width}}  {value: .12g}" for name, value in terms[:_LISTED]),
            *[f"  … and {len(terms) - _LISTED:,} more, which --json lists"] * (len(terms) > _LISTED),
            *["  (in the file's own units)"] * ("standardized" in found),
            *([f"  {found['support_vectors']:,} support vectors"] if "support_vectors" in found else []),
            "",
            f"On these rows: RMSE {score['rmse']:.6g}, MAE {score['mae']:.6g}, {r2}",
            "",
            str(self.answer.certificate),
        ]
        return "\n".join(lines)
