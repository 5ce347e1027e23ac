"""Look at a task without training on it: `check` and `play`."""
