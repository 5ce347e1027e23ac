"""Correct the user's problem from what the agent sees while it trains. Start at `reviser.py`."""
