"""A job's run: it takes the task's lock, gets an engine, and leaves a row in `runs`."""
