"""Bundled and users' tasks: a model, a world and settings."""
