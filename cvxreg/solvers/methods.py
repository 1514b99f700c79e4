"""Our own methods, each with the structure of problem that it needs."""

from collections.abc import Callable
from dataclasses import dataclass

from cvxreg.models.base import Instance
from cvxreg.solvers.attempts import Judge


@dataclass(frozen=True)
class Method:
    form: str
    solve: Callable[[Judge], None]


METHODS = {"native": {}}


def method(name, instance):
    return None
