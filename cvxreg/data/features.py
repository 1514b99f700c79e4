"""Columns to X. The same `Features` build it for the fit and for new rows."""

import unicodedata
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from cvxreg.data.libsvm import is_better_dense
from cvxreg.data.table import Column, RawTable, listing, quoted
from cvxreg.errors import InputError
from cvxreg.numerics.limits import require_memory

_ROWS_AT_ONCE = 2**13  # so that columns are transposed inside the cache
_TRUTHS: dict[str | float, float] = {"false": 0.0, "true": 1.0}  # words in a file, but numbers in a DataFrame


def numbers(table: RawTable, position: int, role: str) -> np.ndarray:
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


def sample_weights(table: RawTable, position: int) -> np.ndarray:
    weights = numbers(table, position, "the weights")
    if (weights < 0).any():
        raise InputError(f"{table.where(int((weights < 0).argmax()))}: the weight is negative.")
    return weights


def labels(column: Column, rows: np.ndarray | slice = slice(None)) -> pd.Categorical:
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


def find_levels(
    table: RawTable, position: int, rows: np.ndarray, literal: bool, notes: list[str]
) -> list[str]:
    """The sorted levels in these rows. Unless `literal`, Male and male are one, spelled as most are."""
    counts = labels(table.column(position), rows).value_counts()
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


def _codes(column: Column, levels: list[str]) -> np.ndarray:
    """Each row's place among the levels; −1 for a gap, and for a level that is not among them."""
    found = labels(column)

    def key(label: str) -> str | float:
        return _TRUTHS.get(_key(label), _key(label))

    exact, loose = {level: code for code, level in enumerate(levels)}, dict[str | float, int]()
    for level, code in exact.items():
        loose[key(level)] = -1 if key(level) in loose else code
    known = [exact.get(label, loose.get(key(label), -1)) for label in found.categories]
    return np.array([*known, -1], dtype=np.int32)[found.codes]


def groups(column: Column, rows: np.ndarray) -> np.ndarray:
    """A number for each of these rows' group. Two spellings of a name must not land in two folds."""
    if column.text is None:
        assert column.numbers is not None
        return pd.factorize(column.numbers[rows])[0]
    found = labels(column, rows)
    return pd.factorize(np.array([str(_key(label)) for label in found.categories]))[0][found.codes]


def gaps(table: RawTable, positions: list[int], categorical: set[int]) -> dict[int, np.ndarray]:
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
    def of(cls, table: RawTable, positions: list[int], levels: dict[str, list[str]]) -> "Features":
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

    @property
    def width(self) -> int:
        return len(self.columns) + sum(len(levels) - 2 for levels in self.levels.values())


class Coded:
    """A table's features as numbers and codes, from which X can be made for any of its rows."""

    def __init__(self, features: Features, table: RawTable, positions: list[int]) -> None:
        """`positions` says where `table` has each of the features' columns."""
        self.features, self.columns, self.matrix = features, dict[str, np.ndarray](), None
        dense = len(table.columns)
        if table.matrix is not None and not features.levels and min(positions) >= dense:
            self.matrix = table.matrix[:, np.array(positions) - dense]
            return
        for name, position in zip(features.columns, positions, strict=True):
            if name in features.levels:
                self.columns[name] = _codes(table.column(position), features.levels[name])
            else:
                self.columns[name] = numbers(table, position, "the feature")

    def X(self, rows: np.ndarray) -> Any:
        """For the rows at these positions, which have no gap and no unseen level."""
        features = self.features
        if self.matrix is not None:
            X = self.matrix[rows].sorted_indices()
            return X if features.sparse else X.toarray()
        require_memory(
            8 * len(rows) * features.width,
            f"X, with {len(rows):,} rows and {features.width:,} columns,",
            "Name fewer columns with --features, above all those with many categories.",
        )
        X = np.zeros((len(rows), features.width))
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            block, chosen, at = X[start : start + _ROWS_AT_ONCE], rows[start : start + _ROWS_AT_ONCE], 0
            for name, column in self.columns.items():
                values = column[chosen]
                if name in features.levels:
                    block[values > 0, at + values[values > 0] - 1] = 1.0
                    at += len(features.levels[name]) - 1
                else:
                    block[:, at] = values
                    at += 1
        if features.sparse:
            from scipy.sparse import csr_matrix

            return csr_matrix(X)
        return X
