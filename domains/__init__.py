"""The bundled tasks: one folder each, with its PDDL, map and settings."""
