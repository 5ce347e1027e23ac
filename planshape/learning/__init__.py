"""The transition table and the compiled learners."""
