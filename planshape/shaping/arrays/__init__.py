"""The parts of the array tracker, written once for NumPy, PyTorch and JAX."""
