"""The choices of `model.name`, which `task/choices.py` lists."""
