"""What each column holds: numbers, categories, dates, names or free text."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from cvxreg.data import numerals
from cvxreg.data.numerals import Cells, Content, Numbers, is_number, matching, read_any, read_plain
from cvxreg.data.options import ReadOptions
from cvxreg.data.sources import in_parallel
from cvxreg.data.table import Column, Kind, RawTable, listing, quoted

MOST_LEVELS = 200  # for a column to be categories unasked

_SAMPLE = 200  # cells or levels, from which a column's habits are judged
_DAY_NUMBERS = (20_000, 60_000)  # a spreadsheet's, from 1954 to 2064
_MONTH = r"(?:jan|feb|m[aä]r|apr|ma[iy]|jun|jul|aug|sep|o[ck]t|nov|de[cz])[a-z]*\.?"
_DAY = r"\d{1,2}(?:st|nd|rd|th|\.)?"
_ZONE = r"(?:z|utc|gmt|[a-z]{1,2}[sd]?t)?\s?(?:[+-][\d:]+)?"
_TIME = rf"\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?\s?(?:[ap]\.?m\.?)?\s?{_ZONE}"
_DATES = (
    r"\d{1,4}[-/.] ?\d{1,2}[-/.] ?\d{1,4}\.?",
    r"(?:19|20)\d\d[-/](?:0?[1-9]|1[0-2])|\d\d?/(?:19|20)\d\d",
    r"(?:19|20)\d\d[- ]?[qwm]\d\d?|q[1-4][- ]\d{4}",
    r"\d{4}年\d\d?月(?:\d\d?日)?",
    rf"{_DAY}[-/ ]?{_MONTH}(?:[-/, ]*\d{{2,4}})?|{_DAY} (?:de )?\w{{3,10}}\.? (?:de )?\d{{4}}",
    rf"(?:\d{{4}}[-/ ])?{_MONTH}[-/ ]+(?:{_DAY}(?:[-/, ]+\d{{2,4}})?|\d{{4}})",
    r"\d{8}t\d{4,6}z?",
)
_DATE = re.compile(rf"(?:[a-z]{{3,9}},? )?(?:{'|'.join(_DATES)})(?:[t ,]+{_TIME})?|{_TIME}", re.IGNORECASE)
_INDEX = re.compile(r"id|unnamed: 0|\.\.\.1|row[._ ]?names?|__index_level_\d+__", re.IGNORECASE)
_IDENTIFIER = re.compile(r"(?i:.*[_ .]id|(?:row|serial)[_ ]?(?:id|no\.?|number)|编号)|.*[a-z]I[dD]")
_COUNTER = re.compile(r"#|index|no\.?|nr\.?|obs|row|序号", re.IGNORECASE)
_DATE_NAME = re.compile(r"date|datum|fecha|日期", re.IGNORECASE)
_MEASURE = re.compile(r"[+-]?\d[\d.,]*\s?(\D{1,8}\d?)")
_MARK_NAMES = {".": "point", ",": "comma"}
_STYLES = {
    "The comma is the decimal mark in {} (--decimal).": lambda n: (
        n.decimal == "," and (n.proven or n.doubtful)
    ),
    "Thousands separators were removed in {} (--thousands).": lambda n: n.groups,
    "Percentages in {} were read as fractions, so 5% is 0.05.": lambda n: n.sign == "%",
    "The currency sign was removed in {}.": lambda n: n.sign not in ("", "%"),
}


def _blanked(cells: Cells, usual: tuple[str, ...], options: ReadOptions) -> Cells:
    gaps = pa.array(numerals.gap_marks(usual, options), cells.type)
    return pc.if_else(pc.is_in(cells, gaps), pa.scalar(None, cells.type), cells)


def _encoded(cells: Cells) -> pa.DictionaryArray:
    encoded = pc.dictionary_encode(cells)
    return encoded.combine_chunks() if isinstance(encoded, pa.ChunkedArray) else encoded


def _trimmed(cells: Cells, options: ReadOptions) -> Cells:
    return _blanked(pc.utf8_trim_whitespace(cells), numerals.MISSING, options)


def _categorical(cells: Cells, options: ReadOptions) -> pd.Categorical:
    raw = _encoded(cells)
    levels = _encoded(_trimmed(raw.dictionary, options))  # each distinct cell is tidied once
    codes = levels.indices.take(raw.indices).fill_null(-1).to_numpy()
    return pd.Categorical.from_codes(codes, pd.Index(levels.dictionary.to_pandas()), validate=False)


def _read(cells: Cells, options: ReadOptions) -> tuple[Cells, Numbers] | pd.Categorical:
    """The trimmed cells and their numbers or, if they are mainly words, those."""
    if read_plain(_trimmed(cells[:_SAMPLE], options), options):
        cells = _trimmed(cells, options)
        if numbers := read_plain(cells, options):
            return cells, numbers
    text = _categorical(cells, options)
    levels = _blanked(pa.array(text.categories, pa.large_string()), numerals.MISSING_NUMBER, options)
    numeric = matching(levels, numerals.NUMBER)
    if not numeric.any():
        return text
    wordy = ~numeric & np.asarray(levels.is_valid())
    counts = np.bincount(text.codes[text.codes >= 0], minlength=len(levels))
    # By cells or by distinct values: many cells of one word, such as "unknown", do not make it text.
    if counts[numeric].sum() < counts[wordy].sum() and numeric.sum() < wordy.sum():
        return text
    cells = _blanked(_trimmed(cells, options), numerals.MISSING_NUMBER, options)
    return cells, read_plain(cells, options) or read_any(cells, options)


def _is_calendar(name: str, values: np.ndarray) -> bool:
    """Dates written as 20240131, or as a spreadsheet's day numbers in a column called just date."""
    if _DATE_NAME.fullmatch(name) and ((values > _DAY_NUMBERS[0]) & (values < _DAY_NUMBERS[1])).all():
        return True
    if not ((values > 19_000_000) & (values < 21_000_000) & (values == np.round(values))).all():
        return False
    month, day = values // 100 % 100, values % 100
    return bool(((month >= 1) & (month <= 12) & (day >= 1) & (day <= 31)).all())


def without_gaps(values: np.ndarray, options: ReadOptions) -> np.ndarray:
    """NaN for the numbers declared missing, so that -200 also stands for -200.0."""
    for token in filter(is_number, options.missing):
        gap = read_any(pa.array([token]), ReadOptions(thousands="")).values[0]
        values = np.where(values == gap, np.nan, values)
    return values


def _is_label(name: str, values: np.ndarray | pd.Categorical) -> bool:
    """Whether a column only names its rows, though some may repeat. Where most do, as in group_id, not."""
    if _IDENTIFIER.fullmatch(name):
        return bool(pd.Index(values).duplicated(keep=False).mean() <= 0.5)
    return _INDEX.fullmatch(name) is not None


def number_column(name: str, values: np.ndarray, options: ReadOptions, first: bool = False) -> Column:
    """`first` marks a nameless first column, where R and pandas put row names."""
    values = without_gaps(values, options)
    gaps = np.isnan(values)
    present = values[~gaps] if gaps.any() else values
    kind: Kind = "numbers"
    # NO and index may be measurements, so they have to count.
    counter = _COUNTER.fullmatch(name) and (present[:1] <= 1).all() and (present[1:] > present[:-1]).all()
    if present.size == 0:
        kind = "nothing"
    elif (first or counter or _is_label(name, present)) and (present == np.round(present)).all():
        kind = "row names"
    elif _is_calendar(name, present[:1]) and _is_calendar(name, present):
        kind = "dates"
    return Column(kind, values)


def _text_column(name: str, text: pd.Categorical, table: RawTable, first: bool) -> Column:
    levels, rows = len(text.categories), int((text.codes >= 0).sum())
    sample = [level for level in text.categories[:_SAMPLE] if len(level) < 100]
    if first or _is_label(name, text):
        return Column("row names" if levels == rows or not first else "categories", text=text)
    if 2 * sum(_DATE.fullmatch(level) is not None for level in sample) > len(sample):
        return Column("dates", text=text)
    free = levels == rows > 2 or levels > min(max(10, rows / 2), MOST_LEVELS)
    column = Column("free text" if free else "categories", text=text)
    units = [found[1] for found in map(_MEASURE.fullmatch, sample) if found]
    if len(units) > max(2, len(sample) / 2) and len(set(units)) == 1:
        row = int((text.codes >= 0).argmax())
        column.problem = (
            f"{table.where(row)}: column {quoted(name)} holds numbers with a unit, such as "
            f"{quoted(text[row])}. Move the unit to the header, or pass {_ways_out(name)}."
        )
    return column


def _ways_out(name: str) -> str:
    return f"--categorical {quoted(name)} if it holds categories, or --exclude {quoted(name)}"


def _stray(name: str, cells: Cells, strays: np.ndarray, table: RawTable) -> str:
    cell = cells[int(strays[0])].as_py()
    others = f" (the first of {len(strays):,} such cells)" if len(strays) > 1 else ""
    start = f"{table.where(strays[0])}: {quoted(cell)} in column {quoted(name)} is not a number"
    if is_number(cell):
        return f"{start} in the column's style{others}. Correct it, or set --decimal and --thousands."
    above = " If the table starts lower down, pass --skip." if strays[0] < 20 and len(strays) < 3 else ""
    return (
        f"{start}{others}. Correct it, or pass --missing {quoted(cell)} if it marks a gap, "
        f"{_ways_out(name)}.{above}"
    )


def _ambiguity(name: str, cells: Cells, cell: str, table: RawTable) -> str:
    mark, row = "," if "," in cell else ".", pc.index(cells, cell).as_py()
    reason = ", since the file has decimal commas elsewhere" if "," in table.marks and mark == "." else ""
    return (
        f"{table.where(row)}: {quoted(cell)} in column {quoted(name)} is ambiguous{reason}. Pass "
        f"--thousands {_MARK_NAMES[mark]} if it means {cell.replace(mark, '')}, or --thousands none if its "
        f"{_MARK_NAMES[mark]} is a decimal mark (--decimal sets one mark for the whole file)."
    )


def _note_styles(table: RawTable, read: dict[int, tuple[Cells, Numbers]]) -> None:
    sound = {table.names[at]: numbers for at, (_, numbers) in read.items() if not table.columns[at].problem}
    for style, shows in _STYLES.items():
        if names := [name for name, numbers in sound.items() if shows(numbers)]:
            table.notes.append(style.format(listing(names)))


def _spread_shift(position: int, cells: Cells, strays: np.ndarray, table: RawTable) -> None:
    """Two numbers in one cell and a gap further on are a lost separator: the cells after it have moved."""
    for row in strays[matching(cells.take(strays), r"\d[ ;.]+-?\d")][:100].tolist():
        cell, later = cells[row].as_py(), table.columns[position + 1 :]
        if all(map(is_number, cell.split())) and any(column.missing[row] for column in later):
            for column in table.columns[position:]:
                column.problem = (
                    f"{table.where(row)}: {cell!r} in column {table.names[position]!r} is two numbers in one "
                    "cell. A separator seems lost, which moves the later cells. Correct that row."
                )
            return


def fill_columns(
    table: RawTable,
    texts: dict[int, Content],
    options: ReadOptions,
    sep: str = "",
    nameless_first: bool = False,
) -> None:
    """Type the columns at these positions of `table`."""
    read: dict[int, tuple[Cells, Numbers]] = {}
    unread = {at: cells for at, cells in texts.items() if not isinstance(cells, tuple)}
    tried = in_parallel(lambda cells: read_plain(cells, options), unread.values(), len(table.lines))
    plain = dict(zip(unread, tried, strict=True))
    for position, content in texts.items():
        if position in unread:
            content = (content, plain[position]) if plain[position] else _read(content, options)
        if isinstance(content, tuple):
            read[position] = content
        else:
            first = nameless_first and position == 0
            table.columns[position] = _text_column(table.names[position], content, table, first)
    clues = [numbers for _, numbers in read.values() if numbers.groups or "," in numbers.doubtful]
    if table.unit == "line":  # a typed source's own numbers say nothing of how its text was typed
        table.marks |= {numbers.decimal for _, numbers in read.values() if numbers.proven}
    for position, (cells, numbers) in reversed(read.items()):  # a stray is judged by the columns after it
        name, problem, strays = table.names[position], None, np.zeros(0, int)
        if numbers.doubtful and options.decimal is None and options.thousands is None:
            decimal = numerals.settle(cells, numbers, clues, table.marks, sep)
            if decimal is None:
                problem = _ambiguity(name, cells, numbers.doubtful, table)
            elif decimal != numbers.decimal:
                cells = _trimmed(cells, options)
                numbers = read_any(cells, replace(options, decimal=decimal))
                read[position] = cells, numbers
        if not numbers.plain:
            strays = np.flatnonzero(np.isnan(numbers.values) & np.asarray(cells.is_valid()))
        column = number_column(name, numbers.values, options, nameless_first and position == 0)
        column.whole = not matching(cells[:_SAMPLE], f"[{numbers.decimal}eE]").any()
        complete = len(cells) == len(numbers.values)
        if column.kind == "row names" and complete and matching(cells, numerals.LOSSY).any():
            column.original = cells.to_pandas().array
        if strays.size:
            problem = _stray(name, cells, strays, table)
        if problem:
            written = cells if complete else pa.array(numbers.values, from_pandas=True).cast(pa.string())
            column = Column("numbers", text=_categorical(written, options), problem=problem)
        table.columns[position] = column
        if strays.size:
            _spread_shift(position, cells, strays, table)
    _note_styles(table, read)
