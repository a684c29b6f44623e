"""A job's run: its lock, its context and its row in `runs`."""
