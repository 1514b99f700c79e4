"""A model that the user states in CVXPY, made to work wherever a built-in one does."""
