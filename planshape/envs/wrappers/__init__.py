"""The wrappers that shape an env's reward with a plan."""
