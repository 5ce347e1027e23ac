"""Checks on the user's other wrappers: the reward stays right, or an error says what to move.

In `Outer(PlanShaping(Inner(env)))`, `inner` checks `Inner` and `outer` checks `Outer`.
"""
