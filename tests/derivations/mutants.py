"""Wrong duals, made by changing the source of right ones, and a judge of them that does not use `verify`."""

import ast
import copy
import inspect
import textwrap

import cvxpy as cp
import numpy as np

from cvxreg.derivations.calling import build
from cvxreg.general.statement import factored

_OPPOSITE = {ast.Add: ast.Sub, ast.Sub: ast.Add, ast.LtE: ast.GtE, ast.GtE: ast.LtE, ast.Eq: ast.LtE}
_CONFUSED = {"sum_squares": "norm1", "norm_inf": "norm1", "norm1": "norm_inf", "sigma_max": "normNuc"}


def _changes(node):
    """What might be written in the place of a node."""
    if isinstance(node, ast.BinOp) and type(node.op) in _OPPOSITE:
        yield ast.BinOp(node.left, _OPPOSITE[type(node.op)](), node.right)
        yield node.left
    elif isinstance(node, ast.BinOp) and isinstance(node.op, ast.Div):
        yield node.left
    elif isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult):
        yield ast.BinOp(ast.Constant(2), ast.Mult(), node)
    elif isinstance(node, ast.Compare) and type(node.ops[0]) in _OPPOSITE:
        yield ast.Compare(node.left, [_OPPOSITE[type(node.ops[0])]()], node.comparators)
        yield ast.Compare(node.left, node.ops, [ast.BinOp(ast.Constant(2), ast.Mult(), node.comparators[0])])
        yield ast.List([], ast.Load())
    elif isinstance(node, ast.Attribute) and node.attr in _CONFUSED:
        yield ast.Attribute(node.value, _CONFUSED[node.attr], ast.Load())
    elif isinstance(node, ast.keyword) and node.arg == "nonneg":
        yield ast.keyword("nonneg", ast.Constant(False))


def _mutated(tree, rng):
    tree = copy.deepcopy(tree)
    options = [(node, change) for node in ast.walk(tree) for change in _changes(node)]
    old, new = options[rng.integers(len(options))]

    class Replacer(ast.NodeTransformer):
        def visit(self, node):
            return new if node is old else self.generic_visit(node)

    return ast.parse(ast.unparse(Replacer().visit(tree)))


def mutant(dual, rng, slips=1):
    """The function with some slips in it, and its source."""
    tree = ast.parse(textwrap.dedent(inspect.getsource(dual)))
    tree.body[0].decorator_list = []
    for _ in range(slips):
        tree = _mutated(tree, rng) if any(True for node in ast.walk(tree) for _ in _changes(node)) else tree
    scope = dict(dual.__globals__)
    exec(source := ast.unparse(tree), scope)
    return scope[dual.__name__], source


def least(statement):
    """Its optimum as a minimisation, by CVXPY alone."""
    statement = statement.rewritten(factored)
    objective = cp.Minimize(statement.sense * statement.objective)
    return cp.Problem(objective, list(statement.constraints.values())).solve("CLARABEL")


def effect(dual, mutated, instances):
    """Whether the optimum is "changed" on some instance, "unchanged", or the mutant is "broken"."""
    for instance in instances:
        try:
            right = least(build(dual, instance.arguments))
        except (cp.SolverError, ValueError):
            continue
        try:
            statement = build(mutated, instance.arguments)
            if statement.nonconvex() is not None or not statement.variables:
                return "broken"
            wrong = least(statement)
        except cp.SolverError:
            continue
        except ValueError:
            return "broken"
        if np.isfinite(right) and not np.isclose(right, wrong, rtol=1e-3, atol=1e-5):
            return "changed"
    return "unchanged"
