"""Faster stand-ins for torch operations: Numba and oneDNN on a CPU, and Triton on a GPU."""
