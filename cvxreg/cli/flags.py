"""Flags made from the fields of dataclasses, so that a new model or reader option needs no code here."""

import inspect
from collections.abc import Callable, Iterator
from dataclasses import fields
from functools import wraps
from typing import Annotated, Any, get_args, get_origin

import typer

Flag = tuple[str, Any, str]  # name, type, help


def _reading() -> Iterator[Flag]:
    from cvxreg.data.options import ReadOptions

    for item in fields(ReadOptions):
        yield (
            item.name,
            list[str] if get_origin(item.type) is tuple else get_args(item.type)[0],
            item.metadata["help"],
        )


def _parameters() -> Iterator[Flag]:
    from cvxreg.models import MODELS

    for name, item in {item.name: item for model in MODELS.values() for item in fields(model)}.items():
        owners: dict[Any, list[str]] = {}
        for label, model in MODELS.items():
            if name in model.__dataclass_fields__:
                owners.setdefault(model.__dataclass_fields__[name].default, []).append(label)
        defaults = "; ".join(f"{default} for {', '.join(labels)}" for default, labels in owners.items())
        text = f"{item.metadata['help']} Unless given: {defaults}."
        if scaled := [label for label, model in MODELS.items() if name in model.with_units]:
            text += (
                f" For {', '.join(scaled)} it comes from the data, unless a parameter with units is given."
            )
        yield name, item.metadata["type"], text
    yield "set", list[str], "NAME=VALUE, for a parameter of a model of your own; repeat it."


_GROUPS = {"parameters": _parameters, "reading": _reading}


def _declared(name: str, kind: Any, text: str) -> inspect.Parameter:
    flag = "--" + name.replace("_", "-")
    option = typer.Option(f"{flag}/--no-{flag[2:]}" if kind is bool else flag, help=text, show_default=False)
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[kind | None, option]
    )


def with_flags(command: Callable[..., int], generate: bool) -> Callable[..., int]:
    """Turn the command's `parameters` and `reading` arguments into flags. Each gets a dict of those given."""
    signature = inspect.signature(command)
    groups = {
        name: list(flags()) if generate else []
        for name, flags in _GROUPS.items()
        if name in signature.parameters
    }

    @wraps(command)
    def flattened(**given: Any) -> int:
        for group, flags in groups.items():
            values = {name: given.pop(name) for name, _, _ in flags}
            given[group] = {
                name: value for name, value in values.items() if value is not None and value != []
            }
        return command(**given)

    own = [parameter for name, parameter in signature.parameters.items() if name not in groups]
    own += [_declared(*flag) for flags in groups.values() for flag in flags]
    flattened.__signature__ = signature.replace(parameters=own)  # type: ignore[attr-defined]
    flattened.__annotations__ = {parameter.name: parameter.annotation for parameter in own}
    return flattened
