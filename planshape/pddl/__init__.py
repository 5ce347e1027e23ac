"""PDDL text to a checked model, and back."""
