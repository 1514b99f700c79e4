"""The encoding, the preprocessing and the answer, together."""

from __future__ import annotations

import os
import warnings
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cvxreg.certificate import Certificate
from cvxreg.data.encoding import Encoding, NewRows
from cvxreg.data.preprocessing import Transform, expanded_width
from cvxreg.errors import InputError
from cvxreg.files import StrPath, check_destination, write_atomically
from cvxreg.kernels.functions import Custom, Precomputed
from cvxreg.numerics.threads import rows_per_slice
from cvxreg.progress import announce
from cvxreg.proof.answer import Answer
from cvxreg.proof.plain import answer_from, plain_answer
from cvxreg.text import Printable
from cvxreg.trained.archive import packed, unpacked
from cvxreg.trained.predictions import Predictions

_MOST_ROWS = 2**14  # predicted at once: about a second's work for a kernel with many support vectors
_MOST_ENTRIES = 2**22  # of X at once, which indicators can make far larger than the file


@dataclass(frozen=True, eq=False, repr=False)
class TrainedModel(Printable):
    """A fitted model that takes raw columns, as its training file had them.

    Attributes
    ----------
    name : str
        The kind of model.
    parameters : dict
        The values that it was fitted with.
    target : str
        The column that it predicts.
    features : list of str
        Those that it needs.
    certificate : Certificate
        Of its fit.
    cautions : tuple of str
        What was said against it when it was fitted.
    """

    name: str
    parameters: dict[str, Any]
    encoding: Encoding
    transform: Transform
    answer: Answer
    cautions: tuple[str, ...] = ()

    @property
    def target(self) -> str:
        return self.encoding.target

    @property
    def features(self) -> list[str]:
        return list(self.encoding.features.columns)

    @property
    def certificate(self) -> Certificate:
        return self.answer.certificate

    def predict(self, rows: Any) -> np.ndarray:
        """Predict from raw columns, in any order.

        Parameters
        ----------
        rows : pandas.DataFrame, dict or path-like
            A table with the features, or a file of one.

        Returns
        -------
        ndarray of shape (n_rows,)
            A row with a gap, or with a category that the fit never saw, gets NaN, and a warning says why.
        """
        table = rows if isinstance(rows, str | os.PathLike | pd.DataFrame) else pd.DataFrame(rows)
        predictions = self.predictions(self.encoding.read(table))
        if predictions.blank:
            warnings.warn(predictions.summary, stacklevel=2)
        return predictions.values

    def predictions(self, rows: NewRows) -> Predictions:
        usable, values = np.flatnonzero(rows.usable), np.full(len(rows.usable), np.nan)
        step, shift = _MOST_ROWS, self.transform.shift
        if not self.encoding.features.sparse or (shift is not None and shift.any()):  # centring fills X
            step = min(step, rows_per_slice(self._width, _MOST_ENTRIES))
        for start in range(0, len(usable), step):
            chosen = usable[start : start + step]
            with np.errstate(over="ignore", invalid="ignore"):  # such rows are explained with the rest
                values[chosen] = self.answer.predictor(self.transform(rows.coded.X(chosen)))
            announce(f"Predicted {start + len(chosen):,} of {len(usable):,} rows")
        return Predictions(rows, np.where(np.isfinite(values), values, np.nan))

    @property
    def _width(self) -> int:
        return expanded_width(self.encoding.features.width, self.transform.degree)

    @property
    def storable(self) -> bool:
        return not isinstance(self.answer.predictor.kernel, Custom)

    def save(self, path: StrPath) -> Path:
        """Write one file, which `cvxreg.load` and `cvxreg predict` read."""
        if not self.storable:
            raise InputError(
                "A saved model holds no code, so one whose kernel is a function cannot be saved."
            )
        content = {
            "model": self.name,
            "parameters": self.parameters,
            "cautions": self.cautions,
            "encoding": self.encoding.plain(),
            "transform": vars(self.transform),
            "answer": plain_answer(replace(self.answer, multipliers=None)),
        }
        return write_atomically(check_destination(path), packed(content))

    def _check_shapes(self) -> None:
        """Compiled loops trust these, so a file that was edited must not get past them."""
        predictor, width = self.answer.predictor, self._width
        wanted = [(self.transform.shift, (width,)), (self.transform.scale, (width,))]
        if predictor.kernel is None:
            wanted.append((np.asarray(predictor.coef), (width,)))
        elif not isinstance(predictor.kernel, Precomputed):
            wanted.append((predictor.anchors, (*np.shape(predictor.dual_coef), width)))  # type: ignore[arg-type]
        if any(array is not None and (array.shape, array.dtype) != (shape, float) for array, shape in wanted):
            raise ValueError("its arrays do not fit its columns")

    def __repr__(self) -> str:
        settings = ", ".join(f"{name}={value!r}" for name, value in self.parameters.items())
        return f"<{self.name}({settings}) of {self.target!r}. {self.certificate.verdict}>"


def load(path: StrPath) -> TrainedModel:
    """Load a model that `cvxreg fit --save` or a study wrote. Loading runs no code from the file.

    Parameters
    ----------
    path : path-like
        The file.

    Returns
    -------
    TrainedModel
        Its `predict` takes raw columns, as the training file had them.

    Examples
    --------
    >>> import cvxreg
    >>> models = [{"model": "ridge", "alpha": [0.1, 1e6]}]
    >>> study = {"format": 2, "data": {"generated": "heights"}, "models": models}
    >>> _ = cvxreg.run_study(study | {"output": {"formats": []}}, "results")
    >>> cvxreg.load("results/best.model").predict({"age": [5]}).round(1)
    array([1.1])
    """
    with unpacked(Path(path).expanduser()) as content:
        model = TrainedModel(
            content["model"],
            content["parameters"],
            Encoding.from_plain(content["encoding"]),
            Transform(**content["transform"]),
            answer_from(content["answer"]),
            tuple(content["cautions"]),
        )
        model._check_shapes()
    return model
