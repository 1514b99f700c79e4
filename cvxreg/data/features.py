"""Columns to X. The same `Features` build it for the fit and for new rows."""

import unicodedata
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from cvxreg.data.libsvm import is_better_dense
from cvxreg.data.table import Column, Table, listing, quoted
from cvxreg.errors import InputError
from cvxreg.limits import require_memory

_ROWS_AT_ONCE = 2**13  # so that columns are transposed inside the cache


def numbers(table: Table, position: int, role: str) -> np.ndarray:
    """A column that has to be numeric, with NaN for its gaps."""
    column, name = table.column(position), quoted(table.names[position])
    if column.problem:
        raise InputError(column.problem)
    if column.numbers is None:
        row = int(column.missing.argmin())
        cell = quoted(column.text[row] if column.text is not None else "")
        raise InputError(
            f"{table.where(row)}: {role} {name} must hold numbers, not {column.kind} such as {cell}."
        )
    if (infinite := np.isinf(column.numbers)).any():
        raise InputError(
            f"{table.where(int(infinite.argmax()))}: column {name} is infinite. Correct it, or pass "
            f"--missing {column.numbers[infinite][0]} to leave such rows out."
        )
    return column.numbers


def _labels(column: Column, rows: np.ndarray) -> pd.Categorical:
    """The column's categories in sorted order, numbers by value."""
    if column.text is not None:
        text = column.text[rows].remove_unused_categories()
        return text.reorder_categories(text.categories.sort_values())
    assert column.numbers is not None
    return pd.Categorical(column.numbers[rows] + 0.0).rename_categories(
        lambda value: repr(float(value)).removesuffix(".0")
    )


def _key(label: str) -> str | float:
    """What is left of a label when its spelling is put aside."""
    try:
        return float(label)
    except ValueError:
        return " ".join(unicodedata.normalize("NFKC", label).casefold().split()).removesuffix(".")


def find_levels(table: Table, position: int, rows: np.ndarray, literal: bool, notes: list[str]) -> list[str]:
    """The sorted levels in these rows. Unless `literal`, Male and male are one, spelled as most are."""
    counts = _labels(table.column(position), rows).value_counts()
    if literal:
        return list(counts.index)
    name, spellings = quoted(table.names[position]), dict[str | float, list[str]]()
    for label in counts.sort_values(ascending=False, kind="stable").index:
        spellings.setdefault(_key(label), []).append(label)
    for key, group in spellings.items():
        if len(group) > 1 and len(group[0]) < 3 and key != "no":  # Aa and AA are different genotypes
            raise InputError(
                f"{table.source}: column {name} has {listing(group)}, which may or may not be one. "
                f"Spell them alike, or pass --categorical {name} to keep them apart."
            )
        if len(group) > 1:
            notes.append(f"In {name}, {listing(group)} are one category (--categorical keeps them apart).")
    chosen = {group[0] for group in spellings.values()}
    return [label for label in counts.index if label in chosen]


def _codes(table: Table, position: int, rows: np.ndarray, levels: list[str]) -> np.ndarray:
    labels = _labels(table.column(position), rows)
    exact, loose = {level: code for code, level in enumerate(levels)}, dict[str | float, int]()
    for level, code in exact.items():
        loose[_key(level)] = -1 if _key(level) in loose else code
    known = [exact.get(label, loose.get(_key(label), -1)) for label in labels.categories]
    codes = np.array(known, dtype=int)[labels.codes]
    if (codes < 0).any():
        at = int(codes.argmin())
        raise InputError(
            f"{table.where(np.flatnonzero(rows)[at])}: {quoted(labels[at])} in column "
            f"{quoted(table.names[position])} is a category that the fit never saw. "
            f"It knows {listing(levels)}."
        )
    return codes


def gaps(table: Table, positions: list[int], categorical: set[int]) -> dict[int, np.ndarray]:
    """The missing rows of each of these columns that has any. Raises for one that cannot be used."""
    found, dense = {}, len(table.columns)
    if table.matrix is not None and not np.isfinite(table.matrix.data).all():
        broken = table.matrix.indices[~np.isfinite(table.matrix.data)] + dense
        suspects = {*broken.tolist()}
    else:
        suspects = set()
    for position in positions:
        if position < dense or position in suspects:
            if position in categorical:
                missing = table.column(position).missing
            else:
                missing = np.isnan(numbers(table, position, "the feature"))
            if missing.any():
                found[position] = missing
    return found


@dataclass(frozen=True)
class Features:
    columns: list[str]
    levels: dict[str, list[str]]  # of the categorical columns; the first is the baseline
    sparse: bool = False

    @classmethod
    def of(cls, table: Table, positions: list[int], levels: dict[str, list[str]]) -> "Features":
        matrix = table.matrix
        sparse = matrix is not None and not is_better_dense(matrix.shape[0] * len(positions), matrix.nnz)
        return cls([table.names[position] for position in positions], levels, sparse)

    @property
    def names(self) -> list[str]:
        """A name for each column of X."""
        names: list[str] = []
        for name in self.columns:
            names += [f"{name}={level}" for level in self.levels[name][1:]] if name in self.levels else [name]
        return names

    def matrix(self, table: Table, positions: list[int], rows: np.ndarray) -> Any:
        """X for the rows in the mask; `positions` says where `table` has each of our columns."""
        dense, count = len(table.columns), int(rows.sum())
        if table.matrix is not None and not self.levels and min(positions) >= dense:
            X = table.matrix[rows][:, np.array(positions) - dense].sorted_indices()
            return X if self.sparse else X.toarray()
        width = len(self.columns) + sum(len(levels) - 2 for levels in self.levels.values())
        require_memory(
            8 * count * width,
            f"X, with {count:,} rows and {width:,} columns,",
            "Name fewer columns with --features, above all those with many categories.",
        )
        X, at, plain = np.zeros((count, width)), 0, {}
        for name, position in zip(self.columns, positions, strict=True):
            if name in self.levels:
                codes = _codes(table, position, rows, self.levels[name])
                X[codes > 0, at + codes[codes > 0] - 1] = 1.0
                at += len(self.levels[name]) - 1
            else:
                values = numbers(table, position, "the feature")
                plain[at], at = values if count == len(rows) else values[rows], at + 1
        for start in range(0, count, _ROWS_AT_ONCE):
            for at, values in plain.items():
                X[start : start + _ROWS_AT_ONCE, at] = values[start : start + _ROWS_AT_ONCE]
        if self.sparse:
            from scipy.sparse import csr_matrix

            return csr_matrix(X)
        return X
