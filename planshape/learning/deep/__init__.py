"""Learners that are given the plan as a reward: PPO, and users' own."""
