"""The model-free learners: Q-learning, SARSA(λ), the paper's learner and ASGRL."""
