"""An answer as plain arrays, numbers and text: the form that pickles, saved models and stored runs hold."""

from dataclasses import dataclass, field, fields
from typing import Any

from cvxreg.certificate import Certificate, Condition
from cvxreg.kernels.functions import RBF, Custom, Polynomial, Precomputed
from cvxreg.proof.answer import Answer, Predictor

_KERNELS = {"rbf": RBF, "poly": Polynomial, "precomputed": Precomputed, "callable": Custom}


@dataclass(frozen=True, repr=False)
class Recorded(Certificate):
    """What a subclass said, word for word. Judged by the base's rule, "checked" could become "certified"."""

    said: dict[str, Any] = field(default_factory=dict)

    @property
    def gap(self) -> float:
        return float(self.said["gap"])

    @property
    def ok(self) -> bool:
        return bool(self.said["ok"])

    @property
    def proven(self) -> bool:
        return bool(self.said["proven"])

    def bounds(self) -> dict[str, str]:
        return dict(self.said["bounds"])

    @property
    def verdict(self) -> str:
        return str(self.said["verdict"])

    def to_dict(self) -> dict[str, Any]:
        return dict(self.said["content"])

    def __repr__(self) -> str:
        return str(self.said["text"])


def _fields(instance: Any, kind: Any = None) -> dict[str, Any]:
    return {item.name: getattr(instance, item.name) for item in fields(kind or instance)}


def plain_certificate(certificate: Certificate) -> dict[str, Any]:
    plain = _fields(certificate, Certificate)
    plain["checks"] = [_fields(check, Condition) for check in certificate.checks]
    if type(certificate) is not Certificate:
        plain["said"] = {
            "gap": certificate.gap,
            "ok": bool(certificate.ok),
            "verdict": certificate.verdict,
            "proven": bool(certificate.proven),
            "bounds": certificate.bounds(),
            # Multipliers are as many as the rows, and can give those rows away.
            "content": {name: part for name, part in certificate.to_dict().items() if name != "multipliers"},
            "text": repr(certificate),
        }
    return plain


def certificate_from(plain: dict[str, Any]) -> Certificate:
    values: dict[str, Any] = plain | {name: tuple(plain[name]) for name in ("notes", "premises")}
    values["checks"] = tuple(Condition(**check) for check in plain["checks"])
    return Recorded(**values) if "said" in plain else Certificate(**values)


def plain_answer(answer: Answer) -> dict[str, Any]:
    predictor = _fields(answer.predictor)
    if (kernel := predictor["kernel"]) is not None:
        name = next(name for name, kind in _KERNELS.items() if type(kernel) is kind)
        predictor["kernel"] = (name, _fields(kernel))
    certificate = plain_certificate(answer.certificate)
    return {"predictor": predictor, "certificate": certificate, "multipliers": answer.multipliers}


def answer_from(plain: dict[str, Any]) -> Answer:
    predictor = dict(plain["predictor"])
    if predictor["kernel"] is not None:
        name, parameters = predictor["kernel"]
        predictor["kernel"] = _KERNELS[name](**parameters)
    certificate = certificate_from(plain["certificate"])
    return Answer(Predictor(**predictor), certificate, multipliers=plain["multipliers"])
