"""How reliable and how quick `verify` is: many seeds, mechanical mutants, and the time to a verdict.

python benchmarks/verify.py [seeds] [mutants] [timings]
"""

import runpy
import sys
import time
from collections import Counter
from itertools import combinations
from pathlib import Path

import cvxpy as cp
import numpy as np

from cvxreg.derivations import verify, verify_file
from cvxreg.derivations.duals.duality import paired_source
from cvxreg.derivations.statements import build

PROBLEMS = Path(__file__).resolve().parents[1] / "problems"
RIGHT, WRONG = (sorted((PROBLEMS / folder).glob("*.py")) for folder in ("derivations", "mistakes"))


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


def mutations(statement, scalars):
    """Each mutation's kind, a change of the arguments, and a change of the terms and constraints."""

    def scaled(index, factor):
        return lambda terms, rules: ([factor * t if i == index else t for i, t in enumerate(terms)], rules)

    def replaced(index, new):
        return lambda terms, rules: (terms, [*rules[:index], *new(rules[index]), *rules[index + 1 :]])

    for index in range(len(statement.terms())):
        yield "flip a sign", {}, scaled(index, -1)
        yield from (("scale a term", {}, scaled(index, factor)) for factor in (2, 0.5, 1.05))
    for index, constraint in enumerate(statement.constraints.values()):
        yield "drop a constraint", {}, replaced(index, lambda old: [])
        if isinstance(constraint, cp.constraints.Inequality):
            yield "flip a constraint", {}, replaced(index, lambda old: [old.args[1] <= old.args[0]])
            if constraint.args[1].is_constant():
                yield "scale a bound", {}, replaced(index, lambda old: [old.args[0] <= 2 * old.args[1]])
    for first, second in combinations(scalars, 2):
        yield "swap two parameters", {first: second, second: first}, lambda *unchanged: unchanged


def mutant(dual, swap, change):
    def mutated(**arguments):
        stated = build(dual, {name: arguments[swap.get(name, name)] for name in arguments})
        terms, constraints = change(stated.terms(), list(stated.constraints.values()))
        names = list(stated.constraints) if len(constraints) == len(stated.constraints) else []
        return cp.Maximize(sum(terms)), dict(zip(names, constraints, strict=True)) if names else constraints

    mutated.__wrapped__ = dual  # so that it takes the same arguments
    return mutated


def answer_changes(dual, mutated, source):
    """Judged without `verify`: solve both duals on other instances, and compare values and maximisers."""
    for instance in source.draw(seed=999, count=60):
        statements = [build(function, instance.arguments) for function in (dual, mutated)]
        problems = [statement.problem() for statement in statements]
        right, wrong = (problem.solve("CLARABEL") for problem in problems)
        if not np.isclose(right, wrong, rtol=1e-5, atol=1e-6):
            return True
        for name, variable in statements[0].variables.items():
            variable.value = variable.project(statements[1].variables[name].value)
        if not np.isclose(problems[0].objective.value, right, rtol=1e-3, atol=1e-4):
            return True
    return False


def mutants():
    """A mutant that changes the answer must be refuted, and one that does not must hold."""
    counts, passed = Counter(), True
    for path in RIGHT:
        names = runpy.run_path(str(path))
        if "dual" not in names:
            continue
        primal, dual, parameters = names["primal"], names["dual"], names.get("parameters", {})
        source, _ = paired_source(primal, dual, parameters, None)
        sample = next(source.draw(0, 1)).arguments
        for kind, swap, change in mutations(build(dual, sample), source.scalars):
            mutated = mutant(dual, swap, change)
            stated = build(mutated, sample)
            # A relation that reads the multiplier of a dropped constraint goes with it.
            lost = {*build(dual, sample).constraints} - {*stated.constraints}
            relations = {name: rule for name, rule in names["relations"].items() if name not in lost}
            outcome = verify(primal, mutated, relations, parameters, shrink=False)
            if stated.nonconvex() is not None:
                truth, expected = "not convex", "inconclusive"
            elif answer_changes(dual, mutated, source):
                truth, expected = "answer changed", "refuted"
            else:
                truth, expected = "answer unchanged", "holds"
            named = any(finding.kind != "unexplained" for finding in outcome.findings)
            counts[truth, outcome.verdict + ", cause named" * named, kind] += 1
            if outcome.verdict != expected:
                passed = False
                print(f"{path.name}, {kind}, {truth}: {outcome}")
    for (truth, verdict, kind), count in sorted(counts.items()):
        print(f"{truth:<18}{verdict:<24}{kind:<22}{count:>4}")
    print(f"{counts.total()} mutants")
    return passed


def timings():
    """The targets are 3 s for a worked derivation, and 10 s for a mistake, diagnosed and shrunk."""
    passed = True
    for paths, target in ((RIGHT, 3), (WRONG, 10)):
        for path in paths:
            started = time.perf_counter()
            verdict = verify_file(path).verdict
            seconds = time.perf_counter() - started
            passed &= seconds < target
            print(
                f"{path.parent.name + '/' + path.name:<44}{verdict:<10}{seconds:6.2f} s (target {target} s)"
            )
    return passed


if __name__ == "__main__":
    parts = {"seeds": seeds, "mutants": mutants, "timings": timings}
    results = [parts[name]() for name in sys.argv[1:] or parts]
    sys.exit(0 if all(results) else 1)
