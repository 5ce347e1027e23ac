"""Read and check PDDL, ground it, search for a plan and deorder it."""
