"""A sample of `records` into a stored model."""
