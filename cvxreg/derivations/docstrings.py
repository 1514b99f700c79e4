"""The parts that the docstrings of `derive` and the `verify` functions share."""

from collections.abc import Callable
from typing import Any, TypeVar

from cvxreg.docstrings import dedented, with_parts

_Public = TypeVar("_Public", bound=Callable[..., Any])
_PARTS = {
    "parameters": """
        parameters : dict, optional
            The set that an argument lies in: an open range such as (0, 1), a set of choices, "psd", "pd",
            "symmetric", "full-rank" or "full-row-rank".
        """,
    "shapes": """
        shapes : dict, optional
            The shape of an argument whose use does not show it, such as {"s": "n", "A": ("m", "n")}.
        """,
    "numpy_shapes": """
        shapes : dict, optional
            The arguments that are arrays or scalars of either sign, such as {"w": "p", "b": ()}.
        """,
    "instances": """
        instances : callable or list of dict, optional
            In place of generated data: a function from a random generator to the arguments, or a list of
            them.
        """,
    "seed": """
        seed : int, default=0
            For the instances that are drawn.
        """,
    "outcome": """
        Outcome
            The verdict, with the cause and a counterexample if it is "refuted".
        """,
}


def documented(function: _Public) -> _Public:
    function.__doc__ = with_parts(function.__doc__ or "", dedented(_PARTS))
    return function
