"""Compares many recipes on the same folds, and stores their results in `trials`."""
