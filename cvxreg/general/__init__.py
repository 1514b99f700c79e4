"""Any convex CVXPY problem: rescale, solve and check."""
