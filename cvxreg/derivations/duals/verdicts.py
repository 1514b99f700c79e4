"""From the trials of a claimed dual to its outcome."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from cvxreg.derivations import factors
from cvxreg.derivations.calling import Function, UserCodeError
from cvxreg.derivations.duals import matching
from cvxreg.derivations.duals.claims import Claim, NotConvexError
from cvxreg.derivations.duals.diagnosis import Diagnosis
from cvxreg.derivations.instances import Instance, Source
from cvxreg.derivations.outcome import Counterexample, Outcome, unrefuted
from cvxreg.derivations.shrinking import shrink as shrunk
from cvxreg.derivations.symbols.notation import plain, symbol
from cvxreg.derivations.symbols.reading import Reader
from cvxreg.derivations.trials import Trial

SUBJECT = "The dual"


def refuted(
    claim: Claim, trials: list[Trial], source: Source, readers: dict[str, Reader], seed: int, shrink: bool
) -> Outcome:
    def crossed(trial: Trial) -> bool:
        return (
            trial.claim == "value" and readers["primal"].statement.sense * (trial.found - trial.expected) > 0
        )

    failed = sorted(
        (t for t in trials if t.status == "fails"),
        key=lambda t: (t.claim != "value", -min(t.error, 1e-2), not crossed(t)),
    )
    failures = [trial for trial in failed if trial.claim == failed[0].claim]
    others = [] if isinstance(source.instances, Sequence) else list(source.draw(seed + 1, 4))
    usable = [other for other in others if _judged(claim, other)]
    diagnosis = Diagnosis(claim, failures, [*(trial.instance for trial in failures), *usable], readers)
    findings = diagnosis.findings()
    trial = failures[0]
    if shrink and not isinstance(source.instances, Sequence):
        # If the mended dual fails too, shrinking has left the family that the user's instances come from.
        mended = replace(claim, dual=diagnosis.repair.builder) if diagnosis.repair else None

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
    notes = []
    if primal.statement.sense == dual.statement.sense and claim.dual:
        notes.append("The dual has the same sense as the primal, so its value was negated before comparing.")
    example = Counterexample.at(trial, source, results)
    return Outcome(
        SUBJECT,
        "refuted",
        summary,
        tuple(findings),
        tuple(notes),
        tuple(trials),
        example,
        ("primal", "dual"),
    )


def _judged(claim: Claim, instance: Instance) -> bool:
    try:
        return claim.values(instance).status != "skipped"
    except (UserCodeError, NotConvexError):
        return False


def unless_rescaled(outcome: Outcome, borrowed: Mapping[str, Function]) -> Outcome:
    """A right dual in other variables fails our relations, though its author never claimed them."""
    failures = [trial for trial in outcome.trials if trial.status == "fails"]
    if {trial.claim for trial in failures} <= {*borrowed} and all(
        finding.kind != "sign" for finding in outcome.findings
    ):
        summary = (
            "the optimal values agree, but your variables are not our multipliers of the same "
            "names, so our relations do not apply. Give relations of your own."
        )
        return replace(outcome, verdict="inconclusive", summary=summary, counterexample=None)
    return outcome


def upheld(claim: Claim, trials: list[Trial], unmatched: bool) -> Outcome:
    names = ", ".join(map(symbol, claim.relations))
    claims = ["the dual's optimum equals the primal's"] if claim.dual else []
    claims += [f"the relation for {names} gives an optimum"] if len(claim.relations) == 1 else []
    claims += [f"the relations for {names} give optima"] if len(claim.relations) > 1 else []
    outcome = replace(unrefuted(SUBJECT, ", and ".join(claims), trials), sides=("primal", "dual"))
    for name in (name for name in claim.relations if name not in claim.tested):
        if name in claim.errors:
            raise claim.errors[name]
        if outcome.ok:
            return replace(
                outcome, verdict="inconclusive", summary=f"the relation for {name} never gave a number."
            )
    if not (outcome.ok and claim.dual) or (claim.relations and not unmatched):
        return outcome
    solved = {t.instance: claim.pair(t.instance, t.solvers[0]) for t in trials if t.status == "agrees"}
    notes = [
        "Only the optimal values were compared. A flipped sign can leave them equal: give relations too."
    ]
    notes = notes if not claim.relations else []
    for name, meaning in matching.meanings(list(solved.values())).items():
        samples = [(at, meaning.value(p.multipliers), d.variables[name]) for at, (p, d) in solved.items()]
        regular = [sample for sample in samples if sample[0].family != "duplicate rows"]
        factor = factors.between(regular[:6], rtol=1e-2)
        if not factor or (meaning, factor) == (matching.Meaning(name), factors.UNIT):
            continue
        behaviour = f"your {name} behaves as {plain(factor.times(meaning.term))}"
        order = list(next(iter(solved.values()))[0].multipliers)
        backwards = meaning.names != sorted(meaning.names, key=order.index)
        if unmatched and (
            backwards or ("star" in name and not meaning.minus and "star" not in meaning.names[0])
        ):
            summary = (
                f"the optimal values agree, but {behaviour}. If you meant it the other way round, a sign "
                "in the objective is flipped. If you meant this, give a relation that says so."
            )
            return replace(outcome, verdict="inconclusive", summary=summary)
        notes.append(f"In the primal's multipliers, {behaviour}.")
    return replace(outcome, notes=(*outcome.notes, *notes))
