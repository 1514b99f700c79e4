"""The KKT conditions of any convex CVXPY problem."""
