"""From a table to X and y: which columns are used, and which rows."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from cvxreg.data.encoding import Encoding, HeaderRow, cell_options
from cvxreg.data.features import Coded, Features, find_levels, gaps, groups, numbers, sample_weights
from cvxreg.data.frames import from_frame
from cvxreg.data.options import ReadOptions
from cvxreg.data.reading import read
from cvxreg.data.table import RawTable, counted, listing, quoted
from cvxreg.errors import InputError
from cvxreg.files import StrPath

Name = str | int  # a column's name, or its position from 1

_DEFAULTS = ReadOptions()
_NAMING = ("row names", "free text", "dates")  # the columns that tell a reader which row a prediction is for


@dataclass(frozen=True, eq=False)
class Design:
    """The rows that a fit uses, and how they were made."""

    X: Any  # a C-ordered float64 array, or CSR
    y: np.ndarray
    weights: np.ndarray | None
    feature_names: list[str]
    target_name: str
    lines: np.ndarray  # each row's line in the file, or its row from 1 in a sheet or a frame
    notes: list[str]
    encoding: Encoding = field(repr=False)
    groups: np.ndarray | None = None  # each row's group, as a number

    def encode(
        self, new: StrPath | pd.DataFrame, options: ReadOptions | None = None
    ) -> tuple[Any, np.ndarray]:
        """X for the complete rows of `new`, and a mask over all its rows that says which those are.

        Without `options`, cells are read as the fitted file's were, and the layout is worked out afresh.
        """
        rows = self.encoding.read(new, options)
        for name, unseen in rows.unseen.items():
            row = int(unseen.argmax())
            raise InputError(
                f"{rows.table.where(row)}: {quoted(rows.labels(name)[row])} in column {quoted(name)} is a "
                f"category that the fit never saw. It knows {listing(self.encoding.features.levels[name])}."
            )
        return rows.coded.X(np.flatnonzero(rows.usable)), rows.usable


def _complete(count: int, missing: list[np.ndarray]) -> np.ndarray:
    complete = np.ones(count, bool)
    for rows in missing:
        complete &= ~rows
    return complete


def _default_features(table: RawTable, taken: set[int], forced: set[int], notes: list[str]) -> list[int]:
    unfit: dict[str, list[str]] = {}
    for position, column in enumerate(table.columns):
        usable = column.kind in ("numbers", "categories") or column.problem or position in forced
        if position not in taken and not usable:
            unfit.setdefault(column.kind, []).append(table.names[position])
            taken.add(position)
    for kind, names in unfit.items():
        verb = "holds" if len(names) == 1 else "hold"
        notes.append(f"Left out {listing(names)}, which {verb} {kind} (--features).")
    return [position for position in range(len(table.names)) if position not in taken]


def _named_features(
    table: RawTable, names: Sequence[Name], answers: list[int], forced: set[int]
) -> list[int]:
    positions = list(dict.fromkeys(table.find(name) for name in names))
    for position in positions:
        name, column = quoted(table.names[position]), table.column(position)
        if position in answers[:1]:
            raise InputError(f"{name} is the target, so it cannot be a feature too.")
        if column.kind == "dates" and column.numbers is None and position not in forced:
            raise InputError(
                f"{table.source}: {name} holds dates. Give them as numbers, such as days from the start, "
                f"or pass --categorical {name} for an indicator of each."
            )
    return positions


def _target(table: RawTable, target: Name | None, own_file: bool) -> int:
    if target is not None:
        return table.find(target)
    candidates = [at for at, column in enumerate(table.columns) if column.kind != "row names"]
    if table.libsvm or (own_file and len(table.names) == 1):
        return 0
    if own_file and len(candidates) == 1:
        return candidates[0]
    hint = ""
    if own_file and not table.headed:
        hint = " If it is one column with decimal commas, pass --decimal comma."
    raise InputError(f"Name the target with --target: {table.source} has {listing(table.names, 30)}.{hint}")


def _check_paired(table: RawTable, targets: RawTable) -> None:
    if len(targets.lines) != len(table.lines):
        raise InputError(
            f"{table.source} has {counted(len(table.lines), 'row')} but {targets.source} has "
            f"{len(targets.lines):,}. Blank lines are skipped, so write a missing value as NA."
        )
    if table.blank_rows and targets.blank_rows and table.blank_rows != targets.blank_rows:
        raise InputError(
            f"{table.source} and {targets.source} have blank rows in different places, so their rows may not "
            "pair up. Remove them, or write a missing value as NA."
        )


def _build(
    table: RawTable,
    targets: RawTable,
    target: Name | None,
    features: Sequence[Name],
    weights: Name | None,
    options: ReadOptions,
    group: Name | None,
) -> Design:
    notes, apart = list(table.notes), targets is not table
    if apart:
        _check_paired(table, targets)
        notes += [
            f"In {targets.source}: {note}"
            for note in targets.notes
            if note not in table.notes and targets.headed
        ]
    at = _target(targets, target, apart)
    target_name = targets.names[at] if targets.headed or not apart else "y"
    given = {target_name: numbers(targets, at, "the target")}
    # A file of features may hold its own copy of the target, and a LIBSVM file always does.
    own: int | None = None
    if not apart:
        own = at
    elif table.libsvm:
        own = 0
    elif targets.headed:
        own = table.named(target_name)
    answers = [] if own is None else [own]
    y, w = given[target_name], None
    forced = {table.find(name) for name in options.categorical}
    features = [features] if isinstance(features, str | int) else list(features)
    positions = _named_features(table, features, answers, forced)
    if weights is not None:
        answers.append(table.find(weights))
        w = given[table.names[answers[-1]]] = sample_weights(table, answers[-1])
    grouped = None if group is None else table.find(group)
    if not features:
        excluded = {table.find(name) for name in options.exclude}
        if grouped is not None:
            excluded.add(grouped)
            notes.append(f"Left out {quoted(table.names[grouped])}, which holds the groups (--features).")
        positions = _default_features(table, {*answers, *excluded}, forced, notes)
    wordy = {
        position
        for position, column in enumerate(table.columns)
        if column.kind == "categories" or column.text is not None
        if not column.problem
    }
    categorical = (forced | wordy).intersection(positions)
    # One word throughout says nothing, so its gaps should cost no rows.
    texts = {at: table.columns[at].text for at in wordy}
    constant = {at for at, text in texts.items() if text is not None and len(text.categories) == 1}

    missing = {name: np.isnan(values) for name, values in given.items()}
    missing |= {
        table.names[position]: rows
        for position, rows in gaps(table, positions, categorical).items()
        if position not in constant
    }
    if grouped is not None:
        missing[table.names[grouped]] = table.column(grouped).missing
    rows = _complete(len(y), list(missing.values()))
    causes = listing(
        (f"{quoted(name)} in {m.sum():,}" for name, m in missing.items() if m.any()), quote=False
    )
    if not rows.any():
        raise InputError(f"No row of {table.source} is complete. Missing: {causes}. Choose with --features.")
    if not rows.all():
        notes.append(
            f"Left out {(~rows).sum():,} of {len(rows):,} rows for missing values: {causes} "
            f"({table.unit}{'s' if (~rows).sum() > 1 else ''} {listing(table.lines[~rows], 5, quote=False)})."
        )

    levels = {}
    for position in sorted(categorical):
        name = table.names[position]
        found = levels[name] = find_levels(table, position, rows, position in forced, notes)
        if len(found) > 1:
            indicators = counted(len(found) - 1, "indicator column")
            notes.append(f"{quoted(name)} became {indicators}, with {quoted(found[0])} as the baseline.")
        else:
            notes.append(f"Left out {quoted(name)}, which is always {listing(found) or 'missing'}.")
            positions.remove(position)
            del levels[name]
    if not positions:
        raise InputError(" ".join([f"{table.source} has no column to use as a feature.", *notes]))
    coding = Features.of(table, positions, levels)
    naming = {at for at, column in enumerate(table.columns) if column.kind in _NAMING}
    if grouped is not None:
        naming.add(grouped)
    encoding = Encoding(
        coding,
        HeaderRow.of(table),
        target_name,
        None if weights is None else table.names[answers[-1]],
        [table.names[at] for at in sorted(naming - {*positions, *answers})],
        cell_options(options),
    )
    return Design(
        Coded(coding, table, positions).X(np.flatnonzero(rows)),
        y[rows],
        None if w is None else w[rows],
        coding.names,
        target_name,
        table.lines[rows],
        notes,
        encoding,
        None if grouped is None else groups(table.column(grouped), rows),
    )


def load(
    path: StrPath,
    target: Name | None = None,
    features: Sequence[Name] = (),
    target_file: StrPath | None = None,
    weights: Name | None = None,
    options: ReadOptions = _DEFAULTS,
    group: Name | None = None,
) -> Design:
    """X and y from a file. With `target_file`, `target` names a column of that file if it has several."""
    if str(path) == str(target_file) == "-":
        raise InputError("Standard input can hold the features or the target, but not both.")
    table = read(path, options)
    targets = table if target_file is None else read(target_file, cell_options(options), table)
    return _build(table, targets, target, features, weights, options, group)


def design(
    frame: pd.DataFrame,
    target: Name | None = None,
    features: Sequence[Name] = (),
    weights: Name | None = None,
    options: ReadOptions = _DEFAULTS,
    group: Name | None = None,
) -> Design:
    """X and y from a DataFrame, by the same rules as from a file."""
    table = from_frame(frame, options)
    return _build(table, table, target, features, weights, options, group)
