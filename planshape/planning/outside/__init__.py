"""Other people's planners, run in a process of their own."""
