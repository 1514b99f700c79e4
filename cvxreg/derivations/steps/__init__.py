"""Checks of single steps: derivatives, update rules, chains, equivalent primals and kernels."""
