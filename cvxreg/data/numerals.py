"""Text to numbers, correctly rounded, however the decimal mark and the thousands are written."""

import re
from dataclasses import dataclass
from decimal import Decimal
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cvxreg.data.options import ReadOptions
from cvxreg.data.sources import positions

Cells: TypeAlias = pa.Array | pa.ChunkedArray  # of strings; null where missing

MISSING = ("", "NA", "N/A", "n/a", "N/a", "n.a.", "N.A.", "#N/A", "#NA", "<NA>", "?", "NaN", "nan", "NAN",
           "-nan", "NULL", "null", "\\N")  # fmt: skip
# Among words these may be a category; among numbers they can only be a gap.
MISSING_NUMBER = ("None", "none", "NONE", "na", "Na", "Null", "missing", "Missing", ".", "..", "NaT")
OTHER = {".": ",", ",": "."}

_HEAD = 200  # cells tried first, which nearly always settle a question about the whole column
_SPACES = " \u00a0\u202f\u2009"
_CURRENCY = r"(?:[A-Z]{0,2}\$|[€£¥￥₹₩₽])"
_EITHER = r"^\D*[1-9]\d{0,2}[.,]\d{3}\D*$"  # 1.234 or 1,234: a fraction, or thousands


def _pattern(decimal: str, thousands: str | None = None) -> str:
    """A bare number. Its thousands may be grouped in any usual way, unless `thousands` names the one."""
    groups = {OTHER[decimal]: OTHER[decimal], " ": _SPACES, "'": "'’"}
    allowed = [signs for name, signs in groups.items() if thousands in (None, name)]
    integers = [r"\d+", *(rf"[1-9]\d{{0,2}}(?:[{signs}]\d{{3}})+" for signs in allowed)]
    if "," in allowed:
        integers.append(r"[1-9]\d?(?:,\d\d)+,\d{3}")  # lakhs and crores
    return rf"[+-]?(?:(?:{'|'.join(integers)})(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eEdD][+-]?\d+)?"


_ANY = f"(?:{_pattern('.')}|{_pattern(',')}|[+-]?(?i:inf|infinity))"
_BEFORE = rf"""(?:'|=")?[(+−–-]?(?:{_CURRENCY}[{_SPACES}]*)?[(−]?"""
_AFTER = rf"""(?:[{_SPACES}]*(?:{_CURRENCY}|%))?[)-]?['"]?"""
NUMBER = f"^{_BEFORE}{_ANY}{_AFTER}$"
_NUMBER = re.compile(NUMBER, re.ASCII)


def is_number(cell: str) -> bool:
    """Whether one trimmed cell is a number under some convention."""
    return len(cell) < 400 and _NUMBER.fullmatch(cell) is not None


def spelled(value: object, options: ReadOptions) -> str:
    """A typed value as a cell. A number must read back as itself under any option, so 1.234 is 1.2340."""
    if not isinstance(value, float | Decimal):
        return value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)
    text = repr(float(value)).removesuffix(".0")
    if text[-4:-3] == "." and "e" not in text:
        text += "0"
    return text.replace(".", _marks(options)[0])


def gap_marks(usual: tuple[str, ...], options: ReadOptions) -> list[str]:
    return sorted({*usual, *options.missing} - {*options.not_missing})


def matching(cells: Cells, pattern: str) -> np.ndarray:
    return np.asarray(pc.match_substring_regex(cells, pattern).fill_null(False), dtype=bool)


def floats(numbers: Cells) -> np.ndarray | None:
    """What Arrow has parsed, unless it took for NaN a spelling that is no gap here, such as nan(1)."""
    values = np.asarray(numbers.to_numpy(zero_copy_only=False), dtype=float)
    return values if np.isnan(values).sum() == numbers.null_count else None


def has_hexadecimal(data: pa.Buffer) -> bool:
    """Arrow would read 0x1F as an integer."""
    text = np.frombuffer(data, np.uint8)
    return any((text[positions(text, x) - 1] == ord("0")).any() for x in "xX")


def _plain(cells: Cells, decimal: str) -> np.ndarray | None:
    """The quick way, for a column with nothing but digits and the decimal mark."""
    try:
        for part in (cells[:_HEAD], cells):
            if decimal == ",":
                if pc.any(pc.match_substring(part, ".")).as_py():
                    return None
                part = pc.replace_substring(part, ",", ".")
            values = floats(pc.cast(part, pa.float64()))
    except pa.ArrowInvalid:
        return None
    return values


def _undress(cells: Cells) -> tuple[Cells, str]:
    """The cells without accountants' signs, and without the currency or percent sign that most have."""
    if not matching(cells, r"[−–(%$€£¥￥₹₩₽]|\d-$|^['=]").any():
        return cells, ""
    # '12 and ="12" are how a spreadsheet is told to keep digits as text.
    cells = pc.replace_substring_regex(cells, r"""^(?:'(.*?)'?|="(.*)")$""", r"\1\2")
    signs = pc.struct_field(pc.extract_regex(cells, f"(?P<sign>{_CURRENCY}|%)"), "sign").drop_null()
    counts = pc.value_counts(signs).to_pylist()
    sign = max(counts, key=lambda entry: entry["counts"])["values"] if counts else ""
    if sign == "%":
        # 12% beside a bare 12 or 0.12 is anyone's guess, so whichever form is rarer stays unread.
        marked = matching(cells, "%")
        if 2 * marked.sum() < matching(cells, r"\d").sum():
            sign = ""
        else:
            cells = pc.if_else(marked, cells, pa.scalar("unmarked", cells.type))
    if sign:
        gap = f"[{_SPACES}]*"
        cells = pc.replace_substring_regex(cells, rf"^([(+−–-]?){re.escape(sign)}{gap}", r"\1")
        cells = pc.replace_substring_regex(cells, rf"{gap}{re.escape(sign)}(\)?)$", r"\1")
    return pc.replace_substring_regex(cells, r"^(?:[−–](.*)|\((.*)\)|(.*\d)-)$", r"-\1\2\3"), sign


def _convert(cells: Cells, decimal: str, thousands: str | None, percent: bool) -> np.ndarray:
    """NaN where a cell is no number under this convention."""
    valid = matching(cells, rf"^(?:{_pattern(decimal, thousands)}|[+-]?(?i:inf|infinity))$")
    if percent:
        valid = valid & ~matching(cells, "[a-zA-Z]")
    bare = pc.replace_substring_regex(cells.filter(valid), f"[{OTHER[decimal]}{_SPACES}'’]", "")
    bare = pc.replace_substring_regex(pc.replace_substring(bare, ",", "."), "[dD]", "e")
    if percent:  # by the exponent, since a division would round twice
        bare = pc.replace_substring_regex(bare, "^(.+)$", r"\1e-2")
    values = np.full(len(cells), np.nan)
    values[valid] = pc.cast(bare, pa.float64())
    return values


@dataclass
class Numbers:
    """One column, read under one decimal mark."""

    values: np.ndarray  # NaN where missing or unreadable
    decimal: str
    plain: bool = False  # every cell that is present was read, and none is grouped
    sign: str = ""  # the currency or percent sign taken off
    proven: bool = False  # some cell fits no other decimal mark
    grouped: bool = False  # some cell has thousands separators
    doubt: int | None = None  # where none does: the first row that the other mark would change


# A column as text, or one that is parsed already: its first cells and its numbers.
Content: TypeAlias = Cells | tuple[Cells, Numbers]


def _weigh(cells: Cells, numbers: Numbers) -> Numbers:
    """Fill in what the cells prove about their decimal mark."""
    for part in (cells[:_HEAD], cells):
        if numbers.plain and not pc.any(pc.match_substring(part, numbers.decimal)).as_py():
            continue
        read = ~np.isnan(numbers.values[: len(part)])
        either = matching(part, _EITHER) & read
        if (matching(part, "[.,]") & read & ~either).any():
            numbers.proven, numbers.doubt = True, None
            break
        numbers.doubt = int(either.argmax()) if either.any() else None
    return numbers


def _marks(options: ReadOptions) -> list[str]:
    stated = options.decimal or OTHER.get(options.thousands or "")
    return [stated] if stated else [".", ","]


def read_plain(cells: Cells, options: ReadOptions) -> Numbers | None:
    """The column's numbers if every cell is a plain one."""
    for decimal in _marks(options):
        if (values := _plain(cells, decimal)) is not None:
            return _weigh(cells, Numbers(values, decimal, plain=True))
    return None


def read_any(cells: Cells, options: ReadOptions) -> Numbers:
    """The column under the decimal mark that reads the most of it."""
    bare, sign = _undress(cells)
    readings = {mark: _convert(bare, mark, options.thousands, sign == "%") for mark in _marks(options)}
    decimal = min(readings, key=lambda mark: np.isnan(readings[mark]).sum())
    numbers = _weigh(cells, Numbers(readings[decimal], decimal, sign=sign))
    if options.thousands is None:
        numbers.values[_run_together(bare, numbers.values)] = np.nan
    if numbers.proven and len(readings) > 1 and options.thousands is None:
        numbers.values[_mistyped(bare, numbers)] = np.nan
    groups = matching(bare, rf"\d[{OTHER[decimal]}{_SPACES}'’]\d")
    numbers.grouped = bool((groups & ~np.isnan(numbers.values)).any())
    return numbers


def _run_together(cells: Cells, values: np.ndarray) -> np.ndarray:
    """A lone 14 900 among values like 14 is more likely two cells that lost their separator."""
    read = ~np.isnan(values)
    spaced = matching(cells, r"\d \d") & read
    others = np.abs(values[read & ~spaced])
    return spaced & (spaced.sum() == 1 < len(others) and abs(values[spaced][0]) / 10 > others.max())


def _mistyped(cells: Cells, numbers: Numbers) -> np.ndarray:
    """A 1,234 among values like 2.5 has more likely the wrong mark than a thousand times their size."""
    read = ~np.isnan(numbers.values)
    grouped = matching(cells, f"[{OTHER[numbers.decimal]}]") & read
    if not grouped.any() or (grouped & ~matching(cells, _EITHER)).any():
        return np.zeros_like(read)
    others = read & ~grouped
    if not others.any():
        return others
    sizes = np.abs(numbers.values)
    three_places = matching(cells, rf"[{numbers.decimal}]\d{{3}}$")[others].mean() > 0.5
    return grouped & (three_places or sizes[grouped].min() / 10 > sizes[others].max())


@dataclass(frozen=True)
class Evidence:
    """What a file's other columns say about a column whose only clue is like 1.234 or 1,234."""

    sep: str
    marks: frozenset[str]  # the decimal marks that they prove
    grouping: frozenset[str]  # those of them that come with the other mark for thousands
    commas: bool  # some have commas that prove nothing

    def settle(self, cells: Cells, doubtful: str) -> str | None:
        """The column's decimal mark, or None if it is ambiguous. `doubtful` is one of its cells."""
        known = self.marks | self.grouping
        # Whoever writes 12.500 as a fraction writes 850.000, so 850 beside it points to thousands.
        hundreds = matching(cells, r"^\D*\d{3}\D*$").any()
        thousands = hundreds and matching(cells, r"[.,]\d\d0\D*$").any()
        if known == {"."}:
            return None if thousands and self.sep == ";" and "." in doubtful else "."
        if known == {","} and "," in doubtful:
            return None if thousands or (hundreds and not matching(cells, r"\d\d,").any()) else ","
        if known:
            return "," if known == self.grouping == {","} else None
        if self.sep == ",":
            return "." if thousands or "." in doubtful else None
        # Semicolons are how spreadsheets save where the comma is decimal.
        return None if thousands or self.commas or self.sep == ";" else "."
