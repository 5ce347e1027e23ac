"""The explorer: it learns a model of the world, and walks to what it has not yet tried."""
