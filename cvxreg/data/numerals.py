"""Text to numbers, correctly rounded, however the decimal mark and the thousands are written."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cvxreg.data.options import ReadOptions

Cells: TypeAlias = pa.Array | pa.ChunkedArray  # of strings; null where missing

LOSSY = r"^0\d|\d{16}"  # digits that a float would not give back: a leading zero, or too many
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


def floats(numbers: Cells) -> np.ndarray:
    """What Arrow has parsed. It also takes for NaN some spellings that are no gap here, such as nan(1)."""
    values = np.asarray(numbers.to_numpy(zero_copy_only=False))
    if np.count_nonzero(np.isnan(values)) != numbers.null_count:
        raise pa.ArrowInvalid("not a number")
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
    doubtful: str = ""  # where none does: the first cell that the other mark would change
    groups: str = ""  # what stands between thousands: the other mark, or else a space for any such gap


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
            return replace(numbers, proven=True, doubtful="")
        numbers.doubtful = part[int(either.argmax())].as_py() if either.any() else ""
    return numbers


def _marks(options: ReadOptions) -> list[str]:
    stated = options.decimal or OTHER.get(options.thousands or "")
    return [stated] if stated else [".", ","]


def read_plain(cells: Cells, options: ReadOptions) -> Numbers | None:
    """The column's numbers if every cell has nothing but digits and the decimal mark."""
    for decimal in _marks(options):
        with suppress(pa.ArrowInvalid):
            for part in (cells[:_HEAD], cells):
                if decimal == ",":  # a point must not pass
                    part = pc.replace_substring(pc.replace_substring(part, ".", "!"), ",", ".")
                values = floats(pc.cast(part, pa.float64()))
            return _weigh(cells, Numbers(values, decimal, plain=True))
    return None


def read_any(cells: Cells, options: ReadOptions) -> Numbers:
    """The column under the decimal mark that reads the most of it."""
    bare, sign = _undress(cells)
    readings = {mark: _convert(bare, mark, options.thousands, sign == "%") for mark in _marks(options)}
    decimal = min(readings, key=lambda mark: np.isnan(readings[mark]).sum())
    numbers = _weigh(cells, Numbers(readings[decimal], decimal, sign=sign))
    read = ~np.isnan(numbers.values)
    grouped = read & matching(bare, rf"\d[{OTHER[decimal]}{_SPACES}'’]\d")
    if grouped.any():
        numbers.groups = OTHER[decimal] if matching(bare, f"[{OTHER[decimal]}]")[read].any() else " "
    if numbers.groups and options.thousands is None and not grouped[read].all():
        # Among values like 14.5, a lone 14 900 is more likely two cells, and 14,900 has the wrong mark.
        sizes, plain = np.abs(numbers.values), read & ~grouped
        apart = sizes[grouped].min() / 10 > sizes[plain].max()
        lone = grouped.sum() == 1 < plain.sum() and matching(bare, r"\d \d")[grouped].all()
        either = numbers.proven and len(readings) > 1 and matching(bare, _EITHER)[grouped].all()
        three_places = either and matching(bare, rf"[{decimal}]\d{{3}}$")[plain].mean() > 0.5
        if ((lone or either) and apart) or three_places:
            numbers.values[grouped] = np.nan
    return numbers


def settle(
    cells: Cells, column: Numbers, others: list[Numbers], known: frozenset[str], sep: str
) -> str | None:
    """The decimal mark of a column whose only clue is like 1.234 or 1,234, or None if it is ambiguous.

    `others` are the file's columns of numbers, and `known` has the marks that the file proves.
    """
    grouping = {other.decimal for other in others if other.proven and OTHER[other.decimal] in other.groups}
    known, point = known | grouping, "." in column.doubtful
    # Whoever writes 12.500 as a fraction writes 850.000, so 850 beside it points to thousands.
    hundreds = matching(cells, r"^\D*\d{3}\D*$").any()
    thousands = hundreds and matching(cells, r"[.,]\d\d0\D*$").any()
    if known == {"."}:
        return None if thousands and sep == ";" and point else "."
    if known == {","} and not point:
        return None if thousands or (hundreds and not matching(cells, r"\d\d,").any()) else ","
    if known:
        return "," if known == grouping == {","} else None
    if sep == ",":
        return "." if thousands or point else None
    # Semicolons are how spreadsheets save where the comma is decimal.
    return None if thousands or sep == ";" or any("," in other.doubtful for other in others) else "."
