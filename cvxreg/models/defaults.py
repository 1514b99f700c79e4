"""Parameters that suit a raw table. Each model's file says which they are; this applies them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from cvxreg.data.dataset import Dataset
from cvxreg.data.preprocessing import preprocess
from cvxreg.models.base import Model


@dataclass(frozen=True)
class Choice:
    model: Model
    standardize: bool
    taken: tuple[str, ...] = ()  # the parameters that came from the data

    @property
    def notes(self) -> list[str]:
        if not self.taken:
            return []
        values = ", ".join(shown(name, getattr(self.model, name)) for name in self.taken)
        features = "standardised features" if self.standardize else "the features as given"
        return [f"Defaults from the data, for {self.model.name} on {features}: {values}."]


def shown(name: str, value: Any) -> str:
    return f"{name} = {value:.6g}" if isinstance(value, float) else f"{name} = {value}"


def suited(
    kind: type[Model],
    given: Mapping[str, Any],
    data: Dataset,
    standardize: bool | None = None,
    degree: int = 1,
    tuned: bool = False,
) -> Choice:
    """The model, with defaults from the data unless a parameter that carries units is `given`.

    A value that the user gives was chosen beside the fixed defaults, so those then stay. A model that is to
    be `tuned` has no such values to keep. `standardize` is None where the user has not said.
    """
    model = kind(**given)
    if not tuned and (not kind.with_units or given.keys() & set(kind.with_units)):
        return Choice(model, bool(standardize))
    if standardize is None:
        standardize = (tuned or kind.defaults_standardize) and not model.pairwise
    values = model.defaults(preprocess(data, standardize, degree, model.intercept)[0], given)
    taken = {name: value for name, value in values.items() if name not in given}
    return Choice(replace(model, **taken), standardize, tuple(taken))
