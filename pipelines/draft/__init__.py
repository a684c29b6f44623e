"""Drafts a task file from a sample of a table."""
