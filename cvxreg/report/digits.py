"""Numbers as text: with no more digits than they support, and lined up on their decimal points."""

import math
import re
from collections.abc import Callable, Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Context, Decimal

_PLAIN = range(-4, 10)  # the powers of ten that are written out


def significant(digits: int, rounding: str = ROUND_HALF_EVEN) -> Callable[[float], str]:
    """A format with so many digits, trailing zeros included."""

    def text(value: float) -> str:
        if not math.isfinite(value) or value == 0:
            return f"{value + 0.0:g}"
        rounded = Context(digits, rounding).create_decimal(Decimal(float(value)))
        power = rounded.adjusted()
        if power in _PLAIN:
            return f"{rounded:,.{max(digits - 1 - power, 0)}f}"
        return f"{rounded.scaleb(-power):.{digits - 1}f}e{power:+03d}"

    return text


def objective_digits(tol: float) -> int:
    """Those that a relative gap of `tol` settles, and the first that it does not."""
    if not tol > 0:  # no solver ran
        return 2
    return min(max(math.ceil(-math.log10(tol) - 1e-9) + 1, 2), 15)


def upper_bound(tol: float) -> Callable[[float], str]:
    """Rounded up, so that what is printed is a bound too."""
    return significant(objective_digits(tol), ROUND_CEILING)


def lower_bound(tol: float) -> Callable[[float], str]:
    return significant(objective_digits(tol), ROUND_FLOOR)


def paddings(cells: Sequence[str]) -> list[str]:
    """For each cell of a right-aligned column, text whose width brings its decimal point into line."""
    found = [re.fullmatch(r"−?[\d,]+(.*)", cell) for cell in cells]
    tails = [match[1] if match else "" for match in found]
    longest = max(tails, key=len, default="")
    return [longest[len(tail) :] for tail in tails]
