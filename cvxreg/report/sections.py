"""The sections that comparisons and studies share."""

import platform
from collections.abc import Mapping
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from typing import Any

import numpy as np
import pandas as pd

from cvxreg import __version__
from cvxreg.data.dataset import Dataset
from cvxreg.report.document import Block, Bullets, Facts, Heading, Paragraph, Table

_LIBRARIES = ("numpy", "scipy", "numba", "cvxpy", "osqp", "ecos", "scs", "clarabel")


def describe(data: Dataset) -> list[Block]:
    n, p = data.shape
    lowest, highest = (data.X.min(axis=0), data.X.max(axis=0))
    if data.is_sparse:
        lowest, highest = lowest.toarray().ravel(), highest.toarray().ravel()
    columns = pd.DataFrame(
        {
            "column": [f"{data.target} (target)", *data.feature_names],
            "mean": np.append(data.y_mean, data.centre),
            "standard deviation": np.append(data.y_spread, data.spread),
            "least": np.append(data.y.min(), lowest),
            "greatest": np.append(data.y.max(), highest),
        }
    )
    weights = " Each row's loss is multiplied by its sample weight." * data.weighted
    return [
        Heading("Data"),
        Paragraph(f"{n:,} rows and {p:,} feature{'s' * (p != 1)}.{weights}"),
        *([Bullets(data.notes)] if data.notes else []),
        Table(
            "data", columns, "The columns, as given.", dict.fromkeys(columns.columns[1:], ",.7g"), max_rows=25
        ),
    ]


def provenance(data: Dataset, settings: Mapping[str, Any]) -> dict[str, Any]:
    versions = {"cvxreg": __version__, "Python": platform.python_version()}
    for library in _LIBRARIES:
        with suppress(PackageNotFoundError):
            versions[library] = version(library)
    return {"versions": versions, "settings": dict(settings), "data_sha256": data.digest}


def reproduce(record: Mapping[str, Any]) -> list[Block]:
    versions = ", ".join(f"{name} {number}" for name, number in record["versions"].items())
    return [
        Heading("To reproduce this"),
        Facts({"Versions": versions, **record["settings"], "SHA-256 of the data": record["data_sha256"]}),
    ]


def pivoted(long: pd.DataFrame, rows: str, columns: str, values: str) -> pd.DataFrame:
    """A long table made wide, in the order that it came."""
    long = long.assign(repeat=long.groupby([rows, columns]).cumcount())  # features may share a name
    wide = long.pivot(index=[rows, "repeat"], columns=columns, values=values)
    wide = wide.reindex(
        index=pd.MultiIndex.from_frame(long[[rows, "repeat"]].drop_duplicates()),
        columns=long[columns].unique(),
    )
    return wide.droplevel("repeat").rename_axis(columns=None).reset_index(allow_duplicates=True)
