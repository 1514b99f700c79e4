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
FORMAT = 1  # kept as SQLite's user_version, which cvxreg 0.1 left at 0

_CREATE = "CREATE TABLE IF NOT EXISTS runs (key BLOB PRIMARY KEY, row BLOB, coef BLOB, multipliers BLOB)"
# The step from each format to the next. A new store takes them all.
_MIGRATIONS = (
    # The runs of format 0 stay, but with no checksum they are never reused.
    f"{_CREATE}; ALTER TABLE runs ADD COLUMN checksum BLOB",
)


@dataclass(frozen=True, eq=False)
class Record:
    """One run: its row of the table, and enough to rebuild its predictor."""

    row: dict[str, Any]
    coef: np.ndarray | None = None
    multipliers: np.ndarray | None = None


def key(*parts: str) -> bytes:
    return hashlib.sha256("\n".join((__version__, *parts)).encode(errors="backslashreplace")).digest()


def _checksum(key: bytes, *content: bytes | None) -> bytes:
    digest = hashlib.sha256(key)
    for part in content:  # with its length, so that no byte can pass from one part to the next
        digest.update(b"absent;" if part is None else b"%d;" % len(part))
        digest.update(part or b"")
    return digest.digest()


def _migrate(connection: sqlite3.Connection, path: Path | str) -> None:
    (found,) = connection.execute("PRAGMA user_version").fetchone()
    if not 0 <= found <= FORMAT:
        raise InputError(
            f"{path} has format {found}, and cvxreg {__version__} reads formats up to {FORMAT}. "
            "Upgrade cvxreg, or choose another output folder."
        )
    for version, step in enumerate(_MIGRATIONS[found:], found + 1):
        connection.executescript(f"BEGIN; {step}; PRAGMA user_version = {version}; COMMIT")


class Store:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self.connection = connection
        # With a write-ahead log, a killed process loses no finished run and commits need no wait for the
        # disk.
        connection.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL")
        self.keys = {row[0] for row in connection.execute("SELECT CAST(key AS BLOB) FROM runs")}

    def get(self, key: bytes) -> Record | None:
        """The stored run, unless it is absent or damaged."""
        # Damage can change a value's type as well as its bytes.
        found = self.connection.execute(
            "SELECT CAST(checksum AS BLOB), CAST(row AS BLOB), CAST(coef AS BLOB), CAST(multipliers AS BLOB) "
            "FROM runs WHERE key = ?",
            (key,),
        ).fetchone()
        if found is None or found[0] != _checksum(key, *found[1:]):
            return None
        _, row, *arrays = found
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
            self.connection.executemany(
                "INSERT OR REPLACE INTO runs VALUES (?, ?, ?, ?, ?)",
                [(*row, _checksum(*row)) for row in rows],
            )


@contextmanager
def opened(folder: Path | None) -> Iterator[Store]:
    """The store in `folder`, or one in memory."""
    path = folder / NAME if folder else ":memory:"
    try:
        if folder:
            folder.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(path, timeout=1)) as connection:
            connection.execute("PRAGMA locking_mode = EXCLUSIVE")
            _migrate(connection, path)
            yield Store(connection)
    except sqlite3.OperationalError as error:
        raise InputError(
            f"Cannot keep finished runs in {path}: {error}. Is the disk full, or another study running there?"
        ) from None
    except sqlite3.DatabaseError as error:
        raise InputError(
            f"{path} is damaged ({error}). Delete it, and the runs will be done again."
        ) from None
