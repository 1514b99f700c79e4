"""The bounds of a general problem, held against its optimum in exact arithmetic."""

import math
from fractions import Fraction
from itertools import combinations

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import cvxreg
from cvxreg.general.admission import admitted
from cvxreg.general.bounds import proof
from cvxreg.general.definite import least_eigenvalue
from cvxreg.general.lowering import lowered
from cvxreg.general.scaling import Found
from cvxreg.general.witness import Witness, by_solving

exact = np.vectorize(Fraction, otypes=[object])


def solved(K, right):
    """Gauss–Jordan. None if K is singular."""
    rows = np.column_stack([K, right])
    for k in range(len(rows)):
        if not (pivots := [i for i in range(k, len(rows)) if rows[i, k]]):
            return None
        rows[[k, pivots[0]]] = rows[[pivots[0], k]]
        rows[k] /= rows[k, k]
        others = np.arange(len(rows)) != k
        rows[others] -= np.outer(rows[others, k], rows[k])
    return rows[:, -1]


def optimum(P, q, G, h, equalities):
    """Of ½xᵀPx + qᵀx with Gx ≤ h, the first rows as equalities: the least over every set of tight rows."""
    n, values = len(q), []
    for count in range(n + 1 - equalities):
        for tight in combinations(range(equalities, len(h)), count):
            rows = [*range(equalities), *tight]
            K = np.block([[P, G[rows].T], [G[rows], exact(np.zeros((len(rows), len(rows))))]])
            if (found := solved(K, np.append(-q, h[rows]))) is not None and (G @ found[:n] <= h).all():
                values.append(found[:n] @ P @ found[:n] / 2 + q @ found[:n])
    return min(values)


def drawn(seed, kind, offset):
    """A problem whose coefficients CVXPY has to round, and its exact optimum."""
    rng = np.random.default_rng(seed)
    A, B, y, c = rng.normal(size=(4, 2)), rng.normal(size=(2, 2)), rng.normal(size=4), rng.normal(size=2)
    x, shift, equalities = cp.Variable(2, name="x"), offset * rng.normal(size=2), seed % 2
    G, h = np.vstack([rng.normal(size=(2, 2)), np.eye(2), -np.eye(2)]), rng.uniform(0.3, 1, 6)
    h[0] *= 1 - equalities
    u = B @ (x - shift) / 3  # the exact problem is in u
    constraints = [G[0] @ u == h[0] if equalities else G[0] @ u <= h[0], G[1:] @ u <= h[1:]]
    if kind == "linear":
        objective, P, q, constant = c @ u, 0 * exact(B), exact(c), 0
    else:
        objective, P, q = cp.sum_squares(A @ u - y) / 2, exact(A).T @ exact(A), -exact(y) @ exact(A)
        constant = exact(y) @ exact(y) / 2
    best = optimum(P, q, exact(G), exact(h), equalities) + constant
    return cp.Problem(cp.Minimize(objective), constraints), best


problems = st.integers(0, 10**6), st.sampled_from(["linear", "squares"]), st.sampled_from([0, 1, 1e5])


@settings(max_examples=30)
@given(*problems)
def test_the_bounds_enclose_the_optimum(seed, kind, offset):
    problem, best = drawn(seed, kind, offset)
    certificate = cvxreg.solve(problem)
    assert certificate.ok and Fraction(certificate.dual) <= best
    assert Fraction(certificate.proof.upper) >= best


@settings(max_examples=30)
@given(*problems)
def test_they_hold_for_any_point_and_any_witness(seed, kind, offset):
    problem, best = drawn(seed, kind, offset)
    program, rng = lowered(admitted(problem)), np.random.default_rng(seed)
    with np.errstate(all="ignore"):
        right = by_solving(program, np.zeros(len(program.q)), 1e-9)
        for size in 10.0 ** np.arange(-15, 1, 2):
            x = right.z[:2] + size * rng.normal(size=2)
            multipliers = right.multipliers * (1 + size * rng.normal(size=len(program.b)))
            found = Found(right.z + size * rng.normal(size=len(right.z)), multipliers)
            bounds = proof(program, program.point({"x": x}), Witness.of(program, found))
            assert math.isnan(bounds.lower) or Fraction(bounds.lower) <= best
            assert math.isnan(bounds.upper) or Fraction(bounds.upper) >= best


def bounds_from(problem, x, multipliers):
    """With a witness that is simply asserted."""
    program = lowered(admitted(problem))
    with np.errstate(all="ignore"):
        z = program.point({"x": x})
        return proof(program, z, Witness.of(program, Found(z, np.array(multipliers, float))))


def test_a_wrong_witness_never_overstates_the_optimum():
    x = cp.Variable(name="x")
    # What is left of the gradient acts over the whole box, or until the curvature stops it.
    assert bounds_from(cp.Problem(cp.Minimize(-x), [x >= 0, x <= 9]), 0.0, [0, 0]).lower <= -9
    assert bounds_from(cp.Problem(cp.Minimize(cp.square(x) - 2 * x)), 0.0, []).lower <= -1
    # No repair may take a multiplier below zero.
    assert math.isnan(bounds_from(cp.Problem(cp.Minimize(-x), [x >= 0]), 1.0, [1e-3]).lower)


@pytest.mark.parametrize("sign", [1, -1])
def test_constants_that_cancel_are_allowed_for(sign):
    x, far = cp.Variable(name="x"), 1e9 + 1
    problem = cp.Problem(cp.Minimize(sign * x), [sign * ((x + far) * 0.1 - far * 0.1) >= 0.5])
    best = (Fraction(0.5) + sign * (Fraction(far * 0.1) - Fraction(far) * Fraction(0.1))) / Fraction(0.1)
    bounds = bounds_from(problem, sign * 5.0, [10])
    assert best != 5 and Fraction(bounds.lower) <= best <= Fraction(bounds.upper)


def test_a_box_gives_a_bound_where_many_points_are_optimal():
    x = cp.Variable(4, nonneg=True)
    certificate = cvxreg.solve(cp.Problem(cp.Maximize(x[0] + x[1]), [cp.sum(x) == 1]))
    assert certificate.proven and certificate.primal <= 1 <= certificate.dual < 1 + 1e-6
    assert certificate.verdict.startswith("Proven") and "proven upper bound" in str(certificate)


def test_a_direction_with_no_curvature_and_no_limit_gives_none():
    x = cp.Variable(2)
    certificate = cvxreg.solve(cp.Problem(cp.Minimize(cp.square(x[0] + x[1] - 1) + cp.square(x[0] + x[1]))))
    assert certificate.ok and not certificate.proven and math.isnan(certificate.dual)
    assert certificate.verdict.startswith("Checked")


def test_constraints_that_conflict_by_a_rounding_give_no_upper_bound():
    x = cp.Variable(2, value=[0.1, 0.2])
    problem = cp.Problem(cp.Minimize(cp.sum_squares(x - 1)), [x == [0.1, 0.2], cp.sum(x) == 0.1 + 0.2])
    certificate = cvxreg.check_kkt(problem)
    assert certificate.ok and math.isfinite(certificate.dual) and not certificate.proven


def test_a_singular_form_is_named_as_a_premise():
    x, v = cp.Variable(3, bounds=[0, 1]), np.array([0.1, 0.7, -0.3])
    certificate = cvxreg.solve(cp.Problem(cp.Minimize(cp.quad_form(x, np.outer(v, v)) - cp.sum(x))))
    assert certificate.proven and "taken to be semidefinite" in certificate.verdict


@pytest.mark.parametrize("n", [3, 200])
@pytest.mark.parametrize("least", [0.5, 1e-3, 1e-6, 1e-10, 0, -1e-13])
def test_the_least_eigenvalue_is_never_overstated(n, least):
    path = sparse.diags_array([np.ones(n - 1)] * 2, offsets=[-1, 1]) / (2 * math.cos(math.pi / (n + 1)))
    found = least_eigenvalue(sparse.csr_array(sparse.eye_array(n) - (1 - least) * path), 0.0)
    assert found <= max(least, 0) and (found > 0) == (least > 0)
    assert least_eigenvalue(sparse.csr_array(sparse.eye_array(n) - (1 - least) * path), 0.5) == 0
