"""Metrics, intervals and tests, on plain NumPy arrays."""
