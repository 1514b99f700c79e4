"""Finished runs on disk, so that a study resumes, and redoes only what has changed."""

from __future__ import annotations

import hashlib
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from pydantic_core import from_json, to_json

from cvxreg import __version__
from cvxreg.errors import InputError

NAME = "runs.sqlite"


@dataclass(frozen=True, eq=False)
class Record:
    """One run: its row of the table, and enough to rebuild its predictor."""

    row: dict[str, Any]
    coef: np.ndarray | None = None
    multipliers: np.ndarray | None = None


def key(*parts: str) -> bytes:
    return hashlib.sha256("\n".join((__version__, *parts)).encode(errors="backslashreplace")).digest()


class Store:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self.connection = connection
        # With a write-ahead log, a killed process loses no finished run and commits need no wait for the
        # disk.
        connection.executescript(
            "PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
            "CREATE TABLE IF NOT EXISTS runs (key BLOB PRIMARY KEY, row BLOB, coef BLOB, multipliers BLOB)"
        )
        self.keys = {row[0] for row in connection.execute("SELECT key FROM runs")}

    def get(self, key: bytes) -> Record | None:
        if key not in self.keys:
            return None
        row, *arrays = self.connection.execute(
            "SELECT row, coef, multipliers FROM runs WHERE key = ?", (key,)
        ).fetchone()
        return Record(
            from_json(row), *(None if blob is None else np.frombuffer(blob, "<f8").copy() for blob in arrays)
        )

    def put(self, records: Iterable[tuple[bytes, Record]]) -> None:
        def blob(array: np.ndarray | None) -> bytes | None:
            return None if array is None else np.asarray(array, "<f8").tobytes()

        rows = [
            (key, to_json(record.row), blob(record.coef), blob(record.multipliers)) for key, record in records
        ]
        with self.connection:
            self.connection.executemany("INSERT OR REPLACE INTO runs VALUES (?, ?, ?, ?)", rows)


@contextmanager
def opened(folder: Path | None) -> Iterator[Store]:
    """The store in `folder`, or one in memory."""
    path = folder / NAME if folder else ":memory:"
    try:
        if folder:
            folder.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(path, timeout=1)) as connection:
            yield Store(connection)
    except sqlite3.OperationalError as error:
        raise InputError(
            f"Cannot keep finished runs in {path}: {error}. Is the disk full, or another study running there?"
        ) from None
    except sqlite3.DatabaseError as error:
        raise InputError(
            f"{path} is damaged ({error}). Delete it, and the runs will be done again."
        ) from None
