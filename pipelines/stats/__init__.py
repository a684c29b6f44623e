"""Metrics, confidence intervals and significance tests on NumPy arrays."""
