"""What to run: experiment files, their grids, and the variants that they list."""
