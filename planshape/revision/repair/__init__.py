"""Find the smallest edits to a model that make it agree with the evidence. Start at `mend.py`."""
