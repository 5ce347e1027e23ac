"""Training that searches the world for evidence, and follows the revised plan."""
