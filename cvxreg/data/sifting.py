"""Which records under the header are data. They are sifted as text, so the rest parse as a plain file."""

import re
from itertools import pairwise

import numpy as np
import pyarrow.compute as pc

from cvxreg.data.layout import ALIGNED, RULE, Layout, Row, is_comment
from cvxreg.data.numerals import matching
from cvxreg.data.records import Records
from cvxreg.data.table import RawTable, counted, listing
from cvxreg.errors import InputError

_MOST_FOOTER_ROWS = 100
_TOTAL = re.compile(r"(?i)(?:(?:grand |sub-?)?totale?s?|sum|summe|gesamt|合计|总计):?")
_AVERAGE = re.compile(r"(?i)(?:mean|average|avg|median|std\.? ?(?:dev\.?)?|stdev|mittelwert|平均值?):?")
_EXTREME = re.compile(r"(?i)(?:min(?:imum)?|max(?:imum)?|count):?")
_SHEET_ERROR = r"#[A-Z/0]+[!?]|#N/?A\b"


def may_be_footer(table: RawTable, line: int, doubt: str) -> InputError:
    remedy = f"Pass --skip-footer with the number of {table.unit}s to leave out, or with 0 if it is data"
    return table.error(line, f"{doubt}. {remedy}")


def _is_aside(row: Row, layout: Layout, apart: bool) -> bool:
    """Whether it cannot be a row of data. `apart` says that something else stands between it and them."""
    numbers, words = row.count("n", layout.numeric), row.count("t", layout.numeric)
    if len(row.cells) != layout.width:
        return row.is_remark or words >= numbers or (apart and row.shape[0] == "t" and words > 0)
    if numbers:
        return row.is_remark and (apart or words > 0)
    alone = layout.width > 1 and row.shape.rstrip("-") == "t"
    return row.is_remark or apart or words > 1 or (alone and (words > 0 or row.cells[0].count(" ") > 3))


class _Sieve:
    def __init__(self, records: Records, layout: Layout, table: RawTable) -> None:
        self.records, self.layout, self.table, self.options = records, layout, table, records.options
        self.sep = " \t" if records.sep in (" ", ALIGNED) else re.escape(records.sep)
        # Patterns are slow, so they skip the records that start as data does: a, 1, -1 or "a.
        wordy = np.array([chr(byte).isalnum() or byte > 127 for byte in range(256)])
        wordy[list((self.options.comment or "").encode()[:2])] = False
        first = records.bytes.take(starts := records.bounds[:-1])
        self.blank = (first == ord("\n")) | (first == ord("\r"))
        signed = (first == ord("-")) | (first == ord('"'))
        self.odd = np.flatnonzero(~(self.blank | wordy.take(records.bytes.take(starts + signed))))
        self.blank[self.having(rf'^(?:[\s,;"\x1a{self.sep}]|{RULE})*$', self.odd)] = True
        self.keep = ~self.blank

    def having(self, pattern: str, among: np.ndarray) -> np.ndarray:
        return among[matching(self.records.text.take(among), pattern)]

    def drop(self, found: np.ndarray | list[int], what: str) -> None:
        if (rows := np.sort(found)).size:
            self.keep[rows] = False
            unit, lines = self.table.unit, listing(self.records.lines[rows], quote=False)
            where = f"{unit} {lines}," if rows.size == 1 else f"{unit}s {lines}, from"
            self.table.notes.append(f"Skipped {where} {self.records.row(rows[0])}: {what}.")

    def comments(self) -> np.ndarray:
        given, layout = self.options.comment, self.layout
        start = r'^[ \t]*"?' if self.sep == " \t" else '^ *"?'
        found = self.having(f"{start}(?:{re.escape(given) if given else '#|%|//'})", self.odd)
        if given is not None or len(found) == self.keep.sum():  # as in a column of #ff0000
            return found if given else found[:0]
        # A row of data has every cell, and among numbers only a spreadsheet's errors start so.
        maybe = self.having(f"{start}(?:{_SHEET_ERROR}|###)", found) if 0 in layout.numeric else found
        parts = np.asarray(pc.count_substring_regex(self.records.text.take(maybe), f"[{self.sep}]"))
        data = []
        for at in maybe[parts >= layout.width - 1].tolist():
            row = self.records.row(at)
            numeric = row.count("n", layout.numeric) or re.match(_SHEET_ERROR, row.cells[0])
            if numeric and len(row.cells) == layout.width:
                if is_comment(row, self.options):
                    remedy = f"Pass --comment {row.cells[0][0]!r} to skip such rows, or --comment none"
                    raise self.table.error(row.line, f"{row} could be a comment or a row of data. {remedy}")
                data.append(at)
        return np.setdiff1d(found, data, assume_unique=True)

    def footer(self) -> tuple[list[int], Row | None]:
        """The remarks and summaries at the end, and a row among them that is data unless it adds up."""
        last = np.flatnonzero(self.keep)[-_MOST_FOOTER_ROWS:].tolist()
        breaks = [at for before, at in pairwise(last) if at > before + 1]
        found, unsure = [], {}
        for at in reversed(last[1:]):
            row = self.records.row(at)
            position = len(row.shape) - len(row.shape.lstrip("-"))
            if "t" not in row.shape:
                break
            label = row.cells[position]
            if _is_aside(row, self.layout, apart=0 < len(breaks) < 4 and at >= breaks[0]):
                found.append(at)
            elif row.is_remark:
                raise may_be_footer(self.table, row.line, f"{row} may be a remark")
            elif not any(pattern.fullmatch(label) for pattern in (_TOTAL, _AVERAGE, _EXTREME)):
                break
            elif sum(label in self.records.row(other).cells for other in last) > 1:
                break  # the data uses it too, so it is a category
            elif position in self.layout.numeric:
                found.append(at)
            else:
                unsure[at] = row, label
        if len(found) > max(2, self.keep.sum() / 2):
            row = self.records.row(found[-1])
            raise may_be_footer(self.table, row.line, f"the rows from {row} on outnumber the table above")
        if all(_EXTREME.fullmatch(label) for _, label in unsure.values()):  # Max is also a name
            return found, None
        row, label = unsure[min(unsure)]
        if len(unsure) > 1 or not _TOTAL.fullmatch(label):
            raise may_be_footer(self.table, row.line, f"{row} may be a summary")
        return [*found, *unsure], row

    def further_heads(self) -> list[int]:
        """Copies of the header, as when files are joined. A title among the data starts another table."""
        header, records, copies, titles = self.layout.header, self.records, [], set()
        if header and "t" in header.shape:
            alike = np.flatnonzero(np.asarray(pc.starts_with(records.text, header.text)) & self.keep)
            copies = [at for at in alike.tolist() if records.row(at).text == header.text]
        filled = np.flatnonzero(~self.blank)
        for at in copies:
            for above in filled[: np.searchsorted(filled, at)][::-1]:
                row = records.row(above)
                titled = len(row.filled) == 1 < self.layout.width or _is_aside(row, self.layout, apart=True)
                if row.text == records.row(at).text or (self.keep[above] and not titled):
                    break
                titles.add(int(above))
        apart = np.flatnonzero(self.blank[:-1] & self.keep[1:]) + 1
        if self.layout.width > 1 and 2 * len(apart) < len(filled):  # or else the file is double-spaced
            cell = r"\D+" if self.sep == " \t" else rf'(?:"[^"]*"|[^{self.sep}]+)'
            alone = self.having(rf'^[{self.sep}]*{cell}[\s",;{self.sep}]*$', apart)
            titles |= {at for at in alone.tolist() if "t" in records.row(at).shape}
        inside = [at for at in titles if self.keep[:at].any() and self.keep[at + 1 :].any()]
        if inside and not self.options.join:
            row = records.row(min(inside))
            below = records.lines[filled[-1]] - row.line + 1 + (self.options.skip_footer or 0)
            ways = f"--skip-footer {below} for the table above, --skip {row.line} for the one below"
            raise self.table.error(row.line, f"{row} starts another table. Pass {ways}, or --join for both")
        return [at for at in {*copies, *inside} if self.keep[at]]


def sift(records: Records, layout: Layout, table: RawTable) -> tuple[np.ndarray, Row | None]:
    """A mask of the data, and any row that was left out as a total and has yet to be added up."""
    sieve, total = _Sieve(records, layout, table), None
    sieve.drop(sieve.comments(), "a comment (--comment)")
    if layout.numeric:
        if records.options.skip_footer is None:
            footer, total = sieve.footer()
            sieve.drop(footer, "a footer (--skip-footer)")
        sieve.drop(sieve.further_heads(), "the header again, or a title")
    table.lines = records.lines[sieve.keep]
    if not table.lines.size:
        raise InputError(f"{table.source} has no rows of data. If its header is data, pass --no-header.")
    above = np.searchsorted(table.lines, records.lines[sieve.blank])
    table.blank_rows = tuple(above[(above > 0) & (above < len(table.lines))].tolist())
    only_separators = rf'^[\s"{sieve.sep}]*[,;|"][\s"{sieve.sep}]*$|^\t+\s*$'
    celled = sieve.having(only_separators, np.flatnonzero(sieve.blank))
    table.empty_rows = tuple(np.searchsorted(table.lines, records.lines[celled]).tolist())
    if layout.width == 1 and not table.empty_rows:  # where a blank line is the one cell, empty
        table.empty_rows = table.blank_rows
    if table.blank_rows:
        table.notes.append(f"Skipped {counted(len(table.blank_rows), 'blank row')} inside the table.")
    return sieve.keep, total
