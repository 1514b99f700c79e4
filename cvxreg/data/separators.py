"""Which character parts the columns: the one that makes whole rows of numbers out of a sample."""

import csv
import re
from contextlib import suppress

from cvxreg.data.layout import ALIGNED, Row, is_comment, usual_width
from cvxreg.data.numerals import is_number
from cvxreg.data.options import SEPARATORS, ReadOptions
from cvxreg.data.records import parse_rows
from cvxreg.data.table import RawTable

_NONE = "\x1f"  # splits nothing: a single column
_ONLY_WORDS = 1000  # ranks a split that finds no numbers below any that does
_NAMES = {**{sep: f"{name}s" for name, sep in SEPARATORS.items()}, ALIGNED: "runs of spaces"}


def _is_spoilt(row: Row, sep: str) -> bool:
    """Whether a cell holds numbers that another separator would part, or quotes are out of place."""
    for cell, letter in zip(row.cells, row.shape, strict=True):
        if letter == "t" and f'"{cell}"' not in row.raw:
            parts = [part.strip() for part in re.split(r"[;\t|,]", cell)]
            halved = ' "' in cell and cell.count('"') == 1
            if halved or any(map(is_number, parts)) or all(map(is_number, cell.split())):
                return True
    return sep.strip() != "" and re.match(rf'"(?:[^"]|"")*+" *[^ {re.escape(sep)}]', row.raw) is not None


class _Split:
    """A sample as one separator splits it."""

    def __init__(self, sep: str, sample: list[Row], options: ReadOptions) -> None:
        rows = [row for row in sample if row.filled and not (is_comment(row, options) or row.is_remark)]
        width = usual_width(rows) if rows else 1
        whole = [row for row in rows if len(row.cells) == width and (width == 1) == (sep == _NONE)]
        data = [row for row in whole if "n" in row.shape]
        self.sep, self.sample, self.clean = sep, sample, {r.line: r for r in data if not _is_spoilt(r, sep)}
        self.numbers = sum(row.shape.count("n") for row in self.clean.values())
        # Words right above the numbers that split into as many names are a header, and strong evidence.
        above = [row for row in whole if data and row.line == data[0].line - 1 and not _is_spoilt(row, sep)]
        self.headed = any(sep != _NONE or "," not in row.raw for row in above)
        self.merit = (0.5 if sep == _NONE else len(whole)) / _ONLY_WORDS
        if data:  # Is it numeric and clean? Does it run on to the end, and make up most of the text?
            count = sum(row.shape.count("n") for row in data) / len(data)
            numeric = (count / (count + 1) + count / width) / 2
            steady = len(data) / sum(row.line >= data[0].line for row in rows)
            self.merit = numeric + len(self.clean) / len(data) + 2 * steady + 2 * len(data) / len(rows)
            self.merit += 0.5 * (self.headed and sep != _NONE)

    def matches(self, other: "_Split") -> bool:
        """Whether it is clean on most of the other's rows, and on nearly all of those that it splits."""
        split = sum(self.sep in row.raw for row in other.clean.values())
        return len(self.clean.keys() & other.clean) >= max(0.9 * split, len(other.clean) / 2, 1)


def _comma_or(comma: _Split, other: _Split, table: RawTable, options: ReadOptions) -> _Split:
    """A comma between digits may part two columns, or be a decimal mark. Often only a header tells."""
    last = comma.clean[max(comma.clean)]
    if comma.clean.keys() - other.clean or ", " in last.raw:
        return comma
    if comma.headed and not (other.headed and other.numbers > comma.numbers):
        return comma
    told = len(other.clean) > len(comma.clean) if other.sep == _NONE else other.headed > comma.headed
    if told or options.decimal == "," or table.marks == {","}:
        return other
    if other.sep == _NONE and not other.headed:  # two bare columns of integers are too common to question
        return comma
    remedy = "Pass --sep comma if the comma parts columns, or --decimal comma if it is a decimal mark"
    raise table.error(last.line, f"{last} is ambiguous. {remedy}")


def separate(sample: bytes, table: RawTable, options: ReadOptions) -> tuple[str, list[Row]]:
    """The separator and the sample's rows. A tie goes to the character that is rarer inside cells."""
    start = (options.skip or 0) + 1
    if options.sep is not None:
        return options.sep, list(parse_rows(sample, options.sep, start, options))
    splits = {}
    for sep in ("\t", ";", "|", ",", " ", ALIGNED, _NONE):
        if sep.encode() in sample or sep == _NONE or (sep == " " and b"\t" in sample):
            with suppress(csv.Error):  # the wrong separator leaves a wide row as one overlong cell
                splits[sep] = _Split(sep, list(parse_rows(sample, sep, start, options)), options)
    if not splits:
        raise csv.Error("a cell is too long")
    best = max(splits.values(), key=lambda split: split.merit)
    spaces, last = splits.get(" ", best), max(best.clean, default=0)
    alike = len(spaces.clean) >= len(best.clean) > 0 and spaces.clean.get(last) == best.clean[last]
    if best.sep == ALIGNED and alike:
        best = spaces  # the same cells, and a wide number further down may leave only one space
    if best.sep in (" ", ALIGNED, _NONE):  # spaces also part "Route 66" and "1 234", so they give way
        best = next((splits[sep] for sep in "\t;|," if sep in splits and splits[sep].matches(best)), best)
    for sep in (" ", _NONE):
        if best.sep == "," and best.clean and sep in splits:
            best = _comma_or(best, splits[sep], table, options)
    if best.sep not in (",", _NONE):
        table.notes.append(f"Columns are separated by {_NAMES[best.sep]} (--sep).")
    return best.sep, best.sample
