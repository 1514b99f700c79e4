"""Where the table starts in a file's first rows, and what its columns are called."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from cvxreg.data.numerals import MISSING, MISSING_NUMBER, is_number
from cvxreg.data.options import ReadOptions
from cvxreg.data.table import RawTable, check_width, counted, listing, quoted, tidy
from cvxreg.errors import InputError

SAMPLE_ROWS = 300
ALIGNED = "  "  # as a separator: two spaces or more, between cells that may hold single ones
RULE = r"[-=_+:| ]{3,}"
FILLER = rf"^(?:[\s,;\x1a]*|{RULE})$"  # a blank cell, a spreadsheet's leftovers, or a ruled line

_GAPS = {*MISSING, *MISSING_NUMBER}
_FILLER = re.compile(FILLER)
_REMARK = re.compile(
    r"(?i)(?:sources?|notes?|quelle|fonte|fuente) ?:|(?:generated|exported) (?:on|at|by)|©|page [\d.]+ of "
)
_YEAR = re.compile(r"(?:19|20)\d\d")
_UNIT = re.compile(
    r"[(\[].*[)\]]|units?|-|%|[$€£]|°.?|deg ?[CF]?|[kmcµunMG]?(?:m|g|s|l|L|W|Wh|V|A|N|Pa|Hz|J|mol)[23²³]?"
    r"|K|h|min|days?|years?|yrs?|ft2?|sq ?ft|in|lbs?|mph|ppm|dB|USD|EUR|GBP|count|\S{1,4}/\S{1,4}"
)


@dataclass
class Row:
    line: int
    cells: list[str]  # trimmed
    raw: str
    gaps: tuple[str, ...] = ()  # the user's own marks for a missing value

    @cached_property
    def shape(self) -> str:
        """A letter for each cell: n for a number, t for text and - for a gap."""
        return "".join(map(self._letter, self.cells))

    def _letter(self, cell: str) -> str:
        if cell in _GAPS or cell in self.gaps:
            return "-"
        return "n" if is_number(cell) else "t"

    @cached_property
    def filled(self) -> list[int]:
        return [at for at, cell in enumerate(self.cells) if not _FILLER.match(cell)]

    @property
    def reach(self) -> int:
        """The number of cells up to the last filled one."""
        return self.filled[-1] + 1 if self.filled else 0

    @property
    def text(self) -> str:
        return self.raw.rstrip(" \t,;")

    @property
    def is_remark(self) -> bool:
        return _REMARK.match(" ".join(self.cells[:9])) is not None

    @property
    def is_prose(self) -> bool:
        """Whether a space follows a comma or a semicolon, outside quotes."""
        return re.search("[,;] ", re.sub('"[^"]*"', "x", self.raw)) is not None

    def count(self, letter: str, among: list[int]) -> int:
        return sum(self.shape[at : at + 1] == letter for at in among)

    def __str__(self) -> str:
        return quoted(self.text.lstrip().replace("\t", " "))


@dataclass
class Layout:
    width: int
    numeric: list[int]  # the columns that hold numbers in the sample
    start: int  # the line on which the data may begin
    names: list[str] | None = None
    header: Row | None = None


def is_comment(row: Row, options: ReadOptions) -> bool:
    """Whether it is one for certain. A row that starts with #1 or #N/A may be data."""
    first = row.cells[0] if row.cells and not row.raw.startswith('"') else ""
    if options.comment is not None:
        return bool(options.comment) and first.startswith(options.comment)
    return bool(first and re.match(r"(?:#+|%+|//)(?:\s|$)", row.raw.lstrip()))


def usual_width(rows: list[Row]) -> int:
    """The number of cells in the data rows, which count for more than prose with a number in it."""
    votes: Counter[int] = Counter()
    for row in rows:
        numbers = 0 if row.is_remark else row.shape.count("n")
        votes[len(row.cells)] += (numbers / max(1, numbers + row.shape.count("t"))) ** 2 + 1e-6  # type: ignore[assignment]
    return max(votes, key=lambda width: (round(votes[width], 9), width))


def _numeric_columns(rows: list[Row]) -> list[int]:
    votes = Counter(row.shape for row in rows)
    usual = max(votes, key=lambda shape: votes[shape] * shape.count("n") / len(shape))
    columns = enumerate(zip(*(row.shape for row in rows), strict=True))
    return [at for at, cells in columns if usual[at] == "n" or cells.count("n") >= max(1, cells.count("t"))]


class _Search:
    """The data rows are found first, since they are the regular part; the header is what stands above."""

    def __init__(self, rows: list[Row], options: ReadOptions, sep: str, table: RawTable) -> None:
        self.options, self.sep, self.table = options, sep, table
        self.spaced = sep in (" ", ALIGNED)
        self.all = [row for row in rows if row.filled]
        self.rows = [row for row in self.all if not is_comment(row, options)]
        if self.rows and re.fullmatch(r"(?i)(?:table|figure|exercise|sheet) [\d.]+", self.rows[0].raw):
            del self.rows[0]  # split at its space, a caption would pass for a row of data
        if not self.rows:
            raise InputError(f"{table.source} has no data. If it starts far down, pass --skip.")
        self.width = usual_width(self.rows)
        self.regular = [row for row in self.rows if len(row.cells) == self.width]
        self.numeric = _numeric_columns(self.regular)
        self.used = sorted({at for row in self.regular[len(self.regular) // 2 :] for at in row.filled})

    def ask(self, row: Row, why: str) -> None:
        """Stop at a row that may be the header, unless the user has said that there is one."""
        if not self.options.header:
            raise self.table.error(row.line, f"{row} {why}. Pass --header or --no-header")

    def is_title(self, row: Row) -> bool:
        return len(row.filled) == 1 and len(self.used) > 1 and row.filled[0] <= self.used[0]

    def may_be_data(self, row: Row) -> bool:
        numbers, words = row.count("n", self.numeric), row.count("t", self.numeric)
        if len(row.cells) != self.width:
            return row.shape.count("n") > (row.shape.count("t") if words else 0)
        return numbers > 0 or (words == 0 and not (self.is_title(row) and "t" in row.shape))

    def first_data(self) -> int:
        """The index of the first clean data row, or of the doubtful rows that lead up to it."""
        if not self.numeric:
            return self.rows.index(self.regular[0]) + 1
        counts = [(len(r.cells), r.count("t", self.numeric), r.count("n", self.numeric)) for r in self.rows]
        scores = [(cells == self.width, not words, 2 * n > len(self.numeric)) for cells, words, n in counts]
        first = scores.index(max(scores))
        while first > 0 and self.may_be_data(self.rows[first - 1]):
            first -= 1
        return first

    def names(self, row: Row) -> list[str] | None:
        """The row as names for the data's columns, if it has one for each."""
        cells = row.cells
        if self.spaced and len(cells) > self.width:
            aligned = re.split(r"\s{2,}|\t", row.raw.strip())
            labelled = cells[0].endswith(":") or cells[0] in ("#", "%", "//")
            cells = cells[1:] if labelled else aligned
            return cells if len(cells) == self.width else None
        if self.is_title(row):
            return None
        if row.reach > max([self.width, *(len(other.cells) for other in self.rows if other.line > row.line)]):
            return None  # a name with the separator in it would put the later names on the wrong columns
        if len(cells) >= self.width or row.reach > self.used[-1]:
            return cells[: max(self.width, row.reach)]
        return None

    def short_header(self, row: Row, data: list[Row]) -> bool:
        """R leaves out the name of its column of row names."""
        labels = [other.cells[0] for other in data if len(other.cells) == self.width]
        if len(row.cells) != self.width - 1 or row.cells[0].endswith(":") or not labels:
            return False
        if data[0].line > row.line + 1 or len(set(labels)) < len(labels):  # a title often has a gap under it
            return False
        if all(other.raw.startswith('"') for other in (row, *data)):
            return True
        # With commas, unquoted decimal commas would look the same.
        counts = self.sep != "," and all(label.isdecimal() and len(label) < 10 for label in labels)
        rising = counts and labels == sorted(labels, key=int) and int(labels[0]) <= 1
        named = 0 not in self.numeric and (self.sep != "," or any("." in "".join(o.cells[1:]) for o in data))
        return self.width > 2 and (rising or named)

    def numbers_as_names(self, row: Row, data: list[Row]) -> bool:
        """Whether a top row that has numbers in it is a header all the same, as in `country,2015,2016`."""
        places = [at for at in self.numeric if row.shape[at : at + 1] == "n"]
        words = row.count("t", self.numeric)
        data = [other for other in data if len(other.cells) == self.width]
        if len(row.cells) != self.width or not places or not data:
            return False
        labels, below = [row.cells[at] for at in places], [other.cells[at] for other in data for at in places]
        years, years_below = all(map(_YEAR.fullmatch, labels)), sum(map(bool, map(_YEAR.fullmatch, below)))
        whole = all(label.isdecimal() and len(label) < 10 for label in labels)
        steps = {*np.diff([*map(int, labels)])} if whole else set()
        counts, even = steps == {1}, len(steps) == 1 and min(steps) > 0 and len(labels) > 2
        indexed = [other.cells[0] for other in (row, *data[:3])] == ["", "0", "1", "2"]  # as pandas writes
        wide = years and (counts or even) and not years_below and "-" not in row.shape[1:]
        if words >= (1 if years else 2 * len(places)) or wide or (indexed and counts and labels[0] == "0"):
            return True
        unlike, long = not any(map(str.isdecimal, below)), len(labels) > 3
        from_zero = counts and labels[0] == "0" and (unlike or long or not row.cells[0])
        numbered = even and ((counts and int(labels[0]) < 2 and "t" in row.shape) or (unlike and long))
        dated = years and (counts or 2 * years_below < len(below))
        if doubtful := words > 0 or from_zero or numbered or dated:
            self.ask(row, "could be the header or a row of data")
        return doubtful

    def check_names(self, row: Row, names: list[str], below: Row) -> None:
        """Prose, or names with spaces in them, may have as many words as there are columns by chance."""
        comment = is_comment(row, self.options)
        if below.line > row.line + 1 and not comment and row.is_prose and not below.is_prose:
            self.ask(row, "could be the header or a title")
        if self.sep != " " and not (self.spaced and comment):
            return
        words, cells = ([*re.finditer(r'"[^"]*"|\S+', each.raw.expandtabs())] for each in (row, below))
        gaps, gaps_below = ({b.start() - a.end() for a, b in pairwise(spans)} for spans in (words, cells))
        if comment:  # as NumPy writes it
            plain = gaps | gaps_below == {1} and names[0] not in ("#", "%")
            plain = plain and all(other.line != row.line - 1 for other in self.all)
        else:
            plain = len(words) > len(names) or 1 not in gaps or gaps == {1} or gaps_below == {1}
        pairs = zip(words[::-1], cells[::-1], strict=False)
        over = all(a.start() < b.end() and b.start() < a.end() for a, b in pairs)
        if not plain and (gaps_below == {1} or not over):
            self.ask(row, f"may name the columns {listing(names)}, but its words do not stand over them")

    def rival(self, upper: Row, lower: Row) -> bool:
        """Whether the upper of two rows of words is the header, and not a title that happens to fit."""
        if len(upper.cells) != self.width or upper.filled != self.used or "n" in upper.shape:
            return False
        if self.is_units(lower):
            return True
        prose = upper.is_prose and not lower.is_prose
        spaced = len(self.used) < 3 and any(" " in cell for cell in upper.cells)
        labelled = any(cell.endswith(":") for cell in upper.cells) or upper.cells[0].startswith("#")
        return upper.line + 1 == lower.line and not (self.spaced or prose or spaced or labelled)

    def is_units(self, row: Row) -> bool:
        units = [cell for cell in row.cells if _UNIT.fullmatch(cell)]
        return "n" not in row.shape and 2 * len(units) > len(row.filled)

    def header(self, first: int) -> tuple[Row | None, list[str] | None]:
        above, data = self.rows[:first], self.rows[first:]
        nearest = above[-1] if above else None
        if nearest and self.short_header(nearest, data):
            return nearest, ["", *nearest.cells]
        while len(above) > 1 and self.is_title(above[-1]):  # perhaps a section's name, under the header
            above.pop()
        if above and (names := self.names(above[-1])) and (above[-1] is nearest or len(names) == self.width):
            if len(above) > 1 and self.rival(above[-2], above[-1]):
                return above[-2], above[-2].cells
            if data:
                self.check_names(above[-1], names, data[0])
            return above[-1], names
        if not data:
            return None, None
        if self.numbers_as_names(data[0], data[1:]):
            return data[0], data[0].cells
        # NumPy and gnuplot write the header as a comment.
        for row in [row for row in self.all if row.line == data[0].line - 1]:
            if is_comment(row, self.options) and "n" not in row.shape and (names := self.names(row)):
                if not re.match(r"#$|# of |%", names[0]):  # as in "# of rooms" and "% fat"
                    names = [names[0].lstrip("#/ "), *names[1:]]
                if len(names) == self.width and all(names):
                    self.check_names(row, names, data[0])
                    return row, names
        if self.options.header:
            return data[0], data[0].cells
        if nearest and not self.is_title(nearest) and nearest.line + 1 == data[0].line:
            raise self.table.error(
                nearest.line,
                f"{nearest} has {counted(len(nearest.cells), 'field')}, but the rows under it have "
                f"{self.width}. If it is the header, give each column one name, and quote any name or number "
                "that holds the separator (--sep sets it). If it is a title, pass --no-header",
            )
        return None, None


def locate(rows: list[Row], options: ReadOptions, sep: str, table: RawTable) -> Layout:
    """Find the header and the start of the data."""
    search, notes, unit = _Search(rows, options, sep, table), table.notes, table.unit
    first = search.first_data()
    if options.skip is not None:  # the table starts here, whatever it looks like
        first = min(first, 1)
    header, names = (None, None) if options.header is False else search.header(first)
    if header:
        start = header.line + 1 + header.raw.count("\n")
    else:
        if options.skip is not None or not search.numeric or (first and search.names(search.rows[first - 1])):
            first = max(first - 1, 0)  # a row that fits is data, since we were told that it is no header
        start = search.rows[min(first, len(search.rows) - 1)].line
    width = max(search.width, len(names or ()))
    check_width(width, table.source)
    layout = Layout(width, search.numeric, start, header=header)
    top = header.line if header else start
    if skipped := [row for row in search.all if row.line < top]:
        numeric = [row for row in skipped if row.shape.count("n") > 1 and "t" not in row.shape]
        if len(numeric) > 1 and options.skip is None:
            remedy = f"Pass --skip {top - 1} for the table below it, or --skip-footer to end at it"
            raise table.error(numeric[0].line, f"{numeric[0]} seems to be in another table. {remedy}")
        notes.append(f"Skipped {counted(len(skipped), unit)} above the table, from {skipped[0]} (--skip).")
    if names is None:
        notes.append("There is no header row, so the columns are named x1, x2 and so on (--header).")
        return layout
    layout.names = ["" if _FILLER.match(name) else tidy(name) for name in names] + [""] * (width - len(names))
    below = next((row for row in search.rows if row.line >= start), None)
    if below and search.is_units(below) and below.count("t", search.numeric) > 1:
        layout.start = below.line + 1
        notes.append(f"Skipped {unit} {below.line}, {below}, which gives the units.")
    return layout
