"""Numba kernels that stand in for chains of small torch operations on a CPU."""
