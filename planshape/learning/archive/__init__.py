"""The explorer on coarse states: an archive of cells, after Go-Explore (Ecoffet et al. 2021).

It remembers a way to each cell that it has reached, returns to one, and explores onward from there.
`learner.py` has the loop, `handover.py` says when it applies, and `tuning.py` has the constants.
"""
