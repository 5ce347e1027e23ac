"""The worlds of the two papers."""
