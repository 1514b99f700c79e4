"""From a grid of cells to a table: leaving out what is not data, and refusing rows that are out of line."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np
import pyarrow.compute as pc

from cvxreg.data.columns import fill_columns
from cvxreg.data.layout import FILLER, Layout, Row, is_comment
from cvxreg.data.numerals import MISSING, Cells, Numbers, is_number, matching
from cvxreg.data.options import ReadOptions
from cvxreg.data.table import Column, Table, counted, distinct_names, listing
from cvxreg.errors import InputError

_MOST_FOOTER_ROWS = 100
_TOTAL = re.compile(r"(?i)(?:(?:grand |sub-?)?totale?s?|sum|summe|gesamt|合计|总计):?")
_AVERAGE = re.compile(r"(?i)(?:mean|average|avg|median|std\.? ?(?:dev\.?)?|stdev|mittelwert|平均值?):?")
_EXTREME = re.compile(r"(?i)(?:min(?:imum)?|max(?:imum)?|count):?")
_REMARK = re.compile(
    r"(?i)(?:sources?|notes?|quelle|fonte|fuente) ?:|(?:generated|exported) (?:on|at|by)|©|page [\d.]+ of "
)


@dataclass
class Grid:
    cells: list[Cells]  # by column
    lines: np.ndarray
    ragged: dict[int, list[str]] = field(default_factory=dict)  # by line: rows of another length

    # Columns that hold numbers already, and in no row only gaps: their first cells, and what those show.
    parsed: dict[int, tuple[Cells, Numbers]] = field(default_factory=dict)

    def content(self, at: int) -> Cells | tuple[Cells, Numbers]:
        if at not in self.parsed:
            return self.cells[at]
        head, numbers = self.parsed[at]
        return head, replace(numbers, values=np.asarray(self.cells[at].to_numpy(), dtype=float))

    def row(self, at: int, options: ReadOptions) -> Row:
        line = int(self.lines[at])
        cells = self.ragged.get(line) or [column[at].as_py() for column in self.cells]
        return Row(line, ["" if cell is None else str(cell).strip() for cell in cells], gaps=options.missing)

    def where_all(self, test: Callable[[int, Cells], np.ndarray], order: Iterable[int]) -> np.ndarray:
        """The rows whose every cell passes. Each column is tried only on the rows still standing."""
        rows = np.arange(len(self.lines))
        for at in order:
            if rows.size:
                column = self.cells[at]
                rows = rows[test(at, column if len(rows) == len(column) else column.take(rows))]
        return rows

    def keep(self, rows: np.ndarray) -> None:
        count = int(rows.sum())
        leading = rows[:count].all()  # then nothing need be copied
        self.cells = [column[:count] if leading else column.filter(rows) for column in self.cells]
        self.lines = self.lines[rows]


def _is_filler(_: int, cells: Cells) -> np.ndarray:
    # The pattern is slow, and a cell that starts with a digit cannot match it.
    maybe = np.flatnonzero(~np.asarray(pc.and_(pc.greater_equal(cells, "0"), pc.less(cells, ":"))))
    filler = np.zeros(len(cells), bool)
    filler[maybe] = matching(cells.take(maybe), FILLER)
    return filler


def _blank_rows(grid: Grid, layout: Layout) -> np.ndarray:
    if grid.parsed:
        return np.array([], int)
    blank = grid.where_all(_is_filler, dict.fromkeys([*layout.numeric, *range(layout.width)]))
    overfull = [line for line, cells in grid.ragged.items() if "".join(cells[layout.width :]).strip(" ,;")]
    return blank[~np.isin(grid.lines[blank], overfull)]


def _comments(grid: Grid, layout: Layout, options: ReadOptions) -> list[int]:
    signs = ("#", "%", "//") if options.comment is None else (options.comment,) if options.comment else ()
    if 0 in grid.parsed or not signs:
        return []
    maybe = np.flatnonzero(pc.less(grid.cells[0], max(signs)[0] + "\U0010ffff"))  # a cheap first sieve
    first, found = pc.ascii_ltrim_whitespace(grid.cells[0].take(maybe)), []
    starts = [row for sign in signs for row in maybe[np.asarray(pc.starts_with(first, sign))].tolist()]
    if options.comment is None and len(starts) == len(grid.lines):  # as in a column of #ff0000
        return []
    for at in sorted(starts):
        row = grid.row(at, options)
        if (
            options.comment is None
            and re.fullmatch(r"#[A-Z/0]+[!?]|#N/?A|#{3,}", row.cells[0])
            and "n" in row.shape
        ):
            continue  # a spreadsheet's error value
        fits = len(row.cells) == layout.width and row.count("n", layout.numeric) and 0 not in layout.numeric
        if options.comment is not None or not fits or (is_comment(row, options) and row.cells[0][1:]):
            found.append(at)
    return found


def _repeated_headers(grid: Grid, layout: Layout, keep: np.ndarray, options: ReadOptions) -> list[int]:
    """Copies of the header inside the table, as when files are joined, each with any title above it."""
    if grid.parsed or layout.header is None or not layout.numeric or len(layout.header.cells) != layout.width:
        return []
    names, found = layout.header.cells, []
    rows = grid.where_all(
        lambda at, cells: np.asarray(pc.equal(pc.ascii_trim(cells, " \t"), names[at])),
        dict.fromkeys([*layout.numeric[-1:], *range(layout.width)]),
    )
    for at in rows.tolist() if "t" in layout.header.shape else ():
        found.append(at)
        above = next((row for row in range(at - 1, max(at - 4, -1), -1) if keep[row]), None)
        if above is not None and layout.width > 1 and grid.row(above, options).shape.rstrip("-") == "t":
            found.append(above)
    return found


def _is_remark(row: Row, layout: Layout, apart: bool) -> bool:
    """`apart` says that a blank row stands between it and the data."""
    numbers, words = row.count("n", layout.numeric), row.count("t", layout.numeric)
    if _REMARK.match(" ".join(row.cells)):
        return True
    if len(row.cells) != layout.width:
        return numbers == 0 or words >= numbers or (apart and row.shape[0] == "t" and words > 0)
    alone = layout.width > 1 and row.shape.rstrip("-") == "t"
    return numbers == 0 and (apart or words > 1 or (alone and (words > 0 or row.cells[0].count(" ") > 3)))


def _footer(grid: Grid, layout: Layout, keep: np.ndarray, table: Table, options: ReadOptions) -> list[int]:
    """The remarks and summary rows at the end."""
    last = np.flatnonzero(keep)[-_MOST_FOOTER_ROWS:].tolist()
    breaks = [row for before, row in pairwise(last) if row > before + 1]
    found: list[int] = []
    unsure: list[Row] = []  # Average and Max are also a grade and a name
    sure = 0
    for at in reversed(last[1:] if layout.numeric else []):
        row = grid.row(at, options)
        position = row.shape.find("t")
        if position < 0:
            break
        label = row.cells[position]
        if not _is_remark(row, layout, apart=0 < len(breaks) < 4 and at >= breaks[0]):
            if not any(pattern.fullmatch(label) for pattern in (_TOTAL, _AVERAGE, _EXTREME)):
                break
            column = grid.cells[min(position, layout.width - 1)]
            if pc.sum(pc.equal(column, column[at])).as_py() > 1:  # the data uses it too, so it is a category
                break
            if position not in layout.numeric and not _TOTAL.fullmatch(label):
                unsure.append(row)
                found.append(at)
                continue
        found.append(at)
        sure, unsure = len(found), []
    for row in unsure:
        if any(map(_AVERAGE.fullmatch, row.cells)):
            raise InputError(
                f"{table.source}, {table.unit} {row.line}: {row} may be a summary of the rows above. Pass "
                "--skip-footer with the number of lines to leave out, or with 0 if it is data."
            )
    return found[:sure]


def _leave_out_rows(grid: Grid, layout: Layout, table: Table, options: ReadOptions) -> None:
    keep = np.ones(len(grid.lines), bool)
    blank = _blank_rows(grid, layout)
    keep[blank] = False

    def drop(rows: list[int], what: str) -> None:
        if rows := sorted(row for row in rows if keep[row]):
            keep[rows] = False
            lines = f"{table.unit}{'s' * (len(rows) > 1)} {listing(grid.lines[rows], quote=False)}"
            table.notes.append(
                f"Skipped {lines}, {'from ' * (len(rows) > 1)}{grid.row(rows[0], options)}: {what}."
            )

    drop(_comments(grid, layout, options), "a comment (--comment)")
    drop(_repeated_headers(grid, layout, keep, options), "the header again, or a title above it")
    if options.skip_footer is None:
        drop(_footer(grid, layout, keep, table, options), "a footer (--skip-footer)")
    if not keep.any():
        raise InputError(
            f"{table.source} has no rows of data. If its one row is no header, pass --no-header."
        )
    above = np.cumsum(keep)[blank] if blank.size else blank
    table.blank_rows = tuple(above[(above > 0) & (above < keep.sum())].tolist())
    if table.blank_rows:
        table.notes.append(f"Skipped {counted(len(table.blank_rows), 'blank row')} inside the table.")
    if not keep.all():
        grid.keep(keep)
    table.lines = grid.lines


def _check_lengths(grid: Grid, layout: Layout, table: Table, sep: str | None) -> None:
    """A row of another length has lost or gained a cell, and nothing says where."""
    last = max(layout.numeric, default=layout.width)
    for line in grid.lines[np.isin(grid.lines, list(grid.ragged))].tolist():
        cells = grid.ragged[line]
        if len(cells) > layout.width:
            sound = "".join(cells[layout.width :]).strip(" \t,;")[:1] in ("", "#")
        else:  # only remarks after the last number may be left off
            sound = len(cells) > last and (is_number(cell := cells[last].strip()) or cell in MISSING)
        if not sound:
            row, gap = Row(line, cells), "NA" if sep == " " else "an empty field"
            raise InputError(
                f"{table.source}, line {line}: {row} has {counted(len(row.cells), 'field')}, but the table "
                f"has {counted(layout.width, 'column')}. Write a missing value as {gap}, and quote a cell "
                "that holds the separator (--sep sets it). Lines that are not data take --skip, "
                "--skip-footer or --comment."
            )


def _spread_shifts(texts: list[Cells], strays: dict[int, np.ndarray], table: Table) -> None:
    """Two numbers in one cell and a gap further on are a lost separator: the cells after it have moved."""
    for position, rows in strays.items():
        for row in rows[matching(texts[position].take(rows), r"\d[ ;.]+-?\d")][:100].tolist():
            cell, later = texts[position][row].as_py(), table.columns[position + 1 :]
            if all(map(is_number, cell.split())) and any(
                str(t[row].as_py()).strip() in ("", "None") for t in texts[position + 1 :]
            ):
                for column in (table.columns[position], *later):
                    column.problem = (
                        f"{table.where(row)}: {cell!r} in column {table.names[position]!r} is two numbers "
                        "in one cell. A separator seems lost, which moves the later cells. Correct that row."
                    )
                return


def _check_total(table: Table) -> None:
    """An unlabelled row of totals would pass for an extreme observation."""
    numbers = [
        column.numbers for column in table.columns if column.kind == "numbers" and column.numbers is not None
    ]
    numbers = [values for values in numbers if np.isfinite(values[-1]) and values[-1] != 0]
    with np.errstate(all="ignore"):
        sums = (np.count_nonzero(v) > 5 and abs(np.nansum(v[:-1]) / v[-1] - 1) < 1e-6 for v in numbers)
        if len(numbers) > 1 and all(sums):
            raise InputError(
                f"{table.where(-1)} is the sum of the rows above it. Pass --skip-footer 1 if it is a total, "
                "or --skip-footer 0 if it is data."
            )


def to_table(grid: Grid, layout: Layout, table: Table, options: ReadOptions, sep: str | None) -> Table:
    """Fill in `table`. `sep` is None for a workbook."""
    table.notes += layout.notes
    table.headed = layout.names is not None
    _leave_out_rows(grid, layout, table, options)
    _check_lengths(grid, layout, table, sep)
    given = layout.names or [""] * layout.width
    used = [
        at
        for at, cells in enumerate(grid.cells)
        if given[at]
        or at in grid.parsed
        or not (_is_filler(at, cells[:50]).all() and _is_filler(at, cells).all())
    ]
    table.blank_columns = tuple(np.searchsorted(used, sorted({*range(used[-1])} - {*used})).tolist())
    if len(used) < layout.width:
        table.notes.append(f"Skipped {counted(layout.width - len(used), 'empty column')}.")
    texts, names = [grid.cells[at] for at in used], [given[at] for at in used]
    nameless_first = table.headed and not names[0] and len(used) > 1
    table.names = distinct_names(names, table.notes)
    table.columns = [Column("nothing")] * len(used)
    strays = fill_columns(table, dict(enumerate(map(grid.content, used))), options, sep, nameless_first)
    _spread_shifts(texts, strays, table)
    if nameless_first and table.columns[0].kind == "row names" and "row" not in table.names:
        table.names[0] = "row"
    if options.skip_footer is None:
        _check_total(table)
    return table
