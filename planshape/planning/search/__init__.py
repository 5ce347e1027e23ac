"""The built-in searches, with their state space and heuristics."""
