"""Rebuild every reference report, and the README's figure:  python reports/regenerate.py"""

import tempfile
from pathlib import Path

import cvxreg
from cvxreg.cli.demo import comparisons

HERE = Path(__file__).parent
PROBLEMS = HERE.parent / "problems"

if __name__ == "__main__":
    document = comparisons()[-1].document()
    document.save(HERE / "comparison.pdf")
    document.figures(width=6.5)["fit"].savefig(HERE / "fit.png", dpi=110)
    cvxreg.verify_file(PROBLEMS / "mistakes" / "svr_lost_equality.py").save(HERE / "refutation.pdf")
    cvxreg.derive("svr").save(HERE / "derivation.pdf")
    for study in sorted(PROBLEMS.glob("studies/*.toml")):
        with tempfile.TemporaryDirectory() as folder:
            cvxreg.run_study(study, folder).save(HERE / f"{study.stem}.pdf")
