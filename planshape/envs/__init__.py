"""Gymnasium: worlds as environments, the shaping wrapper and ready-made labellers."""
