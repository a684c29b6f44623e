"""Loads and checks the task file, which describes one problem from its columns to its audit."""

from .load import load_task
from .schema import Task

__all__ = ["Task", "load_task"]
