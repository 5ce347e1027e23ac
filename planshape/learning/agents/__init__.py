"""The learners: the explorer, Q-learning, SARSA(λ), the paper's learner and ASGRL."""
