"""Solvers propose points; none of them is trusted."""
