"""Ground a model, search for a plan, and find the order that the plan needs."""
