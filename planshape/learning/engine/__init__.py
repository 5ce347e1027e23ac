"""Run compiled learners over any Python world, through two tables that fill as they are used."""
