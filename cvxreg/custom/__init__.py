"""A model that the user states in CVXPY, made to work wherever a built-in one does."""

from pathlib import Path

from cvxreg.models import model_class
from cvxreg.models.base import Model


def is_file(name: str) -> bool:
    return str(name).lower().endswith(".py")


def model_named(name: str, base: Path = Path()) -> type[Model]:
    """A built-in model, or the one in a Python file whose path starts from `base`."""
    if not is_file(name):
        return model_class(name)
    from cvxreg.custom.model import model_in  # only now, since it imports CVXPY

    return model_in(base / Path(name).expanduser())
