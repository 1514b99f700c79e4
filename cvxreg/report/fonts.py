"""Finding a font for every character. Neither Typst nor matplotlib stops at one that it cannot draw."""

import unicodedata
import warnings
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import matplotlib
import typst
from matplotlib.ft2font import FT2Font

BUNDLED = Path(matplotlib.get_data_path(), "fonts", "ttf")
BASE_FAMILY = "DejaVu Sans"

# Tried before the system's other fonts, so that a Chinese name is set in one face.
_PREFERRED = ("Noto Sans CJK SC", "PingFang SC", "Microsoft YaHei", "WenQuanYi Micro Hei", "Hiragino Sans GB")


class MissingFontWarning(UserWarning):
    """No installed font can draw some characters of a report."""


@cache
def _system_fonts() -> list[str]:
    # Typst lists what is installed now; matplotlib's cache may predate the font that we told the user to add.
    faces = [face for face in typst.Fonts(include_embedded_fonts=False).fonts() if face.path]
    faces.sort(key=lambda f: (f.family not in _PREFERRED, f.style != "normal", abs(f.weight - 400), f.path))
    return list(dict.fromkeys(str(face.path) for face in faces))


def _drawn_by(path: str | Path, characters: set[str]) -> set[str]:
    try:
        font = FT2Font(str(path))
    except (OSError, RuntimeError):
        return set()
    # Colour emoji are bitmaps, and a last-resort font maps every character to a box.
    if not font.scalable or "lastresort" in font.family_name.replace(" ", "").lower():
        return set()
    return {character for character in characters if font.get_char_index(ord(character))}


@dataclass(frozen=True)
class Coverage:
    """The font files that some text needs beyond the base font, and the characters that no font has."""

    files: tuple[str, ...] = ()
    missing: frozenset[str] = frozenset()

    def spell(self, text: str) -> str:
        """`text` with a code point in place of each character that would be a box."""
        return "".join(_code_point(c) if c in self.missing or _is_control(c) else c for c in text)

    @property
    def advice(self) -> str:
        return (
            f"No installed font can draw {len(self.missing)} of this report's characters, such as "
            f"{_code_point(min(self.missing))}. Install a font that has them. For Chinese, Japanese or "
            "Korean that is Noto Sans CJK; on Debian or Ubuntu: sudo apt install fonts-noto-cjk"
        )


def _code_point(character: str) -> str:
    return f"[U+{ord(character):04X}]"


def _is_control(character: str) -> bool:
    return character != "\n" and unicodedata.category(character) in ("Cc", "Cs")


def cover(text: str) -> Coverage:
    """The fonts for `text`, with a warning where there is none."""
    wanted = {c for c in set(text) if not c.isascii() and c.isprintable()}
    wanted |= {c for c in set(text) if unicodedata.category(c) in ("Co", "Cn")}
    wanted -= _drawn_by(BUNDLED / "DejaVuSans.ttf", wanted)
    files = []
    for path in [str(BUNDLED / "STIXGeneral.ttf"), *_system_fonts()] if wanted else []:
        if drawn := _drawn_by(path, wanted):
            files.append(path)
            wanted -= drawn
        if not wanted:
            break
    coverage = Coverage(tuple(files), frozenset(wanted))
    if wanted:
        warnings.warn(coverage.advice, MissingFontWarning, stacklevel=2)
    return coverage
