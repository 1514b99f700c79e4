"""Studies: one file that regenerates every table and figure."""

from cvxreg.studies.results import StudyResult
from cvxreg.studies.running import run_study

__all__ = ["StudyResult", "run_study"]
