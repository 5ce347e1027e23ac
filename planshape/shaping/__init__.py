"""The subgoal graph, the compiled plan and its file, the tracker and the potentials."""

MEASURES = ("plan", "landmarks", "distance")
"""The measures of progress."""
