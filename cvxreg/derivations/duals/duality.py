"""`verify`: is this the dual of that primal?"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from cvxreg.derivations import meanings
from cvxreg.derivations.calling import Function, UserCodeError, required
from cvxreg.derivations.docstrings import documented
from cvxreg.derivations.duals.claims import Builder, Claim, NotConvexError
from cvxreg.derivations.duals.proof import Proof
from cvxreg.derivations.duals.verdicts import refuted, up_to_a_constant, upheld
from cvxreg.derivations.exporting import Reproduction
from cvxreg.derivations.instances import Instances, Source
from cvxreg.derivations.outcome import DUAL, Outcome
from cvxreg.derivations.pairing import (
    builder,
    checked_parameters,
    model_derivation,
    not_convex,
    paired_source,
    unless_guessed,
)
from cvxreg.derivations.setting import Setting
from cvxreg.derivations.trials import search
from cvxreg.errors import InputError


@documented
def verify(
    primal: Function | str,
    dual: Function | None = None,
    relations: Mapping[str, Function] | None = None,
    parameters: Mapping[str, Any] | None = None,
    *,
    shapes: Mapping[str, Any] | None = None,
    instances: Instances = None,
    seed: int = 0,
    shrink: bool = True,
) -> Outcome:
    """Prove a claimed dual, or say what is wrong with it, and test claimed relations between variables.

    Parameters
    ----------
    primal : callable or str
        A function that states a problem in CVXPY, from arguments filled by name; or one of our models.
    dual : callable, optional
        Likewise. Without it, only the relations are tested.
    relations : dict, optional
        For some variables, a function that gives each from the data and the other variables and multipliers.
    $parameters
    $shapes
    $instances
    $seed
    shrink : bool, default=True
        Whether to make a counterexample as small as it will go.

    Returns
    -------
    Outcome
        `proven` says that the dual is the Lagrange dual for all data and sizes. Only numbers refute.

    Examples
    --------
    >>> import cvxpy as cp
    >>> import cvxreg
    >>> def dual(X, y, lam):
    ...     u = cp.Variable(len(y))
    ...     gain = y @ u - cp.sum_squares(u) / 2 - cp.sum_squares(X.T @ u) / (2 * lam)
    ...     return cp.Maximize(gain), [cp.sum(u) == 0]
    >>> outcome = cvxreg.verify("ridge", dual)
    >>> outcome.verdict, outcome.proven
    ('holds', True)
    """
    if not isinstance(relations or {}, Mapping):
        raise InputError("relations must be a dict from a variable's name to a function that gives it.")
    inputs = {
        "primal": primal,
        "dual": dual,
        "relations": relations,
        "parameters": parameters,
        "shapes": shapes,
    }
    relations, parameters = dict(relations or {}), checked_parameters(parameters)
    ours: Mapping[str, Function] = {}
    if isinstance(primal, str):
        derivation = model_derivation(primal)
        primal, dual = derivation.primal, dual or derivation.dual
        parameters = {**derivation.parameters, **parameters}
        # A relation of the user's own for one of our variables means that their conventions are not ours.
        ours = {} if {*relations} & {*derivation.relations} else derivation.relations
    if dual is None and not relations:
        raise InputError("There is nothing to verify: give a dual, or relations, or both.")
    source, guesses = paired_source(primal, dual, parameters, shapes, instances, list(relations.values()))
    setting = Setting({"primal": primal, **({"dual": dual} if dual else {})}, source, seed)
    proof = Proof.of(setting)
    claim = Claim(builder(primal), dual and builder(dual), relations)
    try:
        if ours and claim.dual and not proof.renames:
            claim = replace(
                claim, relations=_applicable(ours, claim.primal, claim.dual, setting.source) | relations
            )
        outcome = _outcome(claim, setting, proof, relations, shrink)
    except UserCodeError as error:
        raise setting.explained(error) from None
    outcome = unless_guessed(outcome, source, guesses, "dual")
    return replace(
        outcome,
        subject=DUAL if dual else "The relations",
        formulas=lambda: proof.formulas(marked=outcome.corrected is not None),
        recipe=Reproduction("verify", inputs),
        names=setting.names,
        working=proof.working,
    )


def _outcome(
    claim: Claim, setting: Setting, proof: Proof, own: Mapping[str, Function], shrink: bool
) -> Outcome:
    """`own` holds the relations that the user claimed; the claim may have a model's too."""
    source, seed = setting.source, setting.seed
    try:
        if proof.constant and (outcome := up_to_a_constant(replace(claim, relations=own), setting, proof)):
            return outcome
        trials = search(claim.judge, source, seed)
    except NotConvexError as error:
        side = "primal" if error.builder is claim.primal else "dual"
        summary = meanings.holding(meanings.narrower(source, []), claim.judge, source, seed)
        return Outcome(
            DUAL, "inconclusive", summary or not_convex(side, error.instance, error.builder, setting)
        )
    failures = [trial for trial in trials if trial.status == "fails"]
    if not failures:
        outcome = upheld(claim, trials, proof, own)
        # Relations that were written for numbers say nothing of what the statements' names stand for.
        judge = replace(claim, relations={}).judge if claim.dual else claim.judge
        if outcome.ok and (summary := meanings.failing(meanings.wider(setting), judge, source, seed)):
            return replace(outcome, verdict="inconclusive", summary=summary, proven=False)
        return outcome
    if all(trial.claim in claim.relations and trial.claim not in own for trial in failures):
        outcome = _outcome(replace(claim, relations=own), setting, proof, own, shrink)
        summary = (
            "the optimal values agree, but your variables are not our multipliers of the same names, so our "
            "relations do not apply. Give relations of your own."
        )
        return replace(outcome, verdict="inconclusive", summary=summary) if outcome.ok else outcome
    if summary := meanings.holding(meanings.narrower(source, failures), claim.judge, source, seed):
        return Outcome(DUAL, "inconclusive", summary, trials=tuple(trials), sides=("primal", "dual"))
    return refuted(claim, trials, setting, proof, shrink)


def _applicable(
    ours: Mapping[str, Function], primal: Builder, dual: Builder, source: Source
) -> dict[str, Function]:
    """Those of our relations whose inputs the user's dual has, under the same names."""
    for instance in source.draw(0, 7):
        try:
            variables = dual(instance).variables
        except UserCodeError as error:
            if error.singular:
                continue
            raise
        sizes = {name: constraint.size for name, constraint in primal(instance).constraints.items()}
        names = {*instance.arguments, *(name for name, v in variables.items() if v.size == sizes.get(name))}
        return {name: function for name, function in ours.items() if {*required(function)} <= names}
    return {}
