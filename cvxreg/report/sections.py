"""The sections that comparisons and studies share."""

import platform
import sys
from collections.abc import Mapping
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from llvmlite.binding import get_host_cpu_name
from threadpoolctl import threadpool_info

from cvxreg import __version__
from cvxreg.data.dataset import Dataset
from cvxreg.numerics.threads import allowed, cores
from cvxreg.report.blocks import Format
from cvxreg.report.digits import significant
from cvxreg.report.document import Block, Bullets, Facts, Heading, Paragraph, Table
from cvxreg.solvers.backends import PACKAGES

_LIBRARIES = ("numpy", "scipy", "numba", "scikit-learn", "cvxpy")
COEFFICIENT = significant(5)
_SCORES: dict[str, Format] = {
    "RMSE": significant(4),
    "MAE": significant(4),
    "± sd": significant(2),
    "R²": ".3f",
}


def score_formats(frame: pd.DataFrame) -> dict[str, Format]:
    """For those of its columns that are scores."""
    return {name: style for name in frame for score, style in _SCORES.items() if str(name).startswith(score)}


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
    weights = " Each row's loss is multiplied by its sample weight." if data.weighted else ""
    formats: dict[str, Format] = {"mean": significant(4), "standard deviation": significant(4)}
    formats |= {"least": ",.7g", "greatest": ",.7g"}
    return [
        Heading("Data"),
        Paragraph(f"{n:,} rows and {p:,} {'feature' if p == 1 else 'features'}.{weights}"),
        *([Bullets(data.notes)] if data.notes else []),
        Table("data", columns, "The columns, as given.", formats, max_rows=25),
    ]


def _processor() -> str:
    if sys.platform == "linux":  # where `platform` knows only the instruction set
        for line in Path("/proc/cpuinfo").read_text().splitlines():
            if line.startswith("model name"):
                return line.partition(":")[2].strip()
    return f"{platform.processor() or platform.machine()} ({get_host_cpu_name()})"


def _machine() -> dict[str, Any]:
    threads = allowed()  # which also loads SciPy's BLAS
    blas = {
        f"{library['internal_api']} {library['version']} in {Path(library['filepath']).parent.name}"
        for library in threadpool_info()
        if library["user_api"] == "blas"
    }
    return {
        "system": platform.platform(),
        "processor": _processor(),
        "cores": cores(),
        "threads": threads,
        # threadpoolctl cannot see Apple's Accelerate.
        "blas": sorted(blas) or [np.show_config("dicts")["Build Dependencies"]["blas"]["name"]],
    }


def provenance(data: Dataset | None, settings: Mapping[str, Any]) -> dict[str, Any]:
    """The versions, machine and settings behind a report; and its data's digest, if it has one data set."""
    versions = {"cvxreg": __version__, "Python": platform.python_version()}
    for library in (*_LIBRARIES, *PACKAGES.values()):
        with suppress(PackageNotFoundError):
            versions[library] = version(library)
    record = {"versions": versions, "machine": _machine(), "settings": dict(settings)}
    return record if data is None else record | {"data_sha256": data.digest}


def reproduce(record: Mapping[str, Any]) -> list[Block]:
    versions = ", ".join(f"{name} {number}" for name, number in record["versions"].items())
    machine = record["machine"]
    facts = {
        "Versions": versions,
        "Machine": f"{machine['processor']}; cores: {machine['cores']}; {machine['system']}",
        "BLAS": f"{', '.join(machine['blas'])}; threads: {machine['threads']}",
        **record["settings"],
    }
    if "data_sha256" in record:
        facts["SHA-256 of the data"] = record["data_sha256"]
    return [Heading("To reproduce this"), Facts(facts)]


def pivoted(long: pd.DataFrame, rows: str, columns: str, values: str) -> pd.DataFrame:
    """A long table made wide, in the order that it came."""
    long = long.assign(repeat=long.groupby([rows, columns]).cumcount())  # features may share a name
    wide = long.pivot(index=[rows, "repeat"], columns=columns, values=values)
    wide = wide.reindex(
        index=pd.MultiIndex.from_frame(long[[rows, "repeat"]].drop_duplicates()),
        columns=long[columns].unique(),
    )
    return wide.droplevel("repeat").rename_axis(columns=None).reset_index(allow_duplicates=True)
