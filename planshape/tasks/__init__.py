"""Bundled and users' tasks: a model, a world and settings."""

from planshape.tasks.loading import load_task
from planshape.tasks.origin import bundled_tasks
from planshape.tasks.task import Task

__all__ = ["Task", "bundled_tasks", "load_task"]
