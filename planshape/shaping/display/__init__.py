"""A graph of subgoals or landmarks for people to read: an outline, and its picture."""
