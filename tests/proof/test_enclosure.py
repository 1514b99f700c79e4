"""Every bound is held against 200-digit arithmetic with no slack, at the solver's point and near it."""

from dataclasses import replace

import numpy as np
import pytest
from awkward import KINDS, MODELS, draw
from exact import Exact, faults
from scipy import sparse

from cvxreg import fitting
from cvxreg.data import dataset as datasets
from cvxreg.data.dataset import dataset
from cvxreg.proof.answer import Point
from cvxreg.proof.certify import certify

# Where a few rows' columns agree in all but their last digits, an honest failure is allowed.
MAY_FAIL = ("fill values", "close columns", "timestamps", "offset")


def answers(estimator, X, y, weights, solver="native"):
    """The solver's own first."""
    model, settings = estimator.set_params(solver=solver).specification()
    problem, rng = model.bind(dataset(X, y, weights)), np.random.default_rng(0)
    if (answer := fitting.solve(problem, settings).answer) is None:
        return []
    found, point = [answer], answer.start()
    if solver != "native":
        return found
    for size in (1e-15, 1e-9, 1e-3):
        w, u = (
            None if part is None else part * (1 + size * rng.normal(size=len(part)))
            for part in (point.w, point.u)
        )
        found.append(certify(problem, replace(point, w=w, u=u, b=None), 1e-6))
    if point.w is not None:  # the exact answer to a problem that lacks a column meets all but one condition
        for j in (0, X.shape[1] - 1):
            other = model.bind(dataset(X[:, np.delete(np.arange(X.shape[1]), j)], y, weights))
            if short := fitting.solve(other, settings).answer:
                found.append(
                    certify(problem, Point(np.insert(short.predictor.coef, j, 0), short.multipliers), 1e-6)
                )
    return found


def assert_enclosed(estimator, X, y, weights, found):
    exact = Exact(estimator, X, y, weights)
    optimum = exact.optimum()
    assert [faults(exact, optimum, answer, X) for answer in found] == [[]] * len(found)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("model", MODELS)
def test_native_answers(model, kind):
    for seed in range(3):
        case = draw(model, kind, seed)
        assert_enclosed(*case, found := answers(*case))
        assert kind in MAY_FAIL or found[0].certificate.ok


@pytest.mark.parametrize("model", MODELS)
def test_each_solvers_answers(model, solver):
    certified = 0
    for kind in ("ordinary", "offset", "far rows", "large column", "repeats", "ties", "exact", "wide"):
        case = draw(model, kind, 7)
        assert_enclosed(*case, found := answers(*case, solver))
        certified += sum(answer.certificate.ok for answer in found)
    assert certified >= 4


@pytest.mark.parametrize("model", MODELS)
def test_sparse_arithmetic(model, monkeypatch):
    monkeypatch.setattr(datasets, "SMALL", 0)
    for kind in KINDS:
        estimator, X, y, weights = draw(model, kind, 8)
        X = sparse.csr_array(X)
        assert dataset(X, y).is_sparse
        assert_enclosed(estimator, X, y, weights, found := answers(estimator, X, y, weights))
        assert kind in MAY_FAIL or found[0].certificate.ok


@pytest.mark.parametrize("claim", ["primal", "dual", "excess", "scale"])
def test_the_reference_catches_a_false_claim(claim):
    estimator, X, y, weights = draw("svr", "ordinary", 0)
    answer, exact = answers(estimator, X, y, weights)[0], Exact(estimator, X, y, weights)
    proof = answer.certificate
    wrong = {
        "primal": proof.primal * (1 - 1e-9),
        "dual": proof.dual * (1 + 1e-9),
        "excess": 0.0,
        "scale": 2 * proof.primal,
    }
    assert faults(
        exact, exact.optimum(), replace(answer, certificate=replace(proof, **{claim: wrong[claim]})), X
    )
