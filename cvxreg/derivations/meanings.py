"""Other things that an undeclared name could stand for. A verdict that turns on one is inconclusive."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from cvxreg.derivations.calling import defaulted, signature
from cvxreg.derivations.declarations import ANY, LABELS, POSITIVE, as_source, contains, in_words
from cvxreg.derivations.duals.claims import NotConvexError
from cvxreg.derivations.instances import DATA, Source
from cvxreg.derivations.outcome import unrefuted
from cvxreg.derivations.setting import Setting
from cvxreg.derivations.trials import Tester, Trial, search
from cvxreg.errors import InputError

_TRIED = 18  # instances under a wider meaning: each family twice


@dataclass(frozen=True)
class OtherMeaning:
    parameters: Mapping[str, Any]
    shapes: Mapping[str, Any] = field(default_factory=dict)
    otherwise: str = ""  # the line that keeps the meaning that was taken

    @property
    def line(self) -> str:
        return ", ".join(
            _line(kind, given) for kind, given in vars(self).items() if isinstance(given, dict) and given
        )

    def meaning(self, source: Source) -> str:
        source = source.declaring(self.parameters, self.shapes)
        return " and ".join(
            f"{name} is {in_words(source.shape(name), source.allowed(name))}" for name in self.parameters
        )

    def trials(self, judge: Tester, source: Source, seed: int, **options: int) -> list[Trial]:
        """No trials at all if the statements do not take such arguments."""
        try:
            return search(judge, source.declaring(self.parameters, self.shapes), seed, failures=1, **options)
        except (InputError, NotConvexError):
            return []


def _line(kind: str, given: Mapping[str, Any]) -> str:
    return f"{kind}={{" + ", ".join(f'"{name}": {as_source(value)}' for name, value in given.items()) + "}"


def wider(setting: Setting) -> Iterator[OtherMeaning]:
    """The meanings under which a claim that held says more."""
    source, primal = setting.source, next(iter(setting.statements.values()))
    for name, shape in setting.vectors().items():
        allowed = source.allowed(name)
        otherwise = _line("shapes", {name: ()}) + ", " + _line("parameters", {name: allowed})
        yield OtherMeaning({name: allowed}, {name: shape[0]}, otherwise)
    given = {*setting.shapes, *setting.held}
    for name in (name for name in defaulted(primal) if name not in given):
        yield OtherMeaning({name: POSITIVE}, otherwise=_line("parameters", {name: {signature(primal)[name]}}))
    undeclared = source.instances is None and "K" in signature(primal) and "K" not in source.parameters
    if undeclared and source.allowed("K") == "linear":
        yield OtherMeaning({"K": "psd"}, otherwise=_line("parameters", {"K": "linear"}))


def narrower(source: Source, failures: Sequence[Trial]) -> Iterator[OtherMeaning]:
    """The meanings under which a claim that failed says less."""
    if source.instances is not None:
        return
    arrays = [name for name in source.names if source.shape(name) and name not in source.parameters]
    for name in (name for name in arrays if len(source.shape(name)) == 2):
        square = len({*source.shape(name)}) == 1
        for allowed in ("symmetric", "psd", "pd") if square else ("full-rank", "full-row-rank"):
            if not any(contains(allowed, trial.instance.arguments[name]) for trial in failures):
                yield OtherMeaning({name: allowed})
    if "y" in arrays:
        yield OtherMeaning({"y": LABELS})
    signed = [name for name in arrays if name not in DATA and source.allowed(name) == ANY]
    for names in dict.fromkeys([*((name,) for name in signed), tuple(signed)]) if signed else ():
        yield OtherMeaning(dict.fromkeys(names, POSITIVE))


def failing(meanings: Iterable[OtherMeaning], judge: Tester, source: Source, seed: int) -> str:
    """Why a claim that held is inconclusive, if it is."""
    for other in meanings:
        if any(trial.status == "fails" for trial in other.trials(judge, source, seed, count=_TRIED)):
            return (
                f"the claim holds for the names as they were taken, but it fails if {other.meaning(source)}. "
                f"If you mean that, add {other.line}. If not, add {other.otherwise}."
            )
    return ""


def holding(meanings: Iterable[OtherMeaning], judge: Tester, source: Source, seed: int) -> str:
    """Why a claim that did not hold is inconclusive, if it is."""
    for other in meanings:
        trials = other.trials(judge, source, seed)
        if trials and all(trial.status != "fails" for trial in trials) and unrefuted("", "", trials).ok:
            return (
                f"the claim does not hold for the names as they were taken, but it does if "
                f"{other.meaning(source)}. If you mean that, add {other.line}. If not, it is wrong."
            )
    return ""
