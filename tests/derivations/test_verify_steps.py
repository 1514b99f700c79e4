import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cvxreg.derivations import verify_chain, verify_derivative, verify_kernel, verify_update
from cvxreg.derivations.instances import Source
from cvxreg.errors import InputError

THETA = {"theta": "p"}


def kinds(outcome):
    return [finding.kind for finding in outcome.findings]


def cost(X, y, theta, lam):
    return (np.sum((X @ theta - y) ** 2) + lam * theta[1:] @ theta[1:]) / (2 * len(y))


def gradient(X, y, theta, lam):
    return (X.T @ (X @ theta - y) + lam * np.r_[0, theta[1:]]) / len(y)


@pytest.mark.parametrize(
    ("function", "derivative"),
    [
        (cost, gradient),
        (lambda X, y, theta: np.abs(y - X @ theta).sum(), lambda X, y, theta: -X.T @ np.sign(y - X @ theta)),
        (
            lambda X, theta: np.logaddexp(0, X @ theta).sum(),
            lambda X, theta: X.T @ (1 / (1 + np.exp(-X @ theta))),
        ),
        (lambda X, theta: X @ theta**2, lambda X, theta: 2 * X * theta),
    ],
    ids=["ridge", "kinks", "logistic", "jacobian"],
)
def test_right_derivatives_hold(function, derivative):
    assert verify_derivative(function, derivative, shapes=THETA).verdict == "holds"


@pytest.mark.parametrize(
    ("derivative", "kind"),
    [
        (lambda X, y, theta, lam: -gradient(X, y, theta, lam), "sign"),
        (lambda X, y, theta, lam: len(y) * gradient(X, y, theta, lam), "factor"),
        (lambda X, y, theta, lam: (X.T @ (X @ theta - y) + lam * theta) / len(y), "entries"),
        (lambda X, y, theta: X @ theta - y, "shape"),
        (lambda X, y, theta: gradient(X, y, theta, 1.0), "dependence"),
    ],
)
def test_wrong_derivatives_are_explained(derivative, kind):
    outcome = verify_derivative(cost, derivative, shapes=THETA)
    assert outcome.verdict == "refuted" and kind in kinds(outcome), outcome


def test_a_derivative_in_a_matrix():
    def function(X, W):
        return np.sum((X @ W) ** 2)

    shapes = {"W": ("p", 2)}
    assert verify_derivative(function, lambda X, W: 2 * X.T @ X @ W, shapes=shapes).verdict == "holds"
    assert verify_derivative(function, lambda X, W: X.T @ X @ W, shapes=shapes).verdict == "refuted"


def test_updates():
    def step(sign):
        return lambda X, y, theta, lam, eta: theta + sign * eta * gradient(X, y, theta, lam)

    assert verify_update(cost, step(-1), shapes=THETA).verdict == "holds"
    assert kinds(verify_update(cost, step(1), shapes=THETA)) == ["sign"]
    with pytest.raises(InputError, match="step size"):
        verify_update(cost, lambda theta: theta, shapes=THETA)


@settings(max_examples=15)
@given(st.integers(2, 11), st.floats(1e-3, 10), st.integers(0, 1000))
def test_the_first_wrong_line_is_marked(wrong, slip, seed):
    def line(number):
        return lambda y: (
            (y + number).sum() - number * len(y) + (slip * np.abs(y).sum() if number >= wrong else 0)
        )

    outcome = verify_chain([line(number) for number in range(1, 12)], seed=seed)
    assert outcome.summary.startswith(f"line {wrong} is the first")


def test_a_chain_needs_its_assumptions():
    chain = [lambda y, u, b: u @ (y - b), lambda y, u: u @ y]
    shapes = {"u": "n", "b": ()}
    assert verify_chain(chain, [lambda u: u.sum()], shapes).verdict == "holds"
    assert verify_chain(chain, [], shapes).verdict == "refuted"
    assert verify_chain(chain, [lambda u: u.sum() - 1], shapes).verdict == "refuted"
    assert verify_chain(chain, [lambda u: u.sum(), lambda u: u.sum() - 1], shapes).verdict == "inconclusive"


def test_a_line_may_be_zero_and_an_assumption_curved():
    assert verify_chain([gradient, lambda: 0], [gradient], THETA).verdict == "holds"
    assert verify_chain([gradient, lambda: 1e-3], [gradient], THETA).verdict == "refuted"
    chain = [lambda u, y: np.sum((u - y) ** 2), lambda u, y: 1 - 2 * u @ y + y @ y]
    assert verify_chain(chain, [lambda u: (u @ u, 1)], {"u": "n"}).verdict == "holds"


@pytest.mark.parametrize(
    ("kernel", "parameters", "verdict"),
    [
        (lambda x, z, c, degree: (x @ z + c) ** degree, {"degree": {2, 3}}, "holds"),
        (lambda X, Z: X @ Z.T, None, "holds"),
        (lambda X, gamma: np.exp(-gamma * np.abs(X[:, None] - X).sum(axis=2)), None, "holds"),
        (lambda x, z, c: (x @ z - c) ** 2, None, "refuted"),
        (lambda x, z, gamma: np.tanh(gamma * x @ z + 1), None, "refuted"),
        (lambda x, z: x @ z + x[0], None, "refuted"),
    ],
)
def test_kernels(kernel, parameters, verdict):
    assert verify_kernel(kernel, parameters).verdict == verdict


@given(st.integers(0, 10**6))
def test_instances_leave_mistakes_nowhere_to_hide(seed):
    drawn = [one.arguments for one in Source(("X", "y", "C", "lam", "nu"), {"nu": (0, 1)}).draw(seed, 28)]
    assert all(abs(np.log(one["C"])) > 0.4 and abs(np.log(one["C"] / one["lam"])) > 0.3 for one in drawn)
    assert len({(one["C"] > 1, one["lam"] > 1) for one in drawn}) == 4
    assert all(0 < one["nu"] < 1 for one in drawn)
    assert any(len(one["X"]) < len(one["X"].T) for one in drawn)
    assert any(len(np.unique(one["X"], axis=0)) < len(one["X"]) for one in drawn)
