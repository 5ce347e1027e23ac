"""Replace a model's variables by objects, which gives the ground task."""
