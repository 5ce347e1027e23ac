"""Contract and expand the model from evidence."""
