"""The explorer: it learns a graph of the world, and walks to the actions that it has not tried.

If the plan says "key, then door" and the key has been picked up, it tries actions in the states
that hold the key before any others. `explorer.py` has the loop, and `tuning.py` the constants.
"""
