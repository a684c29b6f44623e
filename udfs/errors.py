"""Faults in a user's data that a task finds. An engine reports them, and never retries them."""


class DataError(Exception):
    """Its message says all that a user needs."""


class ExpressionFault(DataError):
    """An expression fails on some row, as with a division by zero."""


class UnreadableFile(DataError):
    """The whole file cannot be read. The message follows the file's name."""
