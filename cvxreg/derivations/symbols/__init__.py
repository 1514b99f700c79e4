"""Statements as formulas: read from CVXPY, differentiated, and written down."""
