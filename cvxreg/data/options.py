"""Each of the reader's assumptions, as an option. The CLI's flags and a study's keys are these fields."""

from dataclasses import dataclass, field
from typing import Any

from cvxreg.errors import InputError, unknown

FORMATS = ("text", "libsvm", "excel", "parquet", "arff", "stata")
SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "space": " ", "pipe": "|"}

_SPELLINGS = {**SEPARATORS, "\\t": "\t", "whitespace": " ", "\\s+": " ", "point": ".", "dot": ".", "none": ""}


def _option(text: str, default: Any = None) -> Any:
    return field(default=default, metadata={"help": text})


@dataclass(frozen=True)
class ReadOptions:
    """How to read a table. What is left at None is worked out from the file."""

    format: str | None = _option("The file's format: text, libsvm, excel, parquet, arff or stata.")
    sep: str | None = _option("The separator: one character, or comma, semicolon, tab, pipe or space.")
    decimal: str | None = _option("The decimal mark: point or comma.")
    thousands: str | None = _option("The thousands separator: comma, point, space, an apostrophe, or none.")
    encoding: str | None = _option("The text encoding, such as shift_jis or cp1251.")
    sheet: str | None = _option("The workbook's sheet, by name or by position from 1.")
    header: bool | None = _option("Whether the table's first row holds the column names.")
    skip: int | None = _option("The number of lines above the table; its header is the next line.")
    skip_footer: int | None = _option(
        "The number of lines below the table, not counting blank ones at the end."
    )
    comment: str | None = _option("What comment lines start with: # unless given, or none.")
    missing: tuple[str, ...] = _option("A further cell value that means missing, such as -200.", ())
    not_missing: tuple[str, ...] = _option("A cell value that does not mean missing here, such as NA.", ())
    categorical: tuple[str, ...] = _option("A column to treat as categories, whatever it holds.", ())
    exclude: tuple[str, ...] = _option("A column to leave out of the default features.", ())
    join: bool | None = _option("Read titled tables that stand one below another as one table.")

    def __post_init__(self) -> None:
        def settle(name: str, value: object) -> None:
            object.__setattr__(self, name, value)

        for name in ("sep", "decimal", "thousands", "comment"):
            if (value := getattr(self, name)) is not None:
                settle(name, _SPELLINGS.get(str(value).lower(), str(value)))
        for name in ("missing", "not_missing", "categorical", "exclude"):
            values = getattr(self, name)
            values = [values] if isinstance(values, str | int | float) else values or ()
            settle(name, tuple(map(str, values)))
        for name in ("skip", "skip_footer"):
            if (value := getattr(self, name)) is not None and (not isinstance(value, int) or value < 0):
                raise InputError(f"--{name.replace('_', '-')} must be a count of lines, not {value!r}.")
        if self.sheet is not None:
            settle("sheet", str(self.sheet))
        if self.format is not None:
            name = str(self.format).lower()
            settle("format", {"csv": "text", "tsv": "text", "xlsx": "excel"}.get(name, name))
            if self.format not in FORMATS:
                raise unknown("format", name, FORMATS)
        if self.sep is not None and (len(self.sep) != 1 or not self.sep.isascii() or self.sep in '"\r\n\0'):
            raise InputError(
                f"--sep must be one character or one of {', '.join(SEPARATORS)}, not {self.sep!r}."
            )
        if self.decimal not in (None, ".", ","):
            raise InputError(f"--decimal must be point or comma, not {self.decimal!r}.")
        if self.thousands not in (None, "", ".", ",", " ", "'"):
            raise InputError(f"--thousands must be comma, point, space, ' or none, not {self.thousands!r}.")
        if self.decimal is not None and self.decimal == self.thousands:
            raise InputError("--decimal and --thousands must differ.")
