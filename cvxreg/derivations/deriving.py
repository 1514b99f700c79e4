"""`derive`: the dual of a primal, as a textbook would print it."""

from __future__ import annotations

import inspect
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from cvxreg.derivations.calling import Function, UserCodeError, defaulted, signature
from cvxreg.derivations.docstrings import documented
from cvxreg.derivations.duals.claims import Claim, NotConvexError
from cvxreg.derivations.duals.proof import assumptions
from cvxreg.derivations.instances import Instances
from cvxreg.derivations.outcome import taken_to_be
from cvxreg.derivations.pairing import (
    builder,
    checked_parameters,
    model_derivation,
    not_convex,
    paired_source,
)
from cvxreg.derivations.reading import compiled
from cvxreg.derivations.setting import Setting
from cvxreg.derivations.trials import search
from cvxreg.errors import InputError, NotCertifiedError
from cvxreg.files import StrPath, check_destination, write_atomically
from cvxreg.saving import Reportable
from cvxreg.symbolic import terms
from cvxreg.symbolic.normal import Algebra
from cvxreg.symbolic.notation import plain, spelled
from cvxreg.symbolic.programs import Program
from cvxreg.symbolic.python import IMPORTS, Python, quoted
from cvxreg.symbolic.shapes import UnreadableError
from cvxreg.symbolic.terms import Term
from cvxreg.symbolic.textbook import Working, derived
from cvxreg.symbolic.typesetting import GREEK, LaTeX, plain_program

SUFFIXES = (".pdf", ".png", ".html", ".tex", ".py", ".json")
_TESTED = 6  # instances on which a derived dual must have the primal's optimum


@dataclass(frozen=True, eq=False, repr=False)
class Derived(Reportable):
    """A dual with its working. A notebook shows it as mathematics.

    Attributes
    ----------
    dual : callable
        A statement of the primal's arguments. It returns the objective and the constraints.
    relations : dict
        For each of the primal's variables that has one, a function that recovers it, as `verify` takes them.
    assumptions : str
        When strong duality holds.
    names : dict
        What each argument was taken to be.
    """

    report = "derivation"
    working: Working
    setting: Setting
    kernel: bool = False

    @property
    def dual(self) -> Function:
        return self._compiled[0]

    @property
    def relations(self) -> dict[str, Function]:
        return self._compiled[1]

    @property
    def names(self) -> dict[str, str]:
        return self.setting.names

    @property
    def assumptions(self) -> str:
        return assumptions(self.working, self.setting, ["K = XXᵀ"] if self.kernel else [])

    @cached_property
    def program(self) -> Program:
        """The dual in symbols."""
        dual = self.working.dual
        return dual.mapped(lambda formula: terms.mapped(formula, _through_kernel)) if self.kernel else dual

    @property
    def equations(self) -> list[Term]:
        """The relations that are formulas."""
        variables = self.working.lagrangian.primal.variables
        return [terms.relation(variables[name], "=", value) for name, value in self.working.relations.items()]

    @cached_property
    def _compiled(self) -> tuple[Function, dict[str, Function]]:
        return compiled(f"{self.source()}\nboth = dual, relations", "both")

    def source(self) -> str:
        """A Python module that defines `dual` and `relations`."""
        setting, shapes = self.setting, dict(self.setting.shapes)
        given = signature(setting.statements["primal"])
        arguments = {name: default for name, default in given.items() if name in (*shapes, *setting.held)}
        variables = [*self.program.variables, *self.working.multipliers]
        formulas = Python(shapes, variables)
        if self.kernel:
            arguments = {"K" if name == "X" else name: default for name, default in arguments.items()}
            shapes["K"] = shapes.pop("X")[:1] * 2
        listed = [
            name if default is inspect.Parameter.empty else f"{name}={default!r}"
            for name, default in arguments.items()
        ]
        fixed = {**setting.held, **self.working.lagrangian.fixed_sizes}
        dual = Python(shapes, variables).statement("dual", ", ".join(listed), self.program, fixed)
        relations = {name: formulas.formula(value) for name, value in self.working.relations.items()}
        for name, sign in self.working.multipliers.items():
            if formulas.names["variable", name] == name:  # a relation's arguments are filled by name
                relations[name] = formulas.formula(terms.mul(terms.number(sign), terms.variable(name)))
        entries = "".join(f"    {quoted(name)}: {formula},\n" for name, formula in relations.items())
        return f"{IMPORTS}\n\n{dual}\n\nrelations = {{\n{entries}}}\n"

    def latex(self) -> str:
        """The dual, as mathematics that needs only amsmath."""
        return LaTeX().program(self.program)

    def save(self, path: StrPath, columns: Sequence[str] | None = None) -> Path:
        """Write the working as .pdf, .png, .html or .tex, or the result as .py or .json."""
        code = getattr(self.setting.statements["primal"], "__code__", None)
        path = check_destination(path, [code and code.co_filename], SUFFIXES)
        if path.suffix.lower() == ".py":
            return write_atomically(path, self.source().encode())
        return super().save(path, columns)

    def to_dict(self) -> dict[str, Any]:
        return {
            "dual": plain_program(self.program),
            "relations": [plain(equation) for equation in self.equations],
            "assumptions": self.assumptions,
            "names": self.names,
            "source": self.source(),
            "latex": self.latex(),
        }

    def _repr_latex_(self) -> str:
        return f"$${self.latex()}$$"

    def __repr__(self) -> str:
        recovered = [f"{'' if k else 'recovering':<12}{plain(e)}" for k, e in enumerate(self.equations)]
        notes = [textwrap.fill(note, 100) for note in (self.assumptions, taken_to_be(self.names))]
        return "\n".join([plain_program(self.program), *recovered, *notes])


@documented
def derive(
    primal: Function | str,
    parameters: Mapping[str, Any] | None = None,
    *,
    shapes: Mapping[str, Any] | None = None,
    instances: Instances = None,
    kernel: bool = False,
    seed: int = 0,
) -> Derived:
    """Derive the Lagrange dual of a primal, for all data and sizes, and test it on some.

    Parameters
    ----------
    primal : callable or str
        A function that states a problem in CVXPY, or the name of one of our models.
    $parameters
    $shapes
    $instances
    kernel : bool, default=False
        Whether to write ‖Xᵀa‖² as aᵀKa. The dual then takes K in the place of X.
    $seed

    Returns
    -------
    Derived
        The dual as mathematics and as code, with its working.

    Examples
    --------
    >>> import cvxreg
    >>> derived = cvxreg.derive("lasso")
    >>> print(derived)  # doctest: +ELLIPSIS
    maximise    yᵀu − (n/2)‖u‖²
    subject to  ‖Xᵀu‖∞ ≤ λ
                Σu = 0
    ...
    >>> derived.save("notes.pdf").name
    'notes.pdf'
    """
    parameters = checked_parameters(parameters)
    if isinstance(primal, str):
        derivation = model_derivation(primal)
        primal, parameters = derivation.primal, {**derivation.parameters, **parameters}
    setting = _setting(primal, parameters, shapes, instances, seed)
    claim = Claim(builder(primal), None)
    try:
        if "primal" not in setting.programs:
            claim.primal(next(setting.source.draw(seed, 1)))  # an error in the code is shown at its line
            raise UnreadableError(f"{setting.reasons['primal']}, for which we have no formula")
        working = derived(setting.programs["primal"], Algebra(setting.facts), setting.shapes)
    except UserCodeError as error:
        raise setting.explained(error) from None
    except UnreadableError as error:
        raise InputError(
            f"Cannot derive the dual: the primal has {error}. {taken_to_be(setting.names)}"
        ) from None
    if not working.dual.variables:
        raise InputError(
            "The primal has no constraint, and no atom of an expression, so its dual has no variable."
        )
    result = Derived(working, setting)
    _test(replace(claim, dual=builder(result.dual), relations=result.relations), setting)
    if not kernel:
        return result
    result = replace(result, kernel=True)
    if (
        "X" not in setting.shapes
        or "K" in setting.shapes
        or any(term.data == "X" for term in result.program.walk())
    ):
        raise InputError(
            "The dual has no kernel form: it must use X only in ‖Xᵀa‖², and must not take K already."
        )
    return result


def _setting(
    primal: Function, parameters: dict[str, Any], shapes: Any, instances: Instances, seed: int
) -> Setting:
    """The most general one in which the primal has a formula."""
    source, _ = paired_source(primal, None, parameters, shapes, instances)
    varied = {name: source.allowed(name) for name in defaulted(primal) if signature(primal)[name] >= 0}
    setting = Setting({"primal": primal}, source, seed)
    if instances is None and {*varied} - {*source.names}:
        wider = Setting({"primal": primal}, source.declaring(varied), seed)
        setting = wider if wider.programs else setting
    # In Ax − b, b may be a number or a vector. Textbooks keep Greek letters and C for numbers.
    for name, shape in setting.vectors().items():
        if name[0].islower() and spelled(name)[0] not in GREEK:
            wider = Setting(
                {"primal": primal}, setting.source.declaring({name: setting.sets[name]}, {name: shape}), seed
            )
            setting = wider if wider.programs else setting
    return setting


def _test(claim: Claim, setting: Setting) -> None:
    try:
        trials = search(claim.judge, setting.source, setting.seed, failures=1, count=_TESTED)
    except NotConvexError as error:
        if error.builder is claim.primal:
            raise InputError(not_convex("primal", error.instance, error.builder, setting)) from None
        raise NotCertifiedError(
            "CVXPY cannot see that the derived dual is convex, so it was not tested."
        ) from None
    if failed := [trial for trial in trials if trial.status == "fails"]:
        what = "have the primal's optimum" if failed[0].claim == "value" else f"recover {failed[0].claim}"
        raise NotCertifiedError(
            f"The derived dual does not {what} on a test instance, so it is withheld. "
            "Strong duality may fail."
        )
    if not any(trial.status == "agrees" for trial in trials):
        raise InputError(
            f"The dual could not be tested: {trials[0].remark if trials else 'there is no instance'}. "
            "Give instances on which the primal has a solution."
        )


def _through_kernel(term: Term) -> Term:
    inner = term.args[0] if term.op == "sum_squares" else term
    if inner is not term and inner.op == "matmul" and inner.ndim == 1:
        X, a = terms.transpose(inner.args[0]), inner.args[1]
        if (X.op, X.data) == ("symbol", "X"):
            return terms.reduction("quad_form", a, terms.symbol("K", a.shape * 2))
    return term
