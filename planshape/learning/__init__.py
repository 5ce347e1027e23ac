"""Train a learner on a task: the engine, the learners and their evaluation."""
