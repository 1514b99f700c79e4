"""Results as text that any stream can carry: strict JSON, and mathematics spelled out where it must be."""

import codecs
import json
import math
import sys
import unicodedata
from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any

SPELLED_OUT = "cvxreg-spelled-out"  # names an error handler, for `str.encode` and for streams
_SIGNS = {
    **{
        "≤": "<=",
        "≥": ">=",
        "≠": "!=",
        "⪰": ">>",
        "⪯": "<<",
        "−": "-",
        "–": "-",
        "×": "x",
        "·": "*",
        "∘": "*",
    },
    **{"‖": "||", "ᵀ": "'", "′": "'", "²": "^2", "½": "1/2 ", "√": "sqrt", "∞": "inf", "∈": "in", "∂": "d"},
    **{"Σ": "sum ", "…": "...", "“": '"', "”": '"', "’": "'"},
}


def _spelled(character: str) -> str:
    if character in _SIGNS:
        return _SIGNS[character]
    words = unicodedata.name(character, "").split()
    if words[:1] == ["GREEK"] and len(words) == 4:
        name = words[-1].replace("LAMDA", "LAMBDA")
        return name.capitalize() if character.isupper() else name.lower()
    if "SUBSCRIPT" in words and (plain := unicodedata.normalize("NFKC", character)).isascii():
        return f"_{plain}"
    return character.encode("ascii", "backslashreplace").decode()


def _spell_out(error: UnicodeError) -> tuple[str, int]:
    if not isinstance(error, UnicodeEncodeError):
        raise error
    return "".join(map(_spelled, error.object[error.start : error.end])), error.end


codecs.register_error(SPELLED_OUT, _spell_out)


class Printable:
    """`print` works on any standard output. Windows redirects it in a code page that has no α."""

    def __str__(self) -> str:
        encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
        return repr(self).encode(encoding, SPELLED_OUT).decode(encoding)


def jsonable(value: Any, spell_infinity: bool = False) -> Any:
    """`value` in JSON's own types. A frame becomes a list of rows; NaN, and by default infinity, None."""
    if hasattr(value, "columns"):
        value = value.to_dict("records")
    elif hasattr(value, "tolist"):  # one of NumPy's or pandas' arrays or numbers
        if value.dtype.kind == "c":
            return {"real": jsonable(value.real), "imag": jsonable(value.imag)}
        value = value.tolist()
    elif isinstance(value, set | frozenset):
        value = sorted(value, key=str)

    if isinstance(value, Mapping):
        return {str(key): jsonable(item, spell_infinity) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [jsonable(item, spell_infinity) for item in value]
    if value is None or isinstance(value, bool | str):
        return value
    if isinstance(value, Integral):
        return int(value)
    if isinstance(value, Real):
        if math.isinf(value) and spell_infinity:
            return str(value)
        return float(value) if math.isfinite(value) else None

    import pandas as pd  # only now, since most commands never need it

    if value is pd.NA or value is pd.NaT:
        return None
    return value.isoformat() if hasattr(value, "isoformat") else str(value)


def to_json(value: Any) -> str:
    """One strict JSON document, in ASCII so that any terminal and pipe carries it."""
    return json.dumps(jsonable(value), indent=2, allow_nan=False) + "\n"
