"""Faults in a user's data that a task finds. An engine reports them, and never retries them."""


class DataError(Exception):
    """Its message says all that a user needs."""


class UnreadableFile(DataError):
    """The whole file cannot be read. The message follows the file's name."""
