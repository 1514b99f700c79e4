"""Rebuild every reference report, and the manual's figures:  python reports/regenerate.py"""

import runpy
import tempfile
from contextlib import chdir, suppress
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import cvxreg
from cvxreg.cli import main
from cvxreg.cli.demo import comparisons
from cvxreg.data.dataset import dataset
from cvxreg.data.design import load
from cvxreg.report import plotting
from cvxreg.report.figures import diagnostics, fits
from cvxreg.saving import PAGE_WIDTH

HERE = Path(__file__).resolve().parent
PROBLEMS, DOCS = HERE.parent / "problems", HERE.parent / "docs"
run_examples = runpy.run_path(DOCS / "manual.py")["run_examples"]


def reports():
    document = comparisons(repeats=None)[-1].document()
    document.save(HERE / "comparison.pdf")
    document.figures(PAGE_WIDTH)["fit"].savefig(HERE / "fit.png", dpi=110)
    cvxreg.verify_file(PROBLEMS / "mistakes" / "svr_lost_equality.py").save(HERE / "refutation.pdf")
    cvxreg.derive("svr").save(HERE / "derivation.pdf")
    for study in sorted(PROBLEMS.glob("studies/*.toml")):
        cvxreg.run_study(study, study.stem).save(HERE / f"{study.stem}.pdf")


def command(arguments):
    with suppress(SystemExit):
        main(arguments)


def tutorials():
    names = run_examples(DOCS / "tutorial-svr.md", command)
    drawn = names["result"].figures(PAGE_WIDTH)
    figures = {name: drawn[name] for name in ("slackness", "kkt-residuals")}
    curves = {
        label: lambda x, model=names[name]: model.predict(np.column_stack([x, x**2]))
        for label, name in (("least squares", "squares"), ("ε-SVR", "model"))
    }
    data = dataset(names["table"][["x"]], names["y"])
    figures["squares-and-svr"] = plotting.draw(partial(fits.curves, data, curves), PAGE_WIDTH)

    run_examples(DOCS / "tutorial-table.md", command)
    sales = load("sales.csv", "price")
    fitted = cvxreg.LeastSquares().fit(sales.X, sales.y).predict(sales.X)
    figures["residuals"] = plotting.draw(partial(diagnostics.residuals, sales.y, fitted, "price"), PAGE_WIDTH)
    command(["fit", "sales.csv", "--target", "price", "--model", "svr", "--tune", "--report", "fit.json"])
    tried = pd.DataFrame(pd.read_json("fit.json", typ="series")["tuning"]["tried"]).drop(columns="estimated")
    figures["validation"] = plotting.draw(partial(diagnostics.validation, tried, "RMSE"), PAGE_WIDTH)
    for name, figure in figures.items():
        figure.savefig(DOCS / "figures" / f"{name}.png", dpi=110)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        reports()
        tutorials()
