"""The world protocol, the bundled worlds, and a PDDL task as a world."""
