"""A `Model` made from the user's statements. Its parameters are their arguments."""

from __future__ import annotations

import hashlib
import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, make_dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from cvxreg.custom.problem import CustomProblem, Statements
from cvxreg.data.dataset import Dataset
from cvxreg.derivations.calling import Function, signature, title
from cvxreg.derivations.files import loaded
from cvxreg.errors import InputError
from cvxreg.models.base import Model
from cvxreg.proof.problem import Problem, Stated
from cvxreg.proof.spaces import Space

DATA = ("X", "y", "sample_weight")


def parameters(primal: Function) -> dict[str, Any]:
    """The primal's arguments other than the data, with their defaults; None for one that has none."""
    signature(primal)  # refuses what is not a function
    arguments = inspect.signature(primal).parameters.values()
    return {
        argument.name: None if argument.default is argument.empty else argument.default
        for argument in arguments
        if argument.name not in DATA and argument.kind not in (argument.VAR_KEYWORD, argument.VAR_POSITIONAL)
    }


@dataclass(frozen=True)
class CustomModel(Model):
    own: ClassVar[Statements]
    file: ClassVar[Path | None] = None

    def __post_init__(self) -> None:
        for name, argument in inspect.signature(self.own.primal).parameters.items():
            if argument.default is argument.empty and self.parameters().get(name, "") is None:
                raise InputError(f"{title(self.own.primal)}() takes {name}, which has no value. Give it one.")

    def __reduce__(self) -> tuple[Any, ...]:
        """Its class has no name to be imported by, so another process makes it again."""
        kind = partial(model_in, self.file) if self.file else partial(model_of, self.own, self.name)
        return _remade, (kind, self.parameters())

    @property
    def intercept(self) -> bool:
        """False, since only the statement knows whether b is there and free. So X is never centred for it."""
        return False

    def parameters(self) -> dict[str, Any]:
        return dict(vars(self))

    @property
    def label(self) -> str:
        shown = [
            f"{name}={value:g}"
            if isinstance(value, float)
            else f"{name}={value if np.ndim(value) == 0 else '…'}"
            for name, value in self.parameters().items()
            if value is not None
        ]
        return f"{self.name}({', '.join(shown)})" if shown else self.name

    def problem(self, space: Space) -> Problem:
        return CustomProblem.of(self, self.own, space.data)

    def arguments(self, data: Dataset) -> dict[str, Any]:
        weighted = "sample_weight" in inspect.signature(self.own.primal).parameters
        if data.weighted and not weighted:
            raise InputError(
                f"To use weights, {title(self.own.primal)}() must take an argument sample_weight."
            )
        arrays = {
            name: np.array(value) for name, value in self.parameters().items() if isinstance(value, list)
        }
        return self.parameters() | arrays | ({"sample_weight": data.weights} if weighted else {})

    def formulas(self) -> Mapping[str, str]:
        return {}

    def statements(self) -> dict[str, Callable[..., Stated]]:
        dual = self.own.dual or self.own.derived(self.parameters()).dual
        return {"primal": self.own.primal} | ({"dual": dual} if dual else {})

    def remark(self) -> str:
        derived = not self.own.dual and "dual" in self.statements()
        return "The dual was derived from the primal." if derived else ""


def _remade(kind: Callable[[], type[Model]], values: dict[str, Any]) -> Model:
    return kind()(**values)


def model_of(own: Statements, name: str = "", **attributes: Any) -> type[Model]:
    taken = inspect.signature(own.primal).parameters if callable(own.primal) else {}
    defaults = parameters(own.primal)
    if not {"X", "y"} <= taken.keys():
        raise InputError(f"{title(own.primal)}() must take the data as arguments named X and y.")
    fields = []
    for argument, default in defaults.items():
        if hasattr(CustomModel, argument) or argument in ("name", "title", "own"):
            if taken[argument].default is inspect.Parameter.empty:
                raise InputError(f"A model's parameter cannot be called {argument}. Rename it.")
            continue  # it keeps its default
        made = field(default_factory=partial(lambda value: value, default), metadata={"type": object})
        fields.append((argument, Any, made))
    name = name or title(own.primal)
    namespace = {"own": own, "name": name, "title": f"The model {name}", **attributes}
    return make_dataclass("Custom", fields, bases=(CustomModel,), namespace=namespace, frozen=True)


def model_in(path: Path) -> type[Model]:
    """From a Python file, which is run. It defines `primal`, and perhaps `dual` and `relations`."""
    path = path.expanduser().resolve()
    try:
        # With the files beside it, which it may import.
        sources = [path, *sorted(file for file in path.parent.glob("*.py") if file.is_file())]
        digest = hashlib.sha256(b"\0".join(file.read_bytes() for file in sources)).hexdigest()
    except OSError as error:
        raise InputError(f"Cannot read {error.filename}: {error.strerror}.") from None
    return _model_in(path, digest)


@lru_cache(maxsize=16)
def _model_in(path: Path, digest: str) -> type[Model]:
    names = loaded(path)
    if not callable(names.get("primal")):
        raise InputError(f"{path} must define a function primal(X, y, …).")
    own = Statements(names["primal"], names.get("dual"), names.get("relations") or {})
    return model_of(own, path.stem, file=path, digest=digest)
