"""Reading one of a study's data sets, with all that goes with it."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from cvxreg.data.dataset import Dataset, from_design
from cvxreg.data.design import Design, design, load
from cvxreg.data.encoding import Encoding, NewRows
from cvxreg.data.generated import GENERATORS
from cvxreg.errors import InputError
from cvxreg.studies.schema import Data, Predict, Study
from cvxreg.studies.scoring import require_target


@dataclass(frozen=True, eq=False)
class Inputs:
    source: Data
    data: Dataset
    encoding: Encoding
    groups: np.ndarray | None
    test: NewRows | None
    points: NewRows | np.ndarray | None  # to predict: a table, or X itself


def located(base: Path, name: str) -> Path:
    if "\0" in name:
        raise InputError("A path in the study holds a NUL character.")
    return Path(name) if name == "-" else base / Path(name).expanduser()


def files(study: Study, base: Path, data_base: Path) -> list[Path]:
    """Every file that the study reads."""
    names = [name for source in study.data for name in (source.file, source.target_file, source.test)]
    found = [located(data_base, name) for name in names if name is not None]
    return found if study.predict.file is None else [*found, located(base, study.predict.file)]


def _design(source: Data, group: str | int | None, base: Path) -> tuple[Design, list[str]]:
    if source.generated is not None:
        frame = GENERATORS[source.generated](source.seed)
        target = source.target or frame.columns[-1]
        made = design(frame, target, source.features, source.weights, source.options, group)
        return made, [f"The data is generated (“{source.generated}”, seed {source.seed}), not measured."]
    file = str(located(base, str(source.file)))
    target_file = None if source.target_file is None else located(base, source.target_file)
    return load(file, source.target, source.features, target_file, source.weights, source.options, group), []


def _points(predict: Predict, fitted: Design, base: Path) -> NewRows | np.ndarray | None:
    if predict.file is not None:
        if predict.points:
            raise InputError("predict: give points or file, not both.")
        return fitted.encoding.read(located(base, predict.file))
    if not predict.points:
        return None
    if all(isinstance(point, dict) for point in predict.points):
        return fitted.encoding.read(pd.DataFrame(predict.points))
    if any(isinstance(point, dict) or len(point) != len(fitted.feature_names) for point in predict.points):
        raise InputError(
            f"predict.points: each point must list these features, in order: "
            f"{', '.join(fitted.feature_names)}."
        )
    return np.array(predict.points, dtype=float)


def read_inputs(study: Study, source: Data, base: Path, data_base: Path) -> Inputs:
    """The study's own paths start from `base`, and those of its data from `data_base`."""
    fitted, notes = _design(source, study.split.group, data_base)
    data, test = from_design(fitted, notes), None
    if source.test is not None:
        test = require_target(fitted.encoding.read(located(data_base, source.test)))
    groups = None if fitted.groups is None else fitted.groups[data.rows]
    return Inputs(source, data, fitted.encoding, groups, test, _points(study.predict, fitted, base))
