"""Why a refuted claim is wrong: how it differs from the true dual, and which convention it would suit."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from cvxreg.derivations import factors
from cvxreg.derivations.duals.claims import Builder, Claim
from cvxreg.derivations.duals.conventions import Variants
from cvxreg.derivations.duals.proof import Proof
from cvxreg.derivations.factors import OPPOSITE, UNIT
from cvxreg.derivations.instances import Instance
from cvxreg.derivations.outcome import Finding, denoised, shown
from cvxreg.derivations.trials import Trial
from cvxreg.symbolic.notation import symbol


class Diagnosis:
    """`instances` begins with those that failed; a cause must fit the rest too."""

    def __init__(
        self, claim: Claim, failures: Sequence[Trial], instances: Sequence[Instance], proof: Proof
    ) -> None:
        self.claim, self.failures, self.instances, self.proof = claim, failures, instances, proof
        self.variants = Variants(claim.primal, instances, proof.intercepts)

    def findings(self, corrected: bool) -> list[Finding]:
        """`corrected` says that the differences from the true dual are known."""
        if self.failures[0].claim != "value":
            return list(self._of_relation(self.failures[0].claim))
        found = self.proof.findings() if corrected else []
        if not found and (whole := self._whole_objective()):
            return [whole]

        def with_primal(primal: Builder, instance: Instance) -> Trial:
            return replace(self.claim, primal=primal).values(instance)

        variant, factor = self.variants.fitting(with_primal), UNIT
        if not (variant or found):
            variant, factor = self.variants.proportional(with_primal) or (None, UNIT)
        if variant and variant.fixed and not found:
            found.append(self.proof.lost(variant.fixed))
        if variant and not (variant.convention and any(variant.convention in f.text for f in found)):
            found.append(variant.finding("Your dual is exactly the dual of", factor))
        return found or [
            Finding("unexplained", "Your dual could not be matched with the true one, term by term.")
        ]

    def _whole_objective(self) -> Finding | None:
        trials = [self.claim.values(instance) for instance in self.instances]
        if factor := factors.between([(trial.instance, trial.expected, trial.found) for trial in trials]):
            cause = f" This is {factor.convention}." if factor.convention else ""
            return Finding(
                "factor", f"Your optimum is always the primal's times a constant factor, {factor}.{cause}"
            )
        return None

    def _of_relation(self, name: str) -> Iterator[Finding]:
        first, shown_name = self.failures[0], symbol(name)
        factor = factors.between([(t.instance, t.expected, t.found) for t in self.failures], rtol=1e-3)
        if factor:
            how = "the opposite sign" if factor == OPPOSITE else f"{factor} times the true value"
            yield Finding(
                "sign" if factor == OPPOSITE else "factor", f"The relation gives {shown_name} with {how}."
            )
        elif np.shape(first.found) != np.shape(first.expected):
            empty = any(trial.found[0] > trial.found[1] for trial in self.failures)
            how = (
                "is empty: its lower end is above its upper end"
                if empty
                else "has an end that is not optimal"
            )
            yield Finding("relation", f"The interval for {shown_name} {how}.")
        elif np.size(first.found) == 1:
            bias = factors.between(
                [(t.instance, 1.0, (t.found - t.expected).item()) for t in self.failures], 1e-3
            )
            amounts = (
                ", ".join(shown(denoised(t.found - t.expected)) for t in self.failures) + " where it fails"
            )
            yield Finding(
                "relation",
                f"The formula for {shown_name} is biased: it is off by {bias or amounts}.",
            )

        def with_primal(primal: Builder, instance: Instance) -> Trial:
            return replace(self.claim, primal=primal).relation(name, instance)

        if self.proof.renames:
            yield from self.proof.literally().findings()
            text = f"As the dual stands, {self.proof.renaming}. If you meant that, the relation must say so."
            yield Finding("sign", text)
        elif not factor and (variant := self.variants.fitting(with_primal)):
            yield variant.finding("The relation is right for")
