"""From the trials of a claimed dual to its outcome."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from cvxreg.derivations.calling import Function, UserCodeError, required
from cvxreg.derivations.duals.claims import Claim, NotConvexError
from cvxreg.derivations.duals.diagnosis import Diagnosis
from cvxreg.derivations.duals.proof import Proof
from cvxreg.derivations.instances import Instance
from cvxreg.derivations.outcome import DUAL, Counterexample, Outcome, unrefuted
from cvxreg.derivations.pairing import builder
from cvxreg.derivations.reading import as_function
from cvxreg.derivations.setting import Setting
from cvxreg.derivations.shrinking import shrink as shrunk
from cvxreg.derivations.trials import Trial, search
from cvxreg.symbolic.notation import plain, symbol
from cvxreg.symbolic.terms import ONE

_SIDES = ("primal", "dual")


def refuted(claim: Claim, trials: list[Trial], setting: Setting, proof: Proof, shrink: bool) -> Outcome:
    source, seed, sense = setting.source, setting.seed, claim.primal(trials[-1].instance).sense

    def crossed(trial: Trial) -> bool:
        return trial.claim == "value" and sense * (trial.found - trial.expected) > 0

    failed = sorted(
        (t for t in trials if t.status == "fails"),
        key=lambda t: (t.claim != "value", -min(t.error, 1e-2), not crossed(t)),
    )
    failures = [trial for trial in failed if trial.claim == failed[0].claim]
    others = [] if isinstance(source.instances, Sequence) else list(source.draw(seed + 1, 4))
    usable = [other for other in others if _judged(claim, other)]
    instances = [*(trial.instance for trial in failures), *usable]
    of_value = failures[0].claim == "value"
    corrected = proof.corrected if of_value else None
    mended = replace(claim, dual=builder(as_function(corrected, setting.shapes))) if corrected else None
    if mended and not _borne_out(mended, instances):
        corrected = mended = None
    findings = Diagnosis(claim, failures, instances, proof).findings(corrected is not None)
    trial = failures[0]
    if shrink and not isinstance(source.instances, Sequence):
        # If the mended dual fails too, shrinking has left the family that the user's instances come from.
        def admits(instance: Instance) -> bool:
            return not (mended and source.instances) or mended.values(instance).status == "agrees"

        trial = shrunk(trial, claim.judge, source, admits)
    primal, dual = claim.pair(trial.instance, trial.solvers[0])
    if trial.claim != "value":
        agreed = "the optimal values agree, but " if claim.dual else ""
        summary = (
            f"{agreed}the relation for {symbol(trial.claim)} does not give an optimal {symbol(trial.claim)}."
        )
        results = {f"an optimal {trial.claim}": trial.expected, f"{trial.claim} by the relation": trial.found}
    else:
        results = {"primal optimum": trial.expected, "dual optimum": trial.found}
        if not (primal.solved and dual.solved):
            broken, sound, state = (
                ("dual", "primal", dual.state) if primal.solved else ("primal", "dual", primal.state)
            )
            summary = f"the {broken} is {state} where the {sound} has a solution."
        elif crossed(trial):
            side = "exceeds" if primal.statement.sense > 0 else "is below"
            summary = f"the dual's optimum {side} the primal's, which weak duality forbids."
        else:
            summary = "the dual's optimum does not reach the primal's."
    notes = [proof.obstacle] if of_value and proof.obstacle else []
    if primal.statement.sense == dual.statement.sense and claim.dual:
        notes.append("The dual has the same sense as the primal, so its value was negated before comparing.")
    example = Counterexample.at(trial, source, results)
    proven = proof.complete and not proof.exchanged and all(trial.claim != "value" for trial in failed)
    outcome = Outcome(DUAL, "refuted", summary, tuple(findings), tuple(notes), tuple(trials), example, _SIDES)
    return replace(outcome, corrected=corrected, proven=proven)


def _judged(claim: Claim, instance: Instance) -> bool:
    try:
        return claim.values(instance).status != "skipped"
    except (UserCodeError, NotConvexError):
        return False


def _borne_out(claim: Claim, instances: Sequence[Instance]) -> bool:
    statuses = {claim.values(instance).status for instance in instances if _judged(claim, instance)}
    return "agrees" in statuses and "fails" not in statuses


def up_to_a_constant(claim: Claim, setting: Setting, proof: Proof) -> Outcome | None:
    """A dual that leaves out a constant has the right optimum but not its value. None if a relation fails."""
    trials: list[Trial] = []
    if claim.relations:
        trials = search(replace(claim, equal_values=False).judge, setting.source, setting.seed)
    if any(trial.status == "fails" for trial in trials) or not (slip := proof.constant) or not slip.right:
        return None
    scaling = "" if slip.factor in (None, ONE) else f"multiply your objective by {plain(slip.factor)}, and "
    summary = (
        f"your dual is right up to a constant{' and a factor' if scaling else ''}: it has the true dual's "
        f"solutions, but not its value. For the value, {scaling}add {plain(slip.right)}."
    )
    return Outcome(DUAL, "inconclusive", summary, trials=tuple(trials), corrected=proof.corrected)


def upheld(claim: Claim, trials: list[Trial], proof: Proof, own: Mapping[str, Function]) -> Outcome:
    names = ", ".join(map(symbol, claim.relations))
    claims = ["the dual's optimum equals the primal's"] if claim.dual else []
    claims += [f"the relation for {names} gives an optimum"] if len(claim.relations) == 1 else []
    claims += [f"the relations for {names} give optima"] if len(claim.relations) > 1 else []
    outcome = replace(unrefuted(DUAL, ", and ".join(claims), trials), sides=_SIDES)
    for name in (name for name in claim.relations if name not in claim.tested):
        if name in claim.errors:
            raise claim.errors[name]
        if outcome.ok:
            summary = f"the relation for {name} never gave a number."
            outcome = replace(outcome, verdict="inconclusive", summary=summary)
    if not proof.complete:
        notes = [proof.obstacle or "The dual is not in a form that we can prove."] if claim.dual else []
        if not claim.relations:
            notes.append(
                "Only the optimal values were compared, which a flipped sign can leave equal. Give relations."
            )
        return replace(outcome, notes=(*outcome.notes, *notes)) if outcome.ok else outcome
    used = {name for relation in own.values() for name in required(relation)}
    if proof.exchanged and not used & {*proof.exchanged}:
        summary = (
            f"the optimal values agree, but {proof.renaming}. That is a convention, such as LIBSVM's, if you "
            "meant it, and a flipped sign if you did not. "
            "Give a relation, such as the one for w, that says which."
        )
        return replace(outcome, verdict="inconclusive", summary=summary)
    notes = [f"In the primal's multipliers, {proof.renaming}."] if proof.renaming else []
    outcome = replace(outcome, proven=True, notes=(*outcome.notes, *notes))
    if claim.relations and not outcome.ok:
        return replace(outcome, summary=f"the dual is proven, but for the relations {outcome.summary}")
    summary = f"this is the Lagrange dual of the primal, for all data and sizes. {proof.assumptions}"
    if claim.relations:
        summary += f" Checked on {outcome.instances} instances: {claims[-1]}. That is evidence, not proof."
    return replace(outcome, verdict="holds", summary=summary)
