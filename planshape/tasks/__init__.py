"""Bundled and users' tasks: a model, a world and settings."""

from planshape.tasks.loading import load_task
from planshape.tasks.task import Task
from planshape.tasks.task_file import bundled_tasks

__all__ = ["Task", "bundled_tasks", "load_task"]
