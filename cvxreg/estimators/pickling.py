"""A fitted estimator's state as plain arrays and numbers, so that no move of a class can break a pickle."""

from dataclasses import fields, replace
from typing import Any

from cvxreg.certificate import Certificate, Condition
from cvxreg.errors import InputError
from cvxreg.kernels.functions import RBF, Custom, Polynomial, Precomputed
from cvxreg.proof.answer import Answer, Predictor

FORMAT = 1
_KEY = "_cvxreg_format"
_KERNELS = {"rbf": RBF, "poly": Polynomial, "precomputed": Precomputed, "callable": Custom}
_OLD_RULE = (
    "This certificate is from cvxreg 0.1, whose rule could accept a wrong model. Fit again for a proof."
)


def _fields(instance: Any) -> dict[str, Any]:
    return {item.name: getattr(instance, item.name) for item in fields(instance)}


def _plain(answer: Answer) -> dict[str, Any]:
    predictor, certificate = _fields(answer.predictor), _fields(answer.certificate)
    if (kernel := predictor["kernel"]) is not None:
        name = next(name for name, kind in _KERNELS.items() if type(kernel) is kind)
        predictor["kernel"] = (name, _fields(kernel))
    certificate["checks"] = [_fields(check) for check in certificate["checks"]]
    return {"predictor": predictor, "certificate": certificate, "multipliers": answer.multipliers}


def _answer(plain: dict[str, Any]) -> Answer:
    predictor, certificate = dict(plain["predictor"]), dict(plain["certificate"])
    if predictor["kernel"] is not None:
        name, parameters = predictor["kernel"]
        predictor["kernel"] = _KERNELS[name](**parameters)
    certificate["checks"] = tuple(Condition(**check) for check in certificate["checks"])
    return Answer(Predictor(**predictor), Certificate(**certificate), multipliers=plain["multipliers"])


def stored(state: dict[str, Any]) -> dict[str, Any]:
    """The certificates are left out, since the answers hold them."""
    plain = {name: value for name, value in state.items() if name not in ("certificate_", "certificates_")}
    if "_answers" in state:
        plain["_answers"] = [_plain(answer) for answer in state["_answers"]]
    return plain | {_KEY: FORMAT}


def restored(state: dict[str, Any], defaults: dict[str, Any]) -> dict[str, Any]:
    """`defaults` supplies the parameters that did not exist when it was stored."""
    state = defaults | state
    version = state.pop(_KEY, 0)
    if version > FORMAT:
        raise InputError(
            f"This estimator was pickled in format {version} by a newer cvxreg, and this one reads up to "
            f"format {FORMAT}. Upgrade cvxreg."
        )
    if "_answer" in state:  # version 0.1 pickled its own objects, and had one target
        old = state.pop("_answer")
        certificate = replace(old.certificate, notes=(*old.certificate.notes, _OLD_RULE))
        state |= {"_answers": [replace(old, certificate=certificate)], "_columns": False}
    elif "_answers" in state:
        state["_answers"] = [_answer(plain) for plain in state["_answers"]]
    return state
