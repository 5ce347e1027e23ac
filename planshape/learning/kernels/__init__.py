"""Numba kernels: everything that runs at each step."""
