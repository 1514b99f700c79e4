"""Excel and OpenDocument workbooks. A sheet has titles and footers like a text file, and is read like one."""

import io
import re
import zipfile
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from cvxreg.data.body import Grid, to_table
from cvxreg.data.layout import SAMPLE_ROWS, Row, locate
from cvxreg.data.numerals import is_number
from cvxreg.data.options import ReadOptions
from cvxreg.data.table import Table, listing, quoted
from cvxreg.errors import InputError, unknown
from cvxreg.limits import require_memory


def _check_size(data: bytes, source: str) -> None:
    """A sheet is held as a full rectangle, so one far-off cell can ask for more memory than there is."""
    if not data.startswith(b"PK"):
        return
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        for entry in archive.infolist():
            needed = 4 * entry.file_size
            with archive.open(entry) as part:
                corner = re.search(rb'<dimension ref="\w+:([A-Z]{1,3})(\d{1,9})"', part.read(4096))
            if corner:
                width = sum((letter - 64) * 26**place for place, letter in enumerate(corner[1][::-1]))
                needed += 100 * width * int(corner[2])
            require_memory(needed, f"Reading {source}", "Delete cells far from the table, or save it as CSV.")


def _text(value: Any, decimal: str) -> str:
    """A number's text must read back as that number under any option, so 1.234 becomes 1.2340."""
    if isinstance(value, bool):
        return str(value).upper()
    if not isinstance(value, float):
        return str(value)
    text = repr(value).removesuffix(".0")
    return (text + "0" * (text[-4:-3] == "." and "e" not in text)).replace(".", decimal)


def _cells(book: CalamineWorkbook, name: str, rows: int | None = None) -> list[list[Any]]:
    return book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False, nrows=rows)


def _choose(book: CalamineWorkbook, source: str, wanted: str | None) -> tuple[str, list[str]]:
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    names = [sheet.name for sheet in sheets]
    if wanted is not None:
        spellings = {str(position): name for position, name in enumerate(names, 1)}
        spellings |= {name.strip().casefold(): name for name in names}
        if (name := spellings.get(wanted.strip().casefold())) is None:
            raise InputError(f"{source}: {unknown('sheet', wanted, names)}")
        return name, []
    for sheet in sheets:  # past any cover sheet
        if sheet.visible == SheetVisibleEnum.Visible:
            rows = _cells(book, sheet.name, SAMPLE_ROWS) if names[1:] else []
            if sum(any(is_number(str(cell)) for cell in row) for row in rows) > 1:
                others = listing(name for name in names if name != sheet.name)
                return sheet.name, [f"Read the sheet {quoted(sheet.name)}, and not {others} (--sheet)."]
    if not names:
        raise InputError(f"{source} has no sheet of cells.")
    return names[0], [f"Read the first sheet, {quoted(names[0])} (--sheet)."] * (len(names) > 1)


def read_workbook(data: bytes, source: str, options: ReadOptions) -> Table:
    try:
        _check_size(data, source)
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        name, notes = _choose(book, source, options.sheet)
        values = _cells(book, name)
    except InputError:
        raise
    except Exception as error:  # a damaged archive fails in many ways
        cause = "" if isinstance(error, CalamineError) else "it is damaged: "
        raise InputError(
            f"{source} cannot be read as a workbook: {cause}{error}. Unpack it if it is a zip file."
        ) from None
    decimal = options.decimal or ("," if options.thousands == "." else ".")
    skip = options.skip or 0
    cells = [[_text(value, decimal) for value in row] for row in values[skip:]]
    while cells and not any(cells[-1]):
        cells.pop()
    del values, cells[max(0, len(cells) - (options.skip_footer or 0)) :]
    filled = ((line, row) for line, row in enumerate(cells, skip + 1) if any(row))
    sample = [
        Row(line, [c.strip() for c in row], gaps=options.missing) for line, row in islice(filled, SAMPLE_ROWS)
    ]
    layout = locate(sample, options, None, f"{source}, row")
    body = cells[layout.start - skip - 1 :] or [[""] * layout.width]
    columns = [pa.array(column, pa.large_string()) for column in zip(*body, strict=True)]
    grid = Grid(columns, layout.start + np.arange(len(body)))
    return to_table(grid, layout, Table(source, [], [], grid.lines, notes, unit="row"), options, None)
