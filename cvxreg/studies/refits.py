"""From a stored run back to a model that predicts."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cvxreg.data.dataset import Dataset
from cvxreg.data.encoding import Encoding
from cvxreg.data.preprocessing import Transform
from cvxreg.proof.answer import Answer, Point, Predictor
from cvxreg.proof.plain import certificate_from
from cvxreg.studies.planning import Candidate
from cvxreg.studies.store import Record
from cvxreg.trained import TrainedModel


@dataclass(frozen=True, eq=False)
class Refit:
    """A candidate's fit on one fold."""

    candidate: Candidate
    record: Record
    predictor: Predictor
    train: Dataset  # after preprocessing
    transform: Transform

    @classmethod
    def of(cls, candidate: Candidate, record: Record, train: Dataset, transform: Transform) -> Refit:
        space = candidate.model.space(train)
        weights = space.weights(Point(record.coef, record.multipliers))
        predictor = space.predictor(weights, None, record.row["intercept"])
        predictor = replace(predictor, precise=record.row.get("precise", False))
        return cls(candidate, record, predictor, train, transform)

    @property
    def names(self) -> list[str]:
        return self.train.feature_names

    def __call__(self, X: Any) -> np.ndarray:
        return self.predictor(self.transform(X))

    def trained(self, encoding: Encoding) -> TrainedModel:
        """Only a fit to every row keeps its certificate, so it must be one."""
        model = self.candidate.model
        answer = Answer(self.predictor, certificate_from(self.record.row["certificate"]))
        return TrainedModel(model.name, model.parameters(), encoding, self.transform, answer)
