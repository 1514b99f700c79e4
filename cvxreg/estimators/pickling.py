"""A fitted estimator's state as plain arrays and numbers, so that no move of a class can break a pickle."""

from dataclasses import replace
from typing import Any

from cvxreg.errors import InputError
from cvxreg.proof.plain import answer_from, plain_answer

FORMAT = 1
_KEY = "_cvxreg_format"
_OLD_RULE = (
    "This certificate is from cvxreg 0.1, whose rule could accept a wrong model. Fit again for a proof."
)


def stored(state: dict[str, Any]) -> dict[str, Any]:
    """The certificates are left out, since the answers hold them."""
    plain = {name: value for name, value in state.items() if name not in ("certificate_", "certificates_")}
    if "_answers" in state:
        plain["_answers"] = [plain_answer(answer) for answer in state["_answers"]]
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
        state["_answers"] = [answer_from(plain) for plain in state["_answers"]]
    return state
