"""A verdict that turns on what a name stands for is inconclusive, until the line that it gives is added."""

import re

import cvxpy as cp
import numpy as np
import pytest
from pairs import PAIRS
from test_proofs import boxed

from cvxreg import InputError, verify, verify_file, verify_kernel


def lines(outcome):
    """The options that an inconclusive outcome offers."""
    assert outcome.verdict == "inconclusive" and not outcome.proven, outcome
    return [eval(f"dict({line})") for line in re.findall(r"add (.*?\})\.(?: |$)", outcome.summary)]


def test_a_weight_may_be_one_number_or_one_for_each_row():
    def primal(X, y, s):
        return cp.Minimize(cp.sum(cp.multiply(s, cp.abs(y - X @ cp.Variable(X.shape[1])))))

    def dual(X, y, s):
        u = cp.Variable(len(y))
        return cp.Maximize(y @ u), [X.T @ u == 0, cp.abs(u) <= np.mean(s)]

    vector, number = lines(verify(primal, dual))
    assert verify(primal, dual, **vector).verdict == "refuted" and verify(primal, dual, **number).proven


def test_a_default_is_varied():
    def primal(X, y, lam=1.0):
        w = cp.Variable(X.shape[1])
        return cp.Minimize(cp.sum_squares(y - X @ w) / 2 + lam * cp.norm1(w))

    def dual(X, y):
        u = cp.Variable(len(y))
        return cp.Maximize(y @ u - cp.sum_squares(u) / 2), [cp.abs(X.T @ u) <= 1]

    varied, fixed = lines(verify(primal, dual))
    assert verify(primal, dual, **varied).verdict == "refuted" and verify(primal, dual, **fixed).proven


def test_a_dual_that_was_never_kernelised():
    def primal(K, y):
        c = cp.Variable(len(y))
        return cp.Minimize(cp.sum_squares(y - K @ c) + c @ K @ c)

    def dual(X, y):
        u = cp.Variable(len(y))
        return cp.Maximize(2 * y @ u - u @ u - cp.sum_squares(X.T @ u))

    any_kernel, linear = lines(verify(primal, dual))
    assert verify(primal, dual, **any_kernel).verdict == "refuted" and verify(primal, dual, **linear).proven


def test_labels_are_asked_for():
    primal, dual, _ = PAIRS["svm"]
    relations = {"b": lambda X, y, C, alpha, w: np.mean((y - X @ w)[(alpha > 0) & (alpha < C)])}
    assert lines(verify(primal, dual, relations)) == [{"parameters": {"y": {-1, 1}}}]


def test_full_rank_is_asked_for():
    relations = {"w": lambda X, y: np.linalg.inv(X.T @ X) @ X.T @ y}

    def primal(X, y):
        w = cp.Variable(X.shape[1])
        return cp.Minimize(cp.sum_squares(y - X @ w))

    (line,) = lines(verify(primal, relations=relations))
    assert line == {"parameters": {"X": "full-rank"}} and verify(primal, relations=relations, **line).ok


def test_a_whole_degree_is_asked_for():
    def kernel(x, z, degree):
        return (x @ z + 1) ** degree

    assert verify_kernel(kernel, **lines(verify_kernel(kernel))[0]).ok


@pytest.mark.parametrize("bound", [lambda C, y: min(C, 25), lambda C, y: C * min(len(y), 15) / len(y)])
def test_parameters_and_sizes_are_drawn_widely(bound):
    assert verify("svr", boxed(bound), shrink=False).verdict == "refuted"


def test_shapes_are_inferred_and_stated():
    primal, dual, _ = PAIRS["linear_programme"]
    outcome = verify(primal, dual)
    assert outcome.proven and outcome.names == {
        "A": "a matrix of m × n",
        "b": "a vector of length m",
        "c": "a vector of length n",
    }


@pytest.mark.parametrize(
    "text", ["primal = 'svr'\n", "def my_dual(X): ...\n", "relations2 = {'w': lambda u: u}\n"]
)
def test_a_claim_that_no_check_uses_is_an_error(tmp_path, text):
    (path := tmp_path / "homework.py").write_text(f"{text}def kernel(x, z):\n    return x @ z\n")
    with pytest.raises(InputError, match="no check uses"):
        verify_file(path)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"shapes": {"z": "n"}}, "Unknown argument"),
        ({"shapes": {"y": "2n"}}, "must be a size"),
        ({"shapes": ["n"]}, "must be a dict"),
        ({"parameters": {"X": "tall"}}, "full-rank"),
        ({"parameters": {"X": "psd"}}, "shape for that"),
        ({"parameters": {"lam": "psd"}}, "shape for that"),
    ],
)
def test_bad_declarations(options, message):
    with pytest.raises(InputError, match=message):
        verify("ridge", **options)
