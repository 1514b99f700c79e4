"""Studies: one file that regenerates every table and figure. Tuning and held-out scores use the same runs."""

from cvxreg.studies.results import StudyResult
from cvxreg.studies.running import run_study
from cvxreg.studies.several import StudyResults

__all__ = ["StudyResult", "StudyResults", "run_study"]
