"""Turns uncleaned cells into typed values, with a reason for each reject."""
