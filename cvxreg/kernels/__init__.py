"""Kernels: Gram blocks, factors and matrix-free products."""
