"""From columns of cells to a table, with the checks that need whole columns."""

import numpy as np
import pyarrow as pa

from cvxreg.data.columns import fill_columns
from cvxreg.data.layout import FILLER, Layout, Row
from cvxreg.data.numerals import Content, is_number, matching, read_any
from cvxreg.data.options import ReadOptions
from cvxreg.data.sifting import may_be_footer
from cvxreg.data.table import Column, Table, counted, distinct_names
from cvxreg.errors import InputError


def _is_empty(cells: Content) -> bool:
    return not isinstance(cells, tuple) and all(matching(part, FILLER).all() for part in (cells[:50], cells))


def _spread_shifts(texts: list[Content], strays: dict[int, np.ndarray], table: Table) -> None:
    """Two numbers in one cell and a gap further on are a lost separator: the cells after it have moved."""
    for position, rows in strays.items():
        cells, later = pa.chunked_array(texts[position]).take(rows), table.columns[position + 1 :]
        for at in np.flatnonzero(matching(cells, r"\d[ ;.]+-?\d"))[:100].tolist():
            cell, row = cells[at].as_py(), rows[at]
            if all(map(is_number, cell.split())) and any(column.missing[row] for column in later):
                for column in table.columns[position:]:
                    column.problem = (
                        f"{table.where(row)}: {cell!r} in column {table.names[position]!r} is two numbers "
                        "in one cell. A separator seems lost, which moves the later cells. Correct that row."
                    )
                return


def _adds_up(cells: list[str], table: Table) -> bool:
    """Whether each number in a row is the sum of its column, but for rounding."""
    return all(
        column.numbers is not None
        and any(
            np.isclose(read_any(pa.array([cell]), style).values[0], np.nansum(column.numbers), rtol=1e-4)
            for style in (ReadOptions(decimal="."), ReadOptions(decimal=","))
        )
        for cell, column in zip(cells, table.columns, strict=False)
        if is_number(cell)
    )


def _check_last_row(table: Table) -> None:
    """An unlabelled row of totals would pass for an extreme observation."""
    numbers = [column.numbers for column in table.columns if column.kind == "numbers"]
    filled = [v for v in numbers if v is not None and np.isfinite(v[-1]) and v[-1] != 0]
    sums = (np.count_nonzero(v) > 5 and abs(np.nansum(v[:-1]) / v[-1] - 1) < 1e-6 for v in filled)
    if len(filled) > 1 and all(sums):
        raise InputError(
            f"{table.where(-1)} is the sum of the rows above it. Pass --skip-footer 1 if it is a total, "
            "or --skip-footer 0 if it is data."
        )


def fill_table(
    table: Table, cells: list[Content], layout: Layout, total: Row | None, options: ReadOptions, sep: str
) -> None:
    """`total` is a row that was left out for its label, which its numbers have to bear out."""
    given = layout.names or [""] * layout.width
    used = [at for at in range(layout.width) if given[at] or not _is_empty(cells[at])] or [0]
    table.blank_columns = tuple(np.searchsorted(used, sorted({*range(used[-1])} - {*used})).tolist())
    if len(used) < layout.width:
        table.notes.append(f"Skipped {counted(layout.width - len(used), 'empty column')}.")
    texts, names = [cells[at] for at in used], [given[at] for at in used]
    table.headed = layout.names is not None
    nameless_first = table.headed and not names[0] and len(used) > 1
    table.names = distinct_names(names, table.notes)
    table.columns = [Column("nothing")] * len(used)
    _spread_shifts(texts, fill_columns(table, dict(enumerate(texts)), options, sep, nameless_first), table)
    if nameless_first and table.columns[0].kind == "row names" and "row" not in table.names:
        table.names[0] = "row"
    with np.errstate(all="ignore"):
        if total and not _adds_up([total.cells[at] for at in used if at < len(total.cells)], table):
            raise may_be_footer(total, table)
        if options.skip_footer is None:
            _check_last_row(table)
