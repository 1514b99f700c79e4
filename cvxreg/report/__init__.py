"""Reports: what they hold, their figures and formulas, and how they are written."""
