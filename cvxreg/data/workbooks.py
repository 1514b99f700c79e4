"""Excel and OpenDocument workbooks. A sheet has titles and footers like a text file, and is read like one."""

import csv
import io
import re
import zipfile
from dataclasses import replace
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from cvxreg.data.delimited import read_delimited
from cvxreg.data.layout import SAMPLE_ROWS
from cvxreg.data.numerals import is_number, spelled
from cvxreg.data.options import ReadOptions
from cvxreg.data.table import RawTable, listing, quoted
from cvxreg.errors import InputError, unknown
from cvxreg.numerics.limits import require_memory

_CORNER = re.compile(rb'<dimension ref="\w+:([A-Z]{1,3})(\d{1,9})"')
_FILLED_CELL = re.compile(rb'<c [^>]*?\br="([A-Z]{1,3})(\d{1,9})"[^>]*(?<!/)>(?!</c>)')


def _area(cells: list[tuple[bytes, bytes]]) -> int:
    """The size of the rectangle from A1 that holds these cells."""
    column = max((letters for letters, _ in cells), key=lambda letters: (len(letters), letters), default=b"")
    width = sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(column[::-1]))
    return width * max((int(row) for _, row in cells), default=0)


def _check_size(data: bytes, source: str) -> None:
    """A sheet is held as a full rectangle, so one far-off value can ask for more memory than there is."""
    what, remedy = f"Reading {source}", "Delete cells far from the table, or save it as CSV."
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        for entry in archive.infolist():
            require_memory(4 * entry.file_size, what, remedy)
            with archive.open(entry) as part:
                area = _area(_CORNER.findall(part.read(4096)))
            if area > entry.file_size:  # mostly empty, and the stated corner may be only formatted
                area = _area(_FILLED_CELL.findall(archive.read(entry)))
            require_memory(4 * entry.file_size + 100 * area, what, remedy)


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
    return names[0], [f"Read the first sheet, {quoted(names[0])} (--sheet)."] if names[1:] else []


def read_workbook(data: bytes, source: str, options: ReadOptions) -> RawTable:
    try:
        if data.startswith(b"PK"):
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
    text = io.StringIO()
    writer = csv.writer(text, "excel-tab", lineterminator="\n")
    for row in values:  # each on one line, so that lines count the sheet's rows
        cells = (str(value).upper() if isinstance(value, bool) else spelled(value, options) for value in row)
        writer.writerow(" ".join(cell.splitlines()) for cell in cells)
    del values
    table = RawTable(source, notes=notes, unit="row")
    return read_delimited(text.getvalue().encode(), table, replace(options, sep="\t"))
