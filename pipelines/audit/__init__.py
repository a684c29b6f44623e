"""Outcomes per protected group, into `audits`."""
