"""Matching the parameters of two statements by their spelling."""

from __future__ import annotations

from collections.abc import Sequence

from cvxreg.derivations.instances import DATA
from cvxreg.symbolic.notation import spelled

_PENALTY = {"λ", "α", "reg", "penalty"}  # scikit-learn calls λ alpha


def aliases(
    primal: Sequence[str], dual: Sequence[str], primal_optional: Sequence[str], dual_optional: Sequence[str]
) -> tuple[dict[str, str], list[str]]:
    """The primal's name for each argument that the dual spells otherwise, and those with no sure partner.

    An optional argument keeps its default, unless the other side has a parameter left for it.
    """
    spare = [name for name in (*primal, *primal_optional) if name not in dual]
    found, strange = {}, []
    for name in (name for name in (*dual, *dual_optional) if name not in (*primal, *DATA)):
        twins = [other for other in spare if _letter(other) == _letter(name)]
        if len(twins) == 1:
            found[name] = twins[0]
            spare.remove(twins[0])
        else:
            strange.append(name)
    spare = [name for name in spare if name in primal and name not in DATA]
    strange = [name for name in strange if name in dual] or (strange if spare else [])
    if len(strange) == len(spare) == 1:
        found[strange[0]] = spare[0]
    return found, strange


def _letter(name: str) -> tuple[str, ...]:
    stem, *marks = spelled(name.lower())
    return ("λ" if stem in _PENALTY else stem, *marks)
