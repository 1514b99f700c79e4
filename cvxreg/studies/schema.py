"""The study file's format, and reading one."""

from __future__ import annotations

import tomllib
from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from cvxreg.data.generated import GENERATORS
from cvxreg.data.options import ReadOptions
from cvxreg.errors import InputError, unknown
from cvxreg.saving import COLUMN_WIDTH, NARROWEST, WIDEST

FORMAT = 2
FIGURES = (
    "fits",
    "ridge-path",
    "support-vectors",
    "cost-surface",
    "learning-rates",
    "performance-profile",
    "time-rows",
)
TABLES = ("data", "summary", "solvers", "failures", "coefficients", "predictions", "descent", "test")

T = TypeVar("T")
# One value, or a list of them.
Several = Annotated[list[T], BeforeValidator(lambda value: value if isinstance(value, list) else [value])]
Count = Annotated[int, Field(ge=1, le=10**9)]
Seed = Annotated[int, Field(ge=0, lt=2**32)]
Positive = Annotated[float, Field(gt=0)]


class Section(BaseModel):
    model_config = ConfigDict(strict=True, frozen=True, allow_inf_nan=False, extra="allow")

    @classmethod
    def further_keys(cls, given: Mapping[str, Any]) -> list[str]:
        return []

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        if isinstance(given, Mapping):
            known = [item.alias or name for name, item in cls.model_fields.items()] + cls.further_keys(given)
            for key in given:
                if key not in known:
                    raise unknown("key", key, known)
        return given


class Data(Section):
    name: str | None = None
    file: str | None = None
    generated: str | None = None
    seed: Seed = 0
    target: str | int | None = None
    target_file: str | None = None
    features: Several[str | int] = []
    weights: str | int | None = None
    test: str | None = None

    @classmethod
    def further_keys(cls, given: Mapping[str, Any]) -> list[str]:
        return [item.name for item in fields(ReadOptions)]

    @model_validator(mode="after")
    def _one_source(self) -> Data:
        if (self.file is None) == (self.generated is None):
            raise ValueError("Give either file or generated.")
        if self.generated is not None and self.generated not in GENERATORS:
            raise unknown("generated data", self.generated, GENERATORS)
        for key, value in (self.model_extra or {}).items():
            if not all(
                isinstance(item, str | int | float)
                for item in (value if isinstance(value, list) else [value])
            ):
                raise ValueError(f"{key} must be text or a number.")
        return self

    @property
    def label(self) -> str:
        return self.name or self.generated or Path(str(self.file)).stem

    @property
    def options(self) -> ReadOptions:
        return ReadOptions(**(self.model_extra or {}))


class Preprocess(Section):
    standardize: bool | None = None
    polynomial: Annotated[Several[Count], Field(min_length=1)] = [1]


class Range(Section):
    """`count` values from one number to another, evenly spaced on a logarithmic scale or a linear one."""

    start: float = Field(alias="from")
    stop: float = Field(alias="to")
    count: Annotated[int, Field(ge=1, le=10**5)]
    spacing: Literal["log", "linear"] = "log"


class Grid(Section):
    """One [[models]] table. Its further keys are the model's parameters: a value, a list or a range each."""

    model: str
    name: str | None = None
    solver: Annotated[Several[str], Field(min_length=1)] = ["auto"]
    form: Annotated[Several[str], Field(min_length=1)] = ["auto"]
    tol: float = 1e-6
    max_iter: int | None = None
    time_limit: float | None = None
    solver_options: dict[str, Any] | None = None
    standardize: bool | None = None
    polynomial: Several[Count] = []

    @classmethod
    def further_keys(cls, given: Mapping[str, Any]) -> list[str]:
        from cvxreg.custom import is_file
        from cvxreg.models import MODELS, model_class

        if is_file(given.get("model", "")):  # its parameters are known only once it has been run
            return list(given)
        kinds = [model_class(given["model"])] if "model" in given else MODELS.values()
        return [item.name for kind in kinds for item in fields(kind)]


class Split(Section):
    folds: Annotated[int, Field(ge=0)] | None = None
    holdout: Annotated[float, Field(gt=0, lt=1)] | None = None
    shuffle: bool = True
    seed: Seed = 0
    sizes: Several[Count] = []
    group: str | int | None = None
    ordered: bool = False

    @model_validator(mode="after")
    def _one_kind(self) -> Split:
        if self.folds is not None and self.holdout is not None:
            raise ValueError("Give folds or holdout, not both.")
        if self.folds == 1:
            raise ValueError("folds must be at least 2, or 0 for no split.")
        if self.ordered and self.group is not None:
            raise ValueError("Give group or ordered, not both.")
        return self


class Predict(Section):
    points: list[dict[str, float | str] | Several[float]] = []
    file: str | None = None


class GradientDescent(Section):
    learning_rates: Annotated[Several[Positive], Field(max_length=12)] = []
    iterations: Annotated[int, Field(ge=1, le=10**6)] = 100
    standardize: bool = True


class Output(Section):
    folder: str | None = None
    formats: Several[Literal["pdf", "png", "html", "csv", "json", "tex"]] = ["pdf", "csv", "json"]
    figures: Several[str] = []
    figure_width: Annotated[float, Field(ge=NARROWEST, le=WIDEST)] = COLUMN_WIDTH
    columns: Several[str] = []

    @model_validator(mode="after")
    def _known_figures(self) -> Output:
        for name in set(self.figures) - set(FIGURES):
            raise unknown("figure", name, FIGURES)
        return self


class Study(Section):
    format: int
    title: str = "Study"
    jobs: Annotated[int, Field(ge=1, le=1024)] | None = None
    defaults: Literal["data", "fixed"] = "data"
    data: Annotated[Several[Data], Field(min_length=1)]
    preprocess: Preprocess = Preprocess()
    models: Annotated[list[Grid], Field(min_length=1)]
    split: Split = Split()
    predict: Predict = Predict()
    gradient_descent: GradientDescent = GradientDescent()
    output: Output = Output()

    @model_validator(mode="after")
    def _distinct_data(self) -> Study:
        labels = [source.label.casefold() for source in self.data]
        for label in {label for label in labels if labels.count(label) > 1}:
            raise ValueError(f"Two data sets are called {label!r}. Give each a name of its own.")
        return self


def explain(error: ValidationError, prefix: str = "") -> str:
    """The first fault, at its key."""
    fault = error.errors()[0]
    steps = [
        f"[{step + 1}]" if isinstance(step, int) else f".{step}"
        for step in fault["loc"]
        if "[" not in str(step)
    ]
    place = (prefix + "".join(steps)).removeprefix(".")
    message = (
        "This key is required" if fault["type"] == "missing" else fault["msg"].removeprefix("Value error, ")
    )
    return (f"{place}: " if place else "") + message.rstrip(".") + "."


def migrated(content: Mapping[str, Any]) -> dict[str, Any]:
    """The same study in today's format. In format 1, no default came from the data."""
    if content.get("format") == 1:
        return {"defaults": "fixed", **content, "format": FORMAT}
    return dict(content)


def parse(content: Mapping[str, Any], source: str = "The study") -> Study:
    content = migrated(content)
    if content.get("format", FORMAT) != FORMAT:
        raise InputError(
            f"{source} has format {content['format']!r}, and this version of cvxreg reads formats "
            f"1 to {FORMAT}."
        )
    try:
        return Study.model_validate(content)
    except ValidationError as error:
        fault = explain(error)
        if not isinstance(content.get("data"), list):  # one [data] table has no number
            fault = fault.replace("data[1]", "data", 1)
        hint = ""
        if error.errors()[0]["loc"] == ("format",):
            hint = f" Start the file with: format = {FORMAT}"
        raise InputError(f"{source}: {fault}{hint}") from None


def read_study(path: Path) -> Study:
    try:
        content = tomllib.loads(path.read_text("utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeError:
        raise InputError(f"{path} is not UTF-8, which TOML requires. Save it as UTF-8.") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from None
    return parse(content, str(path))
