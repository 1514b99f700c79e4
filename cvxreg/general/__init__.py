"""Any convex CVXPY problem: rescale, solve and check. Only this part uses CVXPY's inner names."""
