"""The choices of `mitigation.name`, which `task/choices.py` lists."""
