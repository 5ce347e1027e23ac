"""Say why a task has no plan, or why a given plan fails, in the terms that the user wrote."""
