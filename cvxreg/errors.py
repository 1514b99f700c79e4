"""The errors that cvxreg raises on purpose. Each message names the cause and, where it can, the remedy."""

from collections.abc import Iterable
from difflib import get_close_matches


class CvxregError(Exception):
    """The base of every error that cvxreg raises on purpose."""


class InputError(CvxregError, ValueError):
    """Data, a parameter, a file or a destination that cannot be used."""


class TooLargeError(InputError):
    """Work past a stated limit, refused before it starts."""


class NotCertifiedError(CvxregError, RuntimeError):
    """No answer could be proven."""


def unknown(kind: str, name: object, known: Iterable[object]) -> InputError:
    """The error for a name that is not among `known`, with the nearest one suggested."""
    names = {str(option).casefold(): str(option) for option in known}
    nearest = get_close_matches(str(name).casefold(), names, n=1)
    hint = f" Did you mean {names[nearest[0]]!r}?" if nearest else ""
    listed = ", ".join(list(names.values())[:30]) + (", …" if len(names) > 30 else "")
    return InputError(f"Unknown {kind} {name!r}.{hint} Choose from: {listed}.")
