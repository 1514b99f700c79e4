"""How reliable and how quick `derive` and `verify` are.

python benchmarks/verify.py [seeds] [pairs] [mutants] [timings]
"""

import sys
import time
import warnings
from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np

from cvxreg import CvxregError, derive, verify, verify_file
from cvxreg.derivations.calling import build
from cvxreg.derivations.pairing import paired_source
from cvxreg.derivations.setting import Setting

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "tests/derivations"))
from more_pairs import PAIRS  # noqa: E402
from mutants import effect, mutant  # noqa: E402

RIGHT, WRONG = (sorted((ROOT / "problems" / folder).glob("*.py")) for folder in ("derivations", "mistakes"))
MUTANTS = 4  # of each pair, for each number of slips


def seeds():
    """Every right derivation must hold, and every mistake be refuted with a cause, at each of 20 seeds."""
    passed = True
    for paths, expected in ((RIGHT, "holds"), (WRONG, "refuted")):
        verdicts = Counter()
        for path in paths:
            for seed in range(20):
                worst = verify_file(path, seed).worst
                named = worst.ok or any(finding.kind != "unexplained" for finding in worst.findings)
                verdict = worst.verdict if named else f"{worst.verdict}, with no cause"
                verdicts[verdict] += 1
                if verdict != expected:
                    passed = False
                    print(f"{path.name}, seed {seed}: {worst}")
        print(f"{len(paths)} files in {paths[0].parent.name}/ at 20 seeds: {dict(verdicts)}")
    return passed


def instances_of(primal, dual, options):
    """Instances that `verify` has not seen."""
    source, _ = paired_source(
        primal, dual, options.get("parameters", {}), options.get("shapes"), options.get("instances")
    )
    return list(Setting({"primal": primal, "dual": dual}, source).source.draw(seed=999, count=28))


def pairs():
    """How many standard duals are derived, with at most twice the usual variables, and proven."""
    counts = Counter()
    for name, (primal, dual, options) in PAIRS.items():
        outcome = verify(primal, dual, **options)
        try:
            usual = build(dual, instances_of(primal, dual, options)[0].arguments).variables
            derived = len(derive(primal, **options).program.variables) <= 2 * len(usual)
        except CvxregError:
            derived = False
        counts.update({"derived": derived, "proven": outcome.proven, "holds": outcome.ok})
        if not (derived and outcome.proven):
            print(f"{name}: {'' if derived else 'not '}derived, {outcome.heading.lower()}")
    print(f"Of {len(PAIRS)} pairs: {dict(counts)}")
    return counts["holds"] == len(PAIRS)


def mutants():
    """A mutant that changes the answer must not hold, and should come with the corrected dual."""
    counts, passed, rng = Counter(), True, np.random.default_rng(0)
    for name, (primal, dual, options) in PAIRS.items():
        instances = instances_of(primal, dual, options)
        for slips in (1, 2):
            for source, wrong in {
                s: f for f, s in (mutant(dual, rng, slips) for _ in range(MUTANTS))
            }.items():
                if (truth := effect(dual, wrong, instances)) == "broken":
                    continue
                outcome = verify(primal, wrong, shrink=False, **options)
                counts[
                    slips, truth, outcome.heading.lower() + (", corrected" if outcome.corrected else "")
                ] += 1
                mistaken = outcome.ok if truth == "changed" else outcome.verdict == "refuted"
                passed &= not mistaken
                if mistaken or (truth == "changed" and not outcome.corrected):
                    print(f"{name}, answer {truth}:\n{source}\n{outcome}\n")
    for (slips, truth, verdict), count in sorted(counts.items()):
        print(f"slips: {slips}  answer {truth:<11}{verdict:<26}{count:>4}")
    return passed


def timings():
    """The median of three runs, after one that pays for the imports."""
    derive("ridge")
    jobs = {f"{path.parent.name}/{path.name}": partial(verify_file, path) for path in [*RIGHT, *WRONG]}
    for name, (primal, dual, options) in PAIRS.items():
        jobs[f"derive {name}"] = partial(derive, primal, **options)
        jobs[f"verify {name}"] = partial(verify, primal, dual, **options)
    for name, job in jobs.items():
        seconds = []
        for _ in range(3):
            started = time.perf_counter()
            job()
            seconds.append(time.perf_counter() - started)
        print(f"{name:<44}{np.median(seconds):6.2f} s")
    return True


if __name__ == "__main__":
    warnings.simplefilter("ignore")  # CVXPY's, about the mutants that it solves inaccurately
    parts = {"seeds": seeds, "pairs": pairs, "mutants": mutants, "timings": timings}
    results = [parts[name]() for name in sys.argv[1:] or parts]
    sys.exit(0 if all(results) else 1)
